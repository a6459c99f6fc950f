"""Solves conda's packages as of a day, on top of today's interpreter, system libraries and compilers."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from fnmatch import fnmatch
from functools import cache

from envbuild.compat.dates import first_tools_day
from envbuild.errors import NoBuildError
from envbuild.locking.build_tools import with_dependencies
from envbuild.locking.conda import python_packages
from envbuild.matrix.types import Matrix
from envbuild.project.lock import CondaPackage
from envbuild.project.values import conda_name
from envbuild.versions import dotted

Layer = tuple[CondaPackage, ...]
# Solves specs, preferring the given packages, and taking others only up to a day if there is one.
Solve = Callable[[Sequence[str], Sequence[CondaPackage], date | None], Layer]

_TOOLS = ("pip", "setuptools", "wheel")
_STEP = timedelta(days=14)


@dataclass(frozen=True)
class DatedLayer:
    """Conda's packages for a day, and those of them that have had to be newer."""

    packages: Layer
    late: Layer = ()


def solve_as_of(
    matrix: Matrix, day: date, specs: Sequence[str], exempt: Sequence[str], earlier: Layer, solve: Solve
) -> DatedLayer:
    """Solve the specs as of a day. What the `exempt` ones of them need, but for Python packages, is today's."""
    today = solve(specs, earlier, None)
    if set(today) <= set(earlier):
        return DatedLayer(today)
    undated = [each.name for each in today if any(fnmatch(each.name, pattern) for pattern in matrix.undated)]
    roots = {*map(conda_name, exempt), *undated} - set(_TOOLS)
    distributions = {each.name for each in python_packages(today, {}).values()} - roots
    given = [each for each in with_dependencies(roots, today) if each.name not in distributions]
    python = next(each for each in today if each.name == "python")
    # An older pip or setuptools can be installed beside a later Python, and does not run there.
    if (tools_day := first_tools_day(matrix, dotted(python.version, "3.10"))) > day:
        with suppress(NoBuildError):
            tools = solve([f"python =={python.version}", *_TOOLS], given, tools_day)
            given += [each for each in tools if each.name in _TOOLS]
    # An exempt package that cannot stay as it was, such as the compiler for another CUDA, is today's again.
    moved = [each for each in solve(exempt, earlier, None) if each not in earlier] if earlier else []
    moved = [each for each in moved if each.name not in {*distributions, *_TOOLS}]
    given = list({each.name: each for each in (*given, *earlier, *moved)}.values())
    return _nearest(day, specs, given, solve) or DatedLayer(today, tuple(each for each in today if each not in given))


def _nearest(day: date, specs: Sequence[str], given: Sequence[CondaPackage], solve: Solve) -> DatedLayer | None:
    """Solve for the day, or else with what it lacks from the first later day that has a solution."""

    @cache
    def on(day: date, more: Layer = (), wanted: Sequence[str] = tuple(specs)) -> Layer | None:
        with suppress(NoBuildError):
            return solve(wanted, list({each.name: each for each in (*given, *more)}.values()), day)
        return None

    if found := on(day):
        return DatedLayer(found)
    days = [day + _STEP * count for count in range(1, (date.today() - day) // _STEP + 2)]
    first = bisect_left(days, True, key=lambda each: on(each) is not None)
    if not (later := first < len(days) and on(days[first])):
        return None
    python = tuple(spec for spec in specs if conda_name(spec) == "python")
    lacking = [spec for spec in specs if not on(day, (), (*python, spec))]
    needed = with_dependencies(lacking, later)
    named = tuple(each for each in needed if each.name in map(conda_name, lacking))
    for more in (named, tuple(needed)):
        if more and (found := on(day, more)):
            return DatedLayer(found, tuple(each for each in found if each in more and each not in given))
    return DatedLayer(later, tuple(each for each in later if each not in given))
