"""What a build from source can be given: `building` in packages.yaml."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.document import Node


@dataclass(frozen=True)
class Archive:
    """One of NVIDIA's archives of a part of the toolkit."""

    name: str
    version: str
    url: str
    sha256: str


@dataclass(frozen=True)
class Break:
    """A limit on a build tool, for the sources that are older than the day `since` which its releases break some."""

    constraint: str
    since: date
    # The limit is dropped for a source that is built with such a release of another package.
    unless: Requirement | None = None


@dataclass(frozen=True)
class Building:
    """The sources of compilers, headers and build tools."""

    # The conda packages for each language that a survey can find, on Linux.
    languages: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # conda-forge's nvcc, and what is added to it where the channel has that too.
    nvcc: tuple[str, ...] = ()
    with_nvcc: tuple[str, ...] = ()
    # By platform, nvcc for the versions of CUDA in `archives_for`.
    archives: Mapping[str, tuple[Archive, ...]] = field(default_factory=dict)
    archives_for: SpecifierSet = field(default_factory=lambda: SpecifierSet("<0"))
    # For each of CUDA's libraries, how the names of the headers start that lead to its own.
    headers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # The build tools that a setup.py gets if it imports them, and what stands in for a build requirement.
    undeclared: tuple[str, ...] = ()
    replaced: Mapping[str, str] = field(default_factory=dict)
    # Beside some releases of a framework, limits on the build requirements.
    constraints: tuple[tuple[str, SpecifierSet, str], ...] = ()
    breaks: tuple[Break, ...] = ()
    # What builds a source whose requirements are not written to the standard.
    lax: tuple[str, ...] = ()
    # The GiB that one job of nvcc takes.
    memory: float = 1
    # The toolsets of Microsoft's compiler that each range of CUDA accepts.
    msvc: Mapping[SpecifierSet, SpecifierSet] = field(default_factory=dict)

    def msvc_for(self, cuda: Version | None) -> SpecifierSet:
        """Return the toolsets that go with a CUDA. Without one, or where that is not known, any does."""
        return next((sets for versions, sets in self.msvc.items() if cuda and cuda in versions), SpecifierSet())


def read_building(node: Node) -> Building:
    """Read `building`."""
    row = node.fields((*Building.__dataclass_fields__, "cite"))

    def lists(key: str) -> dict[str, tuple[str, ...]]:
        return {name.text(): tuple(item.text() for item in items.items()) for name, items in row.pairs(key)}

    def archive(node: Node) -> Archive:
        cells = node.fields(Archive.__dataclass_fields__)
        return Archive(*(cells[name].text() for name in Archive.__dataclass_fields__))

    def limit(node: Node) -> Break:
        cells = node.fields((*Break.__dataclass_fields__, "cite"))
        constraint, since = cells["constraint"].parse(Requirement), cells["since"].parse(date.fromisoformat)
        return Break(str(constraint), since, cells.optional("unless", Requirement))

    limits = [each.fields(("framework", "releases", "constraint")) for each in row.items("constraints")]
    return Building(
        languages=lists("languages"),
        nvcc=row.each("nvcc", str),
        with_nvcc=row.each("with_nvcc", str),
        archives={platform.text(): tuple(map(archive, items.items())) for platform, items in row.pairs("archives")},
        archives_for=row["archives_for"].parse(SpecifierSet),
        headers=lists("headers"),
        undeclared=row.each("undeclared", str),
        replaced={old.text(): new.text() for old, new in row.pairs("replaced")},
        constraints=tuple(
            (each["framework"].text(), each["releases"].parse(SpecifierSet), each["constraint"].text())
            for each in limits
        ),
        breaks=tuple(map(limit, row.items("breaks"))),
        lax=row.each("lax", str),
        memory=row["memory"].parse(float),
        msvc={cuda.parse(SpecifierSet): sets.parse(SpecifierSet) for cuda, sets in row.pairs("msvc")},
    )
