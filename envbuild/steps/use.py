"""Using and removing an environment that is built."""

from __future__ import annotations

from pathlib import Path

from envbuild.backends import BACKENDS
from envbuild.backends.built import open_backend
from envbuild.backends.state import State, Store
from envbuild.errors import OutsideError
from envbuild.progress import Progress


def listing() -> list[tuple[State, str]]:
    """Each project's environment, with its status as of now."""
    rows = []
    for store in Store.every():
        if state := store.read():
            try:
                status = state.status if open_backend(state.backend, store).exists(state.location) else "missing"
            except OutsideError:
                status = "unreachable"
            rows.append((state, status))
    return rows


def down(root: Path, progress: Progress) -> State | None:
    """Leaves the project's own files, the download caches and the containers' home folder."""
    store = Store.of(root)
    if not store.folder.exists():
        return None
    with store.exclusive(progress):
        state = store.read()
        # Both, for what a failed or interrupted build has left.
        for name in BACKENDS:
            try:
                open_backend(name, store).remove_all()
            except OutsideError:
                if state and state.backend == name:
                    raise
        store.forget()
    return state
