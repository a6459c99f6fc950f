"""What becomes of a requirement: a framework's release stays, and what ties a package to one CUDA goes."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from envbuild.importing.names import companion_of, framework_of, matches, name_of
from envbuild.importing.pythons import Pythons
from envbuild.importing.types import Entry, Found
from envbuild.matrix.types import Matrix
from envbuild.project import values
from envbuild.project.origins import Origin, parse_origin
from envbuild.versions import satisfiable

AFRESH = "it is chosen afresh, for your GPU"
# A local version that names what a wheel was built for, as +cu118 and +cu122torch2.1 do. +corp.3 does not.
_VARIANT = r"\+(?:[\w.]*?(?<![a-z])(?:cu|cuda|torch|pt|rocm)\d|cpu)[\w.]*"


def parse(text: str) -> Requirement:
    """Read a requirement as people write it, or raise ValueError."""
    if file := re.fullmatch(r"https?://\S+/([\w.]+)-[^/]+\.whl(#\S*)?", text):
        text = f"{file[1]} @ {text}"
    elif egg := re.fullmatch(r"(https?://\S+)#egg=([\w.-]+)", text):
        text = f"{egg[2]} @ {egg[1]}"
    try:
        # Only a name and a version are the same in any letter case.
        requirement = Requirement(text if "@" in text else re.sub(r"^[^;]*", lambda m: m[0].lower(), text))
    except InvalidRequirement:
        raise ValueError("it is not a requirement") from None
    requirement.name = canonicalize_name(requirement.name)
    return requirement


def _without(requirement: Requirement, suffix: str) -> SpecifierSet:
    limits = str(requirement.specifier)
    if requirement.url:
        file = re.search(r"-(\d[^-/]*)-[^/]*\.whl", unquote(requirement.url))
        limits = f"=={file[1]}" if file else ""
    return SpecifierSet(re.sub(suffix, "", limits).replace("===", "=="))


def _both(first: SpecifierSet, second: SpecifierSet) -> SpecifierSet:
    """Return the limits of both, each of them once."""
    return SpecifierSet(",".join(dict.fromkeys(map(str, first & second))))


def _narrow(kept: Requirement, other: Requirement) -> bool:
    """Make `kept` as narrow as `other`, and return whether both can hold."""
    if kept.url or other.url or not satisfiable(kept.specifier & other.specifier):
        return kept == other
    both = _both(kept.specifier, other.specifier)
    pins = [each for each in both if each.operator == "==" and "*" not in each.version]
    kept.specifier = SpecifierSet(str(min(pins, key=str))) if pins else both
    kept.extras |= other.extras
    return True


@dataclass
class Wheels:
    """The frameworks and packages so far. Each method returns the key that its entry goes under, or raises why not."""

    found: Found
    matrix: Matrix
    pythons: Pythons
    # The CPU-only distributions that stay plain packages, since another framework has the GPU.
    beside: frozenset[str] = frozenset()
    frameworks: dict[str, SpecifierSet] = field(default_factory=dict)
    # By name and marker.
    requirements: dict[tuple[str, str], Requirement] = field(default_factory=dict)
    # Those of them that only the project's own metadata asks for, and that envbuild.yaml need not repeat.
    carried: set[tuple[str, str]] = field(default_factory=set)
    # By address.
    origins: dict[str, tuple[str, Origin]] = field(default_factory=dict)
    constraints: dict[tuple[str, str], Requirement] = field(default_factory=dict)
    overrides: list[str] = field(default_factory=list)

    @property
    def names(self) -> set[str]:
        """The names of the packages."""
        return {name for name, _ in (*self.requirements, *self.origins.values())}

    @property
    def packages(self) -> tuple[str, ...]:
        """The entries of `packages`. An address takes the place of the same package from an index."""
        from_addresses = {name for name, _ in self.origins.values()}
        listed = (each for key, each in self.requirements.items() if key not in self.carried)
        plain = (str(each) for each in listed if each.name not in from_addresses)
        return (*plain, *(str(origin) for _, origin in self.origins.values()))

    def framework_of(self, name: str) -> str | None:
        """Return the framework that a package is taken as."""
        return None if name in self.beside else framework_of(name, self.matrix)

    def package(self, entry: Entry) -> str:
        """Take a package."""
        python = re.search(r"-cp3(\d+)-cp3\w+-[^/]*\.whl$", entry.value)
        # A framework and its companions are chosen afresh, for any Python.
        if python and not (self.framework_of(own := name_of(entry, self.matrix)) or companion_of(own, self.matrix)):
            self.pythons.narrow(f"==3.{python[1]}.*")
        if origin := parse_origin(entry.value):
            return self._origin(entry, origin)
        requirement = parse(entry.value)
        if name := self.framework_of(requirement.name):
            return self._framework(entry, name, requirement)
        if entry.kind == "carried" and matches(requirement.name, self.matrix.importing["nvidia"]):
            return "with the project"
        requirement = self._portable(entry, requirement)
        values.package(str(requirement), self.matrix)
        key = (requirement.name, str(requirement.marker))
        is_new = key not in self.requirements
        kept = self.requirements.setdefault(key, requirement)
        if not is_new and not _narrow(kept, requirement):
            raise ValueError(f"{kept} was named before")
        # The choice of a build goes by the compiled packages that envbuild.yaml names, and an address is to be seen.
        if entry.kind != "carried" or requirement.url or requirement.name in self.matrix.extensions:
            self.carried.discard(key)
        elif is_new:
            self.carried.add(key)
        return "with the project" if key in self.carried else "packages"

    def _portable(self, entry: Entry, requirement: Requirement) -> Requirement:
        """Return a requirement without what ties it to one machine."""
        rules, name = self.matrix.importing, requirement.name
        if matches(name, rules["nvidia"]) and name not in rules["used"]:
            raise ValueError(AFRESH)
        is_installed_list = self.found.format.endswith(" list")
        if matches(name, rules["tools"]) and (name != "setuptools" or is_installed_list):
            raise ValueError("it is part of every environment, or a leftover of pip's")
        if name == "sklearn":
            requirement = Requirement("scikit-learn")
            self.found.change(entry.line, "kept as scikit-learn, which it only points to")
            # Its later releases refuse to be installed.
            self._override_carried(entry, "sklearn==0.0")
        is_companion = companion_of(name, self.matrix)
        if is_companion or re.search(_VARIANT, str(requirement.specifier)):
            limits = _without(requirement, r"\+[\w.]+")
            if requirement.url or limits != requirement.specifier:
                requirement.url, requirement.specifier = None, limits
                self.found.change(entry.line, f"kept as {requirement}; its CUDA variant is chosen afresh")
                self._override_carried(entry, str(requirement))
        if matches(name, rules["windows"]) and not requirement.marker:
            requirement.marker = Marker('sys_platform == "win32"')
        return requirement

    def _override_carried(self, entry: Entry, text: str) -> None:
        """What the project's own metadata asks for can be changed only by an override."""
        if entry.kind == "carried":
            self.overrides.append(text)

    def _origin(self, entry: Entry, origin: Origin) -> str:
        name = name_of(entry, self.matrix)
        if (origin.name or origin.place.endswith(".whl")) and (framework := self.framework_of(name)):
            file = re.search(r"-(\d[^-/]*)-[^/]*\.whl$", origin.place)
            self.found.change(entry.line, "a published build is chosen in its place")
            return self._framework(entry, framework, Requirement(f"{framework}=={file[1]}" if file else framework))
        values.package(entry.value, self.matrix)
        others = [each for key, (known, each) in self.origins.items() if known == name and key != origin.address]
        pinned = [each for each in self.requirements.values() if each.name == name and "==" in str(each.specifier)]
        if (origin.is_git or origin.name) and (earlier := [*others, *pinned]):
            raise ValueError(f"{earlier[0]} was named before")
        self.origins.setdefault(origin.address, (name, origin))
        return "packages"

    def _framework(self, entry: Entry, name: str, requirement: Requirement) -> str:
        if requirement.marker and not self._holds(requirement.marker):
            raise ValueError("its marker is for another system or Python")
        limits = _without(requirement, r"\+[\w.]+|(?<=\d)\.?(post|dev|rc|a|b)\d+")
        # For pip, 2.1 is 2.1.0.
        limits = SpecifierSet(re.sub(r"(==\d+\.\d+)(?=,|$)", r"\1.0", str(limits)))
        if limits == SpecifierSet("==0.0.0"):
            limits = SpecifierSet()
            self.found.change(entry.line, "a development build has no release, so any is taken")
        earlier = self.frameworks.get(name, SpecifierSet())
        if not satisfiable(earlier & limits):
            raise ValueError(f"{name}{earlier} was named before")
        self.frameworks[name] = _both(earlier, limits)
        if requirement.url or re.search(r"\+|post|rc|dev", str(requirement.specifier)):
            self.found.change(entry.line, f"kept as {name}{limits}; its CUDA variant is chosen afresh")
            self._override_carried(entry, requirement.name)
        if requirement.name.endswith("-cpu"):
            self.found.warnings.append(
                f"{entry.line.place} asks for {requirement.name}. To keep to a CPU build on a machine with a GPU, "
                "run `envbuild up --cpu`."
            )
        return "frameworks"

    def _holds(self, marker: Marker) -> bool:
        """Tell whether a marker holds on this machine, with the newest Python that the files allow."""
        python = max(self.pythons.settled, default=self.matrix.preferred_python)
        return marker.evaluate({"python_version": str(python), "python_full_version": f"{python}.0"})

    def constraint(self, entry: Entry) -> str:
        """Take a limit on a package that may or may not be needed."""
        if origin := parse_origin(entry.value):
            return self._commit(entry, origin)
        limit = parse(entry.value)
        if (name := self.framework_of(limit.name)) and name in self.frameworks:
            return self._framework(entry, name, limit)
        if limit.name in {name for name, _ in self.origins.values()}:
            raise ValueError("that package comes from an address or a folder")
        limit = self._portable(entry, limit)
        limit.extras = set()
        values.limit(str(limit))
        key = (limit.name, str(limit.marker))
        named = [] if limit.marker else [each for each in self.requirements if each[0] == limit.name]
        for each in named:
            if not _narrow(self.requirements[each], limit):
                raise ValueError(f"{self.requirements[each]} was named before")
        if named and not self.carried.intersection(named):
            return "packages"
        if not _narrow(kept := self.constraints.setdefault(key, limit), limit):
            raise ValueError(f"{kept} was named before")
        return "constraints"

    def _commit(self, entry: Entry, origin: Origin) -> str:
        """Hold a git package to the commit that a lock has."""
        address = next((key for key, (name, _) in self.origins.items() if name == origin.name), None)
        if address is None or not (origin.is_git and self.origins[address][1].is_git):
            raise ValueError("it is not among the project's git packages")
        self.origins[address] = (self.origins[address][0], replace(self.origins[address][1], ref=origin.ref))
        return "packages"

    def override(self, entry: Entry) -> str:
        """Take a requirement that replaces all others on its package."""
        requirement = parse(entry.value)
        if name := self.framework_of(requirement.name):
            self.frameworks.pop(name, None)
            self._framework(entry, name, requirement)
            self.overrides.append(requirement.name)
        else:
            self.overrides.append(values.limit(str(requirement)))
        return "overrides"
