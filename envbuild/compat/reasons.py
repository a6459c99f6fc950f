"""Says why a release was chosen: what ruled out the newer ones."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import date
from itertools import groupby, takewhile

from packaging.version import Version

from envbuild.compat.candidates import Candidate, candidates, releases_for
from envbuild.compat.dates import is_late, release_day
from envbuild.compat.request import Request, Wanted
from envbuild.host.types import Host
from envbuild.matrix.types import Matrix

_MOST_REASONS = 2


def why_chosen(matrix: Matrix, request: Request, host: Host, chosen: Mapping[str, Version]) -> list[str]:
    """Return a line for each thing that kept a framework from a newer release than `chosen` has for it."""
    wanted = [each for each in request.frameworks if each.name in chosen]
    return [line for each in wanted for line in _reasons(matrix, request, host, each, chosen[each.name])]


def _reasons(matrix: Matrix, request: Request, host: Host, wanted: Wanted, chosen: Version) -> Iterator[str]:
    day, released = request.exclude_newer, release_day(matrix.frameworks[wanted.name], chosen)
    if day and released and released > day:
        yield from _why_later(matrix, request, host, wanted, chosen)
        return
    if day and any(each.version > chosen and is_late(matrix, each, day) for each in releases_for(matrix, wanted, host)):
        newest = _newest_on(matrix, day, host, wanted) or chosen
        matching = f" that matched {wanted}" if wanted.releases else ""
        yield f"{wanted.name} {newest} was the newest release{matching} on {day}"
        if chosen >= newest:
            return
    newer = takewhile(lambda each: each.build.version > chosen, candidates(matrix, request, wanted, host))
    closest = [min(builds, key=_distance) for _, builds in groupby(newer, key=lambda each: each.build.version)]
    if not closest:
        is_limited = any(each.version > chosen for each in releases_for(matrix, Wanted(wanted.name), host))
        kind = "a GPU build" if host.gpus else "a CPU build"
        limit = f"matches {wanted}" if is_limited else f"has {kind} for {host.os} on {host.arch}"
        yield f"{wanted.name} {chosen} is the newest release that {limit}" + ("" if host.gpus else "; no GPU is in use")
        return

    def cause(candidate: Candidate) -> str | None:
        return None if candidate.judgement.acceptable(request.allow) else candidate.judgement.objections[0].code

    runs = [list(run) for _, run in groupby(reversed(closest), key=cause)]
    for index, run in enumerate(runs[:_MOST_REASONS]):
        first, last = run[0].build, run[-1].build
        later = "" if first is last else " and later" if index == len(runs) - 1 else f" to {last.version}"
        if cause(run[0]):
            yield f"not {wanted.name} {first.version}{later}: {run[0].judgement.objections[0].message}"
        else:
            yield f"not {wanted.name} {first.version}{later}: {_others(request)}"


def _newest_on(matrix: Matrix, day: date, host: Host, wanted: Wanted) -> Version | None:
    builds = releases_for(matrix, wanted, host)
    return max((each.version for each in builds if not is_late(matrix, each, day)), default=None)


def _why_later(matrix: Matrix, request: Request, host: Host, wanted: Wanted, chosen: Version) -> Iterator[str]:
    """Yield why a release is taken that came out after the request's date, and what rules out the one before it."""
    lead = f"{wanted.name} {chosen} came out after {request.exclude_newer}"
    older = list(candidates(matrix, request, wanted.narrowed(f"<{chosen}"), host))
    if not older:
        yield f"{lead}; it is the oldest known release" + (f" that matches {wanted}" if wanted.releases else "")
        return
    last = max(each.build.version for each in older)
    best = min((each for each in older if each.build.version == last), key=_distance)
    is_fit = best.judgement.acceptable(request.allow)
    yield f"{lead}; it is the oldest release that will do"
    yield f"not {wanted.name} {last}: {_others(request) if is_fit else best.judgement.objections[0].message}"


def _distance(candidate: Candidate) -> tuple[bool, int]:
    """Return how far a build is from working.

    A build that was asked for and came closest to working says the most about its release.
    """
    objections = candidate.judgement.objections
    return any(each.code == "not-requested" for each in objections), len(objections)


def _others(request: Request) -> str:
    if len(request.frameworks) > 1:
        return "It would do alone, but not beside the other framework and the packages."
    return "It would do alone, but the packages, another target or the earlier lock hold it back."
