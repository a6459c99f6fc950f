"""Runs a script with a Python on this machine."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from envbuild import process
from envbuild.backends.activation import python_of
from envbuild.errors import InputError
from envbuild.process import Outcome


def run_script(
    python: Path, source: str, with_gpus: bool, timeout: float | None, env: Mapping[str, str] | None = None
) -> Outcome:
    variables = {**(os.environ if env is None else env), "PYTHONIOENCODING": "utf-8"}
    if not with_gpus:
        # A framework that sees a card it cannot use may fail before it gets to the CPU.
        variables["CUDA_VISIBLE_DEVICES"] = ""
    # In a folder of its own, where no file of the project can stand in for a module.
    with tempfile.TemporaryDirectory(prefix="envbuild-", ignore_cleanup_errors=True) as folder:
        script = Path(folder, "envbuild_script.py")
        script.write_text(source, "utf-8")
        return process.run([str(python), str(script)], variables, Path(folder), timeout)


def find_python(name: str) -> Path:
    path = Path(name).expanduser()
    options = (
        [python_of(path), path / "Scripts/python.exe"] if path.is_dir() else [Path(shutil.which(str(path)) or path)]
    )
    for option in options:
        if option.is_file():
            # Not resolved: a virtual environment's python is a link to another one.
            return option.absolute()
    raise InputError("bad-usage", f"--env: there is no Python at '{name}'.")
