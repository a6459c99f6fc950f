"""conda's environment.yml, and conda's specs wherever they stand."""

from __future__ import annotations

import re
import textwrap

from envbuild import document
from envbuild.document import Node
from envbuild.host.system import this_system
from envbuild.importing.pasted import text_of
from envbuild.importing.requirements import Place, read_requirements
from envbuild.importing.types import Found, Line

_LIMIT = r"[<>=!~]*[\w.*+]+"
# channel::name=version=build
_SPEC = re.compile(rf"(?:(\S+)::)?([\w.+-]+)(?![\w.+-])\s*((?:{_LIMIT}(?:[,|]{_LIMIT})*)?)(?:[= ]\s*([\w.*+]+))?")
_SELECTOR = re.compile(r"#\s*\[([\w ()]+)\]\s*$")
_SYSTEMS = ("linux", "linux64", "unix", "win", "win64", "osx", "arm64", "x86_64", "aarch64")


def is_environment(lines: list[Line]) -> bool:
    """Tell whether the lines look like conda's environment.yml."""
    return any(re.match(r"\s*dependencies\s*:", line.text, re.IGNORECASE) for line in lines)


def read_environment(lines: list[Line], place: Place, found: Found) -> None:
    """Add the packages and variables of an environment.yml to `found`."""
    found.format = "environment.yml"
    file = lines[0].file

    def line_of(node: Node) -> Line:
        return Line(file, node.raw.start_mark.line + 1, node.text())

    def is_selected(node: Node, selector: str | None = None) -> bool:
        comment = _SELECTOR.search(lines[node.raw.start_mark.line].text)
        selector = selector or (comment[1] if comment else None)
        if selector and not _holds_here(selector):
            found.drop(line_of(node), f"it is for [{selector}], and this machine is not")
            return False
        return True

    top = {key.text().lower(): value for key, value in document.parse(textwrap.dedent(text_of(lines)), file).pairs()}
    for node in top["channels"].items() if "channels" in top else ():
        add_channel(line_of(node), node.text(), found)
    for key, value in top["variables"].pairs() if "variables" in top else ():
        found.variables.append((line_of(key), key.text(), value.text()))
    for node in top["dependencies"].items() if "dependencies" in top else ():
        if not node.is_mapping:
            if is_selected(node):
                add_conda(line_of(node), node.text(), found)
            continue
        for key, value in node.pairs():
            if key.text().lower() == "pip":
                read_requirements(map(line_of, filter(is_selected, value.items())), place, found)
            elif not (selector := re.fullmatch(r"sel\((\w+)\)", key.text(), re.IGNORECASE)):
                found.drop(line_of(key), "it is neither a package nor pip's list")
            elif is_selected(value, selector[1]):
                add_conda(line_of(value), value.text(), found)


def _holds_here(selector: str) -> bool:
    """Tell whether a selector such as `linux and not aarch64` holds. A comment that only looks like one does."""
    system = this_system()
    true = {system.arch, *(("win", "win64") if system.os == "windows" else ("linux", "linux64", "unix"))}
    words = re.findall(r"\w+", selector.lower())
    if not set(words) <= {*_SYSTEMS, "and", "or", "not"}:
        return True
    return any(
        all((term.removeprefix("not ") in true) != term.startswith("not ") for term in either.split(" and "))
        for either in " ".join(words).split(" or ")
    )


def add_channel(line: Line, channel: str, found: Found) -> None:
    """Record that a channel is left out, unless it is conda-forge."""
    if not re.search("conda-forge|nodefaults", channel, re.IGNORECASE):
        found.drop(line, "conda packages come from conda-forge only")


def add_conda(line: Line, text: str, found: Found) -> None:
    """Add one conda spec, with the channel that it names."""
    if match := _SPEC.fullmatch(re.sub(r"(?<=[<>=,]) +| +(?=,)", "", text.strip())):
        with found.marking(only_from=(match[1] or "").lower()):
            found.add(line, "conda", match[2] + re.sub(r"^(?=\d)", "=", match[3]), (match[4] or "").lower())
    else:
        found.drop(line, "it is not a conda package")
