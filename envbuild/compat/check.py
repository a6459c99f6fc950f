"""Judges a combination that someone names, whether or not the matrices have it, and code read from a file."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from packaging.version import Version

from envbuild.compat.advice import nearest_working
from envbuild.compat.candidates import assess, rank
from envbuild.compat.findings import Finding, Judgement, unknown
from envbuild.compat.judge import judge
from envbuild.compat.request import Request, Wanted
from envbuild.host.types import Host
from envbuild.matrix.types import SOURCES, Build, Matrix
from envbuild.versions import starts_with


@dataclass(frozen=True)
class Checked:
    build: Build
    cudnn: Version | None
    judgement: Judgement
    # The nearest request that has an ok answer, where the verdict is not ok.
    fix: Request | None


def named_release(wanted: Wanted) -> Version:
    match = re.fullmatch(r"===?(\d+(?:\.\d+)*)(\.\*)?", wanted.releases)
    if not match:
        raise ValueError(f"name one release, such as {wanted.name}==2.6.2")
    return Version(match[1])


def check(matrix: Matrix, request: Request, host: Host, cudnn: Version | None = None) -> Checked:
    """`request` names one release of one framework."""
    build, remarks = _identify(matrix, request, host)
    if cudnn is None and build.takes_any_cudnn and host.gpus:
        cudnn = assess(matrix, request, build, host).cudnn
        remarks += _open_ended(matrix, build, host, cudnn) if build.runtime == "open" else []
    findings = judge(matrix, build, host, cudnn, request.python if build.pythons else None, request.asked).findings
    if not build.pythons and build.cuda is None:
        # Nothing is known of it, not even that it is a CPU build.
        findings = tuple(finding for finding in findings if finding.code != "cpu-build")
    judgement = Judgement((*remarks, *findings))
    exact = replace(request, frameworks=(Wanted(build.framework, f"=={build.version}"),), cuda=build.cuda)
    fix = None if judgement.verdict == "ok" else nearest_working(matrix, exact, host)
    return Checked(build, cudnn or build.cudnn, judgement, fix)


def _identify(matrix: Matrix, request: Request, host: Host) -> tuple[Build, list[Finding]]:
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
    stranger = Build(wanted.name, version, host.platform, "pypi", wanted.name, (), "vendor", "", request.cuda)
    return stranger, [unknown(f"{what} on {host.os} is not in the matrices.{known}")]


def identify_installed(
    matrix: Matrix,
    framework: str,
    release: Version,
    cuda: Version | None,
    for_gpu: bool,
    platform: str,
    packages: Collection[str] = (),
) -> Build:
    """The row of a build that someone has, PyPI's if its CUDA is not known. One with no Pythons if there is no row."""
    rows = [
        build
        for build in matrix.frameworks[framework].builds
        if (build.version, build.platform, bool(build.cuda)) == (release, platform, for_gpu)
        and (build.cuda == cuda if cuda and for_gpu else build.source == "pypi" or not for_gpu)
    ]
    stranger = Build(framework, release, platform, "pypi", framework, (), "vendor", "", cuda if for_gpu else None)
    return min(rows, key=lambda row: (row.package not in packages, SOURCES.index(row.source)), default=stranger)


def _open_ended(matrix: Matrix, build: Build, host: Host, chosen: Version | None) -> list[Finding]:
    offered = [s.cudnn for s in matrix.cudnn_supplies if s.cudnn and s.wheels and build.cuda in s.cuda]
    newest = max((version for version in offered if chosen and version.major == chosen.major), default=None)
    if newest is None or newest == chosen or judge(matrix, build, host, newest).verdict != "fails":
        return []
    message = f"This holds for cuDNN {chosen}. Left to itself pip installs cuDNN {newest}, which fails here."
    return [Finding("cudnn-unbounded", "warning", message)]


def judge_code(matrix: Matrix, build: Build, needed: Iterable[str], host: Host) -> Judgement:
    """For a package that no row describes. Its CUDA is the lowest that could have made this code."""
    code, toolkits = build.code, list(matrix.toolkits.values())
    rows = [matrix.architectures.get(target.capability) for target in (*code.machine, *(code.ptx or ()))]
    majors = {int(m[1] or m[2]) for n in needed if (m := re.search(r"cudart(?:\.so\.(\d+)|64_(1\d))", n.lower()))}
    by_isa = next((t for t in toolkits if t.ptx_isa >= (code.ptx_isa or t.ptx_isa)), toolkits[-1])
    lowest = max([by_isa.version, *(row.first_cuda for row in rows if row), *(Version(f"{m}.0") for m in majors)])
    findings = judge(matrix, replace(build, cuda=lowest), host).findings
    highest = min((row.last_cuda for row in rows if row and row.last_cuda), default=toolkits[-1].version)
    if not (majors or code.ptx_isa) and host.driver_cuda and lowest.major <= host.driver_cuda.major < highest.major:
        doubt = f"It does not show which CUDA built it, and one after {host.driver_cuda.major} needs a newer driver."
        findings = (*findings, unknown(doubt))
    return Judgement(findings)
