"""Packages that are compiled against a framework: their prebuilt files, and what their makers say of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.matrix.makers import CxxAbi as CxxAbi
from envbuild.matrix.makers import MakerRow
from envbuild.matrix.source_builds import SourceBuild
from envbuild.versions import Capability, CodeTarget, minor

# The platform of a wheel that has no compiled code.
ANY_PLATFORM = "any"


@dataclass(frozen=True)
class Prebuilt:
    """What was read from the wheel, or the conda package, of one release of an extension for one platform."""

    version: Version
    platform: str
    file: str
    sha256: str
    # The Pythons that have a wheel of their own, and the first of those that share one.
    python: tuple[Version, ...] = ()
    python_from: Version | None = None
    glibc: Version | None = None
    # The releases of the framework that its metadata allows.
    requires: SpecifierSet | None = None
    # None where it passes the framework no C++ strings, as with a stable ABI, and on Windows.
    abi: CxxAbi | None = None
    # None if it links to no part of CUDA, and only a major version where its files show no more.
    cuda: Version | None = None
    # Of the library that it cannot do without.
    machine_code: tuple[CodeTarget, ...] = ()
    ptx: tuple[CodeTarget, ...] = ()
    ptx_isa: Version | None = None
    # Where it has that library once for each of several CUDAs. The GPU code is then that of them all.
    for_cudas: tuple[Version, ...] = ()

    @property
    def key(self) -> tuple[Version, str]:
        """What identifies it among an extension's wheels."""
        return self.version, self.platform

    @property
    def build_key(self) -> tuple[Version, str, str, str]:
        """What identifies it among conda-forge's builds, of which a release has one for each framework and CUDA."""
        return *self.key, str(self.requires), str(self.cuda)

    def runs_on(self, python: Version) -> bool:
        """Tell whether the release has a wheel for this Python."""
        return minor(python) in self.python or bool(self.python_from and python >= self.python_from)


@dataclass(frozen=True)
class Fact:
    """What is known of some releases of an extension, and that their metadata does not say."""

    releases: SpecifierSet
    cite: str
    # The releases of the framework that they are compiled for.
    built_for: SpecifierSet | None = None
    # They refuse a framework of another minor version of CUDA, and not only of another major version.
    same_cuda: bool = False
    # How they fail beside these releases of the framework, as the end of a sentence.
    fault: str | None = None
    beside: SpecifierSet | None = None
    # The lowest compute capability that they have code for.
    floor: Capability | None = None
    # The highest, where their setup.py has a fixed list and keeps no PTX. `releases` is then `<` some release.
    ceiling: Capability | None = None
    # The lowest that their maker supports, where a part of them runs on older cards all the same.
    supported_from: Capability | None = None
    # PyPI lacks them, and this is the requirement for their source.
    git: str | None = None
    # What PyPI has under the name is another package.
    namesake: bool = False


@dataclass(frozen=True)
class Extension:
    """A package that is compiled against a framework, or that has GPU code of its own."""

    name: str
    # None if it needs none.
    framework: str | None
    # Those that `matrix refresh` reads. None if PyPI has no wheels of it with code to read.
    releases: SpecifierSet | None = None
    # Files in its wheels that name the CUDA that built it.
    version_files: tuple[str, ...] = ()
    facts: tuple[Fact, ...] = ()
    # Newest first.
    wheels: tuple[Prebuilt, ...] = ()
    build: SourceBuild = field(default_factory=SourceBuild)
    makers: tuple[MakerRow, ...] = ()
    # It has nothing to run on the CPU, and its source does not build without CUDA.
    gpu_only: bool = False
    # False if it needs the framework, and yet none of its libraries links to it.
    linked: bool = True
    # Its name on conda-forge, and the builds there, newest first.
    conda_forge: str | None = None
    conda_builds: tuple[Prebuilt, ...] = ()
    # The conda packages that those need, and do not depend on.
    conda_needs: tuple[str, ...] = ()

    @property
    def is_standalone(self) -> bool:
        """Whether its GPU code is its own affair, so that no release of it is tied to one of a framework."""
        return not (self.framework and self.linked)

    @property
    def is_compiled_on_install(self) -> bool:
        """Whether PyPI has at most its source, which is compiled against the framework as it is installed."""
        return not self.is_standalone and self.releases is None and not self.build.at_first_use

    def is_makers(self, address: str | None) -> bool:
        """Tell whether a page or a file is where its maker publishes its wheels."""
        return any((address or "").startswith(row.address.partition("{")[0]) for row in self.makers)

    @cached_property
    def requires(self) -> Mapping[Version, SpecifierSet]:
        """By release, the framework's releases that its metadata allows. Some wheels for Arm leave that out."""
        return {wheel.version: wheel.requires for wheel in self.wheels if wheel.requires}

    def facts_of(self, version: Version) -> list[Fact]:
        """Return the facts that hold for a release."""
        return [fact for fact in self.facts if fact.releases.contains(version, prereleases=True)]

    def built_for(self, version: Version) -> Fact | None:
        """Return the fact that says which releases of the framework a release is compiled for, if there is one."""
        return next((fact for fact in self.facts_of(version) if fact.built_for), None)
