"""Parsers for the values that stand in many kinds of row."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from functools import cache

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.document import Fields, Node
from envbuild.errors import one_of
from envbuild.matrix.types import DEVICES, EVIDENCE, PLATFORMS, RUNTIMES, SOURCES, Condition, Evidence, Runtime, Source
from envbuild.versions import Capability, CodeTarget

PROVENANCE = ("evidence", "cite")

# The same few texts stand in hundreds of rows.
version = cache(Version)
target = cache(CodeTarget.parse)


def platform(text: str) -> str:
    """Read a platform by its conda name, such as linux-64."""
    return one_of(text, PLATFORMS, "platform")


def source(text: str) -> Source:
    """Read where a build comes from: pypi, vendor or conda-forge."""
    return one_of(text, SOURCES, "source")


def runtime(text: str) -> Runtime:
    """Read how a build gets its CUDA and cuDNN: bundled, open or supplied."""
    return one_of(text, RUNTIMES, "runtime")


@cache
def _python_range(text: str) -> tuple[Version, ...]:
    ends = [Version(end) for end in text.split("-")]
    return tuple(Version(f"3.{minor}") for minor in range(ends[0].minor, ends[-1].minor + 1))


def pythons(row: Fields) -> tuple[Version, ...]:
    """Read a row's list of Python versions, in which '3.8-3.10' stands for 3.8, 3.9 and 3.10."""
    return tuple(python for item in row.items("python") for python in item.parse(_python_range))


def provenance(row: Fields) -> tuple[Evidence, str]:
    """Read a row's evidence level and citation, which every curated fact must have."""
    evidence = row["evidence"].parse(lambda text: one_of(text, EVIDENCE, "evidence level"))
    if evidence == "measured":
        raise row["evidence"].error("only `envbuild matrix refresh` writes measured rows")
    return evidence, row["cite"].text()


def variants(nodes: list[Node], keys: Collection[str], inherited: Mapping[str, Node] | None = None) -> Iterator[Fields]:
    """Yield the rows of a table in which a row's `variants` stand for it, each with the keys that it lacks itself."""
    for node in nodes:
        own = node.fields((*keys, "variants"))
        merged = {**(inherited or {}), **{key: value for key, value in own.found.items() if key != "variants"}}
        if "variants" in own:
            yield from variants(own.items("variants"), keys, merged)
        else:
            yield Fields(node, merged)


def condition(node: Node) -> Condition:
    """Read the `when` of a need or a known issue."""
    row = node.fields(Condition.__dataclass_fields__)
    return Condition(
        releases=row.optional("releases", SpecifierSet),
        platforms=row.each("platforms", platform),
        sources=row.each("sources", source),
        device=row.optional("device", lambda text: one_of(text, DEVICES, "device")),
        cuda=row.optional("cuda", SpecifierSet),
        cudnn=row.optional("cudnn", SpecifierSet),
        python=row.optional("python", SpecifierSet),
        glibc=row.optional("glibc", SpecifierSet),
        capabilities=row.each("capabilities", Capability.parse),
        beside=row.each("beside", str),
    )
