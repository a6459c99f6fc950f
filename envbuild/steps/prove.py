"""`ci prove` on this machine, and which targets any `ci prove` is about."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from envbuild.backends.choice import BuildOptions
from envbuild.backends.docker.registry import open_repository
from envbuild.errors import InputError, NoBuildError, did_you_mean
from envbuild.fleet.kinds import Kind
from envbuild.fleet.outcomes import Image, Outcome
from envbuild.fleet.placement import kinds_by_target
from envbuild.fleet.promotion import Promotion, promote
from envbuild.host.describe import in_container
from envbuild.host.detect import detect
from envbuild.host.system import this_system
from envbuild.host.types import Host
from envbuild.locking.staleness import why_stale
from envbuild.project.lock import Lock
from envbuild.shipped.smoke.types import Limits
from envbuild.smoke.prove import gpus_to_test
from envbuild.steps.context import Context
from envbuild.steps.fleet import images_of, require_targets
from envbuild.steps.lock import stale_error
from envbuild.steps.publish import Publisher


@dataclass(frozen=True)
class ProofOptions:
    """What `ci prove` is asked for, wherever it runs."""

    registry: str | None
    base_image: str | None
    limits: Limits
    # Empty: all.
    targets: Sequence[str] = ()
    cpu_only: bool = False
    promote: bool = False
    require_gpu: bool = False


def lock_to_prove(context: Context) -> Lock:
    """Return the project's lock, or raise unless it is current."""
    lock = context.project.read_lock()
    if (reason := why_stale(context, lock, None)) or lock is None:
        raise stale_error(context, lock, f"Only what is locked can be proven, and {reason}.")
    return lock


def locked_hosts(lock: Lock) -> dict[str, Host]:
    """Return the hosts of all the lock's environments, by their targets' names."""
    return {name: host for environment in lock.environments for name, host in environment.hosts.items()}


def chosen_targets(context: Context, lock: Lock, options: ProofOptions) -> dict[str, Host]:
    """Return the locked targets that the flags leave, or raise if the flags cannot be followed."""
    hosts = locked_hosts(lock)
    known = context.project.spec.targets
    if options.promote:
        require_targets(context)
    for name in options.targets:
        if name not in known:
            hint = did_you_mean(name, known) if known else "envbuild.yaml has no targets."
            raise InputError("bad-usage", f"Unknown target '{name}'. {hint}")
        if hosts[name].os == "windows":
            raise InputError(
                "no-targets", f"{name} has no image: images are Linux.", "For Docker there, say `os: wsl`."
            )
        if options.cpu_only and hosts[name].gpus:
            raise InputError("bad-usage", f"--cpu is for the targets with no GPU, and {name} has one.", "Drop --cpu.")
    chosen = {
        name: host
        for name, host in sorted(hosts.items())
        if name in (options.targets or hosts) and host.os != "windows" and not (options.cpu_only and host.gpus)
    }
    if not chosen:
        raise InputError("no-targets", f"No target for Linux{' is without a GPU' * options.cpu_only or ' is left'}.")
    if options.require_gpu and not any(host.gpus for host in chosen.values()):
        raise InputError("bad-usage", "--require-gpu was given, and none of these targets has a GPU.", "Drop it.")
    if options.promote and not options.registry:
        fix = "Pass --registry, or put `registry: registry.example.org/team/train` in envbuild.yaml."
        raise InputError("bad-usage", "--promote moves tags in a registry, and none is named.", fix)
    caches = {f"cache-{environment.name}" for environment in lock.environments}
    if options.promote and (clash := caches & chosen.keys()):
        cause = f"The tag of the target {min(clash)} is also where `ci bake` keeps a cache, which is not tested."
        raise InputError("bad-usage", cause, "Rename the target.")
    return chosen


def prove_here(context: Context, options: ProofOptions) -> tuple[list[Outcome], list[Promotion]]:
    """Test the images that this machine can prove, and with `promote`, move the tags of those that pass."""
    lock = lock_to_prove(context)
    targets = chosen_targets(context, lock, options)
    has_gpus = any(host.gpus for host in targets.values())
    machine = in_container(detect(context.matrix) if has_gpus else this_system())
    # Unless they are named, CPU images stay out: a runner whose GPU has gone must not succeed with them alone.
    wanted = {name: host for name, host in targets.items() if host.gpus or options.targets or not has_gpus}
    fitting = _images_for(context, lock, options, wanted, machine)
    publisher = Publisher(context, BuildOptions("docker", options.base_image), options.registry, options.limits)
    if not (options.promote and options.registry):
        return publisher.prove_images(lock, fitting), []
    repository = open_repository(options.registry, context.network, publisher.docker.engine, pushing=True)
    outcomes = publisher.prove_images(lock, fitting)
    proven, promotions = _stood_for(context, lock, machine, options.targets), []
    for outcome in outcomes:
        for name in (name for name in outcome.image.environment.hosts if name in wanted):
            if name in proven:
                objection = _objection(outcome, wanted[name], machine)
                promotions.append(promote(repository, name, outcome.digest, objection))
            else:
                context.progress.note(f"The tag of {name} is left to a machine that is like that target.")
    return outcomes, promotions


def _images_for(
    context: Context, lock: Lock, options: ProofOptions, wanted: Mapping[str, Host], machine: Host
) -> list[Image]:
    """Return the images of the wanted targets that this machine can prove, or raise if it is the wrong machine."""
    fitting = []
    for image in images_of(context, lock, options.registry, options.base_image):
        hosts = image.environment.hosts
        like = {name for name, host in hosts.items() if _can_prove(context, image, host, machine)}
        asked = hosts.keys() & wanted.keys()
        # Any target's card tests an image, but only a target's own card moves its tag.
        if options.targets and (unlike := asked - like) and (options.promote or not like):
            cause = f"This machine is not like {min(unlike)}: {machine}."
            raise NoBuildError("no-environment", cause, "Run this on a machine that has the card of that target.")
        if asked & like or (asked and options.targets):
            fitting.append(image)
    if not fitting:
        kind, part = ("GPU", "card") if any(host.gpus for host in wanted.values()) else ("CPU", "processor")
        cause = f"No {kind} image is for this machine: {machine}."
        raise NoBuildError("no-environment", cause, f"Run this on a machine that has the {part} of a target.")
    return fitting


def _can_prove(context: Context, image: Image, target: Host, machine: Host) -> bool:
    if not target.gpus:
        return target.arch == machine.arch
    return bool(gpus_to_test(context.matrix, image.environment, target, machine))


def _stood_for(context: Context, lock: Lock, machine: Host, named: Sequence[str]) -> set[str]:
    """Return the targets that a pass on this machine speaks for, by the rules for a cluster's nodes."""
    whole = Kind(tuple(machine.gpu_kinds), "linux", machine.arch, machine.driver, ())
    kinds = [whole, *(replace(whole, gpus=(gpu,)) for gpu in whole.gpus)]
    hosts = locked_hosts(lock)
    # Those that the user names have been seen to fit.
    return set(named) or {name for name, found in kinds_by_target(kinds, hosts, context.matrix).items() if found}


def _objection(outcome: Outcome, target: Host, machine: Host) -> str | None:
    report = outcome.report
    if outcome.failed:
        return "it could not be tested" if outcome.error else "it has failed"
    if target.gpus and (report.status, report.device) != ("passed", "gpu"):
        return "it has not run on a GPU"
    if target.gpus and report.busy and len(machine.capabilities) > 1:
        return "a busy card was left out, which may be of the target's kind"
    return "it has not been tested" if report.status == "built" else None
