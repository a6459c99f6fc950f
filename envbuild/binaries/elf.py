"""Reads an ELF file's sections, and what it asks of the dynamic loader."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from packaging.version import Version

from envbuild.binaries.source import Corrupt, Layout, Region, Source

MAGIC = b"\x7fELF"

_IDENTITY = struct.Struct("<4xBB12x2s")
_HEADER = struct.Struct("<32xQQ6xHHHHH")
_SEGMENT = struct.Struct("<IIQQ8xQ16x")
_SECTION = struct.Struct("<IIQ8xQQI20x")
_DYNAMIC = struct.Struct("<qQ")
_NEED = struct.Struct("<2xH4xII")
_NEEDED_VERSION = struct.Struct("<4xHHII")
_SYMBOL = struct.Struct("<IBxH16x")
_SYMBOL_VERSION = struct.Struct("<H")

_ARCHES = {3: "i386", 21: "ppc64le", 22: "s390x", 40: "arm", 62: "x86_64", 183: "aarch64", 190: "cuda"}
_PT_LOAD, _PT_DYNAMIC, _PT_GNU_STACK = 1, 2, 0x6474E551
_PF_X = 1
_SHT_PROGBITS, _SHT_DYNSYM, _SHT_VERSYM = 1, 11, 0x6FFFFFFF
_SHF_ALLOC, _SHF_EXECINSTR = 2, 4
_DT_NEEDED, _DT_STRTAB, _DT_SONAME, _DT_RPATH, _DT_RUNPATH, _DT_VERNEED = 1, 5, 14, 15, 29, 0x6FFFFFFE
_SHN_XINDEX = 0xFFFF
_VER_FLG_WEAK = 2
_STB_LOCAL, _STB_GLOBAL = 0, 1
_UNWIND_TABLES = (".eh_frame", ".eh_frame_hdr", ".gcc_except_table")
_MOST_SECTIONS = 1 << 18
_MOST_NAMES = 4096


class _Segment(NamedTuple):
    kind: int
    flags: int
    offset: int
    address: int
    size: int


class _Section(NamedTuple):
    name: int
    kind: int
    flags: int
    offset: int
    size: int
    link: int


def read_elf(source: Source) -> Layout:
    """Read where an ELF file may hold GPU code, and which libraries and which glibc it needs."""
    bits, order, raw_machine = source.unpack(_IDENTITY, 0, "the ELF header")
    if bits not in (1, 2) or order not in (1, 2):
        raise Corrupt("its ELF header names an unknown word size or byte order")
    machine = int.from_bytes(raw_machine, "little" if order == 1 else "big")
    arch = _ARCHES.get(machine, f"machine-{machine}")
    # CUDA 10 and later exist only for 64-bit little-endian hosts.
    if (bits, order) != (2, 1) or arch == "cuda":
        return Layout(arch, ())

    segments_at, sections_at, segment_size, segment_count, section_size, section_count, names = source.unpack(
        _HEADER, 0, "the ELF header"
    )
    if (segment_count and segment_size != _SEGMENT.size) or (sections_at and section_size != _SECTION.size):
        raise Corrupt("its ELF header gives impossible sizes for the tables")
    segments = [
        _Segment(*row) for row in source.table(_SEGMENT, segments_at, segment_count, "the program header table")
    ]
    loaded = [segment for segment in segments if segment.kind == _PT_LOAD and segment.size]
    for segment in loaded:
        source.require(segment.offset, segment.size, "a loaded segment")
    sections = _sections(source, sections_at, section_count)
    if sections:
        regions = tuple(_regions(source, sections, sections[0].link if names == _SHN_XINDEX else names))
    else:
        regions = tuple(Region("(unnamed)", segment.offset, segment.size, dedicated=False) for segment in loaded)

    tags = list(_dynamic_tags(source, segments))
    last = dict(tags)
    if _DT_STRTAB not in last:
        return Layout(arch, regions)
    strings = _offset(loaded, last[_DT_STRTAB])
    needed = [source.string(strings + value, "a library's name") for tag, value in tags if tag == _DT_NEEDED]
    soname = source.string(strings + last[_DT_SONAME], "its own name") if _DT_SONAME in last else None
    versions = _needed_versions(source, _offset(loaded, last[_DT_VERNEED]), strings) if _DT_VERNEED in last else {}
    numbered = (re.fullmatch(r"GLIBC_([0-9]{1,4}(?:\.[0-9]{1,4}){1,2})", name) for name in versions.values())
    glibcs = [Version(match[1]) for match in numbered if match]
    # Packed relocations ask for a version that has a name and no number.
    if "GLIBC_ABI_DT_RELR" in versions.values():
        glibcs.append(Version("2.36"))
    private = {index for index, name in versions.items() if name == "GLIBC_PRIVATE"}
    symbols = set(islice(_bound_to(source, sections, strings, private), _MOST_NAMES)) if private else set()
    glibc, libraries = max(glibcs, default=None), tuple(dict.fromkeys(needed))
    executable_stack = any(each.kind == _PT_GNU_STACK and each.flags & _PF_X for each in segments)
    place = last.get(_DT_RUNPATH, last.get(_DT_RPATH))
    folders = () if place is None else tuple(filter(None, source.string(strings + place, "its search path").split(":")))
    has_runpath, private_symbols = _DT_RUNPATH in last, tuple(sorted(symbols))
    return Layout(arch, regions, libraries, soname, glibc, private_symbols, has_runpath, executable_stack, (), folders)


def _sections(source: Source, offset: int, count: int) -> list[_Section]:
    if not offset:
        return []
    what = "the section table"
    # A count too large for the header is kept in the first section.
    count = count or _Section(*source.unpack(_SECTION, offset, what)).size
    if count > _MOST_SECTIONS:
        raise Corrupt(f"it claims {count} sections")
    return [_Section(*row) for row in source.table(_SECTION, offset, count, what)]


def _regions(source: Source, sections: list[_Section], names: int) -> Iterator[Region]:
    if names >= len(sections):
        raise Corrupt("its table of section names is missing")
    for section in sections:
        if section.kind != _SHT_PROGBITS or section.flags & (_SHF_ALLOC | _SHF_EXECINSTR) != _SHF_ALLOC:
            continue
        name = source.string(sections[names].offset + section.name, "a section's name")
        source.require(section.offset, section.size, f"section {name}")
        if name not in _UNWIND_TABLES:
            relocatable = name == "__nv_relfatbin"
            yield Region(name, section.offset, section.size, relocatable or name == ".nv_fatbin", relocatable)


def _offset(loaded: list[_Segment], address: int) -> int:
    for segment in loaded:
        if segment.address <= address < segment.address + segment.size:
            return segment.offset + address - segment.address
    raise Corrupt(f"its dynamic section points to address {address:#x}, which is not in the file")


def _dynamic_tags(source: Source, segments: list[_Segment]) -> Iterator[tuple[int, int]]:
    segment = next((segment for segment in segments if segment.kind == _PT_DYNAMIC and segment.size), None)
    if segment:
        count = min(segment.size // _DYNAMIC.size, _MOST_NAMES)
        for tag, value in source.table(_DYNAMIC, segment.offset, count, "the dynamic section"):
            if not tag:
                return
            yield tag, value


def _needed_versions(source: Source, offset: int, strings: int) -> dict[int, str]:
    """Return the symbol versions without which the loader refuses the file, by the index that symbols use."""
    what = "the table of needed versions"
    versions = {}
    steps = 0
    while True:
        count, first, following = source.unpack(_NEED, offset, what)
        steps += count + 1
        if steps > _MOST_NAMES:
            raise Corrupt(f"{what} has more than {_MOST_NAMES} entries")
        position = offset + first
        for _ in range(count):
            flags, index, name, step = source.unpack(_NEEDED_VERSION, position, what)
            if not flags & _VER_FLG_WEAK:
                versions[index & 0x7FFF] = source.string(strings + name, what)
            position += step
        if not following:
            return versions
        offset += following


def _bound_to(source: Source, sections: list[_Section], strings: int, indexes: set[int]) -> Iterator[str]:
    """Yield the undefined symbols that ask for one of these versions."""
    by_kind = {section.kind: section for section in sections}
    if _SHT_DYNSYM not in by_kind or _SHT_VERSYM not in by_kind:
        return
    symbols, versions = by_kind[_SHT_DYNSYM], by_kind[_SHT_VERSYM]
    count = min(symbols.size // _SYMBOL.size, versions.size // _SYMBOL_VERSION.size)
    for number, (index,) in enumerate(source.table(_SYMBOL_VERSION, versions.offset, count, "the symbol versions")):
        if index & 0x7FFF in indexes:
            name, _, home = source.unpack(_SYMBOL, symbols.offset + number * _SYMBOL.size, "the symbol table")
            if not home:
                yield source.string(strings + name, "a symbol's name")


def dynamic_symbols(source: Source, defined: bool) -> Iterator[str]:
    """Yield the symbols that the file defines for others, or the undefined ones that are not weak."""
    if source.read(0, min(source.size, 6), "the ELF header") != MAGIC + b"\2\1":
        return
    _, sections_at, _, _, _, count, _ = source.unpack(_HEADER, 0, "the ELF header")
    sections = _sections(source, sections_at, count)
    for table in (each for each in sections if each.kind == _SHT_DYNSYM and each.link < len(sections)):
        names = source.read(sections[table.link].offset, sections[table.link].size, "the symbols' names")
        for name, info, home in source.table(_SYMBOL, table.offset, table.size // _SYMBOL.size, "the symbol table"):
            binding = info >> 4
            if (home and binding != _STB_LOCAL) if defined else (not home and binding == _STB_GLOBAL):
                yield names[name : names.find(0, name)].decode(errors="replace")
