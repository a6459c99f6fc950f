"""Finds out whether a prefix is in use, however its processes were started.

`run` and the start hook of the prefix's Python hold a shared lock on the prefix's mark. That shows the processes of
other users, and those on other machines of a shared file system. A look at /proc finds the others, such as programs
that are not Python, and gives their names. Windows has neither, but does not let a file that is open be renamed.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from envbuild.backends.base import InUseError

if sys.platform != "win32":
    import fcntl

# Written last, so a prefix without it is one whose build was cut short. The start hook knows this name too.
MARK = ".envbuild-complete"

_UNNAMED = "a process" if sys.platform == "win32" else "a process that may be another user's or on another machine"


@contextmanager
def held(prefix: Path) -> Iterator[None]:
    """Keep the prefix from being removed while the block runs, or a program that replaces this process within it."""
    with (prefix / MARK).open("rb") as mark:
        if sys.platform != "win32":
            os.set_inheritable(mark.fileno(), True)
            # Some cluster file systems have no locks.
            with suppress(OSError):
                fcntl.flock(mark, fcntl.LOCK_SH)
        yield


@contextmanager
def _claimed(prefix: Path) -> Iterator[None]:
    """Keep every other process from taking hold of the prefix, or raise if one has."""
    with ExitStack() as stack:
        if sys.platform == "win32":
            try:
                (prefix / MARK).rename(prefix / MARK)
            except FileNotFoundError:
                pass
            except PermissionError:
                raise InUseError([_UNNAMED]) from None
        else:
            try:
                # NFS gives an exclusive lock only on a file that is open for writing.
                fcntl.flock(stack.enter_context((prefix / MARK).open("r+b")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InUseError([_UNNAMED]) from None
            except OSError:
                pass
        yield


def _read(process: Path, name: str) -> bytes:
    """A process may end at any time, and another user's shows little more than its command line."""
    try:
        return (process / name).read_bytes()
    except OSError:
        return b""


def _processes_in(prefix: Path) -> Iterator[Path]:
    """Yield the /proc folder of each process that has loaded a file of the prefix, or has it activated."""
    real = os.fsencode(prefix.resolve())
    for process in Path("/proc").glob("[0-9]*"):
        if process.name == str(os.getpid()):
            continue
        variables = _read(process, "environ").split(b"\0")
        active = [each.partition(b"=")[2] for each in variables if each.startswith(b"CONDA_PREFIX=")]
        # The second word is the script, where the first is its interpreter.
        programs = _read(process, "cmdline").split(b"\0")[:2]
        if (
            b" " + real + b"/" in _read(process, "maps")
            or any(os.path.realpath(folder) == real for folder in active if folder)
            or any(word.startswith(os.fsencode(prefix / "bin") + b"/") for word in programs)
        ):
            yield process


def users_of(prefix: Path) -> list[str]:
    """Describe each process that is using the prefix."""
    names = {each.name: os.fsdecode(_read(each, "comm")).strip() for each in _processes_in(prefix)}
    if names:
        return [f"process {pid} ({name})" for pid, name in names.items()]
    try:
        with _claimed(prefix):
            return []
    except InUseError:
        return [_UNNAMED]


def is_used_through(link: Path, prefix: Path) -> bool:
    """Return whether a process of the prefix was started by way of `link`, which leads to it."""
    path = os.fsencode(link) + b"/"
    return any(path in _read(each, "cmdline") + _read(each, "environ") for each in _processes_in(prefix))


def move_if_unused(prefix: Path, target: Path) -> None:
    """Rename the prefix, or raise InUseError. No process can start in it between the check and the move."""
    if users := users_of(prefix):
        raise InUseError(users)
    with _claimed(prefix):
        try:
            prefix.rename(target)
        except PermissionError:
            if sys.platform == "win32":
                raise InUseError([_UNNAMED]) from None
            raise
