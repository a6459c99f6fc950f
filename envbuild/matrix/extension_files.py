"""The files in `extensions/`: one that people write for each extension, and those of its measured builds."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from string import Formatter
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from envbuild import document
from envbuild.document import Fields, Node, boolean
from envbuild.errors import one_of
from envbuild.matrix import cells
from envbuild.matrix.extensions import ANY_PLATFORM, Extension, Fact, Prebuilt
from envbuild.matrix.makers import ADDRESS_PLACEHOLDERS, CXX_ABIS, MakerRow
from envbuild.matrix.measured import read_rows, row_line, write_rows
from envbuild.matrix.source_builds import PLACEHOLDERS, SourceBuild
from envbuild.matrix.types import PLATFORMS
from envbuild.versions import Capability

FOLDER = "extensions"
_KEYS = ("framework", "linked", "releases", "version_files", "gpu_only", "facts", "makers", "build")
_CONDA_KEYS = ("conda_forge", "conda_needs")
_MAKER_KEYS = (*MakerRow.__dataclass_fields__, *cells.PROVENANCE)


def wheels_file(measured: Path, name: str) -> Path:
    """Return where a folder of measured rows keeps an extension's wheels."""
    return measured / FOLDER / f"{name}.yaml"


def conda_builds_file(measured: Path, name: str) -> Path:
    """Return where a folder of measured rows keeps an extension's builds on conda-forge."""
    return measured / FOLDER / "conda-forge" / f"{name}.yaml"


def read_extensions(folder: Path, measured: Sequence[Path], frameworks: Collection[str]) -> dict[str, Extension]:
    """Read the extensions in a folder of matrices. Rows in a later folder of `measured` replace earlier ones."""
    extensions = {}
    for path in sorted((folder / FOLDER).glob("*.yaml")):
        top = document.load(path).fields((*_KEYS, *_CONDA_KEYS))
        wheels = {row.key: row for row in _rows([wheels_file(each, path.stem) for each in measured])}
        builds = {row.build_key: row for row in _rows([conda_builds_file(each, path.stem) for each in measured])}
        extensions[path.stem] = Extension(
            name=path.stem,
            framework=top.optional("framework", lambda text: one_of(text, frameworks, "framework")),
            releases=top.optional("releases", SpecifierSet),
            version_files=top.each("version_files", str),
            facts=tuple(map(_fact, top.items("facts"))),
            wheels=tuple(wheels[key] for key in sorted(wheels, reverse=True)),
            build=read_source_build(top["build"]) if "build" in top else SourceBuild(),
            makers=tuple(map(_maker_row, cells.variants(top.items("makers"), _MAKER_KEYS))),
            gpu_only=bool(top.optional("gpu_only", boolean)),
            linked=top.optional("linked", boolean) is not False,
            conda_forge=top.optional("conda_forge", str),
            conda_needs=top.each("conda_needs", str),
            conda_builds=tuple(builds[key] for key in sorted(builds, reverse=True)),
        )
    return extensions


def _rows(files: Sequence[Path]) -> list[Prebuilt]:
    """The first file is the shipped one."""
    return [row for file in files for row in read_wheels(file, trusted=file is files[0])]


def _fact(node: Node) -> Fact:
    row = node.fields((*Fact.__dataclass_fields__, *cells.PROVENANCE))
    return Fact(
        releases=row["releases"].parse(SpecifierSet),
        cite=cells.provenance(row)[1],
        built_for=row.optional("built_for", SpecifierSet),
        same_cuda=bool(row.optional("same_cuda", boolean)),
        fault=row.optional("fault", str),
        beside=row.optional("beside", SpecifierSet),
        ceiling=row.optional("ceiling", Capability.parse),
        floor=row.optional("floor", Capability.parse),
        supported_from=row.optional("supported_from", Capability.parse),
        git=row.optional("git", str),
        namesake=bool(row.optional("namesake", boolean)),
    )


def _maker_row(row: Fields) -> MakerRow:
    return MakerRow(
        address=row["address"].parse(lambda text: template(text, ADDRESS_PLACEHOLDERS)),
        releases=tuple(item.parse(cells.version) for item in row["releases"].items()),
        beside=tuple(item.parse(cells.version) for item in row["beside"].items()),
        cuda=tuple(None if item.text() == "cpu" else item.parse(cells.version) for item in row["cuda"].items()),
        platforms=tuple(item.parse(cells.platform) for item in row["platforms"].items()),
        cite=cells.provenance(row)[1],
        any_minor=bool(row.optional("any_minor", boolean)),
        python=cells.pythons(row),
        sources=row.each("sources", cells.source),
        abis=row.each("abis", lambda text: one_of(text, CXX_ABIS, "C++ ABI")),
        glibc=row.optional("glibc", cells.version),
        machine_code=row.each("machine_code", cells.target),
        fault=row.optional("fault", str),
    )


def read_wheels(path: Path, trusted: bool = False) -> list[Prebuilt]:
    """Read a file of an extension's measured wheels. A file that is not there has none."""
    return read_rows(path, _wheel, trusted)


def _wheel(node: Node) -> Prebuilt:
    row = node.fields([each.name for each in fields(Prebuilt)])
    return Prebuilt(
        version=row["version"].parse(cells.version),
        platform=row["platform"].parse(lambda text: one_of(text, (*PLATFORMS, ANY_PLATFORM), "platform")),
        file=row["file"].text(),
        sha256=row["sha256"].text(),
        python=cells.pythons(row),
        python_from=row.optional("python_from", cells.version),
        glibc=row.optional("glibc", cells.version),
        requires=row.optional("requires", SpecifierSet),
        abi=row.optional("abi", lambda text: one_of(text, CXX_ABIS, "C++ ABI")),
        cuda=row.optional("cuda", cells.version),
        machine_code=row.each("machine_code", cells.target),
        ptx=row.each("ptx", cells.target),
        ptx_isa=row.optional("ptx_isa", cells.version),
        for_cudas=row.each("for_cudas", cells.version),
    )


def write_wheels(path: Path, wheels: Iterable[Prebuilt]) -> None:
    """Write a file of an extension's measured wheels, sorted. Of two rows for one wheel, the later is kept."""
    _write(path, {wheel.key: wheel for wheel in wheels})


def write_conda_builds(path: Path, builds: Iterable[Prebuilt]) -> None:
    """Write a file of an extension's builds on conda-forge, sorted. Of two rows for one build, the later is kept."""
    _write(path, {build.build_key: build for build in builds})


def _write(path: Path, rows: Mapping[Any, Prebuilt]) -> None:
    write_rows(path, (row_line(rows[key], quoted=("requires",)) for key in sorted(rows)))


def read_source_build(node: Node) -> SourceBuild:
    """Read the `build` of an extension's file."""
    row = node.fields((*SourceBuild.__dataclass_fields__, *cells.PROVENANCE))
    cells.provenance(row)
    return SourceBuild(
        variables={name.text(): value.parse(template) for name, value in row.pairs("variables")},
        requires=row.each("requires", lambda text: str(Requirement(text))),
        memory=row.optional("memory", float),
        at_first_use=bool(row.optional("at_first_use", boolean)),
    )


def template(text: str, placeholders: Collection[str] = PLACEHOLDERS) -> str:
    """Check that a variable's value, or an address, has no unknown placeholder."""
    for _, name, _, _ in Formatter().parse(text):
        if name is not None:
            one_of(name, placeholders, "placeholder")
    return text
