"""Adds wheels to a conda prefix without building it again, and without touching it before they have passed.

The new wheels are installed beside the prefix and tested from there, on `PYTHONPATH`. Only then are their folders moved
in. No file of the prefix is replaced, and the result is that of a whole build; where either is in doubt, it gets one.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from stat import S_ISDIR

from envbuild.digests import digest
from envbuild.files import walk, write_atomically
from envbuild.shipped import process
from envbuild.shipped.install.post_install import shipped_libraries

# Written last, so a prefix without it is one whose build was cut short.
COMPLETE = ".envbuild-complete"

_SCRIPTS = "Scripts" if os.name == "nt" else "bin"

# Each file's size and date, by its path in the prefix.
Listing = dict[str, tuple[int, int]]


def listing(folder: Path) -> Listing:
    return {
        name: (seen.st_size, seen.st_mtime_ns)
        for name, seen in walk(folder)
        # Python writes its bytecode as it goes.
        if "__pycache__" not in name and name != COMPLETE and not S_ISDIR(seen.st_mode)
    }


def _sizes(files: Listing) -> str:
    """Without the dates, so that two builds of one lock get the same mark."""
    return digest(sorted((name, size) for name, (size, _) in files.items()))


@dataclass(frozen=True)
class Content:
    """What a complete prefix holds. All but `wheels` are digests."""

    # Of all that has gone into it.
    name: str
    # Of the same, without the wheels of the user's packages.
    rest: str = ""
    # The sha256 of each of those.
    wheels: tuple[str, ...] = ()
    # Of its files' names and sizes, as envbuild has left them.
    files: str = ""

    @classmethod
    def of(cls, prefix: Path) -> Content | None:
        """A prefix whose mark is empty holds what its folder is named after; with a damaged one, nothing known."""
        try:
            if not (mark := (prefix / COMPLETE).read_bytes()):
                return cls(prefix.name.removeprefix("env-"))
            data = json.loads(mark)
            return cls(data["name"], data["rest"], tuple(data["wheels"]), data["files"])
        except OSError:
            return None
        except (ValueError, KeyError, TypeError):
            return cls("")

    def write(self, prefix: Path, files: Listing) -> None:
        write_atomically(prefix / COMPLETE, json.dumps(asdict(replace(self, files=_sizes(files)))))

    def is_untouched(self, prefix: Path, files: Listing) -> bool:
        marked = (prefix / COMPLETE).stat().st_mtime_ns
        return _sizes(files) == self.files and all(date <= marked for _, date in files.values())


@dataclass(frozen=True)
class Addition:
    prefix: Path
    # Laid out like the prefix.
    beside: Path
    # The path of site-packages in both.
    site: Path
    # What the prefix will hold, and its files then.
    content: Content
    files: Listing
    # From one to the other.
    moves: tuple[Path, ...]

    @classmethod
    def plan(
        cls, prefix: Path, beside: Path, site: Path, content: Content, before: Listing, frameworks: list[str]
    ) -> Addition | None:
        """None if the wheels would not work from beside the prefix just as they will inside it."""
        (beside / ".lock").unlink(missing_ok=True)
        new = listing(beside)
        modules = sorted(path.name for path in (beside / site).iterdir())
        taken = {_module(path.name) for path in (prefix / site).iterdir()}
        scripts = sorted(name for name in new if not name.startswith(f"{site.as_posix()}/"))
        launchers = {f"{_SCRIPTS}/{name}" for name in _entry_points((beside / site).glob("*.dist-info"))}
        if (
            any(_module(name) in taken or name.endswith(".pth") for name in modules)
            # Data files are looked for in the prefix.
            or any(name.removesuffix(".exe") not in launchers or os.path.lexists(prefix / name) for name in scripts)
            # post_install.py would have to see these.
            or "nvidia" in modules
            or shipped_libraries(beside / site, frameworks)
        ):
            return None
        # A package counts as installed once its dist-info is there.
        modules.sort(key=lambda name: name.endswith(".dist-info"))
        moves = (*map(Path, scripts), *(site / name for name in modules))
        return cls(prefix, beside, site, content, before | new, moves)

    def seen_from(self, variables: dict[str, str]) -> dict[str, str]:
        """The prefix's variables, so changed that its Python finds the new wheels too."""
        more = {"PATH": self.beside / _SCRIPTS, "PYTHONPATH": self.beside / self.site}
        return variables | {
            name: os.pathsep.join(filter(None, (variables.get(name), str(folder)))) for name, folder in more.items()
        }

    def move_in(self) -> None:
        with process.signals_held():
            # Were it killed now, the prefix would work as before but match no lock, and the next `up` would replace it.
            Content("").write(self.prefix, {})
            for path in self.moves:
                (self.prefix / path).parent.mkdir(exist_ok=True)
                (self.beside / path).rename(self.prefix / path)
            self.content.write(self.prefix, self.files)


def _module(name: str) -> str:
    """Two of one name would overwrite or hide each other; on Windows, whatever their case."""
    return (name.partition("-")[0] + "-" if name.endswith(".dist-info") else name.partition(".")[0]).lower()


def _entry_points(infos: Iterable[Path]) -> Iterator[str]:
    for path in (info / "entry_points.txt" for info in infos):
        if path.is_file():
            yield from re.findall(r"(?m)^\s*([^\s=]+)\s*=", path.read_text("utf-8", "replace"))
