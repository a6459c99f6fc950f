"""Which releases of a framework, and which Python, are those of a day."""

from __future__ import annotations

from collections.abc import Collection
from datetime import date, timedelta

from packaging.version import Version

from envbuild.matrix.types import Build, Framework, Matrix
from envbuild.versions import minor


def uploaded_by(framework: Framework, version: Version) -> date | None:
    """Return a day by which all of a release's files were out, or None if it is newer than all that PyPI has."""
    # A release that is not on PyPI is no younger than the next one that is.
    later = sorted(each for each in framework.released if each >= version)
    # Nor is one that was uploaded again younger than its own later patches.
    return min((framework.released[each] for each in later if minor(each) == minor(later[0])), default=None)


def release_day(framework: Framework, version: Version) -> date | None:
    """Return the day on which a release came out, as far as that is known."""
    if version == minor(version) and version in framework.introduced:
        return framework.introduced[version]
    return uploaded_by(framework, version)


def is_late(matrix: Matrix, build: Build, day: date | None) -> bool:
    """Tell whether a build's release came out after a day. With no day, none did."""
    return day is not None and (release_day(matrix.frameworks[build.framework], build.version) or date.today()) > day


def release_order(version: Version, late: bool) -> tuple[int, ...]:
    """Return the key that sorts releases: those of the day from the newest, then the late ones from the oldest."""
    return (late, *(part if late else -part for part in (*version.release, 0, 0, 0, 0)[:4]))


def python_day(matrix: Matrix, python: Version) -> date:
    """Return the day on which a minor version of Python came out. One that is not listed counts as new."""
    return matrix.python_released.get(minor(python), date.today())


def first_tools_day(matrix: Matrix, python: Version) -> date:
    """Return the first day whose pip, setuptools and other build tools run on a Python."""
    return python_day(matrix, python) + timedelta(days=matrix.python_tools_days)


def has_settled(matrix: Matrix, python: Version, day: date) -> bool:
    """Tell whether a Python had been out long enough on a day for that day's packages to have wheels for it."""
    return python_day(matrix, python) + timedelta(days=matrix.python_settling_days) <= day


def default_python(matrix: Matrix, pythons: Collection[Version], day: date | None) -> Version:
    """Return the newest of these Pythons up to the preferred one that had settled on a day, or else the oldest."""
    settled = [
        each for each in pythons if each <= matrix.preferred_python and (not day or has_settled(matrix, each, day))
    ]
    return max(settled) if settled else min(pythons)
