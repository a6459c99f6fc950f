"""The first steps of `up`: everything that is decided before a package is downloaded."""

from __future__ import annotations

from dataclasses import dataclass, replace

from packaging.version import Version

from envbuild.backends import BackendName
from envbuild.backends.choice import BuildOptions, Chooser, Chosen, is_containerized, pinned_image
from envbuild.backends.proof import has_reached
from envbuild.backends.state import Store
from envbuild.compat.resolve import servable
from envbuild.errors import InputError, NoBuildError
from envbuild.host.describe import in_container
from envbuild.host.detect import local_gpus
from envbuild.host.system import this_system
from envbuild.host.types import Host
from envbuild.matrix.types import Base
from envbuild.plan.recipe import Recipe
from envbuild.project.fit import base_of, why_too_new
from envbuild.project.folder import files_digest
from envbuild.project.lock import Environment, requested
from envbuild.steps.context import Context
from envbuild.steps.lock import current_lock, mention_apt, pick_environment, recipe_of
from envbuild.steps.upgrade import with_upgrades


@dataclass(frozen=True)
class Decision:
    """Where, and for which machine, an environment is to be built. Hosts are as the environment will see them."""

    chooser: Chooser
    chosen: Chosen
    # None: the one in the lock.
    host: Host | None
    # This machine, if it has GPUs that the environment could use.
    local_host: Host | None


@dataclass(frozen=True)
class Setting:
    """A locked environment, with the back end that is to build it and the host that it is for."""

    chosen: Chosen
    recipe: Recipe
    host: Host
    local_host: Host | None
    reused_lock: bool


def host_to_serve(context: Context, locked: bool, follow_lock: bool) -> Host | None:
    """Return the host to build for, or None for the one in the lock."""
    if context.host_was_named:
        return context.host
    # A machine with no GPU may build a locked GPU environment for others.
    if context.project.read_lock() and (follow_lock or (locked and not context.host.gpus)):
        return None
    return context.host


def decide(context: Context, host: Host | None, build: BuildOptions, store: Store) -> Decision:
    """Choose the back end, and find out that it can serve the host."""
    if host and not is_containerized(build.backend) and host.platform != this_system().platform and not host.detected:
        raise InputError(
            "wrong-platform",
            f"An environment for {host.os} on {host.arch} cannot be built on this machine.",
            "With the same flags, `envbuild lock` and `envbuild render conda` write the files for that machine.",
        )
    local_host = None if host and not host.gpus else local_gpus(context.matrix, host, context.progress)
    # Starting a container takes half a second, and there is no need where one has reached these very GPUs.
    state = store.read()
    unchanged = state and (state.backend, state.files) == (build.backend, files_digest(context.project.root))
    reached = state and unchanged and has_reached(state, local_host)
    base = context.project.spec.image.base
    if base and build.base_image not in (None, base):
        context.progress.note(f"--base-image {build.base_image} holds in place of image.base, until `envbuild down`.")
    chooser = Chooser(build.or_on(base), store, context.project.read_lock(), context.network, context.progress)
    chosen = chooser.choose(_likely_base(context, host), bool(local_host and not reached))
    if host and chosen.containerized:
        host = in_container(host, context.host_flags.glibc or chosen.glibc)
        local_host = local_host and in_container(local_host)
    return Decision(chooser, chosen, host, local_host)


def _likely_base(context: Context, host: Host | None) -> Base:
    """Docker is tried out before anything is locked, and should not pull an image for nothing."""
    matrix, spec, lock = context.matrix, context.project.spec, context.project.read_lock()
    if lock and lock.request == requested(spec):
        return base_of(matrix, lock.environments[0])
    glibc = host and servable(matrix, spec.request, in_container(host, matrix.bases[0].glibc)).glibc
    return next((base for base in matrix.bases if base.glibc == glibc), matrix.bases[0])


def lock_for(context: Context, decision: Decision, locked: bool, save_first: bool = True) -> Setting:
    """Lock the project unless its lock fits, and pick the environment of it that the back end is to build."""
    lock = with_upgrades(context, current_lock(context, decision.host, locked), decision.host)
    environment, host = pick_environment(context, lock, decision.host)
    base = base_of(context.matrix, environment)
    chosen = decision.chooser.on_base(decision.chosen, base, decision.local_host is not None)
    chosen.backend.check_fit(environment)
    refuse_a_system_too_new(context, environment, chosen.backend.name, chosen.glibc)
    if chosen.pinned_base and not locked and not pinned_image(lock, base):
        lock = replace(lock, base_images=tuple(sorted((*lock.base_images, chosen.pinned_base))))
    if not chosen.containerized:
        mention_apt(context, lock)
    saved = context.project.read_lock()
    # With no earlier lock there is nothing to protect, and the files help to find out why a build fails.
    if saved is None and save_first and not (lock.moved or context.project.is_amended):
        context.project.save(lock, context.progress)
    reused = saved is not None and any(env.builds == environment.builds for env in saved.environments)
    return Setting(chosen, recipe_of(context, lock, environment), host, decision.local_host, reused)


def refuse_a_system_too_new(
    context: Context, environment: Environment, backend: BackendName, glibc: Version | None
) -> None:
    """Raise if the environment does not import on the base image's glibc, or with None on this machine's."""
    glibc, image = glibc or this_system().glibc, base_of(context.matrix, environment).image
    if finding := why_too_new(context.matrix, environment, glibc):
        if is_containerized(backend):
            where, fix = "The base image", f"Pass --base-image {image}, or another image as old as that."
        else:
            command = context.invocation.on_backend("docker").for_request(context.project.spec.request)
            where, fix = "This machine", f"Docker runs it on {image}: {command}"
        raise NoBuildError("glibc-too-new", f"{where} has glibc {glibc}. {finding.message}", fix)
