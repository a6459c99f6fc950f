"""setup.py, from its syntax tree and without running it, and setup.cfg."""

from __future__ import annotations

import ast
import configparser
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from envbuild.errors import InputError
from envbuild.importing.imports import syntax_tree
from envbuild.importing.pasted import text_of
from envbuild.importing.requirements import Place, include, read_requirements
from envbuild.importing.types import Found, Line, Package
from envbuild.versions import normal_name

_MAX_DEPTH = 8


def is_setup_py(lines: list[Line]) -> bool:
    """Tell whether the lines look like a setup.py."""
    return any(re.match(r"\s*(from|import) +(setuptools|distutils|skbuild)\b", line.text) for line in lines)


def read_setup_py(lines: list[Line], place: Place, found: Found) -> None:
    """Add what a setup.py plainly asks for to `found`. What it computes is read later, when it is locked."""
    found.format, file = "setup.py", lines[0].file
    try:
        tree = syntax_tree(text_of(lines))
    except SyntaxError as error:
        raise InputError("bad-file", f"{file}:{error.lineno or 1}: not valid Python 3: {error.msg}") from error
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and _called(node) == "setup"]
    if not calls:
        return
    values: dict[str, list[ast.expr]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                values.setdefault(getattr(target, "id", ""), []).append(node.value)
        elif isinstance(node, ast.withitem) and isinstance(node.optional_vars, ast.Name):
            values.setdefault(node.optional_vars.id, []).append(node.context_expr)
    script = _Script(file, values, place, found)
    given = {each.arg: each.value for each in calls[0].keywords}
    if None in given:
        given = {**script.table(given[None]), **given}
    name = script.text(given.get("name"))
    if Path(file).name.lower() == "setup.py":
        line = Line(file, calls[0].lineno, f"setup(name={name!r})" if name else "setup()")
        found.package = Package(line, place.folder, name and normal_name(name))
    if limits := script.text(given.get("python_requires")):
        found.add(Line(file, given["python_requires"].lineno, limits), "python", limits)
    if "install_requires" in given:
        script.read_list(given["install_requires"])
    for extra, wanted in script.table(given.get("extras_require")).items():
        with found.optional("extra", str(extra).partition(":")[0]):
            # Two extras may share a file.
            replace(script, place=replace(place, seen=set())).read_list(wanted)


def _called(node: ast.Call) -> str:
    return getattr(node.func, "id", None) or getattr(node.func, "attr", "")


@dataclass(frozen=True)
class _Script:
    file: str
    # Everything that is assigned to each variable, in any scope.
    values: Mapping[str, list[ast.expr]]
    place: Place
    found: Found

    def _resolved(self, node: ast.expr | None) -> ast.expr | None:
        """Follow a variable to its value, if it is given only one."""
        for _ in range(_MAX_DEPTH):
            if isinstance(node, ast.Name) and len(self.values.get(node.id, ())) == 1:
                node = self.values[node.id][0]
        return node

    def text(self, node: ast.expr | None) -> str | None:
        node = self._resolved(node)
        return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None

    def table(self, node: ast.expr | None) -> dict[str | None, ast.expr]:
        node = self._resolved(node)
        if isinstance(node, ast.Call) and _called(node) == "dict":
            return {each.arg: each.value for each in node.keywords if each.arg}
        pairs = zip(node.keys, node.values, strict=True) if isinstance(node, ast.Dict) else ()
        return {name: value for key, value in pairs if (name := self.text(key))}

    def read_list(self, written: ast.expr, depth: int = 0) -> None:
        node = self._resolved(written) if depth < _MAX_DEPTH else None
        line = Line(self.file, (node or written).lineno, ast.unparse(written))
        if (text := self.text(node)) is not None:
            read_requirements(
                [Line(line.file, line.number, each) for each in text.splitlines()], self.place, self.found
            )
        elif isinstance(node, ast.List | ast.Tuple):
            for each in node.elts:
                self.read_list(each.value if isinstance(each, ast.Starred) else each, depth + 1)
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            self.read_list(node.left, depth + 1)
            self.read_list(node.right, depth + 1)
        elif node and len(files := {name for name in self._files(node) if (self.place.folder / name).is_file()}) == 1:
            include(line, files.pop(), self.place, self.found)
        else:
            self.found.drop(line, "setup.py computes this; it counts once the project itself is locked")

    def _files(self, node: ast.expr, depth: int = 0) -> Iterator[str]:
        """Yield the names of the text files from which an expression seems to be read."""
        for each in ast.walk(node):
            if isinstance(each, ast.Constant) and re.fullmatch(r"[\w./-]+\.(txt|in)", str(each.value)):
                yield str(each.value)
            elif isinstance(each, ast.Name) and depth < 3 and len(self.values.get(each.id, ())) == 1:
                yield from self._files(self.values[each.id][0], depth + 1)


def is_setup_cfg(lines: list[Line]) -> bool:
    """Tell whether the lines look like a setup.cfg that describes a package."""
    return any(re.match(r"\s*\[(options(\.\w+)?|metadata)\]", line.text, re.IGNORECASE) for line in lines)


def read_setup_cfg(lines: list[Line], place: Place, found: Found) -> None:
    """Add the dependencies, extras and Python range of a setup.cfg to `found`."""
    found.format, file = "setup.cfg", lines[0].file
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text_of(lines), file)
    except configparser.Error as error:
        raise InputError("bad-file", f"{file}: not a valid setup.cfg: {error.message.splitlines()[0]}") from error
    sections = {name.lower(): dict(parser[name]) for name in parser.sections()}

    def line_of(text: str) -> Line:
        return Line(file, next((line.number for line in lines if line.text.strip().endswith(text)), 1), text)

    def read_list(value: str) -> None:
        if value.startswith("file:"):
            for name in value.removeprefix("file:").split(","):
                include(line_of(value), name.strip(), place, found)
        else:
            texts = value.splitlines() if "\n" in value else re.split(r";(?!\s*\w+\s*[<>=!]+\s*[\"'])", value)
            read_requirements([line_of(text.strip()) for text in texts], place, found)

    options = sections.get("options", {})
    if limits := options.get("python_requires"):
        found.add(line_of(limits), "python", limits)
    read_list(options.get("install_requires", ""))
    for extra, value in sections.get("options.extras_require", {}).items():
        with found.optional("extra", extra):
            read_list(value)
    name = sections.get("metadata", {}).get("name")
    if name and any((place.folder / each).is_file() for each in ("setup.py", "pyproject.toml")):
        found.package = Package(line_of(name), place.folder, normal_name(name))
