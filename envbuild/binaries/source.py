"""Bounds-checked reads. Every offset and size in a binary is a claim, checked here before anything is allocated."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from packaging.version import Version

from envbuild.errors import InputError

CHUNK = 1 << 20
_LONGEST_NAME = 4096


class Corrupt(Exception):
    """A binary is damaged. It holds the cause alone; whoever knows the file's name turns it into an InputError."""


def bad_binary(name: str, cause: object) -> InputError:
    """Return the error for a file that cannot be read as a wheel or a library."""
    return InputError("bad-binary", f"Cannot read {name}: {cause}.", "Check the path, or download or install it again.")


@dataclass(frozen=True)
class Region:
    """A part of a library that may hold fat binaries."""

    name: str
    offset: int
    size: int
    dedicated: bool  # holds nothing else, so anything else in it is damage
    relocatable: bool = False  # input for the device linker; the driver never loads it


@dataclass(frozen=True)
class Layout:
    """What the ELF or PE headers say."""

    arch: str
    regions: tuple[Region, ...]
    needed: tuple[str, ...] = ()
    soname: str | None = None
    glibc: Version | None = None
    glibc_private: tuple[str, ...] = ()
    has_runpath: bool = False
    executable_stack: bool = False
    delayed: tuple[str, ...] = ()
    search_path: tuple[str, ...] = ()  # the folders of its RUNPATH, or else of its RPATH


class Source:
    """A seekable file. It is read rather than mapped: a mapped file that shrinks kills the process."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.size = file.seek(0, os.SEEK_END)

    def require(self, offset: int, size: int, what: str) -> None:
        """Raise Corrupt unless the file holds this range of bytes. `what` names the range in the message."""
        if offset + size > self.size:
            raise Corrupt(
                f"it is truncated or corrupt: {what} ends at byte {offset + size}, but the file has {self.size}"
            )

    def read(self, offset: int, size: int, what: str) -> bytes:
        """Return exactly `size` bytes from an offset, or raise Corrupt."""
        self.require(offset, size, what)
        self._file.seek(offset)
        data = self._file.read(size)
        if len(data) != size:
            raise Corrupt(f"it was truncated while {what} was being read")
        return data

    def unpack(self, layout: struct.Struct, offset: int, what: str) -> tuple[Any, ...]:
        """Return the fields of the one structure at an offset."""
        return layout.unpack(self.read(offset, layout.size, what))

    def table(self, layout: struct.Struct, offset: int, count: int, what: str) -> Iterator[tuple[Any, ...]]:
        """Yield the fields of `count` structures in a row, reading a chunk at a time."""
        self.require(offset, count * layout.size, what)
        step = CHUNK // layout.size
        for first in range(0, count, step):
            rows = min(step, count - first)
            yield from layout.iter_unpack(self.read(offset + first * layout.size, rows * layout.size, what))

    def string(self, offset: int, what: str) -> str:
        """Return the NUL-terminated name at an offset, made safe to print."""
        self.require(offset, 1, what)
        data = self.read(offset, min(_LONGEST_NAME, self.size - offset), what)
        return printable(data.partition(b"\0")[0])


def printable(data: bytes) -> str:
    """Decode a name from a binary, with `?` for each character that a terminal should not be sent."""
    text = data.decode(errors="replace")
    return text if text.isprintable() else "".join(char if char.isprintable() else "?" for char in text)
