"""Locks one environment: the conda layer, then the wheels on top of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from envbuild.compat.judge import judge
from envbuild.compat.parts import Parts, parts_of
from envbuild.compat.resolve import Plan
from envbuild.errors import NoBuildError
from envbuild.host.types import Host
from envbuild.locking.conda import python_packages, solve_conda
from envbuild.locking.wheels import WheelSolver, WheelTarget
from envbuild.matrix.types import Matrix
from envbuild.network.settings import Network
from envbuild.project.lock import CondaPackage, Environment, LockedBuild, Wheel, installed_cudnn, recorded
from envbuild.project.spec import Spec

# The manylinux levels that uv knows, up to the default image's.
_GLIBC_LEVELS = tuple(map(Version, ("2.17", "2.28", "2.31", "2.34", "2.35", "2.36")))
_PORTABLE_GLIBC = Version("2.28")


def _glibc_levels(hosts: Sequence[Host]) -> tuple[Version | None, Version | None]:
    """The level to lock for, so that one lock serves most machines, and the one to try if that has no solution."""
    if hosts[0].platform == "win-64":
        return None, None
    oldest = min((host.glibc for host in hosts if host.glibc), default=_GLIBC_LEVELS[-1])
    highest = max((level for level in _GLIBC_LEVELS if level <= oldest), default=_GLIBC_LEVELS[0])
    return min(highest, _PORTABLE_GLIBC), highest


@dataclass(frozen=True)
class _Job:
    matrix: Matrix
    spec: Spec
    parts: Parts
    network: Network
    platform: str
    cuda: Version | None
    earlier: Environment | None

    def solve(self, glibc: Version | None, frameworks: set[str]) -> tuple[tuple[CondaPackage, ...], list[Wheel]]:
        conda = self._conda(glibc)
        provided = python_packages(conda, self.matrix.wheel_names)
        try:
            return conda, self._wheels(conda, glibc, provided)
        except NoBuildError as conflict:
            # conda may have brought a newer NumPy or setuptools than the wheels accept. Ask them what they want.
            fixed = {name: package for name, package in provided.items() if name in frameworks}
            caps = [
                f"{provided[wheel.name].name} <={wheel.version}"
                for wheel in self._wheels(conda, glibc, fixed)
                if wheel.name in provided and Version(wheel.version) < Version(provided[wheel.name].version)
            ]
            if not caps:
                raise conflict from None
        conda = self._conda(glibc, caps)
        return conda, self._wheels(conda, glibc, python_packages(conda, self.matrix.wheel_names))

    def _conda(self, glibc: Version | None, caps: Sequence[str] = ()) -> tuple[CondaPackage, ...]:
        earlier = self.earlier.conda if self.earlier else ()
        specs = [*self.parts.conda, *self.spec.conda]
        return solve_conda(specs, self.platform, glibc, self.cuda, self.network, earlier, caps)

    def _wheels(
        self, conda: Sequence[CondaPackage], glibc: Version | None, provided: Mapping[str, CondaPackage]
    ) -> list[Wheel]:
        python = next(Version(package.version) for package in conda if package.name == "python")
        solver = WheelSolver(
            WheelTarget(python, self.platform, glibc),
            self.network,
            self.parts.constraints,
            self.parts.rivals,
            self.parts.pages,
            {name: package.version for name, package in provided.items()},
            self.earlier.wheels if self.earlier else (),
        )
        # Without this, uv would rather compile the newest NumPy than take an older one that has a wheel.
        try:
            base = solver.solve(self.parts.wheels, "framework", wheels_only=[":all:"])
        except NoBuildError:
            # Some old releases depend on packages that were only ever published as source.
            base = solver.solve(self.parts.wheels, "framework")
        if not self.spec.packages:
            return base
        names = {wheel.name for wheel in base}
        binary = {wheel.name for wheel in base if wheel.file.endswith(".whl")}
        everything = solver.solve([*self.parts.wheels, *self.spec.packages], "packages", wheels_only=binary)
        return [replace(wheel, layer="framework") if wheel.name in names else wheel for wheel in everything]


def lock_environment(
    matrix: Matrix,
    spec: Spec,
    plan: Plan,
    hosts: Mapping[str, Host],
    network: Network,
    earlier: Environment | None = None,
) -> Environment:
    """`earlier` gives the versions to keep wherever they still fit."""
    host = next(iter(hosts.values()))
    builds = [choice.build for choice in plan.choices]
    if earlier and earlier.platform != host.platform:
        earlier = replace(earlier, conda=())
    parts = parts_of(matrix, plan, host, spec.request.names)
    cuda = max((build.cuda for build in builds if build.cuda), default=None)
    job = _Job(matrix, spec, parts, network, host.platform, cuda, earlier)
    frameworks = {name for build in builds for name in matrix.frameworks[build.framework].rivals}
    glibc, fallback = _glibc_levels(list(hosts.values()))
    try:
        conda, wheels = job.solve(glibc, frameworks)
    except NoBuildError:
        if fallback == glibc:
            raise
        glibc = fallback
        conda, wheels = job.solve(glibc, frameworks)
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
        libraries=tuple(sorted(set(job.parts.libraries))),
    )
    for build in builds:
        for each in hosts.values():
            judgement = judge(matrix, build, each, cudnn, plan.python, spec.request.names)
            if not judgement.acceptable(spec.allow):
                raise NoBuildError(
                    "cudnn-mismatch",
                    f"The packages bring cuDNN {cudnn} to {build}. {judgement.objections[0].message}",
                    "Remove the package that asks for this cuDNN, or choose another release.",
                )
    return environment
