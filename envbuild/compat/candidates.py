"""Each build that could answer a request: completed with CUDA and cuDNN, judged, and put in order."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.compat.dates import is_late, release_order
from envbuild.compat.extensions import Offer, predicted
from envbuild.compat.findings import Finding, Judgement, error
from envbuild.compat.judge import judge
from envbuild.compat.request import Request, Wanted
from envbuild.compat.tie_rules import judge_ties
from envbuild.compat.wishes import Unmet, unmet_wishes
from envbuild.host.types import Host
from envbuild.matrix.types import EVIDENCE, SOURCES, Build, Matrix, Supply
from envbuild.versions import minor, starts_with

# What each place of `rank` means, for explaining why a build that works was not chosen.
PREFERENCES = (
    "a release that was out by the date of `exclude_newer`, or else the first one after it",
    "a newer release",
    "a build without warnings",
    "a build with better evidence",
    "PyPI first, then the vendor's index, then conda-forge",
    "a CUDA version that the driver supports directly",
    "the newest CUDA that the driver supports directly, or else the lowest",
)


@dataclass(frozen=True)
class Candidate:
    """A build, the cuDNN that it would run with, and the judge's ruling on the two for one host."""

    build: Build
    cudnn: Version | None
    # Where its CUDA and cuDNN come from, if it brings none.
    supplies: tuple[Supply, ...]
    judgement: Judgement
    # Whether its release came out after the request's date.
    is_late: bool = False


def rank(candidate: Candidate, host: Host) -> tuple[object, ...]:
    """Return the key that sorts candidates, best first. `PREFERENCES` says what each place means."""
    build = candidate.build
    cuda = (build.cuda.major, build.cuda.minor) if build.cuda else (0, 0)
    direct = not (build.cuda and host.driver_cuda) or build.cuda <= host.driver_cuda
    return (
        release_order(build.version, late=True) if candidate.is_late else (),
        release_order(build.version, late=False),
        (len(candidate.judgement.doubts), candidate.judgement.has_warnings),
        EVIDENCE.index(build.evidence),
        SOURCES.index(build.source),
        not direct,
        (-cuda[0], -cuda[1]) if direct else cuda,
    )


def releases_for(matrix: Matrix, wanted: Wanted, host: Host) -> list[Build]:
    """Return the wanted releases' builds for the host's platform and kind of device."""
    specifier = wanted.specifier
    return [
        build
        for build in matrix.frameworks[wanted.name].builds
        if build.platform == host.platform and bool(build.cuda) == bool(host.gpus) and build.version in specifier
    ]


def candidates(matrix: Matrix, request: Request, wanted: Wanted, host: Host) -> Iterator[Candidate]:
    """Yield the judged builds of a wanted framework, best first, the unacceptable ones included.

    A release is judged only once the better ones are passed over.
    """
    return _judged(matrix, request, releases_for(matrix, wanted, host), host)


def usable(matrix: Matrix, request: Request, wanted: Wanted, host: Host) -> Iterator[Candidate]:
    """Yield the acceptable builds of a wanted framework, best first."""
    # A package's ties rule out most builds, and cost little to judge.
    builds = [
        build
        for build in releases_for(matrix, wanted, host)
        if Judgement(tuple(judge_ties(matrix, request.ties, build, host, request.python))).acceptable(request.allow)
    ]
    if request.published:
        # To pair a build with the extensions costs far more than to judge it alone, and never mends it.
        alone = replace(request, published={}, exclude_newer=None)
        builds = [each for each in builds if assess(matrix, alone, each, host).judgement.acceptable(request.allow)]
    return (each for each in _judged(matrix, request, builds, host) if each.judgement.acceptable(request.allow))


def _judged(matrix: Matrix, request: Request, builds: Iterable[Build], host: Host) -> Iterator[Candidate]:
    builds = sorted(builds, key=lambda b: release_order(b.version, is_late(matrix, b, request.exclude_newer)))
    least = _least_unmet(matrix, request, _nearest(matrix, request, builds, host), host)

    def judged(build: Build) -> Candidate:
        candidate = assess(matrix, request, build, host)
        if not (least and candidate.judgement.acceptable(request.allow)):
            return candidate
        unmet = unmet_wishes(matrix, request, build, host).beyond(least)
        return replace(candidate, judgement=Judgement((*candidate.judgement.findings, *unmet)))

    for _, release in groupby(builds, key=lambda build: build.version):
        yield from sorted(map(judged, release), key=lambda each: rank(each, host))


def _nearest(matrix: Matrix, request: Request, builds: Sequence[Build], host: Host) -> Sequence[Build]:
    """Return the builds that a package's wish may choose among. No wish takes a framework further past the date."""
    if not request.exclude_newer:
        return builds
    fitting = (b for b in builds if assess(matrix, request, b, host).judgement.acceptable(request.allow))
    first = next(fitting, None)
    return [
        b for b in builds if not is_late(matrix, b, request.exclude_newer) or (first and b.version == first.version)
    ]


def _least_unmet(matrix: Matrix, request: Request, builds: Iterable[Build], host: Host) -> Unmet | None:
    """Return what is left of the packages' wishes with the acceptable build that grants most. None if all do alike."""
    ordered = sorted(
        ((unmet_wishes(matrix, request, build, host), build) for build in builds), key=lambda pair: pair[0].cost
    )
    if len({unmet.cost for unmet, _ in ordered}) < 2:
        return None
    left = (unmet for unmet, b in ordered if assess(matrix, request, b, host).judgement.acceptable(request.allow))
    return next(left, None)


def judge_for(
    request: Request, matrix: Matrix, build: Build, host: Host, cudnn: Version | None, python: Version | None
) -> Judgement:
    """Judge a build together with the request's packages, and with the best release of each known extension."""
    offers = predicted(matrix, request.published, build, [host], python)
    return judge_with(offers, request, matrix, build, host, cudnn=cudnn, python=python)


def judge_with(
    offers: Iterable[Offer],
    request: Request,
    matrix: Matrix,
    build: Build,
    host: Host,
    *,
    cudnn: Version | None,
    python: Version | None,
) -> Judgement:
    """Judge a build as `judge_for` does, with the extensions' offers at hand."""
    own = judge(matrix, build, host, cudnn, python, request.asked).findings
    tied = judge_ties(matrix, request.ties, build, host, python)
    return Judgement((*own, *(finding for offer in offers for finding in offer.judgement.findings), *tied))


def assess(matrix: Matrix, request: Request, build: Build, host: Host, series: Version | None = None) -> Candidate:
    """Judge a build for a host, after choosing a CUDA and a cuDNN for it if it brings none.

    `series` is a minor version of cuDNN that it must share with another framework.
    """

    def judged(cudnn: Version | None, supplies: tuple[Supply, ...], *more: Finding) -> Candidate:
        findings = judge_for(request, matrix, build, host, cudnn, request.python).findings
        judgement = Judgement((*_excluded(matrix, request, build), *findings, *more))
        return Candidate(build, cudnn, supplies, judgement, is_late(matrix, build, request.exclude_newer))

    if build.runtime == "bundled" or not (build.cuda and build.cudnn):
        return judged(build.cudnn, ())
    cuda = _fitting(matrix.cuda_supplies, build)[:1] if build.runtime == "supplied" else []
    if build.runtime == "supplied" and not cuda:
        return judged(build.cudnn, (), _unobtainable(f"CUDA {build.cuda}"))
    options = []
    for cudnn, supply in _cudnn_choices(matrix, build, build.cuda, build.cudnn, series):
        if supply.glibc and host.glibc and host.glibc < supply.glibc:
            continue
        options.append(judged(cudnn, (*cuda, supply)))
        errors = {finding.code for finding in options[-1].judgement.findings if finding.severity == "error"}
        # No other cuDNN can do better than ok, or mend what is not cuDNN's fault.
        if options[-1].judgement.verdict == "ok" or errors - {"cudnn-mismatch"}:
            break
    if not options:
        return judged(build.cudnn, (), _unobtainable(f"cuDNN {build.cudnn} for CUDA {build.cuda}"))
    return min(options, key=lambda c: (c.judgement.verdict == "fails", len(c.judgement.doubts)))


def _unobtainable(part: str) -> Finding:
    return error(
        "unobtainable", f"It needs {part}, which neither conda-forge nor PyPI is known to have for this system."
    )


def _fitting(supplies: Iterable[Supply], build: Build) -> list[Supply]:
    supplies = (supply for supply in supplies if not supply.sources or build.source in supply.sources)
    return [supply for supply in supplies if build.cuda in supply.cuda and build.platform in supply.platforms]


def _cudnn_choices(
    matrix: Matrix, build: Build, cuda: Version, built_with: Version, series: Version | None
) -> list[tuple[Version, Supply]]:
    """Return the cuDNNs on offer, best first: the nearest to the build's own, or the newest where any will do."""
    supplies = _fitting(matrix.cudnn_supplies, build)
    if build.runtime == "open":
        # The bound must be on the very package that its dependencies name.
        supplies = [supply for supply in supplies if bool(supply.wheels) != (build.source == "conda-forge")]
        if series and build.source != "conda-forge":
            supplies = [Supply((), (), (), (f"nvidia-cudnn-cu{cuda.major}=={series}.*",), series)]
    floor = (built_with.major, built_with.minor)
    choices = [
        (supply.cudnn, supply)
        for supply in supplies
        if supply.cudnn
        and floor <= supply.cudnn.release[:2] < (floor[0] + 1, 0)
        and series in (None, minor(supply.cudnn))
    ]
    return sorted(choices, key=lambda choice: choice[0], reverse=build.takes_any_cudnn)


def _excluded(matrix: Matrix, request: Request, build: Build) -> list[Finding]:
    findings = []
    if request.cuda and build.cuda and not starts_with(build.cuda, request.cuda):
        findings.append(error("not-requested", f"CUDA {request.cuda} was asked for."))
    if request.sources and build.source not in request.sources:
        findings.append(error("not-requested", f"Only builds from {' or '.join(request.sources)} were asked for."))
    # Windows gets no compiler at all, and is told so when it is locked.
    if request.keeps_nvcc and build.cuda and build.platform != "win-64" and build.cuda not in matrix.compilers.nvcc_for:
        cause = f"envbuild.yaml has `toolchain: true`, but conda-forge has no nvcc for CUDA {build.cuda}."
        findings.append(error("unobtainable", cause))
    framework = matrix.frameworks[build.framework]
    # An override's versions count only for a framework that is given none of its own.
    is_free = Wanted(build.framework) in request.frameworks
    for key, limits in (("constraints", request.constraints), ("overrides", request.overrides if is_free else {})):
        for name in sorted(limits.keys() & {framework.name, *framework.rivals}):
            if build.version not in _without_variants(limits[name]):
                findings.append(error("not-requested", f"envbuild.yaml has {name}{limits[name]} under `{key}`."))
    return findings


def _without_variants(versions: SpecifierSet) -> SpecifierSet:
    return SpecifierSet(re.sub(r"\+[^,]*|\.post\d{2,}", "", str(versions)))
