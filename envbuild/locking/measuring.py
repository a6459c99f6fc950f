"""Reads from an extension's wheel what it was built for, and its GPU code."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.binaries import inspect_wheel
from envbuild.binaries.nvidia import cuda_major_of
from envbuild.compat.units import units_of
from envbuild.inventory.abi import abi_in
from envbuild.inventory.linking import releases_required
from envbuild.matrix.declared import declared_extension_cuda
from envbuild.matrix.extensions import Extension, Prebuilt
from envbuild.matrix.types import Matrix
from envbuild.versions import minor


def measure_wheel(matrix: Matrix, extension: Extension, listed: Prebuilt, path: Path) -> Prebuilt:
    """Return a wheel's row, completed from its files."""
    assert extension.framework
    framework, rules = matrix.frameworks[extension.framework], matrix.library_rules_for(extension.name)
    with path.open("rb") as file:
        libraries = inspect_wheel(file, listed.file).libraries
    units = units_of(libraries, rules)
    main = next((unit.alternatives[0] for unit in units if unit.role == "needed"), None)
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
    if not (main and main.coverage):
        return row
    code = main.coverage
    return replace(row, machine_code=code.machine, ptx=code.ptx, ptx_isa=code.ptx_isa if code.ptx else None)


def _text(archive: zipfile.ZipFile, names: Sequence[str]) -> str:
    return b"\n".join(map(archive.read, names)).decode("utf-8", "replace")
