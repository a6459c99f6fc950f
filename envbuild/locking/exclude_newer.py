"""The days that packages are taken from: the project's own, and before that the time of a framework's release."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from fnmatch import fnmatch

from envbuild.compat.dates import uploaded_by
from envbuild.compat.packages import listed
from envbuild.errors import NoBuildError
from envbuild.locking.dated_wheels import AsOf
from envbuild.locking.solvers import Solution
from envbuild.locking.wheels import WheelSolver
from envbuild.matrix.types import Build, Matrix
from envbuild.project.lock import CondaPackage


def cutoff(matrix: Matrix, build: Build, until: date | None = None) -> date | None:
    """Return the last day from which a build's dependencies are taken.

    It is None where nothing is held back: conda-forge mends its own metadata, and the day may come after
    `until`, the project's own date, or after today.
    """
    uploaded = uploaded_by(matrix.frameworks[build.framework], build.version)
    day = uploaded + timedelta(days=matrix.settling_days) if uploaded else None
    return day if day and day < (until or date.today()) and build.source != "conda-forge" else None


def describe_late(as_of: AsOf, solution: Solution, conda: Sequence[CondaPackage]) -> Iterator[str]:
    """Yield a note for the packages that are newer than the day, and a warning for those that may be."""
    if late := as_of.late(solution):
        named = ", ".join(f"{each.name} {each.version}" for each in late)
        yield f"Newer than {as_of.day}, since nothing older fits: {named}."
    if conda:
        named = ", ".join(f"{each.name} {each.version}" for each in conda)
        yield f"conda-forge has no solution as of {as_of.day}, so these may be newer: {named}."
    if unknown := [each.name for each in as_of.without_dates(solution) if not as_of.is_exempt(each.name)]:
        yield (
            f"Warning: the index gives no upload dates for {listed(unknown)}, so `exclude_newer` does not hold there: "
            "the newest versions that fit are locked. Limit them under `constraints`, or use an index with dates."
        )
    if solution.passed_over:
        yield (
            f"Warning: the index dates only some files of {listed(solution.passed_over)}, and the others were passed "
            f"over, so what is locked may be older than it was on {as_of.day}. Pin such a release with == to have it."
        )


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
