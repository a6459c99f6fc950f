"""Layers as streams of tar, the same bytes for the same files."""

from __future__ import annotations

import hashlib
import os
import stat
import tarfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from envbuild.shipped.install.package_layers import DATE

END = bytes(2 * tarfile.BLOCKSIZE)

_CHUNK = 1 << 20
# A file up to this size is kept in memory. The bytecode of a namespace's __init__.py is written again for each package
# that shares it, which would spoil the earlier ones' layers for a push.
_KEPT = 1024


@dataclass(frozen=True)
class Member:
    """One entry of a tar archive."""

    header: bytes
    size: int = 0
    # The bytes, or the path of the file that has them.
    content: bytes | str = b""
    # Of that file, when the header was made.
    seen: os.stat_result | None = None

    @property
    def is_intact(self) -> bool:
        """Whether it would still yield the same bytes."""
        try:
            return self.seen is None or _identity(os.stat(self.content)) == _identity(self.seen)  # noqa: PTH116
        except OSError:
            return False

    @property
    def length(self) -> int:
        """The bytes that it takes in the archive."""
        return len(self.header) + self.size + -self.size % tarfile.BLOCKSIZE

    def chunks(self) -> Iterator[bytes]:
        """Yield its header, its content and its padding."""
        yield self.header
        if isinstance(self.content, bytes):
            yield self.content
        else:
            with open(self.content, "rb", buffering=0) as stream:  # noqa: PTH123
                yield from iter(lambda: stream.read(_CHUNK), b"")
        yield padding(self.size)


def _identity(seen: os.stat_result) -> tuple[int, int, int]:
    return seen.st_ino, seen.st_size, seen.st_mtime_ns


def padding(size: int) -> bytes:
    """Return the zeros that fill the last block of a file of this size."""
    return bytes(-size % tarfile.BLOCKSIZE)


def header(
    name: str, size: int = 0, mode: int = 0o644, kind: bytes = tarfile.REGTYPE, link: str = "", owner: int = 0
) -> bytes:
    """Return a tar header with the fixed date."""
    info = tarfile.TarInfo(name.lstrip("/"))
    info.size, info.mode, info.type, info.linkname, info.mtime = size, mode, kind, link, DATE
    info.uid = info.gid = owner
    return info.tobuf(tarfile.GNU_FORMAT, "utf-8", "surrogateescape")


def file(name: str, content: bytes, mode: int = 0o644) -> Member:
    """Return the entry for a file with this content."""
    return Member(header(name, len(content), mode), len(content), content)


def folder(name: str, owner: int = 0, mode: int = 0o755) -> Member:
    """Return the entry for a folder."""
    return Member(header(name, mode=mode, kind=tarfile.DIRTYPE, owner=owner))


def link(name: str, target: str, owner: int = 0) -> Member:
    """Return the entry for a symbolic link."""
    return Member(header(name, mode=0o777, kind=tarfile.SYMTYPE, link=target, owner=owner))


def from_disk(name: str, path: str, seen: os.stat_result, owner: int = 0) -> Member:
    """Return the entry for what is at a path, with the modes of `chmod u=rwX,go=rX` whatever the umask was."""
    if stat.S_ISDIR(seen.st_mode):
        return folder(name, owner)
    if stat.S_ISLNK(seen.st_mode):
        return link(name, os.readlink(path), owner)  # noqa: PTH115
    mode = 0o755 if seen.st_mode & 0o111 else 0o644
    if seen.st_size <= _KEPT:
        content = Path(path).read_bytes()
        return Member(header(name, len(content), mode, owner=owner), len(content), content)
    return Member(header(name, seen.st_size, mode, owner=owner), seen.st_size, path, seen)


def gathered(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Join small pieces into large chunks, with no empty one, which would end an HTTP body."""
    waiting: list[bytes] = []
    size = 0
    for piece in pieces:
        waiting.append(piece)
        size += len(piece)
        if size >= _CHUNK:
            yield b"".join(waiting)
            waiting, size = [], 0
    if size:
        yield b"".join(waiting)


@dataclass
class Layer:
    """One layer of an image, hashed while it is streamed."""

    members: list[Member]
    # Known once it has been streamed.
    diff_id: str = field(default="", init=False)

    def chunks(self) -> Iterator[bytes]:
        """Yield its tar archive."""
        return gathered(piece for member in [*self.members, Member(END)] for piece in member.chunks())

    def as_file(self, name: str) -> Iterator[bytes]:
        """Yield the layer as a member of the archive that holds the whole image."""
        digest = hashlib.sha256()
        yield header(name, sum(member.length for member in self.members) + len(END))
        for chunk in self.chunks():
            digest.update(chunk)
            yield chunk
        self.diff_id = f"sha256:{digest.hexdigest()}"


@dataclass
class Assembled:
    """What is at hand of an image that has just been assembled, which spares a push from asking the engine for it."""

    # The id of the image below.
    base: str
    # Those that were made anew. Their files are in the scratch folder and in the project.
    layers: list[Layer] = field(default_factory=list)
    config: bytes = b""
