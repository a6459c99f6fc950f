"""Which time a source is from, and so which build tools it gets."""

from __future__ import annotations

import tarfile
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timezone
from pathlib import Path

from envbuild.locking.declared import declared_in
from envbuild.matrix.building import Break
from envbuild.plan.survey import Survey

# Tools that pack reproducibly write a fixed time, which is this one or earlier.
_FIXED_UNTIL = date(2000, 1, 1)


@dataclass(frozen=True)
class Age:
    """The day that a source was written by, if that is known, and whether today's pip refuses its requirements."""

    day: date | None = None
    is_lax: bool = False


def packed_on(archive: Path) -> date | None:
    """Return the day on which setuptools or distutils made a source archive, or None if another tool did.

    It is read from the archive, since not every index gives upload dates.
    """
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            days = {each.filename: date(each.date_time[0], each.date_time[1] or 1, 1) for each in zipped.infolist()}
    else:
        with tarfile.open(archive) as tar:
            days = {each.name: _day_of(each.mtime) for each in tar}
    days = {name.removeprefix("./").partition("/")[2]: day for name, day in days.items()}
    # hatchling's fixed time is in 2020.
    is_by_setuptools = "pyproject.toml" not in days or any(".egg-info/" in name for name in days)
    day = days.get("PKG-INFO")
    return day if day and day > _FIXED_UNTIL and is_by_setuptools else None


def _day_of(seconds: float) -> date:
    return datetime.fromtimestamp(min(max(seconds, 0), 2**32), timezone.utc).date()


def age_of(archive: Path, found: Survey, day: date | None) -> Age:
    """Return a source's age. One that does not show it is as old as the project's date, if there is one.

    A `[project]` table may be younger than the project's date, and an older setuptools would pass over it in silence.
    """
    declared = declared_in(archive)
    return Age(packed_on(archive) or (None if found.has_project_table else day), bool(declared and declared.is_lax))


def limits_for(breaks: Iterable[Break], day: date | None) -> list[Break]:
    """Return the limits that keep from a source the releases of build tools that have broken sources of its day."""
    return [each for each in breaks if day and day < each.since]
