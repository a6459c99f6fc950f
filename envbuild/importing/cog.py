"""Replicate's cog.yaml."""

from __future__ import annotations

import re
import textwrap

from envbuild import document
from envbuild.document import Node
from envbuild.importing.commands import Script
from envbuild.importing.pasted import text_of
from envbuild.importing.requirements import Place, include, read_requirements
from envbuild.importing.types import Found, Line


def is_cog(lines: list[Line]) -> bool:
    """Tell whether the lines look like a cog.yaml."""
    keys = r"\s+(python_(version|packages|requirements)|system_packages)\s*:"
    return any(re.match(keys, line.text, re.IGNORECASE) for line in lines)


def read_cog(lines: list[Line], place: Place, found: Found) -> None:
    """Add the Python, the packages and the install commands under `build` in a cog.yaml to `found`."""
    found.format, file = "cog.yaml", lines[0].file

    def line_of(node: Node) -> Line:
        return Line(file, node.raw.start_mark.line + 1, node.text())

    top = {key.text().lower(): value for key, value in document.parse(textwrap.dedent(text_of(lines)), file).pairs()}
    for key, value in top["build"].pairs() if "build" in top else ():
        name = key.text().lower()
        for item in value.items():
            if name == "python_version":
                found.add(line_of(item), "python", f"=={item.text()}.*")
            elif name == "python_packages":
                read_requirements([line_of(item)], place, found)
            elif name == "python_requirements":
                include(line_of(item), item.text(), place, found)
            elif name == "system_packages":
                found.add(line_of(item), "apt", item.text())
            elif name in ("run", "pre_install"):
                line = line_of(item.fields()["command"] if item.is_mapping else item)
                if others := Script(place, found).read(line):
                    found.drop(line, f"envbuild does not run {', '.join(dict.fromkeys(others))}")
            elif name == "cuda":
                found.drop(line_of(key), "it is chosen afresh, for your GPU")
