"""What envbuild remembers of each project: its one current environment."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from envbuild import home
from envbuild.errors import InputError
from envbuild.filelocks import exclusive
from envbuild.files import write_atomically
from envbuild.progress import Progress

FORMAT = 1


@dataclass(frozen=True)
class State:
    project: str
    backend: str
    location: str
    interpreter: str
    status: str
    # The lock as it was built from, cut down to this environment.
    lock: str
    # The host that it was built for, and whether that was this machine as detected.
    host: dict[str, Any]
    detected: bool
    # Of envbuild.yaml and envbuild.lock, to notice later changes.
    files: str
    # --base-image and --network, which later commands keep.
    options: dict[str, str] = field(default_factory=dict)
    # What its binaries hold, so that they are read once.
    readings: dict[str, str] = field(default_factory=dict)
    # Digests of the `machine` and the `environment` as `up` last saw them, and the `report` of its smoke test then.
    proof: dict[str, Any] = field(default_factory=dict)


def short_name(root: Path) -> str:
    """Fit for a folder, an image and a conda environment."""
    return re.sub(r"[^a-z0-9]+", "-", root.name.lower())[:24].strip("-") or "project"


@dataclass(frozen=True)
class Store:
    folder: Path

    @classmethod
    def of(cls, root: Path) -> Store:
        key = hashlib.sha256(bytes(root.resolve())).hexdigest()[:8]
        return cls(home.data_folder() / "projects" / f"{short_name(root.resolve())}-{key}")

    @classmethod
    def every(cls) -> list[Store]:
        return [cls(path.parent) for path in sorted(home.data_folder().glob("projects/*/state.json"))]

    @property
    def _file(self) -> Path:
        return self.folder / "state.json"

    @property
    def has_state(self) -> bool:
        return self._file.exists()

    def read(self) -> State | None:
        """None if there is none, or it is damaged: the next `up` then writes it afresh."""
        try:
            data = json.loads(self._file.read_bytes())
            if data.pop("format") > FORMAT:
                raise InputError("newer-format", f"{self._file} is from a newer envbuild.", "Upgrade envbuild.")
            return State(**{key: value for key, value in data.items() if key in State.__dataclass_fields__})
        except (FileNotFoundError, ValueError, TypeError, KeyError, AttributeError):
            return None

    def write(self, state: State) -> None:
        write_atomically(self._file, json.dumps({"format": FORMAT, **asdict(state)}, indent=1) + "\n")

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)

    def discard(self) -> None:
        """For a project that was only ever temporary."""
        shutil.rmtree(self.folder, ignore_errors=True)

    def exclusive(self, progress: Progress) -> AbstractContextManager[None]:
        return exclusive(self.folder / "busy", "working on this project", progress)

    @contextmanager
    def if_idle(self) -> Iterator[bool]:
        """Like `exclusive`, but gives False instead of waiting."""
        import filelock

        lock = filelock.FileLock(self.folder / "busy")
        with suppress(filelock.Timeout):
            lock.acquire(timeout=0)
        try:
            yield lock.is_locked
        finally:
            lock.release()
