"""`--upgrade-package`: moves the named packages forward, and the others only as far as that forces them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from packaging.version import Version

from envbuild.compat.request import framework_named
from envbuild.errors import InputError, NoBuildError
from envbuild.locking.environment import RATTLER_AND_UV
from envbuild.locking.held import newest_allowed, why_held
from envbuild.locking.inputs import LockInputs
from envbuild.locking.listed import Listings
from envbuild.locking.solvers import Solution, Solvers, SolvesWheels, WheelProblem
from envbuild.matrix.types import Matrix
from envbuild.network.settings import Network
from envbuild.project.changes import Kind, changes_between, is_newer
from envbuild.project.lock import CondaPackage, Environment, Lock, Wheel
from envbuild.versions import normal_name

# Locks the project, keeping what fits of an earlier lock.
Relock = Callable[[Lock, Solvers], Lock]


def upgraded_lock(inputs: LockInputs, old: Lock, names: Collection[str], relock: Relock) -> Lock:
    """Return a lock in which the named packages have moved, or `old` if none can. Say what holds each one back."""
    matrix, listings = inputs.matrix, Listings(inputs.network)
    names = list(dict.fromkeys(framework_named(name, matrix) or name for name in names))
    _refuse_absent(matrix, names, old)

    def moving(free: Collection[str]) -> Lock:
        released = _released(matrix, old, free)
        return _as_far_as_possible(inputs, listings, released, relock(released, RATTLER_AND_UV), free, relock)

    lock = moving(names)
    moved = [name for name in names if _has_moved(matrix, name, old, lock)]
    if not moved:
        lock = old
    elif any(name in matrix.frameworks for name in names if name not in moved):
        # A framework that stays at its release keeps its variant and its companions too.
        lock = moving(moved)
    for name in names:
        for environment in lock.environments:
            for package in _packages(matrix, environment, name):
                if line := why_held(inputs, listings, environment, package, name in moved):
                    inputs.progress.note(line if len(lock.environments) == 1 else f"{environment.name}: {line}")
    return lock


def _refuse_absent(matrix: Matrix, names: Iterable[str], lock: Lock) -> None:
    for name in names:
        if not any(_packages(matrix, each, name) for each in lock.environments):
            known = {package.name for each in lock.environments for package in _all_in(each)}
            hint = "".join(f" Did you mean '{close}'?" for close in get_close_matches(name, known, n=1))
            cause = f"--upgrade-package: {name} is not in the lock.{hint}"
            raise InputError("not-locked", cause, f"To add it: envbuild add {name}")


def _all_in(environment: Environment) -> list[CondaPackage | Wheel]:
    return [*environment.wheels, *environment.conda]


def _known_as(matrix: Matrix, package: CondaPackage | Wheel) -> set[str]:
    other = matrix.wheel_names.get(package.name) if isinstance(package, CondaPackage) else None
    return {normal_name(package.name), other or normal_name(package.name)}


def _packages(matrix: Matrix, environment: Environment, name: str) -> list[CondaPackage | Wheel]:
    """Return the locked package of this name, which for a framework is that of its build."""
    wanted = {name}
    if name in matrix.frameworks:
        wanted |= {normal_name(each.name) for each in matrix.frameworks[name].distributions}
    return [each for each in _all_in(environment) if _known_as(matrix, each) & wanted][:1]


def _released(matrix: Matrix, lock: Lock, names: Collection[str]) -> Lock:
    """Return the lock without the named packages, and without a named framework's build and companions."""
    frameworks = [matrix.frameworks[name] for name in names if name in matrix.frameworks]
    free = {*names, *(name for each in frameworks for name in (*each.wheels, *each.companions))}

    def released(environment: Environment) -> Environment:
        return replace(
            environment,
            builds=tuple(build for build in environment.builds if build.framework not in names),
            wheels=tuple(each for each in environment.wheels if not _known_as(matrix, each) & free),
            conda=tuple(each for each in environment.conda if not _known_as(matrix, each) & free),
        )

    return replace(lock, environments=tuple(map(released, lock.environments)))


def _kind(package: CondaPackage | Wheel) -> Kind:
    return "conda" if isinstance(package, CondaPackage) else "wheel"


def _has_moved(matrix: Matrix, name: str, old: Lock, new: Lock) -> bool:
    """Another variant of a framework's locked release is no upgrade."""
    own = {p.name for lock in (old, new) for each in lock.environments for p in _packages(matrix, each, name)}
    actions = {change.change for change in changes_between(old.environments, new.environments) if change.name in own}
    commits = any(wheel.commit for each in new.environments for wheel in each.wheels if wheel.name in own)
    idle = {"changed", "downgraded"} if name in matrix.frameworks else set() if commits else {"downgraded"}
    return bool(actions - idle)


def _as_far_as_possible(
    inputs: LockInputs, listings: Listings, released: Lock, new: Lock, names: Collection[str], relock: Relock
) -> Lock:
    """Solvers keep a locked dependency rather than move it for a newer release. So ask what a fresh solve gives."""
    matrix = inputs.matrix
    short = [
        (name, package)
        for name in names
        for each in new.environments
        for package in _packages(matrix, each, name)
        if name not in matrix.frameworks and not _is_final(inputs, listings, package)
    ]
    if not short:
        return new
    kinds = {_kind(package) for _, package in short}

    def unlocked(each: Environment) -> Environment:
        wheels = tuple(wheel for wheel in each.wheels if "wheel" not in kinds or wheel.origin)
        return replace(each, wheels=wheels, conda=() if "conda" in kinds else each.conda)

    floors: dict[Kind, list[str]] = {"wheel": [], "conda": []}
    with suppress(NoBuildError):
        inputs.progress.note(f"Finding out how far {', '.join(dict(short))} can move if other packages move too.")
        fresh = relock(replace(new, environments=tuple(map(unlocked, new.environments))), RATTLER_AND_UV)
        for name, package in short:
            kind = _kind(package)
            reached = [p.version for e in fresh.environments for p in _packages(matrix, e, name) if _kind(p) == kind]
            if reached and all(is_newer(version, package.version, kind) for version in reached):
                least = next(one for one in reached if not any(is_newer(one, other, kind) for other in reached))
                floors[kind].append(f"{package.name} >={Version(least).public if kind == 'wheel' else least}")
        if any(floors.values()):
            return relock(released, _with_floors(RATTLER_AND_UV, floors))
    return new


def _is_final(inputs: LockInputs, listings: Listings, package: CondaPackage | Wheel) -> bool:
    if isinstance(package, CondaPackage):
        return False
    if package.origin or package.url:
        return True
    newest = newest_allowed(inputs, listings, package)
    return newest is not None and not is_newer(str(newest), package.version, "wheel")


@dataclass(frozen=True)
class _FlooredWheels:
    """A solver of wheels that takes some packages in no older version than is given."""

    engine: SolvesWheels
    floors: Sequence[str]

    def solve(
        self, problem: WheelProblem, requirements: Sequence[str], layer: str, wheels_only: Collection[str]
    ) -> Solution:
        return self.engine.solve(
            replace(problem, constraints=[*problem.constraints, *self.floors]), requirements, layer, wheels_only
        )

    def indexes_of(self, problem: WheelProblem, wheels: Sequence[Wheel]) -> Mapping[str, str]:
        return self.engine.indexes_of(problem, wheels)


def _with_floors(solvers: Solvers, floors: Mapping[Kind, Sequence[str]]) -> Solvers:
    def conda(
        specs: Sequence[str],
        platform: str,
        glibc: Version | None,
        cuda: Version | None,
        network: Network,
        earlier: Iterable[CondaPackage] = (),
        constraints: Sequence[str] = (),
        *more: Any,
        **options: Any,
    ) -> tuple[CondaPackage, ...]:
        limits = [*constraints, *floors["conda"]]
        return solvers.conda(specs, platform, glibc, cuda, network, earlier, limits, *more, **options)

    return Solvers(conda, _FlooredWheels(solvers.wheels, floors["wheel"]))
