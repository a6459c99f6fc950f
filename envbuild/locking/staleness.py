"""Whether a lock still holds for envbuild.yaml and the hosts. Nothing here needs a solver or the network."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.version import Version

from envbuild.errors import NoBuildError
from envbuild.host.types import Host
from envbuild.locking.inputs import DEFAULT, LockInputs
from envbuild.locking.snapshots import local_digests, unpacked_archive
from envbuild.locking.solvers import WheelTarget
from envbuild.locking.toolchain import lacks_compilers
from envbuild.project.fit import judge_locked, row_of
from envbuild.project.lock import Environment, Lock, recorded, requested
from envbuild.redaction import without_credentials


def objection_to(inputs: LockInputs, environment: Environment, host: Host) -> str | None:
    """Return the first reason why a locked environment does not serve a host, or None if it does."""
    request, accept = inputs.project.spec.request, inputs.project.spec.accept
    judgement = judge_locked(inputs.matrix, environment, host, request.asked, accept=accept)
    return None if judgement.acceptable(request.allow) else judgement.objections[0].message


def why_stale(inputs: LockInputs, lock: Lock | None, host: Host | None) -> str | None:
    """Return why the project must be locked again, or None. With `host` None, a lock for any host will do."""
    if lock is None:
        return "there is no envbuild.lock"
    return why_outdated(inputs, lock) or _why_unfit(inputs, lock, host)


def why_outdated(inputs: LockInputs, lock: Lock) -> str | None:
    """Return why the lock is not the answer to envbuild.yaml as it is now, whichever machine asks, or None."""
    wanted = requested(inputs.project.spec)
    if any(without_credentials(index) != index for index in lock.indexes):
        return "it holds an index's credentials"
    if changed := sorted(
        key for key in wanted.keys() | lock.request.keys() if wanted.get(key) != lock.request.get(key)
    ):
        return f"the request has changed since it was locked ({', '.join(changed)})"
    if changed := _changed_locally(inputs, lock):
        return f"{changed[0]} has changed since it was locked"
    if lacking := next((each for env in lock.environments for each in _lacking(inputs, env)), None):
        return f"it does not hold {lacking}, which it should"
    served = {name: each for environment in lock.environments for name, each in environment.hosts.items()}
    if inputs.targets:
        if served != {name: recorded(each) for name, each in inputs.targets.items()}:
            return "the targets have changed since they were locked"
    elif list(served) != [DEFAULT]:
        return "the lock is for targets that envbuild.yaml no longer has"
    return None


def _why_unfit(inputs: LockInputs, lock: Lock, host: Host | None) -> str | None:
    hosts = inputs.targets or ({DEFAULT: host} if host else {})
    for environment in lock.environments:
        for name in sorted(environment.hosts.keys() & hosts.keys()):
            if objection := objection_to(inputs, environment, hosts[name]):
                served = environment.hosts[name]
                if served == recorded(hosts[name]):
                    return f"what is now known says that it does not fit {hosts[name]}. {objection.rstrip('.')}"
                return f"the lock is for {served}, and does not fit {hosts[name]}. {objection.rstrip('.')}"
    return None


def why_incomplete(inputs: LockInputs, lock: Lock) -> str | None:
    """Return what a new lock would add to one that is not stale, or None. Such a lock is still built as it is."""
    if any(lacks_compilers(inputs.matrix.compilers, inputs.project.spec.toolchain, each) for each in lock.environments):
        return "it lacks the compilers that its packages need as they run"
    if any(each.sources and not each.locks_its_builds for each in lock.environments):
        return "it does not say with which tools its sources are built"
    return None


def _lacking(inputs: LockInputs, environment: Environment) -> Iterator[str]:
    """Yield what the environment claims and does not hold, as after a merge that has gone wrong."""
    versions = {each.name: each.version for each in environment.conda}
    versions |= {each.name: each.version for each in environment.wheels}
    held = {*versions, *(inputs.matrix.wheel_names.get(each.name) for each in environment.conda)}
    yield from (name for name in environment.requested if name not in held)
    for build in environment.builds:
        row = row_of(inputs.matrix, build, environment.platform)
        names = {each.name for each in inputs.matrix.frameworks[row.framework].distributions} if row else set()
        # After the release comes the variant: 2.9.1+cu126, 2.5.1.post112.
        found = [re.match(r"\d+(\.\d+)*", versions[name]) for name in names & versions.keys()]
        if found and all(each is None or Version(each[0]) != build.version for each in found):
            yield f"{build.framework} {build.version}"


def _changed_locally(inputs: LockInputs, lock: Lock) -> list[str]:
    targets = [WheelTarget(each.python, each.platform, each.glibc).markers for each in lock.environments]
    wanted = (each for each in inputs.project.spec.origins if any(map(each.holds_in, targets)))
    local = {origin.address: origin for origin in wanted if not origin.is_git}
    root = inputs.project.root
    locked = {wheel.origin: wheel for environment in lock.environments for wheel in environment.wheels}
    return [
        name
        for name, origin in local.items()
        if name not in locked
        or not (unpacked_archive(locked[name], root) or locked[name].sha256 in local_digests(origin, root))
    ]


def restated(inputs: LockInputs, lock: Lock, host: Host | None) -> Lock | None:
    """Return the lock with the present request, if that differs only in what decides no package and the lock fits."""
    wanted = requested(inputs.project.spec)
    # An earlier envbuild kept some kinds of token in the indexes' addresses.
    indexes = tuple(map(without_credentials, lock.indexes))
    if {**lock.request, "accept": (), "indexes": indexes} != {"indexes": (), **wanted, "accept": ()}:
        return None
    lock = replace(lock, request=wanted)
    return None if why_stale(inputs, lock, host) else lock


def unless_unchanged(new: Lock, old: Lock | None) -> Lock:
    """Return `old` if `new` differs from it only in its format, so that the file and its sha256 stay."""
    locks_builds = any(each.locks_its_builds for each in new.environments)
    return old if old and not locks_builds and new.in_format_1() == old else new


def environment_for(inputs: LockInputs, lock: Lock, host: Host) -> Environment:
    """Return the locked environment that serves a host, preferring one that was locked for its kind of card."""

    def for_other_cards(environment: Environment) -> bool:
        return all(each.capabilities != host.capabilities for each in environment.hosts.values())

    lines = []
    for environment in sorted(lock.environments, key=for_other_cards):
        if (objection := objection_to(inputs, environment, host)) is None:
            return environment
        lines.append(f"  {', '.join(environment.hosts)}: {environment}. {objection}")
    raise NoBuildError(
        "no-environment",
        "\n".join([f"No locked environment fits {host}.", *lines]),
        "Add this machine to the targets in envbuild.yaml, or choose one of them with --target NAME.",
    )
