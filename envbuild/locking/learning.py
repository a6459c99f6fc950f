"""Learns from the locked wheels that the matrices do not know what each is tied to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.binaries.nvidia import cuda_major_of
from envbuild.binaries.types import Library
from envbuild.compat.environment import judge_inventory
from envbuild.compat.loading import Loader
from envbuild.compat.ties import Tie, tie_of_file
from envbuild.compat.units import units_of
from envbuild.host.types import Host
from envbuild.locking.inputs import LockInputs
from envbuild.locking.readings import Reading
from envbuild.matrix.types import Framework, Matrix
from envbuild.project.lock import Environment, Wheel
from envbuild.versions import minor

_PYTHON_MODULE = re.compile(r"\.(cpython-[^.]+|abi3)\.so$|\.pyd$")
# From CUDA 13 on, only the version of these shows which CUDA they are from.
_RUNTIME = ("nvidia-cuda-runtime", "nvidia-cublas", "nvidia-cuda-nvrtc")
# Makers compile against a release's candidate, up to this long before it is out. More only if they require it.
_AHEAD, _FAR_AHEAD = timedelta(days=7), timedelta(days=90)


def wheels_to_read(inputs: LockInputs, environment: Environment, earlier: Environment | None) -> list[Wheel]:
    """Return the requested wheels that could be at odds with the builds, and that have not been beside them before."""
    matrix, majors = inputs.matrix, _majors(environment)
    frameworks = [matrix.frameworks[build.framework] for build in environment.builds]
    if not (majors or any(each.linked_libraries for each in frameworks)):
        return []
    before = {wheel.sha256 for wheel in earlier.wheels} if earlier and earlier.builds == environment.builds else ()

    def is_in_doubt(wheel: Wheel) -> bool:
        extension, tie = matrix.extensions.get(wheel.name), tie_of_file(wheel.url or wheel.file)
        if wheel.page and any(wheel.name in each.companions for each in frameworks):
            return False
        if not (wheel.page or wheel.url or wheel.origin or wheel.index) and extension and not extension.is_standalone:
            # The row of one Python's wheel speaks for the others of its release.
            return all(str(each.version) != wheel.version for each in extension.wheels)
        if tie and tie.cuda and not tie.is_variant:
            return bool(majors)
        return bool(tie) or not wheel.file.endswith("-any.whl")

    return [
        wheel
        for wheel in environment.wheels
        if wheel.name in environment.requested and wheel.name not in inputs.project.spec.accept
        if wheel.file.endswith(".whl") and wheel.layer != "framework" and not wheel.name.startswith("nvidia-")
        if wheel.sha256 not in before and is_in_doubt(wheel)
    ]


def _majors(environment: Environment) -> set[int]:
    return {build.cuda.major for build in environment.builds if build.cuda}


def tie_from(matrix: Matrix, environment: Environment, wheel: Wheel, reading: Reading) -> Tie:
    """Return what a locked wheel is tied to. Where its files and its name differ, the files count."""
    tie = tie_of_file(wheel.url or wheel.file) or Tie(wheel.name, f"{wheel.name} {wheel.version}")
    own = [library for component in reading.inventory.components for library in component.libraries]
    loaded, loader = list(_surely_loaded(matrix, wheel.name, own)), Loader(reading.inventory)
    outside = {name for library in loaded for name in loader.needs(library, own) if loader.is_missing(name)}
    linked = next(
        (b.framework for b in environment.builds if matrix.frameworks[b.framework].is_linked_by(outside)), None
    )
    if linked and reading.abi and tie.abi not in (None, reading.abi):
        tie = replace(tie, who=f"{tie.who}, whatever its name says,")
    tie = replace(tie, framework=linked or tie.framework, abi=(linked and reading.abi) or tie.abi)
    # Only a library that uses the framework's C++ interface shows an ABI. The C interface is stable.
    if linked and reading.abi and not tie.releases:
        tie = replace(tie, latest=latest_release(matrix.frameworks[linked], reading))
    majors = {cuda.major for cuda in map(cuda_major_of, outside) if cuda}
    if len(majors) != 1:
        # With several, it has a library for each, and picks one.
        return tie
    (major,) = majors
    brings_them = reading.requires_nvidia if major in _majors(environment) else _has_cuda(environment, major)
    cuda = tie.cuda if tie.cuda and tie.cuda.major == major else Version(str(major))
    return replace(tie, cuda=cuda, borrows_cuda=not brings_them, steers=bool(linked or tie.cuda))


def latest_release(framework: Framework, reading: Reading) -> Version | None:
    """Return the newest minor release that a wheel can be compiled for, or None if its date is not to be believed.

    Some build tools give every file the same, early date.
    """
    if not reading.built:
        return None
    allows, days = SpecifierSet(reading.allows.get(framework.name, "")), framework.introduced
    allowed = {minor(release) for release in framework.released if release in allows}
    out = [release for release in allowed if days[release] <= reading.built + _AHEAD]
    coming = [release for release in allowed if days[release] <= reading.built + _FAR_AHEAD]
    return max(out) if out else min(coming, default=None)


def _surely_loaded(matrix: Matrix, name: str, libraries: Sequence[Library]) -> Iterator[Library]:
    """Yield the libraries whose needs the judge will insist on, once the package is installed."""
    for unit in units_of(libraries, matrix.library_rules_for(name)):
        for library in unit.alternatives if unit.role != "optional" else ():
            is_linked = any(each.is_linked_by(library.needed) for each in matrix.frameworks.values())
            if unit.role == "needed" or is_linked or _PYTHON_MODULE.search(library.name):
                yield library


def _has_cuda(environment: Environment, major: int) -> bool:
    """Tell whether the environment has NVIDIA's wheels of a major version of CUDA."""
    return any(
        wheel.name in (f"{name}-cu{major}", name if wheel.version.startswith(f"{major}.") else None)
        for wheel in environment.wheels
        for name in _RUNTIME
    )


def faults_on(matrix: Matrix, reading: Reading, hosts: Sequence[Host]) -> list[str]:
    """Return why a wheel's GPU code does not run on some of the hosts, which no other framework would mend."""
    findings = (each for host in hosts for each in judge_inventory(matrix, reading.inventory, host).findings)
    return list(dict.fromkeys(each.message for each in findings if each.severity == "error"))
