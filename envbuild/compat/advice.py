"""When a request has no answer: what blocks it, and the nearest requests that have one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

from envbuild.codes import Doubt
from envbuild.compat.candidates import Candidate, candidates
from envbuild.compat.extensions import Offer, predicted
from envbuild.compat.findings import DOUBTS, Finding
from envbuild.compat.request import Request, Wanted
from envbuild.compat.resolve import Plan, objecting_ties, resolve
from envbuild.compat.tie_rules import is_for_another_release
from envbuild.compat.unbuilt import in_git
from envbuild.errors import NoBuildError
from envbuild.host.system import this_system
from envbuild.host.types import Host
from envbuild.matrix.types import Matrix
from envbuild.versions import normal_name

_REASONS_SHOWN = 5


@dataclass(frozen=True)
class Invocation:
    """The command that was typed and its other flags, so that a suggestion can be pasted."""

    command: str = "up"
    # Host flags and --with, which a Request does not hold.
    arguments: tuple[str, ...] = ()

    def for_request(self, request: Request) -> str:
        """Return the command line that repeats this command with another request."""
        return command_line(["envbuild", *self.command.split(), *request.to_arguments(), *self.arguments])

    def with_package(self, name: str, requirement: str) -> Invocation | None:
        """Return the same command with another --with for a package, or None if it has none for that."""
        pairs = pairwise(("", *self.arguments))
        words = tuple(requirement if flag == "--with" and _names(word, name) else word for flag, word in pairs)
        return replace(self, arguments=words) if words != self.arguments else None

    def without_gpu(self, host: Host) -> Invocation:
        """Return the same command for the same kind of machine with no GPU."""
        system = () if host.platform == this_system().platform else ("--os", host.os, "--arch", host.arch)
        packages = (word for pair in pairwise(self.arguments) if pair[0] == "--with" for word in pair)
        return replace(self, arguments=(*packages, "--cpu", *system))


def _names(requirement: str, name: str) -> bool:
    return normal_name(re.split(r"[^\w.-]", requirement.strip())[0]) == name


def command_line(words: Sequence[str]) -> str:
    """Join words into a command to paste, with double quotes, because sh, cmd and PowerShell all take them."""
    return " ".join(word if re.fullmatch(r"[\w./:=+@-]+", word) else f'"{word}"' for word in words)


def no_answer(
    matrix: Matrix, request: Request, host: Host, invocation: Invocation, without_gpu: str | None = None
) -> NoBuildError:
    """Return the error for a request that no build meets: what blocks it, and the commands that would work.

    `without_gpu` replaces the last resort, which is to suggest --cpu.
    """
    blocked = [w for w in request.frameworks if not resolve(matrix, replace(request, frameworks=(w,)), host)]
    if blocked:
        message = "\n".join(_what_blocks(matrix, request, wanted, host) for wanted in blocked)
        fixes = list(_ways_out(matrix, request, host, blocked[0], invocation, without_gpu))
    else:
        names = " and ".join(map(str, request.frameworks))
        message = f"{names} each have a build for {host}, but no two share a CUDA, a cuDNN and a Python."
        fixes = ["Give each framework a project folder of its own."]
        free = replace(request, frameworks=tuple(Wanted(wanted.name) for wanted in request.frameworks))
        if plan := resolve(matrix, free, host):
            fixes.insert(0, f"Releases that go together: {invocation.for_request(_narrowed(request, plan, True))}")
    return NoBuildError("no-build", message, "\n".join(fixes) or None)


def nearest_working(matrix: Matrix, request: Request, host: Host) -> Request | None:
    """Return the nearest request that has an answer, or None if there is none.

    As little is given up as it takes: first its CUDA and source, then its Python, then its release.
    """
    loose = replace(request, cuda=None, sources=(), allow=())
    same_release = [replace(request, allow=()), loose, replace(loose, python=None)]
    other_release = (_nearest_release(matrix, each, host, request.frameworks[0]) for each in same_release[1:])
    for other in chain(same_release, other_release):
        if other and (plan := resolve(matrix, other, host)):
            return replace(_narrowed(request, plan, releases=True), cuda=plan.choices[0].build.cuda, allow=())
    return None


def _what_blocks(matrix: Matrix, request: Request, wanted: Wanted, host: Host) -> str:
    builds = matrix.frameworks[wanted.name].builds
    if not any(build.version in wanted.specifier for build in builds):
        versions = sorted({build.version for build in builds})
        return f"No known release matches {wanted}. The oldest is {versions[0]}, the newest {versions[-1]}."
    found = list(candidates(matrix, request, wanted, host))
    if not found:
        return f"{wanted} has no known {'GPU' if host.gpus else 'CPU'} build for {host.os} on {host.arch}."
    asked = [c for c in found if all(f.code != "not-requested" for f in c.judgement.findings)]
    if not asked:
        limits = command_line(replace(request, frameworks=(), python=None, allow=()).to_arguments())
        variants = ", ".join(str(c.build) for c in found if c.build.version == found[0].build.version)
        return f"No build of {wanted} for {host.os} matches {limits}. The newest are: {variants}."
    # The builds that came closest say the most.
    asked.sort(key=lambda c: (is_for_another_release(request.ties, c.build), len(c.judgement.objections)))
    first = asked[0].judgement.objections[0]
    if first.subject and all(first in candidate.judgement.objections for candidate in asked):
        return f"No build of {wanted} works on {host} with these packages. {first.message}"
    lines = [f"  {c.build}: {c.judgement.objections[0].message}" for c in asked[:_REASONS_SHOWN]]
    if len(asked) > _REASONS_SHOWN:
        # `resolve` reads no wheel.
        is_read = any(tie.borrows_cuda is not None or tie.latest for tie in request.ties)
        where = "." if is_read else ": `envbuild resolve --explain` lists them all."
        lines.append(f"  {len(asked) - _REASONS_SHOWN} more{where}")
    return "\n".join([f"No build of {wanted} works on {host}.", *lines])


def _ways_out(
    matrix: Matrix, request: Request, host: Host, blocked: Wanted, invocation: Invocation, without_gpu: str | None
) -> Iterator[str]:
    offers = _objecting_extensions(matrix, request, host)
    objecting = [offer.name for offer in offers]
    sources = {name: url for name in objecting if (url := _git_for(matrix, request, name))}
    if sources:
        yield _from_git(request, sources, invocation)
    # No driver gives a package a wheel, or its source code for a card.
    drivers = _other_driver(matrix, request, host) if all(offer.version for offer in offers) else None
    if drivers:
        yield drivers
    options = list(_one_change(matrix, request, host, blocked))
    if not options:
        any_release = tuple(Wanted(wanted.name) for wanted in request.frameworks)
        free = Request(any_release, packages=request.packages, published=request.published, ties=request.ties)
        if plan := resolve(matrix, free, host):
            options = [("The best build for this machine", _narrowed(request, plan, releases=True))]
    for title, other in options:
        yield f"{title}: {invocation.for_request(other)}"
    if names := sorted({*objecting, *objecting_ties(matrix, request, host)} - sources.keys()):
        yield f"If you do not need the part that fails, put `accept: [{', '.join(names)}]` in envbuild.yaml."
    if not (drivers or options or sources) and host.gpus:
        on_cpu = replace(request, cuda=None)
        if resolve(matrix, on_cpu, replace(host, gpus=())):
            yield without_gpu or f"Without the GPU: {invocation.without_gpu(host).for_request(on_cpu)}"


def _git_for(matrix: Matrix, request: Request, name: str) -> str | None:
    fact = in_git(matrix.extensions[name], request.published[name])
    return fact.git if fact else None


def _from_git(request: Request, sources: Mapping[str, str], invocation: Invocation) -> str:
    """Return how to ask for these packages from git."""
    for name, url in sources.items():
        if not (changed := invocation.with_package(name, url)):
            pairs = " and ".join(f"{url} in place of {name}" for name, url in sources.items())
            return f"Under `packages:` in envbuild.yaml, put {pairs}."
        invocation = changed
    return f"To build from git: {invocation.for_request(request)}"


def _objecting_extensions(matrix: Matrix, request: Request, host: Host) -> list[Offer]:
    """Return the known extensions that rule out the builds which would be chosen but for them."""
    plan = resolve(matrix, replace(request, published={}), host) if request.published else None
    builds = [choice.build for choice in plan.choices] if plan else []
    offers = (
        offer for build in builds for offer in predicted(matrix, request.published, build, [host], request.python)
    )
    return [offer for offer in offers if not offer.judgement.acceptable(request.allow)]


def _other_driver(matrix: Matrix, request: Request, host: Host) -> str | None:
    if not host.gpus or not host.driver_cuda:
        return None
    toolkits = list(matrix.toolkits.values())
    newer = [t for t in toolkits if t.version >= host.driver_cuda]
    older = [t for t in reversed(toolkits) if t.version < host.driver_cuda]
    for toolkit in newer + older:
        driver = toolkit.driver_for(host.numbering)
        if resolve(matrix, request, replace(host, driver=driver, driver_cuda=toolkit.version, detected=False)):
            if toolkit in newer:
                return f"Upgrade the NVIDIA driver to {driver} or later."
            return f"Install an NVIDIA driver of branch {toolkit.branch}."
    return None


def _narrowed(request: Request, plan: Plan, releases: bool = False) -> Request:
    """Return the request with each limit that it has set to what the plan uses, so that flags override the file."""
    builds = [choice.build for choice in plan.choices]
    exact = tuple(Wanted(build.framework, f"=={build.version}") for build in builds)
    return replace(
        request,
        frameworks=exact if releases else request.frameworks,
        python=request.python and plan.python,
        cuda=request.cuda and builds[0].cuda,
        sources=request.sources and tuple(dict.fromkeys(build.source for build in builds)),
    )


def _one_change(matrix: Matrix, request: Request, host: Host, blocked: Wanted) -> Iterator[tuple[str, Request]]:
    loosened = {
        "With another Python": replace(request, python=None),
        "With another CUDA": replace(request, cuda=None),
        "From another source": replace(request, sources=()),
    }
    for title, other in loosened.items():
        if other != request and (plan := resolve(matrix, other, host)):
            yield title, _narrowed(request, plan)
    if nearest := _nearest_release(matrix, request, host, blocked):
        yield "The nearest release that works", nearest
    risks: dict[Doubt, str] = {
        "jit": "If a long wait at the first call is acceptable",
        "unknown": "To try a build that may not run",
    }
    for doubt in DOUBTS.values():
        other = replace(request, allow=(*request.allow, doubt))
        if doubt not in request.allow and resolve(matrix, other, host):
            yield risks[doubt], other


def _nearest_release(matrix: Matrix, request: Request, host: Host, blocked: Wanted) -> Request | None:
    versions = sorted({build.version for build in matrix.frameworks[blocked.name].builds})
    number = re.search(r"\d+(\.\d+)*", blocked.releases)
    if not number:
        return None
    inside = [index for index, version in enumerate(versions) if version in blocked.specifier]
    named = tuple(map(int, number[0].split(".")))
    anchor = inside[-1] if inside else sum(version.release < named for version in versions) - 0.5
    for index in sorted(range(len(versions)), key=lambda index: (abs(index - anchor), -index)):
        exact = Wanted(blocked.name, f"=={versions[index]}")
        other = replace(request, frameworks=tuple(exact if w == blocked else w for w in request.frameworks))
        if index not in inside and resolve(matrix, other, host):
            return other
    return None


def describe_avoided(avoided: Iterable[tuple[Candidate, Finding]]) -> list[str]:
    """Return a line for each reason why releases were avoided, naming those releases."""
    releases: dict[tuple[str, str], list[str]] = {}
    for loser, finding in avoided:
        releases.setdefault((loser.build.framework, finding.message), []).append(str(loser.build.version))
    return [f"{framework} {', '.join(versions)}. {reason}" for (framework, reason), versions in releases.items()]
