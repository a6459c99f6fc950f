"""conda's environment.yml."""

from __future__ import annotations

import re
import textwrap

from envbuild import document
from envbuild.document import Node
from envbuild.importing.pasted import text_of
from envbuild.importing.requirements import Place, read_requirements
from envbuild.importing.types import Found, Line

_LIMIT = r"[<>=!~]*[\w.*+]+"
# channel::name=version=build
_SPEC = re.compile(rf"(?:\S+::)?([\w.+-]+)(?![\w.+-])\s*((?:{_LIMIT}(?:[,|]{_LIMIT})*)?)(?:[= ]\s*([\w.*+]+))?")


def is_environment(lines: list[Line]) -> bool:
    """Tell whether the lines look like conda's environment.yml."""
    return any(re.match(r"\s*dependencies\s*:", line.text, re.IGNORECASE) for line in lines)


def read_environment(lines: list[Line], place: Place, found: Found) -> None:
    """Add the packages and variables of an environment.yml to `found`."""
    found.format = "environment.yml"
    file = lines[0].file

    def line_of(node: Node) -> Line:
        return Line(file, node.raw.start_mark.line + 1, node.text())

    top = {key.text().lower(): value for key, value in document.parse(textwrap.dedent(text_of(lines)), file).pairs()}
    for node in top["channels"].items() if "channels" in top else ():
        if not re.search("conda-forge|nodefaults", node.text(), re.IGNORECASE):
            found.drop(line_of(node), "conda packages come from conda-forge only")
    for key, value in top["variables"].pairs() if "variables" in top else ():
        found.variables.append((line_of(key), key.text(), value.text()))
    for node in top["dependencies"].items() if "dependencies" in top else ():
        if node.is_mapping:
            for key, items in node.pairs():
                if key.text().lower() == "pip":
                    read_requirements(map(line_of, items.items()), place, found)
                else:
                    found.drop(line_of(key), "it is neither a package nor pip's list")
        elif match := _SPEC.fullmatch(re.sub(r"(?<=[<>=,]) +", "", node.text().strip())):
            found.add(line_of(node), "conda", match[1] + re.sub(r"^(?=\d)", "=", match[2]), (match[3] or "").lower())
        else:
            found.drop(line_of(node), "it is not a conda package")
