"""Each build that could answer a request: completed with CUDA and cuDNN, judged, and put in order."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from packaging.version import Version

from envbuild.compat.findings import Finding, Judgement, error
from envbuild.compat.judge import judge
from envbuild.compat.request import Request, Wanted
from envbuild.host.types import Host
from envbuild.matrix.types import EVIDENCE, SOURCES, Build, Matrix, Supply
from envbuild.versions import starts_with

# What each place of `rank` means, for explaining why a build that works was not chosen.
PREFERENCES = (
    "a newer release",
    "a build without warnings",
    "a build with better evidence",
    "PyPI first, then the vendor's index, then conda-forge",
    "a CUDA version that the driver supports directly",
    "the newest CUDA that the driver supports directly, or else the lowest",
)


@dataclass(frozen=True)
class Candidate:
    build: Build
    cudnn: Version | None
    # Where its CUDA and cuDNN come from, if it brings none.
    supplies: tuple[Supply, ...]
    judgement: Judgement


def rank(candidate: Candidate, host: Host) -> tuple[object, ...]:
    """Lower is better."""
    build = candidate.build
    cuda = (build.cuda.major, build.cuda.minor) if build.cuda else (0, 0)
    direct = not (build.cuda and host.driver_cuda) or build.cuda <= host.driver_cuda
    return (
        tuple(-part for part in (*build.version.release, 0, 0, 0, 0)[:4]),
        (len(candidate.judgement.doubts), candidate.judgement.has_warnings),
        EVIDENCE.index(build.evidence),
        SOURCES.index(build.source),
        not direct,
        (-cuda[0], -cuda[1]) if direct else cuda,
    )


def releases_for(matrix: Matrix, wanted: Wanted, host: Host) -> list[Build]:
    """The wanted releases' builds for the host's platform and kind of device."""
    specifier = wanted.specifier
    return [
        build
        for build in matrix.frameworks[wanted.name].builds
        if build.platform == host.platform and bool(build.cuda) == bool(host.gpus) and build.version in specifier
    ]


def candidates(matrix: Matrix, request: Request, wanted: Wanted, host: Host) -> list[Candidate]:
    """Best first, the unacceptable ones included."""
    found = [assess(matrix, request, build, host) for build in releases_for(matrix, wanted, host)]
    return sorted(found, key=lambda candidate: rank(candidate, host))


def assess(matrix: Matrix, request: Request, build: Build, host: Host) -> Candidate:
    def judged(cudnn: Version | None, supplies: tuple[Supply, ...], *more: Finding) -> Candidate:
        findings = judge(matrix, build, host, cudnn, request.python, request.packages).findings
        return Candidate(build, cudnn, supplies, Judgement((*_excluded(request, build), *findings, *more)))

    if build.bundled or not (build.cuda and build.cudnn):
        return judged(build.cudnn, ())
    cuda = next(iter(_fitting(matrix.cuda_supplies, build)), None)
    floor = (build.cudnn.major, build.cudnn.minor)
    options = [
        judged(supply.cudnn, (cuda, supply))
        for supply in _fitting(matrix.cudnn_supplies, build)
        if cuda and supply.cudnn and floor <= supply.cudnn.release[:2] < (floor[0] + 1, 0)
    ]
    if not options:
        part = f"cuDNN {build.cudnn} for CUDA {build.cuda}" if cuda else f"CUDA {build.cuda}"
        message = f"It needs {part}, which neither conda-forge nor PyPI is known to have for {build.platform}."
        return judged(build.cudnn, (), error("unobtainable", message, "cudnn.yaml" if cuda else "cuda.yaml"))
    return min(options, key=lambda c: (c.judgement.verdict == "fails", len(c.judgement.doubts), c.cudnn))


def _fitting(supplies: Iterable[Supply], build: Build) -> list[Supply]:
    return [supply for supply in supplies if build.cuda in supply.cuda and build.platform in supply.platforms]


def _excluded(request: Request, build: Build) -> list[Finding]:
    findings = []
    if request.cuda and build.cuda and not starts_with(build.cuda, request.cuda):
        findings.append(error("not-requested", f"CUDA {request.cuda} was asked for."))
    if request.sources and build.source not in request.sources:
        findings.append(error("not-requested", f"Only builds from {' or '.join(request.sources)} were asked for."))
    return findings
