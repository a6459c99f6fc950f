"""The compilers that an environment can be given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet
from packaging.version import Version


@dataclass(frozen=True)
class Compilers:
    """conda-forge's compilers, and the packages that call them as they run."""

    needed_by: tuple[str, ...] = ()
    # The C and C++ compilers.
    conda: tuple[str, ...] = ()
    # Their major version beside each range of CUDA. The last also serves builds for the CPU.
    majors: Mapping[SpecifierSet, int] = field(default_factory=dict)
    nvcc: str = ""
    # The versions of CUDA for which conda-forge has it.
    nvcc_for: SpecifierSet = field(default_factory=SpecifierSet)
    # The extensions that compile their CUDA code when it is first used.
    nvcc_needed_by: frozenset[str] = frozenset()
    # conda-forge's CUDA libraries whose headers, which such code includes, are in a package of their own.
    with_headers: tuple[str, ...] = ()
    # What the compilers need to find the headers of a range of Pythons.
    by_python: Mapping[SpecifierSet, tuple[str, ...]] = field(default_factory=dict)

    def major_beside(self, cuda: Version | None) -> int:
        """Return the major version of the compilers that go with a CUDA, or with none."""
        fitting = (major for versions, major in self.majors.items() if cuda and cuda in versions)
        return next(fitting, list(self.majors.values())[-1])
