"""The user's Jupyter kernels: a folder for each, whose kernel.json says how to start it."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from envbuild.files import write_atomically

SPEC = "kernel.json"
# Jupyter starts a kernel in the notebook's folder, where `python -m envbuild` would import the user's own random.py.
_LAUNCHER = '''"""Jupyter starts the kernel with this. Written by `envbuild kernel`."""

from envbuild.cli.main import main

main()
'''
# They say where environments are, and a Jupyter that is started from a menu or as a service lacks the shell's.
_FOLDERS, _ENGINE = ("ENVBUILD_HOME", "XDG_DATA_HOME"), ("ENVBUILD_ENGINE", "DOCKER_HOST")


def kernels_folder() -> Path:
    """Return the folder in which every Jupyter of this user looks for kernels."""
    from jupyter_core.paths import jupyter_data_dir

    return Path(jupyter_data_dir(), "kernels").absolute()


def read_spec(folder: Path) -> dict[str, Any]:
    """Return a kernel's kernel.json, which is empty if it cannot be read."""
    try:
        return dict(json.loads((folder / SPEC).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def write_spec(folder: Path, spec: Mapping[str, Any]) -> None:
    """Save a kernel's kernel.json."""
    write_atomically(folder / SPEC, json.dumps(spec, indent=1) + "\n")


def kernel_folders() -> list[Path]:
    """Return the folders of all the user's kernels, whoever has registered them."""
    return sorted(path.parent for path in kernels_folder().glob(f"*/{SPEC}"))


@dataclass(frozen=True)
class Kernel:
    """A kernel that names a project, and so starts in whichever environment that project has at the time."""

    folder: Path
    display_name: str
    project: Path
    # As in `run`. A variable with no value is passed on from Jupyter.
    env: Mapping[str, str | None] = field(default_factory=dict)
    volumes: tuple[str, ...] = ()
    cpu: bool = False

    @property
    def name(self) -> str:
        """What Jupyter and notebooks know it by."""
        return self.folder.name

    @classmethod
    def read(cls, folder: Path) -> Kernel | None:
        """Return the kernel in a folder, or None unless `envbuild kernel` has written it."""
        spec = read_spec(folder)
        try:
            own = spec["metadata"]["envbuild"]
            project, env, volumes = Path(own["project"]), dict(own["env"]), tuple(own["volumes"])
            return cls(folder, spec["display_name"], project, env, volumes, own["cpu"])
        except (KeyError, TypeError, ValueError):
            return None

    @classmethod
    def all_of(cls, root: Path) -> list[Kernel]:
        """Return the kernels that are registered for a project."""
        return [each for each in map(cls.read, kernel_folders()) if each and each.project == root.resolve()]

    def write(self, containerized: bool) -> None:
        """Register it with Jupyter."""
        # Its variables may hold a token.
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        launcher = self.folder / "start_kernel.py"
        write_atomically(launcher, _LAUNCHER)
        settings = {name: str(Path(os.environ[name]).expanduser().absolute()) for name in _FOLDERS if os.getenv(name)}
        settings |= {name: os.environ[name] for name in _ENGINE if os.getenv(name)}
        own = {"project": str(self.project), "env": dict(self.env), "volumes": self.volumes, "cpu": self.cpu}
        spec = {
            # Jupyter may add arguments for ipykernel at the end.
            "argv": [sys.executable, str(launcher), "kernel", "--start", str(self.folder), "--", "{connection_file}"],
            "display_name": self.display_name,
            "language": "python",
            # What Jupyter has on Windows in place of a signal cannot enter a container.
            "interrupt_mode": "message" if containerized and os.name == "nt" else "signal",
            # Jupyter expands variables in these.
            "env": {name: value.replace("$", "$$") for name, value in settings.items()},
            "metadata": {"debugger": True, "envbuild": own},
        }
        write_spec(self.folder, spec)

    def to_json(self) -> dict[str, Any]:
        """Return the object that `kernel --json` prints."""
        where = {"folder": str(self.folder), "project": str(self.project)}
        return {"name": self.name, "display_name": self.display_name, **where}
