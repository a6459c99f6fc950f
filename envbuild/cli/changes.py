"""Shows what a command has changed in a lock or an environment, package by package."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

import typer

from envbuild.cli.views import print_table
from envbuild.project.changes import Action, Change

_MARKS: dict[Action, str] = {"added": "+", "removed": "-", "upgraded": "~", "downgraded": "~", "changed": "~"}


def print_changes(changes: Sequence[Change], name_environments: bool = False) -> None:
    """Show each environment's changes. One that is new or gone as a whole gets a single line."""
    names = list(dict.fromkeys(change.environment for change in changes))
    for name in names:
        own = [change for change in changes if change.environment == name]
        counts = ", ".join(f"{count} {action}" for action, count in Counter(each.change for each in own).items())
        where = f" in {name}" if name_environments or len(names) > 1 else ""
        typer.echo(f"Packages{where}: {counts}")
        if not any(each.name == "python" and each.change in ("added", "removed") for each in own):
            print_table(map(_row, own), "  ")


def _row(change: Change) -> tuple[str, ...]:
    with_build = change.kind == "wheel" or change.change == "changed"
    sides = ((change.old, change.old_build), (change.new, change.new_build))
    versions = [f"{version} ({_short(build)})" if build and with_build else version for version, build in sides]
    remarks = ["conda"] * (change.kind == "conda") + ["downgraded"] * (change.change == "downgraded")
    return f"{_MARKS[change.change]} {change.name}", " -> ".join(filter(None, versions)), ", ".join(remarks)


def _short(build: str) -> str:
    return re.sub(r"\b([0-9a-f]{10})[0-9a-f]{30,}$", r"\1", build)
