"""An image's file system, as far as a scan needs it: its folders and links, its libraries and its packages' records.

The tree is held in memory, and the contents under numbers. No name from an image reaches the disk until `write_out`,
and every link that is written there leads to a place inside the scratch folder.
"""

from __future__ import annotations

import os
import posixpath
import re
import shutil
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import IO

from envbuild.binaries.source import CHUNK

# As in Linux.
_MOST_LINKS = 40
_NOT_ON_WINDOWS = re.compile(r'(?i)[\\:*?"<>|\0-\x1f]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)')


class Content:
    """The bytes of a file, which its hard links share. They leave the disk when no name leads to them any more."""

    def __init__(self, path: Path) -> None:
        self.path = path
        weakref.finalize(self, path.unlink, missing_ok=True).atexit = False


@dataclass(slots=True)
class File:
    """A regular file. Of one with no content, only the name counts."""

    layer: int
    content: Content | None = None


@dataclass(slots=True)
class Link:
    """A symbolic link."""

    layer: int
    target: str


@dataclass(slots=True)
class Folder:
    """A folder. `layer` is the last that has written to it, or to anything under it."""

    layer: int
    entries: dict[str, Node] = field(default_factory=dict)


Node = File | Link | Folder


class ImageFiles:
    """The files of one image. Paths are the image's own: absolute, and with forward slashes."""

    def __init__(self, scratch: Path) -> None:
        self.top = Folder(0)
        # Where `write_out` puts the tree.
        self.root = scratch.resolve() / "root"
        # The libraries and records whose content was not seen: they are hard links to a file of some other kind.
        self.unread: list[str] = []
        self._contents, self._numbers = scratch / "contents", count()
        self._contents.mkdir()

    def store(self, start: bytes, rest: IO[bytes]) -> Content:
        """Keep the bytes of one file."""
        content = Content(self._contents / str(next(self._numbers)))
        with content.path.open("wb") as copy:
            copy.write(start)
            shutil.copyfileobj(rest, copy, CHUNK)
        return content

    def follow(self, path: str, making: int | None = None) -> list[tuple[str, Node]] | None:
        """Return the steps from the top to what a path leads to, through any links, or None if it leads nowhere.

        With `making`, the number of a layer, that layer makes the folders that are missing.
        """
        steps: list[tuple[str, Node]] = [("", self.top)]
        waiting, links = path.split("/")[::-1], 0
        while waiting:
            name, folder = waiting.pop(), steps[-1][1]
            if not isinstance(folder, Folder):
                return None
            if name in ("", "."):
                continue
            if name == "..":
                steps = steps[:-1] or steps
                continue
            node = folder.entries.get(name)
            if making is not None and not isinstance(node, Folder | Link):
                node = folder.entries[name] = Folder(making)
            if node is None or links > _MOST_LINKS:
                return None
            if isinstance(node, Link):
                links += 1
                waiting += node.target.split("/")[::-1]
                steps = steps[:1] if node.target.startswith("/") else steps
            else:
                steps.append((name, node))
        return steps

    def node(self, path: str) -> Node | None:
        """Return the file or the folder that a path leads to."""
        return steps[-1][1] if (steps := self.follow(path)) else None

    def entry(self, path: str) -> Node | None:
        """Return what has this very name, which may be a link."""
        folder = self.node(posixpath.dirname(path))
        return folder.entries.get(posixpath.basename(path)) if isinstance(folder, Folder) else None

    def resolve(self, path: str) -> str | None:
        """Return a path with no link left in it, or None if it leads nowhere."""
        return ("/".join(name for name, _ in steps) or "/") if (steps := self.follow(path)) else None

    def is_file(self, path: str) -> bool:
        """Tell whether a path leads to a file."""
        return isinstance(self.node(path), File)

    def is_folder(self, path: str) -> bool:
        """Tell whether a path leads to a folder."""
        return isinstance(self.node(path), Folder)

    def names_in(self, path: str) -> list[str]:
        """Return the names in a folder, in order, or none if there is no such folder."""
        return sorted(folder.entries) if isinstance(folder := self.node(path), Folder) else []

    def content(self, path: str) -> Path | None:
        """Return where a file's bytes are kept, or None if they are not."""
        return node.content.path if isinstance(node := self.node(path), File) and node.content else None

    def text(self, path: str) -> str:
        """Return a small file's text, which is empty if it is not there."""
        return kept.read_text("utf-8", "replace") if (kept := self.content(path)) else ""

    def folders(self) -> Iterator[tuple[str, Folder]]:
        """Yield each folder with its path, before those under it. The top's path is empty. No link is followed."""
        waiting = [("", self.top)]
        while waiting:
            path, folder = waiting.pop()
            yield path, folder
            below = (name for name in sorted(folder.entries, reverse=True))
            waiting += [(f"{path}/{name}", node) for name in below if isinstance(node := folder.entries[name], Folder)]

    def on_disk(self, path: str) -> Path:
        """Return where `write_out` puts what has this resolved path."""
        return self.root.joinpath(*path.split("/"))

    def in_image(self, path: Path) -> str:
        """Return the image's own path of what `write_out` has put here."""
        return posixpath.normpath(f"/{path.relative_to(self.root).as_posix()}")

    def write_out(self, tops: Sequence[str] = ("",)) -> None:
        """Write the files under these resolved paths as a tree on the disk, with whatever their links lead to."""
        wanted = tuple(f"{top.rstrip('/')}/" for top in tops)
        for path, folder in self.folders():
            if f"{path}/".startswith(wanted):
                for name, node in folder.entries.items():
                    if not isinstance(node, Folder) or name == "conda-meta" or name.endswith("-info"):
                        self.write(f"{path}/{name}", node)

    def write(self, path: str, node: Node) -> None:
        """Write one entry, and the folders above it."""
        if os.name == "nt" and any(map(_NOT_ON_WINDOWS.search, path.split("/"))):
            return
        place = self.on_disk(path)
        # Where the disk ignores case, two names can be one.
        with suppress(FileExistsError, NotADirectoryError):
            place.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(node, Folder):
                place.mkdir()
            elif isinstance(node, Link):
                self._write_link(path, node)
            elif node.content:
                os.link(node.content.path, place)
            else:
                place.touch(exist_ok=False)

    def _write_link(self, path: str, link: Link) -> None:
        place, target, node = self.on_disk(path), self.resolve(path), self.node(path)
        if os.name == "nt":
            # Few users may make links there.
            if isinstance(node, File):
                self.write(path, node)
        elif target and node:
            self.write(target, node)
            place.symlink_to(self.on_disk(target))
        elif not link.target.startswith("/"):
            # The scanner tells a package's own link that leads nowhere from a lost file.
            place.symlink_to(place.name)
