"""What a file says, before anything is decided about it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

# An optional entry is a wheel in an extra or a group; links are a --find-links page.
Kind = Literal["wheel", "optional", "constraint", "conda", "index", "links", "python"]


@dataclass(frozen=True)
class Line:
    """One line of an input file, numbered from 1."""

    file: str
    number: int
    text: str


@dataclass(frozen=True)
class Entry:
    """One thing that a file asks for, with the line that says it."""

    line: Line
    kind: Kind
    value: str
    # conda's build string, where the file gives one.
    build: str = ""


@dataclass(frozen=True)
class Remark:
    """Why a line was dropped, or how it was changed."""

    line: Line
    reason: str


@dataclass
class Found:
    """What was read from a file, and what has become of it."""

    format: str = ""
    entries: list[Entry] = field(default_factory=list)
    variables: list[tuple[Line, str, str]] = field(default_factory=list)
    dropped: list[Remark] = field(default_factory=list)
    changed: list[Remark] = field(default_factory=list)

    def add(self, line: Line, kind: Kind, value: str, build: str = "") -> None:
        """Record an entry."""
        self.entries.append(Entry(line, kind, value, build))

    def drop(self, line: Line, reason: str) -> None:
        """Record that a line is left out of envbuild.yaml, and why."""
        self.dropped.append(Remark(line, reason))

    def change(self, line: Line, reason: str) -> None:
        """Record that a line is kept in another form, and why."""
        self.changed.append(Remark(line, reason))
