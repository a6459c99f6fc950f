"""`check` of a project, and `inspect`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from packaging.version import InvalidVersion, Version

from envbuild.binaries import Package
from envbuild.compat.check import judge_code
from envbuild.compat.findings import VERDICTS, Judgement, error
from envbuild.compat.judge import judge
from envbuild.errors import InputError
from envbuild.host.types import Host
from envbuild.matrix.types import Build, GpuCode, Matrix
from envbuild.project.fit import judge_locked
from envbuild.steps.context import Context


def check_lock(context: Context) -> dict[str, tuple[Host, Judgement]]:
    """For each target, or else for the one host, the judgement of the locked environment that suits it best."""
    lock = context.project.read_lock()
    if lock is None:
        raise InputError("no-lock", "There is no envbuild.lock to check.", "Run `envbuild lock`, or name a release.")
    hosts = context.targets if context.targets and not context.host_was_named else {}
    if not hosts:
        # A builder with no GPU judges the lock for the machine that it was made for.
        elsewhere = not context.host_was_named and not context.host.gpus
        hosts = dict(lock.environments[0].hosts) if elsewhere else {context.target or "host": context.host}
    asked = context.project.spec.request.asked
    results = {}
    for name, host in hosts.items():
        own = [environment for environment in lock.environments if name in environment.hosts]
        judged = [judge_locked(context.matrix, environment, host, asked) for environment in own or lock.environments]
        results[name] = host, min(judged, key=lambda judgement: VERDICTS.index(judgement.verdict))
    return results


def code_of(package: Package) -> GpuCode:
    coverage = package.coverage
    return GpuCode(coverage.machine, coverage.ptx, partial=False, ptx_isa=coverage.ptx_isa)


def leading(packages: Sequence[Package], matrix: Matrix) -> Package:
    """In an environment, a framework's package; otherwise the one with the largest GPU library."""
    frameworks = {d.name for framework in matrix.frameworks.values() for d in framework.distributions}
    return max(packages, key=lambda p: (bool(p.coverage), p.name in frameworks, p.main.size if p.main else 0))


def _row_for(matrix: Matrix, package: Package, platform: str) -> Build | None:
    try:
        version = Version(package.version or "")
    except InvalidVersion:
        return None
    rows = [
        build
        for framework in matrix.frameworks.values()
        for build in framework.builds
        if build.cuda and (build.package, build.platform) == (package.name, platform)
        if f"{build.version}{build.variant}" == str(version)
    ]
    return rows[0] if len(rows) == 1 else None


def judge_package(matrix: Matrix, package: Package, host: Host) -> Judgement:
    if package.main is None or not package.coverage:
        return Judgement((error("cpu-build", "It holds no GPU code."),) if host.gpus else ())
    platform = Host("windows" if package.main.format == "pe" else "linux", package.main.arch).platform
    if row := _row_for(matrix, package, platform):
        read = replace(row, code=code_of(package), evidence="measured")
        return judge(matrix, read, host)
    name = package.name or package.main.name
    read = Build(name, Version("0"), platform, "pypi", name, (), "measured", name, code=code_of(package))
    return judge_code(matrix, replace(read, glibc=package.glibc), package.needed, host)
