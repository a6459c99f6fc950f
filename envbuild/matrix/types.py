"""Typed rows of the matrices. docs/matrices.md describes the files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.versions import Capability, CodeTarget, Driver

# Each in order of preference.
EVIDENCE = ("measured", "vendor", "reported", "inferred")
SOURCES = ("pypi", "vendor", "conda-forge")

PLATFORMS = ("linux-64", "linux-aarch64", "win-64")
SEVERITIES = ("error", "warning", "info")


@dataclass(frozen=True)
class Architecture:
    capability: Capability
    name: str
    first_cuda: Version
    last_cuda: Version | None
    last_driver: int | None
    # A Jetson chip: it runs no other chip's machine code, and no other chip runs its own.
    integrated: bool
    # From this CUDA on, it also runs Arm server machine code of its major version.
    shares_code_from: Version | None


@dataclass(frozen=True)
class Card:
    name: str
    capability: Capability


@dataclass(frozen=True)
class Toolkit:
    version: Version
    branch: int
    # The driver that shipped with it, by 'linux' or 'windows'; absent where none is published.
    drivers: Mapping[str, Driver]
    ptx_isa: Version

    def driver_for(self, numbering: str) -> Driver:
        return self.drivers.get(numbering) or Driver(str(self.branch))


@dataclass(frozen=True)
class CudnnRange:
    """The GPUs that some cuDNN releases, built for some CUDA versions, hold machine code for."""

    versions: SpecifierSet
    cuda: SpecifierSet
    oldest: Capability
    newest: Capability
    evidence: str
    cite: str


@dataclass(frozen=True)
class Supply:
    """Packages that provide CUDA, or one cuDNN release, to a wheel that brings none."""

    cuda: tuple[Version, ...]
    platforms: tuple[str, ...]
    conda: tuple[str, ...]
    wheels: tuple[str, ...]
    cudnn: Version | None = None


@dataclass(frozen=True)
class GpuCode:
    """What a build's own kernels were compiled for."""

    machine: tuple[CodeTarget, ...] = ()
    # None: nobody knows whether there is any.
    ptx: tuple[CodeTarget, ...] | None = None
    # The machine code list may have more entries than are known; `lacks` are known to be absent.
    partial: bool = True
    lacks: tuple[Capability, ...] = ()


@dataclass(frozen=True)
class Build:
    """One release of a framework, in one variant, for one platform, from one source."""

    framework: str
    version: Version
    platform: str
    source: str
    package: str
    pythons: tuple[Version, ...]
    evidence: str
    cite: str
    cuda: Version | None = None
    cudnn: Version | None = None
    code: GpuCode = GpuCode()
    # CUDA and cuDNN are inside the package or among its dependencies.
    bundled: bool = True
    # What follows the release in the package's version ('+cu118', '.post112'), or conda's build string.
    variant: str = ""
    # A vendor's page of links; '{package}' in it stands for a package's name.
    page: str | None = None
    glibc: Version | None = None
    avx: bool = False
    sha256: str | None = None

    @property
    def key(self) -> tuple[str, Version, Version | None, str, str]:
        return self.framework, self.version, self.cuda, self.source, self.platform

    def __str__(self) -> str:
        variant = f"CUDA {self.cuda}" if self.cuda else "CPU"
        return f"{self.framework} {self.version} ({variant}, {self.source})"


@dataclass(frozen=True)
class Condition:
    """Where a need or a known issue applies. A field that is empty or None sets no limit."""

    releases: SpecifierSet | None = None
    platforms: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    device: str | None = None
    cuda: SpecifierSet | None = None
    cudnn: SpecifierSet | None = None
    python: SpecifierSet | None = None
    glibc: SpecifierSet | None = None
    capabilities: tuple[Capability, ...] = ()


@dataclass(frozen=True)
class Need:
    """What a build requires and its own metadata does not say."""

    when: Condition
    wheels: tuple[str, ...]
    constraints: tuple[str, ...]
    conda: tuple[str, ...]
    # File name patterns of libraries that the loader must find in the environment.
    libraries: tuple[str, ...]


@dataclass(frozen=True)
class KnownIssue:
    framework: str
    when: Condition
    code: str
    severity: str
    message: str
    # Asking for one of these packages makes the issue an error.
    packages: tuple[str, ...]
    cite: str


@dataclass(frozen=True)
class Framework:
    name: str
    title: str
    aliases: tuple[str, ...]
    # Wheels that each install the framework itself; an environment holds one of them.
    distributions: tuple[str, ...]
    # Packages compiled against it, which must come from the same vendor index.
    companions: tuple[str, ...]
    builds: tuple[Build, ...]
    needs: tuple[Need, ...]


@dataclass(frozen=True)
class Matrix:
    architectures: Mapping[Capability, Architecture]
    cards: tuple[Card, ...]
    # Oldest first.
    toolkits: Mapping[Version, Toolkit]
    # The lowest driver for minor-version compatibility, by CUDA major and 'linux' or 'windows'.
    floors: Mapping[int, Mapping[str, Driver]]
    cuda_supplies: tuple[Supply, ...]
    cuda_libraries: tuple[str, ...]
    cudnn_ranges: tuple[CudnnRange, ...]
    cudnn_supplies: tuple[Supply, ...]
    frameworks: Mapping[str, Framework]
    issues: tuple[KnownIssue, ...]
    preferred_python: Version
    # Wheel names of the conda packages that are called something else.
    wheel_names: Mapping[str, str]

    def toolkit_of(self, driver: Driver) -> Toolkit | None:
        """The newest CUDA that a driver supports. Windows numbers run past their branch's."""
        fitting = [toolkit for toolkit in self.toolkits.values() if toolkit.branch <= driver.major]
        return fitting[-1] if fitting else None

    def toolkit_up_to(self, cuda: Version) -> Toolkit | None:
        fitting = [toolkit for toolkit in self.toolkits.values() if toolkit.version <= cuda]
        return fitting[-1] if fitting else None
