"""The locks of uv, Poetry, PDM, Pipenv and pixi, and pylock.toml. Each gives one exact version for a package."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qs, urlsplit

from envbuild.errors import InputError
from envbuild.host.system import this_system
from envbuild.importing.pasted import text_of
from envbuild.importing.poetry import pep_440
from envbuild.importing.requirements import Place, add_package
from envbuild.importing.tomls import address_in, listed, opened
from envbuild.importing.types import Found, Line

_CONDA_FILE = re.compile(r"(?:conda|url): \S+/([\w-]+)/([\w.+-]+)-([^-/]+)-([^-/]+)\.(?:conda|tar\.bz2)$", re.I)
_WHEEL_FILE = re.compile(r"(?:pypi|url): (?:\S+/)([\w.-]+?)-(\d[^-/]*)(?:-\S*\.whl|\.tar\.gz|\.zip)(?:#\S*)?$", re.I)


def _has(lines: list[Line], pattern: str) -> bool:
    return any(re.match(pattern, line.text, re.IGNORECASE) for line in lines)


def is_toml_lock(lines: list[Line]) -> bool:
    """Tell whether the lines look like the lock of uv, Poetry or PDM, or a pylock.toml."""
    return _has(lines, r"\s*\[\[packages?\]\]")


def read_toml_lock(lines: list[Line], place: Place, found: Found) -> None:
    """Add the versions in a TOML lock to `found`."""
    with opened(lines) as toml:
        data, notes = toml.data, toml.data.get("metadata", {})
        writers = (("packages", "pylock.toml"), ("version", "uv.lock"))
        found.format = next((name for key, name in writers if key in data), "poetry.lock")
        found.format = "pdm.lock" if "lock_version" in notes else found.format
        if limits := data.get("requires-python") or pep_440(notes.get("python-versions", "")):
            found.add(toml.line_of(limits), "python", limits)
        numbers = _numbered(lines, r"name\s*=\s*[\"']([\w.-]+)")
        packages = data.get("package") or data["packages"]
        counts = Counter(package["name"] for package in packages)
        for package in packages:
            name, version = package["name"], package.get("version")
            line = Line(lines[0].file, numbers.get(name.lower(), 1), f"{name} {version or ''}".strip())
            marker = _marker(package) if counts[name] > 1 else ""
            source = package.get("source", {})
            if address := _git_address(package):
                add_package(line, f"{name} @ {address}", place, found, "locked")
            elif not version or package.keys() & {"directory", "path", "archive"} or _is_local(source):
                found.drop(line, "it is a folder or a file, which has no version to keep")
            elif counts[name] > 1 and not marker:
                found.drop(line, "the lock has several versions of it, and does not say where each is used")
            else:
                with found.marking(only_from=source.get("registry") or source.get("url") or package.get("index", "")):
                    found.add(line, "locked", f"{name}=={version}" + (f" ; {marker}" if marker else ""))


def _numbered(lines: list[Line], pattern: str) -> dict[str, int]:
    """Return the first line of each name that the pattern finds, in lower case."""
    matches = ((line, re.match(pattern, line.text, re.IGNORECASE)) for line in reversed(lines))
    return {match[1].lower(): line.number for line, match in matches if match}


def _marker(package: Mapping[str, Any]) -> str:
    said = listed(package.get("resolution-markers") or package.get("markers") or package.get("marker") or [])
    # Extras have no meaning outside the project, and Poetry may give a table by group.
    is_plain = all(isinstance(each, str) and "extra" not in each for each in said)
    return " or ".join(f"({each})" for each in said) if is_plain else ""


def _is_local(source: Mapping[str, Any]) -> bool:
    is_uvs = source.keys() & {"editable", "virtual", "directory", "path"} or source.keys() == {"url"}
    return bool(is_uvs) or source.get("type") in ("directory", "file", "url")


def _git_address(package: Mapping[str, Any]) -> str | None:
    source = package.get("source", {})
    if "git" in source:
        parts = urlsplit(source["git"])
        inside = {key: value[0] for key, value in parse_qs(parts.query).items() if key == "subdirectory"}
        return address_in({"git": parts._replace(query="", fragment="").geturl(), "rev": parts.fragment, **inside})
    if source.get("type") == "git":
        return address_in({**source, "git": source["url"], "rev": source["resolved_reference"]})
    if vcs := package.get("vcs"):
        return address_in({**vcs, "git": vcs["url"], "rev": vcs["commit-id"]})
    return address_in({**package, "rev": package["revision"]}) if "git" in package else None


def is_pipfile_lock(lines: list[Line]) -> bool:
    """Tell whether the lines look like a Pipfile.lock."""
    return _has(lines, r'\s*\{?\s*"_meta"\s*:')


def read_pipfile_lock(lines: list[Line], place: Place, found: Found) -> None:
    """Add the versions in a Pipfile.lock to `found`."""
    found.format, file = "Pipfile.lock", lines[0].file
    numbers = _numbered(lines, r'\s*"([\w.-]+)"\s*:\s*\{')
    try:
        data = json.loads(text_of(lines))
        urls = {each["name"]: each["url"] for each in data["_meta"].get("sources", ())}
        if python := data["_meta"].get("requires", {}).get("python_version"):
            found.add(Line(file, numbers.get("requires", 1), f"python {python}"), "python", f"=={python}.*")
        for name, each in data.get("default", {}).items():
            address = address_in(each)
            text = f"{name} @ {address}" if address else name + each.get("version", "")
            with found.marking(only_from=urls.get(each.get("index"), "")):
                add_package(Line(file, numbers.get(name.lower(), 1), text), text, place, found, "locked")
        for name in data.get("develop", {}).keys() - data.get("default", {}).keys():
            found.drop(Line(file, numbers.get(name.lower(), 1), name), "it is locked only for development")
    except (ValueError, AttributeError, TypeError, KeyError, RecursionError) as error:
        raise InputError("bad-file", f"{file}: not a valid Pipfile.lock: {error}") from error


def is_pixi_lock(lines: list[Line]) -> bool:
    """Tell whether the lines look like a pixi.lock."""
    return _has(lines, r"environments\s*:$") and _has(lines, r"version\s*:\s*\d+$")


def read_pixi_lock(lines: list[Line], place: Place, found: Found) -> None:
    """Add the versions that a pixi.lock has for its default environment, on this platform if it has that.

    The file is read by its lines: it may hold megabytes of YAML, and the files' names say all that is needed.
    """
    found.format = "pixi.lock"
    by_platform: dict[str, list[Line]] = {}
    environment = platform = ""
    for line in lines:
        if header := re.fullmatch(r"( *)([\w-]+):", line.text.lower()):
            depth = len(header[1])
            environment = header[2] if depth == 2 else environment if depth else ""
            platform = header[2] if depth == 6 else ""
        elif environment == "default" and platform and line.text.lstrip().startswith("- "):
            by_platform.setdefault(platform, []).append(line)
    for line in next((by_platform[key] for key in (this_system().platform, *by_platform) if key in by_platform), []):
        if conda := _CONDA_FILE.search(line.text):
            text = f"{conda[2]}=={conda[3]}"
            found.add(Line(line.file, line.number, text), "locked", text, conda[4].lower())
        elif wheel := _WHEEL_FILE.search(line.text):
            text = f"{wheel[1]}=={wheel[2].replace('%2B', '+')}"
            found.add(Line(line.file, line.number, text), "locked", text)
        else:
            found.drop(line, "it is a folder or a git address, which has no version to keep")
