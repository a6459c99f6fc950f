"""An inventory, and the components in it."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from packaging.version import InvalidVersion, Version

from envbuild.binaries.owners import OwnerKind
from envbuild.binaries.types import Library
from envbuild.matrix.types import Framework


@dataclass(frozen=True)
class Component:
    """One installed package, as its files show it: a framework, one of NVIDIA's libraries, or any other."""

    kind: OwnerKind
    # None for the libraries that no package lists.
    name: str | None
    version: str | None = None
    libraries: tuple[Library, ...] = ()
    # Of the artifact that it was installed from, where a lock names that.
    sha256: str | None = None
    # What a framework, or a known extension, says that it was built for.
    cuda: Version | None = None
    cudnn: Version | None = None
    # The releases of a framework that its metadata asks for, by the framework's name. Only where it links to one.
    built_for: Mapping[str, str] = field(default_factory=dict)
    # By a library's path: the symbols that it takes from a framework, and that the installed one does not have.
    undefined: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # The file names of the libraries that its record lists and that are gone.
    lost: tuple[str, ...] = ()
    # A sentence for each library that cannot be read.
    damaged: tuple[str, ...] = ()
    # The file names of those that cannot be read, or are no library at all, and that were otherwise when installed.
    ruined: tuple[str, ...] = ()
    # The libraries that this machine's loader was asked for on its behalf, and did not find.
    not_found: tuple[str, ...] = ()
    has_files: bool = True
    # Its files are in a source folder outside the environment, which is not read.
    is_editable: bool = False
    # Of its libraries' paths, sizes and dates. While that holds, they are not read again.
    stamp: str = ""
    # Its wheel was compiled on someone's machine, so what is known of the published one does not hold for it.
    is_self_built: bool = False
    # envbuild has built it from a source with CUDA kernels.
    expects_gpu_code: bool = False
    # The modules that failed to compile in that build, which went on without them.
    left_out: str = ""

    @property
    def is_published(self) -> bool:
        """Whether it is a wheel that its makers have built, as far as can be told."""
        return self.kind == "wheel" and not self.is_self_built

    @property
    def parsed_version(self) -> Version | None:
        """Its version, or None if it has none that can be read."""
        with suppress(InvalidVersion):
            return Version(self.version or "")
        return None

    @property
    def release(self) -> Version | None:
        """Its parsed version without any local part."""
        return (version := self.parsed_version) and Version(version.public)

    def is_part_of(self, framework: Framework) -> bool:
        """Tell whether this is the framework, or another package of one of its builds."""
        return self.name in (framework.conda_packages if self.kind == "conda" else framework.wheels)


@dataclass(frozen=True)
class WindowsSearch:
    """What decides where a Windows environment finds its DLLs, beside their own folders. Names are in lower case."""

    # The DLLs of the Python that a virtual environment is made from.
    beside_python: frozenset[str] = frozenset()
    # The DLLs in the machine's System32. Unless `knows_machine`, the imported ones that usually come with Windows.
    system: frozenset[str] = frozenset()
    # Whether the environment was read on Windows.
    knows_machine: bool = False
    # The parts of a cuDNN 8 that is installed on the machine, since their imports tell whether it needs zlibwapi.dll.
    machine_cudnn: tuple[Library, ...] = ()
    # By a wheel's name, those that it requires, and so may import first.
    requires: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # envbuild's start hook puts the folders of NVIDIA's wheels on PATH.
    has_start_hook: bool = False


@dataclass(frozen=True)
class Inventory:
    """The components of an environment, or of a part of one such as a wheel."""

    components: tuple[Component, ...] = ()
    # True for a whole environment: a library that is neither in it nor on the system is then missing.
    whole: bool = False
    # The file names of all its libraries, links among them.
    library_names: frozenset[str] = frozenset()
    # Those that the system around it offers. None where that is not known.
    system_libraries: frozenset[str] | None = None
    # The cuDNN that this machine's loader picks, where it was asked. Otherwise the installed package counts.
    loaded_cudnn: Version | None = None
    # Packages that belong to it, and whose files have not been read.
    unread: tuple[str, ...] = ()
    # None unless it is for Windows, and in what an earlier envbuild has stored.
    windows: WindowsSearch | None = None

    @cached_property
    def wheels(self) -> Mapping[str, Component]:
        """The Python distributions, by name."""
        return {each.name: each for each in self.components if each.kind == "wheel" and each.name}

    def parts_of(self, framework: Framework) -> list[Component]:
        """Return the components that make up a framework, or nothing if it is not installed."""
        if self.wheels.keys().isdisjoint(framework.rivals):
            return []
        return [each for each in self.components if each.is_part_of(framework)]
