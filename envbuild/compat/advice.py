"""When a request has no answer: what blocks it, and the nearest requests that have one."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise

from envbuild.codes import Doubt
from envbuild.compat.candidates import Candidate, candidates, releases_for
from envbuild.compat.extensions import Offer, predicted
from envbuild.compat.findings import DOUBTS, Finding
from envbuild.compat.fleet import cover
from envbuild.compat.nearest import Landing, landings, least_changed, nearest_python
from envbuild.compat.request import Request, Wanted
from envbuild.compat.resolve import Plan, objecting_ties, resolve, servable
from envbuild.compat.tie_rules import is_for_another_release
from envbuild.compat.unbuilt import in_git
from envbuild.errors import NoBuildError
from envbuild.host.system import this_system
from envbuild.host.types import Host
from envbuild.matrix.types import Matrix
from envbuild.versions import normal_name

_REASONS_SHOWN = 5
# The commands that have --nearest.
_MOVING = ("up", "lock", "add")


@dataclass(frozen=True)
class Invocation:
    """The command that was typed and its other flags, so that a suggestion can be pasted."""

    command: str = "up"
    # Host flags, --backend and --with, which a Request does not hold.
    arguments: tuple[str, ...] = ()
    # The frameworks and the request's flags, as they were typed. None where they are not known.
    typed: tuple[str, ...] | None = None
    # Whether the project has pins that only a solver can judge, which another build or Python may not go with.
    has_other_pins: bool = False
    # The names of the packages in envbuild.yaml as it is saved.
    saved_packages: frozenset[str] = frozenset()
    # Whether --nearest was typed.
    is_nearest: bool = False
    # The way to envbuild.yaml's folder, if that is another. To name a framework here would start a new project.
    folder: str | None = None

    @property
    def moves_pins(self) -> bool:
        """Whether the command needs --nearest to be sure of working with another request."""
        return self.is_nearest or (self.has_other_pins and self.command != "resolve")

    def for_request(self, request: Request) -> str:
        """Return the command line that repeats this command with another request."""
        return self._line(request.to_arguments(), self.moves_pins)

    def with_nearest(self, request: Request, *flags: str) -> str:
        """Return the command line that repeats this command with --nearest, and any more flags."""
        return self._line([*self._as_typed(request), *flags], True)

    def up_with(self, packages: Iterable[str], request: Request) -> str:
        """Return the `up` that has this command's flags, and adds these packages."""
        arguments = (*self.arguments, *(word for each in packages for word in ("--with", each)))
        return replace(self, command="up", arguments=arguments)._line(self._as_typed(request), self.is_nearest)

    def _as_typed(self, request: Request) -> Sequence[str]:
        return request.to_arguments() if self.typed is None else self.typed

    def _line(self, words: Sequence[str], nearest: bool) -> str:
        command = self.command.split()
        if (nearest and command[0] not in _MOVING) or command[:2] in (["ci", "workflow"], ["ci", "prove"]):
            command = ["lock"]
        line = command_line(["envbuild", *command, *words, *self.arguments, *["--nearest"] * nearest])
        return f"{command_line(['cd', self.folder])} && {line}" if self.folder else line

    def on_backend(self, backend: str | None) -> Invocation:
        """Return the same command with this --backend, or as it is for None."""
        others = self._without("--backend", lambda _: True)
        return replace(self, arguments=(*others, "--backend", backend)) if backend else self

    def dropping(self, names: Collection[str], request: Request) -> str | None:
        """Return the command that locks the project without these packages, or None if no one command does."""
        typed = {name for name in names if self._without("--with", partial(_names, name=name)) != self.arguments}
        if typed == set(names) and not typed & self.saved_packages:
            rest = self._without("--with", lambda word: any(_names(word, name) for name in names))
            return replace(self, arguments=rest).for_request(request)
        if set(names) <= self.saved_packages and "--with" not in self.arguments and not self.typed:
            only_lock = ["--lock-only"] * (self.command != "up")
            return replace(self, command="remove", folder=None)._line([*names, *only_lock], False)
        return None

    def _without(self, flag: str, matches: Callable[[str], bool]) -> tuple[str, ...]:
        places = [at for at, pair in enumerate(pairwise(self.arguments)) if pair[0] == flag and matches(pair[1])]
        return tuple(word for at, word in enumerate(self.arguments) if at not in places and at - 1 not in places)

    def with_package(self, name: str, requirement: str) -> Invocation | None:
        """Return the same command with another --with for a package, or None if it has none for that."""
        pairs = pairwise(("", *self.arguments))
        words = tuple(requirement if flag == "--with" and _names(word, name) else word for flag, word in pairs)
        return replace(self, arguments=words) if words != self.arguments else None

    def without_gpu(self, host: Host) -> Invocation:
        """Return the same command for the same kind of machine with no GPU."""
        system = () if host.platform == this_system().platform else ("--os", host.os, "--arch", host.arch)
        kept = (word for pair in pairwise(self.arguments) if pair[0] in ("--with", "--backend") for word in pair)
        return replace(self, arguments=(*kept, "--cpu", *system))


def _names(requirement: str, name: str) -> bool:
    return normal_name(re.split(r"[^\w.-]", requirement.strip())[0]) == name


def command_line(words: Sequence[str]) -> str:
    """Join words into a command to paste, with double quotes, because sh, cmd and PowerShell all take them."""
    return " ".join(word if re.fullmatch(r"[\w./:=+@-]+", word) else f'"{word}"' for word in words)


def no_answer(
    matrix: Matrix,
    request: Request,
    host: Host,
    invocation: Invocation,
    without_gpu: str | None = None,
    company: Iterable[Host] = (),
) -> NoBuildError:
    """Return the error for a request that no build meets: what blocks it, and the commands that would work.

    `without_gpu` replaces the last resort, which is to suggest --cpu. A command must serve the `company` too.
    """
    hosts = {str(place): each for place, each in enumerate(dict.fromkeys((host, *company)))}
    blocked = [w for w in request.frameworks if not resolve(matrix, replace(request, frameworks=(w,)), host)]
    if blocked:
        message = "\n".join(_what_blocks(matrix, request, wanted, host) for wanted in blocked)
        fixes = list(_ways_out(matrix, request, hosts, blocked[0], invocation, without_gpu))
    else:
        names = " and ".join(map(str, request.frameworks))
        message = f"{names} each have a build for {host}, but no two share a CUDA, a cuDNN and a Python."
        fixes = [*filter(None, [offer_of_nearest(matrix, request, hosts, invocation)])]
        free = replace(request, frameworks=tuple(Wanted(wanted.name) for wanted in request.frameworks))
        if (plan := resolve(matrix, free, host)) and _works(
            matrix, request, other := _narrowed(request, plan, True), hosts
        ):
            fixes.append(f"Releases that go together: {invocation.for_request(other)}")
        fixes.append("Give each framework a project folder of its own.")
    return NoBuildError("no-build", message, "\n".join(fixes) or None)


def nearest_command(
    matrix: Matrix, request: Request, hosts: Mapping[str, Host], invocation: Invocation
) -> tuple[str, Landing] | None:
    """Return the command with --nearest and where it would lead, or None if it would find nothing.

    --nearest keeps to a request's sources and accepts no more doubt, so the command has flags for those if it must.
    """
    for wider in _widened(request):
        if landing := next(landings(matrix, wider, hosts), None):
            sources = dict.fromkeys(build.source for build in landing.builds if wider.sources != request.sources)
            more = Request(sources=tuple(sources), allow=tuple(set(wider.allow) - set(request.allow)))
            if more.allow and invocation.typed is not None:
                more = replace(more, allow=wider.allow)
            if invocation.is_nearest and more == Request():
                continue
            return invocation.with_nearest(request, *more.to_arguments()), landing
    return None


def _widened(request: Request) -> Iterator[Request]:
    for allow in dict.fromkeys([request.allow, tuple(dict.fromkeys((*request.allow, "jit")))]):
        for sources in dict.fromkeys([request.sources, ()]):
            yield replace(request, sources=sources, allow=allow)


def offer_of_nearest(matrix: Matrix, request: Request, hosts: Mapping[str, Host], invocation: Invocation) -> str | None:
    """Return the sentence that offers --nearest, or None if it would find nothing."""
    if not (found := nearest_command(matrix, request, hosts, invocation)):
        return None
    command, landing = found
    wait = ", after a long wait at its first call" * (landing.request.allow != request.allow)
    return f"The nearest that runs is {landing}{wait}. To move the pins that cannot stay: {command}"


def _works(matrix: Matrix, request: Request, other: Request, hosts: Mapping[str, Host]) -> bool:
    """Tell whether another request has an answer once it is typed. A flag cannot take a limit out of the file."""
    typed = replace(
        other,
        python=other.python or request.python,
        cuda=other.cuda or request.cuda,
        sources=other.sources or request.sources,
    )
    return bool(cover(matrix, typed, hosts))


def nearest_working(matrix: Matrix, request: Request, host: Host) -> Request | None:
    """Return the nearest request that has an answer, or None if there is none.

    As little is given up as it takes: first its CUDA and source, then its Python, then its release.
    """
    loose = replace(request, cuda=None, sources=(), allow=())
    same_release = [replace(request, allow=()), loose, replace(loose, python=None)]
    other_release = (_nearest_release(matrix, each, host, request.frameworks[0]) for each in same_release[1:])
    for other in chain(same_release, other_release):
        if other and (plan := _near_python(matrix, other, host, request)):
            return replace(_narrowed(request, plan, releases=True), cuda=plan.choices[0].build.cuda, allow=())
    return None


def working_request(matrix: Matrix, request: Request, host: Host) -> Request | None:
    """Return the request itself if it has an answer, or else the one with the nearest releases that has."""
    has_answer = resolve(matrix, request, servable(matrix, request, host))
    return request if has_answer else _nearest_as_pinned(matrix, request, {"host": host})


def _near_python(matrix: Matrix, other: Request, host: Host, request: Request) -> Plan | None:
    """Return the plan for another request, with the Python closest to the one that was asked for."""
    plan = resolve(matrix, other, host)
    if plan and request.python and not other.python:
        return nearest_python(matrix, _narrowed(other, plan, releases=True), host, request.python) or plan
    return plan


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
        limits = command_line(replace(request, frameworks=(), python=None, allow=(), exclude_newer=None).to_arguments())
        variants = ", ".join(str(c.build) for c in found if c.build.version == found[0].build.version)
        return f"No build of {wanted} for {host.os} matches {limits}. The newest are: {variants}."
    # The builds that came closest say the most.
    asked.sort(key=lambda c: (is_for_another_release(request.ties, c.build), len(c.judgement.objections)))
    first = asked[0].judgement.objections[0]
    if first.subject not in (None, wanted.name) and all(first in each.judgement.objections for each in asked):
        return f"No build of {wanted} works on {host} with these packages. {first.message}"
    lines = [f"  {c.build}: {c.judgement.objections[0].message}" for c in asked[:_REASONS_SHOWN]]
    if len(asked) > _REASONS_SHOWN:
        # `resolve` reads no wheel.
        is_read = any(tie.borrows_cuda is not None or tie.latest for tie in request.ties)
        where = "." if is_read else ": `envbuild resolve --explain` lists them all."
        lines.append(f"  {len(asked) - _REASONS_SHOWN} more{where}")
    return "\n".join([f"No build of {wanted} works on {host}.", *lines])


def _ways_out(
    matrix: Matrix,
    request: Request,
    hosts: Mapping[str, Host],
    blocked: Wanted,
    invocation: Invocation,
    without_gpu: str | None,
) -> Iterator[str]:
    host = next(iter(hosts.values()))
    offers = _objecting_extensions(matrix, request, host)
    objecting = [offer.name for offer in offers]
    sources = {name: url for name in objecting if (url := _git_for(matrix, request, name))}
    if sources:
        yield _from_git(request, sources, invocation)
    # No driver gives a package a wheel, or its source code for a card.
    drivers = _other_driver(matrix, request, host) if all(offer.version for offer in offers) else None
    if drivers:
        yield drivers
    nearest = offer_of_nearest(matrix, request, hosts, invocation)
    options = [each for each in _one_change(matrix, request, host, blocked) if _works(matrix, request, each[1], hosts)]
    if not options and (other := _nearest_as_pinned(matrix, request, hosts)):
        options = [("The nearest release that works", other)]
    for title, other in options:
        # It would be --nearest over again.
        if not (nearest and invocation.moves_pins and (other.sources, other.allow) == (request.sources, request.allow)):
            yield f"{title}: {invocation.for_request(other)}"
    if nearest:
        yield nearest
    if names := sorted({*objecting, *objecting_ties(matrix, request, host)} - sources.keys()):
        yield f"If you do not need the part that fails, put `accept: [{', '.join(names)}]` in envbuild.yaml."
    if not (drivers or options or nearest):
        yield from _beyond_every_release(matrix, request, hosts.values())
    if not (drivers or options or sources or nearest) and host.gpus:
        on_cpu = replace(request, cuda=None)
        if resolve(matrix, on_cpu, replace(host, gpus=())):
            yield without_gpu or f"Without the GPU: {invocation.without_gpu(host).for_request(on_cpu)}"


def _beyond_every_release(matrix: Matrix, request: Request, hosts: Iterable[Host]) -> Iterator[str]:
    """Yield a sentence for each host that no build runs on, with any driver that would change that."""
    wanted = tuple(Wanted(each.name) for each in request.frameworks)
    free = Request(wanted, allow=(*request.allow, "jit"), keeps_nvcc=request.keeps_nvcc)
    names = " and ".join(map(str, free.frameworks)) + " with an nvcc" * free.keeps_nvcc
    for host in hosts:
        if all(releases_for(matrix, each, host) for each in wanted) and not resolve(matrix, free, host):
            driver = _other_driver(matrix, free, host)
            way = f"{driver} The pins have to move too." if driver else "No other driver changes that."
            yield f"No known release of {names} works on {host}." + f" {way}" * bool(host.gpus)


def _nearest_as_pinned(matrix: Matrix, request: Request, hosts: Mapping[str, Host]) -> Request | None:
    """Return the nearest request whose builds the packages go with as they are, whatever else has to change."""
    for wider in dict.fromkeys([request.sources, ()]):
        for landing in landings(matrix, replace(request, sources=wider), hosts, with_pins=True):
            if _works(matrix, request, other := least_changed(matrix, request, landing), hosts):
                return other
    return None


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
        if other != request and (plan := _near_python(matrix, other, host, request)):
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
