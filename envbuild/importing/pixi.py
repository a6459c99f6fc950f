"""pixi.toml, and the same tables under `tool.pixi` in a pyproject.toml."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from envbuild.host.system import this_system
from envbuild.importing.environment import add_channel, add_conda
from envbuild.importing.requirements import Place, add_package
from envbuild.importing.tomls import Toml, has_table, listed, opened, requirement_of
from envbuild.importing.types import Found, Line


def is_pixi(lines: list[Line]) -> bool:
    """Tell whether the lines look like a pixi.toml."""
    return has_table(lines, "dependencies|pypi-dependencies|workspace|feature")


def read_pixi(lines: list[Line], place: Place, found: Found) -> None:
    """Add the conda packages, wheels, indexes and variables of a pixi.toml to `found`."""
    found.format = "pixi.toml"
    with opened(lines) as toml:
        read_pixi_tables(toml, toml.data, place, found)


def read_pixi_tables(toml: Toml, tables: Mapping[str, Any], place: Place, found: Found) -> None:
    """Add pixi's tables to `found`. A feature is a group, unless the default environment has it."""
    for channel in (tables.get("workspace") or tables.get("project", {})).get("channels", ()):
        name = channel if isinstance(channel, str) else channel["channel"]
        add_channel(toml.line_of(name), name, found)
    _read_feature(toml, tables, place, found)
    default = tables.get("environments", {}).get("default", [])
    always = [name.lower() for name in (default if isinstance(default, list) else default.get("features", []))]
    for name, feature in tables.get("feature", {}).items():
        with nullcontext() if name in always else found.optional("group", name):
            _read_feature(toml, feature, place, found)


def _read_feature(toml: Toml, tables: Mapping[str, Any], place: Place, found: Found) -> None:
    for name, wanted in tables.get("dependencies", {}).items():
        table = {"version": wanted} if isinstance(wanted, str) else wanted
        channel = f"{table['channel']}::" if "channel" in table else ""
        text = f"{channel}{name} {table.get('version', '').removeprefix('*')}".strip()
        add_conda(toml.line_of(text, name), text, found)
    for name, wanted in tables.get("pypi-dependencies", {}).items():
        table = {"version": wanted} if isinstance(wanted, str) else wanted
        text = requirement_of(name, table, re.sub(r"^(?=\d)", "==", table.get("version", "").removeprefix("*")), [])
        with found.marking(only_from=table.get("index", "")):
            add_package(toml.line_of(text, name), text, place, found)
    options = tables.get("pypi-options", {})
    for url in filter(None, [options.get("index-url"), *listed(options.get("extra-index-urls", []))]):
        found.add(toml.line_of(url), "index", url)
    for key, value in tables.get("activation", {}).get("env", {}).items():
        # The keys have been put in lower case, and a variable's name must stay as it was written.
        line = toml.line_of(key, key)
        written = re.search(re.escape(key), toml.lines[line.number - 1].text, re.IGNORECASE)
        found.variables.append((line, written[0] if written else key, value))
    system = this_system()
    here = (system.platform, *(("win",) if system.os == "windows" else ("linux", "unix")))
    for platform, target in tables.get("target", {}).items():
        with found.marking(spare="" if platform in here else f"it is for {platform}"):
            _read_feature(toml, target, place, found)
