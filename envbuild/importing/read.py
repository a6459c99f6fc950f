"""Tells a file's format by its content, since people paste into any name."""

from __future__ import annotations

from pathlib import Path

from envbuild.importing.environment import is_environment, read_environment
from envbuild.importing.pasted import lines_of
from envbuild.importing.pyproject import is_pyproject, read_pyproject
from envbuild.importing.requirements import Place, read_requirements
from envbuild.importing.tables import read_table
from envbuild.importing.types import Found


def read_packages(text: str, path: Path | None, root: Path) -> Found:
    """Return the entries of a package list in any known format. `path` is None for standard input."""
    lines = lines_of(text, str(path or "stdin"))
    place, found = Place(root, path.parent if path else root, {path.resolve()} if path else set()), Found()
    if is_pyproject(lines):
        read_pyproject(lines, place, found)
    elif is_environment(lines):
        read_environment(lines, place, found)
    elif not read_table(lines, place, found):
        found.format = "requirements"
        read_requirements(lines, place, found)
    return found
