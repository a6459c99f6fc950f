"""Finds a Python on this machine."""

from __future__ import annotations

import shutil
from pathlib import Path

from envbuild.errors import InputError
from envbuild.installers.activation import python_of


def find_python(name: str) -> Path:
    """Return the interpreter that --env names: a path, a command on PATH, or an environment's folder."""
    path = Path(name).expanduser()
    options = (
        [python_of(path), path / "Scripts/python.exe"] if path.is_dir() else [Path(shutil.which(str(path)) or path)]
    )
    for option in options:
        if option.is_file():
            # Not resolved: a virtual environment's python is a link to another one.
            return option.absolute()
    raise InputError("bad-usage", f"--env: there is no Python at '{name}'.")
