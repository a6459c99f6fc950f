"""`list` and `down`: showing and removing the environments that are built."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from envbuild.backends import BACKENDS
from envbuild.backends.built import lock_of
from envbuild.backends.choice import open_backend
from envbuild.backends.state import State, Store
from envbuild.codes import Status
from envbuild.errors import OutsideError
from envbuild.progress import Progress
from envbuild.project.lock import Environment

# `missing` where it has been removed behind envbuild's back, and `unreachable` where its engine does not answer.
ListedStatus = Literal[Status, "missing", "unreachable"]


@dataclass(frozen=True)
class Listing:
    """The environments that envbuild has built."""

    # Each project's state, its status as of now, and what was locked for it.
    environments: Sequence[tuple[State, ListedStatus, Environment]]

    def to_json(self) -> dict[str, Any]:
        """Return the object that `list --json` prints."""
        keys = ("project", "backend", "location", "interpreter")
        rows = [
            {key: getattr(state, key) for key in keys} | {"status": status} | environment.summary_json()
            for state, status, environment in self.environments
        ]
        return {"environments": rows}


def listing() -> Listing:
    """Return each project's environment, with its status as of now."""
    rows = []
    status: ListedStatus
    for store in Store.every():
        if state := store.read():
            try:
                status = state.status if open_backend(state.backend, store).exists(state.location) else "missing"
            except OutsideError:
                status = "unreachable"
            rows.append((state, status, lock_of(state).environments[0]))
    return Listing(rows)


@dataclass(frozen=True)
class Removal:
    """The locations that `down` has removed, and those that stay because they are in use."""

    removed: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        """Return the object that `down --json` prints."""
        return {"removed": list(self.removed), "kept": list(self.kept)}


def down(root: Path, progress: Progress) -> Removal:
    """Remove the project's environments that are not in use. Its files, the caches and the containers' home stay."""
    store = Store.of(root)
    if not store.folder.exists():
        return Removal()
    with store.exclusive(progress):
        state = store.read()
        found, kept = [state.location] if state else [], []
        # All of them, for what a failed build has left, and what was in use the last time.
        for name in BACKENDS:
            try:
                backend = open_backend(name, store)
                before = [item.location for item in backend.leftovers(None, "") if item.kind != "container"]
                kept += backend.remove_all(progress)
                left = {item.location for item in backend.leftovers(None, "")}
                found += [location for location in before if location not in left]
            except OutsideError:
                if state and state.backend == name:
                    raise
        store.forget()
    return Removal(tuple(location for location in dict.fromkeys(found) if location not in kept), tuple(kept))
