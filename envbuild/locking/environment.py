"""Locks one environment: the conda layer, then the wheels on top of it."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date

from packaging.version import Version

from envbuild.compat.extensions import predicted
from envbuild.compat.judge import judge
from envbuild.compat.parts import Parts, labelled_pins, needs_of, parts_of
from envbuild.compat.request import Request
from envbuild.compat.resolve import Plan
from envbuild.errors import InputError, NoBuildError
from envbuild.host.types import Host
from envbuild.locking.conda import python_packages, solve_conda
from envbuild.locking.conda_builds import CondaBuilds
from envbuild.locking.conda_limits import broken_limits
from envbuild.locking.dated_conda import solve_as_of
from envbuild.locking.dated_wheels import AsOf, DatedWheels
from envbuild.locking.exclude_newer import cutoff, describe_late, versions_on
from envbuild.locking.extensions import Fitter
from envbuild.locking.glibc import highest_glibc, solve_portably
from envbuild.locking.snapshots import Snapshot
from envbuild.locking.solvers import Reader, Solution, Solvers, SolvesConda, SolvesWheels, WheelTarget
from envbuild.locking.toolchain import Tools, tools_for
from envbuild.locking.uv import Uv
from envbuild.locking.wheels import WheelSolver
from envbuild.matrix.building import Break
from envbuild.matrix.types import Build, Matrix
from envbuild.network.settings import Network
from envbuild.progress import Progress
from envbuild.project.lock import Compiled, CondaPackage, Environment, LockedBuild, Wheel, installed_cudnn, recorded
from envbuild.project.values import conda_name, package_name

RATTLER_AND_UV = Solvers(solve_conda, Uv())


@dataclass(frozen=True)
class Packages:
    """What is wanted beside the frameworks."""

    wheels: tuple[str, ...] = ()
    snapshots: tuple[Snapshot, ...] = ()
    conda: tuple[str, ...] = ()
    # Where a git or local package's requirements cannot be read without the frameworks.
    builder: Reader | None = None
    # As in envbuild.yaml.
    toolchain: bool | None = None
    accept: tuple[str, ...] = ()
    # The wheels of the frameworks that are asked for.
    frameworks: frozenset[str] = frozenset()
    # As in envbuild.yaml, less the versions of the frameworks, which the resolver has seen to.
    constraints: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    # The packages that are released together with those frameworks.
    companions: frozenset[str] = frozenset()
    # The day of `exclude_newer`, unless that is yet to end.
    as_of: AsOf | None = None
    breaks: tuple[Break, ...] = ()
    # False where it only matters whether there is a solution, so that none is sought for an older glibc.
    is_portable: bool = True


def solver_for(
    hosts: Sequence[Host],
    python: Version,
    packages: Packages,
    network: Network,
    engine: SolvesWheels = RATTLER_AND_UV.wheels,
) -> WheelSolver:
    """Return a wheel solver for the newest system that all these hosts can run."""
    target = WheelTarget(python, hosts[0].platform, highest_glibc(hosts))
    return WheelSolver(
        target,
        network,
        snapshots=packages.snapshots,
        builder=packages.builder,
        frameworks=packages.frameworks,
        limits=packages.constraints,
        overrides=packages.overrides,
        companions=packages.companions,
        breaks=packages.breaks,
        engine=DatedWheels(engine, packages.as_of) if packages.as_of else engine,
    )


@dataclass(frozen=True)
class _Job:
    matrix: Matrix
    packages: Packages
    parts: Parts
    solver: WheelSolver
    builds: Sequence[Build]
    earlier: Sequence[CondaPackage]
    solve_conda: SolvesConda
    fitter: Fitter
    tools: Tools = field(default_factory=Tools)
    # The packages of any solve that conda has had to take from after the project's date.
    late: set[CondaPackage] = field(default_factory=set)

    @property
    def cuda(self) -> Version | None:
        """Return the newest CUDA among the builds."""
        return max((build.cuda for build in self.builds if build.cuda), default=None)

    @property
    def frameworks(self) -> set[str]:
        """Return the wheel names of the chosen frameworks."""
        return {name for build in self.builds for name in self.matrix.frameworks[build.framework].wheels}

    def _tools_beside(self, names: Collection[str], glibc: Version | None) -> Tools:
        compilers, target = self.matrix.compilers, self.solver.target
        return tools_for(compilers, self.packages.toolchain, names, target.platform, glibc, self.cuda, target.python)

    def solve(self, glibc: Version | None) -> tuple[tuple[CondaPackage, ...], Solution]:
        # What `toolchain: true` asks for is known before any solve, and so is whether it can be had.
        if not self.tools.specs:
            wanted = self._tools_beside((), glibc)
            if wanted.specs:
                return replace(self, tools=wanted).solve(glibc)
        conda, solution = self._fitted(glibc)
        needs = needs_of(self.matrix, self.builds, {wheel.name: wheel.version for wheel in solution.wheels})
        more_conda = [*solution.conda, *(spec for need in needs for spec in need.conda)]
        constraints = [text for need in needs for text in need.constraints]
        if any(wheel.layer == "sources" and not wheel.file.endswith(".whl") for wheel in solution.wheels):
            # Old sources import setuptools as they run, and compiled ones need the compiler's C++ library.
            more_conda += ["setuptools", "wheel", *["libstdcxx"] * bool(glibc)]
        wheels = [text for need in needs for text in need.wheels]
        pairs = ((more_conda, self.parts.conda), (constraints, self.parts.constraints), (wheels, self.packages.wheels))
        names = {package.name for package in conda} | {wheel.name for wheel in solution.wheels}
        tools = self._tools_beside(names, glibc)
        if set(tools.specs) <= set(self.tools.specs) and all(set(more) <= set(asked) for more, asked in pairs):
            return conda, solution
        packages = replace(self.packages, wheels=(*self.packages.wheels, *wheels))
        parts = replace(
            self.parts, conda=self.parts.conda + more_conda, constraints=self.parts.constraints + constraints
        )
        return replace(self, parts=parts, packages=packages, tools=tools if tools.specs else self.tools).solve(glibc)

    def _fitted(self, glibc: Version | None) -> tuple[tuple[CondaPackage, ...], Solution]:
        conda = self._conda(glibc, held := self._held_back())
        provided = python_packages(conda, self.matrix.wheel_names)
        self._refuse_a_second_build(conda, provided)
        try:
            return conda, self._wheels(conda, glibc, provided)
        except NoBuildError as conflict:
            # conda may have brought another NumPy or setuptools than the wheels accept. Ask them what they want.
            fixed = {name: package for name, package in provided.items() if name in self.frameworks}
            kept = {name: package.version for name, package in provided.items()}
            asking = replace(self, solver=replace(self.solver, preferred={**self.solver.preferred, **kept}))
            moved = {
                provided[wheel.name].name: self._towards(Version(wheel.version), Version(kept[wheel.name]))
                for wheel in asking._wheels(conda, glibc, fixed).wheels
                if wheel.name in kept and Version(wheel.version) != Version(kept[wheel.name])
            }
            if not moved:
                raise conflict from None
        limits = [f"{name} {limit}" for name, limit in moved.items()]
        conda = self._conda(glibc, limits + [limit for limit in held if conda_name(limit) not in moved])
        return conda, self._wheels(conda, glibc, python_packages(conda, self.matrix.wheel_names))

    def _towards(self, wanted: Version, present: Version) -> str:
        """Return a limit that leads conda to the wanted version, which conda-forge need not have exactly."""
        if wanted < present:
            return f"<={wanted}"
        # Under a date, conda takes the first that is allowed, and not the newest.
        return f">={wanted}" if self.packages.as_of else f">{present}"

    def _held_back(self) -> list[str]:
        named = set(map(conda_name, self.packages.conda))
        return [limit for limit in self.matrix.held_back if conda_name(limit) not in named]

    def _refuse_a_second_build(self, conda: Sequence[CondaPackage], provided: Mapping[str, CondaPackage]) -> None:
        for name in provided.keys() & self.frameworks & {*map(package_name, self.parts.wheels), *self.parts.rivals}:
            second = provided[name].name
            users = sorted(package.name for package in conda if second in map(conda_name, package.depends))
            raise InputError(
                "second-framework",
                f"{' and '.join(users)} from conda-forge would bring its own {second}, in place of the chosen build.",
                "In envbuild.yaml, move that from `conda:` to `packages:`.",
            )

    def _conda(
        self, glibc: Version | None, caps: Sequence[str] = (), more: Sequence[str] = ()
    ) -> tuple[CondaPackage, ...]:
        conda = self._solved_conda(glibc, caps, more)
        target = replace(self.solver.target, python=_python_in(conda))
        limits = (*self.packages.constraints, *self.packages.overrides)
        broken = broken_limits(limits, python_packages(conda, self.matrix.wheel_names), target)
        if set(broken) <= set(caps):
            return conda
        names = set(map(conda_name, broken))
        kept = [cap for cap in caps if cap not in self.matrix.held_back or conda_name(cap) not in names]
        return self._conda(glibc, [*kept, *broken], more)

    def _solved_conda(
        self, glibc: Version | None, caps: Sequence[str], more: Sequence[str]
    ) -> tuple[CondaPackage, ...]:
        specs = [*self.parts.conda, *self.packages.conda, *self.tools.specs, *more]
        if self.tools.limits:
            with suppress(NoBuildError):
                return self._conda_of_the_day(specs, glibc, [*caps, *self.tools.limits])
        return self._conda_of_the_day(specs, glibc, caps)

    def _conda_of_the_day(
        self, specs: Sequence[str], glibc: Version | None, limits: Sequence[str]
    ) -> tuple[CondaPackage, ...]:
        def solve(specs: Sequence[str], kept: Sequence[CondaPackage], day: date | None) -> tuple[CondaPackage, ...]:
            problem = specs, self.solver.target.platform, glibc, self.cuda, self.solver.network, kept, limits
            return self.solve_conda(*problem, day) if day else self.solve_conda(*problem)

        if not self.packages.as_of:
            return solve(specs, self.earlier, None)
        exempt = [spec for spec in specs if spec not in self.packages.conda]
        dated = solve_as_of(self.matrix, self.packages.as_of.day, specs, exempt, tuple(self.earlier), solve)
        self.late.update(dated.late)
        return dated.packages

    def _wheels(
        self, conda: Sequence[CondaPackage], glibc: Version | None, provided: Mapping[str, CondaPackage]
    ) -> Solution:
        solver = replace(
            self.solver,
            target=replace(self.solver.target, python=_python_in(conda), glibc=glibc),
            constraints=self.parts.constraints,
            provided=self.parts.rivals | {name: package.version for name, package in provided.items()},
        )
        base = solver.solve_framework(self.parts.wheels)
        if not (self.packages.wheels or self.packages.snapshots):
            return replace(
                base, wheels=[w if w.file.endswith(".whl") else replace(w, layer="sources") for w in base.wheels]
            )
        names = {wheel.name for wheel in base.wheels}
        # A git or local package can take the place of one of these.
        binary = {wheel.name for wheel in base.wheels if wheel.file.endswith(".whl")}
        binary -= {snapshot.origin.name for snapshot in self.packages.snapshots}
        wanted = [*self.packages.wheels, *self.parts.wheels]
        fitter = replace(self.fitter, conda=CondaBuilds(lambda specs: self._conda(glibc, more=specs)))
        everything = fitter.solve(solver.constrained(base.yanked), lambda s: s.solve_packages(wanted, binary))

        def layer(wheel: Wheel) -> str:
            if not wheel.file.endswith(".whl"):
                return "sources"
            return "framework" if wheel.name in names and not wheel.origin else wheel.layer

        return replace(everything, wheels=[replace(wheel, layer=layer(wheel)) for wheel in everything.wheels])


def _python_in(conda: Sequence[CondaPackage]) -> Version:
    return next(Version(package.version) for package in conda if package.name == "python")


def _preferred(
    matrix: Matrix, plan: Plan, host: Host, solver: WheelSolver, earlier: Environment | None, until: date | None
) -> dict[str, str]:
    """Return the versions to prefer: the earlier ones, but for the dependencies of a newly locked release."""
    preferred = {wheel.name: wheel.version for wheel in earlier.wheels} if earlier else {}
    before = {(build.framework, build.version) for build in earlier.builds} if earlier else set()
    days = [(day, choice) for choice in plan.choices if (day := cutoff(matrix, choice.build, until))]
    # The oldest has the last word, because a newer framework names the lowest versions that it takes.
    for day, choice in sorted(days, key=lambda pair: pair[0], reverse=True):
        if choice.build.key[:2] in before:
            continue
        parts = parts_of(matrix, replace(plan, choices=(choice,)), host)
        own = matrix.frameworks[choice.build.framework].wheels
        requirements = [text for text in parts.wheels if package_name(text) in own or package_name(text) == text]
        # Extras bring NVIDIA's libraries only.
        requirements = [re.sub(r"\[.*\]", "", text) for text in requirements]
        of_that_day = versions_on(
            matrix, day, requirements, replace(solver, constraints=parts.constraints, preferred=preferred)
        )
        if of_that_day is None:
            solver.progress.note(
                f"Warning: the index cannot give the dependencies of {choice.build} as they were on {day}; "
                "some had no wheel then, or it has no upload dates. The newest that are known to fit are used."
            )
        preferred |= of_that_day or {}
    return preferred


def lock_environment(
    matrix: Matrix,
    request: Request,
    packages: Packages,
    plan: Plan,
    hosts: Mapping[str, Host],
    network: Network,
    progress: Progress,
    earlier: Environment | None = None,
    *,
    solvers: Solvers = RATTLER_AND_UV,
) -> Environment:
    """Lock a plan and the packages beside it for these hosts, keeping `earlier`'s versions wherever they fit."""
    # What any of their cards needs goes in.
    host = replace(next(iter(hosts.values())), gpus=tuple(gpu for each in hosts.values() for gpu in each.gpus))
    markers = WheelTarget(plan.python, host.platform, highest_glibc([host])).markers
    packages = replace(packages, snapshots=tuple(each for each in packages.snapshots if each.origin.holds_in(markers)))
    builds, as_of = [choice.build for choice in plan.choices], packages.as_of
    parts = parts_of(matrix, plan, host, request.asked)
    solver = replace(
        solver_for(list(hosts.values()), plan.python, packages, network, solvers.wheels),
        pages=parts.pages,
        variants=parts.variants,
        unlabelled=labelled_pins(builds),
        progress=progress,
    )
    job = _Job(
        matrix,
        packages,
        parts,
        replace(solver, preferred=_preferred(matrix, plan, host, solver, earlier, as_of.day if as_of else None)),
        builds,
        earlier.conda if earlier and earlier.platform == host.platform else (),
        solvers.conda,
        Fitter(matrix, builds, list(hosts.values()), packages.accept, request.published, as_of=as_of),
    )
    offers = [o for build in builds for o in predicted(matrix, request.published, build, job.fitter.hosts, plan.python)]
    needed = [offer.glibc for offer in offers] if packages.is_portable else [highest_glibc(job.fitter.hosts)]
    glibc, (conda, solution) = solve_portably(job.solve, job.fitter.hosts, needed)
    wheels = replace(solver, target=WheelTarget(_python_in(conda), host.platform, glibc)).with_indexes(solution.wheels)
    needs = needs_of(matrix, builds, {wheel.name: wheel.version for wheel in wheels})
    named = set(map(package_name, packages.wheels))
    from_conda = named & matrix.extensions.keys() & python_packages(conda, matrix.wheel_names).keys()
    origins = {snapshot.origin.address for snapshot in packages.snapshots}
    cudnn = installed_cudnn(conda, wheels)
    environment = Environment(
        name=next(iter(hosts)),
        platform=host.platform,
        python=plan.python,
        glibc=glibc,
        hosts={name: recorded(each) for name, each in hosts.items()},
        builds=tuple(
            LockedBuild(b.framework, b.version, b.cuda, b.cuda and (cudnn or choice.cudnn), b.source)
            for b, choice in zip(builds, plan.choices, strict=True)
        ),
        conda=conda,
        wheels=tuple(sorted(wheels, key=lambda wheel: wheel.name)),
        libraries=tuple(sorted({*parts.libraries, *(name for need in needs for name in need.libraries)})),
        requested=tuple(sorted({*from_conda, *(w.name for w in wheels if w.name in named or w.origin in origins)})),
        variables={name: value for need in needs for name, value in need.variables.items()},
        stands_in_for={name: parts.rivals[name] for name in sorted(solution.used & parts.rivals.keys())},
        compiled=tuple(map(Compiled, sorted(wheel.name for wheel in wheels if not wheel.file.endswith(".whl")))),
    )
    for build in builds:
        for each in hosts.values():
            judgement = judge(matrix, build, each, cudnn, plan.python, request.asked)
            if not judgement.acceptable(request.allow):
                raise NoBuildError(
                    "cudnn-mismatch",
                    f"The packages bring cuDNN {cudnn} to {build}. {judgement.objections[0].message}",
                    "Remove the package that asks for this cuDNN, or choose another release.",
                )
    for line in describe_late(as_of, solution, [each for each in conda if each in job.late]) if as_of else ():
        progress.note(line)
    return environment
