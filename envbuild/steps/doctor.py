"""`doctor`: finds what to examine."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from envbuild.backends.choice import is_containerized
from envbuild.backends.state import Store
from envbuild.doctor.types import Diagnosis
from envbuild.errors import InputError
from envbuild.host.describe import Description, describe
from envbuild.matrix.types import Matrix
from envbuild.project.folder import find_root
from envbuild.smoke.interpreter import find_python


def _likely_pythons() -> Iterator[Path]:
    """The active one, and then the project's."""
    active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    name = active if active and Path(active).is_dir() else shutil.which("python") or shutil.which("python3")
    yield find_python(name or sys.executable)
    state = Store.of(find_root(Path.cwd())).read()
    if state and not is_containerized(state.backend) and Path(state.interpreter).is_file():
        yield Path(state.interpreter)


def examine_environment(matrix: Matrix, name: str | None, host_flags: Description, flags: Sequence[str]) -> Diagnosis:
    from envbuild.doctor.environment import diagnose_environment, frameworks_in
    from envbuild.doctor.installed import read_interpreter
    from envbuild.doctor.machine import diagnose_machine

    interpreters = list(map(read_interpreter, _likely_pythons() if name is None else [find_python(name)]))
    interpreter = next((each for each in interpreters if frameworks_in(each, matrix)), interpreters[0])
    host, machine = diagnose_machine(matrix, host_flags)
    return machine + diagnose_environment(interpreter, matrix, host, flags)


def examine_log(matrix: Matrix, path: Path | None, host_flags: Description) -> Diagnosis:
    """With no path, standard input."""
    from envbuild.doctor.log import diagnose_log

    if host_flags != Description() and not (host_flags.gpus or host_flags.file):
        raise InputError("bad-usage", "To describe the log's machine, name its GPU too.", "Add --gpu.")
    described = None if host_flags == Description() else describe(host_flags, matrix)
    if path is None:
        return diagnose_log(sys.stdin.buffer, matrix, described)
    try:
        with path.open("rb") as stream:
            return diagnose_log(stream, matrix, described)
    except OSError as error:
        raise InputError("unreadable-file", f"Cannot read {path}: {error.strerror}.") from error


def examine_data(folder: Path) -> Diagnosis:
    from envbuild.doctor.data import diagnose_data

    return diagnose_data(folder)
