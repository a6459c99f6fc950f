"""Walks the headers of NVIDIA's fat binaries. Payloads are stepped over, so their compression does not matter."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from envbuild.binaries.source import CHUNK, Corrupt, Region, Source

# Magic, version 1 and header size 16: long enough not to occur by chance.
_SIGNATURE = struct.pack("<IHH", 0xBA55ED50, 1, 16)
# `bytes.find` crawls through runs of zeros when the needle holds one.
_SEARCH = re.compile(re.escape(_SIGNATURE)).search
_CONTAINER = struct.Struct("<8sQ")
# Kind, header size, payload size, minor and major code version, architecture, flags.
_ENTRY = struct.Struct("<H2xIQ8xHHI8xQ")
_PTX, _MACHINE_CODE = 1, 2
_SUFFIX_BITS = 0x300000
_SUFFIXES = {0: "", 0x100000: "a", 0x200000: "f", 0x300000: "a"}
_MOST_ENTRIES = 4096
_MOST_FALSE_STARTS = 256
_FIRST_LOOK = 256

RawTarget = tuple[int, str]  # (90, "a"); a large library has tens of thousands, so they stay plain tuples


class Module(NamedTuple):
    """One fat binary: the GPU code of one source file."""

    machine: frozenset[RawTarget]
    ptx: frozenset[RawTarget]
    ptx_isa: tuple[int, int] | None
    size: int
    machine_format: int = 0


def modules(source: Source, region: Region) -> Iterator[Module]:
    """Yield each fat binary in a region that holds machine code or PTX."""
    position, end = region.offset, region.offset + region.size
    false_starts = 0
    while (start := _next_container(source, region, position, end)) is not None:
        try:
            module = _module(source, start, end)
        except Corrupt:
            false_starts += 1
            if region.dedicated or false_starts > _MOST_FALSE_STARTS:
                raise
            # Among ordinary data the signature may be a constant of code that itself reads or writes fat binaries.
            position = start + len(_SIGNATURE)
            continue
        position = start + module.size
        if module.machine or module.ptx:
            yield module


def _next_container(source: Source, region: Region, position: int, end: int) -> int | None:
    # The next one usually follows at once, so the first look is short.
    look = _FIRST_LOOK
    while position < end:
        data = source.read(position, min(look, end - position), f"section {region.name}")
        found = match.start() if (match := _SEARCH(data)) else -1
        # A signature may lie across two reads.
        passed = found if found >= 0 else len(data) - (len(_SIGNATURE) - 1 if position + len(data) < end else 0)
        if region.dedicated and data.count(0, 0, passed) != passed:
            raise Corrupt(f"section {region.name} has no fat binary where one should start, near byte {position}")
        if found >= 0:
            return position + found
        position += passed
        look = min(look * 8, CHUNK)
    return None


def _module(source: Source, start: int, limit: int) -> Module:
    what = f"the fat binary at byte {start}"
    position = start + _CONTAINER.size
    end = position + source.unpack(_CONTAINER, start, what)[1]
    if end > limit:
        raise Corrupt(f"{what} runs past the end of its section")
    machine: set[RawTarget] = set()
    ptx: set[RawTarget] = set()
    isas: list[tuple[int, int]] = []
    machine_format = 0
    for _ in range(_MOST_ENTRIES):
        if position == end:
            return Module(frozenset(machine), frozenset(ptx), max(isas, default=None), end - start, machine_format)
        kind, header, payload, minor, major, architecture, flags = source.unpack(_ENTRY, position, what)
        position += header + payload
        if header < _ENTRY.size or position > end:
            raise Corrupt(f"{what} has an entry whose size does not fit")
        # Other kinds, such as IR for link-time optimisation, are nothing that a driver can run.
        if kind in (_PTX, _MACHINE_CODE):
            if not 10 <= architecture < 1000:
                raise Corrupt(f"{what} names the impossible architecture {architecture}")
            (ptx if kind == _PTX else machine).add((architecture, _SUFFIXES[flags & _SUFFIX_BITS]))
            if kind == _PTX:
                isas.append((major, minor))
            elif major == 1 and architecture < 100:
                machine_format = max(machine_format, minor)
    raise Corrupt(f"{what} has more than {_MOST_ENTRIES} entries")
