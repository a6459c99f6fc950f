"""What the readers of TOML files share: loading, finding a value's line, and tables that describe a requirement."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from envbuild.errors import InputError
from envbuild.importing.pasted import text_of
from envbuild.importing.types import Line
from envbuild.toml import tomllib


@dataclass(frozen=True)
class Toml:
    """A TOML file's data, with its keys in lower case, and its lines."""

    data: Mapping[str, Any]
    lines: list[Line]

    def line_of(self, text: str, start: str | None = None) -> Line:
        """Return `text` placed on the line where it, or else `start`, stands as a value or a key."""
        wanted = re.escape(start or text)
        for pattern in (rf"^\s*[\"']?{wanted}[\"']?\s*=" if start else rf"[\"']{wanted}[\"']", rf"\b{wanted}(?![\w-])"):
            found = (line for line in self.lines if re.search(pattern, line.text.partition(" #")[0], re.IGNORECASE))
            if line := next(found, None):
                return Line(line.file, line.number, text)
        return Line(self.lines[0].file, 1, text)


@contextmanager
def opened(lines: list[Line]) -> Iterator[Toml]:
    """Parse the lines, and turn a surprise in their layout, while they are read, into an error that names the file."""
    try:
        yield Toml(lowered(tomllib.loads(text_of(lines))), lines)
    except tomllib.TOMLDecodeError as error:
        raise InputError("bad-file", f"{lines[0].file}: not valid TOML: {error}") from error
    except (AttributeError, TypeError, KeyError, IndexError, RecursionError) as error:
        raise InputError("bad-file", f"{lines[0].file}: its dependencies are not laid out as they should be") from error


def has_table(lines: list[Line], names: str) -> bool:
    """Tell whether a table's header starts with one of the names in a regular expression."""
    return any(re.match(rf"\s*\[+\s*({names})\s*[\].]", line.text, re.IGNORECASE) for line in lines)


def lowered(value: Any) -> Any:
    """Return data with all its keys in lower case."""
    if isinstance(value, dict):
        return {key.lower(): lowered(item) for key, item in value.items()}
    return list(map(lowered, value)) if isinstance(value, list) else value


def listed(value: Any) -> list[Any]:
    """Return a list as it is, and anything else as a list of one."""
    return value if isinstance(value, list) else [value]


def address_in(table: Mapping[str, Any]) -> str | None:
    """Return the git address, path or file's address that a table names, as pip writes it."""
    if "git" in table:
        ref = next((f"@{table[key]}" for key in ("rev", "ref", "tag", "branch") if key in table), "")
        inside = f"#subdirectory={table['subdirectory']}" if "subdirectory" in table else ""
        url = re.sub(r"^(\w+@[\w.-]+):", r"ssh://\1/", table["git"].removeprefix("git+"))
        return f"git+{url}{ref}{inside}"
    if "path" in table:
        return str(table["path"] if table["path"].startswith((".", "/")) else f"./{table['path']}")
    address: str | None = table.get("url") or table.get("file")
    return address


def requirement_of(name: str, table: Mapping[str, Any], limits: str, markers: list[str]) -> str:
    """Return the requirement that a table stands for, with these limits on its version unless it has an address."""
    extras = f"[{','.join(table['extras'])}]" if table.get("extras") else ""
    address = address_in(table)
    text = f"{name}{extras} @ {address}" if address else f"{name}{extras}{limits}"
    editable = "-e " if "path" in table and (table.get("editable") or table.get("develop")) else ""
    joined = " and ".join(f"({marker})" if len(markers) > 1 else marker for marker in markers)
    return editable + text + (f" ; {joined}" if markers else "")
