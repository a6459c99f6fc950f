"""Decides what becomes of each entry: the framework's release stays, and what ties it to one CUDA goes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatch
from urllib.parse import unquote, urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version
from pypi_simple import PYPI_SIMPLE_ENDPOINT

from envbuild.compat.request import Wanted, framework_named
from envbuild.importing.types import Entry, Found, Kind
from envbuild.matrix.types import Matrix
from envbuild.project import values
from envbuild.project.origins import parse_origin
from envbuild.project.spec import Spec
from envbuild.redaction import redact, without_credentials
from envbuild.versions import satisfiable

_AFRESH = "it is chosen afresh, for your GPU"


class _Dropped(ValueError):
    """An entry is left out, for the reason that is this error's text."""


def convert(found: Found, matrix: Matrix) -> Spec:
    """Return the spec that a file's entries amount to, and record in `found` what was dropped or changed."""
    draft = _Draft(found, matrix)
    takers: dict[Kind, Callable[[Entry], None]] = {
        "index": draft.index,
        "links": draft.index,
        "python": draft.python,
        "wheel": draft.wheel,
        "conda": draft.conda,
        # These depend on what the others have brought.
        "optional": draft.optional,
        "constraint": draft.constraint,
    }
    for kind, take in takers.items():
        for entry in (entry for entry in found.entries if entry.kind == kind):
            try:
                take(entry)
            except ValueError as error:
                found.drop(entry.line, str(error))
    variables = {}
    for line, name, value in found.variables:
        try:
            if redact(value) != value:
                raise _Dropped("its value is an address with credentials; set it in your shell")
            variables[values.variable_name(name)] = values.one_line(value)
        except ValueError as error:
            found.drop(line, str(error))
    return draft.spec(variables)


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _requirement(text: str) -> Requirement:
    if file := re.fullmatch(r"https?://\S+/([\w.]+)-[^/]+\.whl(#\S*)?", text):
        text = f"{file[1]} @ {text}"
    try:
        # Only a name and a version are the same in any letter case.
        requirement = Requirement(text if "@" in text else re.sub(r"^[^;]*", lambda m: m[0].lower(), text))
    except InvalidRequirement:
        raise _Dropped("it is not a requirement") from None
    requirement.name = canonicalize_name(requirement.name)
    return requirement


def _without_variant(requirement: Requirement, suffix: str) -> SpecifierSet:
    limits = str(requirement.specifier)
    if requirement.url:
        file = re.search(r"-(\d[^-/]*)-[^/]*\.whl", unquote(requirement.url))
        limits = f"=={file[1]}" if file else ""
    return SpecifierSet(re.sub(suffix, "", limits).replace("===", "=="))


@dataclass
class _Draft:
    found: Found
    matrix: Matrix
    frameworks: dict[str, SpecifierSet] = field(default_factory=dict)
    # By name and marker.
    requirements: dict[tuple[str, str], Requirement] = field(default_factory=dict)
    origins: list[str] = field(default_factory=list)
    conda_packages: dict[str, str] = field(default_factory=dict)
    indexes: list[str] = field(default_factory=list)
    pythons: SpecifierSet = field(default_factory=SpecifierSet)

    def index(self, entry: Entry) -> None:
        def site(url: str) -> str:
            return (urlsplit(without_credentials(url)).hostname or "").removeprefix("www.")

        pages = {build.page for each in self.matrix.frameworks.values() for build in each.builds if build.page}
        if site(entry.value) in set(map(site, pages)) or re.search(r"/cu\d{2,3}/?$", entry.value):
            raise _Dropped("a vendor's index is chosen afresh, for your GPU")
        if entry.kind == "links":
            raise _Dropped("--find-links is not supported; name the package's file as NAME @ ADDRESS")
        if site(entry.value) == site(PYPI_SIMPLE_ENDPOINT):
            raise _Dropped("it is the default index")
        self.indexes.append(without_credentials(values.web_address(entry.value)))
        if self.indexes[-1] != entry.value:
            self.found.change(
                entry.line, f"kept as {self.indexes[-1]}; put its credentials in .netrc or pip's settings"
            )

    def python(self, entry: Entry) -> None:
        self.pythons &= SpecifierSet(re.sub(r"(==|>=|~=)\s*(3\.\d+)\.[\w*]+", _to_minor, entry.value))

    def _framework_of(self, name: str) -> str | None:
        owners = (each.name for each in self.matrix.frameworks.values() if name in each.wheels)
        return framework_named(name, self.matrix) or next(owners, None)

    def framework(self, entry: Entry, name: str, requirement: Requirement) -> None:
        if requirement.marker and not self._holds(requirement):
            raise _Dropped("its marker is for another system or Python")
        limits = _without_variant(requirement, r"\+[\w.]+|(?<=\d)\.?(post|dev|rc|a|b)\d+")
        # For pip, 2.1 is 2.1.0.
        limits = SpecifierSet(re.sub(r"(==\d+\.\d+)(?=,|$)", r"\1.0", str(limits)))
        if limits == SpecifierSet("==0.0.0"):
            limits = SpecifierSet()
            self.found.change(entry.line, "a development build has no release, so any is taken")
        earlier = self.frameworks.get(name, SpecifierSet())
        if not satisfiable(earlier & limits):
            raise _Dropped(f"{name}{earlier} was named before")
        self.frameworks[name] = earlier & limits
        if requirement.url or re.search(r"\+|post|rc|dev", str(requirement.specifier)):
            self.found.change(entry.line, f"kept as {name}{limits}; its CUDA variant is chosen afresh")

    def _holds(self, requirement: Requirement) -> bool:
        """Tell whether a marker holds on this machine, with the newest Python that the file allows."""
        assert requirement.marker
        python = max(self._pythons(), default=self.matrix.preferred_python)
        return requirement.marker.evaluate({"python_version": str(python), "python_full_version": f"{python}.0"})

    def _pythons(self) -> list[Version]:
        every = (Version(f"3.{minor}") for minor in range(6, self.matrix.preferred_python.minor + 1))
        return [python for python in every if python in self.pythons]

    def wheel(self, entry: Entry) -> None:
        if origin := parse_origin(entry.value):
            file = re.search(r"([\w.]+)-(\d[^-/]*)-[^/]*\.whl$", origin.place)
            if name := self._framework_of(origin.name or (canonicalize_name(file[1]) if file else "")):
                self.found.change(entry.line, "a published build is chosen in its place")
                self.framework(entry, name, Requirement(f"{name}=={file[2]}" if file else name))
            else:
                self.origins.append(values.package(entry.value, self.matrix))
            return
        requirement, rules = _requirement(entry.value), self.matrix.importing
        if name := self._framework_of(requirement.name):
            self.framework(entry, name, requirement)
            return
        if _matches(requirement.name, rules["nvidia"]):
            raise _Dropped(_AFRESH)
        if _matches(requirement.name, rules["tools"]):
            raise _Dropped("it is part of every environment, or a leftover of pip's")
        if requirement.name == "sklearn":
            requirement = Requirement("scikit-learn")
            self.found.change(entry.line, "kept as scikit-learn, which it only points to")
        if self._companion_of(requirement.name) or "+" in str(requirement.specifier):
            limits = _without_variant(requirement, r"\+[\w.]+")
            if requirement.url or limits != requirement.specifier:
                requirement.url, requirement.specifier = None, limits
                self.found.change(entry.line, f"kept as {requirement}; its CUDA variant is chosen afresh")
        if _matches(requirement.name, rules["windows"]) and not requirement.marker:
            requirement.marker = Requirement('x; sys_platform == "win32"').marker
        values.package(str(requirement), self.matrix)
        kept = self.requirements.setdefault((requirement.name, str(requirement.marker)), requirement)
        if kept is not requirement and not self._narrow(kept, requirement):
            raise _Dropped(f"{kept} was named before")

    @staticmethod
    def _narrow(kept: Requirement, other: Requirement) -> bool:
        if kept.url or other.url or not satisfiable(kept.specifier & other.specifier):
            return kept == other
        kept.specifier &= other.specifier
        kept.extras |= other.extras
        return True

    def _companion_of(self, name: str) -> str | None:
        return next((each.name for each in self.matrix.frameworks.values() if name in each.companions), None)

    def conda(self, entry: Entry) -> None:
        spec, rules = entry.value.lower(), self.matrix.importing
        name = values.conda_name(spec)
        # For conda, =1.9 is any 1.9.x, and 1.9.1 has no further part.
        limits = re.sub(r"^=(\d+(\.\d+)?)(\.?\*)?$", r"==\1.*", spec[len(name) :].strip())
        limits = re.sub(r"^=(?=\d)", "==", limits)
        if name == "python":
            self.python(Entry(entry.line, "python", limits))
        elif self._framework_of(name) or self._companion_of(name):
            # As conda packages they would bring a second build of the framework.
            self.wheel(Entry(entry.line, "wheel", name + limits))
        elif _matches(name, rules["nvidia"]):
            raise _Dropped(_AFRESH)
        elif name in rules["kept"]:
            self.conda_packages[name] = name if entry.build else values.conda_package(spec, self.matrix)
        elif _matches(name, (*rules["tools"], *rules["system"])) or not re.search(r"^$|py|\*", entry.build):
            raise _Dropped("it comes with what needs it; if you use it yourself, add it under conda")
        else:
            self.conda_packages[name] = values.conda_package(spec, self.matrix)

    def optional(self, entry: Entry) -> None:
        """Projects often leave the framework to an extra, one for each device."""
        name = self._framework_of(canonicalize_name(re.split(r"[^\w.-]", entry.value)[0]))
        required = any(
            e.kind == "wheel" and self._framework_of(re.split(r"[^\w.-]", e.value)[0]) for e in self.found.entries
        )
        if not name or required or self.frameworks.keys() - {name}:
            raise _Dropped("it is in an extra or a group; if you need it, add it under packages")
        self.wheel(entry)

    def constraint(self, entry: Entry) -> None:
        limit = _requirement(entry.value)
        name = self._framework_of(limit.name)
        named = [kept for (key, _), kept in self.requirements.items() if key == limit.name]
        if name and name in self.frameworks:
            self.framework(entry, name, limit)
        elif not named or limit.marker:
            raise _Dropped("a constraint is kept only for a package that is asked for, and without a marker")
        elif not all(self._narrow(kept, limit) for kept in named):
            raise _Dropped(f"{named[0]} was named before")

    def spec(self, variables: dict[str, str]) -> Spec:
        names = [name for name, _ in self.requirements]
        implied = [self._companion_of(name) or self._toolkit_of(name) for name in names]
        frameworks = dict.fromkeys(filter(None, implied), SpecifierSet()) | self.frameworks
        wanted = tuple(Wanted(name, _tidied(frameworks[name])) for name in self.matrix.frameworks if name in frameworks)
        return Spec(
            frameworks=wanted,
            python=self._python(wanted),
            packages=(*map(str, self.requirements.values()), *dict.fromkeys(self.origins)),
            conda=tuple(text for name, text in self.conda_packages.items() if canonicalize_name(name) not in names),
            indexes=tuple(dict.fromkeys(self.indexes)),
            env=variables,
        )

    def _toolkit_of(self, name: str) -> str | None:
        return next(
            (each for each in self.matrix.frameworks if name.startswith(each) and self._bounds(each, name)), None
        )

    def _bounds(self, framework: str, name: str) -> bool:
        return any(name in need.bounds for need in self.matrix.frameworks[framework].needs)

    def _python(self, frameworks: Iterable[Wanted]) -> Version | None:
        """Return the Python to ask for, or None where envbuild's own choice is within what the file allows."""
        offered = {Version(f"3.{minor}") for minor in range(6, 30)}
        for wanted in frameworks:
            builds = [b for b in self.matrix.frameworks[wanted.name].builds if b.version in wanted.specifier]
            offered &= {python for build in builds for python in build.pythons} or offered
        allowed = [python for python in offered if python in self.pythons]
        settled = [python for python in offered if python <= self.matrix.preferred_python]
        if not allowed:
            return next(iter(self._pythons()), None)
        if len(self._pythons()) > 1 and max(settled, default=None) in allowed:
            return None
        return max(set(allowed) & set(settled), default=min(allowed))


def _to_minor(match: re.Match[str]) -> str:
    return f">={match[2]}" if match[1] == ">=" else f"=={match[2]}.*"


def _tidied(limits: SpecifierSet) -> str:
    """Return limits as text, with the lower bound first, or a pin alone."""
    texts = sorted(map(str, limits), key=lambda text: (text.startswith("<"), text))
    return next((text for text in texts if re.fullmatch(r"==[\d.]+", text)), ",".join(texts))
