"""How long-running work tells the user what it is doing, without knowing how that is shown."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


class Progress:
    """Where work reports what it is doing. This one shows nothing; the command line has ones for terminals and logs."""

    # True when a child process may draw its own progress bars on stderr.
    interactive = False

    def note(self, text: str) -> None:
        """Show something that the user should read."""

    def detail(self, text: str) -> None:
        """Show one line of a tool's output, within a step."""

    def transfer(self, name: str, done: int, total: int | None) -> None:
        """Show how many bytes of one download have arrived; `done == total` ends it."""

    @contextmanager
    def step(self, title: str, live: bool = True) -> Iterator[None]:
        """Show a stage of the work while the block runs. With `live` false the terminal is left to a child process."""
        yield
