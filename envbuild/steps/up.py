"""`up`: lock, build, test, and only then switch the project over."""

from __future__ import annotations

import os
import platform
from dataclasses import dataclass, replace
from typing import Any

from packaging.version import Version

from envbuild import __version__
from envbuild.backends.base import Backend
from envbuild.backends.built import open_backend
from envbuild.backends.state import State, Store
from envbuild.compat.advice import no_answer
from envbuild.compat.findings import Finding
from envbuild.compat.resolve import resolve, servable
from envbuild.digests import digest
from envbuild.errors import InputError, NoBuildError, OutsideError
from envbuild.host.describe import in_container
from envbuild.host.detect import local_gpus
from envbuild.host.system import this_system
from envbuild.host.types import Host
from envbuild.matrix.load import load_matrix
from envbuild.matrix.types import Base
from envbuild.plan.recipe import Recipe
from envbuild.project.fit import base_of, judge_locked, why_too_new
from envbuild.project.folder import files_digest
from envbuild.project.lock import Environment, requested
from envbuild.project.lockfile import dump_lock
from envbuild.shipped.smoke.types import Limits, Report
from envbuild.smoke.prove import prove_environment
from envbuild.steps.backend import BuildOptions, Chosen, choose_backend, pinned_image
from envbuild.steps.context import Context
from envbuild.steps.installed import judge_installed, readings_of
from envbuild.steps.lock import current_lock, mention_apt, pick_environment, recipe_of


@dataclass(frozen=True)
class UpOptions:
    build: BuildOptions
    locked: bool = False
    # None: no smoke test.
    limits: Limits | None = None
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
    # What to do after a failure.
    fix: str | None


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


@dataclass(frozen=True)
class _Setting:
    """Everything that is decided before the first download."""

    chosen: Chosen
    recipe: Recipe
    host: Host
    # This machine, if it has GPUs that the environment could use.
    here: Host | None
    reused_lock: bool


def _decide(context: Context, options: UpOptions, build: BuildOptions, store: Store, state: State | None) -> _Setting:
    project, progress = context.project, context.progress
    host = _host_to_serve(context, options)
    if host and build.backend != "docker" and host.platform != this_system().platform and not host.detected:
        raise InputError(
            "wrong-platform",
            f"An environment for {host.os} on {host.arch} cannot be built on this machine.",
            "With the same flags, `envbuild lock` and `envbuild render conda` write the files for that machine.",
        )
    here = None if host and not host.gpus else local_gpus(context.matrix, host, progress)
    # Starting a container takes half a second, and there is no need where one has reached these very GPUs.
    unchanged = state and (state.backend, state.files) == (build.backend, files_digest(project.root))
    proof = state.proof if state and unchanged and state.status == "passed" else {}
    reached = "report" in proof and proof["machine"] == _machine(here)
    chosen = choose_backend(context, build, store, _likely_base(context, host), bool(here and not reached))
    if host and chosen.backend.name == "docker":
        host = in_container(host, context.host_flags.glibc or chosen.glibc)
        here = here and in_container(here)

    lock = current_lock(context, host, options.locked)
    environment, host = pick_environment(context, lock, host)
    base = base_of(context.matrix, environment)
    if chosen.base not in (None, base):
        chosen = replace(
            choose_backend(context, replace(build, backend="docker"), store, base, here is not None),
            reason=chosen.reason,
        )
    chosen.backend.check_fit(environment)
    refuse_a_system_too_new(context, environment, chosen.backend.name, chosen.glibc)
    if chosen.pinned_base and not options.locked and not pinned_image(lock, base):
        lock = replace(lock, base_images=tuple(sorted((*lock.base_images, chosen.pinned_base))))
    if chosen.backend.name != "docker":
        mention_apt(context, lock)
    saved = project.read_lock()
    # With no earlier lock there is nothing to protect, and the files help to find out why a build fails.
    if saved is None:
        project.save(lock, progress)
    reused = saved is not None and any(env.builds == environment.builds for env in saved.environments)
    return _Setting(chosen, recipe_of(context, lock, environment), host, here, reused)


def _likely_base(context: Context, host: Host | None) -> Base:
    """Docker is tried out before anything is locked, and should not pull an image for nothing."""
    matrix, spec, lock = context.matrix, context.project.spec, context.project.read_lock()
    if lock and lock.request == requested(spec):
        return base_of(matrix, lock.environments[0])
    glibc = host and servable(matrix, spec.request, in_container(host, matrix.bases[0].glibc)).glibc
    return next((base for base in matrix.bases if base.glibc == glibc), matrix.bases[0])


def refuse_a_system_too_new(context: Context, environment: Environment, backend: str, glibc: Version | None) -> None:
    glibc, image = glibc or this_system().glibc, base_of(context.matrix, environment).image
    if finding := why_too_new(context.matrix, environment, glibc):
        if backend == "docker":
            where, fix = "The base image", f"Pass --base-image {image}, or another image as old as that."
        else:
            command = context.invocation.for_request(context.project.spec.request)
            where, fix = "This machine", f"Docker runs it on {image}: {command} --backend docker"
        raise NoBuildError("glibc-too-new", f"{where} has glibc {glibc}. {finding.message}", fix)


def _machine(here: Host | None) -> str:
    """What a smoke test holds for: the driver, the very cards, and the envbuild that has judged it."""
    cards = here and (here.driver, here.driver_cuda, here.gpus, os.environ.get("CUDA_VISIBLE_DEVICES"))
    return digest(cards, platform.node(), __version__)


def build_checked(context: Context, backend: Backend, recipe: Recipe, location: str, host: Host) -> None:
    """First finds out what would stop it halfway."""
    from envbuild.steps.space import warn_of_a_full_disk
    from envbuild.steps.vendors import require_pages

    require_pages(context, recipe.environment.pages, host)
    warn_of_a_full_disk(recipe, backend, context.progress)
    backend.build(recipe, location, context.progress)


def _up(context: Context, options: UpOptions, store: Store) -> UpResult:
    project, progress, matrix = context.project, context.progress, context.matrix
    state = store.read()
    build = options.build.remembering(state)
    setting = _decide(context, options, build, store, state)
    backend, recipe, host = setting.chosen.backend, setting.recipe, setting.host
    environment = recipe.environment

    location = backend.location_of(recipe)
    lock = dump_lock(replace(recipe.lock, environments=(environment,)))
    current = state if state and (state.location, state.lock) == (location, lock) else None
    backend.sweep()
    if backend.exists(location):
        progress.note("The environment is already built.")
    else:
        current = None
        build_checked(context, backend, recipe, location, host)

    content = backend.fingerprint(location) if current or options.limits else None
    circumstances: dict[str, Any] = {"machine": _machine(setting.here), "environment": digest(content, host)}
    same = current and current.status != "failed" and circumstances.items() <= current.proof.items()
    proof = current.proof if current and same else circumstances
    readings = current.readings if current and same else readings_of(matrix, backend, location, environment, progress)
    served = [host, *environment.hosts.values()] if project.spec.targets else [host]
    report = Report.of_binaries(
        judge_installed(matrix, readings, environment, served, project.spec.allow), environment.uses_gpu
    )
    fix = _next_candidate(context, host) if report.status == "failed" else None
    if options.limits and report.status != "failed":
        if "report" in proof:
            progress.note("It has been tested as it is, with this driver and these GPUs. `envbuild smoke` tests again.")
        else:
            tested = prove_environment(
                matrix, backend, location, environment, host, setting.here, options.limits, progress
            )
            proof = circumstances | {"report": tested.to_json()}
        report = Report.from_json(proof["report"]).after(report)

    if report.status != "failed":
        project.save(recipe.lock, progress)
        new = State(
            project=str(project.root),
            backend=backend.name,
            location=backend.settle(location),
            interpreter="",
            status=current.status if current and report.status == "built" else report.status,
            lock=lock,
            host=host.to_json(),
            detected=host.detected,
            files=files_digest(project.root),
            options=build.to_keep(),
            readings=readings,
            proof=proof,
        )
        state = _switch(context, store, backend, new, state)
    elif state and state.location == location:
        state = replace(state, status="failed")
        store.write(state)
        fix = fix or "To build it again from the lock: envbuild down, then envbuild up"
    else:
        backend.remove(location)
        fix = fix or "To keep this environment and look into it, add --no-smoke."
    findings = judge_locked(matrix, environment, host, project.spec.request.asked).findings
    return UpResult(
        report, environment, host, findings, setting.reused_lock, backend.name, setting.chosen.reason, state, fix
    )


def _next_candidate(context: Context, host: Host) -> str:
    """The matrices were wrong about this build. With what has just been measured, what is the best one now?"""
    matrix, request = load_matrix(), context.project.spec.request
    plan = resolve(matrix, request, host)
    if plan is None:
        return no_answer(matrix, request, host, context.invocation).fix or "No other known build fits."
    builds = " and ".join(str(choice.build) for choice in plan.choices)
    return f"With what was just measured, the best build is {builds}: {context.invocation.for_request(request)}"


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
