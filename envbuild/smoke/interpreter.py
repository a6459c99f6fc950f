"""Runs a script with a Python on this machine."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from envbuild import process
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
