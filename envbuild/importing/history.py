"""When a repository's dependency files were last changed, as git knows it."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterable
from datetime import date, datetime, timezone
from pathlib import Path

from envbuild.importing.types import Found


def _git(folder: Path, *arguments: str) -> bytes:
    """Return git's output, or nothing if it fails. Only commands that start no hook, filter or helper may be given."""
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    command = ["git", "--literal-pathspecs", "-c", "log.showSignature=false", "-c", "protocol.allow=never", *arguments]
    done = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    return b"" if done.returncode else done.stdout


def _last_commit(file: Path) -> tuple[date, str] | None:
    """Return the day and the name of the commit that last changed a file, or None if it has changed since."""
    words = _git(file.parent, "log", "-1", "--format=%ct %h", "--", file.name).split()
    committed = _git(file.parent, "cat-file", "blob", f"HEAD:./{file.name}")
    is_same = file.is_symlink() or committed.replace(b"\r\n", b"\n") == file.read_bytes().replace(b"\r\n", b"\n")
    if not (words and is_same):
        return None
    return datetime.fromtimestamp(int(words[0]), timezone.utc).date(), words[1].decode()


def date_by_git(files: Iterable[Path], found: Found) -> None:
    """Record the day of the last commit that touched any of these files, or else warn where git could have told."""
    commits = {file: _last_commit(file) for file in files if file.is_file()} if shutil.which("git") else {}
    known = {file: commit for file, commit in commits.items() if commit}
    if not known:
        return
    file = max(known, key=lambda file: known[file][0])
    day, commit = known[file]
    found.written = day, f"the day of commit {commit}, the last to change {file.name}"
    if _git(file.parent, "rev-parse", "--is-shallow-repository").strip() == b"true":
        found.warnings.append("This clone is shallow, so its dependency files may be older than git says.")
    if edited := [file.name for file in commits if file not in known]:
        found.warnings.append(f"{', '.join(edited)} is not as it was committed, and may be meant for a later day.")
