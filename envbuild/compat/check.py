"""Judges a combination that someone names, whether or not the matrices have it."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from packaging.version import Version

from envbuild.compat.advice import nearest_working
from envbuild.compat.candidates import assess, rank
from envbuild.compat.environment import unread_packages
from envbuild.compat.findings import Finding, Judgement, unknown
from envbuild.compat.judge import judge, judge_without_card
from envbuild.compat.request import Request, Wanted
from envbuild.compat.subjects import ObservedBuild, Subject, matching_row
from envbuild.host.types import Host
from envbuild.matrix.types import Build, Matrix
from envbuild.versions import starts_with


@dataclass(frozen=True)
class Checked:
    """A named build, with its judgement."""

    build: Subject
    cudnn: Version | None
    judgement: Judgement
    # The nearest request that has an ok answer, where the verdict is not ok.
    fix: Request | None


def named_release(wanted: Wanted) -> Version:
    """Return the release that `==` names, or raise ValueError for a range."""
    match = re.fullmatch(r"===?(\d+(?:\.\d+)*)(\.\*)?", wanted.releases)
    if not match:
        raise ValueError(f"name one release, such as {wanted.name}==2.6.2")
    return Version(match[1])


def check(
    matrix: Matrix, request: Request, host: Host, cudnn: Version | None = None, sources: Collection[str] = ()
) -> Checked:
    """Judge the one release that `request` names. `sources` are the git and local packages that go with it."""
    build, remarks = _identify(matrix, request, host)
    if isinstance(build, Build) and cudnn is None and build.takes_any_cudnn and host.gpus:
        cudnn = assess(matrix, request, build, host).cudnn
        remarks += _open_ended(matrix, build, host, cudnn) if build.runtime == "open" else []
    if isinstance(build, Build) or build.cuda:
        judged = judge(matrix, build, host, cudnn, request.python if build.pythons else None, request.asked)
    else:
        # Nothing is known of it, not even that it is a CPU build.
        judged = judge_without_card(matrix, build, host, cudnn, request.asked)
    unread = [unread_packages(packages)] if (packages := sorted({*request.packages, *sources})) else []
    judgement = Judgement((*remarks, *judged.findings, *unread))
    exact = replace(request, frameworks=(Wanted(build.framework, f"=={build.version}"),), cuda=build.cuda)
    fix = None if judgement.verdict == "ok" else nearest_working(matrix, exact, host)
    return Checked(build, cudnn or build.cudnn, judgement, fix)


def _identify(matrix: Matrix, request: Request, host: Host) -> tuple[Subject, list[Finding]]:
    (wanted,) = request.frameworks
    releases = [build for build in matrix.frameworks[wanted.name].builds if build.version in wanted.specifier]
    builds = [b for b in releases if b.platform == host.platform and b.source in (request.sources or [b.source])]
    if request.cuda:
        builds = [build for build in builds if build.cuda and starts_with(build.cuda, request.cuda)]
    elif not host.gpus:
        builds = [build for build in builds if not build.cuda]
    else:
        # What plain pip installs: PyPI's GPU distribution, or where it has none, its CPU one.
        builds = builds if request.sources else [build for build in builds if build.source == "pypi"]
        builds = [build for build in builds if build.cuda] or builds
    if builds:
        newest = max(build.version for build in builds)
        found = [assess(matrix, request, build, host) for build in builds if build.version == newest]
        return min(found, key=lambda c: (c.judgement.verdict != "ok", rank(c, host))).build, []

    version = named_release(wanted)
    what = f"{wanted} for CUDA {request.cuda}" if request.cuda else f"PyPI's build of {wanted}"
    others = sorted({build.cuda for build in releases if build.cuda and build.platform == host.platform})
    known = f" Its known builds are for CUDA {', '.join(map(str, others))}." if others else ""
    stranger = ObservedBuild(wanted.name, version, host.platform, request.cuda)
    return stranger, [unknown(f"{what} on {host.os} is not in the matrices.{known}")]


def identify_installed(
    matrix: Matrix,
    framework: str,
    release: Version,
    cuda: Version | None,
    for_gpu: bool,
    platform: str,
    packages: Collection[str] = (),
) -> Subject:
    """Return the row of a build that someone has, or where there is none, the little that is known of it."""
    row = matching_row(matrix.frameworks[framework], release, platform, for_gpu=for_gpu, cuda=cuda, packages=packages)
    return row or ObservedBuild(framework, release, platform, cuda if for_gpu else None)


def _open_ended(matrix: Matrix, build: Build, host: Host, chosen: Version | None) -> list[Finding]:
    offered = [s.cudnn for s in matrix.cudnn_supplies if s.cudnn and s.wheels and build.cuda in s.cuda]
    newest = max((version for version in offered if chosen and version.major == chosen.major), default=None)
    if newest is None or newest == chosen or judge(matrix, build, host, newest).verdict != "fails":
        return []
    message = f"This holds for cuDNN {chosen}. Left to itself pip installs cuDNN {newest}, which fails here."
    return [Finding("cudnn-unbounded", "warning", message)]
