"""Runs a scheduler's command-line tools."""

from __future__ import annotations

import logging
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence

from envbuild.errors import OutsideError

log = logging.getLogger(__name__)

_PATIENCE = 120


def call(command: Sequence[str], stdin: str = "", env: Mapping[str, str] | None = None, fix: str | None = None) -> str:
    """Return what a tool prints, or raise OutsideError with its complaint and `fix`."""
    log.debug("%s", re.sub(r"(--(?:token|password)=)\S+", r"\1***", shlex.join(command)))
    try:
        # In a session of its own, so that Ctrl-C cannot end it halfway through submitting or removing a job.
        done = subprocess.run(
            command,
            input=stdin,
            env=env,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PATIENCE,
            start_new_session=True,
        )
    except FileNotFoundError:
        fix = f"Run this on a machine where you use {command[0]}."
        raise OutsideError("no-scheduler", f"There is no {command[0]} on PATH.", fix) from None
    except subprocess.TimeoutExpired:
        raise OutsideError("scheduler", f"{command[0]} has not answered within {_PATIENCE} s.", fix) from None
    if done.returncode:
        # kubectl logs each of its tries before it sums them up.
        lines = [line.strip() for line in done.stderr.splitlines() if line.strip() and ".go:" not in line]
        complaint = " ".join(lines[-3:]) or f"it exits with {done.returncode}"
        raise OutsideError("scheduler", f"{command[0]}: {complaint.removeprefix(f'{command[0]}: ')}", fix)
    return done.stdout
