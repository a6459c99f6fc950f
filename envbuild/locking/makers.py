"""Picks among the prebuilt wheels of an extension's maker, and says why where none can be used."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild import home
from envbuild.compat.extensions import Offer, Pairing
from envbuild.compat.unbuilt import in_git
from envbuild.errors import NoBuildError, OutsideError
from envbuild.locking.glibc import highest_glibc
from envbuild.locking.makers_wheel import MakersWheel, Miss, fetch_wheel
from envbuild.locking.solvers import PackageConflictError, Solution
from envbuild.locking.wheels import WheelSolver
from envbuild.project.lock import Wheel

Solve = Callable[[WheelSolver], Solution]
# A solver that has been told of a choice, and its answer.
Solved = tuple[WheelSolver, Solution]


@dataclass(frozen=True)
class Makers:
    """Remembers what it has fetched and said, because a lock solves several times."""

    _fetched: dict[tuple[str, Version], MakersWheel | Miss] = field(default_factory=dict)
    _said: set[str] = field(default_factory=set)

    def take(self, pairing: Pairing, offers: Sequence[Offer], solver: WheelSolver, solve: Solve) -> Solved | None:
        """Solve with the first of these wheels that can be had and that fits, or return None after saying why not."""
        name = pairing.extension.name
        earlier = solver.preferred.get(name, "").partition("+")[0]
        misses: list[Miss] = []
        for offer in sorted(offers, key=lambda offer: str(offer.version) != earlier):
            with suppress(PackageConflictError):
                # An empty stand-in shows whether the other packages take this release, before it is downloaded.
                solve(replace(solver, provided={**solver.provided, name: str(offer.version)}))
                found = self._fetch(pairing, offer, solver)
                if isinstance(found, MakersWheel):
                    solved = _solve_with(found, pairing, solver, solve)
                    if misses:
                        self.warn(solver, f"{name} {offer.version} is taken, and no later release. {_cause(misses)}")
                    return solved
                misses.append(found)
                if found.is_unreachable:
                    break
        self._go_without(pairing, offers[0], misses, solver)
        return None

    def as_locked(self, solved: Wheel) -> Wheel:
        """Return a solved wheel with its maker's address, if the solver was shown a download of it."""
        fetched = (each for each in self._fetched.values() if isinstance(each, MakersWheel))
        return next((each.locked(solved) for each in fetched if each.path.parent.as_uri() == solved.page), solved)

    def warn(self, solver: WheelSolver, message: str) -> None:
        """Show a warning, unless it has been shown."""
        if message not in self._said:
            self._said.add(message)
            solver.progress.note(f"Warning: {message}")

    def _fetch(self, pairing: Pairing, offer: Offer, solver: WheelSolver) -> MakersWheel | Miss:
        assert offer.row and offer.version
        build = pairing.build
        address = offer.row.address_for(
            offer.version,
            framework=build.version,
            cuda=offer.cuda,
            abi=pairing.abi,
            python=solver.target.python,
            platform=build.platform,
        )
        if (address, offer.version) not in self._fetched:
            self._fetched[address, offer.version] = fetch_wheel(pairing, address, offer.version, solver)
        return self._fetched[address, offer.version]

    def _go_without(self, pairing: Pairing, offer: Offer, misses: Sequence[Miss], solver: WheelSolver) -> None:
        """Warn that none of a maker's wheels is used, or raise if the package cannot be had otherwise."""
        assert offer.row
        extension, is_down = pairing.extension, any(each.is_unreachable for each in misses)
        message = f"No prebuilt wheel of {extension.name} can be used. {_cause(misses)}"
        mirror = f" For the wheel, name a mirror of {offer.row.site} under vendor_mirrors in {home.config_file()}."
        if fact := in_git(extension, SpecifierSet(f"=={offer.version}")):
            fix = f'To build it from git, ask for "{fact.git}" in place of {extension.name}.'
            if is_down:
                raise OutsideError("vendor-unreachable", message, fix + mirror)
            raise NoBuildError("package-conflict", message, fix)
        instead = " It is compiled from source instead." * extension.is_compiled_on_install
        self.warn(solver, message + instead + mirror * is_down)


def _cause(misses: Sequence[Miss]) -> str:
    """Return why the wheels were passed over. That one is absent says the least."""
    telling = [each for each in misses if not each.is_absent] or misses[:1]
    return " ".join(each.cause for each in telling) or "The other packages take none of the releases that have one."


def _solve_with(wheel: MakersWheel, pairing: Pairing, solver: WheelSolver, solve: Solve) -> Solved:
    level = solver.target.glibc
    if wheel.glibc and level and level < wheel.glibc and level != highest_glibc(pairing.hosts):
        # Its tag does not show this to the solver. The error has the lock made again, for a newer system.
        raise NoBuildError("glibc-too-old", f"{wheel.path.name} needs glibc {wheel.glibc}.")
    solver = replace(solver, pages={**solver.pages, pairing.extension.name: wheel.path.parent.as_uri()})
    return solver, solve(solver)
