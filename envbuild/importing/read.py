"""Tells a file's format by its content, since people paste into any name."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

from envbuild.importing import locks
from envbuild.importing.cog import is_cog, read_cog
from envbuild.importing.commands import installs
from envbuild.importing.dockerfile import is_dockerfile, read_dockerfile
from envbuild.importing.environment import is_environment, read_environment
from envbuild.importing.pasted import lines_of, plain_lines
from envbuild.importing.pipfile import is_pipfile, read_pipfile
from envbuild.importing.pixi import is_pixi, read_pixi
from envbuild.importing.pyproject import is_pyproject, read_pyproject
from envbuild.importing.readme import read_readme
from envbuild.importing.requirements import Place, read_requirements
from envbuild.importing.setups import is_setup_cfg, is_setup_py, read_setup_cfg, read_setup_py
from envbuild.importing.tables import read_table
from envbuild.importing.types import Found, Line

Reader = Callable[[list[Line], Place, Found], None]

# The first whose test holds reads the file.
_DETECTORS: tuple[tuple[Callable[[list[Line]], bool], Reader], ...] = (
    (is_dockerfile, read_dockerfile),
    (is_setup_py, read_setup_py),
    (locks.is_toml_lock, locks.read_toml_lock),
    (locks.is_pipfile_lock, locks.read_pipfile_lock),
    (locks.is_pixi_lock, locks.read_pixi_lock),
    (is_pixi, read_pixi),
    (is_pipfile, read_pipfile),
    (is_setup_cfg, read_setup_cfg),
    (is_pyproject, read_pyproject),
    (is_cog, read_cog),
    (is_environment, read_environment),
)


def read_packages(text: str, path: Path | None, root: Path) -> Found:
    """Return the entries of a package list in any known format. `path` is None for standard input."""
    file = str(path or "stdin")
    lines, found = lines_of(text, file), Found()
    place = Place(root, path.parent if path else root, {path.resolve()} if path else set())
    # A README may show any of the other formats.
    is_prose = path and re.fullmatch(r"readme|.*\.(md|rst)", path.name, re.IGNORECASE)
    if is_prose and any(installs(line.text) for line in lines):
        read_readme(plain_lines(text, file), place, found)
    elif reader := next((reader for applies, reader in _DETECTORS if applies(lines)), None):
        reader(lines, place, found)
    elif not read_table(lines, place, found):
        found.format = "requirements"
        read_requirements(lines, place, found)
    return found
