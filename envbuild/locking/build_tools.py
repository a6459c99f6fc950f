"""Locks the compilers that an environment's sources are built with."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from packaging.version import Version

from envbuild.errors import NoBuildError, OutsideError
from envbuild.installers.files import packed
from envbuild.locking.solvers import SolvesConda
from envbuild.locking.vendors import unreachable
from envbuild.matrix.types import Matrix
from envbuild.network.reach import why_unreachable
from envbuild.network.settings import Network
from envbuild.plan.survey import Survey
from envbuild.project.lock import CondaPackage, Environment, Toolchain, Wheel
from envbuild.project.values import conda_name

# What is compiled against this C library loads on every later one, so a lock that needs more compiles nothing again.
_PORTABLE = Version("2.28")


@dataclass(frozen=True)
class Needs:
    """What one source takes from the toolchain, and from PyPI, beside its declared build requirements."""

    conda: tuple[str, ...] = ()
    wheels: tuple[str, ...] = ()
    # The package's name, if it gets nvcc.
    nvcc_for: str | None = None


def needs_of_source(matrix: Matrix, environment: Environment, found: Survey, nvcc_for: str | None) -> Needs:
    """Return the compilers and headers for a source. On Windows those for the CPU are the machine's."""
    building, cuda, conda, wheels = matrix.building, environment.cuda, [], []
    if environment.glibc and found.languages:
        newest = matrix.compilers.major_beside(cuda)
        names = (name for language in sorted(found.languages) for name in building.languages[language])
        conda += [name.replace("{below}", str(newest + 1)) for name in names]
        conda.append(f"sysroot_{environment.platform} <={min(environment.glibc, _PORTABLE)}")
    elif found.has_extension:
        wheels.append("ninja")
    if not (nvcc_for and cuda):
        return Needs(tuple(conda), tuple(wheels))
    own = {wheel.name.removesuffix(f"-cu{cuda.major}") for wheel in environment.wheels}
    for library, starts in building.headers.items():
        if f"nvidia-{library}" not in own and any(header.startswith(starts) for header in found.includes):
            if cuda in matrix.compilers.nvcc_for:
                conda.append(f"lib{library}-dev")
            else:
                wheels.append(f"nvidia-{library}-cu{cuda.major}")
    return Needs((*conda, *(building.nvcc if cuda in matrix.compilers.nvcc_for else ())), tuple(wheels), nvcc_for)


def lock_toolchain(
    matrix: Matrix,
    environment: Environment,
    needs: Sequence[Needs],
    network: Network,
    solve: SolvesConda,
    earlier: Toolchain | None,
) -> Toolchain | None:
    """Return the one toolchain that serves all these sources, or None if they need none."""
    specs = sorted({spec for each in needs for spec in each.conda})
    for_gpu = [each.nvcc_for for each in needs if each.nvcc_for]
    cuda = environment.cuda if for_gpu else None
    archives: tuple[Wheel, ...] = ()
    if cuda and cuda not in matrix.compilers.nvcc_for:
        archives, cuda = _archives(matrix, environment, cuda, for_gpu[0]), None
    if not specs:
        return None
    failures = []
    for more, version in _attempts(matrix, cuda):
        try:
            before = earlier.conda if earlier else ()
            conda = solve([*specs, *more], environment.platform, environment.glibc, version, network, before)
        except NoBuildError as error:
            failures.append(error)
        else:
            kept = {each.sha256 for each in environment.conda}
            return Toolchain(conda, archives, tuple(each.name for each in conda if each.sha256 in kept))
    cause = f"The compilers{f' for CUDA {cuda}' if cuda else ''} cannot be locked. {failures[0].message}"
    raise NoBuildError("no-toolchain", cause, failures[0].fix)


def _attempts(matrix: Matrix, cuda: Version | None) -> Iterator[tuple[tuple[str, ...], Version | None]]:
    """The framework's own CUDA first. What an earlier nvcc of its major version makes runs with its libraries too."""
    if cuda is None:
        yield (), None
        return
    for version in sorted({cuda, *matrix.toolkits}, reverse=True):
        if version.major == cuda.major and version <= cuda:
            yield from ((matrix.building.with_nvcc, version), ((), version))


class UncompilableError(NoBuildError):
    """A package has CUDA code to compile, and there is no nvcc for the build's CUDA."""


class NvccUnreachableError(OutsideError):
    """A package has CUDA code to compile, and NVIDIA's archives of nvcc cannot be fetched."""


def require_archives(environment: Environment, network: Network) -> None:
    """Raise if the environment is compiled with archives of nvcc that are neither cached nor within reach."""
    archives = environment.toolchain.wheels if environment.toolchain and not network.offline else ()
    url = next((each.url for each in archives if not packed(each)), None)
    if url and (cause := why_unreachable(address := network.mirrored(url), network)):
        site, outage = urlsplit(address).hostname, unreachable(url, address, cause)
        message = f"A package has CUDA code, and the nvcc for CUDA {environment.cuda} is on {site}"
        raise NvccUnreachableError(outage.code, f"{message}, which cannot be reached ({cause}).", outage.fix)


def has_nvcc(matrix: Matrix, cuda: Version, platform: str) -> bool:
    """Tell whether packages can be compiled for a CUDA, with conda-forge's nvcc or NVIDIA's archives."""
    building = matrix.building
    return cuda in matrix.compilers.nvcc_for or (cuda in building.archives_for and platform in building.archives)


def _archives(matrix: Matrix, environment: Environment, cuda: Version, name: str) -> tuple[Wheel, ...]:
    building = matrix.building
    if not has_nvcc(matrix, cuda, environment.platform):
        raise UncompilableError(
            "no-toolchain",
            f"{name} has CUDA code to compile, and envbuild has no nvcc for CUDA {cuda} on {environment.platform}.",
            "Choose a build for a later CUDA. Or install that toolkit, and name it in "
            f"envbuild.yaml: `build: {{{name}: {{env: {{CUDA_HOME: PATH}}}}}}`.",
        )
    return tuple(
        Wheel(each.name, each.version, each.url.rpartition("/")[2], each.sha256, "packages", url=each.url)
        for each in building.archives[environment.platform]
    )


def with_dependencies(specs: Iterable[str], packages: Collection[CondaPackage]) -> list[CondaPackage]:
    """Return those of the packages that these specs ask for, or that they depend on."""
    by_name, waiting = {each.name: each for each in packages}, list(specs)
    found: dict[str, CondaPackage] = {}
    while waiting:
        name = conda_name(waiting.pop())
        if name in by_name and name not in found:
            found[name] = by_name[name]
            waiting += found[name].depends
    return [found[name] for name in sorted(found)]
