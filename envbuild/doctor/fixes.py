"""The one envbuild command that mends what was found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.codes import VERDICTS, Code, Verdict
from envbuild.compat.advice import Invocation, nearest_working
from envbuild.compat.findings import Finding
from envbuild.compat.request import Request, Wanted, framework_named
from envbuild.compat.resolve import resolve, servable
from envbuild.compat.subjects import Subject
from envbuild.compat.unbuilt import in_git
from envbuild.doctor.pip_lines import with_a_driver
from envbuild.host.types import Gpu, Host
from envbuild.matrix.types import Matrix

# No other environment mends these.
_NOT_THE_BUILD: tuple[Code, ...] = (
    *("unknown", "exception", "out-of-memory", "slow", "slow-start", "slow-storage", "small-shm", "no-avx", "no-gpu"),
    *("program-error", "hang", "system-limit", "container", "gpu-busy", "gpu-lost", "nccl-error"),
    *("driver-error", "driver-mismatch", "driver-missing", "driver-no-gpu", "driver-not-loaded", "driver-permission"),
)
# Another environment mends these only if it is known which package it has to have.
_OF_A_PACKAGE: tuple[Code, ...] = ("build-failed", "compiler-mismatch", "package-missing")


@dataclass(frozen=True)
class Fix:
    """An `envbuild up` command."""

    command: str
    # What its environment has in place of what there is, as a sentence.
    changes: str


def fix_for(
    matrix: Matrix, framework: str, build: Subject | None, host: Host, findings: Sequence[Finding], flags: Sequence[str]
) -> str | None:
    """Return only the command of `find_fix`."""
    fix = find_fix(matrix, framework, build, host, findings, flags)
    return fix.command if fix else None


def find_fix(
    matrix: Matrix, framework: str, build: Subject | None, host: Host, findings: Sequence[Finding], flags: Sequence[str]
) -> Fix | None:
    """Return the command that mends these findings, or None if no other environment would.

    `build` is None where its release is unknown or not to be trusted. `flags` describe the host.
    """
    troubles = [each for each in findings if _can_be_mended(matrix, framework, each)]
    if not troubles:
        return None
    host, wants = with_a_driver(matrix, host), [Requirement(text) for each in troubles for text in each.wants]
    limits = next((str(each.specifier) for each in wants if framework_named(each.name, matrix) == framework), None)
    if build and limits is None and (later := first_release_without(matrix, build, troubles)):
        limits = f">={later}"
    # The limits that one release of the framework sets go with it when it moves.
    packages = dict(_packages(matrix, [each for each in troubles if not (limits and each.subject == framework)]))
    asked = {name: Requirement(text).specifier for name, text in packages.items() if not text.startswith("git+")}
    any_release = Request((Wanted(framework),), packages=asked, published=asked)
    request: Request | None = replace(any_release, frameworks=(Wanted(framework, limits or ""),))
    if build and limits is None:
        request = replace(any_release, frameworks=(Wanted(framework, f"=={build.version}"),))
        if host.gpus:
            request = replace(request, cuda=build.cuda)
            request = nearest_working(matrix, request, servable(matrix, request, host))
    # A build with a doubt about one of the packages is the last resort.
    answers = [(each, _verdict(matrix, each, host)) for each in (request, *[any_release] * (not limits)) if each]
    request, verdict = min(answers, key=lambda pair: VERDICTS.index(pair[1]), default=(None, "fails"))
    if not request or verdict == "fails":
        return None
    arguments = (*(word for text in packages.values() for word in ("--with", text)), *flags)
    return Fix(
        Invocation("up", arguments).for_request(request),
        _changes(matrix, request, build, host, list(packages.values())),
    )


def _can_be_mended(matrix: Matrix, framework: str, finding: Finding) -> bool:
    if finding.severity == "info" or finding.code in _NOT_THE_BUILD or finding.in_place:
        return False
    if finding.wants:
        others = {"python", *matrix.frameworks} - {framework}
        return all(
            (framework_named(name := Requirement(text).name, matrix) or name) not in others for text in finding.wants
        )
    if extension := matrix.extensions.get(finding.subject or ""):
        return extension.framework in (framework, None)
    return finding.subject in (framework, None) and finding.code not in _OF_A_PACKAGE


def _packages(matrix: Matrix, troubles: Sequence[Finding]) -> Iterator[tuple[str, str]]:
    """Yield the name and the requirement of each package that the new environment has to have."""
    for finding in troubles:
        named = [finding.subject] if finding.subject in matrix.extensions and not finding.wants else []
        # It is for these that the release is ruled out.
        named += finding.issue.packages if finding.issue and finding.severity == "error" else ()
        for text in (*filter(None, named), *finding.wants):
            name = Requirement(text).name
            fact = in_git(matrix.extensions[name], SpecifierSet()) if name in matrix.extensions else None
            # Each torch brings its own Triton.
            if not framework_named(name, matrix) and name not in matrix.compilers.needed_by:
                yield name, fact.git if fact and fact.git else text


def _verdict(matrix: Matrix, request: Request, host: Host) -> Verdict:
    """Return the verdict on a request's answer. Where the GPU is not known, any of the usual cards will do, or none."""
    rows = (row for row in [*matrix.architectures.values()][::-1] if row.in_tables and not host.gpus)
    hosts = (with_a_driver(matrix, replace(host, gpus=(Gpu(str(row.capability), row.capability),))) for row in rows)
    plans = (resolve(matrix, request, servable(matrix, request, each)) for each in chain(hosts, [host]))
    plan = next(filter(None, plans), None)
    return "fails" if not plan else plan.choices[0].judgement.verdict if host.gpus else "ok"


def _changes(matrix: Matrix, request: Request, build: Subject | None, host: Host, packages: Sequence[str]) -> str:
    (wanted,) = request.frameworks
    plan = resolve(matrix, request, servable(matrix, request, host)) if host.gpus else None
    new = plan.choices[0].build if plan else None
    what = (
        f"{wanted.name} {new.version} for CUDA {new.cuda}" if new else f"the build of {wanted} that suits the machine"
    )
    if build and new and (build.version != new.version or build.cuda not in (None, new.cuda)):
        what += f" in place of {build.version}{f' for CUDA {build.cuda}' if build.cuda else ''}"
    doubts = [f" A doubt remains: {each.message}" for each in plan.choices[0].judgement.objections[:1]] if plan else []
    others = f", and {' and '.join(packages)} to go with it" if packages else ""
    return (
        f"It builds an environment that has {what}, with all its libraries{others}. One that envbuild has not made "
        f"stays as it is.{''.join(doubts)}"
    )


def first_release_without(matrix: Matrix, build: Subject, troubles: Sequence[Finding]) -> Version | None:
    """Return the first later release that is free of the known issues found, or None.

    Only issues that come with the release itself count, whatever its CUDA and cuDNN.
    """
    found = {finding.issue for finding in troubles if finding.code == "known-issue"}
    issues = [each for each in matrix.issues if each in found and not (each.when.cuda or each.when.cudnn)]
    ranges = [issue.when.releases for issue in issues if issue.when.releases]
    later = (each.version for each in matrix.frameworks[build.framework].builds if each.version > build.version)
    return min((version for version in later if ranges and not any(version in r for r in ranges)), default=None)
