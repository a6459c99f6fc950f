"""Keeps the lock in step with envbuild.yaml and the hosts, changing as little as it can."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.version import Version

from envbuild.errors import NoBuildError
from envbuild.host.types import Host
from envbuild.plan.recipe import Recipe
from envbuild.project.fit import judge_locked, row_of
from envbuild.project.lock import Environment, Lock, recorded, requested
from envbuild.steps.context import Context

# The name of the host in a project without targets.
DEFAULT = "default"


def _objection(context: Context, environment: Environment, host: Host) -> str | None:
    request = context.project.spec.request
    judgement = judge_locked(context.matrix, environment, host, request.asked)
    return None if judgement.acceptable(request.allow) else judgement.objections[0].message


def why_stale(context: Context, lock: Lock | None, host: Host | None) -> str | None:
    """With `host` None, a lock for any host will do."""
    if lock is None:
        return "there is no envbuild.lock"
    wanted = requested(context.project.spec)
    if changed := sorted(
        key for key in wanted.keys() | lock.request.keys() if wanted.get(key) != lock.request.get(key)
    ):
        return f"the request has changed since it was locked ({', '.join(changed)})"
    if changed := _changed_locally(context, lock):
        return f"{changed[0]} has changed since it was locked"
    if lacking := next((each for env in lock.environments for each in _lacking(context, env)), None):
        return f"it does not hold {lacking}, which it should"
    served = {name: each for environment in lock.environments for name, each in environment.hosts.items()}
    if context.targets:
        if served != {name: recorded(each) for name, each in context.targets.items()}:
            return "the targets have changed since they were locked"
    elif list(served) != [DEFAULT]:
        return "the lock is for targets that envbuild.yaml no longer has"
    hosts = context.targets or ({DEFAULT: host} if host else {})
    for environment in lock.environments:
        for name in sorted(environment.hosts.keys() & hosts.keys()):
            if objection := _objection(context, environment, hosts[name]):
                if served[name] == recorded(hosts[name]):
                    return f"what is now known says that it does not fit {hosts[name]}. {objection.rstrip('.')}"
                return f"the lock is for {served[name]}, and does not fit {hosts[name]}. {objection.rstrip('.')}"
    return None


def _lacking(context: Context, environment: Environment) -> Iterator[str]:
    """As after a merge that has gone wrong."""
    versions = {each.name: each.version for each in environment.conda}
    versions |= {each.name: each.version for each in environment.wheels}
    yield from (name for name in environment.requested if name not in versions)
    for build in environment.builds:
        row = row_of(context.matrix, build, environment.platform)
        names = {each.name for each in context.matrix.frameworks[row.framework].distributions} if row else set()
        # After the release comes the variant: 2.9.1+cu126, 2.5.1.post112.
        found = [re.match(r"\d+(\.\d+)*", versions[name]) for name in names & versions.keys()]
        if found and all(each is None or Version(each[0]) != build.version for each in found):
            yield f"{build.framework} {build.version}"


def _changed_locally(context: Context, lock: Lock) -> list[str]:
    local = {origin.address: origin for origin in context.project.spec.origins if not origin.is_git}
    if not local:
        return []
    from envbuild.locking.snapshots import brought, local_digest

    root = context.project.root
    locked = {wheel.origin: wheel for environment in lock.environments for wheel in environment.wheels}
    return [
        name
        for name, origin in local.items()
        if name not in locked or not (brought(locked[name], root) or locked[name].sha256 == local_digest(origin, root))
    ]


def current_lock(context: Context, host: Host | None, locked: bool = False, upgrade: bool = False) -> Lock:
    """The project's lock if it still fits, else a new one, which is not saved yet."""
    old = context.project.read_lock()
    reason = why_stale(context, old, host)
    if old and reason is None and not upgrade:
        return old
    if locked:
        raise NoBuildError("lock-stale", f"--locked was given, but {reason}.", "Run `envbuild lock`, and commit it.")
    if old and reason:
        context.progress.note(f"Locking again: {reason}.")
    if old and not upgrade:
        # `accept` decides no package.
        wanted = requested(context.project.spec)
        if {**old.request, "accept": ()} == {**wanted, "accept": ()}:
            restated = replace(old, request=wanted)
            if why_stale(context, restated, host) is None:
                return restated
    hosts = context.targets or {DEFAULT: host or _locked_host(context, old)}
    from envbuild.steps.relock import new_lock

    return new_lock(context, hosts, None if upgrade else old)


def _locked_host(context: Context, old: Lock | None) -> Host:
    """A step that is given no host keeps to the one in the lock."""
    return (old and old.environments[0].hosts.get(DEFAULT)) or context.host


def recipe_of(context: Context, lock: Lock, environment: Environment, with_git: bool = True) -> Recipe:
    from envbuild.locking.snapshots import archives_of
    from envbuild.steps.installed import labelling

    wheels = [wheel for wheel in environment.wheels if with_git or not wheel.commit]
    archives = archives_of(wheels, context.project.root, context.offline, context.network.variables())
    variables = {**environment.variables, **context.project.spec.env}
    return Recipe(lock, environment, variables, context.network, archives, {}, labelling(context.matrix, environment))


def mention_apt(context: Context, lock: Lock) -> None:
    if lock.apt:
        context.progress.note(f"Warning: apt packages are for Docker only, and are left out: {', '.join(lock.apt)}.")


def pick_environment(context: Context, lock: Lock, host: Host | None) -> tuple[Environment, Host]:
    """The environment to build or render, and the host that it is then for."""
    only = lock.environments[0] if len(lock.environments) == 1 else None
    if context.target:
        return next(env for env in lock.environments if context.target in env.hosts), context.targets[context.target]
    if only and host is None:
        return only, next(iter(only.hosts.values()))
    host = host or context.host
    lines = []
    # One that was locked for this kind of card goes first.
    for environment in sorted(
        lock.environments, key=lambda env: all(each.capabilities != host.capabilities for each in env.hosts.values())
    ):
        if (objection := _objection(context, environment, host)) is None:
            return environment, host
        lines.append(f"  {', '.join(environment.hosts)}: {environment}. {objection}")
    if only and not host.gpus and not context.host_was_named:
        return only, next(iter(only.hosts.values()))
    raise NoBuildError(
        "no-environment",
        "\n".join([f"No locked environment fits {host}.", *lines]),
        "Add this machine to the targets in envbuild.yaml, or choose one of them with --target NAME.",
    )
