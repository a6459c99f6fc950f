"""`prune`: what envbuild has made and no project uses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from stat import S_ISDIR
from typing import Any

from envbuild import home
from envbuild.backends import BACKENDS
from envbuild.backends.base import InUseError, Item, stays
from envbuild.backends.built import lock_of
from envbuild.backends.choice import open_backend
from envbuild.backends.state import Store
from envbuild.errors import OutsideError
from envbuild.filelocks import remove_abandoned_drafts
from envbuild.files import remove_folder, walk
from envbuild.installers import built_wheels
from envbuild.progress import Progress
from envbuild.trash import discard, trashed

# The cache may be a folder of the user's choosing, so only these are taken for envbuild's.
_CACHES = (
    "conda",
    "uv",
    "files",
    "repodata",
    "sources",
    "refresh",
    "seals",
    "images",
    "matrices",
    "locks",
    "scratch",
    "readings",
)


@dataclass(frozen=True)
class Pruned:
    """What `prune` has removed, or in a dry run, would remove."""

    items: list[Item]
    dry_run: bool

    @property
    def size(self) -> int:
        """The bytes that this frees."""
        return sum(item.size for item in self.items)

    @property
    def size_is_exact(self) -> bool:
        """Whether there is no image among them: images share layers, which the engine counts for each."""
        return all(item.kind != "image" for item in self.items)

    def to_json(self) -> dict[str, Any]:
        """Return the object that `prune --json` prints."""
        rows = [{"kind": i.kind, "location": i.location, "reason": i.reason, "bytes": i.size} for i in self.items]
        return {"removed": rows, "bytes": self.size, "dry_run": self.dry_run}


def prune(keep_cache: bool, dry_run: bool, progress: Progress) -> Pruned:
    """Remove the caches, and all that no project and no process uses, and return what has gone or would go."""
    items: list[Item] = []
    if not dry_run:
        remove_abandoned_drafts()
    with ExitStack() as held:
        stores = list(map(Store, sorted(home.data_folder().glob("projects/*-" + "[0-9a-f]" * 8))))
        for store in stores:
            if held.enter_context(store.if_idle()):
                items += _of_project(store, progress)
            else:
                progress.note(f"envbuild is at work in {store.folder.name}, so that and the caches are left alone.")
                keep_cache = True
        for path in () if keep_cache else (home.cache_folder() / name for name in _CACHES):
            if path.is_dir() and not path.is_symlink():
                items.append(Item("cache", str(path), "it is fetched again when needed", partial(discard, path)))
        items += () if keep_cache else _built_wheels(stores)
        for path in trashed():
            items.append(Item("cache", str(path), "a job had these files loaded", partial(_remove_if_unloaded, path)))
        items = _measured(items)
        return Pruned(items if dry_run else [item for item in items if _removed(item, progress)], dry_run)


def _built_wheels(stores: Iterable[Store]) -> Iterator[Item]:
    """Those of a project's environment stay, since they can take hours to build again."""
    states = (state for store in stores if (state := store.read()) and Path(state.project).exists())
    used = {built_wheels.folder_of(each) for state in states for each in lock_of(state).environments[0].compiled}
    for path in sorted({*(home.cache_folder() / built_wheels.FOLDER).glob("*-" + "[0-9a-f]" * 20)} - used):
        yield Item("cache", str(path), "no project has this build", partial(discard, path))


def _remove_if_unloaded(folder: Path) -> None:
    try:
        remove_folder(folder)
    except PermissionError:
        raise InUseError(["a job that has loaded its DLLs"]) from None


def _removed(item: Item, progress: Progress) -> bool:
    try:
        item.remove()
    except (OSError, OutsideError) as error:
        progress.note(stays(item.location, error))
        return False
    return True


def _of_project(store: Store, progress: Progress) -> Iterator[Item]:
    state = store.read()
    if state is None and store.has_state:
        # There is no telling which environment is in use. The next `up` or `down` sorts that out.
        return
    gone = state is not None and not Path(state.project).exists()
    current = None if gone or state is None else state.location
    reason = f"its project {state.project} is gone" if state and gone else "no project uses it"
    if (scratch := store.folder / "scratch").exists():
        yield Item("prefix", str(scratch), reason, partial(remove_folder, scratch))
    is_empty = True
    for name in BACKENDS:
        try:
            backend = open_backend(name, store)
            for item in backend.leftovers(current, reason):
                if users := backend.users(item.location) if item.kind != "container" else []:
                    progress.note(stays(item.location, InUseError(users)))
                    is_empty = False
                else:
                    yield item
        except OutsideError:
            is_empty &= not (state and state.backend == name)
    if state and gone and is_empty:
        yield Item("record", state.project, "this project is gone", store.forget)


def _measured(items: list[Item]) -> list[Item]:
    """A file's bytes are freed with its last link, so none that an environment in use shares are counted."""
    links: Counter[tuple[int, int]] = Counter()
    measured = []
    for item in items:
        size = item.size
        for _, seen in walk(item.location) if item.kind in ("prefix", "cache") else ():
            links[seen.st_dev, seen.st_ino] += 1
            if not S_ISDIR(seen.st_mode) and links[seen.st_dev, seen.st_ino] >= seen.st_nlink:
                size += seen.st_size
        measured.append(replace(item, size=size))
    return measured
