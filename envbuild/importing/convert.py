"""Decides what becomes of each entry. Limits on one package add up, and where they conflict the earlier one stays."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch

from packaging.specifiers import SpecifierSet

from envbuild.compat.request import Wanted
from envbuild.importing.names import (
    PACKAGE_KINDS,
    companion_of,
    framework_of,
    implied_by,
    is_default,
    is_vendors,
    matches,
    name_of,
    pairs,
)
from envbuild.importing.pythons import Pythons, ends_before
from envbuild.importing.types import Entry, Found, Kind, Remark
from envbuild.importing.wheels import AFRESH, Wheels
from envbuild.matrix.types import Matrix
from envbuild.project import values
from envbuild.project.spec import Spec
from envbuild.redaction import redact, without_credentials


def convert(found: Found, matrix: Matrix) -> Spec:
    """Return the spec that the entries amount to, and record in `found` what was taken, dropped or changed."""
    entries = _without_superseded(_without_a_lone_lock(found.entries), matrix)
    required = [entry for entry in entries if not _is_spare(entry)]
    draft = _Draft(found, matrix, Wheels(found, matrix, Pythons(matrix), _beside_the_gpu(required, matrix)))
    # Each stage depends on what the earlier ones have brought.
    stages: tuple[dict[Kind, Callable[[Entry], str]], ...] = (
        {"index": draft.index, "links": draft.index},
        {"python": draft.python},
        {"wheel": draft.wheel, "carried": draft.wheel, "conda": draft.conda, "apt": draft.apt},
    )
    for takers in stages:
        for entry in (_as_python(entry) for entry in required):
            if entry.kind in takers:
                draft.take(entry, takers[entry.kind])
    has_framework = bool(draft.wheels.frameworks)
    for entry in filter(_is_spare, entries):
        draft.take(entry, draft.leave if has_framework else draft.spare)
    last = {"override": draft.wheels.override, "constraint": draft.wheels.constraint, "locked": draft.locked}
    for kind, taker in last.items():
        for entry in (entry for entry in required if entry.kind == kind):
            draft.take(entry, taker)
    if found.compiles:
        found.taken.append(Remark(found.compiles, "toolchain"))
    found.taken += [Remark(line, "programs") for line in found.programs]
    programs = tuple(dict.fromkeys(line.text for line in found.programs))
    return replace(draft.spec(), env=_variables(found), toolchain=True if found.compiles else None, programs=programs)


def _is_spare(entry: Entry) -> bool:
    return bool(entry.spare) or entry.kind == "optional"


def _without_a_lone_lock(entries: list[Entry]) -> list[Entry]:
    """A lock limits the packages that something else asks for. With nothing else, it is the list of packages."""
    if any(entry.kind in PACKAGE_KINDS and not _is_spare(entry) for entry in entries):
        return entries
    return [replace(e, kind="conda" if e.build else "wheel") if e.kind == "locked" else e for e in entries]


def _without_superseded(entries: list[Entry], matrix: Matrix) -> list[Entry]:
    names = {name_of(each, matrix) for each in entries if each.kind == "wheel" and not _is_spare(each)}
    reasons = {old: f"{new} installs the same files" for old, new in pairs(matrix, "superseded") if new in names}
    return [
        replace(each, spare=reasons.get(name_of(each, matrix), each.spare)) if each.kind == "wheel" else each
        for each in entries
    ]


def _as_python(entry: Entry) -> Entry:
    """Return conda's package `python` as a limit on Python, and any other entry as it is."""
    is_conda = entry.kind == "conda" or (entry.kind == "locked" and entry.build)
    if is_conda and values.conda_name(entry.value) == "python":
        return replace(entry, kind="python", value=_pip_limits(entry.value))
    return entry


def _pip_limits(spec: str) -> str:
    """Return the versions of a conda spec as pip writes them. For conda, =1.9 is any 1.9.x, and 1.9.1 is just that."""
    limits = spec[len(values.conda_name(spec)) :].strip().lower()
    return re.sub(r"^=(?=\d)", "==", re.sub(r"^=(\d+(\.\d+)?|[\d.]+(?=\.\*))(\.?\*)?$", r"==\1.*", limits))


def _beside_the_gpu(entries: list[Entry], matrix: Matrix) -> frozenset[str]:
    """Return the CPU-only distributions that are named beside some other framework, and no GPU build of their own."""
    names = {name_of(entry, matrix) for entry in entries if entry.kind in PACKAGE_KINDS}
    on_cpu = names.intersection(matrix.importing["cpu_only"])
    others = {framework_of(name, matrix) or implied_by(name, matrix) for name in names - on_cpu} - {None}
    return frozenset(name for name in on_cpu if others and framework_of(name, matrix) not in others)


def _variables(found: Found) -> dict[str, str]:
    variables = {}
    for line, name, value in found.variables:
        try:
            if redact(value) != value:
                raise ValueError("its value is an address with credentials; set it in your shell")
            variables[values.variable_name(name)] = values.one_line(value)
            found.taken.append(Remark(line, "env"))
        except ValueError as error:
            found.drop(line, str(error))
    return variables


@dataclass
class _Draft:
    """Each taker returns the key that its entry goes under, or raises ValueError with the reason for dropping it."""

    found: Found
    matrix: Matrix
    wheels: Wheels
    # By name, each with the entry that it is from.
    conda_packages: dict[str, tuple[str, Entry]] = field(default_factory=dict)
    apt_packages: list[str] = field(default_factory=list)
    indexes: list[str] = field(default_factory=list)

    def take(self, entry: Entry, taker: Callable[[Entry], str]) -> None:
        try:
            self.found.taken.append(Remark(entry.line, taker(entry)))
        except ValueError as error:
            self.found.drop(entry.line, str(error))

    def index(self, entry: Entry) -> str:
        if is_vendors(entry.value, self.matrix):
            raise ValueError("a vendor's index is chosen afresh, for your GPU")
        if entry.kind == "links":
            raise ValueError("--find-links is not supported; name the package's file as NAME @ ADDRESS")
        if is_default(entry.value):
            raise ValueError("it is the default index")
        self.indexes.append(without_credentials(values.web_address(entry.value)))
        if self.indexes[-1] != entry.value:
            reason = f"kept as {self.indexes[-1]}; put its credentials in .netrc or pip's settings"
            self.found.change(entry.line, reason)
        return "indexes"

    def python(self, entry: Entry) -> str:
        limits, (lowest, file) = entry.value, self.found.lowest_python or (None, "")
        if lowest and ends_before(limits, lowest):
            limits = f"=={lowest}.*"
            self.found.change(entry.line, f"Python {lowest} is taken, since {file} is not valid before it")
        self.wheels.pythons.narrow(limits)
        return "python"

    def wheel(self, entry: Entry) -> str:
        place, name = entry.only_from, name_of(entry, self.matrix)
        known = {each.rstrip("/") for each in self.indexes}
        if place and not (
            is_default(place)
            or is_vendors(place, self.matrix)
            or without_credentials(place).rstrip("/") in known
            or self.wheels.framework_of(name)
        ):
            self._withhold(entry, name)
        key = self.wheels.package(entry)
        if earlier := self.conda_packages.pop(name, None):
            self._as_wheel(earlier[1], "it is also named for pip, so it comes as a wheel")
        return key

    def _withhold(self, entry: Entry, name: str) -> None:
        """A namesake on another index may be anybody's, so the package is not asked for at all."""
        if entry.kind == "carried":
            self.wheels.overrides.append(f'{name}; sys_platform == "never"')
        place = without_credentials(entry.only_from) if "://" in entry.only_from else entry.only_from
        self.found.warnings.append(
            f"{name} is left out: it may come only from {place}. Add it as {name} @ ADDRESS or as a path, or add an "
            "index under `indexes`, which is then asked for every package."
        )
        raise ValueError(f"it may come only from {place}")

    def _as_wheel(self, entry: Entry, reason: str | None) -> str:
        text = name_of(entry, self.matrix) + _pip_limits(entry.value)
        try:
            key = self.wheels.package(Entry(entry.line, "wheel", text))
        except ValueError as error:
            if reason is None:
                raise
            key, reason = "packages", f"its version is not kept: {error}"
        if reason:
            self.found.change(entry.line, reason)
        return key

    def conda(self, entry: Entry) -> str:
        spec, rules = entry.value.lower(), self.matrix.importing
        name, on_pypi = values.conda_name(spec), name_of(entry, self.matrix)
        if framework_of(on_pypi, self.matrix) or companion_of(name, self.matrix):
            return self._as_wheel(entry, None)
        if matches(name, rules["nvidia"]) and name not in rules["used"]:
            raise ValueError(AFRESH)
        if on_pypi in self.matrix.extensions or matches(name, rules["on_a_framework"]):
            return self._as_wheel(entry, "taken as a wheel; from conda it would bring a second build of the framework")
        if on_pypi in self.wheels.names and name not in rules["kept"]:
            return self._as_wheel(entry, "it is also named for pip, so it comes as a wheel")
        if entry.only_from and not matches(entry.only_from, rules["channels"]):
            raise ValueError(f"it is from the channel {entry.only_from}, and conda packages come from conda-forge only")
        if name in rules["kept"]:
            spec = name if entry.build else spec
        elif matches(name, (*rules["tools"], *rules["system"])) or not re.search(r"^$|py|\*", entry.build):
            raise ValueError("it comes with what needs it; if you use it yourself, add it under conda")
        kept, _ = self.conda_packages.setdefault(on_pypi, (values.conda_package(spec, self.matrix), entry))
        if kept == name:
            self.conda_packages[on_pypi] = (spec, entry)
        elif spec not in (name, kept):
            raise ValueError(f"{kept} was named before")
        if entry.only_from not in ("", "conda-forge"):
            self.found.change(entry.line, f"taken from conda-forge, in place of the channel {entry.only_from}")
        return "conda"

    def apt(self, entry: Entry) -> str:
        name = re.split("[=:]", entry.value)[0].lower()
        if tool := next((tool for pattern, tool in pairs(self.matrix, "apt_tools") if fnmatch(name, pattern)), None):
            self.found.change(entry.line, f"kept as conda-forge's {tool}, which both back ends can install")
            self.conda_packages.setdefault(tool, (tool, replace(entry, kind="conda", value=tool)))
            return "conda"
        if matches(name, self.matrix.importing["apt_supplied"]):
            raise ValueError(
                "envbuild brings its own Python, compilers and libraries; if you need it, add it under apt"
            )
        self.apt_packages.append(values.apt_package(name))
        if name != entry.value.lower():
            self.found.change(entry.line, f"kept as {name}, since the base image may be another")
        return "apt"

    def leave(self, entry: Entry) -> str:
        if entry.kind in PACKAGE_KINDS and entry.value in self.wheels.packages:
            return "packages"
        raise ValueError(entry.spare or "it is in an extra or a group; if you need it, add it under packages")

    def spare(self, entry: Entry) -> str:
        """Projects often leave the framework to an extra, one for each device."""
        name = self.wheels.framework_of(name_of(entry, self.matrix)) if entry.kind in PACKAGE_KINDS else None
        if not name or self.wheels.frameworks.keys() - {name}:
            return self.leave(entry)
        return self.conda(entry) if entry.kind == "conda" else self.wheel(entry)

    def locked(self, entry: Entry) -> str:
        name = name_of(replace(entry, kind="conda") if entry.build else entry, self.matrix)
        if name == "python":
            return "python"
        if entry.build and name in self.conda_packages:
            self.conda_packages[name] = (values.conda_package(entry.value, self.matrix), entry)
            return "conda"
        if entry.build and not (name in self.wheels.names or self.wheels.framework_of(name)):
            raise ValueError("it comes with what needs it")
        return self.wheels.constraint(replace(entry, value=name + _pip_limits(entry.value)) if entry.build else entry)

    def spec(self) -> Spec:
        wheels = self.wheels
        implied = (implied_by(name, self.matrix) for name in wheels.names)
        frameworks = dict.fromkeys(filter(None, implied), SpecifierSet()) | wheels.frameworks
        wanted = tuple(Wanted(name, _tidied(frameworks[name])) for name in self.matrix.frameworks if name in frameworks)
        return Spec(
            frameworks=wanted,
            python=wheels.pythons.choice(wanted),
            packages=wheels.packages,
            conda=tuple(text for text, _ in self.conda_packages.values()),
            apt=tuple(dict.fromkeys(self.apt_packages)),
            indexes=tuple(dict.fromkeys(self.indexes)),
            constraints=tuple(map(str, wheels.constraints.values())),
            overrides=tuple(dict.fromkeys(wheels.overrides)),
        )


def _tidied(limits: SpecifierSet) -> str:
    """Return limits as text, with the lower bound first, or a pin alone."""
    texts = sorted(map(str, limits), key=lambda text: (text.startswith("<"), text))
    return next((text for text in texts if re.fullmatch(r"==[\d.]+", text)), ",".join(texts))
