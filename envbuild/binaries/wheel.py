"""Reads the libraries in a wheel, one after another, without unpacking the rest."""

from __future__ import annotations

import os
import re
import struct
import zipfile
from collections.abc import Iterator
from typing import IO

from packaging.utils import canonicalize_name

from envbuild.binaries.coverage import package_of
from envbuild.binaries.library import is_library_name, read_failed, read_library
from envbuild.binaries.source import bad_binary, printable
from envbuild.binaries.types import Library, Package
from envbuild.errors import InputError

_LARGEST_INDEX = 64 << 20
_ENCRYPTED = 1


class _Guarded:
    """A file with checked reads, for zipfile, which trusts sizes and takes a failed download for a bad archive."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file = file
        self._name = name
        file.seek(0, os.SEEK_END)
        self._size = self._position = file.tell()

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        if not 0 <= position <= self._size:
            raise OSError("an offset lies outside the file")
        if position != self._position:
            self._file.seek(position)
            self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        left = self._size - self._position
        size = left if size < 0 else min(size, left)
        if size > _LARGEST_INDEX:
            raise zipfile.BadZipFile(f"its index claims {size} bytes")
        data = b""
        try:
            while len(data) < size and (more := self._file.read(size - len(data))):
                data += more
        except OSError as error:
            raise read_failed(self._name, error) from error
        self._position += len(data)
        return data


def inspect_wheel(file: IO[bytes], name: str) -> Package:
    """Read the libraries in a wheel. `file` must be seekable. `name` is what errors call it."""
    try:
        with zipfile.ZipFile(_Guarded(file, name)) as archive:
            tops = sorted({member.partition("/")[0] for member in archive.namelist()})
            identity = next((distribution(top) for top in tops if top.endswith(".dist-info")), (None, None))
            return package_of(_libraries(archive, name), *identity)
    except (zipfile.BadZipFile, EOFError, NotImplementedError, OSError, ValueError, struct.error) as error:
        raise bad_binary(name, f"it is truncated or corrupt, or not a wheel ({error})") from error


def distribution(folder: str) -> tuple[str, str | None]:
    """Return the name and version in `nvidia_cudnn_cu12-9.20.0.48.dist-info` or `six-1.0-py3.8.egg-info`."""
    stem = re.sub(r"\.dist-info$|(-py\d.*)?\.egg-info$", "", folder)
    name, _, version = stem.rpartition("-")
    return (canonicalize_name(name), version) if name else (canonicalize_name(stem), None)


def _libraries(archive: zipfile.ZipFile, wheel: str) -> Iterator[Library]:
    offsets = set()
    for member in sorted(archive.infolist(), key=lambda member: member.header_offset):
        if not is_library_name(member.filename):
            continue
        path = printable(member.filename.encode())
        # zipfile puts no bound on what the other methods unpack in one step.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & _ENCRYPTED:
            raise bad_binary(wheel, f"{path} is encrypted, or compressed by a method other than deflate")
        if member.header_offset in offsets:
            raise bad_binary(wheel, f"{path} overlaps another member")
        offsets.add(member.header_offset)
        try:
            with archive.open(member) as stream:
                library = read_library(stream, path)
        except InputError as error:
            raise InputError(error.code, f"In {wheel}: {error.message}", error.fix) from error
        if library:
            yield library
