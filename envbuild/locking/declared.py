"""The requirements that a source archive from an index had when it was packed.

They serve where its setup.py does not run by itself, as one that imports the framework does not.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from email import message_from_bytes
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from envbuild.plan.survey import members
from envbuild.shipped.building.requirements import standard

_NOTES = re.compile(r"(^|/)PKG-INFO$|\.egg-info/requires\.txt$")


@dataclass(frozen=True)
class Declared:
    """What a solver must know of a source."""

    version: str
    requires: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    # Whether a requirement is written as only older tools accept it, such as `opencv-python>=3.`.
    is_lax: bool = False


def declared_in(archive: Path) -> Declared | None:
    """Read an archive's PKG-INFO, and the requires.txt that older ones have instead. None if it has no PKG-INFO."""
    files = {name: content for name, content in members(archive, _NOTES) if content}
    if "PKG-INFO" not in files:
        return None
    info = message_from_bytes(files["PKG-INFO"])
    listings = sorted((name for name in files if name.endswith("requires.txt")), key=len)
    requires = info.get_all("Requires-Dist") or (_from_sections(files[listings[0]].decode()) if listings else ())
    written = tuple(requires)
    mended = tuple(filter(_is_valid, map(standard, written)))
    # One that cannot be mended is not lost in silence, unless only an extra has it.
    if any("extra ==" not in text and not _is_valid(standard(text)) for text in written):
        return None
    return Declared(info["Version"], mended, tuple(info.get_all("Provides-Extra", ())), mended != written)


def _is_valid(text: str) -> bool:
    with suppress(InvalidRequirement):
        return bool(Requirement(text))
    return False


def _from_sections(text: str) -> Iterator[str]:
    """Each section is headed `[extra]`, `[:marker]` or `[extra:marker]`."""
    markers: list[str] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("["):
            extra, _, marker = line[1:-1].partition(":")
            markers = [f"({marker})"] * bool(marker) + [f'extra == "{extra}"'] * bool(extra)
        else:
            yield f"{line} ; {' and '.join(markers)}" if markers else line
