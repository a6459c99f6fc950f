"""Lets several envbuild processes take turns at one project or one cache entry."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
