"""Lets several envbuild processes take turns at one project or cache entry, and clean up after killed ones."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from envbuild import home
from envbuild.digests import digest
from envbuild.progress import Progress


@contextmanager
def exclusive(path: Path, doing: str, progress: Progress) -> Iterator[None]:
    """Hold the file lock at `path`. If another process has it, say what that one is `doing`, and wait."""
    import filelock

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        progress.note(f"Waiting for another envbuild that is {doing}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def if_free(path: Path) -> Iterator[bool]:
    """Hold the file lock at `path` if no other process has it, and give whether that is so."""
    import filelock

    lock = filelock.FileLock(path)
    with suppress(filelock.Timeout):
        lock.acquire(timeout=0)
    try:
        yield lock.is_locked
    finally:
        lock.release()


@contextmanager
def drafted(path: Path, progress: Progress) -> Iterator[Path]:
    """Give a path beside `path` to write to, and rename it to `path` if the block succeeds.

    The draft is noted in envbuild's own folder, so `remove_abandoned_drafts` finds it if this process is killed.
    """
    remove_abandoned_drafts()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.absolute().with_name(f".{path.name}.{uuid.uuid4().hex[:12]}.tmp")
    note = home.data_folder() / "drafts" / digest(draft)
    with exclusive(note.with_suffix(".lock"), f"writing {path.name}", progress):
        note.write_bytes(os.fsencode(draft))
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
            note.unlink(missing_ok=True)
    with suppress(OSError):
        note.with_suffix(".lock").unlink()


def remove_abandoned_drafts() -> None:
    """Remove the drafts that a killed envbuild has left, wherever they are."""
    for note in home.data_folder().glob("drafts/" + "[0-9a-f]" * 12):
        with suppress(OSError):
            with if_free(note.with_suffix(".lock")) as abandoned:
                if not abandoned:
                    continue
                if (draft := Path(os.fsdecode(note.read_bytes()))).suffix == ".tmp":
                    draft.unlink(missing_ok=True)
                note.unlink()
            note.with_suffix(".lock").unlink()
