"""Locks one plan as it is, with the project's packages."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from envbuild.compat.resolve import Plan
from envbuild.host.system import this_system
from envbuild.host.types import Host
from envbuild.locking.environment import Packages, lock_environment
from envbuild.locking.inputs import LockInputs
from envbuild.locking.scratch import scratch_python
from envbuild.locking.snapshots import take
from envbuild.locking.solvers import Solvers, UnreadableSourceError
from envbuild.project.lock import Environment, Lock


def packages_of(inputs: LockInputs, old: Lock | None) -> Packages:
    """Return what the project wants beside its frameworks, with its git and local packages packed."""
    spec = inputs.project.spec
    commits = {wheel.origin: wheel.commit for env in (old.environments if old else ()) for wheel in env.wheels}
    snapshots = []
    for origin in spec.origins:
        with inputs.progress.step(f"Reading {origin.address}"):
            commit, variables = commits.get(origin.address), inputs.network.variables()
            snapshots.append(take(origin, inputs.project.root, commit, inputs.network.offline, variables))
    return Packages(spec.requirements, tuple(snapshots), spec.conda, toolchain=spec.toolchain, accept=spec.accept)


def no_packages(inputs: LockInputs) -> Packages:
    """Return the project's settings without any of its packages."""
    return Packages(toolchain=inputs.project.spec.toolchain, accept=inputs.project.spec.accept)


def lock_exactly(
    inputs: LockInputs,
    solvers: Solvers,
    packages: Packages,
    plan: Plan,
    hosts: Mapping[str, Host],
    earlier: Environment | None,
) -> Environment:
    """Lock one plan with these packages, trying no other build or Python."""
    matrix, request, progress = inputs.matrix, inputs.project.spec.request, inputs.progress

    def lock(wanted: Packages) -> Environment:
        with progress.step(
            f"Locking {' and '.join(str(each.build) for each in plan.choices)} with Python {plan.python}"
        ):
            return lock_environment(
                matrix, request, wanted, plan, hosts, inputs.network, progress, earlier, solvers=solvers
            )

    try:
        return lock(packages)
    except UnreadableSourceError as error:
        if not error.missing_module or next(iter(hosts.values())).platform != this_system().platform:
            raise
    progress.note("A package's setup.py imports what it does not declare, so it is read again beside the framework.")
    reader = Packages(conda=(*packages.conda, "setuptools", "wheel"), toolchain=False)
    with scratch_python(inputs, lock(reader)) as python:
        return lock(replace(packages, builder=python))
