"""Which compilers an environment gets: `toolchain:` in envbuild.yaml, or else what its packages need as they run."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from packaging.version import Version

from envbuild.errors import InputError
from envbuild.matrix.compilers import Compilers
from envbuild.project.lock import Environment
from envbuild.project.values import conda_name


class NoNvccError(InputError):
    """`toolchain: true` cannot be met beside a build for this CUDA. `ways_out` lead to other builds."""

    def __init__(self, compilers: Compilers, cuda: Version, ways_out: str | None = None) -> None:
        super().__init__(
            "no-toolchain",
            f"envbuild.yaml has `toolchain: true`, but conda-forge has no nvcc for CUDA {cuda}.",
            f"{ways_out or f'Choose a build for CUDA {compilers.nvcc_for}.'}\n"
            f"Or remove that line. For C and C++ alone: `conda: [{', '.join(compilers.conda)}]`.",
        )


@dataclass(frozen=True)
class Tools:
    """The conda packages to ask for."""

    specs: tuple[str, ...] = ()
    # Their versions, which give way to other packages that ask for compilers.
    limits: tuple[str, ...] = ()


def tools_for(
    compilers: Compilers,
    toolchain: bool | None,
    packages: Collection[str],
    platform: str,
    glibc: Version | None,
    cuda: Version | None,
    python: Version | None = None,
) -> Tools:
    """Return the compilers for an environment that has these packages, as `toolchain:` says or by default."""
    if toolchain and platform == "win-64":
        raise InputError(
            "no-toolchain",
            "envbuild.yaml has `toolchain: true`, but conda-forge does not have Microsoft's compiler for Windows.",
            "Remove that line, and install Visual Studio's Build Tools.",
        )
    if toolchain and cuda and cuda not in compilers.nvcc_for:
        raise NoNvccError(compilers, cuda)
    at_first_use = platform != "win-64" and not compilers.nvcc_needed_by.isdisjoint(packages)
    is_full = at_first_use if toolchain is None else toolchain
    if not (is_full or (toolchain is None and _are_needed(compilers, packages, platform))):
        return Tools()
    # What is compiled against a newer C library than the machine's does not load.
    specs = [*compilers.conda, f"sysroot_{platform} <={glibc}"]
    specs += [name for among, names in compilers.by_python.items() if python and python in among for name in names]
    if is_full:
        specs += ["ninja", "setuptools"]
    if is_full and cuda and cuda in compilers.nvcc_for:
        # NVIDIA's wheels have their headers, and conda-forge's libraries keep them apart.
        specs += [compilers.nvcc, *(f"{name}-dev" for name in compilers.with_headers if name in packages)]
    return Tools(tuple(specs), tuple(f"{name} {compilers.major_beside(cuda)}.*" for name in compilers.conda))


def lacks_compilers(compilers: Compilers, toolchain: bool | None, environment: Environment) -> bool:
    """Tell whether a locked environment is without the compilers that a new lock would give it."""
    names = {each.name for each in environment.conda} | {each.name for each in environment.wheels}
    wanted = tools_for(compilers, None, names, environment.platform, environment.glibc, environment.cuda).specs
    return toolchain is None and not names.issuperset(map(conda_name, wanted))


def _are_needed(compilers: Compilers, packages: Collection[str], platform: str) -> bool:
    return platform != "win-64" and any(name in packages for name in compilers.needed_by)
