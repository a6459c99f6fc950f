"""What lock policy asks of a solver, and what it gets back. `conda` and `uv` beside it are the real ones."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Protocol

from packaging import tags
from packaging.version import Version

from envbuild.errors import NoBuildError
from envbuild.installers.uv import uv_platform
from envbuild.locking.declared import Declared
from envbuild.locking.snapshots import Snapshot
from envbuild.matrix.building import Break
from envbuild.network.settings import Network
from envbuild.progress import Progress
from envbuild.project.lock import CondaPackage, Wheel

_OLD_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


@dataclass(frozen=True)
class WheelTarget:
    """The Python and the system that wheels must run on."""

    python: Version
    platform: str
    glibc: Version | None

    @property
    def _arch(self) -> str:
        return "aarch64" if self.platform == "linux-aarch64" else "x86_64"

    @property
    def uv_platform(self) -> str:
        """Return the value for uv's --python-platform."""
        return uv_platform(self.platform, self.glibc)

    @property
    def markers(self) -> dict[str, str]:
        """Return the values of the environment markers that differ between targets."""
        system = ("posix", "linux", "Linux", self._arch) if self.glibc else ("nt", "win32", "Windows", "AMD64")
        return {
            **dict(zip(("os_name", "sys_platform", "platform_system", "platform_machine"), system, strict=True)),
            "python_version": f"{self.python.major}.{self.python.minor}",
            "python_full_version": f"{self.python.major}.{self.python.minor}.{self.python.micro}",
        }

    @cached_property
    def order(self) -> dict[tags.Tag, int]:
        """Return the rank of each tag that it can install, from 0 for the best."""
        return {tag: index for index, tag in reversed(list(enumerate(self.tags())))}

    def tags(self) -> list[tags.Tag]:
        """Return the wheel tags that it can install, best first."""
        platforms = ["win_amd64"]
        if self.glibc:
            levels = range(self.glibc.minor, 4, -1)
            names = [name for n in levels for name in (f"manylinux_2_{n}", _OLD_MANYLINUX.get(n)) if name]
            platforms = [f"{name}_{self._arch}" for name in (*names, "linux")]
        python = self.python.release[:2]
        interpreter = f"cp{python[0]}{python[1]}"
        abis = [interpreter] if python >= (3, 8) else [f"{interpreter}m", interpreter]
        return [
            *tags.cpython_tags(python, abis, platforms),
            *tags.compatible_tags(python, interpreter, platforms),
        ]


@dataclass(frozen=True)
class Solution:
    """The wheels that a solver has chosen."""

    wheels: list[Wheel]
    # Those of the provided distributions that something requires.
    used: set[str]
    # The pins, as `name==version`, of the withdrawn releases that it has had to take.
    yanked: tuple[str, ...] = ()
    # The specs of the conda packages that are to stand in for some wheels.
    conda: tuple[str, ...] = ()
    # By name, the day on which each wheel's file was uploaded, where its index tells.
    uploaded: Mapping[str, date] = field(default_factory=dict, compare=False)
    # The packages of which a later release was passed over only because its index does not date it.
    passed_over: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Reader:
    """A Python with the frameworks, and the variables with which it runs a setup.py as a build would."""

    python: Path
    variables: Mapping[str, str]


@dataclass(frozen=True)
class WheelProblem:
    """Everything that bears on a choice of wheels, but for the requirements themselves."""

    target: WheelTarget
    network: Network
    constraints: Sequence[str] = ()
    pages: Mapping[str, str] = field(default_factory=dict)
    # Versions of the distributions that come some other way. They are honoured, and left out of the answer.
    provided: Mapping[str, str] = field(default_factory=dict)
    # Versions that are kept wherever they fit.
    preferred: Mapping[str, str] = field(default_factory=dict)
    # Required beside what `solve` is given.
    snapshots: Sequence[Snapshot] = ()
    before: date | None = None
    # Requirements on these are ignored.
    excluded: Collection[str] = ()
    # For git and local packages whose setup.py does not run by itself.
    builder: Reader | None = None
    progress: Progress = field(default_factory=Progress)
    # These may be younger than `before`.
    undated: Collection[str] = ()
    # The frameworks' wheels. None is downloaded only to read a source, since it would not be the chosen build.
    frameworks: Collection[str] = ()
    # By name and version, the sources that were read without running them. The solver adds to it, for later solves.
    declared: dict[tuple[str, str], Declared] = field(default_factory=dict)
    # The user's constraints. Unlike `constraints`, they hold for the tools that read a source too, where they can.
    limits: Sequence[str] = ()
    # These replace what any package asks of the same names.
    overrides: Sequence[str] = ()
    # What these ask of a framework is never overridden, since each is compiled for one release of it.
    companions: Collection[str] = ()
    # By a package's name, the requirements of it that are ignored.
    ignored: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Whether the packages that are required by name get their lowest versions.
    lowest: bool = False
    # The limits on build tools that old sources may need in order to be read.
    breaks: Sequence[Break] = ()
    # Those that every source is read within.
    tools: Sequence[str] = ()


class PackageConflictError(NoBuildError):
    """The wheels have no solution.

    `packages` are the words of the solver's explanation that may name one; `missing` are those that no index lists;
    `yanked` are the withdrawn releases that it has refused, as `name==version`. `hinted` are those that its hints are
    about, and `too_new` those of which a later upload would have done.
    """

    def __init__(
        self,
        message: str,
        fix: str,
        packages: Collection[str],
        missing: Sequence[str] = (),
        yanked: Sequence[str] = (),
        *,
        hinted: Collection[str] = (),
        too_new: Collection[str] = (),
    ) -> None:
        super().__init__("package-conflict", message, fix)
        self.packages = packages
        self.missing = missing
        self.yanked = yanked
        self.hinted = hinted
        self.too_new = too_new


class UnreadableSourceError(NoBuildError):
    """A package has no wheel, and its source did not give its requirements, perhaps for a `missing_module`.

    `requirement` names it, unless it is a git or local package.
    """

    def __init__(self, message: str, fix: str, missing_module: bool, requirement: str | None = None) -> None:
        super().__init__("source-package", message, fix)
        self.missing_module = missing_module
        self.requirement = requirement


class SolvesWheels(Protocol):
    """A solver of wheels."""

    def solve(
        self, problem: WheelProblem, requirements: Sequence[str], layer: str, wheels_only: Collection[str]
    ) -> Solution:
        """Return the wheels that meet the requirements, or raise `PackageConflictError` or `UnreadableSourceError`."""

    def indexes_of(self, problem: WheelProblem, wheels: Sequence[Wheel]) -> Mapping[str, str]:
        """Return, by name, the index of each solved wheel that is not from the default one, without credentials."""


class SolvesConda(Protocol):
    """A solver of conda packages."""

    def __call__(
        self,
        specs: Sequence[str],
        platform: str,
        glibc: Version | None,
        cuda: Version | None,
        network: Network,
        earlier: Iterable[CondaPackage] = (),
        constraints: Sequence[str] = (),
        until: date | None = None,
    ) -> tuple[CondaPackage, ...]:
        """Return the packages that meet the specs, keeping `earlier` ones that fit, or raise `NoBuildError`.

        Any other is from no later day than `until`.
        """


@dataclass(frozen=True)
class Solvers:
    """The two solvers that a lock is made with."""

    conda: SolvesConda
    wheels: SolvesWheels
