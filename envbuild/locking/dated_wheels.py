"""Solves wheels as of a day, and lets those that cannot stay there move as little as they can.

uv keeps to a day but for the packages that it is told to exempt. So each package that a conflict is blamed on is
exempted until there is a solution, and uv is then asked for the lowest releases of those that will do.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from fnmatch import fnmatch
from functools import cached_property

from packaging.version import Version

from envbuild.compat.dates import first_tools_day, has_settled
from envbuild.errors import NoBuildError
from envbuild.locking.history import History
from envbuild.locking.solvers import (
    PackageConflictError,
    Solution,
    SolvesWheels,
    UnreadableSourceError,
    WheelProblem,
    WheelTarget,
)
from envbuild.matrix.types import Matrix
from envbuild.project.lock import Wheel
from envbuild.project.values import pinned_names

_READERS = ("setuptools", "wheel")


@dataclass(frozen=True)
class AsOf:
    """The last day from which packages are taken, and what one lock's solves have learned, to spare the later ones."""

    day: date
    matrix: Matrix = field(compare=False, repr=False)
    history: History = field(compare=False, repr=False)
    # The packages that no day holds for: by the matrices' patterns, or because their index has no dates.
    undated: set[str] = field(default_factory=set, compare=False)
    # Those that some solve has had to exempt.
    suspects: set[str] = field(default_factory=set, compare=False)
    # For each target, those whose release of the day could only be compiled there, and is better left.
    uncompiled: dict[WheelTarget, set[str]] = field(default_factory=dict, compare=False)

    def is_exempt(self, name: str) -> bool:
        """Tell whether the matrices say that a package is always taken as it is today."""
        return any(fnmatch(name, pattern) for pattern in self.matrix.undated)

    def late(self, solution: Solution) -> list[Wheel]:
        """Return the solved wheels that were uploaded after the day, but for the exempt."""
        days = solution.uploaded
        return [w for w in solution.wheels if (days.get(w.name) or date.min) > self.day and not self.is_exempt(w.name)]

    def without_dates(self, solution: Solution) -> list[Wheel]:
        """Return the solved wheels of which an index does not say when they were uploaded."""
        return [w for w in solution.wheels if _is_indexed(w) and not solution.uploaded.get(w.name)]

    def nearness(self, name: str, version: Version) -> int:
        """Return the key that sorts a package's releases: first all that were out on the day, then the oldest."""
        return max(0, ((self.history.day_of(name, version) or date.min) - self.day).days)


def _is_indexed(wheel: Wheel) -> bool:
    return not (wheel.page or wheel.url or wheel.origin)


@dataclass(frozen=True)
class DatedWheels:
    """A solver of wheels that keeps another to a day."""

    engine: SolvesWheels
    as_of: AsOf

    def solve(
        self, problem: WheelProblem, requirements: Sequence[str], layer: str, wheels_only: Collection[str]
    ) -> Solution:
        """Return the wheels of the day that meet the requirements, with the oldest later ones where none does."""
        if problem.before:
            return self.engine.solve(problem, requirements, layer, wheels_only)
        return _Search(self.engine, self.as_of, problem, requirements, layer, wheels_only).solution()

    def indexes_of(self, problem: WheelProblem, wheels: Sequence[Wheel]) -> Mapping[str, str]:
        """Return, by name, the index of each solved wheel that is not from the default one."""
        return self.engine.indexes_of(problem, wheels)


@dataclass(frozen=True)
class _Search:
    engine: SolvesWheels
    as_of: AsOf
    problem: WheelProblem
    requirements: Sequence[str]
    layer: str
    wheels_only: Collection[str]

    def solution(self) -> Solution:
        if ":all:" in self.wheels_only:
            return self._nearest()
        target = self.problem.target
        if target not in self.as_of.uncompiled or not self._has_settled:
            self.as_of.uncompiled.setdefault(target, set()).update(self._foreseen())
        if known := self.as_of.uncompiled[target] - self._pinned:
            with suppress(PackageConflictError):
                return self._as_wheels(known)._sparing_sources()
        return self._sparing_sources()

    @property
    def _has_settled(self) -> bool:
        return has_settled(self.as_of.matrix, self.problem.target.python, self.as_of.day)

    @property
    def _pinned(self) -> set[str]:
        problem = self.problem
        return pinned_names([*self.requirements, *problem.constraints, *problem.limits, *problem.overrides])

    def _foreseen(self) -> set[str]:
        """Name the packages that are too old for a young Python, before minutes go into running their setup.py."""
        if self._has_settled or not self._today:
            return set()
        history, names = self.as_of.history, [each.name for each in self._today.wheels if _is_indexed(each)]
        history.read(names)
        return {n for n in names if history.predates(n, history.newest_on(n, self.as_of.day), self.problem.target)}

    def _as_wheels(self, names: Collection[str]) -> _Search:
        self.as_of.suspects.update(names)
        return replace(self, wheels_only={*self.wheels_only, *names})

    def _sparing_sources(self) -> Solution:
        """Solve, with a later wheel in place of a source that cannot be read, or that is too old for the Python."""
        history, target, kept = self.as_of.history, self.problem.target, {*self._pinned, *self.wheels_only}
        try:
            solution = self._nearest()
        except UnreadableSourceError as error:
            name, _, version = (error.requirement or "").partition("==")
            if version and name not in kept and history.has_wheel_from(name, Version(version), target.order):
                with suppress(PackageConflictError):
                    return self._without_source(name)
            raise
        for wheel in solution.wheels:
            is_source = _is_indexed(wheel) and not wheel.file.endswith(".whl") and wheel.name not in kept
            if is_source and history.predates(wheel.name, Version(wheel.version), target):
                with suppress(PackageConflictError):
                    return self._without_source(wheel.name)
        return solution

    def _without_source(self, name: str) -> Solution:
        solution = self._as_wheels([name])._sparing_sources()
        self.as_of.uncompiled[self.problem.target].add(name)
        return solution

    def _nearest(self) -> Solution:
        """Solve, and bring each package that has moved past the day back as far as it will go."""
        solution = self._any()
        freed = (self.as_of.suspects | self.as_of.undated) - self._pinned
        moved = {each.name for each in self.as_of.late(solution)} & freed
        if not moved:
            return solution
        history, problem = self.as_of.history, self.problem
        history.read(moved)
        found = {each.name: Version(each.version) for each in solution.wheels if _is_indexed(each) or each.page}
        floors = {name: min(history.newest_on(name, self.as_of.day) or Version("0"), found[name]) for name in moved}
        # Asked for the lowest of what is named, uv would take the others back too.
        others = [f"{name}>={version.public}" for name, version in found.items() if name not in moved]
        named = [f"{name}>={version.public}" for name, version in floors.items()]
        binary = {each.name for each in solution.wheels if each.name in moved and each.file.endswith(".whl")}
        preferred = {name: version for name, version in problem.preferred.items() if name not in moved}
        asking = replace(problem, constraints=[*problem.constraints, *others], lowest=True, preferred=preferred)
        with suppress(NoBuildError):
            lowest = self._dated(asking, named, binary)
            caps = [f"{w.name}<={Version(w.version).public}" for w in lowest.wheels if w.name in moved]
            # A package that only the newest release of another has brought is exempt no longer.
            free = moved | (self.as_of.suspects & self._pinned)
            with suppress(NoBuildError):
                return self._dated(replace(problem, constraints=[*problem.constraints, *caps]), (), binary, free)
            return lowest if {each.name for each in lowest.wheels} <= found.keys() | moved else solution
        return solution

    def _any(self) -> Solution:
        """Solve, exempting more packages for as long as there is a conflict that the day is to blame for."""
        as_of = self.as_of
        while True:
            try:
                solution = self._dated(self.problem)
            except PackageConflictError as conflict:
                if not self._learn_from(conflict):
                    raise
                continue
            names = {each.name for each in solution.wheels if _is_indexed(each)} - as_of.undated
            undated = set(filter(as_of.is_exempt, names))
            if self.problem.network.extra_indexes:
                # uv would pass over a private index without dates, and take a public package of the same name.
                as_of.history.read(names)
                undated.update(filter(as_of.history.lacks_dates, names))
            if not undated:
                return solution
            as_of.undated.update(undated)

    def _learn_from(self, conflict: PackageConflictError) -> bool:
        """Exempt the fewest packages that may mend a conflict. Return whether there were any."""
        as_of, today = self.as_of, self._today_or_conflict
        if isinstance(today, PackageConflictError):
            raise today from None
        names = {each.name for each in today.wheels} if today else set(conflict.packages)
        undated = {each.name for each in as_of.without_dates(today)} if today else set()
        undated.update(filter(as_of.is_exempt, names))
        if not undated <= as_of.undated:
            as_of.undated.update(undated)
            return True
        # That a package had no wheel yet is no reason to move it, while its source has not been tried.
        wider = () if ":all:" in self.wheels_only else (conflict.hinted, names.intersection(conflict.packages), names)
        for blamed in (conflict.too_new, *wider):
            if more := set(blamed) - as_of.suspects - as_of.undated:
                as_of.suspects.update(more)
                return True
        return False

    @cached_property
    def _today_or_conflict(self) -> Solution | PackageConflictError | None:
        """The solution without a day, or why there is none. It is None if a source of today cannot be read."""
        try:
            return self.engine.solve(self.problem, self.requirements, self.layer, self.wheels_only)
        except PackageConflictError as conflict:
            return conflict
        except UnreadableSourceError:
            return None

    @property
    def _today(self) -> Solution | None:
        return self._today_or_conflict if isinstance(self._today_or_conflict, Solution) else None

    @cached_property
    def _tools(self) -> dict[str, str]:
        """The day's releases of the tools that read sources, for a package that requires one as it runs."""
        as_of, names = self.as_of, set(_READERS) - self.problem.provided.keys()
        day = max(as_of.day, first_tools_day(as_of.matrix, self.problem.target.python))
        return {name: str(version) for name in sorted(names) if (version := as_of.history.newest_on(name, day))}

    def _dated(
        self,
        problem: WheelProblem,
        more: Sequence[str] = (),
        binary: Collection[str] = (),
        free: Collection[str] | None = None,
    ) -> Solution:
        as_of = self.as_of
        exempt = {*as_of.undated, *(as_of.suspects if free is None else free), *problem.pages}
        if ":all:" not in self.wheels_only:
            # Sources are read on envbuild's own Python, where the day's tools may not run.
            exempt.update(_READERS)
            problem = replace(problem, preferred={**self._tools, **problem.preferred})
        problem = replace(problem, before=as_of.day + timedelta(days=1), undated=sorted(exempt))
        wheels_only = self.wheels_only if ":all:" in self.wheels_only else {*self.wheels_only, *binary}
        return self.engine.solve(problem, [*self.requirements, *more], self.layer, wheels_only)
