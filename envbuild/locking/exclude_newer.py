"""A release's dependencies as they were in its time, when it worked with them."""

from __future__ import annotations

from dataclasses import replace
from datetime import date, timedelta
from fnmatch import fnmatch

from envbuild.errors import NoBuildError
from envbuild.locking.wheels import WheelSolver
from envbuild.matrix.types import Build, Matrix
from envbuild.versions import minor


def cutoff(matrix: Matrix, build: Build) -> date | None:
    """Return the last day from which a build's dependencies are taken.

    It is None where nothing is held back: conda-forge mends its own metadata, and the day may be yet to come.
    """
    released = matrix.frameworks[build.framework].released
    # A release that is not on PyPI is no younger than the next one that is.
    later = sorted(version for version in released if version >= build.version)
    # Nor is one that was uploaded again younger than its own later patches.
    days = [released[version] for version in later if minor(version) == minor(later[0])]
    day = min(days) + timedelta(days=matrix.settling_days) if days else None
    return day if day and day < date.today() and build.source != "conda-forge" else None


def versions_on(matrix: Matrix, day: date, requirements: list[str], solver: WheelSolver) -> dict[str, str] | None:
    """Return the versions that the requirements gave on a day.

    It is None if there was no solution then, or the index does not say when its files were uploaded.
    """
    # uv can exempt a name, which saves asking the index again, but not a pattern.
    patterns = [each for each in matrix.undated if "*" in each]
    names = [each for each in matrix.undated if each not in patterns]
    kept = {name: solver.preferred[name] for name in names if name in solver.preferred}
    try:
        wheels = replace(solver, before=day, undated=names, preferred=kept).solve_framework(requirements).wheels
    except NoBuildError:
        return None
    return {w.name: w.version for w in wheels if not any(fnmatch(w.name, pattern) for pattern in patterns)}
