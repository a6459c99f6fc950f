"""Finds the symbols that extensions take from a framework, and that the installed one does not have."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version

from envbuild.binaries.library import read_symbols
from envbuild.inventory.types import Component, Inventory
from envbuild.matrix.types import Framework, Matrix
from envbuild.shipped.building.job import NOTE
from envbuild.versions import normal_name


def with_links_checked(inventory: Inventory, root: Path, infos: Mapping[str, Path], matrix: Matrix) -> Inventory:
    """Fill in `undefined` and `built_for` of each component that links to an installed framework.

    The libraries' paths start from `root`, and `infos` has each wheel's dist-info folder.
    """
    components = list(inventory.components)
    for framework in matrix.frameworks.values():
        own = [library for part in inventory.parts_of(framework) for library in part.libraries]
        extensions = {
            index: linked
            for index, each in enumerate(components)
            if own and not each.is_part_of(framework)
            if (linked := [library for library in each.libraries if framework.is_linked_by(library.needed)])
        }
        wanted = {
            library.path: set(filter(framework.owns_symbol, read_symbols(root / library.path, defined=False)))
            for linked in extensions.values()
            for library in linked
        }
        missing = set().union(*wanted.values())
        # An extension may define symbols in the framework's namespaces for its own other libraries.
        for library in (*(each for linked in extensions.values() for each in linked), *own):
            if missing:
                missing.difference_update(read_symbols(root / library.path, defined=True))
        for index, linked in extensions.items():
            component = components[index]
            undefined = {each.path: tuple(sorted(found)) for each in linked if (found := wanted[each.path] & missing)}
            releases = _required_releases(component, infos, framework)
            components[index] = replace(
                component,
                undefined={**component.undefined, **undefined},
                built_for={**component.built_for, framework.name: releases},
            )
    return replace(inventory, components=tuple(components))


def _required_releases(component: Component, infos: Mapping[str, Path], framework: Framework) -> str:
    metadata = infos[component.name] / "METADATA" if component.kind == "wheel" and component.name else None
    with suppress(OSError, ValueError, KeyError, TypeError):
        if metadata:
            return f"=={Version(json.loads(metadata.with_name(NOTE).read_bytes())['frameworks'][framework.name])}"
    text = metadata.read_text("utf-8", "replace") if metadata and metadata.is_file() else ""
    return releases_required(text, framework)


def releases_required(metadata: str, framework: Framework) -> str:
    """Return the framework's releases that a wheel's metadata always asks for, without variants. Empty for any."""
    limits = []
    for line in re.findall(r"(?m)^Requires-Dist: (.*?)\r?$", metadata):
        with suppress(InvalidRequirement):
            requirement = Requirement(line)
            if normal_name(requirement.name) in framework.rivals and not requirement.marker:
                limits += [re.sub(r"\+.*", "", str(limit)) for limit in requirement.specifier]
    return ",".join(sorted(limits))
