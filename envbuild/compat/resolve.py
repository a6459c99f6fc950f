"""Picks one build per framework and a Python for them all. Offline and deterministic."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

from packaging.version import Version

from envbuild.compat.candidates import PREFERENCES, Candidate, assess, candidates, judge_for, rank, usable
from envbuild.compat.dates import default_python
from envbuild.compat.findings import Finding, Judgement
from envbuild.compat.request import Request
from envbuild.compat.tie_rules import judge_ties
from envbuild.host.types import Host
from envbuild.matrix.types import Matrix, Source
from envbuild.versions import minor

_Join = Callable[[tuple[Candidate, ...]], tuple[Candidate, ...] | None]


@dataclass(frozen=True)
class Plan:
    """The resolver's answer: one build for each framework, and the Python that they share."""

    python: Version
    choices: tuple[Candidate, ...]


@dataclass(frozen=True)
class Earlier:
    """What a lock chose before. It is kept where it still works, so that nothing is upgraded unasked."""

    python: Version
    # Each as `Build.key` gives it.
    builds: tuple[tuple[str, Version, Version | None, Source, str], ...]

    def distance(self, candidate: Candidate) -> int:
        """Return 0 for a build that was locked, 1 for another build of a locked release, and 2 for any other."""
        key = candidate.build.key
        return 0 if key in self.builds else 1 if any(key[:2] == old[:2] for old in self.builds) else 2


def resolve(matrix: Matrix, request: Request, host: Host, earlier: Earlier | None = None) -> Plan | None:
    """Choose the best builds and Python for a host. Return None if there are none; `advice.no_answer` says why."""
    options: list[Iterable[Candidate]] = []
    for wanted in request.frameworks:
        builds = usable(matrix, request, wanted, host)
        if earlier:
            options.append(sorted(builds, key=earlier.distance))
        else:
            # The first framework's builds are gone through once, the others' for each of those.
            options.append(list(builds) if options else builds)
    choices = first_combination(matrix, request, host, options)
    if not choices and len(options) > 1 and request != request.indifferent():
        # The builds that the packages wish for may not go together where others do.
        return resolve(matrix, request.indifferent(), host, earlier)
    return plan_of(matrix, request, [host], choices, earlier) if choices else None


def first_combination(
    matrix: Matrix, request: Request, host: Host, options: Sequence[Iterable[Candidate]]
) -> tuple[Candidate, ...] | None:
    """Return the best builds, one of each framework, that share a CUDA, a cuDNN and a Python, or None.

    `options` has each framework's builds, best first.
    """
    return next(_combinations(options, (), partial(_together, matrix, request, host)), None)


def plan_of(
    matrix: Matrix, request: Request, hosts: Sequence[Host], choices: tuple[Candidate, ...], earlier: Earlier | None
) -> Plan:
    """Complete the chosen builds with a Python: the one asked for, else the one locked before, else the default."""
    shared = shared_pythons(choices)
    pythons = {p for p in shared if all(_works_with(p, matrix, request, host, choices) for host in hosts)} or shared
    default = default_python(matrix, pythons, request.exclude_newer)
    return Plan(request.python or (earlier.python if earlier and earlier.python in pythons else default), choices)


def _works_with(python: Version, matrix: Matrix, request: Request, host: Host, choices: Sequence[Candidate]) -> bool:
    judgements = (judge_for(request, matrix, each.build, host, each.cudnn, python) for each in choices)
    return all(
        judgement.acceptable(request.allow) and len(judgement.source_builds) <= len(choice.judgement.source_builds)
        for judgement, choice in zip(judgements, choices, strict=True)
    )


def shared_pythons(choices: Sequence[Candidate]) -> set[Version]:
    """Return the Python versions that all of these builds exist for."""
    return set.intersection(*(set(choice.build.pythons) for choice in choices))


def _combinations(
    options: Sequence[Iterable[Candidate]], chosen: tuple[Candidate, ...], join: _Join
) -> Iterator[tuple[Candidate, ...]]:
    if not options:
        yield chosen
        return
    for candidate in options[0]:
        if shared_pythons([*chosen, candidate]) and (joined := join((*chosen, candidate))):
            yield from _combinations(options[1:], joined, join)


def _together(
    matrix: Matrix, request: Request, host: Host, choices: tuple[Candidate, ...]
) -> tuple[Candidate, ...] | None:
    """Give the choices one CUDA and one cuDNN, since a process loads only one of each, or return None."""
    cudas = [choice.build.cuda for choice in choices if choice.build.cuda]
    if len(cudas) < 2:
        return choices
    # A build with open-ended dependencies takes any later CUDA of its major version; the others have their own.
    fixed = {choice.build.cuda for choice in choices if choice.build.runtime != "open"}
    if len({cuda.major for cuda in cudas}) > 1 or not fixed <= {max(cudas)}:
        return None
    for series in sorted({minor(choice.cudnn) for choice in choices if choice.cudnn}, reverse=True):
        joined = tuple(assess(matrix, request, choice.build, host, series) for choice in choices)
        if all(c.cudnn and minor(c.cudnn) == series and c.judgement.acceptable(request.allow) for c in joined):
            return joined
    return None


def rejections(matrix: Matrix, request: Request, host: Host, plan: Plan | None) -> list[tuple[Candidate, str]]:
    """Return every build that lost, with the reason. Releases older than the chosen one are left out."""
    lost = []
    for index, wanted in enumerate(request.frameworks):
        winner = plan.choices[index] if plan else None
        for candidate in candidates(matrix, request, wanted, host):
            is_older = winner and candidate.build.version < winner.build.version and not winner.is_late
            if is_older or (winner and candidate.build == winner.build):
                continue
            lost.append((candidate, _why_not(candidate, winner, request, host)))
    return lost


def _why_not(loser: Candidate, winner: Candidate | None, request: Request, host: Host) -> str:
    if not loser.judgement.acceptable(request.allow):
        return " ".join(finding.message for finding in loser.judgement.objections)
    if winner and rank(winner, host) < rank(loser, host):
        places = zip(PREFERENCES, rank(winner, host), rank(loser, host), strict=True)
        return f"It would do, but envbuild prefers {next(why for why, won, lost in places if won != lost)}."
    return "It would do alone, but shares no CUDA, cuDNN and Python with the other framework's build."


def avoided(matrix: Matrix, request: Request, host: Host, plan: Plan) -> list[tuple[Candidate, Finding]]:
    """Return the newer releases that would have been chosen but for the other packages, each with the reason."""
    found: dict[object, tuple[Candidate, Finding]] = {}
    bare = replace(request, packages={}, published={}, ties=())
    for wanted, winner in zip(request.frameworks, plan.choices, strict=True):
        newer = takewhile(partial(_is_newer, winner), candidates(matrix, request, wanted, host))
        for loser in newer if request != bare else ():
            lost = not loser.judgement.acceptable(request.allow)
            if lost and assess(matrix, bare, loser.build, host).judgement.acceptable(request.allow):
                found.setdefault(loser.build.key[:2], (loser, loser.judgement.objections[0]))
    return list(found.values())


def objecting_ties(matrix: Matrix, request: Request, host: Host) -> set[str]:
    """Return the packages whose ties rule out the builds that would be chosen but for them."""
    plan = resolve(matrix, replace(request, ties=()), host) if request.ties else None
    return {
        tie.name
        for choice in (plan.choices if plan else ())
        for tie in request.ties
        if not Judgement(tuple(judge_ties(matrix, [tie], choice.build, host, request.python))).acceptable(request.allow)
    }


def _is_newer(one: Candidate, other: Candidate) -> bool:
    return other.build.version > one.build.version and not other.is_late


def servable(matrix: Matrix, request: Request, host: Host) -> Host:
    """Return the host itself, or where only that has an answer, a container on it with an older system."""
    older = [replace(host, glibc=base.glibc) for base in matrix.bases[1:] if host.glibc and base.glibc < host.glibc]
    if not older or resolve(matrix, request, host):
        return host
    return next((each for each in older if resolve(matrix, request, each)), host)
