"""pyproject.toml: the standard tables, and what uv, PDM and setuptools add to them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from envbuild.files import read_text
from envbuild.importing.pasted import lines_of
from envbuild.importing.pixi import read_pixi_tables
from envbuild.importing.poetry import read_poetry
from envbuild.importing.requirements import Place, add_package, include
from envbuild.importing.tomls import Toml, has_table, listed, opened, requirement_of
from envbuild.importing.types import Found, Kind, Line, Package
from envbuild.versions import normal_name

_UV_LISTS: dict[str, Kind] = {"constraint-dependencies": "constraint", "override-dependencies": "override"}


def is_pyproject(lines: list[Line]) -> bool:
    """Tell whether the lines look like a pyproject.toml."""
    return has_table(lines, "project|tool|build-system|dependency-groups")


def read_pyproject(lines: list[Line], place: Place, found: Found) -> None:
    """Add the dependencies, indexes and Python range of a pyproject.toml to `found`."""
    found.format = "pyproject.toml"
    with opened(lines) as toml:
        tools = toml.data.get("tool", {})
        _Reader(toml, place, found, tools.get("uv", {})).read()
        read_poetry(toml, place, found)
        read_pixi_tables(toml, tools.get("pixi", {}), place, found)
        name = toml.data.get("project", {}).get("name") or tools.get("poetry", {}).get("name")
        if name and _is_package(toml.data) and Path(lines[0].file).name.lower() == "pyproject.toml":
            found.package = Package(toml.line_of(f"name = {name}", "name"), place.folder, normal_name(name))


def _is_package(data: Mapping[str, Any]) -> bool:
    """Without a build system, the file only lists what an application needs."""
    tools = data.get("tool", {})
    switches = (("uv", "package"), ("poetry", "package-mode"), ("pdm", "distribution"))
    said = [tools[tool][key] for tool, key in switches if key in tools.get(tool, {})]
    return bool(said[0] if said else "build-system" in data or "setuptools" in tools)


@dataclass(frozen=True)
class _Reader:
    toml: Toml
    place: Place
    found: Found
    uv: Mapping[str, Any]

    def read(self) -> None:
        toml, found = self.toml, self.found
        project, tools = toml.data.get("project", {}), toml.data.get("tool", {})
        dynamic, pdm = tools.get("setuptools", {}).get("dynamic", {}), tools.get("pdm", {})
        if limits := project.get("requires-python"):
            found.add(toml.line_of(limits), "python", limits)
        for text in listed(project.get("dependencies", [])):
            self._add(text)
        self._include(dynamic.get("dependencies", {}))
        extras = project.get("optional-dependencies", {})
        for name in extras:
            with found.optional("extra", name):
                for text in self._expanded(extras, name):
                    self._add(text)
        for name, table in dynamic.get("optional-dependencies", {}).items():
            with found.optional("extra", name):
                self._include(table)
        groups = {**pdm.get("dev-dependencies", {}), **toml.data.get("dependency-groups", {})}
        if old_style := self.uv.get("dev-dependencies"):
            groups["dev"] = [*groups.get("dev", ()), *old_style]
        for name in groups:
            with found.optional("group", name):
                for text in self._expanded(groups, name):
                    self._add(text)
        for key, kind in _UV_LISTS.items():
            for text in self.uv.get(key, ()):
                found.add(toml.line_of(text), kind, text)
        for name, wanted in pdm.get("resolution", {}).get("overrides", {}).items():
            text = name + re.sub(r"^(?=\d)", "==", wanted)
            found.add(toml.line_of(text, name), "override", text)
        self._indexes(pdm)

    def _indexes(self, pdm: Mapping[str, Any]) -> None:
        general = [each.get("url") for each in self.uv.get("index", ()) if not each.get("explicit")]
        general += [self.uv.get("index-url"), *listed(self.uv.get("extra-index-url", []))]
        general += [each.get("url") for each in pdm.get("source", ()) if each.get("type") != "find_links"]
        links = [each.get("url") for each in pdm.get("source", ()) if each.get("type") == "find_links"]
        lists: dict[Kind, list[Any]] = {"index": general, "links": [*links, *listed(self.uv.get("find-links", []))]}
        for kind, urls in lists.items():
            for url in filter(None, urls):
                self.found.add(self.toml.line_of(url), kind, url)

    def _include(self, table: Mapping[str, Any]) -> None:
        for name in listed(table.get("file", [])):
            include(self.toml.line_of(name), name, self.place, self.found)

    def _expanded(self, groups: Mapping[str, Any], name: str, above: tuple[str, ...] = ()) -> Iterator[str]:
        """Yield a group's requirements, with those of the other groups or extras that it includes."""
        own = normal_name(self.toml.data.get("project", {}).get("name", ""))
        for item in groups.get(name, ()) if name not in above else ():
            if not isinstance(item, str):
                yield from self._expanded(groups, item["include-group"].lower(), (*above, name))
            elif (itself := re.fullmatch(r"([\w.-]+)\[(.*)\]", item)) and normal_name(itself[1]) == own:
                extras = self.toml.data["project"].get("optional-dependencies", {})
                for extra in itself[2].lower().split(","):
                    yield from self._expanded(extras, extra.strip(), (*above, name))
            else:
                yield item

    def _add(self, text: str) -> None:
        """Add a requirement, from wherever `tool.uv.sources` says that it comes."""
        line = self.toml.line_of(text)
        named = re.match(r"\s*([\w.-]*)(\[.*?\])?", text)
        name = normal_name(named[1]) if named else ""
        sources = (listed(each)[0] for key, each in self.uv.get("sources", {}).items() if normal_name(key) == name)
        source: Mapping[str, Any] = next(sources, {})
        only_from = ""
        if source.get("workspace"):
            source = self._member(name)
            only_from = "" if source else "a workspace, none of whose members here has that name"
        elif "index" in source:
            urls = (each["url"] for each in self.uv.get("index", ()) if each.get("name") == source["index"])
            only_from = next(urls, f"the index {source['index']}, whose address is not in the file")
        if named and source.keys() & {"git", "path", "url"}:
            markers = [each.strip() for each in (text.partition(";")[2], source.get("marker", "")) if each.strip()]
            text = requirement_of(named[0].strip(), source, "", markers)
        with self.found.marking(only_from=only_from):
            add_package(line, text, self.place, self.found)

    def _member(self, name: str) -> Mapping[str, Any]:
        """Return a source for the workspace's member of this name, or an empty one."""
        for pattern in self.uv.get("workspace", {}).get("members", ()):
            is_plain = re.fullmatch(r"[\w.*][\w.*/-]*", pattern) and "**" not in pattern
            for path in sorted(self.place.folder.glob(f"{pattern}/pyproject.toml")) if is_plain else ():
                with opened(lines_of(read_text(path), str(path))) as member:
                    if normal_name(member.data.get("project", {}).get("name", "")) == name:
                        return {"path": path.parent.relative_to(self.place.folder).as_posix(), "editable": True}
        return {}
