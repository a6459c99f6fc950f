"""Pipenv's Pipfile."""

from __future__ import annotations

import re
from contextlib import nullcontext

from envbuild.importing.requirements import Place, add_package
from envbuild.importing.tomls import has_table, opened, requirement_of
from envbuild.importing.types import Found, Line

_SETTINGS = ("source", "requires", "scripts", "pipenv")
_MARKERS = ("sys_platform", "os_name", "platform_system", "platform_machine", "python_version")


def is_pipfile(lines: list[Line]) -> bool:
    """Tell whether the lines look like a Pipfile."""
    return has_table(lines, "packages|dev-packages")


def read_pipfile(lines: list[Line], place: Place, found: Found) -> None:
    """Add the packages, the index and the Python of a Pipfile to `found`."""
    found.format = "Pipfile"
    with opened(lines) as toml:
        sources = toml.data.get("source", [])
        urls = {each.get("name", "").lower(): each.get("url", "") for each in sources}
        # Pipenv asks the others only for the packages that name them.
        if sources and (url := sources[0].get("url")):
            found.add(toml.line_of(url), "index", url)
        for key, version in toml.data.get("requires", {}).items():
            found.add(toml.line_of(f"python {version}", key), "python", f"=={version}.*")
        for category, table in toml.data.items():
            if category in _SETTINGS:
                continue
            group = category.removesuffix("-packages")
            with nullcontext() if category == "packages" else found.optional("group", group):
                for name, wanted in table.items():
                    each = {"version": wanted} if isinstance(wanted, str) else wanted
                    markers = [each["markers"]] if "markers" in each else []
                    markers += [f"{key} {each[key]}" for key in _MARKERS if key in each]
                    limits = re.sub(r"^(?=\d)", "==", each.get("version", "").removeprefix("*"))
                    text = requirement_of(name, each, limits, markers)
                    with found.marking(only_from=urls.get(each.get("index", "").lower(), "")):
                        add_package(toml.line_of(text, name), text, place, found)
