"""GPU generations against releases: the table behind `matrix list` and the docs."""

from __future__ import annotations

from dataclasses import dataclass

from packaging.version import Version

from envbuild.codes import VERDICTS, Verdict
from envbuild.compat.candidates import assess
from envbuild.compat.request import Request, Wanted
from envbuild.host.types import Gpu, Host
from envbuild.matrix.types import Matrix
from envbuild.versions import Capability, minor


@dataclass(frozen=True)
class SupportRow:
    """How one release fares on each generation of GPU."""

    release: Version
    # By capability: the best verdict of the release's builds, and the CUDA versions that are ok.
    cells: dict[Capability, tuple[Verdict, tuple[Version, ...]]]


def generations(matrix: Matrix) -> dict[Capability, str]:
    """Return the name of each GPU generation that has a column in the tables, by its compute capability."""
    return {capability: row.name for capability, row in matrix.architectures.items() if row.in_tables}


def support(matrix: Matrix, wanted: Wanted, system: str, arch: str, every_patch: bool = False) -> list[SupportRow]:
    """Judge each wanted release on each GPU generation, newest release first.

    Each card is given the newest driver that supports it. Without `every_patch`, only a release's last patch is shown.
    """
    hosts = {
        capability: Host(system, arch, (Gpu(name, capability),), None, matrix.newest_toolkit_for([capability]).version)
        for capability, name in generations(matrix).items()
    }
    platform = Host(system, arch).platform
    builds = [b for b in matrix.frameworks[wanted.name].builds if b.cuda and b.platform == platform]
    releases = sorted({build.version for build in builds if build.version in wanted.specifier})
    rows = []
    for release in releases if every_patch else {minor(release): release for release in releases}.values():
        cells = {}
        for capability, host in hosts.items():
            judged = [assess(matrix, Request(), build, host) for build in builds if build.version == release]
            working = {c.build.cuda for c in judged if c.build.cuda and c.judgement.verdict == "ok"}
            cells[capability] = min((c.judgement.verdict for c in judged), key=VERDICTS.index), tuple(sorted(working))
        rows.append(SupportRow(release, cells))
    return rows[::-1]
