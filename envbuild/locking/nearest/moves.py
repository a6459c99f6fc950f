"""Writes the outcome of a search into a spec, and lists each change with its reason."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from envbuild.compat.nearest import Landing, why_not_with
from envbuild.compat.request import Request
from envbuild.matrix.types import Matrix
from envbuild.project.pins import Move, Pin, Repinned, RuledOut, pins_of, rewritten
from envbuild.project.spec import Spec
from envbuild.versions import minor, starts_with


def with_versions(
    matrix: Matrix, spec: Spec, repinned: Mapping[str, Repinned], inner: Sequence[tuple[str, Pin]]
) -> tuple[Spec, list[Move]]:
    """Return the spec with each pin that bars one of these versions moved to it.

    `inner` has the pins in git and local packages, each with its package's name. An override takes their place.
    """
    pins = pins_of(spec, matrix)
    overridden = {pin.name for pin in pins if pin.key == "overrides"}

    def bars(pin: Pin) -> bool:
        is_in_force = pin.key != "packages" or pin.name not in overridden
        return pin.name in repinned and is_in_force and not pin.allows(repinned[pin.name].version)

    changes = [(pin, pin.moved_to(repinned[pin.name].version)) for pin in filter(bars, pins)]
    moves = [Move(pin.key, pin.name, pin.text, text, repinned[pin.name].reason) for pin, text in changes]
    added: dict[str, Move] = {}
    for owner, pin in inner:
        if bars(pin):
            new = repinned[pin.name]
            reason = f"{owner} itself requires {pin.text}. {new.reason}"
            added.setdefault(pin.name, Move("overrides", pin.name, None, pin.limited_to(f"=={new.version}"), reason))
    spec = rewritten(spec, changes)
    overrides = (*spec.overrides, *(move.after for move in added.values()))
    return replace(spec, overrides=overrides), [*moves, *added.values()]


def with_limits(
    matrix: Matrix, spec: Spec, repinned: Mapping[str, Repinned], ruled_out: Mapping[str, RuledOut]
) -> tuple[Spec, list[Move]]:
    """Return the spec with a constraint on each package that could still get a release which is ruled out."""
    pins, moves = pins_of(spec, matrix), []
    for name in sorted(ruled_out.keys() & repinned.keys()):
        if any(all(pin.allows(each) for pin in pins if pin.name == name) for each in ruled_out[name].versions):
            moves.append(Move("constraints", name, None, f"{name}=={repinned[name].version}", repinned[name].reason))
    return replace(spec, constraints=(*spec.constraints, *(move.after for move in moves))), moves


def following_frameworks(matrix: Matrix, landing: Landing) -> dict[str, Repinned]:
    """Return the version that each wheel of the frameworks has, for the pins that name one."""
    return {
        name: Repinned(str(release), f"It goes with {framework} {release}.")
        for framework, release in landing.releases.items()
        for name in {framework, *matrix.frameworks[framework].wheels}
    }


def with_request(spec: Spec, request: Request) -> Spec:
    """Return the spec with a request's frameworks, Python, CUDA and sources."""
    return replace(
        spec, frameworks=request.frameworks, python=request.python, cuda=request.cuda, sources=request.sources
    )


def request_moves(matrix: Matrix, old: Spec, new: Spec, landing: Landing, reasons: Mapping[str, str]) -> Iterator[Move]:
    """Yield the changes to the frameworks, Python, CUDA and sources. `reasons` has why closer builds would not do."""
    builds = str(landing)
    general = next(filter(None, reasons.values()), f"It leads to {builds}.")
    for before, after in zip(old.frameworks, new.frameworks, strict=True):
        if before != after:
            yield Move("frameworks", before.name, str(before), str(after), reasons.get(before.name) or general)
    if old.python != new.python:
        if not old.python:
            reason = "The pins have a solution with it, and wheels for it."
        elif minor(old.python) == new.python:
            reason = f"Python {old.python} cannot be had beside these packages."
        else:
            unsolved = f"The packages have no solution with Python {old.python}."
            reason = why_not_with(matrix, landing, old.python) or unsolved
        if old.frameworks == new.frameworks:
            # No other move says why this build is taken.
            reason = " ".join([*dict.fromkeys(filter(None, reasons.values())), reason])
        yield Move("python", "python", str(old.python or "") or None, str(new.python), reason)
    if old.cuda != new.cuda:
        has_it = old.cuda and any(build.cuda and starts_with(build.cuda, old.cuda) for build in landing.builds)
        reason = general if has_it or not old.cuda else f"The closest build that will do is {builds}."
        yield Move("cuda", "cuda", str(old.cuda or "") or None, str(new.cuda), reason)
    if old.sources != new.sources:
        reason = general if old.frameworks == new.frameworks else f"It leads to {builds}."
        yield Move("sources", "sources", ", ".join(old.sources) or None, ", ".join(new.sources), reason)
