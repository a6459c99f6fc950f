"""Whether a locked environment serves a host. The answer is the judge's."""

from __future__ import annotations

from envbuild.compat.findings import Judgement, error, unknown
from envbuild.compat.judge import judge
from envbuild.compat.resolve import Earlier
from envbuild.host.types import Host
from envbuild.matrix.types import Build, Matrix
from envbuild.project.lock import Environment, LockedBuild, recorded


def earlier_choice(environment: Environment) -> Earlier:
    keys = tuple((b.framework, b.version, b.cuda, b.source, environment.platform) for b in environment.builds)
    return Earlier(environment.python, keys)


def row_of(matrix: Matrix, locked: LockedBuild, platform: str) -> Build | None:
    framework = matrix.frameworks.get(locked.framework)
    key = (locked.framework, locked.version, locked.cuda, locked.source, platform)
    return next((build for build in framework.builds if build.key == key), None) if framework else None


def judge_locked(
    matrix: Matrix, environment: Environment, host: Host, packages: frozenset[str] = frozenset()
) -> Judgement:
    findings = []
    if environment.glibc and host.glibc and host.glibc < environment.glibc:
        message = f"Its packages need glibc {environment.glibc}; the machine has {host.glibc}."
        findings.append(error("glibc-too-old", message))
    for locked in environment.builds:
        if build := row_of(matrix, locked, environment.platform):
            findings += judge(matrix, build, host, locked.cudnn, environment.python, packages).findings
        elif recorded(host) not in environment.hosts.values():
            # Locked by an envbuild with other matrices, whose word holds only for the hosts that it judged.
            findings.append(unknown(f"{locked} is not in this envbuild's matrices."))
    return Judgement(tuple(dict.fromkeys(findings)))
