"""Reads one framework's file, and joins its curated rows with the measured ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.document import Fields, Node, boolean
from envbuild.matrix import cells
from envbuild.matrix.measured import Measurement
from envbuild.matrix.types import Build, Condition, Distribution, Framework, GpuCode, Need, Runtime, Statement, Toolkit
from envbuild.versions import Capability, minor

_BUILD_KEYS = (
    *("releases", "platforms", "source", "package", "variant", "page", "python", "glibc", "cuda", "cudnn"),
    *("machine_code", "ptx", "partial", "lacks", *cells.PROVENANCE),
)
_TOP_KEYS = (
    *("title", "aliases", "rivals", "companions", "avx", "compiles_at_run_time", "opens_unversioned"),
    *("version_files", "distributions", "stated", "builds", "needs", "linked_libraries", "symbols", "cxx11_abi"),
)


def framework(
    name: str, node: Node, toolkits: Mapping[Version, Toolkit], measurements: Sequence[Measurement]
) -> Framework:
    """Read a framework's file into its builds and rules. A measured row replaces the curated one for its build."""
    top = node.fields(_TOP_KEYS)
    by_upload = sorted(measurements, key=lambda row: row.uploaded or date.min)
    bare = Framework(
        name=name,
        title=top["title"].text(),
        aliases=top.each("aliases", str),
        rivals=top.each("rivals", str),
        companions=top.each("companions", str),
        avx=bool(top.optional("avx", boolean)),
        compiles_at_run_time=bool(top.optional("compiles_at_run_time", boolean)),
        opens_unversioned=top.optional("opens_unversioned", SpecifierSet),
        version_files=top.each("version_files", str),
        distributions=tuple(map(_distribution, top.items("distributions"))),
        stated=tuple(map(_statement, top.items("stated"))),
        builds=(),
        needs=tuple(map(need, top.items("needs"))),
        released={row.release: row.uploaded for row in by_upload if row.uploaded},
        introduced={minor(row.release): row.uploaded for row in reversed(by_upload) if row.uploaded},
        linked_libraries=top.optional("linked_libraries", str),
        symbols=top.optional("symbols", str),
        cxx11_abi=tuple(map(_sourced_condition, top.items("cxx11_abi"))),
    )
    builds: dict[object, Build] = {}
    for row in cells.variants(top.items("builds"), _BUILD_KEYS):
        for build in _curated(name, row):
            if build.key in builds:
                raise row.node.error(f"{build} is listed twice for {build.platform}")
            if build.cuda and build.cuda not in toolkits:
                raise row.node.error(f"CUDA {build.cuda} is not in cuda.yaml")
            builds[build.key] = _as_installed(bare, build, None)
    for measurement in {each.key: each for each in measurements}.values():
        if found := build_of(bare, measurement, toolkits, builds.values()):
            builds[found.key] = found
    return replace(bare, builds=tuple(builds.values()))


def _sourced_condition(node: Node) -> Condition:
    row = node.fields(("when", *cells.PROVENANCE))
    cells.provenance(row)
    return cells.condition(row["when"])


def _stated(framework: Framework, about: Build | Measurement, release: Version) -> list[Statement]:
    return [
        each
        for each in framework.stated
        if each.package in (None, about.package)
        and (not each.platforms or about.platform in each.platforms)
        and (not each.sources or about.source in each.sources)
        and release in each.releases
    ]


def _as_installed(framework: Framework, build: Build, runtime: Runtime | None) -> Build:
    stated = _stated(framework, build, build.version) if build.cuda else []
    named = next((each for each in framework.distributions if each.name == build.package), None)
    install = next((each.install for each in stated if each.install), named.install if named else ())
    return replace(
        build,
        runtime=next((each.runtime for each in stated if each.runtime), runtime or "bundled"),
        install=tuple(name.replace("{cuda_major}", str(build.cuda and build.cuda.major)) for name in install),
        avx=framework.avx and build.platform != "linux-aarch64",
    )


def build_of(
    framework: Framework, row: Measurement, toolkits: Mapping[Version, Toolkit], known: Iterable[Build] = ()
) -> Build | None:
    """Turn a measured row into a build.

    Return None for a GPU build whose CUDA or cuDNN neither it nor the framework's file gives.
    """
    cuda = cudnn = None
    if row.for_gpu:
        stated = _stated(framework, row, row.release)
        from_isa = (toolkit.version for toolkit in toolkits.values() if toolkit.ptx_isa == row.ptx_isa)
        cuda = row.cuda or next((each.cuda for each in stated if each.cuda), None) or next(from_isa, None)
        cudnn = row.cudnn or next((each.cudnn for each in stated if each.cudnn), None)
        if cuda and not cudnn:
            same = (framework.name, row.release, cuda, row.source, row.platform)
            cudnn = next((build.cudnn for build in known if build.key == same), None)
        if not (cuda and cudnn):
            return None
    build = Build(
        framework=framework.name,
        version=row.release,
        platform=row.platform,
        source=row.source,
        package=row.package,
        pythons=row.python,
        evidence="measured",
        cite=row.file,
        cuda=cuda,
        cudnn=cudnn,
        code=GpuCode(row.machine_code, row.ptx, partial=False, ptx_isa=row.ptx_isa),
        variant=row.variant,
        page=row.page,
        glibc=row.glibc,
        sha256=row.sha256,
    )
    return _as_installed(framework, build, row.runtime)


def _curated(name: str, row: Fields) -> Iterator[Build]:
    evidence, cite = cells.provenance(row)
    source = row["source"].parse(cells.source)
    cuda = row.optional("cuda", cells.version)
    code = GpuCode(
        machine=row.each("machine_code", cells.target),
        ptx=row.each("ptx", cells.target) if "ptx" in row else None,
        partial="machine_code" not in row or bool(row.optional("partial", boolean)),
        lacks=row.each("lacks", Capability.parse),
    )

    def fill(text: str) -> str:
        return text.replace("{cuda}", str(cuda).replace(".", ""))

    for platform in [item.parse(cells.platform) for item in row["platforms"].items()]:
        for release in row["releases"].items():
            yield Build(
                framework=name,
                version=release.parse(cells.version),
                platform=platform,
                source=source,
                package=row["package"].text(),
                pythons=cells.pythons(row),
                evidence=evidence,
                cite=cite,
                cuda=cuda,
                cudnn=row["cudnn"].parse(cells.version) if cuda else None,
                code=code,
                variant=row.optional("variant", fill) or "",
                page=row["page"].parse(fill) if source == "vendor" else None,
                glibc=row.optional("glibc", cells.version) if platform != "win-64" else None,
            )


def _distribution(node: Node) -> Distribution:
    row = node.fields(("name", "source", "releases", "platforms", "parts", "install"))
    return Distribution(
        name=row["name"].text(),
        source=row.optional("source", cells.source) or "pypi",
        releases=row.optional("releases", SpecifierSet) or SpecifierSet(),
        platforms=row.each("platforms", cells.platform),
        parts=row.each("parts", str),
        install=row.each("install", str),
    )


def _statement(node: Node) -> Statement:
    row = node.fields(
        ("package", "releases", "platforms", "sources", "cuda", "cudnn", "runtime", "install", *cells.PROVENANCE)
    )
    cells.provenance(row)
    return Statement(
        package=row.optional("package", str),
        releases=row.optional("releases", SpecifierSet) or SpecifierSet(),
        platforms=row.each("platforms", cells.platform),
        sources=row.each("sources", cells.source),
        cuda=row.optional("cuda", cells.version),
        cudnn=row.optional("cudnn", cells.version),
        runtime=row.optional("runtime", cells.runtime),
        install=row.each("install", str),
    )


def need(node: Node) -> Need:
    """Read a row of `needs`: what some builds require and do not declare."""
    row = node.fields(("when", "wheels", "constraints", "conda", "libraries", "compiler", *cells.PROVENANCE))
    evidence, cite = cells.provenance(row)
    return Need(
        when=cells.condition(row["when"]),
        wheels=row.each("wheels", str),
        constraints=row.each("constraints", str),
        conda=row.each("conda", str),
        libraries=row.each("libraries", str),
        evidence=evidence,
        cite=cite,
        compiler=row.optional("compiler", cells.version),
    )
