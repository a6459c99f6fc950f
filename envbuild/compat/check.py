"""Judges a combination that someone names, whether or not the matrices have it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from envbuild.compat.advice import nearest_working
from envbuild.compat.candidates import assess, judge_with, rank
from envbuild.compat.environment import unread_packages
from envbuild.compat.extensions import Offer, predicted
from envbuild.compat.findings import Finding, Judgement, not_judged, unknown
from envbuild.compat.judge import judge, judge_without_card
from envbuild.compat.named import NamedRelease
from envbuild.compat.request import Request, Wanted
from envbuild.compat.resolve import resolve
from envbuild.compat.subjects import ObservedBuild, Subject, matching_row
from envbuild.host.types import Host
from envbuild.matrix.types import Build, Matrix
from envbuild.versions import minor, starts_with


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
        raise ValueError(f"'{wanted}' is not one release")
    return Version(match[1])


def check(
    matrix: Matrix,
    request: Request,
    host: Host,
    cudnn: Version | None = None,
    sources: Collection[str] = (),
    named: NamedRelease | None = None,
) -> Checked:
    """Judge the one release that `request` names. `sources` are the git and local packages that go with it.

    `named` has what else its name says, such as that it is a pre-release.
    """
    (wanted,) = request.frameworks
    named = named or NamedRelease(wanted, named_release(wanted))
    # A CPU build has no CUDA and no cuDNN, so to name either is to mean a GPU build.
    named = replace(named, device="gpu") if request.cuda or cudnn else named
    # Nor is a pre-release what plain pip installs, so PyPI's having only a CPU build says nothing of it.
    named = replace(named, device="gpu") if named.is_approximate and host.gpus and not named.device else named
    stranger = ObservedBuild(wanted.name, named_release(wanted), host.platform, request.cuda)
    row = None if named.is_foreign else _row(matrix, request, named, host, cudnn)
    offers = predicted(matrix, request.published, row, [host], request.python) if row else []
    if row is None:
        findings = [unknown(_not_known(matrix, request, named, host))]
        findings += _of_stranger(matrix, request, named, stranger, host, cudnn)
    elif named.is_approximate:
        findings = [unknown(f"{named} is not in the matrices. It is judged as {row}, from which it can differ.")]
        # Only what follows from its own name can fail it. The rest of what is known is about another file.
        findings += [f for f in _of_stranger(matrix, request, named, stranger, host, cudnn) if f.severity == "error"]
        guide, cudnn = _of_row(matrix, request, row, offers, host, cudnn)
        certain = {each.message for each in findings}
        findings += [_as_warning(each) for each in guide if each.message not in certain]
    else:
        findings, cudnn = _of_row(matrix, request, row, offers, host, cudnn)
        findings += _how_it_was_picked(matrix, request, named, row, host)
    build = row or stranger
    offers = [offer for offer in offers if offer.version or offer.judgement.verdict == "fails"]
    findings += [_taken_as(offer) for offer in offers if offer.judgement.verdict != "fails"]
    packages = sorted({*request.packages, *sources} - {offer.name for offer in offers})
    judgement = Judgement((*findings, *([unread_packages(packages)] if packages else [])))
    exact = replace(request, frameworks=(Wanted(build.framework, f"=={build.version}"),), cuda=build.cuda)
    fix = None if judgement.verdict == "ok" else _fix(matrix, exact, host)
    return Checked(build, cudnn or build.cudnn, judgement, fix)


def _fix(matrix: Matrix, request: Request, host: Host) -> Request | None:
    """Return the nearest request that works, if possible one that leaves no doubt about a package."""
    strict = replace(request, ties=tuple(replace(tie, borrows_cuda=True) for tie in request.ties))
    fix = (nearest_working(matrix, strict, host) if request.ties else None) or nearest_working(matrix, request, host)
    plan = resolve(matrix, fix, host) if fix and request.published else None
    if not (fix and plan) or plan.choices[0].judgement.verdict == "ok":
        return fix
    # With its release free, the framework is chosen for the packages' prebuilt wheels.
    free = resolve(matrix, replace(fix, frameworks=(Wanted(fix.frameworks[0].name),), cuda=None), host)
    if not free or free.choices[0].judgement.verdict != "ok":
        return fix
    build = free.choices[0].build
    return replace(fix, frameworks=(Wanted(build.framework, f"=={build.version}"),), cuda=build.cuda)


def _taken_as(offer: Offer) -> Finding:
    message = f"{offer.name} is judged as {offer.version}, by its row in the matrices. What it depends on is not."
    if offer.row:
        message = f"{offer}, is judged by its maker's list of wheels. The file is read when it is locked."
    elif offer.route == "conda-forge":
        message = f"{offer}, is judged by its row in the matrices. What it depends on is not."
    return not_judged(message, offer.name)


def _of_row(
    matrix: Matrix, request: Request, build: Build, offers: Sequence[Offer], host: Host, cudnn: Version | None
) -> tuple[list[Finding], Version | None]:
    """Return the findings on a row, and the cuDNN that it was judged with if that is not its own."""
    remarks = []
    if cudnn is None and build.takes_any_cudnn and host.gpus:
        cudnn = assess(matrix, request, build, host).cudnn
        remarks = _open_ended(matrix, build, host, cudnn) if build.runtime == "open" else []
    judgement = judge_with(offers, request, matrix, build, host, cudnn=cudnn, python=request.python)
    return [*remarks, *judgement.findings], cudnn


def _of_stranger(
    matrix: Matrix, request: Request, named: NamedRelease, build: ObservedBuild, host: Host, cudnn: Version | None
) -> list[Finding]:
    """Return what follows from a build's name alone."""
    if build.cuda or named.device == "cpu":
        return list(judge(matrix, build, host, cudnn, None, request.asked).findings)
    # Nothing is known of it, not even that it is a CPU build.
    return list(judge_without_card(matrix, build, host, cudnn, request.asked).findings)


def _as_warning(finding: Finding) -> Finding:
    return replace(finding, severity="warning") if finding.severity == "error" else finding


def _builds(matrix: Matrix, wanted: Wanted, host: Host) -> list[Build]:
    specifier = wanted.specifier
    return [b for b in matrix.frameworks[wanted.name].builds if b.platform == host.platform and b.version in specifier]


def _row(matrix: Matrix, request: Request, named: NamedRelease, host: Host, cudnn: Version | None) -> Build | None:
    """Return the row of the build that is meant, or None if there is none."""
    builds = [b for b in _builds(matrix, named.wanted, host) if b.source in (request.sources or [b.source])]
    if named.variant and not request.sources:
        # Such a suffix is a wheel's.
        builds = [build for build in builds if build.source != "conda-forge"]
    for_gpu = [build for build in builds if build.cuda]
    if request.cuda:
        builds = [build for build in for_gpu if build.cuda and starts_with(build.cuda, request.cuda)]
    elif named.device == "gpu":
        builds = for_gpu if request.sources else _from_pypi(for_gpu) or for_gpu
    elif named.device == "cpu" or not host.gpus:
        builds = [build for build in builds if not build.cuda]
    elif request.sources:
        builds = for_gpu or builds
    else:
        # What plain pip installs: PyPI's GPU distribution, or where it has none, its CPU one.
        builds = _from_pypi(for_gpu) or _from_pypi(builds)
    newest = max((build.version for build in builds), default=None)

    def distance(build: Build) -> tuple[object, ...]:
        candidate = assess(matrix, request, build, host)
        is_other_file = bool(named.variant) and build.variant != named.variant
        return is_other_file, _cudnn_distance(build, cudnn), candidate.judgement.verdict != "ok", rank(candidate, host)

    return min((build for build in builds if build.version == newest), key=distance, default=None)


def _from_pypi(builds: Iterable[Build]) -> list[Build]:
    return [build for build in builds if build.source == "pypi"]


def _cudnn_distance(build: Build, cudnn: Version | None) -> int:
    """Return 0 for a build that was made with this minor version of cuDNN, 1 for one that takes it, and else 2."""
    if not (cudnn and build.cudnn) or minor(cudnn) == minor(build.cudnn):
        return 0
    return 1 if cudnn.major == build.cudnn.major and cudnn.minor > build.cudnn.minor else 2


def _known_cudas(matrix: Matrix, wanted: Wanted, host: Host) -> str:
    return ", ".join(map(str, sorted({build.cuda for build in _builds(matrix, wanted, host) if build.cuda})))


def _not_known(matrix: Matrix, request: Request, named: NamedRelease, host: Host) -> str:
    """Return the message for a build that has no row."""
    where = f"{host.os} {host.arch}"
    sources = f" from {' or '.join(request.sources)}" if request.sources else ""
    if named.is_foreign:
        return f"{named} is not in the matrices, and its label does not say which of the known builds it is like."
    if request.cuda:
        what = f"{named}{sources} for CUDA {request.cuda} on {where} is not in the matrices."
    elif named.device or sources or not host.gpus:
        kind = (named.device or ("gpu" if host.gpus else "cpu")).upper()
        what = f"No {kind} build of {named}{sources} is known for {where}: it is not in the matrices."
    else:
        what = f"PyPI's build of {named} on {where} is not in the matrices."
    cudas = _known_cudas(matrix, named.wanted, host)
    return what + (f" The known builds of {named.wanted} are for CUDA {cudas}." if cudas else "")


def _how_it_was_picked(
    matrix: Matrix, request: Request, named: NamedRelease, row: Build, host: Host
) -> Iterator[Finding]:
    """Yield a note where the build that is judged may not be the one that was meant."""
    cudas = _known_cudas(matrix, Wanted(row.framework, f"=={row.version}"), host)
    if row.cuda and row.source != "conda-forge" and named.package not in (None, row.package):
        yield not_judged(f"This GPU build is the package {row.package}. `pip install {named.package}` gets another.")
    if named.variant and row.variant != named.variant:
        yield not_judged(f"No file of {named} is known for {host.os}, so it is judged as {row}.")
    elif request.cuda or request.sources or not host.gpus or named.device == "cpu":
        return
    elif row.source != "pypi":
        yield not_judged(f"PyPI has no GPU build of it. Of those for CUDA {cudas}, --cuda picks which is judged.")
    elif not row.cuda and cudas:
        yield not_judged(f"Plain pip installs this build. To judge a GPU build, add --cuda with one of {cudas}.")
    elif not row.cuda:
        yield not_judged(f"No GPU build of this release is known for {host.os} {host.arch}.")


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
