"""Reads and validates a folder of matrices."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild import document
from envbuild.codes import CODES, SEVERITIES
from envbuild.document import Fields, Node, boolean
from envbuild.errors import InputError, one_of
from envbuild.matrix import cells, rows
from envbuild.matrix.building import Building, read_building
from envbuild.matrix.compilers import Compilers
from envbuild.matrix.extension_files import read_extensions
from envbuild.matrix.extensions import Extension
from envbuild.matrix.measured import Measurement, read_measured, traceable
from envbuild.matrix.types import (
    Architecture,
    Base,
    Card,
    CudnnRange,
    Distribution,
    Instance,
    KnownIssue,
    LibraryRules,
    Matrix,
    PackageNeed,
    Supply,
    Toolkit,
)
from envbuild.versions import Capability, Driver

_SHARED_FILES = ("gpus", "cuda", "cudnn", "python", "packages", "images", "known-issues")
_PACKAGE_LIMITS = ("settling_days", "undated", "constraints", "held_back", "last_on_pypi")


def read_matrix(folder: Path, more: Path | None = None) -> Matrix:
    """Read a folder of matrices, with the user's measured rows in `more` over them.

    Any file in the folder other than the shared ones describes a framework.
    """

    def measured(name: str) -> list[Measurement]:
        shipped = read_measured(folder / "measured" / f"{name}.yaml", trusted=True)
        return shipped + (traceable(read_measured(more / f"{name}.yaml"), shipped) if more else [])

    files = {
        path.stem: document.parse(path.read_text("utf-8"), str(path), trusted=True)
        for path in sorted(folder.glob("*.yaml"))
    }
    if missing := [name for name in _SHARED_FILES if name not in files]:
        raise InputError("bad-file", f"{folder} has no {missing[0]}.yaml.")
    gpus = files["gpus"].fields(("cite", "architectures", "cards", "arm_only"))
    cuda = files["cuda"].fields(("cite", "toolkits", "floors", "libraries", "sonames", "supplies", "ceilings"))
    cudnn = files["cudnn"].fields(("distributions", "ranges", "supplies", "needs"))
    python = files["python"].fields(("preferred", "wheel_names", "released", "settling_days", "tools_days"))
    packages = files["packages"].fields((*_PACKAGE_LIMITS, "needs", "compilers", "building", "libraries", "importing"))
    toolkits = {t.version: t for t in sorted(map(_toolkit, cuda.items("toolkits")), key=lambda t: t.version)}
    frameworks = {
        name: rows.framework(name, node, toolkits, measured(name))
        for name, node in files.items()
        if name not in _SHARED_FILES
    }
    clouds = folder / "clouds/instances.yaml"
    cudnn_wheels = [row for row in {each.key: each for each in measured("cudnn")}.values() if row.machine_code]
    building = read_building(packages["building"]) if "building" in packages else Building()
    extensions = read_extensions(folder, [folder / "measured", *filter(None, [more])], frameworks)
    return Matrix(
        architectures={a.capability: a for a in map(_architecture, gpus.items("architectures"))},
        cards=_cards(gpus),
        toolkits=toolkits,
        floors={major.parse(int): _drivers(row.fields()) for major, row in cuda.pairs("floors")},
        cuda_supplies=tuple(map(_supply, cuda.items("supplies"))),
        cuda_libraries=cuda.each("libraries", str),
        sonames={
            first.parse(Version): {name.text(): suffix.text() for name, suffix in row.pairs()}
            for first, row in cuda.pairs("sonames")
        },
        cudnn_ranges=(*map(_cudnn_range, cudnn.items("ranges")), *map(measured_range, cudnn_wheels)),
        cudnn_supplies=(
            *map(_supply, cudnn.items("supplies")),
            *(_wheel_supply(row, toolkits) for row in cudnn_wheels),
        ),
        cudnn_needs=tuple(map(rows.need, cudnn.items("needs"))),
        cudnn_distributions=tuple(Distribution(n, "pypi", SpecifierSet()) for n in cudnn.each("distributions", str)),
        ceilings={
            major.parse(int): tuple(i.text() for i in limits.items()) for major, limits in cuda.pairs("ceilings")
        },
        frameworks=frameworks,
        issues=tuple(
            _issue(name.parse(lambda text: one_of(text, frameworks, "framework")), node)
            for name, nodes in files["known-issues"].pairs()
            for node in nodes.items()
        ),
        preferred_python=python["preferred"].parse(Version),
        python_released={each.parse(Version): day.parse(date.fromisoformat) for each, day in python.pairs("released")},
        python_settling_days=python.optional("settling_days", int) or 0,
        python_tools_days=python.optional("tools_days", int) or 0,
        wheel_names={conda.text(): wheel.text() for conda, wheel in python.pairs("wheel_names")},
        bases=tuple(Base(image.text(), glibc.parse(Version)) for image, glibc in files["images"].pairs()),
        settling_days=packages["settling_days"].parse(int),
        undated=packages.each("undated", str),
        constraints=packages.each("constraints", str),
        held_back=packages.each("held_back", str),
        package_needs=tuple(map(_package_need, packages.items("needs"))),
        last_on_pypi={name.text(): last.parse(Version) for name, last in packages.pairs("last_on_pypi")},
        importing={kind.text(): tuple(i.text() for i in names.items()) for kind, names in packages.pairs("importing")},
        instances=tuple(map(_instance, document.load(clouds).items())) if clouds.exists() else (),
        library_rules=tuple(map(_library_rules, packages.items("libraries"))),
        compilers=_compilers(packages["compilers"], building, extensions) if "compilers" in packages else Compilers(),
        building=building,
        extensions=extensions,
    )


def _architecture(node: Node) -> Architecture:
    row = node.fields(
        ("capability", "name", "first_cuda", "last_cuda", "last_driver", "integrated", "shares_code_from", "in_tables")
    )
    return Architecture(
        capability=row["capability"].parse(Capability.parse),
        name=row["name"].text(),
        first_cuda=row["first_cuda"].parse(Version),
        last_cuda=row.optional("last_cuda", Version),
        last_driver=row.optional("last_driver", int),
        integrated=bool(row.optional("integrated", boolean)),
        in_tables=bool(row.optional("in_tables", boolean)),
        shares_code_from=row.optional("shares_code_from", Version),
    )


def _cards(gpus: Fields) -> tuple[Card, ...]:
    cards = [
        (name.text(), capability.parse(Capability.parse))
        for capability, names in gpus.pairs("cards")
        for name in names.items()
    ]
    known, arm_only = [name.lower() for name, _ in cards], set[str]()
    for node in gpus.items("arm_only"):
        row = node.fields(("cards", *cells.PROVENANCE))
        cells.provenance(row)
        arm_only.update(row.each("cards", lambda text: one_of(text, known, "card")))
    return tuple(Card(name, capability, name.lower() in arm_only) for name, capability in cards)


def _instance(node: Node) -> Instance:
    row = node.fields(("cloud", "types", "gpu", "arch", *cells.PROVENANCE))
    cells.provenance(row)
    return Instance(
        row["cloud"].text(), row.each("types", str), row["gpu"].text(), row.optional("arch", str) or "x86_64"
    )


def _drivers(row: Fields) -> dict[str, Driver]:
    return {system: row[system].parse(Driver.parse) for system in ("linux", "windows") if system in row}


def _toolkit(node: Node) -> Toolkit:
    row = node.fields(("cuda", "branch", "linux", "windows", "ptx_isa"))
    return Toolkit(
        version=row["cuda"].parse(Version),
        branch=row["branch"].parse(int),
        drivers=_drivers(row),
        ptx_isa=row["ptx_isa"].parse(Version),
    )


def _supply(node: Node) -> Supply:
    row = node.fields(("cudnn", "cuda", "platforms", "conda", "wheels", "glibc", "sources", *cells.PROVENANCE))
    cells.provenance(row)
    return Supply(
        cuda=row.each("cuda", Version),
        platforms=row.each("platforms", cells.platform),
        conda=row.each("conda", str),
        wheels=row.each("wheels", str),
        cudnn=row.optional("cudnn", Version),
        glibc=row.optional("glibc", Version),
        sources=row.each("sources", cells.source),
    )


def _package_need(node: Node) -> PackageNeed:
    row = node.fields((*PackageNeed.__dataclass_fields__, *cells.PROVENANCE))
    cells.provenance(row)
    return PackageNeed(
        packages=row.each("packages", str),
        libraries=row.each("libraries", str),
        versions=row.optional("versions", SpecifierSet) or SpecifierSet(),
        platforms=row.each("platforms", cells.platform),
        beside={name.text(): releases.parse(SpecifierSet) for name, releases in row.pairs("beside")},
        wheels=row.each("wheels", str),
        variables={name.text(): value.text() for name, value in row.pairs("variables")},
        constraints=row.each("constraints", str),
        conda=row.each("conda", str),
    )


def _compilers(node: Node, building: Building, extensions: Mapping[str, Extension]) -> Compilers:
    row = node.fields(("needed_by", "conda", "majors", "by_python", "nvcc", "nvcc_for", *cells.PROVENANCE))
    cells.provenance(row)
    by_python = row["by_python"].pairs() if "by_python" in row else ()
    return Compilers(
        needed_by=row.each("needed_by", str),
        conda=row.each("conda", str),
        majors={cuda.parse(SpecifierSet): major.parse(int) for cuda, major in row["majors"].pairs()},
        by_python={pythons.parse(SpecifierSet): tuple(n.text() for n in names.items()) for pythons, names in by_python},
        nvcc=row["nvcc"].text(),
        nvcc_for=row["nvcc_for"].parse(SpecifierSet),
        nvcc_needed_by=frozenset(name for name, each in extensions.items() if each.build.at_first_use),
        with_headers=tuple(f"lib{name}" for name in building.headers),
    )


def _cudnn_range(node: Node) -> CudnnRange:
    row = node.fields(("versions", "cuda", "oldest", "newest", *cells.PROVENANCE))
    return CudnnRange(
        row["versions"].parse(SpecifierSet),
        row["cuda"].parse(SpecifierSet),
        row["oldest"].parse(Capability.parse),
        row["newest"].parse(Capability.parse),
        *cells.provenance(row),
    )


def _cuda_major(row: Measurement) -> int:
    return int(row.package.rpartition("-cu")[2])


def measured_range(row: Measurement) -> CudnnRange:
    """Return the GPUs that a measured cuDNN wheel has code for."""
    return CudnnRange.measured(row.release, _cuda_major(row), row.machine_code, row.file, row.platform)


def _library_rules(node: Node) -> LibraryRules:
    row = node.fields((*LibraryRules.__dataclass_fields__, *cells.PROVENANCE))
    cells.provenance(row)
    return LibraryRules(
        packages=row.each("packages", str),
        needed=row.each("needed", str),
        optional=row.each("optional", str),
        gpu_code=bool(row.optional("gpu_code", boolean)),
        exact_cuda=row.optional("exact_cuda", SpecifierSet),
    )


def _wheel_supply(row: Measurement, toolkits: Iterable[Version]) -> Supply:
    cuda = tuple(version for version in toolkits if version.major == _cuda_major(row))
    return Supply(cuda, (row.platform,), (), (f"{row.package}=={row.release}",), row.release, row.glibc)


def _issue(framework: str, node: Node) -> KnownIssue:
    row = node.fields(("when", "code", "severity", "workload", "message", "packages", *cells.PROVENANCE))
    return KnownIssue(
        framework=framework,
        when=cells.condition(row["when"]),
        code=row.optional("code", lambda text: one_of(text, CODES, "finding code")) or "known-issue",
        severity=row["severity"].parse(lambda text: one_of(text, SEVERITIES, "severity")),
        workload=row["workload"].text(),
        message=row["message"].text(),
        packages=row.each("packages", str),
        cite=cells.provenance(row)[1],
    )
