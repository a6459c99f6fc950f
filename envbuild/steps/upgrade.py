"""The step that `--upgrade-package` adds to `lock` and `up`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from envbuild.host.types import Host
from envbuild.locking.inputs import DEFAULT
from envbuild.progress import Progress
from envbuild.project.lock import Lock
from envbuild.steps.context import Context

if TYPE_CHECKING:
    from envbuild.locking.solvers import Solvers


class _HoldingNotes(Progress):
    """Shows the steps, and keeps the notes back, since they may be about a lock that is not taken."""

    def __init__(self, shown: Progress) -> None:
        self._shown = shown
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        self.notes.append(text)

    def transfer(self, name: str, done: int, total: int | None) -> None:
        self._shown.transfer(name, done, total)

    @contextmanager
    def step(self, title: str, live: bool = True) -> Iterator[None]:
        with self._shown.step(title, live):
            yield


def with_upgrades(context: Context, lock: Lock, host: Host | None) -> Lock:
    """Return a lock that is current, with the packages of `context.upgraded` moved as far as they can go."""
    if not context.upgraded:
        return lock
    # They load rattler, which a lock that is current can do without.
    from envbuild.locking.relock import new_lock
    from envbuild.locking.upgrading import upgraded_lock

    hosts = context.targets or {DEFAULT: host or lock.environments[0].hosts[DEFAULT]}

    attempts: list[tuple[Lock, list[str]]] = []

    def relock(earlier: Lock, solvers: Solvers) -> Lock:
        progress = _HoldingNotes(context.progress)
        attempts.append((new_lock(replace(context, progress=progress), hosts, earlier, solvers), progress.notes))
        return attempts[-1][0]

    new = upgraded_lock(context, lock, context.upgraded, relock)
    for note in next((notes for attempt, notes in attempts if attempt is new), ()):
        context.progress.note(note)
    return replace(lock, environments=new.environments, format=new.format)
