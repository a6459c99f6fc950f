"""Child processes: their output line by line, a time limit, and none left behind."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Outcome:
    # Negative for a signal.
    code: int
    output: str
    timed_out: bool = False


def run(
    command: Sequence[str],
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout: float | None = None,
    on_line: Callable[[str], None] | None = None,
) -> Outcome:
    """Runs to the end, with stdout and stderr together."""
    child = subprocess.Popen(
        command,
        env=env,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    )
    lines: list[str] = []

    def read() -> None:
        assert child.stdout
        with child.stdout:
            for line in child.stdout:
                lines.append(line)
                if on_line and line.strip():
                    on_line(line.rstrip())

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    timed_out = False
    try:
        child.wait(timeout)
    except subprocess.TimeoutExpired:
        timed_out = True
    finally:
        _kill_tree(child)
    reader.join(5)
    return Outcome(child.wait(), "".join(lines), timed_out)


def _kill_tree(child: subprocess.Popen[str]) -> None:
    if sys.platform == "win32":
        if child.poll() is None:
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(child.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)


def last_lines(text: str, count: int = 12) -> str:
    return "\n".join(f"  {line.rstrip()}" for line in text.strip().splitlines()[-count:] if line.strip())
