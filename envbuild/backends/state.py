"""What envbuild remembers of each project: its one current environment."""

from __future__ import annotations

import hashlib
import json
import re
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from envbuild import home
from envbuild.backends import BACKENDS, BackendName
from envbuild.codes import Status
from envbuild.errors import InputError
from envbuild.filelocks import exclusive, if_free
from envbuild.files import remove_folder, write_atomically
from envbuild.progress import Progress

FORMAT = 1


@dataclass(frozen=True)
class State:
    """A project's current environment, as state.json holds it."""

    project: str
    backend: BackendName
    location: str
    interpreter: str
    status: Status
    # The lock as it was built from, cut down to this environment.
    lock: str
    # The host that it was built for, and whether that was this machine as detected.
    host: dict[str, Any]
    detected: bool
    # Of envbuild.yaml and envbuild.lock, to notice later changes.
    files: str
    # --base-image and --network, which later commands keep.
    options: dict[str, str] = field(default_factory=dict)
    # Digests of the `machine` and the `environment` as `up` last saw them, and the `report` of its smoke test then.
    proof: dict[str, Any] = field(default_factory=dict)
    # The other back ends that still have an earlier environment of the project, because it was in use.
    leftovers_in: list[BackendName] = field(default_factory=list)
    # The fields of a `folders.Folder` for each package that has come from one.
    folders: list[dict[str, Any]] = field(default_factory=list)


def short_name(root: Path) -> str:
    """Return the project's name in a form that fits a folder, an image and a conda environment."""
    return re.sub(r"[^a-z0-9]+", "-", root.name.lower())[:24].strip("-") or "project"


@dataclass(frozen=True)
class Store:
    """The folder in which envbuild keeps one project's state and prefixes."""

    folder: Path

    @classmethod
    def of(cls, root: Path) -> Store:
        """Return the store of the project at `root`, which need not exist."""
        key = hashlib.sha256(bytes(root.resolve())).hexdigest()[:8]
        return cls(home.data_folder() / "projects" / f"{short_name(root.resolve())}-{key}")

    @classmethod
    def every(cls) -> list[Store]:
        """Return the stores of all the projects that have an environment."""
        return [cls(path.parent) for path in sorted(home.data_folder().glob("projects/*/state.json"))]

    @property
    def _file(self) -> Path:
        return self.folder / "state.json"

    @property
    def has_state(self) -> bool:
        """Whether there is a state file, readable or not."""
        return self._file.exists()

    def read(self) -> State | None:
        """Return the state, or None if there is none or it is damaged: the next `up` then writes it afresh."""
        try:
            data = json.loads(self._file.read_bytes())
            if data.pop("format") > FORMAT:
                raise InputError("newer-format", f"{self._file} is from a newer envbuild.", "Upgrade envbuild.")
            if data["backend"] not in BACKENDS:
                return None
            return State(**{key: value for key, value in data.items() if key in State.__dataclass_fields__})
        except (FileNotFoundError, ValueError, TypeError, KeyError, AttributeError):
            return None

    def write(self, state: State) -> None:
        """Save the state."""
        write_atomically(self._file, json.dumps({"format": FORMAT, **asdict(state)}, indent=1) + "\n")

    def forget(self) -> None:
        """Remove the state, so that the project has no environment."""
        self._file.unlink(missing_ok=True)

    def discard(self) -> None:
        """Remove the whole store, for a project that was only ever temporary."""
        with suppress(OSError):
            remove_folder(self.folder)

    def exclusive(self, progress: Progress) -> AbstractContextManager[None]:
        """Hold the project's lock, waiting for any other envbuild that has it."""
        return exclusive(self.folder / "busy", "working on this project", progress)

    def if_idle(self) -> AbstractContextManager[bool]:
        """Hold the project's lock if no other envbuild has it, and give whether that is so."""
        return if_free(self.folder / "busy")
