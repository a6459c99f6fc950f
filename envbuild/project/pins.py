"""The limits on versions in a project, wherever they are written, and what `--nearest` has done to them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Literal

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from envbuild.matrix.types import Matrix
from envbuild.project.origins import parse_origin
from envbuild.project.spec import Spec
from envbuild.project.values import conda_name, parse_requirement
from envbuild.versions import normal_name

ListKey = Literal["packages", "conda", "overrides", "constraints"]
_LISTS: tuple[ListKey, ...] = ("packages", "conda", "overrides", "constraints")


@dataclass(frozen=True)
class Move:
    """One change that `--nearest` has made to envbuild.yaml. `before` is None where it has added a limit."""

    # The key of envbuild.yaml.
    key: str
    name: str
    before: str | None
    after: str
    reason: str

    def to_json(self) -> dict[str, str | None]:
        """Return the move as `--json` has it."""
        return asdict(self)

    def __str__(self) -> str:
        lead = "" if self.key in ("frameworks", "packages") else f"{self.key}: "
        return f"{lead}{self.before} -> {self.after}" if self.before else lead + self.after


@dataclass(frozen=True)
class Repinned:
    """The version that a package's pins move to, and why they cannot stay."""

    version: str
    reason: str


@dataclass(frozen=True)
class RuledOut:
    """The releases of a package that a solver would take and that do not work, and why."""

    versions: frozenset[str]
    reason: str


@dataclass(frozen=True)
class Pin:
    """An entry of a list in envbuild.yaml that limits a package's versions."""

    key: ListKey
    # The wheel's, even for a conda package.
    name: str
    text: str

    @property
    def names(self) -> set[str]:
        """What a solver may call the package."""
        return {self.name, normal_name(conda_name(self.text))} if self.key == "conda" else {self.name}

    @property
    def limits(self) -> str:
        """The versions that it allows, as it has them."""
        if self.key == "conda":
            return self.text[len(conda_name(self.text)) :].strip()
        return str(parse_requirement(self.text).specifier)

    @property
    def specifier(self) -> SpecifierSet | None:
        """The versions that it allows, or None for limits that only conda can read."""
        limits = self.limits
        if self.key == "conda":
            limits = re.sub(r"^=?(\d[\d.]*?)(\.?\*)?$", r"==\1.*", limits.replace("= ", "="))
        try:
            return SpecifierSet(limits)
        except InvalidSpecifier:
            return None

    def allows(self, version: str) -> bool:
        """Tell whether it is known to allow a version that names no variant."""
        specifier = self.specifier
        return specifier is not None and specifier.contains(version, prereleases=True)

    def holds_in(self, environment: Mapping[str, str]) -> bool:
        """Tell whether it counts where markers have these values."""
        marker = None if self.key == "conda" else parse_requirement(self.text).marker
        return not marker or marker.evaluate(dict(environment))

    def limited_to(self, limits: str) -> str:
        """Return the entry with other limits, or none. Its extras and its marker stay."""
        if self.key == "conda":
            return conda_name(self.text) + limits
        name = re.match(r"[\w.-]+(\s*\[[^]]*\])?", self.text)
        marker = self.text.partition(";")[2]
        return f"{name[0] if name else self.name}{limits}{';' * bool(marker)}{marker}"

    def moved_to(self, version: str) -> str:
        """Return the entry for a version that it does not allow. A range stays one, and ends at that version."""
        specifier = self.specifier
        if specifier is None or any(each.operator in ("==", "===", "~=") for each in specifier):
            return self.limited_to(("=" if self.key == "conda" and "==" not in self.limits else "==") + version)
        kept = [str(each) for each in specifier if each.contains(version, prereleases=True)]
        ends = {each.operator[0] + "=" + version for each in specifier if str(each) not in kept} - {f"!={version}"}
        return self.limited_to(",".join(sorted([*kept, *ends], reverse=True)))


def pins_of(spec: Spec, matrix: Matrix) -> list[Pin]:
    """Return the entries that limit a version, those of the packages that are asked for first."""
    pins = []
    for key in _LISTS:
        for text in getattr(spec, key):
            if key == "conda":
                name = matrix.wheel_names.get(conda_name(text), conda_name(text))
            elif parse_origin(text):
                continue
            else:
                name = parse_requirement(text).name
            pins.append(Pin(key, normal_name(name), text))
    return [pin for pin in pins if pin.limits]


def has_other_pins(spec: Spec, matrix: Matrix) -> bool:
    """Tell whether a project has pins that the matrices cannot judge. A git or local package may have its own."""

    def is_judged(pin: Pin) -> bool:
        is_known = pin.name in matrix.extensions and pin.name in spec.request.published
        return is_known and any(pin.allows(str(wheel.version)) for wheel in matrix.extensions[pin.name].wheels)

    return bool(spec.origins) or not all(pin.key == "packages" and is_judged(pin) for pin in pins_of(spec, matrix))


def rewritten(spec: Spec, changes: Iterable[tuple[Pin, str]]) -> Spec:
    """Return the spec with these entries in place of the pins."""
    for pin, text in changes:
        entries = tuple(text if each == pin.text else each for each in getattr(spec, pin.key))
        spec = replace(spec, **{pin.key: entries})  # type: ignore[arg-type]
    return spec
