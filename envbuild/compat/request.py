"""What the user asks of the resolver."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from envbuild.codes import Doubt
from envbuild.compat.findings import DOUBTS
from envbuild.compat.ties import Tie
from envbuild.errors import one_of
from envbuild.matrix.types import Framework, Matrix, Source
from envbuild.versions import cuda_of_variant, dotted, normal_name

# The versions that will do, by a package's name.
Asked = Mapping[str, SpecifierSet]


@dataclass(frozen=True)
class Wanted:
    """A framework and the releases of it that will do."""

    name: str
    # As the user wrote it, less spaces: '', '==2.6', '>=2.5,<3'.
    releases: str = ""

    @property
    def specifier(self) -> SpecifierSet:
        """The releases as a specifier. Unlike in pip, ==2.6 stands for any 2.6.x."""
        return SpecifierSet(re.sub(r"(?<!=)([=!]=\d+(?:\.\d+)?)(?=,|$)", r"\1.*", self.releases))

    def narrowed(self, limit: str) -> Wanted:
        """Return the same framework with one more limit on its releases, such as `<3`."""
        return Wanted(self.name, ",".join(filter(None, (self.releases, limit))))

    def __str__(self) -> str:
        return self.name + self.releases


@dataclass(frozen=True)
class Request:
    """The frameworks that are wanted, and the limits on their builds. What is empty or None sets no limit."""

    frameworks: tuple[Wanted, ...] = ()
    python: Version | None = None
    cuda: Version | None = None
    sources: tuple[Source, ...] = ()
    allow: tuple[Doubt, ...] = ()
    # The other packages, which some releases cannot be had with.
    packages: Asked = field(default_factory=dict)
    # Those of them that the matrices' rows of extensions speak for: they come from PyPI, and are not accepted.
    published: Asked = field(default_factory=dict)
    # What the names and the wheels of the packages that are not accepted show them to be built for.
    ties: tuple[Tie, ...] = ()
    # The packages that may as well be compiled, so that their prebuilt wheels steer nothing.
    compilable: frozenset[str] = frozenset()
    # The versions that `constraints` and `overrides` give, whether or not anything brings those packages.
    constraints: Asked = field(default_factory=dict)
    overrides: Asked = field(default_factory=dict)
    # A release that came out after this day is chosen only where no other will do.
    exclude_newer: date | None = None
    # Whether the environment is to keep nvcc, which cannot be had for every CUDA.
    keeps_nvcc: bool = False

    @cached_property
    def asked(self) -> Asked:
        """The versions that will do, of the packages and the frameworks alike."""
        return {**self.packages, **{wanted.name: wanted.specifier for wanted in self.frameworks}}

    def indifferent(self, names: Collection[str] | None = None) -> Request:
        """Return the request with no wish for a build on behalf of these packages, or of any. What they need stays."""
        ties = (replace(tie, steers=False) if names is None or tie.name in names else tie for tie in self.ties)
        return replace(self, ties=tuple(ties), compilable=frozenset(self.published if names is None else names))

    def knowing(self, ties: Sequence[Tie]) -> Request:
        """Return the request with these ties in place of any for the same packages."""
        return replace(self, ties=tuple({tie.name: tie for tie in (*self.ties, *ties)}.values()))

    def to_arguments(self) -> list[str]:
        """Return the command-line words that ask for this, less the other packages."""
        flags = [("--python", self.python), ("--cuda", self.cuda), ("--exclude-newer", self.exclude_newer)]
        repeated = [("--source", source) for source in self.sources] + [("--allow", a) for a in self.allow]
        words = [str(word) for flag in (*flags, *repeated) if flag[1] for word in flag]
        return [*map(str, self.frameworks), *words]


def framework_named(name: str, matrix: Matrix) -> str | None:
    """Return the framework that a name, an alias or one of its wheels stands for, or None."""
    wanted = normal_name(name)
    if wanted in list(matrix.frameworks):
        return wanted
    return next((f.name for f in matrix.frameworks.values() if wanted in (*f.aliases, *f.rivals)), None)


def example_release(name: str, matrix: Matrix, typed: str = "") -> str:
    """Return a release to show in a message: the number in `typed` if there is such a release, else the newest."""
    if name in matrix.frameworks:
        known = {build.version for build in matrix.frameworks[name].builds}
    else:
        known = {supply.cudnn for supply in matrix.cudnn_supplies if supply.cudnn and supply.wheels}
    number = re.search(r"[0-9]+(\.[0-9]+)*", typed)
    if number and any(version in Wanted(name, f"=={number[0]}").specifier for version in known):
        return number[0]
    return str(max(known))


def _apart(framework: Framework, release: str, cuda: Version | None) -> str:
    """Return the words that ask for a release's build for a CUDA or the CPU, or else for a like build that exists."""
    specifier = Wanted(framework.name, release).specifier
    alike = [build for build in framework.builds if bool(build.cuda) == bool(cuda)] or framework.builds
    best = max(alike, key=lambda build: (build.version in specifier, build.cuda == cuda, build.version))
    return f"{framework.name}=={best.version} {f'--cuda {best.cuda}' if best.cuda else '--cpu'}"


def parse_wanted(text: str, matrix: Matrix, also: Sequence[str] = ()) -> Wanted:
    """Read a framework and its releases, such as `paddle>=2.5,<3`. `also` has other names to accept."""
    match = re.fullmatch(r"\s*([A-Za-z][\w.-]*)(.*)", text, re.DOTALL)
    if not match:
        raise ValueError(f"'{text}' is not a framework such as paddle or paddle==2.6.2")
    name = framework_named(match[1], matrix) or one_of(match[1], [*matrix.frameworks, *also], "framework")
    releases = "".join(match[2].split())
    variant = re.fullmatch(r"(==\d+(?:\.\d+)*)(?:(?:\+cu|\.post)\d{2,}|\+cpu)", releases)
    if variant and name in matrix.frameworks:
        example = _apart(matrix.frameworks[name], variant[1], cuda_of_variant(releases))
        raise ValueError(f"name the release and the variant apart, as in {example}")
    wanted = Wanted(name, releases)
    try:
        wanted.specifier  # noqa: B018
    except InvalidSpecifier:
        example = f"{name}=={example_release(name, matrix, releases.rpartition(']')[2])}"
        fault = "has an extra, which envbuild chooses itself" if releases[0] == "[" else "has no valid version range"
        raise ValueError(f"'{text}' {fault}. Write it like {example}") from None
    return wanted


def parse_python(text: str) -> Version:
    """Read a version of Python 3, such as 3.10 or 3.10.14."""
    version = dotted(text, "3.10", least=2, most=3)
    if version.major != 3:
        raise ValueError(f"'{text}' is not a version of Python 3")
    return version


def parse_cuda(text: str) -> Version:
    """Read a CUDA version, given as 12, 11.8, 11.8.0 or cu118, and drop any patch number."""
    if match := re.fullmatch(r"cu(\d+)(\d)", text.strip().lower()):
        text = f"{match[1]}.{match[2]}"
    return Version(".".join(map(str, dotted(text, "11.8").release[:2])))


def parse_allow(text: str) -> Doubt:
    """Read a value of --allow: a verdict short of ok that the user will take."""
    return one_of(text, DOUBTS.values(), "verdict to allow")
