"""Takes the extras and groups that were asked for, and installs the project itself where it is a package."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from envbuild.importing.types import Entry, Found
from envbuild.project.origins import Origin


def take_asked(found: Found, flags: Collection[str]) -> None:
    """Make the entries that these flags, such as `--extra train`, ask for required."""
    found.entries = [replace(each, spare="") if each.flag in flags else each for each in found.entries]


def install_itself(found: Found, root: Path, flags: Collection[str], carries: bool) -> None:
    """Add the package that `found` describes, editable. With `carries`, its own requirements are left to it."""
    if not (package := found.package):
        return
    if carries:
        is_own = (each.kind == "wheel" and not each.flag.startswith("--group") for each in found.entries)
        found.entries = [replace(e, kind="carried") if own else e for e, own in zip(found.entries, is_own, strict=True)]
    extras = [flag.removeprefix("--extra ") for flag in flags if flag in found.flags and flag.startswith("--extra ")]
    origin = Origin(".", extras=f"[{','.join(extras)}]" if extras else "", editable=True)
    found.entries.append(Entry(package.line, "wheel", str(origin.seen_from(root, package.folder))))
