"""Progress on stderr: live on a terminal, plain lines anywhere else."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from envbuild.progress import Progress
from envbuild.redaction import redact

if TYPE_CHECKING:
    import rich.progress

_WORTH_A_LINE = 5 << 20


def say(text: str) -> None:
    """Print a line on stderr at once, without any credentials."""
    print(redact(text), file=sys.stderr, flush=True)


class PlainProgress(Progress):
    """Progress as lines that are never redrawn, for a log or a pipe."""

    def __init__(self) -> None:
        self._quarters: dict[str, int] = {}

    def note(self, text: str) -> None:
        """Print the note on a line of its own."""
        say(text)

    def detail(self, text: str) -> None:
        """Print a tool's line, indented."""
        # uv lists every package that it has installed; the lock has that.
        if not text.startswith(" + "):
            say(f"  {text}")

    def transfer(self, name: str, done: int, total: int | None) -> None:
        """Print a line when a large download ends, and at each quarter of a very large one."""
        if total and total > _WORTH_A_LINE:
            quarter = 4 * done // total
            if quarter > self._quarters.get(name, 0) and (quarter == 4 or total > 20 * _WORTH_A_LINE):
                self._quarters[name] = quarter
                self.detail(f"{name}: {done >> 20} of {total >> 20} MiB")

    @contextmanager
    def step(self, title: str, live: bool = True) -> Iterator[None]:
        """Print the step's title, and when it has succeeded, how long it took."""
        say(f"{title}...")
        started = time.monotonic()
        yield
        say(f"  done in {time.monotonic() - started:.1f} s")


class TerminalProgress(PlainProgress):
    """Progress that is redrawn in place: a spinner for the step, and a bar for each large download."""

    interactive = True

    def __init__(self) -> None:
        super().__init__()
        self._live: rich.progress.Progress | None = None
        self._tasks: dict[str, rich.progress.TaskID] = {}

    def detail(self, text: str) -> None:
        """Show a tool's latest line beside the spinner."""
        if self._live:
            self._live.update(self._tasks[""], detail=redact(text.strip()))

    def transfer(self, name: str, done: int, total: int | None) -> None:
        """Draw a large download's bar, until it ends."""
        live = self._live
        if live and total and total > _WORTH_A_LINE:
            if name not in self._tasks:
                self._tasks[name] = live.add_task(f"  {name}", detail="")
            bar = "#" * (20 * done // total)
            live.update(
                self._tasks[name],
                visible=done < total,
                detail=f"[{bar:<20}] {done >> 20} of {total >> 20} MiB",
            )

    @contextmanager
    def step(self, title: str, live: bool = True) -> Iterator[None]:
        """Show a spinner while the step runs, or plain lines if it is not `live`, and then how long it took."""
        if not live:
            with super().step(title):
                yield
            return
        from rich import progress
        from rich.console import Console
        from rich.table import Column

        self._live = progress.Progress(
            progress.SpinnerColumn("line"),
            progress.TextColumn("{task.description}", markup=False),
            progress.TimeElapsedColumn(),
            progress.TextColumn(
                "{task.fields[detail]}", "dim", markup=False, table_column=Column(no_wrap=True, ratio=1)
            ),
            console=Console(stderr=True),
            transient=True,
            expand=True,
        )
        self._tasks = {"": self._live.add_task(title, detail="")}
        started = time.monotonic()
        try:
            with self._live:
                yield
        finally:
            self._live = None
        say(f"{title}: done in {time.monotonic() - started:.1f} s")


def make_progress() -> Progress:
    """Return the display that suits stderr: live on a terminal, and plain otherwise."""
    return TerminalProgress() if sys.stderr.isatty() else PlainProgress()
