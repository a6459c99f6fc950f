"""What a file says, before anything is decided about it."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Line:
    file: str
    number: int
    text: str


@dataclass(frozen=True)
class Entry:
    line: Line
    # 'wheel', 'optional' (a wheel), 'constraint', 'conda', 'index', 'links' or 'python'.
    kind: str
    value: str
    # conda's build string, where the file gives one.
    build: str = ""


@dataclass(frozen=True)
class Remark:
    line: Line
    reason: str


@dataclass
class Found:
    format: str = ""
    entries: list[Entry] = field(default_factory=list)
    variables: list[tuple[Line, str, str]] = field(default_factory=list)
    dropped: list[Remark] = field(default_factory=list)
    changed: list[Remark] = field(default_factory=list)

    def add(self, line: Line, kind: str, value: str, build: str = "") -> None:
        self.entries.append(Entry(line, kind, value, build))

    def drop(self, line: Line, reason: str) -> None:
        self.dropped.append(Remark(line, reason))

    def change(self, line: Line, reason: str) -> None:
        self.changed.append(Remark(line, reason))
