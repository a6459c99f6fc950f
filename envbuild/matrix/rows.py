"""Reads one framework's file, whose nested groups expand to one row per release, variant and platform."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cache

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.document import Fields, Node, boolean
from envbuild.errors import one_of
from envbuild.matrix.types import EVIDENCE, PLATFORMS, SOURCES, Build, Condition, Framework, GpuCode, Need
from envbuild.versions import Capability, CodeTarget

PROVENANCE = ("evidence", "cite", "sha256")

_BUILD_KEYS = (
    *("releases", "platforms", "source", "package", "variant", "page", "python", "glibc", "avx"),
    *("cuda", "cudnn", "bundled", "machine_code", "ptx", "partial", "lacks", "variants", *PROVENANCE),
)

# The same few texts stand in hundreds of rows.
_version = cache(Version)
_target = cache(CodeTarget.parse)


def platform(text: str) -> str:
    return one_of(text, PLATFORMS, "platform")


def source(text: str) -> str:
    return one_of(text, SOURCES, "source")


def provenance(row: Fields) -> tuple[str, str]:
    """The evidence level and the citation, which every fact must have."""
    return row["evidence"].parse(lambda text: one_of(text, EVIDENCE, "evidence level")), row["cite"].text()


def condition(node: Node) -> Condition:
    row = node.fields(Condition.__dataclass_fields__)
    return Condition(
        releases=row.optional("releases", SpecifierSet),
        platforms=row.each("platforms", platform),
        sources=row.each("sources", source),
        device=row.optional("device", lambda text: one_of(text, ("cpu", "gpu"), "device")),
        cuda=row.optional("cuda", SpecifierSet),
        cudnn=row.optional("cudnn", SpecifierSet),
        python=row.optional("python", SpecifierSet),
        glibc=row.optional("glibc", SpecifierSet),
        capabilities=row.each("capabilities", Capability.parse),
    )


def framework(name: str, node: Node, toolkits: Collection[Version]) -> Framework:
    top = node.fields(("title", "aliases", "distributions", "companions", "builds", "needs"))
    builds: dict[object, Build] = {}
    for row in _leaves(top.items("builds"), {}):
        for build in _builds(name, row):
            if build.key in builds:
                raise row.node.error(f"{build} is listed twice for {build.platform}")
            if build.cuda and build.cuda not in toolkits:
                raise row.node.error(f"CUDA {build.cuda} is not in cuda.yaml")
            builds[build.key] = build
    return Framework(
        name=name,
        title=top["title"].text(),
        aliases=top.each("aliases", str),
        distributions=top.each("distributions", str),
        companions=top.each("companions", str),
        builds=tuple(builds.values()),
        needs=tuple(map(_need, top.items("needs"))),
    )


def _leaves(nodes: list[Node], inherited: dict[str, Node]) -> Iterator[Fields]:
    for node in nodes:
        own = node.fields(_BUILD_KEYS)
        merged = inherited | {key: value for key, value in own.found.items() if key != "variants"}
        if "variants" in own:
            yield from _leaves(own.items("variants"), merged)
        else:
            yield Fields(node, merged)


@cache
def _pythons(text: str) -> tuple[Version, ...]:
    """'3.8-3.10' gives 3.8, 3.9 and 3.10."""
    ends = [Version(end) for end in text.split("-")]
    return tuple(Version(f"3.{minor}") for minor in range(ends[0].minor, ends[-1].minor + 1))


def _builds(name: str, row: Fields) -> Iterator[Build]:
    evidence, cite = provenance(row)
    origin = row["source"].parse(source)
    cuda = row.optional("cuda", _version)
    if evidence == "measured" and "sha256" not in row:
        raise row.node.error("a measured row needs the sha256 of the file that was read")
    code = GpuCode(
        machine=row.each("machine_code", _target),
        ptx=row.each("ptx", _target) if "ptx" in row else None,
        partial="machine_code" not in row or bool(row.optional("partial", boolean)),
        lacks=row.each("lacks", Capability.parse),
    )

    def fill(text: str) -> str:
        return text.replace("{cuda}", str(cuda).replace(".", ""))

    for system in [item.parse(platform) for item in row["platforms"].items()]:
        for release in row["releases"].items():
            yield Build(
                framework=name,
                version=release.parse(_version),
                platform=system,
                source=origin,
                package=row["package"].text(),
                pythons=tuple(p for item in row["python"].items() for p in item.parse(_pythons)),
                evidence=evidence,
                cite=cite,
                cuda=cuda,
                cudnn=row["cudnn"].parse(_version) if cuda else None,
                code=code,
                bundled=row.optional("bundled", boolean) is not False,
                variant=(row.optional("variant", fill) or "") if origin != "pypi" else "",
                page=row["page"].parse(fill) if origin == "vendor" else None,
                glibc=row.optional("glibc", _version) if system != "win-64" else None,
                avx=system != "linux-aarch64" and bool(row.optional("avx", boolean)),
                sha256=row.optional("sha256", str),
            )


def _need(node: Node) -> Need:
    row = node.fields(("when", "wheels", "constraints", "conda", "libraries", *PROVENANCE))
    provenance(row)
    return Need(
        when=condition(row["when"]),
        wheels=row.each("wheels", str),
        constraints=row.each("constraints", str),
        conda=row.each("conda", str),
        libraries=row.each("libraries", str),
    )
