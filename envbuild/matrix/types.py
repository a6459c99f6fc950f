"""Typed rows of the matrices. docs/reference/matrices.md describes the files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache, cached_property
from typing import TYPE_CHECKING, Literal, get_args

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.codes import Code, Severity
from envbuild.matrix.building import Building
from envbuild.matrix.compilers import Compilers
from envbuild.matrix.extensions import Extension
from envbuild.versions import Capability, CodeTarget, Driver, minor

if TYPE_CHECKING:
    from envbuild.binaries.types import Coverage

# Each in order of preference.
Evidence = Literal["measured", "vendor", "reported", "inferred"]
Source = Literal["pypi", "vendor", "conda-forge"]
# Where a GPU build's CUDA and cuDNN come from: inside it or pinned by it; from dependencies with no upper bound,
# which envbuild bounds; or from nowhere, so that envbuild supplies them.
Runtime = Literal["bundled", "open", "supplied"]
Device = Literal["cpu", "gpu"]

EVIDENCE: tuple[Evidence, ...] = get_args(Evidence)
SOURCES: tuple[Source, ...] = get_args(Source)
RUNTIMES: tuple[Runtime, ...] = get_args(Runtime)
DEVICES: tuple[Device, ...] = get_args(Device)
PLATFORMS = ("linux-64", "linux-aarch64", "win-64")


@dataclass(frozen=True)
class Architecture:
    """A compute capability, and the CUDA versions and drivers that support it."""

    capability: Capability
    name: str
    first_cuda: Version
    last_cuda: Version | None
    last_driver: int | None
    # A Jetson chip: it runs no other chip's machine code, and no other chip runs its own.
    integrated: bool
    # From this CUDA on, it also runs Arm server machine code of its major version.
    shares_code_from: Version | None
    # Common enough for a column in the support tables.
    in_tables: bool


@dataclass(frozen=True)
class Card:
    """A GPU model's name, with its compute capability."""

    name: str
    capability: Capability
    # It is sold only with an Arm processor.
    arm_only: bool = False


@dataclass(frozen=True)
class Instance:
    """The types of a cloud's machines, as shell patterns, that have one kind of card."""

    cloud: str
    types: tuple[str, ...]
    gpu: str
    arch: str


@dataclass(frozen=True)
class Toolkit:
    """A CUDA release, with its driver branch and the PTX ISA that it compiles to."""

    version: Version
    branch: int
    # The driver that shipped with it, by 'linux' or 'windows'; absent where none is published.
    drivers: Mapping[str, Driver]
    ptx_isa: Version

    def driver_for(self, numbering: str) -> Driver:
        """Return the driver that shipped with it for 'linux' or 'windows', or its branch where none is published."""
        return self.drivers.get(numbering) or Driver(str(self.branch))


@dataclass(frozen=True)
class CudnnRange:
    """The GPUs that some cuDNN releases, built for some CUDA versions, hold machine code for."""

    versions: SpecifierSet
    cuda: SpecifierSet
    oldest: Capability
    newest: Capability
    evidence: Evidence
    cite: str
    # Of the file that was measured.
    platform: str | None = None

    @classmethod
    def measured(
        cls, release: Version, cuda_major: int, machine: Sequence[CodeTarget], file: str, platform: str
    ) -> CudnnRange:
        """Return the range of one cuDNN's files. They speak for the other patches of its minor version too."""
        capabilities = [target.capability for target in machine]
        versions, cuda = SpecifierSet(f"=={minor(release)}.*"), SpecifierSet(f"=={cuda_major}.*")
        return cls(versions, cuda, min(capabilities), max(capabilities), "measured", file, platform)


@dataclass(frozen=True)
class Supply:
    """Packages that provide CUDA, or one cuDNN release, to a wheel that brings none."""

    cuda: tuple[Version, ...]
    platforms: tuple[str, ...]
    conda: tuple[str, ...]
    wheels: tuple[str, ...]
    cudnn: Version | None = None
    glibc: Version | None = None
    # If it is only for the builds from these.
    sources: tuple[Source, ...] = ()


@dataclass(frozen=True)
class GpuCode:
    """What a build's own kernels were compiled for."""

    machine: tuple[CodeTarget, ...] = ()
    # None: nobody knows whether there is any.
    ptx: tuple[CodeTarget, ...] | None = None
    # The machine code list may have more entries than are known; `lacks` are known to be absent.
    partial: bool = True
    lacks: tuple[Capability, ...] = ()
    # None: that of the build's toolkit.
    ptx_isa: Version | None = None

    @classmethod
    def measured(cls, coverage: Coverage) -> GpuCode:
        """Return the code that was read from a library, of which nothing is unknown."""
        return cls(coverage.machine, coverage.ptx, partial=False, ptx_isa=coverage.ptx_isa)

    def __str__(self) -> str:
        ptx = f", PTX for {', '.join(map(str, self.ptx))}" if self.ptx else ""
        return f"machine code for {', '.join(map(str, self.machine)) or 'no GPU'}{ptx}"


@dataclass(frozen=True)
class Build:
    """One release of a framework, in one variant, for one platform, from one source."""

    framework: str
    version: Version
    platform: str
    source: Source
    package: str
    pythons: tuple[Version, ...]
    evidence: Evidence
    cite: str
    cuda: Version | None = None
    cudnn: Version | None = None
    code: GpuCode = GpuCode()
    runtime: Runtime = "bundled"
    # What to ask for at the same version, where the package's name is not enough: 'jax[cuda12]'.
    install: tuple[str, ...] = ()
    # What follows the release in the package's version ('+cu118', '.post112'), or conda's build string.
    variant: str = ""
    # A vendor's page of links; '{package}' in it stands for a package's name.
    page: str | None = None
    glibc: Version | None = None
    avx: bool = False
    sha256: str | None = None

    @property
    def key(self) -> tuple[str, Version, Version | None, Source, str]:
        """What identifies it among all builds: its framework, release, CUDA, source and platform."""
        return self.framework, self.version, self.cuda, self.source, self.platform

    @property
    def takes_any_cudnn(self) -> bool:
        """Whether no minor version of cuDNN is fixed: its dependencies are open, or its vendor says only '9.x'."""
        return self.runtime == "open" or (self.cudnn is not None and len(self.cudnn.release) == 1)

    def __str__(self) -> str:
        variant = f"CUDA {self.cuda}" if self.cuda else "CPU"
        return f"{self.framework} {self.version} ({variant}, {self.source})"


@dataclass(frozen=True)
class Condition:
    """Where a need or a known issue applies. A field that is empty or None sets no limit."""

    releases: SpecifierSet | None = None
    platforms: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    device: Device | None = None
    cuda: SpecifierSet | None = None
    cudnn: SpecifierSet | None = None
    python: SpecifierSet | None = None
    glibc: SpecifierSet | None = None
    capabilities: tuple[Capability, ...] = ()
    # Only in an environment that also has one of these frameworks or packages.
    beside: tuple[str, ...] = ()


@dataclass(frozen=True)
class Need:
    """What a build requires and its own metadata does not say."""

    when: Condition
    wheels: tuple[str, ...]
    constraints: tuple[str, ...]
    conda: tuple[str, ...]
    # File name patterns of libraries that the loader must find in the environment; 'cuda' stands for CUDA's.
    # 'xla' asks for ptxas and libdevice, and 'dl_sym' for that function.
    libraries: tuple[str, ...]
    evidence: Evidence
    cite: str
    # The CUDA whose compiler its constraints bring to a framework that compiles as it runs.
    compiler: Version | None = None

    @cached_property
    def bounds(self) -> dict[str, SpecifierSet]:
        """The versions that its constraints allow, by package."""
        return _bounds(self.constraints)


def _bounds(constraints: Iterable[str]) -> dict[str, SpecifierSet]:

    return {each.name: each.specifier for each in map(Requirement, constraints)}


@dataclass(frozen=True)
class PackageNeed:
    """What some wheels that are no framework require, and their own metadata does not say."""

    packages: tuple[str, ...]
    versions: SpecifierSet
    platforms: tuple[str, ...]
    # Only beside these releases of a framework.
    beside: Mapping[str, SpecifierSet]
    wheels: tuple[str, ...]
    constraints: tuple[str, ...]
    conda: tuple[str, ...]
    variables: Mapping[str, str]
    # The environment's own copies of these are put before the system's.
    libraries: tuple[str, ...] = ()

    @cached_property
    def bounds(self) -> dict[str, SpecifierSet]:
        """The versions that its constraints allow, by package."""
        return _bounds(self.constraints)


@dataclass(frozen=True)
class LibraryRules:
    """What some packages do with their libraries, where the files do not show it."""

    packages: tuple[str, ...] = ()
    # Patterns for the ends of paths: the libraries that it cannot do without, and those that it can.
    needed: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    # Beside a GPU build of a framework, it is meant to have GPU code.
    gpu_code: bool = False
    # The releases that load only a library built for exactly the framework's CUDA.
    exact_cuda: SpecifierSet | None = None

    @property
    def all_optional(self) -> bool:
        """Whether the package works without any of its libraries."""
        return self.optional == ("*",)


@dataclass(frozen=True)
class Base:
    """An official image to build on."""

    image: str
    glibc: Version


@dataclass(frozen=True)
class KnownIssue:
    """A fault of some builds of a framework that their files do not show, with its source."""

    framework: str
    when: Condition
    code: Code
    severity: Severity
    workload: str
    message: str
    # Asking for one of these packages makes the issue an error.
    packages: tuple[str, ...]
    cite: str


@dataclass(frozen=True)
class Distribution:
    """A package that `matrix refresh` lists and reads."""

    name: str
    source: Source
    releases: SpecifierSet
    platforms: tuple[str, ...] = ()
    # Other packages of the same release that hold some of its libraries.
    parts: tuple[str, ...] = ()
    install: tuple[str, ...] = ()


@dataclass(frozen=True)
class Statement:
    """What the vendor says of some GPU builds, for where their own files do not."""

    package: str | None
    releases: SpecifierSet
    platforms: tuple[str, ...]
    sources: tuple[Source, ...]
    cuda: Version | None
    cudnn: Version | None
    runtime: Runtime | None
    install: tuple[str, ...]


@dataclass(frozen=True)
class Framework:
    """All that is known of one framework: its packages, its builds and what they need."""

    name: str
    title: str
    aliases: tuple[str, ...]
    # Wheels that each install the framework itself; an environment holds one of them.
    rivals: tuple[str, ...]
    # Packages compiled against it, which must come from the same vendor index.
    companions: tuple[str, ...]
    avx: bool
    # Its kernels are mostly generated for the GPU at hand, by a compiler that must know that GPU.
    compiles_at_run_time: bool
    # The releases that open libcudnn.so and the like, with no version in the name.
    opens_unversioned: SpecifierSet | None
    # Files in its wheels that name the CUDA and cuDNN versions.
    version_files: tuple[str, ...]
    distributions: tuple[Distribution, ...]
    stated: tuple[Statement, ...]
    builds: tuple[Build, ...]
    needs: tuple[Need, ...]
    # The day on which each release was last uploaded to PyPI.
    released: Mapping[Version, date]
    # Regular expressions for the file names of the libraries that extensions link to, and for the symbols in them.
    linked_libraries: str | None = None
    symbols: str | None = None
    # Its builds for Linux that have libstdc++'s new layout of std::string. The others have the old one.
    cxx11_abi: tuple[Condition, ...] = ()
    # The day on which each minor release first came to PyPI.
    introduced: Mapping[Version, date] = field(default_factory=dict)

    def is_linked_by(self, needed: Iterable[str]) -> bool:
        """Tell whether one of these library names is the framework's."""
        return bool(self.linked_libraries) and any(re.fullmatch(self.linked_libraries or "", name) for name in needed)

    def owns_symbol(self, symbol: str) -> bool:
        """Tell whether a symbol is in one of the framework's namespaces."""
        return bool(self.symbols and re.match(self.symbols, symbol))

    @cached_property
    def conda_packages(self) -> frozenset[str]:
        """Every conda package that is the framework, or holds some of its libraries."""
        own = [each for each in self.distributions if each.source == "conda-forge"]
        return frozenset(name for each in own for name in (each.name, *each.parts))

    @cached_property
    def wheels(self) -> frozenset[str]:
        """Every wheel that is the framework, or a part of one of its builds."""
        own = [each for each in self.distributions if each.source == "pypi"]
        named = [name.partition("[")[0] for each in own for name in (each.name, *each.parts, *each.install)]
        return frozenset([*self.rivals, *named])


@dataclass(frozen=True)
class Matrix:
    """All the facts that envbuild chooses and judges by: GPUs, CUDA, cuDNN, frameworks and other packages."""

    architectures: Mapping[Capability, Architecture]
    cards: tuple[Card, ...]
    # Oldest first.
    toolkits: Mapping[Version, Toolkit]
    # The lowest driver for minor-version compatibility, by CUDA major and 'linux' or 'windows'.
    floors: Mapping[int, Mapping[str, Driver]]
    cuda_supplies: tuple[Supply, ...]
    cuda_libraries: tuple[str, ...]
    # From each CUDA version on, what follows '.so.' in the names of its libraries.
    sonames: Mapping[Version, Mapping[str, str]]
    cudnn_ranges: tuple[CudnnRange, ...]
    cudnn_supplies: tuple[Supply, ...]
    # Of any cuDNN that envbuild supplies.
    cudnn_needs: tuple[Need, ...]
    cudnn_distributions: tuple[Distribution, ...]
    # Constraints that keep open-ended dependencies within one major version of CUDA.
    ceilings: Mapping[int, tuple[str, ...]]
    frameworks: Mapping[str, Framework]
    issues: tuple[KnownIssue, ...]
    preferred_python: Version
    # Wheel names of the conda packages that are called something else.
    wheel_names: Mapping[str, str]
    # The default first.
    bases: tuple[Base, ...]
    # A release's dependencies are preferred as they were this many days after it, but for these name patterns.
    settling_days: int
    undated: tuple[str, ...]
    # In every environment.
    constraints: tuple[str, ...]
    # Limits on conda packages that are kept unless something asks otherwise.
    held_back: tuple[str, ...]
    package_needs: tuple[PackageNeed, ...]
    # Of the packages whose later releases are not on PyPI.
    last_on_pypi: Mapping[str, Version]
    # Name patterns by which `init --from` sorts packages.
    importing: Mapping[str, tuple[str, ...]]
    instances: tuple[Instance, ...] = ()
    library_rules: tuple[LibraryRules, ...] = ()
    compilers: Compilers = field(default_factory=Compilers)
    extensions: Mapping[str, Extension] = field(default_factory=dict)
    building: Building = field(default_factory=Building)
    # The day on which each minor version of Python came out, and how long packages and build tools take to follow.
    python_released: Mapping[Version, date] = field(default_factory=dict)
    python_settling_days: int = 0
    python_tools_days: int = 0

    def library_rules_for(self, package: str | None) -> LibraryRules:
        """Return what is known of a package's libraries, which for most is nothing."""
        return next((rules for rules in self.library_rules if package in rules.packages), LibraryRules())

    @cached_property
    def cudnn_ranges_for(self) -> Callable[[Version, Version], list[CudnnRange]]:
        """A function from a cuDNN and a CUDA version to the ranges that apply to them.

        Its answers are remembered, because the judge asks the same for hundreds of builds.
        """
        return cache(lambda cudnn, cuda: [r for r in self.cudnn_ranges if cudnn in r.versions and cuda in r.cuda])

    def toolkit_of(self, driver: Driver) -> Toolkit | None:
        """Return the newest CUDA that a driver supports. Windows numbers run past their branch's."""
        fitting = [toolkit for toolkit in self.toolkits.values() if toolkit.branch <= driver.major]
        return fitting[-1] if fitting else None

    def newest_toolkit_for(self, capabilities: Iterable[Capability]) -> Toolkit:
        """Return the CUDA of the newest driver that supports all these GPUs."""
        rows = [self.architectures[each] for each in capabilities if each in self.architectures]
        last = min((row.last_driver for row in rows if row.last_driver), default=None)
        return [toolkit for toolkit in self.toolkits.values() if last is None or toolkit.branch <= last][-1]

    def toolkit_up_to(self, cuda: Version) -> Toolkit | None:
        """Return the newest known toolkit that is no newer than this CUDA version, or None."""
        fitting = [toolkit for toolkit in self.toolkits.values() if toolkit.version <= cuda]
        return fitting[-1] if fitting else None
