"""Reads all that `--from` names: files, folders and standard input. An earlier one ranks above a later one."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path

from envbuild.errors import InputError
from envbuild.files import read_stdin, read_text
from envbuild.importing.own_package import install_itself, take_asked
from envbuild.importing.read import read_packages
from envbuild.importing.repository import read_repository
from envbuild.importing.types import Entry, Found, Line
from envbuild.matrix.types import Matrix


def gather(sources: Sequence[str], root: Path, flags: Collection[str], matrix: Matrix) -> Found:
    """Return the entries of all the sources, of which `-` is standard input. `flags` ask for extras and groups."""
    found = Found()
    for source in dict.fromkeys(sources):
        each = _read(source, root, flags, matrix)
        if not each.entries:
            cause = f", read as {each.format}," if each.format else ""
            fix = "Name a list of packages or a repository's folder, or start from a framework: `envbuild init paddle`."
            raise InputError(
                "no-framework", f"{'The input' if source == '-' else source}{cause} names no package.", fix
            )
        found.absorb(each)
    if unknown := [flag for flag in flags if flag not in found.flags]:
        known = f"There are {', '.join(dict.fromkeys(found.flags))}." if found.flags else "There is no extra or group."
        raise InputError("bad-usage", f"{unknown[0]} is not in what was read.", known)
    found.entries = _once(found.entries)
    found.dropped = list(dict.fromkeys(found.dropped))
    return found


def _read(source: str, root: Path, flags: Collection[str], matrix: Matrix) -> Found:
    if source == "-":
        found = read_packages(read_stdin(), None, root)
    elif Path(source).is_dir():
        return read_repository(Path(source).absolute(), root, flags, matrix)
    else:
        found = read_packages(read_text(Path(source)), Path(source), root)
    take_asked(found, flags)
    install_itself(found, root, flags, carries=False)
    return found


def _once(entries: list[Entry]) -> list[Entry]:
    """Keep one entry for a line that several files have led to, and a required one if there is any."""

    def key(entry: Entry) -> tuple[Line, str]:
        return Line(str(Path(entry.line.file).resolve()), entry.line.number, entry.line.text), entry.value

    best: dict[tuple[Line, str], Entry] = {}
    for entry in sorted(entries, key=lambda entry: bool(entry.spare)):
        best.setdefault(key(entry), entry)
    return list(best.values())
