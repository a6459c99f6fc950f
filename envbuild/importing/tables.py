"""The output of `pip list` and `conda list`, alone or somewhere in a log."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from envbuild.importing.pasted import text_of
from envbuild.importing.requirements import Place, add_package
from envbuild.importing.types import Found, Line

_HEADER = re.compile(r"(?:^|\s)#?\s*(?:package\s+version|name\s+version\s+build)\b(?!\s*[:=\d])", re.IGNORECASE)
_RULE = re.compile(r"[-\u2500=\s]*")
_ROW = re.compile(r"\s*(\w[\w.+-]*)\s+v?(\d[\w.+!-]*)(?:\s+(\S.*))?")
_CONDA_COLUMNS = re.compile(r"([\w.+]*[\d_][\w.+]*|main|\w*gnu)(?:\s+(\S+))?")
_EXPORTED = re.compile(r"\s*(\w[\w.+-]*)=(\d[\w.+!]*)=([\w.+]+)")
_EXPLICIT = re.compile(r"\s*https?://\S+/([\w.+-]+)-([^-/]+)-([^-/]+)\.(?:conda|tar\.bz2)(?:#\S+)?")


def read_table(lines: list[Line], place: Place, found: Found) -> bool:
    """Add the rows of `pip list` or `conda list` to `found`, and tell whether the lines hold such a table."""
    if rows := _json_rows(lines) or _headed_rows(lines, found):
        _read_rows(rows, place, found)
        return True
    rest = [line for line in lines if line.text.strip() and not line.text.lstrip().startswith(("#", "@"))]
    exported = {line: m for line in rest if (m := _EXPORTED.fullmatch(line.text) or _EXPLICIT.fullmatch(line.text))}
    # As `pip list | grep` gives them.
    bare = [line for line in rest if _ROW.fullmatch(line.text)]
    if 2 * max(len(exported), len(bare)) <= len(rest):
        return False
    rows = [replace(line, text=" ".join(match.groups())) for line, match in exported.items()] or bare
    _read_rows(rows, place, found)
    numbers = {row.number for row in rows}
    for line in rest:
        if line.number not in numbers:
            found.drop(line, "it is not a row of a package list")
    return True


def _json_rows(lines: list[Line]) -> list[Line]:
    """Return the rows of pip's `--format json` or conda's `--json`."""
    try:
        rows = [(row["name"], row["version"], row.get("build_string", "")) for row in json.loads(text_of(lines))]
        return [Line(lines[0].file, number, " ".join(row).strip()) for number, row in enumerate(rows, 1)]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return []


def _headed_rows(lines: list[Line], found: Found) -> list[Line]:
    start, header = next(((i, m) for i, line in enumerate(lines) if (m := _HEADER.search(line.text))), (0, None))
    if header is None:
        return []
    # A chat window may have put the whole table on one line.
    if squashed := re.match(r"\s+-{3,}\s+-{3,}\s(.*)", lines[start].text[header.end() :]):
        pairs = re.match(r"(?:\s*[A-Za-z][\w.-]*\s+\d[\w.+!-]*)*", squashed[1])
        return [replace(lines[start], text=text) for text in re.findall(r"\S+\s+\S+", pairs[0] if pairs else "")]
    rows: list[Line] = []
    for index, line in enumerate(lines[start + 1 :], start + 1):
        if _ROW.fullmatch(line.text):
            rows.append(line)
        elif _RULE.fullmatch(line.text) or re.match(r"\s*(\.\.\.|\u2026|[-~]\w+\s+\d)", line.text):
            # A blank, a cut, or what a broken uninstall has left.
            continue
        elif (
            rows and rows[-1].number == line.number - 1 and re.search(r"[/\\]", rows[-1].text) and " " not in line.text
        ):
            # A narrow terminal has wrapped a path.
            rows[-1] = replace(rows[-1], text=rows[-1].text + line.text)
        elif any(_ROW.fullmatch(each.text) for each in takewhile(lambda each: each.text, lines[index : index + 3])):
            found.drop(line, "it is not a row of a package list")
        else:
            break
    return rows


def _read_rows(rows: Sequence[Line], place: Place, found: Found) -> None:
    parsed = [(line, match) for line in rows if (match := _ROW.fullmatch(line.text))]
    from_conda = 2 * sum(bool(_CONDA_COLUMNS.fullmatch(match[3] or "")) for _, match in parsed) > len(parsed)
    found.format = "conda list" if from_conda else "pip list"
    for line, match in parsed:
        name, version, rest = match[1], match[2], match[3] or ""
        line = replace(line, text=" ".join(line.text.split()))
        build = rest.lower().partition(" ")[0]
        if from_conda and build not in ("pypi_0", "<pip>"):
            found.add(line, "conda", f"{name}=={version}", build)
        elif not from_conda and re.match(r"/|[A-Za-z]:\\", rest) and not re.search("(site|dist)-packages", rest):
            # An editable install.
            add_package(line, f"-e {rest}", place, found)
        else:
            found.add(line, "wheel", f"{name}=={version}")
