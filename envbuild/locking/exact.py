"""Locks one plan as it is, with the project's packages."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from functools import reduce
from operator import or_

from envbuild.compat.resolve import Plan
from envbuild.errors import NoBuildError
from envbuild.host.system import this_system
from envbuild.host.types import Host
from envbuild.installers.files import fetched
from envbuild.locking.build_tools import require_archives
from envbuild.locking.builds import BuildLocker
from envbuild.locking.dated_wheels import AsOf
from envbuild.locking.environment import Packages, lock_environment, solver_for
from envbuild.locking.glibc import highest_glibc
from envbuild.locking.history import History
from envbuild.locking.inputs import LockInputs
from envbuild.locking.old_tools import Age, age_of
from envbuild.locking.scratch import scratch_reader
from envbuild.locking.snapshots import archives_of, take
from envbuild.locking.solvers import Solvers, UnreadableSourceError, WheelTarget
from envbuild.plan.survey import Survey, survey
from envbuild.project.lock import Environment, Lock, Wheel
from envbuild.project.values import package_name

# Stands for the git and local packages, while their names are not known.
_ALL_SOURCES = "your-package"


def packages_of(inputs: LockInputs, old: Lock | None, hosts: Iterable[Host] = ()) -> Packages:
    """Return what the project wants beside its frameworks, with its git and local packages packed.

    One whose marker rules out all the `hosts` is not fetched.
    """
    spec = inputs.project.spec
    commits = {wheel.origin: wheel.commit for env in (old.environments if old else ()) for wheel in env.wheels}
    snapshots = []
    if spec.exclude_newer and spec.exclude_newer > date.today():
        inputs.progress.note(f"{spec.exclude_newer} is yet to come, so `exclude_newer` holds no package back.")
    pythons = {python for each in inputs.matrix.frameworks.values() for row in each.builds for python in row.pythons}
    targets = [WheelTarget(python, host.platform, highest_glibc([host])) for host in hosts for python in pythons]
    for origin in spec.origins:
        if targets and not any(origin.holds_in(target.markers) for target in targets):
            continue
        with inputs.progress.step(f"Reading {'this project' if origin.address == '.' else origin.address}"):
            commit, variables = commits.get(origin.address), inputs.network.variables()
            snapshot = take(origin, inputs.project.root, commit, inputs.network.offline, variables, spec.exclude_newer)
        if spec.exclude_newer and snapshot.day and snapshot.day > spec.exclude_newer:
            inputs.progress.note(f"Newer than {spec.exclude_newer}: {origin.address}, from {snapshot.day}.")
        snapshots.append(snapshot)
    return replace(no_packages(inputs), wheels=spec.overridden, snapshots=tuple(snapshots), conda=spec.conda)


def no_packages(inputs: LockInputs) -> Packages:
    """Return the project's settings without any of its packages."""
    spec = inputs.project.spec
    frameworks = frozenset(name for each in spec.frameworks for name in inputs.matrix.frameworks[each.name].wheels)
    companions = frozenset(name for each in spec.frameworks for name in inputs.matrix.frameworks[each.name].companions)
    day = spec.exclude_newer
    return Packages(
        toolchain=spec.toolchain,
        accept=spec.accept,
        frameworks=frameworks,
        constraints=tuple(text for text in spec.constraints if package_name(text) not in frameworks),
        overrides=tuple(name if (name := package_name(text)) in frameworks else text for text in spec.overrides),
        companions=companions,
        breaks=inputs.matrix.building.breaks,
        as_of=AsOf(day, inputs.matrix, History(inputs.network)) if day and day < date.today() else None,
    )


def lock_exactly(
    inputs: LockInputs,
    solvers: Solvers,
    packages: Packages,
    plan: Plan,
    hosts: Mapping[str, Host],
    earlier: Environment | None,
) -> Environment:
    """Lock one plan with these packages, trying no other build or Python."""
    matrix, request, progress = inputs.matrix, inputs.project.spec.request, inputs.progress

    def lock(wanted: Packages) -> Environment:
        with progress.step(
            f"Locking {' and '.join(str(each.build) for each in plan.choices)} with Python {plan.python}"
        ):
            return lock_environment(
                matrix, request, wanted, plan, hosts, inputs.network, progress, earlier, solvers=solvers
            )

    day = packages.as_of.day if packages.as_of else None

    def with_builds(environment: Environment, surveys: Mapping[str, Survey], ages: Mapping[str, Age]) -> Environment:
        spec = inputs.project.spec
        solver = solver_for(list(hosts.values()), plan.python, Packages(), inputs.network, solvers.wheels)
        solver = replace(solver, target=replace(solver.target, glibc=environment.glibc), progress=progress)
        with progress.step("Locking the tools that build from source"):
            wanted = spec.build, {**request.constraints, **request.overrides, **request.packages}, spec.conda, spec.apt
            locker = BuildLocker(matrix, environment, solver, solvers.conda, *wanted, earlier)
            return replace(locker, as_of=packages.as_of, ages=ages).locked(surveys)

    try:
        environment = lock(packages)
    except UnreadableSourceError as error:
        sources = (each.archive for each in packages.snapshots if each.archive.suffix != ".whl")
        needs = reduce(or_, map(survey, sources), Survey())
        if error.requirement or not (day or error.missing_module or needs.needs_surroundings(packages.frameworks)):
            raise
        if (platform := next(iter(hosts.values())).platform) != this_system().platform:
            error.fix = f"Its setup.py runs only beside the framework, so lock on a {platform} machine."
            raise
        progress.note("A package's setup.py needs the framework, so that is installed in order to read it.")
        bare = lock(replace(no_packages(inputs), conda=packages.conda, toolchain=False))
        bare = replace(bare, wheels=(*bare.wheels, Wheel(_ALL_SOURCES, "0", "source.tar.gz", "", "sources")))
        ages = {_ALL_SOURCES: Age(None if needs.has_project_table else day)}
        bare = with_builds(bare, {_ALL_SOURCES: needs}, ages)
        require_archives(bare, inputs.network)
        with scratch_reader(inputs, bare) as reader:
            try:
                environment = lock(replace(packages, builder=reader))
            except UnreadableSourceError as failure:
                raise _unreadable(failure, needs, bare) from None
    network = inputs.network
    archives = archives_of(environment.sources, inputs.project.root, network.offline, network.variables())
    files = {each.name: archives.get(each.file) or fetched(each, network, progress) for each in environment.sources}
    surveys = {name: survey(path) for name, path in files.items()}
    _mention_missing_nvcc(inputs, environment, surveys)
    surveys = {name: _as_switched(inputs, environment, name, found) for name, found in surveys.items()}
    ages = {name: age_of(path, surveys[name], day) for name, path in files.items()}
    return with_builds(environment, surveys, ages) if surveys else environment


def _unreadable(failure: UnreadableSourceError, needs: Survey, environment: Environment) -> NoBuildError:
    """Return the error for a setup.py that fails even beside the framework."""
    fix = "Mend its setup.py, or ask for the release of the framework that it was written for."
    if needs.uses_cuda and not environment.uses_gpu:
        fix = "It has CUDA code, and this environment is for the CPU. Lock for a card, as with `--gpu 3090`."
    elif failure.missing_module:
        fix = "Declare what it imports in its pyproject.toml, under `build-system.requires`."
    return NoBuildError("source-package", failure.message, fix)


def _as_switched(inputs: LockInputs, environment: Environment, name: str, found: Survey) -> Survey:
    """Return a survey without the CUDA code that the source compiles only on a request which nobody has made."""
    is_asked = not found.switches.isdisjoint(inputs.project.spec.build.get(name, ()))
    if not (found.switches and environment.uses_gpu) or is_asked or name in inputs.matrix.extensions:
        return found
    inputs.progress.note(
        f"Warning: {name} is built without its CUDA code, which it compiles only if "
        f"{' or '.join(sorted(found.switches))} is set. If you use that code, set it under "
        f"`build: {{{name}: {{env: ...}}}}` in envbuild.yaml."
    )
    return replace(found, uses_cuda=False, has_kernels=False)


def _mention_missing_nvcc(inputs: LockInputs, environment: Environment, surveys: Mapping[str, Survey]) -> None:
    if not environment.uses_gpu or any(each.name == inputs.matrix.compilers.nvcc for each in environment.conda):
        return
    names = sorted(inputs.matrix.compilers.nvcc_needed_by.intersection(each.name for each in environment.wheels))
    if inputs.project.spec.toolchain is None:
        for name in sorted(name for name, found in surveys.items() if found.ships_kernels and name not in names):
            inputs.progress.note(
                f"Warning: {name} has .cu files that its build does not compile. If it compiles them at first use, "
                "put `toolchain: true` in envbuild.yaml."
            )
    if names:
        inputs.progress.note(
            f"Warning: {' and '.join(names)} will compile CUDA code at first use, and this environment keeps no nvcc. "
            f"The machine that runs it needs the toolkit of CUDA {environment.cuda}."
        )
