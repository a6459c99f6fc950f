"""`lock` and `render`: the steps of `up` that need no engine and work for any machine."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from envbuild.backends import BackendName
from envbuild.backends.choice import base_image_for, is_containerized
from envbuild.backends.state import Store, short_name
from envbuild.errors import InputError
from envbuild.host.describe import in_container
from envbuild.host.types import Host
from envbuild.locking.staleness import why_stale
from envbuild.plan.recipe import Recipe
from envbuild.project.changes import changes_between
from envbuild.project.fit import base_of
from envbuild.project.lock import Environment, Lock
from envbuild.steps.context import Context
from envbuild.steps.kept_host import kept_host
from envbuild.steps.lock import current_lock, mention_addresses, mention_apt, pick_environment, recipe_of, stale_error
from envbuild.steps.upgrade import with_upgrades

if TYPE_CHECKING:
    from envbuild.render.pylock import LeftOut


def host_to_lock(context: Context, backend: BackendName | None, follow_lock: bool) -> Host | None:
    """Return the host to lock for, or None where the targets or the present lock decide that."""
    if context.project.spec.targets and not context.host_was_named:
        return None
    if follow_lock and not context.host_was_named and context.project.read_lock():
        return None
    return in_container(context.host, context.host_flags.glibc) if is_containerized(backend) else context.host


def lock_project(context: Context, backend: BackendName | None, upgrade: bool, check: bool = False) -> Lock:
    """Bring the lock up to date and save it; with `check`, only raise if it is stale."""
    if check:
        # Whatever machine asks: CI has no GPU.
        lock = context.project.read_lock()
        if (reason := why_stale(context, lock, host_to_lock(context, backend, follow_lock=True))) or lock is None:
            raise stale_error(context, lock, f"The lock is stale: {reason}.")
        context.progress.note("envbuild.lock is current.")
        return lock
    if context.project.spec.targets and context.host_was_named:
        context.progress.note("envbuild.yaml has targets, so the lock is for all of them and no other host.")
    if context.upgraded and not upgrade and context.project.read_lock():
        return lock_for_host(context, kept_host_to_lock(context, backend))
    return lock_for_host(context, host_to_lock(context, backend, follow_lock=upgrade), upgrade)


def kept_host_to_lock(context: Context, backend: BackendName | None) -> Host | None:
    """Return the host that the project is for already, as its back end sees it, or None for its targets."""
    state = Store.of(context.project.root).read()
    host = None if context.project.spec.targets else kept_host(context, state)
    if host and is_containerized(backend or (state.backend if state else None)):
        return in_container(host, context.host_flags.glibc or (None if host.detected else host.glibc))
    return host


def lock_for_host(context: Context, host: Host | None, upgrade: bool = False) -> Lock:
    """Bring the lock up to date for a host, or with None for its own. Save it, and return it with its `changes`."""
    old = context.project.read_lock()
    with context.saying_what_is_unsaved():
        lock = with_upgrades(context, current_lock(context, host, upgrade=upgrade, complete=not context.offline), host)
    context.project.save(lock, context.progress)
    return replace(lock, changes=changes_between(old.environments if old else (), lock.environments))


def _path_between(start: Path, end: Path) -> str:
    try:
        return Path(os.path.relpath(end.resolve(), start.resolve())).as_posix()
    except ValueError:
        # They are on two drives.
        return end.resolve().as_posix()


@dataclass(frozen=True)
class Rendered:
    """The files that `render` has written for an environment, by their paths within the folder."""

    environment: Environment
    folder: Path
    files: list[str]
    # For pylock.toml: what it cannot carry, and the same in words.
    left_out: tuple[LeftOut, ...] | None = None
    omissions: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        """Return the object that `render --json` prints."""
        more = {} if self.left_out is None else {"left_out": [dict(vars(each)) for each in self.left_out]}
        return {"folder": str(self.folder.absolute()), "files": self.files} | self.environment.summary_json() | more


def render(context: Context, kind: str, folder: Path | None, base_image: str | None, locked: bool) -> Rendered:
    """Write an environment's Docker, conda or pylock files into a folder, by default envbuild-KIND or .devcontainer."""
    from envbuild.project.labels import labels_of
    from envbuild.render.conda import render_conda
    from envbuild.render.containers import render_container
    from envbuild.render.output import write_files

    project = context.project
    folder = folder or project.root / (".devcontainer" if kind == "devcontainer" else f"envbuild-{kind}")
    host = host_to_lock(context, "conda" if kind in ("conda", "pylock") else "docker", follow_lock=True)
    lock = current_lock(context, host, locked)
    environment, _ = pick_environment(context, lock, host)
    if kind == "pylock":
        return _render_pylock(context, recipe_of(context, lock, environment, with_git=False), folder)
    base, recipe = base_of(context.matrix, environment), recipe_of(context, lock, environment)
    if kind == "conda":
        mention_apt(context, lock)
        if base != context.matrix.bases[0]:
            context.progress.note(f"Warning: this release starts only on a system as old as {base.image}.")
        files = render_conda(
            short_name(project.root),
            environment,
            recipe.variables,
            context.network,
            recipe.archives,
            recipe.variables_by_build,
            _path_between(folder, project.root),
        )
    elif environment.platform == "win-64":
        raise InputError(
            "wrong-platform",
            "The lock is for Windows, and images are Linux.",
            "Lock for --os wsl, or render conda.",
        )
    else:
        image = base_image_for(lock, base, context.network, base_image or project.spec.image.base)
        labels = labels_of(context.matrix, lock, environment, recipe.variables)
        recipe = replace(recipe, network=recipe.network.public(), labels=labels)
        files = render_container(kind, recipe, image, short_name(project.root), _path_between(folder, project.root))
    write_files(folder, files)
    mention_addresses(context, [environment])
    project.save(lock, context.progress)
    return Rendered(environment, folder, sorted(files))


def _render_pylock(context: Context, recipe: Recipe, folder: Path) -> Rendered:
    from envbuild.render.output import write_files
    from envbuild.render.pylock import left_out, omissions
    from envbuild.steps.pylock import pylock_files

    files = pylock_files(recipe, _path_between(folder, context.project.root), context.progress)
    write_files(folder, files)
    mention_addresses(context, [recipe.environment])
    context.project.save(recipe.lock, context.progress)
    return Rendered(recipe.environment, folder, sorted(files), left_out(recipe), tuple(omissions(recipe)))
