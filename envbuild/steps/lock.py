"""Keeps the lock in step with envbuild.yaml and the hosts, changing as little as it can."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from envbuild.compat.advice import no_answer
from envbuild.compat.resolve import Plan, resolve, shared_pythons
from envbuild.errors import NoBuildError
from envbuild.host.types import Host
from envbuild.project.fit import earlier_choice, judge_locked
from envbuild.project.lock import Environment, Lock, recorded, requested
from envbuild.steps.context import Context

# The name of the host in a project without targets.
DEFAULT = "default"

_OLDER_PYTHONS = 2


def _objection(context: Context, environment: Environment, host: Host) -> str | None:
    request = context.project.spec.request
    judgement = judge_locked(context.matrix, environment, host, request.names)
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
                return f"the lock is for {served[name]}, and does not fit {hosts[name]}. {objection.rstrip('.')}"
    return None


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
    hosts = context.targets or {DEFAULT: host or _locked_host(context, old)}
    return _new_lock(context, hosts, None if upgrade else old)


def _locked_host(context: Context, old: Lock | None) -> Host:
    """A step that is given no host keeps to the one in the lock."""
    return (old and old.environments[0].hosts.get(DEFAULT)) or context.host


def _new_lock(context: Context, hosts: Mapping[str, Host], old: Lock | None) -> Lock:
    from envbuild.steps.vendors import require_pages

    spec = context.project.spec
    before = {name: env for env in (old.environments if old else ()) for name in env.hosts}
    groups: dict[object, tuple[Plan, dict[str, Host]]] = {}
    for name, host in hosts.items():
        earlier = before.get(name) or next(iter(before.values()), None)
        plan = resolve(context.matrix, spec.request, host, earlier_choice(earlier) if earlier else None)
        if plan is None:
            failure = no_answer(context.matrix, spec.request, host, context.invocation)
            failure.message = f"Target {name}: {failure.message}" if spec.targets else failure.message
            raise failure
        key = (plan.python, tuple((choice.build.key, choice.cudnn) for choice in plan.choices))
        groups.setdefault(key, (plan, {}))[1][name] = host

    environments = []
    for plan, members in groups.values():
        builds = [choice.build for choice in plan.choices]
        name, host = next(iter(members.items()))
        require_pages(context, [b.page.replace("{package}", b.package) for b in builds if b.page], host)
        environments.append(_lock_plan(context, plan, members, before.get(name) or next(iter(before.values()), None)))
        _mention_unjudged(context, environments[-1])
    return Lock(requested(spec), tuple(environments), old.base_image if old else None)


def _lock_plan(context: Context, plan: Plan, hosts: Mapping[str, Host], earlier: Environment | None) -> Environment:
    """Where the Python was envbuild's own choice and the packages do not exist for it, an older one is tried."""
    from envbuild.locking.environment import lock_environment

    spec = context.project.spec
    older = sorted((python for python in shared_pythons(plan.choices) if python < plan.python), reverse=True)
    builds = " and ".join(str(choice.build) for choice in plan.choices)
    failures = []
    for python in [plan.python, *([] if spec.python else older[:_OLDER_PYTHONS])]:
        try:
            with context.progress.step(f"Locking {builds} with Python {python}"):
                return lock_environment(
                    context.matrix, spec, replace(plan, python=python), hosts, context.network, earlier
                )
        except NoBuildError as error:
            failures.append(error)
            context.progress.note(f"  no solution with Python {python}")
    raise failures[0]


def _mention_unjudged(context: Context, environment: Environment) -> None:
    chosen = {build.framework for build in environment.builds}
    for framework in context.matrix.frameworks.values():
        for wheel in environment.wheels:
            if framework.name not in chosen and wheel.name in framework.rivals:
                context.progress.note(
                    f"Warning: a package brings in {wheel.name} {wheel.version}, which is neither judged nor tested. "
                    f"Add {framework.name} to the frameworks if you use it."
                )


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
    for environment in lock.environments:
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
