"""Decides on which device an environment is tested, and tests it."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path

from envbuild.backends.base import Backend
from envbuild.errors import InputError
from envbuild.host.detect import detect
from envbuild.host.types import Host
from envbuild.host.visible import visible_count
from envbuild.installers.activation import activated
from envbuild.matrix.types import Matrix
from envbuild.progress import Progress
from envbuild.project.fit import judge_frameworks
from envbuild.project.lock import Environment, installed_cudnn
from envbuild.shipped.smoke.runner import run_script, smoke_test
from envbuild.shipped.smoke.types import Expected, Limits, Report, Trial
from envbuild.smoke.editable import with_editables
from envbuild.smoke.interpreter import find_python
from envbuild.versions import Capability


def gpus_to_test(
    matrix: Matrix, environment: Environment, host: Host, local_host: Host | None
) -> frozenset[Capability]:
    """Empty where the GPU that it was built for is absent: another card proves nothing about that one."""
    if local_host is None or not environment.uses_gpu:
        return frozenset()
    stands_in = (
        host.capabilities <= local_host.capabilities
        # Only the frameworks decide. The packages have been judged from their files.
        and judge_frameworks(matrix, environment, local_host).verdict != "fails"
    )
    return local_host.capabilities if host.detected or stands_in else frozenset()


def prove_environment(
    matrix: Matrix,
    backend: Backend,
    location: str,
    environment: Environment,
    host: Host,
    local_host: Host | None,
    limits: Limits,
    progress: Progress,
    accept: Collection[str] = (),
    folders: Mapping[str, Path] | None = None,
) -> Report:
    """Run the smoke test in a built environment: on this machine's GPUs if it is for them, and else on the CPU.

    `folders` are those of its editable packages. Without them, an image is tested with its own copies.
    """
    cudnn = installed_cudnn(environment.conda, environment.wheels)
    expected = [Expected(b.framework, b.version, bool(b.cuda), b.cuda, cudnn) for b in environment.builds]
    trial = _trial(matrix, local_host if gpus_to_test(matrix, environment, host, local_host) else None, limits)
    if trial.gpus and not host.detected:
        trial = trial._replace(required=host.capabilities)
    with progress.step(f"Running the smoke test on the {trial.device.upper()}"):
        run, own = partial(backend.run_script, location), environment.own_packages
        run = partial(run, folders=folders) if folders else run
        report = smoke_test(run, expected, trial, environment.requested, own_packages=own, accept=accept)
        return with_editables(report, run, environment, limits, accept)


def _trial(matrix: Matrix, machine: Host | None, limits: Limits) -> Trial:
    gpus = machine.gpus if machine else ()
    is_mig = any(gpu.mig is not None for gpu in gpus)
    # Before driver 570 a process sees one MIG instance, however many there are.
    count = 1 if is_mig else visible_count(gpus, os.environ)
    return Trial(frozenset(gpu.capability for gpu in gpus), limits, matrix.sonames, count, is_mig=is_mig)


def prove_interpreter(matrix: Matrix, name: str, on_cpu: bool, limits: Limits, progress: Progress) -> Report:
    """For an environment that envbuild did not make. With a GPU here, only a run on it passes."""
    python = find_python(name)
    prefix = next((folder for folder in list(python.parents)[:2] if (folder / "conda-meta").is_dir()), None)
    run = partial(run_script, python, env=activated(prefix) if prefix else None)
    listing = (
        "import importlib.util, json\n"
        f"print('\\n' + json.dumps([n for n in {list(matrix.frameworks)!r} if importlib.util.find_spec(n)]))"
    )
    try:
        installed = json.loads(run(listing, False, limits.total).output.splitlines()[-1])
    except (OSError, ValueError, IndexError):
        raise InputError("bad-usage", f"{python} does not run as a Python 3.") from None
    if not installed:
        raise InputError("no-framework", f"{python} has none of: {', '.join(matrix.frameworks)}.")
    trial = _trial(matrix, None if on_cpu else detect(matrix), limits)
    with progress.step(f"Running the smoke test on the {trial.device.upper()}"):
        return smoke_test(run, [Expected(each, gpu_build=True if trial.gpus else None) for each in installed], trial)
