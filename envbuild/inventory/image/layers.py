"""Lays an image's layers over one another as they stream by, keeping only what a scan reads."""

from __future__ import annotations

import gzip
import io
import posixpath
import re
import sys
import tarfile
import zlib
from collections.abc import Iterator
from typing import IO

from envbuild.binaries import elf
from envbuild.binaries.library import is_library_name
from envbuild.binaries.source import CHUNK
from envbuild.inventory.image.files import File, Folder, ImageFiles, Link, Node
from envbuild.matrix.types import Matrix
from envbuild.streams import Chunks

_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"
_GZIP = b"\x1f\x8b"
# A frame, or one that is to be skipped.
_ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
# The packages' records, and what decides where Python imports from and where the loader looks.
_TEXTS = re.compile(
    r"\.(dist|egg)-info/[^/]+$|/conda-meta/[^/]+\.json$|\.pth$|/(pyvenv\.cfg|site\.py|_envbuild_start\.py)$"
    r"|^/etc/(passwd|ld\.so\.[^/]+(/[^/]+)?)$"
)
# That these exist is all that counts.
_LANDMARKS = re.compile(r"(__init__|os)\.pyc?|python[\d.]*t?")
_LARGEST_TEXT = 32 << 20
# As in Linux, but for the depth.
_LONGEST_NAME, _LONGEST_PATH, _DEEPEST = 255, 4096, 256


class BadLayer(Exception):
    """A layer is no archive that an engine would unpack. It holds the cause alone."""


class _Member(tarfile.TarInfo):
    """tarfile takes a header that it cannot read for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> _Member:
        try:
            return super().fromtarfile(archive)
        except (tarfile.InvalidHeaderError, tarfile.TruncatedHeaderError) as error:  # type: ignore[attr-defined]
            raise BadLayer(f"it is not a whole tar archive ({error})") from error


def _from_gzip(layer: IO[bytes]) -> Iterator[bytes]:
    with gzip.open(layer) as plain:
        yield from iter(lambda: plain.read(CHUNK), b"")


def _from_zstd(layer: IO[bytes]) -> Iterator[bytes]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    try:
        with zstd.open(layer) as plain:
            yield from iter(lambda: plain.read(CHUNK), b"")
    except zstd.ZstdError as error:
        raise BadLayer(str(error)) from error


class Unpacker:
    """Fills `files` from layers, lowest first."""

    def __init__(self, files: ImageFiles, matrix: Matrix) -> None:
        self.files, self._layer = files, 0
        names = [name for each in matrix.frameworks.values() for name in each.version_files]
        names += [name for each in matrix.extensions.values() for name in each.version_files]
        self._version_files = tuple(f"/{name}" for name in names)

    def add(self, stream: IO[bytes]) -> None:
        """Lay one tar archive over what is there. It may be compressed with gzip or zstd."""
        self._layer += 1
        layer = io.BufferedReader(stream)  # type: ignore[type-var]
        start = layer.peek(4)
        try:
            chunks = _from_gzip(layer) if start.startswith(_GZIP) else _from_zstd(layer) if _ZSTD.match(start) else None
            plain = io.BufferedReader(Chunks(chunks)) if chunks else layer
            if not plain.peek(1):
                return
            with tarfile.open(fileobj=plain, mode="r|", bufsize=1 << 16, tarinfo=_Member, encoding="utf-8") as tar:
                while member := tar.next():
                    self._add(tar, member)
                    # It would keep a million headers.
                    tar.members.clear()  # type: ignore[attr-defined]
        except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise BadLayer(str(error)) from error

    def _add(self, tar: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        # As engines do, take `..` at the top for the top.
        path = posixpath.normpath(f"/{member.name.lstrip('/')}")
        above, name = posixpath.split(path)
        if not name:
            return
        for text in (path, member.linkname):
            if "\0" in text or len(text) > _LONGEST_PATH or max(map(len, text.split("/"))) > _LONGEST_NAME:
                raise BadLayer(f"no file can have the name {text[:80]!a}")
        steps = self.files.follow(above, making=self._layer)
        if not steps or len(steps) > _DEEPEST:
            raise BadLayer(f"the folder of {path[:200]!a} is too deep, or a loop of links")
        for _, each in steps:
            each.layer = self._layer
        folder = steps[-1][1]
        assert isinstance(folder, Folder)
        if name.startswith(_WHITEOUT):
            for hidden in list(folder.entries) if name == _OPAQUE else [name.removeprefix(_WHITEOUT)]:
                self._hide(folder, hidden)
        elif member.isdir() and isinstance(existing := folder.entries.get(name), Folder):
            existing.layer = self._layer
        elif node := self._node(tar, member, path):
            folder.entries[name] = node
        else:
            folder.entries.pop(name, None)

    def _hide(self, folder: Folder, name: str) -> None:
        """A whiteout hides only what lower layers have put there, wherever it stands in its own."""
        node = folder.entries.get(name)
        if node and node.layer < self._layer:
            del folder.entries[name]
        elif isinstance(node, Folder):
            for below in list(node.entries):
                self._hide(node, below)

    def _node(self, tar: tarfile.TarFile, member: tarfile.TarInfo, path: str) -> Node | None:
        """Return what a member adds to the tree, or None if it is of no interest."""
        if member.isdir():
            return Folder(self._layer)
        if member.issym():
            return Link(self._layer, member.linkname)
        name = posixpath.basename(path)
        is_text = (_TEXTS.search(path) or path.endswith(self._version_files)) and member.size <= _LARGEST_TEXT
        is_read = is_text or is_library_name(name)
        if member.islnk():
            first = self.files.entry(posixpath.normpath(f"/{member.linkname.lstrip('/')}"))
            if isinstance(first, Link):
                return Link(self._layer, first.target)
            if isinstance(first, File) and first.content:
                return File(self._layer, first.content)
            if is_library_name(name) or name == "RECORD" or path.endswith(self._version_files):
                self.files.unread.append(path)
        elif member.isfile() and (stream := tar.extractfile(member)):
            # A link may yet give a library's name to any ELF file.
            start = stream.read(len(elf.MAGIC))
            if is_read or start == elf.MAGIC:
                return File(self._layer, self.files.store(start, stream))
        return File(self._layer) if _LANDMARKS.fullmatch(name) else None
