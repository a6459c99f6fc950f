"""Which package an entry is about, and what that package is to a framework."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatch
from urllib.parse import urlsplit

from envbuild.compat.request import framework_named
from envbuild.importing.types import Entry
from envbuild.matrix.types import Matrix
from envbuild.project.origins import parse_origin
from envbuild.redaction import without_credentials
from envbuild.versions import normal_name

PACKAGE_KINDS = ("wheel", "optional", "carried", "conda")


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Tell whether a name fits any of these shell patterns."""
    return any(fnmatch(name, pattern) for pattern in patterns)


def name_of(entry: Entry, matrix: Matrix) -> str:
    """Return the name on PyPI of an entry's package. For an address with no name, that is a guess from its end."""
    text = entry.value
    if entry.kind == "conda":
        name = re.split(r"[^\w.+-]", text)[0].lower()
        return normal_name(matrix.wheel_names.get(name, name))
    origin = parse_origin(text)
    if origin and origin.name:
        return origin.name
    if origin or re.match(r"https?://", text):
        text = re.sub(r"\.git$|-\d.*\.whl$", "", (origin.place if origin else text).rstrip("/").rpartition("/")[2])
    return normal_name(re.split(r"[^\w.-]", text.strip())[0])


def framework_of(name: str, matrix: Matrix) -> str | None:
    """Return the framework that a package is, or is a part of."""
    owners = (each.name for each in matrix.frameworks.values() if name in each.wheels)
    return framework_named(name, matrix) or next(owners, None)


def companion_of(name: str, matrix: Matrix) -> str | None:
    """Return the framework with which a package, such as torchvision, is released."""
    return next((each.name for each in matrix.frameworks.values() if name in each.companions), None)


def implied_by(name: str, matrix: Matrix) -> str | None:
    """Return the framework that a companion or a toolkit, such as PaddleSeg, is of no use without."""
    toolkits = (
        each.name
        for each in matrix.frameworks.values()
        if name.startswith(each.name) and any(name in need.bounds for need in each.needs)
    )
    return companion_of(name, matrix) or next(toolkits, None)


def pairs(matrix: Matrix, table: str) -> list[tuple[str, str]]:
    """Return the rows of a table under `importing`, each written as `LEFT = RIGHT`."""
    return [(left.strip(), right.strip()) for row in matrix.importing[table] for left, right in [row.split("=", 1)]]


def modules_of(name: str, matrix: Matrix) -> set[str]:
    """Return the names, in lower case, under which a package is likely to be imported."""
    listed = {module for pattern, module in pairs(matrix, "modules") if fnmatch(name, pattern)}
    return {name.replace("-", "_"), *listed, *filter(None, [framework_of(name, matrix)])}


def well_known(matrix: Matrix) -> dict[str, str]:
    """Return the packages that an import alone shows beyond doubt, by their modules' names in lower case."""
    names = (
        *matrix.importing["well_known"],
        *(name for each in matrix.frameworks.values() for name in each.companions),
    )
    return {module: name for name in names for module in modules_of(name, matrix)}


def _site(url: str) -> str:
    return (urlsplit(without_credentials(url)).hostname or "").removeprefix("www.")


def is_vendors(url: str, matrix: Matrix) -> bool:
    """Tell whether an address is that of a framework's own index, or of a mirror of one."""
    pages = {build.page for each in matrix.frameworks.values() for build in each.builds if build.page}
    return _site(url) in set(map(_site, pages)) or bool(re.search(r"/cu\d{2,3}/?$|/jax-releases/", url))


def is_default(url: str) -> bool:
    """Tell whether an address is that of the default index."""
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    return _site(url) == _site(PYPI_SIMPLE_ENDPOINT)
