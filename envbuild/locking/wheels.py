"""The order in which a wheel solver is asked: wheels before sources, and a vendor's companions from its page."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from envbuild.errors import NoBuildError
from envbuild.locking.solvers import PackageConflictError, Solution, SolvesWheels, WheelProblem
from envbuild.locking.uv import Uv
from envbuild.project.lock import Wheel
from envbuild.project.values import package_name


@dataclass(frozen=True)
class WheelSolver(WheelProblem):
    """A problem together with the solver that it is put to."""

    engine: SolvesWheels = field(default_factory=Uv)

    def solve_framework(self, requirements: Sequence[str]) -> Solution:
        """Solve the frameworks alone, from wheels only if that can be done."""
        alone = replace(self, snapshots=(), builder=None)
        # Without this, uv would rather compile the newest NumPy than take an older one that has a wheel.
        try:
            return alone.solve(requirements, "framework", wheels_only=[":all:"])
        except NoBuildError:
            # Some old releases depend on packages that were only ever published as source.
            return alone.solve(requirements, "framework")

    def solve_packages(self, requirements: Sequence[str], wheels_only: Collection[str]) -> Solution:
        """Solve the user's packages, of which those in `wheels_only` may not be built from source."""
        return self.solve(requirements, "packages", wheels_only)

    def solve(self, requirements: Sequence[str], layer: str, wheels_only: Collection[str] = ()) -> Solution:
        """Solve the requirements, taking every package that has a vendor's page from that page."""
        # uv ties only direct requirements to an index, so name the companions that come in indirectly.
        direct = set(map(package_name, requirements))
        try:
            solution = self.engine.solve(self, requirements, layer, wheels_only)
        except PackageConflictError as conflict:
            # The default index need not have the version that goes with the vendor's build.
            missed = [name for name in self.pages if name not in direct and name in conflict.packages]
            if not missed:
                raise
            return self.solve([*requirements, *missed], layer, wheels_only)
        indirect = [wheel.name for wheel in solution.wheels if wheel.name in self.pages and wheel.name not in direct]
        return self.engine.solve(self, [*requirements, *indirect], layer, wheels_only) if indirect else solution

    def with_indexes(self, wheels: Sequence[Wheel]) -> list[Wheel]:
        """Return the solved wheels, each with the index that it is from."""
        indexes = self.engine.indexes_of(self, wheels)
        return [replace(wheel, index=indexes.get(wheel.name)) for wheel in wheels]
