"""`doctor`: finds what to examine."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from envbuild.backends.built import accepted_in, lock_of
from envbuild.backends.choice import is_containerized
from envbuild.backends.inventories import best_known, project_around
from envbuild.backends.state import Store
from envbuild.backends.usage import MARK
from envbuild.compat.environment import Policy
from envbuild.doctor.environment import diagnose_interpreter, diagnose_inventory
from envbuild.doctor.log import diagnose_log
from envbuild.doctor.machine import diagnose_machine
from envbuild.doctor.types import Diagnosis
from envbuild.errors import InputError
from envbuild.host.describe import Description, describe, in_container
from envbuild.host.types import Host
from envbuild.inventory.interpreter import read_interpreter
from envbuild.matrix.types import Matrix
from envbuild.project.fit import policy_for
from envbuild.project.folder import Project, find_root
from envbuild.project.pins import pins_of
from envbuild.project.spec import Spec
from envbuild.smoke.interpreter import find_python
from envbuild.steps.arguments import HostArguments


def examine_environment(matrix: Matrix, name: str | None, host_flags: HostArguments, cwd: Path) -> Diagnosis:
    """Diagnose this machine and a Python: the one named, the active one if it has a framework, or the project's."""
    active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    active = active if active and Path(active).is_dir() else shutil.which("python") or shutil.which("python3")
    python = find_python(name or active or sys.executable)
    host, machine = diagnose_machine(matrix, host_flags.description())
    flags = (*host_flags.arguments(), *["--nearest"] * _has_limits(matrix, cwd))
    found, has_framework = _of_python(matrix, python, host, flags)
    if name is None and not has_framework:
        found = _of_project(matrix, Store.of(find_root(cwd)), host, flags) or found
    return machine + found


def _has_limits(matrix: Matrix, cwd: Path) -> bool:
    """Tell whether an `envbuild up` with another release, typed here, may clash with a project's other limits."""
    try:
        spec = Project.open(cwd, Spec(), matrix).spec
    except InputError:
        return False
    return bool(spec.python or spec.cuda or spec.origins or pins_of(spec, matrix))


def _of_python(matrix: Matrix, python: Path, host: Host, flags: Sequence[str]) -> tuple[Diagnosis, bool]:
    try:
        interpreter = read_interpreter(python)
    except InputError as error:
        # On Windows a prefix has its Python at the top, and elsewhere in bin.
        _, drift = project_around(python.parent, matrix) or project_around(python.parent.parent, matrix) or (None, [])
        if not any(each.severity == "error" for each in drift):
            raise
        return Diagnosis([("Python", str(error))], drift, "envbuild up"), True
    inventory = interpreter.scan(matrix)
    project = project_around(interpreter.prefix, matrix)
    policy, drift = project or (Policy(), [])
    found = diagnose_interpreter(interpreter, inventory, matrix, host, flags, policy, is_foreign=not project)
    restore = "envbuild up" if any(each.severity == "error" for each in drift) else None
    return Diagnosis(findings=drift, fix=restore) + found, any(map(inventory.parts_of, matrix.frameworks.values()))


def _of_project(matrix: Matrix, store: Store, host: Host, flags: Sequence[str]) -> Diagnosis | None:
    state = store.read()
    if state is None:
        return None
    if not is_containerized(state.backend):
        is_there = Path(state.location, MARK).exists()
        return _of_python(matrix, Path(state.interpreter), host, flags)[0] if is_there else None
    lock = lock_of(state)
    inventory, drift = best_known(store, lock.environments[0], matrix)
    if inventory is None:
        return None
    policy = policy_for(lock.environments[0], accepted_in(state, matrix))
    found = diagnose_inventory(inventory, matrix, in_container(host), flags, policy)
    return Diagnosis([("Image", state.location)], drift) + found


def examine_log(matrix: Matrix, path: Path | None, host_flags: Description) -> Diagnosis:
    """Diagnose a log of any machine. With no path, it is standard input."""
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
