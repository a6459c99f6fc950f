"""What "closest" means: for a framework's releases, for Pythons and CUDAs, and for the versions of other packages."""

from __future__ import annotations

import re
from collections.abc import Iterable

from packaging.version import Version

# Code may use what its release has introduced, so a step back counts as this many steps forward.
_STEP_BACK = 2


def numbers(version: object) -> tuple[int, ...]:
    """Return the leading numbers of the first version in a text, padded so that 1.2 and 1.2.0 are alike."""
    found = re.search(r"\d+(\.\d+)*", str(version))
    return (*map(int, found[0].split(".") if found else ()), 0, 0, 0, 0, 0)[:5]


def releases_by_distance(releases: Iterable[Version], start: Version) -> list[Version]:
    """Sort releases by how many minor series lie between them and `start`, and within a series by their patches."""
    every = set(releases)
    series = sorted({numbers(each)[:2] for each in (*every, start)})

    def distance(release: Version) -> tuple[int, bool, tuple[int, ...]]:
        steps = series.index(numbers(release)[:2]) - series.index(numbers(start)[:2])
        return max(steps, -steps * _STEP_BACK), release < start, _outwards(release, start)

    return sorted(every, key=distance)


def version_distance(version: object, start: object) -> tuple[int, bool, tuple[int, ...]]:
    """Return the key that sorts a package's versions from `start` outwards.

    Another patch is closer than another minor version, and that than another major one. Of each kind, later ones are
    closer than earlier ones.
    """
    new, old = numbers(version), numbers(start)
    alike = next((place for place, (a, b) in enumerate(zip(new, old, strict=True)) if a != b), len(new))
    return -min(alike, 2), new < old, _outwards(version, start)


def _outwards(version: object, start: object) -> tuple[int, ...]:
    new = numbers(version)
    return tuple(-each for each in new) if new < numbers(start) else new
