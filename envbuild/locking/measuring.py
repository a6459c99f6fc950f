"""Reads from an extension's wheel what it was built for, and its GPU code."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.binaries import Library, inspect_wheel
from envbuild.binaries.nvidia import cuda_major_of
from envbuild.compat.kernels import toolkits_that_make
from envbuild.compat.units import cuda_in_name, units_of
from envbuild.inventory.abi import abi_in
from envbuild.inventory.linking import releases_required
from envbuild.matrix.declared import declared_extension_cuda
from envbuild.matrix.extensions import Extension, Prebuilt
from envbuild.matrix.types import GpuCode, Matrix
from envbuild.versions import minor


def measure_wheel(matrix: Matrix, extension: Extension, listed: Prebuilt, path: Path) -> Prebuilt:
    """Return a wheel's row, completed from its files."""
    with path.open("rb") as file:
        libraries = inspect_wheel(file, listed.file).libraries
    needed = needed_alternatives(matrix, extension, libraries)
    if not extension.framework:
        return _standalone(matrix, listed, needed)
    framework, main = matrix.frameworks[extension.framework], next(iter(needed), None)
    linked = [each for each in libraries if framework.is_linked_by(each.needed)]
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        metadata = _text(archive, [name for name in names if re.fullmatch(r"[^/]+\.dist-info/METADATA", name)])
        declared = declared_extension_cuda(_text(archive, [n for n in extension.version_files if n in names]))
        abi = abi_in(archive, linked, framework)
    majors = [Version(str(cuda.major)) for each in linked for cuda in filter(None, map(cuda_major_of, each.needed))]
    needed_glibc = [minor(each.glibc) for each in (linked if main else ()) if each.glibc]
    row = replace(
        listed,
        glibc=max(filter(None, (listed.glibc, *needed_glibc)), default=None),
        requires=SpecifierSet(releases_required(metadata, framework)) or None,
        abi=abi,
        cuda=(declared or max(majors, default=None)) if linked else None,
    )
    return with_code_of(row, main) if extension.linked else _standalone(matrix, row, needed)


def needed_alternatives(matrix: Matrix, extension: Extension, libraries: Sequence[Library]) -> Sequence[Library]:
    """Return the library that an extension cannot do without, and any that stand in for it."""
    units = units_of(libraries, matrix.library_rules_for(extension.name))
    return next((unit.alternatives for unit in units if unit.role == "needed"), ())


def with_code_of(row: Prebuilt, library: Library | None) -> Prebuilt:
    """Return a row with a library's GPU code, if there is any."""
    if not (library and library.coverage):
        return row
    code = library.coverage
    return replace(row, machine_code=code.machine, ptx=code.ptx, ptx_isa=code.ptx_isa if code.ptx else None)


def _standalone(matrix: Matrix, row: Prebuilt, alternatives: Sequence[Library]) -> Prebuilt:
    """No framework tells its CUDA, so that is the lowest which could have made its code."""
    coded = [each for each in alternatives if each.coverage]
    if not coded:
        return row
    if len(cudas := {cuda for each in coded if (cuda := cuda_in_name(each.name))}) > 1:
        machine = sorted({target for each in coded for target in each.coverage.machine})
        ptx = sorted({target for each in coded for target in each.coverage.ptx})
        return replace(row, for_cudas=tuple(sorted(cudas)), machine_code=tuple(machine), ptx=tuple(ptx))
    lowest, _ = toolkits_that_make(GpuCode.measured(coded[0].coverage), matrix)
    return with_code_of(replace(row, cuda=max([lowest, *filter(None, map(cuda_major_of, coded[0].needed))])), coded[0])


def _text(archive: zipfile.ZipFile, names: Sequence[str]) -> str:
    return b"\n".join(map(archive.read, names)).decode("utf-8", "replace")
