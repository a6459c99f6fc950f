"""The inventory of a project's environment: read through its back end, and remembered for when that is gone."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from envbuild.backends.base import Backend
from envbuild.backends.built import accepted_in, lock_of
from envbuild.backends.choice import open_backend
from envbuild.backends.folder_findings import about_folders
from envbuild.backends.state import Store
from envbuild.compat.environment import Policy
from envbuild.compat.findings import Finding
from envbuild.errors import OutsideError
from envbuild.files import write_atomically
from envbuild.inventory.stored import dump_inventory, load_inventory
from envbuild.inventory.types import Inventory
from envbuild.matrix.types import Matrix
from envbuild.project.contents import what_holds_for, with_artifacts
from envbuild.project.fit import policy_for
from envbuild.project.lock import Environment


def read_inventory(
    backend: Backend, store: Store, location: str, environment: Environment, matrix: Matrix
) -> Inventory:
    """Return what is at a location as it is now. It writes nothing to the project's store."""
    earlier = next(_remembered(store, environment), None)
    return with_artifacts(backend.inventory(location, matrix, earlier), environment)


def remember(store: Store, environment: Environment, inventory: Inventory) -> None:
    """Keep the inventory of an environment that is as its lock says, even if it is about to be removed."""
    write_atomically(_file(store, environment), dump_inventory(inventory))


def recall(store: Store, environment: Environment, matrix: Matrix) -> Inventory | None:
    """Return what earlier builds have shown of a locked environment's artifacts, or None if they show nothing."""
    known = (what_holds_for(each, environment, matrix) for each in _remembered(store, environment))
    return min(filter(None, known), key=lambda each: len(each.unread), default=None)


def best_known(store: Store, environment: Environment, matrix: Matrix) -> tuple[Inventory | None, list[Finding]]:
    """Return the inventory of a locked environment and its drift: read afresh if it is built, and else recalled."""
    state = store.read()
    built = state and lock_of(state).environments[0]
    if state and built and (built.conda, built.wheels) == (environment.conda, environment.wheels):
        # What was read when it was built serves while its engine is away.
        with suppress(OutsideError):
            backend = open_backend(state.backend, store)
            if backend.exists(state.location):
                inventory = read_inventory(backend, store, state.location, environment, matrix)
                return inventory, [*backend.drift(state.location, environment), *about_folders(state)]
    return recall(store, environment, matrix), []


def project_around(prefix: Path, matrix: Matrix) -> tuple[Policy, list[Finding]] | None:
    """Return the policy and the drift of the project whose current environment a prefix is, or None if it is none's."""
    prefix = prefix.resolve()
    store = Store(prefix.parent)
    state = store.read() if (prefix / "conda-meta").is_dir() else None
    if state is None or Path(state.location).resolve() != prefix:
        return None
    lock = lock_of(state)
    drift = open_backend(state.backend, store).drift(state.location, lock.environments[0])
    return policy_for(lock.environments[0], accepted_in(state, matrix)), [*drift, *about_folders(state)]


def _file(store: Store, environment: Environment) -> Path:
    return store.folder / "inventories" / environment.name


def _remembered(store: Store, environment: Environment) -> Iterator[Inventory]:
    own = _file(store, environment)
    for path in sorted(own.parent.glob("[!.]*"), key=lambda path: path != own):
        with suppress(OSError):
            if inventory := load_inventory(path.read_text("ascii", "replace")):
                yield inventory
