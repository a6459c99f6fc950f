"""Works out from an image's files what its dynamic loader would do, by the rules in ld.so(8)."""

from __future__ import annotations

import posixpath
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from packaging.version import Version

from envbuild.binaries import elf
from envbuild.binaries.library import is_library_name
from envbuild.binaries.source import Corrupt, Layout, Source
from envbuild.inventory.image.files import ImageFiles
from envbuild.inventory.system import LOADER_CACHE, USUAL_FOLDERS

_GLIBC_BANNER = re.compile(rb"GNU C Library [^\0]{0,200}?version (\d\.\d+)")


@dataclass(frozen=True)
class ImageLoader:
    """The loader of an image for the processor `arch`, with LD_LIBRARY_PATH set to `library_path`."""

    files: ImageFiles
    arch: str
    library_path: Sequence[str] = ()

    @cached_property
    def _cached(self) -> dict[str, list[str]]:
        cache = self.files.content(LOADER_CACHE)
        found: dict[str, list[str]] = {}
        for path in re.findall(rb"/[\w./+-]+\.so[\w.-]*(?=\0)", cache.read_bytes() if cache else b""):
            found.setdefault(posixpath.basename(path.decode()), []).append(path.decode())
        return found

    @cached_property
    def _system_folders(self) -> list[str]:
        """Those of ld.so.conf count even where the cache is stale: NVIDIA's toolkit runs ldconfig at the start."""
        usual = [f"{top}/{lib}" for lib in (f"lib/{self.arch}-linux-gnu", "lib64", "lib") for top in ("", "/usr")]
        return [*self._configured("/etc/ld.so.conf", set()), *usual]

    def _configured(self, path: str, seen: set[str | None]) -> Iterator[str]:
        if self.files.resolve(path) in seen or len(seen) > 200:
            return
        seen.add(self.files.resolve(path))
        for words in (line.partition("#")[0].split() for line in self.files.text(path).splitlines()):
            if words[:1] != ["include"]:
                yield from (word for word in words[:1] if word.startswith("/"))
                continue
            for folder, pattern in (
                posixpath.split(posixpath.join(posixpath.dirname(path), each)) for each in words[1:]
            ):
                for name in (name for name in self.files.names_in(folder) if fnmatchcase(name, pattern)):
                    yield from self._configured(f"{folder}/{name}", seen)

    def library_names(self) -> frozenset[str]:
        """Return the names of the libraries that the system offers."""
        folders = (*self.library_path, *self._system_folders, *USUAL_FOLDERS)
        paths = [f"{folder}/{name}" for folder in folders for name in self.files.names_in(folder)]
        paths += [path for each in self._cached.values() for path in each]
        return frozenset(
            posixpath.basename(path) for path in filter(self.files.is_file, filter(is_library_name, paths))
        )

    def layout(self, path: str) -> Layout | None:
        """Return what an ELF file asks of the loader, or None if it is not one that can be read."""
        if content := self.files.content(path):
            with content.open("rb") as stream, suppress(Corrupt):
                return elf.read_elf(Source(stream)) if stream.read(len(elf.MAGIC)) == elf.MAGIC else None
        return None

    def find(self, name: str, before: Iterable[str] = (), after: Iterable[str] = ()) -> str | None:
        """Return the file for a name. `before` and `after` are searched on either side of LD_LIBRARY_PATH."""
        paths = [posixpath.join(folder, name) for folder in (*before, *self.library_path, *after)]
        paths += [*self._cached.get(name, ()), *(f"{folder}/{name}" for folder in self._system_folders)]
        # A file for another processor is passed over. A damaged one is not.
        return next((p for p in filter(self.files.is_file, paths) if self._arch_of(p) in (None, self.arch)), None)

    def _arch_of(self, path: str) -> str | None:
        return layout.arch if (layout := self.layout(path)) else None

    def trace(self, program: str | None, library: str, opened: Sequence[str]) -> dict[str, str | None]:
        """Return the file for each name that a library links to, or that the program opens, and None for none."""
        from_program = self._search_paths(self.files.resolve(program) if program else None, [])
        picked: dict[str, str | None] = {name: self.find(name, *from_program[:2]) for name in opened}
        waiting = deque((path, from_program[2]) for path in (library, *filter(None, picked.values())))
        # What is loaded already is not looked for again.
        loaded = {posixpath.basename(library), *(name for name, path in picked.items() if path)}
        while waiting:
            path, inherited = waiting.popleft()
            before, after, handed_down = self._search_paths(path, inherited)
            for name in layout.needed if (layout := self.layout(path)) else ():
                if name not in loaded:
                    loaded.add(name)
                    picked[name] = self.find(name, before, after)
                    waiting.extend((found, handed_down) for found in filter(None, [picked[name]]))
        return picked

    def _search_paths(self, path: str | None, inherited: list[str]) -> tuple[list[str], list[str], list[str]]:
        """A file's folders before and after LD_LIBRARY_PATH, and those that hold for what it loads too."""
        layout = self.layout(path) if path else None
        if not (path and layout):
            return inherited, [], inherited
        origin = posixpath.dirname(path)
        own = [each.replace("${ORIGIN}", origin).replace("$ORIGIN", origin) for each in layout.search_path]
        return ([], own, inherited) if layout.has_runpath else ([*own, *inherited], [], [*own, *inherited])

    def glibc(self) -> Version | None:
        """Return the version of the image's glibc, or None if it has none."""
        content = self.files.content(self.find("libc.so.6") or "")
        if not content:
            return None
        with content.open("rb") as stream:
            banner = _GLIBC_BANNER.search(stream.read(32 << 20))
        return Version(banner[1].decode()) if banner else None
