"""What a file says, before anything is decided about it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Literal

from packaging.version import Version

# optional: a wheel in an extra or a group. links: a --find-links page. locked: a version from another tool's lock.
# carried: a wheel that the project's own metadata asks for, and so comes with the project.
Kind = Literal[
    "wheel", "optional", "carried", "constraint", "override", "locked", "conda", "apt", "index", "links", "python"
]


@dataclass(frozen=True)
class Line:
    """One line of an input file, numbered from 1."""

    file: str
    number: int
    text: str

    @property
    def place(self) -> str:
        """The file's name and the line's number, for a message."""
        return f"{Path(self.file).name}:{self.number}"


@dataclass(frozen=True)
class Entry:
    """One thing that a file asks for, with the line that says it."""

    line: Line
    kind: Kind
    value: str
    # conda's build string, where the file gives one.
    build: str = ""
    # Why it is left out, unless it is asked for or the code cannot do without it. Empty for what is required.
    spare: str = ""
    # The flag that asks for it, such as `--extra train`.
    flag: str = ""
    # The only place that it may come from, if that is not a general index: an index's address, or a description.
    only_from: str = ""


@dataclass(frozen=True)
class Remark:
    """Why a line was dropped, how it was changed, or what it has become."""

    line: Line
    reason: str


@dataclass(frozen=True)
class Package:
    """A folder that can be installed, with the line that shows it."""

    line: Line
    folder: Path
    name: str | None = None


@dataclass
class Found:
    """What was read from a file, and what has become of it."""

    format: str = ""
    entries: list[Entry] = field(default_factory=list)
    variables: list[tuple[Line, str, str]] = field(default_factory=list)
    dropped: list[Remark] = field(default_factory=list)
    changed: list[Remark] = field(default_factory=list)
    taken: list[Remark] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # The flags that would ask for its extras and groups.
    flags: list[str] = field(default_factory=list)
    # The package that the file describes.
    package: Package | None = None
    # The line which shows that CUDA code is compiled at run time.
    compiles: Line | None = None
    # The programs for training and inference, each as the line that names its path from the project's folder.
    programs: list[Line] = field(default_factory=list)
    # The first Python that the programs' code is valid for, and a file that shows it.
    lowest_python: tuple[Version, str] | None = None
    # The day of the last change to the files, and a sentence on how that is known.
    written: tuple[date, str] | None = None

    def add(self, line: Line, kind: Kind, value: str, build: str = "") -> None:
        """Record an entry."""
        self.entries.append(Entry(line, kind, value, build))

    def drop(self, line: Line, reason: str) -> None:
        """Record that a line is left out of envbuild.yaml, and why."""
        self.dropped.append(Remark(line, reason))

    def change(self, line: Line, reason: str) -> None:
        """Record that a line is kept in another form, and why."""
        self.changed.append(Remark(line, reason))

    @contextmanager
    def marking(self, *, spare: str = "", flag: str = "", only_from: str = "") -> Iterator[None]:
        """Set these fields, where they are empty, of the entries that are added meanwhile."""
        start = len(self.entries)
        yield
        self.entries[start:] = (
            replace(each, spare=each.spare or spare, flag=each.flag or flag, only_from=each.only_from or only_from)
            for each in self.entries[start:]
        )

    @contextmanager
    def optional(self, kind: Literal["extra", "group"], name: str) -> Iterator[None]:
        """Mark the entries that are added meanwhile as those of an extra or a group."""
        self.flags.append(flag := flag_for(kind, name))
        with self.marking(spare=f"it is in the {kind} {name}; `{flag}` takes it", flag=flag):
            yield

    def absorb(self, other: Found) -> None:
        """Add all that was found in another file, which ranks below what is here."""
        self.format = ", ".join(dict.fromkeys(filter(None, [*self.format.split(", "), *other.format.split(", ")])))
        self.entries += other.entries
        self.variables += other.variables
        self.dropped += other.dropped
        self.changed += other.changed
        self.warnings += other.warnings
        self.flags += other.flags
        self.programs += other.programs
        self.compiles = self.compiles or other.compiles
        self.lowest_python = self.lowest_python or other.lowest_python


def flag_for(kind: Literal["extra", "group"], name: str) -> str:
    """Return the flag that asks for an extra or a group, in the one spelling that is compared."""
    return f"--{kind} {name.lower().replace('_', '-').replace('.', '-')}"
