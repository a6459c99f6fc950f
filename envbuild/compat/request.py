"""What the user asks of the resolver."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from envbuild.codes import Doubt
from envbuild.compat.findings import DOUBTS
from envbuild.errors import one_of
from envbuild.matrix.types import Matrix, Source
from envbuild.versions import dotted, normal_name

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

    @cached_property
    def asked(self) -> Asked:
        """The versions that will do, of the packages and the frameworks alike."""
        return {**self.packages, **{wanted.name: wanted.specifier for wanted in self.frameworks}}

    def to_arguments(self) -> list[str]:
        """Return the command-line words that ask for this, less the other packages."""
        flags = [("--python", self.python), ("--cuda", self.cuda)]
        repeated = [("--source", source) for source in self.sources] + [("--allow", a) for a in self.allow]
        words = [str(word) for flag in (*flags, *repeated) if flag[1] for word in flag]
        return [*map(str, self.frameworks), *words]


def framework_named(name: str, matrix: Matrix) -> str | None:
    """Return the framework that a name, an alias or one of its wheels stands for, or None."""
    wanted = normal_name(name)
    if wanted in list(matrix.frameworks):
        return wanted
    return next((f.name for f in matrix.frameworks.values() if wanted in (*f.aliases, *f.rivals)), None)


def parse_wanted(text: str, matrix: Matrix, also: Sequence[str] = ()) -> Wanted:
    """Read a framework and its releases, such as `paddle>=2.5,<3`. `also` has other names to accept."""
    match = re.fullmatch(r"\s*([A-Za-z][\w.-]*)(.*)", text, re.DOTALL)
    if not match:
        raise ValueError(f"'{text}' is not a framework such as paddle or paddle==2.6.2")
    name = framework_named(match[1], matrix) or one_of(match[1], [*matrix.frameworks, *also], "framework")
    releases = "".join(match[2].split())
    if variant := re.fullmatch(r"==([\d.]+?)(?:\+cu|\.post)(\d+)(\d)|==([\d.]+)\+cpu", releases):
        flag = "--cpu" if variant[4] else f"--cuda {variant[2]}.{variant[3]}"
        raise ValueError(f"name the release and the variant apart: {name}=={variant[1] or variant[4]} {flag}")
    wanted = Wanted(name, releases)
    try:
        wanted.specifier  # noqa: B018
    except InvalidSpecifier:
        number = re.search(r"\d+(\.\d+)*", releases)
        example = f"{name}=={number[0]}" if number else f"{name}>=2"
        raise ValueError(f"'{text}' has no valid version range. Write it like {example}") from None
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
