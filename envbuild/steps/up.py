"""`up`: lock, build, test, and only then switch the project over."""

from __future__ import annotations

from dataclasses import dataclass, replace

from envbuild.backends.base import Backend, Recipe
from envbuild.backends.state import State, Store
from envbuild.compat.findings import Finding
from envbuild.errors import InputError, OutsideError
from envbuild.host.system import this_system
from envbuild.host.types import Host
from envbuild.project.fit import judge_locked
from envbuild.project.folder import files_digest
from envbuild.project.lock import Environment
from envbuild.project.lockfile import dump_lock
from envbuild.smoke.runner import Report
from envbuild.steps.backend import BuildOptions, choose_backend, in_container, open_backend
from envbuild.steps.context import Context, local_gpus
from envbuild.steps.lock import current_lock, pick_environment
from envbuild.steps.smoke import prove_environment


@dataclass(frozen=True)
class UpOptions:
    build: BuildOptions
    locked: bool = False
    # None: no smoke test.
    smoke_timeout: float | None = None
    # Build what is locked, whatever this machine is, unless a host is named.
    follow_lock: bool = False


@dataclass(frozen=True)
class UpResult:
    report: Report
    environment: Environment
    host: Host
    findings: tuple[Finding, ...]
    reused_lock: bool
    backend: str
    backend_reason: str | None
    # The project's environment from now on; after a failure, the one from before, if any.
    state: State | None


def up(context: Context, options: UpOptions) -> UpResult:
    store = Store.of(context.project.root)
    with store.exclusive(context.progress):
        return _up(context, options, store)


def _host_to_serve(context: Context, options: UpOptions) -> Host | None:
    """None: the one in the lock."""
    if context.host_was_named:
        return context.host
    # A machine with no GPU may build a locked GPU environment for others.
    if context.project.read_lock() and (options.follow_lock or (options.locked and not context.host.gpus)):
        return None
    return context.host


def _up(context: Context, options: UpOptions, store: Store) -> UpResult:
    project, progress = context.project, context.progress
    previous = store.read()
    build = options.build.remembering(previous)
    host = _host_to_serve(context, options)
    if host and build.backend != "docker" and host.platform != this_system().platform and not host.detected:
        raise InputError(
            "wrong-platform",
            f"An environment for {host.os} on {host.arch} cannot be built on this machine.",
            "With the same flags, `envbuild lock` and `envbuild render conda` write the files for that machine.",
        )
    here = None if host and not host.gpus else local_gpus(context.matrix, host, progress)
    chosen = choose_backend(context, build, store, with_gpus=here is not None)
    backend = chosen.backend
    if host and backend.name == "docker":
        host = in_container(host, context.said.glibc or chosen.glibc)
        here = here and in_container(here)

    lock = current_lock(context, host, options.locked)
    environment, host = pick_environment(context, lock, host)
    backend.check_fit(environment)
    saved = project.read_lock()
    reused = saved is not None and any(env.builds == environment.builds for env in saved.environments)
    if not options.locked:
        lock = replace(lock, base_image=lock.base_image or chosen.pinned_base)
    if lock.apt and backend.name != "docker":
        progress.note(f"Warning: apt packages are for Docker only, and are left out: {', '.join(lock.apt)}.")
    # With no earlier lock there is nothing to protect, and the files help to find out why a build fails.
    if saved is None:
        project.save(lock, progress)

    recipe = Recipe(lock, environment, project.spec.env, context.network)
    location = backend.location_of(recipe)
    is_current = previous is not None and previous.location == location
    if backend.exists(location):
        progress.note("The environment is already built.")
    else:
        _build(context, backend, recipe, location, host)

    report = Report("built", "gpu" if environment.uses_gpu else "cpu")
    if options.smoke_timeout is not None:
        report = prove_environment(
            context.matrix, backend, location, environment, host, here, options.smoke_timeout, progress
        )
    state = previous
    if report.status != "failed":
        project.save(lock, progress)
        state = State(
            project=str(project.root),
            backend=backend.name,
            location=location,
            interpreter="",
            status=previous.status if previous and is_current and report.status == "built" else report.status,
            lock=dump_lock(replace(lock, environments=(environment,))),
            host=host.to_json(),
            detected=host.detected,
            files=files_digest(project.root),
            options=build.to_keep(),
        )
        state = _switch(context, store, backend, state, previous)
    elif previous and is_current:
        state = replace(previous, status="failed")
        store.write(state)
    else:
        backend.remove(location)
    findings = judge_locked(context.matrix, environment, host, project.spec.request.packages).findings
    return UpResult(report, environment, host, findings, reused, backend.name, chosen.reason, state)


def _build(context: Context, backend: Backend, recipe: Recipe, location: str, host: Host) -> None:
    from envbuild.steps.vendors import require_pages

    require_pages(context, recipe.environment.pages, host)
    backend.build(recipe, location, context.progress)


def _switch(context: Context, store: Store, backend: Backend, state: State, previous: State | None) -> State:
    # Written first, so that a crash in between cannot leave it naming an environment that has been removed.
    store.write(state)
    state = replace(state, interpreter=backend.adopt(state.location))
    store.write(state)
    if previous and previous.backend != backend.name:
        try:
            open_backend(previous.backend, store).remove_all()
        except (OSError, OutsideError) as error:
            context.progress.note(f"The earlier {previous.backend} environment could not be removed: {error}")
    return state
