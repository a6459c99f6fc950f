"""Lets the packages that were asked for narrow down the framework's release.

Left with one fixed release, the solver would go back to whichever old version of a package accepts it, or fail. So it
is first shown an empty wheel for every release that fits the host, and takes the newest that the packages accept.
"""

from __future__ import annotations

import tempfile
from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.compat.candidates import candidates
from envbuild.compat.dates import is_late, release_day
from envbuild.compat.parts import labelled_pins
from envbuild.compat.request import Asked, Request
from envbuild.compat.resolve import Plan, resolve
from envbuild.errors import NoBuildError
from envbuild.host.types import Host
from envbuild.locking.solvers import PackageConflictError
from envbuild.locking.uv import empty_wheel
from envbuild.locking.wheels import WheelSolver
from envbuild.matrix.types import Build, Matrix
from envbuild.project.lock import Wheel
from envbuild.project.values import package_name


def steer(
    matrix: Matrix,
    request: Request,
    host: Host,
    plan: Plan,
    packages: Sequence[str],
    solver: WheelSolver,
    company: Sequence[Host] = (),
    accept: Collection[str] = (),
) -> Plan:
    """Return the plan with the newest release that the packages accept.

    Only releases that the hosts in `company` have a build of too are offered. Where none would satisfy the packages
    the result is `plan` itself, and locking that says why.
    """
    # A maker's wheel is not on the index, and to read its source would take the framework.
    off_index = {name for name in request.published if _has_makers_wheels_only(matrix, name)}
    solver = replace(solver, excluded=off_index)
    steered = _steer(matrix, request, host, plan, packages, solver, company, accept)
    if not steered and request != request.indifferent() and (off_index or request.ties):
        # What the packages would rather have gives way to what they need.
        steered = _steer(matrix, request.indifferent(), host, plan, packages, solver, company, accept)
    return steered or plan


def _has_makers_wheels_only(matrix: Matrix, name: str) -> bool:
    return name in matrix.extensions and bool(matrix.extensions[name].makers) and not matrix.extensions[name].wheels


def _steer(
    matrix: Matrix,
    request: Request,
    host: Host,
    plan: Plan,
    packages: Sequence[str],
    solver: WheelSolver,
    company: Sequence[Host],
    accept: Collection[str],
) -> Plan | None:
    usable = _usable(matrix, request, host)
    for other in company:
        releases = {build.key[:2] for build in _usable(matrix, request, other)}
        usable = [build for build in usable if build.key[:2] in releases]
    older = sorted({python for build in usable for python in build.pythons if python < plan.python}, reverse=True)
    for python in [plan.python, *([] if request.python else older)]:
        offered = [build for build in usable if python.release[:2] in (each.release for each in build.pythons)]
        if {build.framework for build in offered} != {wanted.name for wanted in request.frameworks}:
            continue
        try:
            asked = replace(solver, target=replace(solver.target, python=python))
            wheels = _solve_nearest(
                matrix, request, plan, offered, partial(_solve, matrix, packages=packages, solver=asked)
            )
        except PackageConflictError:
            continue
        except NoBuildError:
            break
        known = [wheel for name, wheel in wheels.items() if name in matrix.extensions and name not in accept]
        known = solver.with_indexes(known)
        brought = [each for each in known if _has_makers_wheels_only(matrix, each.name) and each.is_published]
        if brought:
            # Now that they are known, their prebuilt wheels have a say in which releases are offered.
            wishing = replace(request, published=_published(request, brought))
            return steer(matrix, wishing, host, plan, packages, solver, company, accept)
        published = _published(request, [each for each in known if matrix.extensions[each.name].wheels])
        if steered := resolve(matrix, replace(_narrowed(matrix, request, wheels, python), published=published), host):
            return steered
    return None


def _usable(matrix: Matrix, request: Request, host: Host) -> list[Build]:
    return [
        candidate.build
        for wanted in request.frameworks
        for candidate in candidates(matrix, request, wanted, host)
        if candidate.judgement.acceptable(request.allow)
    ]


def _anchor(framework: str) -> str:
    """Each wheel of a framework depends on this one, which keeps them all at one release."""
    return f"envbuild-{framework}"


def _solve_nearest(
    matrix: Matrix,
    request: Request,
    plan: Plan,
    builds: Sequence[Build],
    solve: Callable[[Sequence[Build]], Mapping[str, Wheel]],
) -> Mapping[str, Wheel]:
    """Solve with as few as will do of the releases that are newer than both the plan's and the request's date."""
    planned = {choice.build.framework: choice.build.version for choice in plan.choices}
    late = [b for b in builds if is_late(matrix, b, request.exclude_newer) and b.version > planned[b.framework]]
    releases = sorted({(release_day(matrix.frameworks[b.framework], b.version) or date.max, *b.key[:2]) for b in late})

    def with_first(count: int) -> Mapping[str, Wheel] | None:
        withheld = {each[1:] for each in releases[count:]}
        offered = [build for build in builds if build.key[:2] not in withheld]
        with suppress(PackageConflictError):
            return solve(offered) if {build.framework for build in offered} == planned.keys() else None
        return None

    if releases and (found := with_first(0)):
        return found
    with_all = solve(builds)
    count = bisect_left(range(len(releases)), True, key=lambda count: bool(count and with_first(count)))
    return with_first(count) or with_all if count < len(releases) else with_all


def _solve(
    matrix: Matrix, builds: Sequence[Build], packages: Sequence[str], solver: WheelSolver
) -> Mapping[str, Wheel]:
    with tempfile.TemporaryDirectory(prefix="envbuild-") as name:
        folder, names = Path(name), set()
        for framework, version in {(build.framework, str(build.version)) for build in builds}:
            empty_wheel(folder, _anchor(framework), version)
            for wheel in matrix.frameworks[framework].wheels:
                empty_wheel(folder, wheel, version, [f"{_anchor(framework)}=={version}"])
            names |= {_anchor(framework), *matrix.frameworks[framework].wheels}
        solver = replace(solver, constraints=matrix.constraints, unlabelled=labelled_pins(builds))
        named = set(map(package_name, packages))
        free = replace(solver, excluded={*solver.excluded, *names}).solve(packages, "packages").wheels
        newest = [f"{wheel.name}=={wheel.version}" for wheel in free if wheel.name in named]
        offering = replace(solver, pages=dict.fromkeys(names, folder.as_uri()))
        try:
            solution = offering.solve([*packages, *newest, *sorted(names)], "packages")
        except NoBuildError:
            # Their newest versions accept no release that fits the host.
            solution = offering.solve([*packages, *sorted(names)], "packages")
        return {wheel.name: wheel for wheel in solution.wheels}


def _published(request: Request, extensions: Sequence[Wheel]) -> Asked:
    """The extensions that turn out to come from PyPI. The solver has taken the newest that the packages allow."""
    found = {
        wheel.name: request.packages.get(wheel.name, SpecifierSet()) & f"<={Version(wheel.version).public}"
        for wheel in extensions
        if wheel.is_published
    }
    return {**request.published, **found}


def _operator(matrix: Matrix, request: Request, framework: str, release: str) -> str:
    """Past the request's date the resolver prefers older releases, which the packages have just turned down."""
    day = release_day(matrix.frameworks[framework], Version(release)) or date.today()
    return "==" if request.exclude_newer and day > request.exclude_newer else "<="


def _narrowed(matrix: Matrix, request: Request, wheels: Mapping[str, Wheel], python: Version) -> Request:
    """The matrices have their say too, on the packages that came in unnamed: from git, a folder, or another package."""
    troubled = {name for issue in matrix.issues for name in (*issue.packages, *issue.when.beside)}
    unnamed = {
        name: SpecifierSet(f"=={wheel.version}" if wheel.origin else "")
        for name, wheel in wheels.items()
        if wheel.origin or (name in troubled and not wheel.page)
    }
    limits = {wanted: wheels[_anchor(wanted.name)].version for wanted in request.frameworks}
    at_most = (w.narrowed(f"{_operator(matrix, request, w.name, limit)}{limit}") for w, limit in limits.items())
    return replace(request, frameworks=tuple(at_most), packages={**unnamed, **request.packages}, python=python)
