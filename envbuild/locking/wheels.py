"""The order in which a wheel solver is asked: wheels before sources, and a vendor's companions from its page."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from packaging.version import Version

from envbuild.errors import NoBuildError
from envbuild.locking.clauses import clauses_in
from envbuild.locking.solvers import PackageConflictError, Solution, SolvesWheels, WheelProblem
from envbuild.locking.uv import Uv
from envbuild.project.lock import Wheel
from envbuild.project.values import package_name


@dataclass(frozen=True)
class WheelSolver(WheelProblem):
    """A problem together with the solver that it is put to."""

    engine: SolvesWheels = field(default_factory=Uv)
    # The local versions that each of these packages may have, if it has one.
    variants: Mapping[str, Collection[str]] = field(default_factory=dict)
    # The pins, such as `torch==2.0.0+cu117`, that a build on offer meets though its file's name has no such label.
    unlabelled: Collection[str] = ()

    def solve_framework(self, requirements: Sequence[str]) -> Solution:
        """Solve the frameworks alone, from wheels only if that can be done."""
        alone = replace(self, snapshots=(), builder=None)
        # Without this, uv would rather compile the newest NumPy than take an older one that has a wheel.
        try:
            return alone._solve_with_yanked(requirements, wheels_only=[":all:"])
        except NoBuildError:
            # Some old releases depend on packages that were only ever published as source.
            return alone._solve_with_yanked(requirements)

    def _solve_with_yanked(self, requirements: Sequence[str], wheels_only: Collection[str] = ()) -> Solution:
        """A framework's pin holds even if that release has been withdrawn, which uv accepts only from the user."""
        try:
            return self.solve(requirements, "framework", wheels_only)
        except PackageConflictError as conflict:
            pins = [pin for pin in conflict.yanked if pin not in self.constraints]
            if not pins:
                raise
        solution = self.constrained(pins)._solve_with_yanked(requirements, wheels_only)
        return replace(solution, yanked=(*pins, *solution.yanked))

    def constrained(self, constraints: Sequence[str]) -> WheelSolver:
        """Return the same solver with these constraints more."""
        return replace(self, constraints=[*self.constraints, *constraints])

    def solve_packages(self, requirements: Sequence[str], wheels_only: Collection[str]) -> Solution:
        """Solve the user's packages, of which those in `wheels_only` may not be built from source."""
        return self.solve(requirements, "packages", wheels_only)

    def solve(self, requirements: Sequence[str], layer: str, wheels_only: Collection[str] = ()) -> Solution:
        """Solve the requirements, taking every package that has a vendor's page from there, in the right variant."""
        solution = self._solve_without_labels(requirements, layer, wheels_only)
        # No requirement can ask for a variant of any release, so the wrong ones are ruled out as they turn up.
        wrong = [
            f"{wheel.name}!={wheel.version}"
            for wheel in solution.wheels
            if wheel.page and wheel.name in self.variants
            if Version(wheel.version).local not in (None, *self.variants[wheel.name])
        ]
        return self.constrained(wrong).solve(requirements, layer, wheels_only) if wrong else solution

    def _solve_without_labels(self, requirements: Sequence[str], layer: str, wheels_only: Collection[str]) -> Solution:
        """PyPI forbids a label in a file's name, and yet some of its packages ask for the build there by one."""
        try:
            return self._solve_from_pages(requirements, layer, wheels_only)
        except PackageConflictError as conflict:
            met = [
                each
                for each in clauses_in(conflict)
                if each.name + each.limits in self.unlabelled and each.versions.startswith("==")
                if each.name not in self.ignored.get(each.who, ())
            ]
            if not met:
                raise
        ignored = {**self.ignored, **{each.who: [*self.ignored.get(each.who, ()), each.name] for each in met}}
        pins = [pin for each in met for pin in (each.who + each.versions, each.name + each.limits.partition("+")[0])]
        return replace(self, ignored=ignored).constrained(pins)._solve_without_labels(requirements, layer, wheels_only)

    def _solve_from_pages(self, requirements: Sequence[str], layer: str, wheels_only: Collection[str]) -> Solution:
        # uv ties only direct requirements to an index, so name the companions that come in indirectly.
        direct = set(map(package_name, requirements))
        try:
            solution = self.engine.solve(self, requirements, layer, wheels_only)
        except PackageConflictError as conflict:
            # The default index need not have the version that goes with the vendor's build.
            missed = [name for name in self.pages if name not in direct and name in conflict.packages]
            if not missed:
                raise
            return self._solve_from_pages([*requirements, *missed], layer, wheels_only)
        indirect = [wheel.name for wheel in solution.wheels if wheel.name in self.pages and wheel.name not in direct]
        return self.engine.solve(self, [*requirements, *indirect], layer, wheels_only) if indirect else solution

    def with_indexes(self, wheels: Sequence[Wheel]) -> list[Wheel]:
        """Return the solved wheels, each with the index that it is from."""
        indexes = self.engine.indexes_of(self, wheels)
        return [replace(wheel, index=indexes.get(wheel.name)) for wheel in wheels]
