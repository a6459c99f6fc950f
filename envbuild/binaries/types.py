"""What an inspection finds."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from packaging.version import Version

from envbuild.versions import CodeTarget


@dataclass(frozen=True)
class Group:
    """The modules (compiled source files) of one library that share one set of targets."""

    machine: tuple[CodeTarget, ...]
    ptx: tuple[CodeTarget, ...]
    ptx_isa: Version | None  # the newest among them
    modules: int
    own: bool  # false for statically linked NVIDIA code
    size: int = 0  # bytes, as stored
    relocatable: bool = False  # input for the device linker; the driver never loads it


@dataclass(frozen=True)
class Coverage:
    """What the own kernels were compiled for. False when there are none."""

    machine: tuple[CodeTarget, ...] = ()
    ptx: tuple[CodeTarget, ...] = ()
    ptx_isa: Version | None = None

    def __bool__(self) -> bool:
        return bool(self.machine or self.ptx)


@dataclass(frozen=True)
class Library:
    path: str
    size: int
    format: Literal["elf", "pe"]
    arch: str
    groups: tuple[Group, ...]  # the group that decides the coverage comes first
    coverage: Coverage
    needed: tuple[str, ...]
    glibc: Version | None
    glibc_private: tuple[str, ...]  # symbols that any glibc release may remove
    soname: str | None = None
    has_runpath: bool = False  # the loader then ignores the program's own search path for it

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name


@dataclass(frozen=True)
class Package:
    name: str | None
    version: str | None
    libraries: tuple[Library, ...]  # with GPU code or without
    coverage: Coverage
    main: Library | None  # the library whose kernels decide the coverage

    @property
    def glibc(self) -> Version | None:
        return max((library.glibc for library in self.libraries if library.glibc), default=None)

    @property
    def glibc_private(self) -> tuple[str, ...]:
        return tuple(sorted({name for library in self.libraries for name in library.glibc_private}))

    @property
    def needed(self) -> tuple[str, ...]:
        """The libraries that must come from outside the package. Windows ignores case, so its names are lowered."""
        inside = {_key(library, name) for library in self.libraries for name in (library.name, library.soname) if name}
        wanted = {_key(library, name) for library in self.libraries for name in library.needed}
        return tuple(sorted(wanted - inside))


def _key(library: Library, name: str) -> str:
    return name.lower() if library.format == "pe" else name
