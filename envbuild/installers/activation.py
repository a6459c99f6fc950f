"""The variables that `conda activate` would set, found without conda."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from envbuild.errors import OutsideError
from envbuild.shipped.process import last_lines

# These would put another Python's modules before the environment's own.
_FOREIGN = ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV")
_WINDOWS_FOLDERS = ("", "Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts", "bin")
_DUMP = "import json, os; print(); print(json.dumps(dict(os.environ)))"


def python_of(prefix: Path) -> Path:
    """Return the path of a conda prefix's Python."""
    return prefix / ("python.exe" if os.name == "nt" else "bin/python")


def activated(prefix: Path) -> dict[str, str]:
    """Return this process's variables as they would be after activating the prefix, whose scripts are run for it."""
    windows = os.name == "nt"
    env = {name: value for name, value in os.environ.items() if name not in _FOREIGN}
    folders = [str(prefix / name) for name in (_WINDOWS_FOLDERS if windows else ("bin",))]
    env |= {
        "PATH": os.pathsep.join([*folders, env.get("PATH", os.defpath)]),
        "CONDA_PREFIX": str(prefix),
        "PYTHONNOUSERSITE": "1",
    }
    scripts = sorted((prefix / "etc/conda/activate.d").glob("*.bat" if windows else "*.sh"))
    if not scripts:
        return env
    env = variables_after(scripts, env)
    return env | _exact_variables(prefix) if windows else env


def variables_after(scripts: Sequence[Path], env: Mapping[str, str], arguments: str = "") -> dict[str, str]:
    """Return the variables that a shell has after running these scripts. Only Windows' are given `arguments`."""
    command: str | list[str]
    if os.name == "nt":
        steps = [*(f'call "{script}" {arguments}' for script in scripts), f'"{sys.executable}" -I -c "{_DUMP}"']
        command = f'cmd.exe /d /v:off /s /c "{" & ".join(steps)}"'
    else:
        steps = [
            *(f". {shlex.quote(str(s))}" for s in scripts),
            shlex.join([sys.executable, "-I", "-c", _DUMP]),
        ]
        command = [shutil.which("bash") or "/bin/sh", "-c", "\n".join(steps)]
    done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    try:
        return dict(json.loads(done.stdout.splitlines()[-1]))
    except (ValueError, IndexError) as error:
        output = last_lines(done.stderr.decode(errors="replace"))
        raise OutsideError(
            "activation-failed", f"An activation script in {scripts[0].parent} failed:\n{output}"
        ) from error


def _exact_variables(prefix: Path) -> dict[str, str]:
    """Return the project's variables, some of which cmd cannot set. An older prefix has no such list."""
    listing = prefix / "etc/conda/activate.d/~envbuild.json"
    variables = json.loads(listing.read_bytes()) if listing.exists() else {}
    return {name.upper(): value for name, value in variables.items()}
