"""`check`: judges a release that someone names, or the project."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from envbuild.backends.choice import is_containerized
from envbuild.backends.folder_findings import not_imported
from envbuild.backends.inventories import best_known
from envbuild.backends.state import Store
from envbuild.codes import VERDICTS
from envbuild.compat import check as checking
from envbuild.compat.advice import Invocation, command_line, nearest_command
from envbuild.compat.environment import unread_packages
from envbuild.compat.findings import Judgement, not_judged
from envbuild.compat.fleet import cover
from envbuild.compat.named import parse_named
from envbuild.compat.remedies import remedy_for
from envbuild.compat.request import Request
from envbuild.compat.resolve import servable
from envbuild.errors import InputError
from envbuild.host.describe import in_container
from envbuild.host.types import Host
from envbuild.locking.inputs import DEFAULT
from envbuild.locking.staleness import why_outdated
from envbuild.matrix.types import Build, Matrix
from envbuild.project.fit import judge_locked, locked_offers
from envbuild.project.lock import Environment, LockedBuild
from envbuild.project.pins import has_other_pins, pins_of
from envbuild.steps.arguments import ChoiceArguments, HostArguments, checked, optional
from envbuild.steps.check_targets import Verdicts, is_what_if, joined, targets_to_check, verdicts_json, worst_of
from envbuild.steps.context import Context
from envbuild.steps.results import CheckResult
from envbuild.versions import dotted, starts_with

_AS_A_TARGET = "Describe that machine under `targets` in envbuild.yaml, and run `envbuild lock`."


@dataclass(frozen=True)
class ReleaseCheck(CheckResult):
    """The verdict on one release."""

    host: Host
    # None where the matrices do not have it. For a pre-release, the build that it was judged as.
    build: LockedBuild | None
    # Where it was judged for a project's targets. `host` and `build` are then those of the one that fares worst.
    targets: Verdicts = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        """Return the object that `check RELEASE --json` prints."""
        return {"build": self.build and self.build.to_json()} | verdicts_json(self.targets) | super().to_json()


@dataclass(frozen=True)
class ProjectCheck(CheckResult):
    """The verdict on a project, which is the worst of its targets'."""

    targets: Verdicts

    def to_json(self) -> dict[str, Any]:
        """Return the object that `check --json` prints."""
        return verdicts_json(self.targets) | super().to_json()


def check_release(
    matrix: Matrix, choice: ChoiceArguments, host: Host, host_flags: HostArguments, cudnn: str | None
) -> ReleaseCheck:
    """Judge the one release that the arguments name, by the matrices."""
    text, *others = choice.frameworks or [""]
    if others:
        raise InputError("bad-usage", "check judges one release at a time.", "For several, use `envbuild resolve`.")
    release = checked("FRAMEWORK", text, lambda text: parse_named(text, matrix))
    spec = replace(choice, frameworks=[str(release.wanted)]).spec()
    in_use = optional("--cudnn", cudnn, lambda text: dotted(text, "8.6", least=2))
    if release.device == "cpu" and (spec.cuda or release.cuda or in_use):
        raise InputError("bad-usage", f"{text} is a CPU build, with no CUDA or cuDNN.", "Name a GPU build, or neither.")
    if release.cuda and spec.cuda and not starts_with(release.cuda, spec.cuda):
        raise InputError("bad-usage", f"{text} is for CUDA {release.cuda}, not {spec.cuda}.", "Drop --cuda.")
    request = replace(spec.request, cuda=release.cuda or spec.cuda)
    found = checking.check(matrix, request, host, in_use, list(map(str, spec.origins)), release)
    build, invocation = found.build, Invocation("up", choice.package_arguments() + host_flags.arguments())
    invocation = replace(invocation, has_other_pins=has_other_pins(spec, matrix))
    named = LockedBuild(build.framework, build.version, build.cuda, found.cudnn, build.source)
    fix = found.fix and invocation.for_request(found.fix)
    if not fix and found.judgement.verdict != "ok" and pins_of(spec, matrix):
        fix = _nearest(matrix, replace(request, sources=(), allow=()), {DEFAULT: host}, invocation)
    return ReleaseCheck(found.judgement, fix or None, None, host, named if isinstance(build, Build) else None)


def check_release_on_targets(
    matrix: Matrix, choice: ChoiceArguments, hosts: Mapping[str, Host], host_flags: HostArguments, cudnn: str | None
) -> ReleaseCheck:
    """Judge one release for each of a project's targets. A fix has to serve them all."""
    results = {name: check_release(matrix, choice, host, HostArguments(), cudnn) for name, host in hosts.items()}
    (worst, judgement, targets), fix = worst_of(results, hosts), None
    if worst.verdict != "ok" and worst.build and not is_what_if(host_flags):
        request = replace(choice, frameworks=[f"{worst.build.framework}=={worst.build.version}"]).spec().request
        request, invocation = replace(request, cuda=None, sources=()), Invocation("lock", choice.package_arguments())
        fix = (
            invocation.for_request(request)
            if cover(matrix, request, hosts)
            else _nearest(matrix, request, hosts, invocation)
        )
    return replace(worst, judgement=judgement, fix=fix, targets=targets)


def _nearest(matrix: Matrix, request: Request, hosts: Mapping[str, Host], invocation: Invocation) -> str | None:
    """Return the command with --nearest, if that leads to a build with no doubt about it."""
    found = nearest_command(matrix, request, hosts, invocation)
    return found[0] if found and found[1].request.allow == request.allow else None


def check_project(context: Context, host_flags: HostArguments) -> ProjectCheck:
    """Judge, for each target or else for the one host, the locked environment that suits it best."""
    lock = context.project.read_lock()
    if lock is None:
        raise InputError("no-lock", "There is no envbuild.lock to check.", "Run `envbuild lock`, or name a release.")
    hosts = targets_to_check(context.project.root, host_flags, context.matrix)
    if not hosts:
        # A builder with no GPU judges the lock for the machine that it was made for.
        elsewhere = not context.host_was_named and not context.host.gpus
        hosts = dict(lock.environments[0].hosts) if elsewhere else {context.target or "host": context.host}
    targets = {}
    for name, host in hosts.items():
        own = [environment for environment in lock.environments if name in environment.hosts]
        judged = [_judge_environment(context, environment, host) for environment in own or lock.environments]
        targets[name] = host, min(judged, key=lambda judgement: VERDICTS.index(judgement.verdict))
    judgement = joined(targets)
    if reason := why_outdated(context, lock):
        note = not_judged(f"The lock is stale: {reason}. This verdict is on the lock, not on envbuild.yaml.")
        judgement = Judgement((note, *judgement.findings))
    if judgement.objections and context.targets and host_flags.given and not host_flags.target:
        # The lock is for the targets as the file has them, whatever flags `lock` is given.
        remedy = _ways_out(judgement, lock.environments, None)[1] or _AS_A_TARGET
        return ProjectCheck(judgement, None, remedy, targets)
    again = _locking_again(context, context.targets or hosts, host_flags) if judgement.objections else None
    return ProjectCheck(judgement, *_ways_out(judgement, lock.environments, again), targets)


def _locking_again(context: Context, hosts: Mapping[str, Host], host_flags: HostArguments) -> str | None:
    """Return the command that locks the project for these hosts, or None if no release runs on them."""
    matrix, request = context.matrix, context.project.spec.request
    if cover(matrix, request, {name: servable(matrix, request, host) for name, host in hosts.items()}):
        return command_line(["envbuild", "lock", *host_flags.arguments()])
    return _nearest(matrix, request, hosts, context.invocation)


def _judge_environment(context: Context, environment: Environment, host: Host) -> Judgement:
    spec, store = context.project.spec, Store.of(context.project.root)
    inventory, drift = best_known(store, environment, context.matrix)
    if (state := store.read()) and is_containerized(state.backend) and environment.platform != "win-64":
        host = in_container(host, context.host_flags.glibc)
    judgement = judge_locked(context.matrix, environment, host, spec.request.asked, inventory, spec.accept)
    known = {offer.name for offer in locked_offers(context.matrix, environment, host, spec.accept)}
    others = [name for name in environment.requested if name not in known]
    unread = [unread_packages(others)] if others and not inventory else []
    unread += [not_imported(each.name) for each in environment.editables if not_imported(each.name) not in drift]
    return Judgement((*judgement.findings, *unread, *drift))


def _ways_out(
    judgement: Judgement, environments: Sequence[Environment], choose_again: str | None
) -> tuple[str | None, str | None]:
    """The fix and the remedy. Choosing again mends a framework that does not fit, and no other package."""
    frameworks = {build.framework for environment in environments for build in environment.builds}
    fix = None
    if any(each.code == "drift" for each in judgement.objections):
        fix = "envbuild up"
    elif any(each.subject in (None, *frameworks) for each in judgement.objections):
        fix = choose_again
    return fix, remedy_for(judgement, frameworks)
