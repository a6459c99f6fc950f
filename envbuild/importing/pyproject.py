"""pyproject.toml: the standard table, and what uv, Poetry and setuptools add to it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from packaging.utils import canonicalize_name

from envbuild.errors import InputError
from envbuild.importing.pasted import text_of
from envbuild.importing.requirements import Place, add_package, include
from envbuild.importing.types import Found, Kind, Line
from envbuild.toml import tomllib


def is_pyproject(lines: list[Line]) -> bool:
    """Tell whether the lines look like a pyproject.toml."""
    return any(re.match(r"\s*\[+(project|tool|build-system|dependency-groups)[\].]", line.text, re.I) for line in lines)


def read_pyproject(lines: list[Line], place: Place, found: Found) -> None:
    """Add the dependencies, indexes and Python range of a pyproject.toml to `found`."""
    found.format = "pyproject.toml"
    try:
        _read(_lowered(tomllib.loads(text_of(lines))), lines, place, found)
    except tomllib.TOMLDecodeError as error:
        raise InputError("bad-file", f"{lines[0].file}: not valid TOML: {error}") from error
    except (AttributeError, TypeError, KeyError, RecursionError) as error:
        raise InputError("bad-file", f"{lines[0].file}: its dependencies are not laid out as they should be") from error


def _lowered(value: Any) -> Any:
    if isinstance(value, dict):
        return {key.lower(): _lowered(item) for key, item in value.items()}
    return list(map(_lowered, value)) if isinstance(value, list) else value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _read(data: Mapping[str, Any], lines: list[Line], place: Place, found: Found) -> None:
    def line_of(text: str, start: str | None = None) -> Line:
        pattern = rf"(^|[\"'\s]){re.escape(start or text)}(?![\w-])"
        number = next((line.number for line in lines if re.search(pattern, line.text, re.IGNORECASE)), 1)
        return Line(lines[0].file, number, text)

    project, tools = data.get("project", {}), data.get("tool", {})
    poetry, uv = tools.get("poetry", {}), tools.get("uv", {})
    sources = {canonicalize_name(name): _listed(source)[0] for name, source in uv.get("sources", {}).items()}
    if limits := project.get("requires-python"):
        found.add(line_of(limits), "python", limits)
    groups = [*project.get("optional-dependencies", {}).values(), *data.get("dependency-groups", {}).values()]
    optional = [text for group in groups for text in group if isinstance(text, str)]
    lists: dict[Kind, list[str]] = {"wheel": _listed(project.get("dependencies", [])), "optional": optional}
    for kind, texts in lists.items():
        for text in texts:
            named = re.match(r"([\w.-]*)(\[.*?\])?", text)
            address = named and _address(sources.get(canonicalize_name(named[1]), {}))
            add_package(line_of(text), f"{named[0]} @ {address}" if named and address else text, place, found, kind)
    for name in _listed(tools.get("setuptools", {}).get("dynamic", {}).get("dependencies", {}).get("file", [])):
        include(line_of(name), name, place, found)
    for index in (*uv.get("index", ()), *poetry.get("source", ())):
        if "url" in index:
            found.add(line_of(index["url"]), "index", index["url"])
    tables: list[tuple[Kind, Any]]
    tables = [("wheel", poetry.get("dependencies", {})), ("optional", poetry.get("dev-dependencies", {}))]
    tables += [("optional", group.get("dependencies", {})) for group in poetry.get("group", {}).values()]
    for kind, table in tables:
        for name, wanted in table.items():
            if name == "python":
                found.add(line_of(f"python {wanted}", name), "python", _poetry_range(wanted))
                continue
            for text, is_optional in _poetry_requirements(name, wanted):
                add_package(line_of(text, name), text, place, found, "optional" if is_optional else kind)


def _address(source: Mapping[str, Any]) -> str | None:
    if "git" in source:
        ref = next((f"@{source[key]}" for key in ("rev", "tag", "branch") if key in source), "")
        inside = f"#subdirectory={source['subdirectory']}" if "subdirectory" in source else ""
        return f"git+{source['git']}{ref}{inside}"
    if "path" in source:
        return str(source["path"] if source["path"].startswith((".", "/")) else f"./{source['path']}")
    return source.get("url")


def _poetry_requirements(name: str, wanted: Any) -> Iterator[tuple[str, bool]]:
    for each in _listed(wanted):
        table = {"version": each} if isinstance(each, str) else each
        extras = f"[{','.join(table['extras'])}]" if table.get("extras") else ""
        address = _address(table)
        markers = [f"({table['markers']})"] if "markers" in table else []
        markers += [f'sys_platform == "{table["platform"]}"'] if "platform" in table else []
        pythons = re.findall(r"([<>=!]+)([\d.*]+)", _poetry_range(table.get("python", "*")))
        markers += [f'python_full_version {sign} "{number}"' for sign, number in pythons]
        text = f"{name}{extras} @ {address}" if address else f"{name}{extras}{_poetry_range(table.get('version', '*'))}"
        yield text + (f" ; {' and '.join(markers)}" if markers else ""), bool(table.get("optional"))


def _poetry_range(text: str) -> str:
    """Return Poetry's ^1.2 or ~1.2 as PEP 440 writes it."""
    limits = []
    for sign, version in re.findall(r"([\^~<>=!]*)\s*(\d[\w.*+]*)", text):
        numbers = [int(part) for part in re.findall(r"\d+", version.partition("+")[0])]
        if sign in ("^", "~"):
            first = next((index for index, number in enumerate(numbers) if number), len(numbers) - 1)
            last = first if sign == "^" else min(1, len(numbers) - 1)
            ceiling = ".".join(map(str, [*numbers[:last], numbers[last] + 1]))
            limits += [f">={version.partition('+')[0]}", f"<{ceiling}"]
        else:
            limits.append(f"{'==' if sign in ('', '=') else sign}{version}")
    # Either of two ranges cannot be said, so no limit is set.
    return "" if "|" in text else ",".join(limits)
