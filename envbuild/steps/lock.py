"""Keeps the lock in step with envbuild.yaml and the hosts, changing as little as it can."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, partial

from envbuild.compat.advice import command_line
from envbuild.errors import NoBuildError
from envbuild.host.describe import flags_for
from envbuild.host.types import Host
from envbuild.locking.copies import files_to_copy
from envbuild.locking.inputs import DEFAULT
from envbuild.locking.snapshots import archives_of, folder_of
from envbuild.locking.staleness import environment_for, restated, unless_unchanged, why_incomplete, why_stale
from envbuild.plan.recipe import Recipe
from envbuild.project.lock import Environment, Lock, recorded
from envbuild.redaction import without_credentials
from envbuild.steps.context import Context


def current_lock(
    context: Context, host: Host | None, locked: bool = False, upgrade: bool = False, complete: bool = False
) -> Lock:
    """Return the project's lock if it still fits, or else a new one, which is not saved yet.

    With `complete`, a lock that fits is also solved again for what an earlier envbuild has left out of it.
    """
    old = context.project.read_lock()
    omission = why_incomplete(context, old) if old and complete else None
    reason = why_stale(context, old, host) or omission
    if old and reason is None and not upgrade:
        return old
    if locked:
        raise stale_error(context, old, f"--locked was given, but {reason}.")
    if old and not (upgrade or omission) and (same_packages := restated(context, old, host)):
        return same_packages
    if old and reason:
        context.progress.note(f"Locking again: {reason}.")
    # A step that is given no host keeps to the one in the lock.
    hosts = context.targets or {DEFAULT: host or _only_host(old) or context.host}
    was, now = _only_host(old), hosts.get(DEFAULT)
    if was and now and (was.capabilities, was.platform) != (now.capabilities, now.platform):
        context.progress.note(f"The lock was for {was}, and will be for {recorded(now)}.")
        if not context.host_was_named:
            context.progress.note(f"To lock for the first again: {_lock_command(context, was)}")
    # They load rattler, which a lock that is current can do without.
    from envbuild.locking.nearest.offer import offering_nearest
    from envbuild.locking.relock import new_lock

    if context.nearest:
        return _nearest_lock(context, hosts, None if upgrade else old, old)
    with offering_nearest(context):
        return unless_unchanged(new_lock(context, hosts, None if upgrade else old), old)


def _nearest_lock(context: Context, hosts: Mapping[str, Host], earlier: Lock | None, saved: Lock | None) -> Lock:
    """Lock with `--nearest`. The context's project takes the pins that have moved, and is saved with the lock."""
    from envbuild.locking.nearest.search import lock_nearest

    found = lock_nearest(context, hosts, earlier)
    context.project = found.project
    if found.moved:
        context.progress.note("\n".join(["Moved:", *(f"  {move}\n      {move.reason}" for move in found.moved)]))
    return replace(unless_unchanged(found.lock, saved), moved=found.moved)


def stale_error(context: Context, lock: Lock | None, message: str) -> NoBuildError:
    """Return the error for a stale lock, with the command that renews it for the machine that it was made for."""
    fix = "Run `envbuild lock`, and commit it."
    if (host := _only_host(lock)) and not context.targets:
        fix += f" That locks for the machine that runs it. For the lock's own: {_lock_command(context, host)}"
    return NoBuildError("lock-stale", message, fix)


def _only_host(lock: Lock | None) -> Host | None:
    """The host of a lock that has no targets."""
    return lock.environments[0].hosts.get(DEFAULT) if lock else None


def _lock_command(context: Context, host: Host) -> str:
    return command_line(["envbuild", "lock", *flags_for(host, context.matrix)])


def recipe_of(context: Context, lock: Lock, environment: Environment, with_git: bool = True) -> Recipe:
    """Return all that a build of the environment is made from, with its git and local packages packed."""

    wheels = [wheel for wheel in environment.wheels if with_git or not wheel.commit]
    archives = archives_of(wheels, context.project.root, context.offline, context.network.variables())
    variables = {**environment.variables, **context.project.spec.env}
    folders = {wheel.name: folder for wheel in wheels if (folder := folder_of(wheel, context.project.root))}
    spec = context.project.spec
    recipe = Recipe(lock, environment, variables, context.network, archives, build_variables=spec.build)
    find_copies = cache(partial(files_to_copy, context.project.root, spec))
    return replace(recipe, folders=folders, image=spec.image, find_copies=find_copies)


def mention_apt(context: Context, lock: Lock) -> None:
    """Warn that the lock's apt packages are left out, for a route that makes no image."""
    if lock.apt:
        context.progress.note(f"Warning: apt packages are for Docker only, and are left out: {', '.join(lock.apt)}.")


def mention_addresses(context: Context, environments: Iterable[Environment]) -> None:
    """Show the user's own addresses that files rendered for these environments may name."""
    pages = [page for environment in environments for page in environment.mirrorable]
    if private := context.network.addresses(pages):
        public = [without_credentials(address) for address in private]
        context.progress.note(
            f"The files may name {', '.join(public)}. If a part of that is secret, do not commit them."
        )
        if public != private:
            context.progress.note("Logins and tokens were left out of these addresses, so a build must be given them.")


def pick_environment(context: Context, lock: Lock, host: Host | None) -> tuple[Environment, Host]:
    """Return the environment to build or render, and the host that it is then for."""
    only = lock.environments[0] if len(lock.environments) == 1 else None
    if context.target:
        return next(env for env in lock.environments if context.target in env.hosts), context.targets[context.target]
    if only and host is None:
        return only, next(iter(only.hosts.values()))
    host = host or context.host
    try:
        return environment_for(context, lock, host), host
    except NoBuildError:
        # A machine with no GPU may build for the one in the lock.
        if only and not host.gpus and not context.host_was_named:
            return only, next(iter(only.hosts.values()))
        raise
