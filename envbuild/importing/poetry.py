"""Poetry's tables in a pyproject.toml."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from packaging.version import InvalidVersion, Version

from envbuild.importing.requirements import Place, add_package
from envbuild.importing.tomls import Toml, listed, requirement_of
from envbuild.importing.types import Found


def read_poetry(toml: Toml, place: Place, found: Found) -> None:
    """Add the dependencies, groups, sources and Python range under `tool.poetry` to `found`."""
    poetry = toml.data.get("tool", {}).get("poetry", {})
    sources = {each["name"].lower(): each for each in poetry.get("source", ()) if "url" in each}
    for source in sources.values():
        if source.get("priority", "").lower() != "explicit":
            found.add(toml.line_of(source["url"]), "index", source["url"])
    extras = {extra: [name.lower() for name in names] for extra, names in poetry.get("extras", {}).items()}

    def read(name: str, table: Mapping[str, Any]) -> None:
        markers = [table["markers"]] if "markers" in table else []
        markers += [f'sys_platform == "{table["platform"]}"'] if "platform" in table else []
        pythons = re.findall(r"([<>=!~]+)([\d.*]+)", pep_440(table.get("python", "*")))
        markers += [f'python_full_version {sign} "{number}"' for sign, number in pythons]
        text = requirement_of(name, table, pep_440(table.get("version", "*")), markers)
        homes = [extra for extra in extras if name in extras[extra]] or ["optional"]
        for extra in homes if table.get("optional") else [None]:
            only_from = sources.get(table.get("source", "").lower(), {}).get("url", "")
            with found.optional("extra", extra) if extra else nullcontext(), found.marking(only_from=only_from):
                add_package(toml.line_of(text, name), text, place, found)

    groups = [(None, poetry.get("dependencies", {})), ("dev", poetry.get("dev-dependencies", {}))]
    groups += [(name, each.get("dependencies", {})) for name, each in poetry.get("group", {}).items()]
    for group, table in (pair for pair in groups if pair[1]):
        with found.optional("group", group) if group and group != "main" else nullcontext():
            for name, wanted in table.items():
                if name == "python":
                    found.add(toml.line_of(f"python {wanted}", name), "python", pep_440(wanted))
                else:
                    for each in listed(wanted):
                        read(name, {"version": each} if isinstance(each, str) else each)


def pep_440(text: str) -> str:
    """Return Poetry's ^1.2 or ~1.2 as PEP 440 writes it. Alternatives give the range that encloses them all."""
    ranges = [_limits(each) for each in re.split(r"\|+", text)]
    if len(ranges) == 1:
        return ",".join(sign + version for sign, version in ranges[0])
    try:
        floors, ceilings = zip(*map(_bounds, ranges), strict=True)
    except InvalidVersion:
        return ""
    limits = [f">={min(floors)}"] if all(floors) else []
    if all(ceilings):
        version, is_inside = max(ceilings)
        limits.append(f"<{'=' * is_inside}{version}")
    return ",".join(limits)


def _next_after(numbers: list[int]) -> str:
    return ".".join(map(str, [*numbers[:-1], numbers[-1] + 1]))


def _limits(text: str) -> list[tuple[str, str]]:
    limits = []
    for sign, version in re.findall(r"([\^~<>=!]*)\s*(\d[\w.*+]*)", text):
        public = version.partition("+")[0]
        numbers = [int(part) for part in re.findall(r"\d+", public)]
        if sign in ("^", "~"):
            first = next((index for index, number in enumerate(numbers) if number), len(numbers) - 1)
            last = first if sign == "^" else min(1, len(numbers) - 1)
            limits += [(">=", public), ("<", _next_after(numbers[: last + 1]))]
        else:
            limits.append(("==" if sign in ("", "=") else sign, version))
    return limits


def _bounds(limits: list[tuple[str, str]]) -> tuple[Any, Any]:
    """Return a range's lowest version, and its highest with whether that is inside. None stands for no bound."""
    floors, ceilings = [], []
    for sign, text in limits:
        version = Version(text.removesuffix(".*"))
        if sign in (">", ">=", "==", "~="):
            floors.append(version)
        if sign == "~=" or (sign == "==" and text.endswith("*")):
            kept = version.release[:-1] if sign == "~=" else version.release
            ceilings.append((Version(_next_after(list(kept or version.release))), False))
        elif sign in ("<", "<=", "=="):
            ceilings.append((version, sign != "<"))
    return max(floors, default=None), min(ceilings, default=None)
