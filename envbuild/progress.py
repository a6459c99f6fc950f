"""How long-running work tells the user what it is doing, without knowing how that is shown."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


class Progress:
    """Shows nothing. The command line has subclasses for terminals and for logs."""

    # True when a child process may draw its own progress bars on stderr.
    interactive = False

    def note(self, text: str) -> None:
        """Something that the user should read."""

    def detail(self, text: str) -> None:
        """One line of a tool's output, within a step."""

    def transfer(self, name: str, done: int, total: int | None) -> None:
        """Bytes of one download so far; `done == total` ends it."""

    @contextmanager
    def step(self, title: str, live: bool = True) -> Iterator[None]:
        """A stage of the work. With `live` false the terminal is left to a child process."""
        yield
