"""Loads what names in a log stand for: modules, libraries, headers, and names that releases have added or removed."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from typing import TypeVar

from packaging.version import Version

from envbuild import document, resources
from envbuild.document import Fields, Node, boolean
from envbuild.versions import normal_name

_DRIFT_KEYS = (
    "package",
    "gone",
    "since",
    "names",
    "pattern",
    "needles",
    "message",
    "remedy",
    "pin",
    "evidence",
    "cite",
)


@dataclass(frozen=True)
class KnownFile:
    """Libraries or headers that the system supplies."""

    names: tuple[str, ...]
    # What they are, as a noun phrase.
    what: str
    remedy: str
    cite: str


@dataclass(frozen=True)
class Drift:
    """Names that one release of a package has removed or added."""

    names: tuple[str, ...]
    package: str
    release: Version
    is_removal: bool
    # A way out besides another release of the package.
    remedy: str | None
    cite: str
    # False where that other release would be the wrong cure, as for a package that its framework pins.
    is_pinned: bool = True

    @property
    def works(self) -> str:
        """The releases that have the names, as a specifier."""
        return f"<{self.release}" if self.is_removal else f">={self.release}"


Row = TypeVar("Row", KnownFile, Drift)


def row_for(name: str, rows: Iterable[Row]) -> Row | None:
    """Return the first row with a pattern that a name fits, or None."""
    return next((row for row in rows if any(fnmatchcase(name, pattern) for pattern in row.names)), None)


@dataclass(frozen=True)
class KnownNames:
    """The tables of names.yaml and drift.yaml."""

    # By a pattern for a top-level module, the packages that can provide it.
    modules: Mapping[str, tuple[str, ...]]
    # Other ways in which people write a package's name.
    spellings: Mapping[str, str]
    libraries: tuple[KnownFile, ...]
    headers: tuple[KnownFile, ...]
    drift: tuple[Drift, ...]

    def package_of(self, module: str, installed: Collection[str] = ()) -> str:
        """Return the package that provides a module. Of several that can, one that is installed is meant."""
        top = module.partition(".")[0]
        names = next((names for pattern, names in self.modules.items() if fnmatchcase(top, pattern)), ())
        return next((name for name in names if name in installed), names[0] if names else normal_name(top).strip("-"))


def _file(node: Node) -> KnownFile:
    row = node.fields(("names", "what", "apt", "remedy", "cite"))
    ways = [row.optional("apt", "Install it: `apt-get install {}`.".format), row.optional("remedy", str)]
    return KnownFile(row.each("names", str), row["what"].text(), " ".join(filter(None, ways)), row["cite"].text())


def drift_of(row: Fields) -> Drift:
    """Read a row of drift.yaml."""
    row = row.node.fields(_DRIFT_KEYS)
    release = row["gone" if "gone" in row else "since"].parse(Version)
    names, remedy = row.each("names", str), row.optional("remedy", str)
    is_pinned = row.optional("pin", boolean) is not False
    return Drift(names, row["package"].text(), release, "gone" in row, remedy, row["cite"].text(), is_pinned)


@cache
def load_names() -> KnownNames:
    """Read the tables that come with envbuild, once for each process."""
    folder = resources.MATRICES / "logs"
    top = document.load(folder / "names.yaml").fields(("modules", "spellings", "libraries", "headers"))
    rows = [node.fields(("modules", "packages")) for node in top.items("modules")]
    return KnownNames(
        {pattern: row.each("packages", str) for row in rows for pattern in row.each("modules", str)},
        {spelling.text(): name.text() for spelling, name in top.pairs("spellings")},
        tuple(map(_file, top.items("libraries"))),
        tuple(map(_file, top.items("headers"))),
        tuple(drift_of(node.fields()) for node in document.load(folder / "drift.yaml").fields().items("names")),
    )
