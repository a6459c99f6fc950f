"""Says where `overrides` undo something else in envbuild.yaml, which a solver does without a word."""

from __future__ import annotations

from collections.abc import Iterator

from envbuild.errors import InputError
from envbuild.locking.solvers import WheelTarget
from envbuild.matrix.types import Matrix
from envbuild.project.lock import Environment
from envbuild.project.pins import pins_of
from envbuild.project.spec import Spec
from envbuild.project.values import parse_requirement
from envbuild.versions import normal_name, satisfiable


def refuse_contradictions(spec: Spec) -> None:
    """Raise if an override and a constraint exclude each other. A solver would seek releases that need neither."""
    for override in (each for each in map(parse_requirement, spec.overrides) if not each.marker):
        for limit in (each for each in map(parse_requirement, spec.constraints) if not each.marker):
            is_same = normal_name(limit.name) == normal_name(override.name)
            if is_same and not satisfiable(limit.specifier & override.specifier):
                cause = f"envbuild.yaml has {override} under overrides and {limit} under constraints."
                raise InputError("bad-package", cause, "No version meets both. Change or remove one of them.")


def describe_overridden(spec: Spec, matrix: Matrix, environment: Environment) -> Iterator[str]:
    """Yield a warning for each package that an override has left out, or has kept from what `packages` asks."""
    markers = WheelTarget(environment.python, environment.platform, environment.glibc).markers
    locked = {each.name: each.version for each in environment.wheels}
    overrides = [(normal_name(each.name), each) for each in map(parse_requirement, spec.overrides)]
    holding = {name: each for name, each in overrides if not each.marker or each.marker.evaluate(markers)}
    for name, each in overrides:
        if name not in holding and "never" not in str(each.marker):
            other = "If it is needed there, add an override for the other case."
            yield f"The override `{each}` leaves {name} out on {environment.platform}, whatever needs it. {other}"
    for pin in pins_of(spec, matrix):
        version = locked.get(pin.name) if pin.key == "packages" and pin.name in holding else None
        if version and pin.holds_in(markers) and pin.specifier and not pin.specifier.contains(version, True):
            yield f"{pin.name} is {version}, not {pin.limits}, because envbuild.yaml overrides it: {holding[pin.name]}."
