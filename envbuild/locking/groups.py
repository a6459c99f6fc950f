"""Which hosts share an environment, and why the others cannot. Nothing here needs the network."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from envbuild.compat.advice import no_answer
from envbuild.compat.fleet import Group, cover
from envbuild.compat.request import Request
from envbuild.compat.resolve import resolve, servable
from envbuild.errors import EnvbuildError
from envbuild.host.types import Host
from envbuild.locking.inputs import LockInputs
from envbuild.locking.toolchain import NoNvccError
from envbuild.project.fit import earlier_choice, judge_locked
from envbuild.project.lock import Environment, Lock, LockedBuild, recorded


def mention_assumed_drivers(inputs: LockInputs) -> None:
    """Tell the user which targets name no driver, and what is assumed for them."""
    if names := [name for name, host in inputs.targets.items() if host.notes]:
        inputs.progress.note(
            f"No driver is given for {', '.join(names)}, so the newest that supports the card is assumed. "
            "If it may be older, add `driver:` to the target."
        )


def request_after(inputs: LockInputs, old: Lock | None) -> Request:
    """Return the project's request. A package that is locked already moves the framework only if it has to."""
    locked = {name for environment in (old.environments if old else ()) for name in environment.requested}
    return inputs.project.spec.request.indifferent(locked)


def plan_groups(
    inputs: LockInputs, hosts: Mapping[str, Host], old: Lock | None, request: Request | None = None
) -> list[Group]:
    """Group the hosts into the fewest environments, each with its plan, or raise why a host has none.

    `request` replaces the project's, where more has been learned of its packages.
    """
    matrix, spec = inputs.matrix, inputs.project.spec
    if request is None:
        mention_assumed_drivers(inputs)
        request = request_after(inputs, old)
    served = {name: servable(matrix, request, host) for name, host in hosts.items()}
    if groups := cover(matrix, request, served, earlier_choice(*old.environments) if old else None):
        return groups
    name, host = next((name, host) for name, host in served.items() if not resolve(matrix, request, host))
    without_gpu = "Remove this target, or make it `cpu: true`." if spec.targets else None
    failure: EnvbuildError = no_answer(matrix, request, host, inputs.invocation, without_gpu, served.values())
    if request.keeps_nvcc and (plan := resolve(matrix, replace(request, keeps_nvcc=False), host)):
        cuda = min(choice.build.cuda for choice in plan.choices if choice.build.cuda)
        failure = NoNvccError(matrix.compilers, cuda, failure.fix)
    if spec.targets:
        failure.message = f"Target {name}: {failure.message}"
    raise failure


def sketch(group: Group) -> Environment:
    """Return the environment that locking a group would make, less its packages."""
    name, host = next(iter(group.hosts.items()))
    builds = tuple(
        LockedBuild(c.build.framework, c.build.version, c.build.cuda, c.cudnn, c.build.source)
        for c in group.plan.choices
    )
    hosts = {name: recorded(each) for name, each in group.hosts.items()}
    return Environment(name, host.platform, group.plan.python, None, hosts, builds, (), (), ())


def why_apart(inputs: LockInputs, environment: Environment, every: Sequence[Environment]) -> list[str]:
    """Return, for each other environment, a sentence on why it does not serve this one's hosts."""
    request, lines = inputs.project.spec.request, []
    for other in (each for each in every if each is not environment):
        if (other.platform, other.uses_gpu) != (environment.platform, environment.uses_gpu):
            lines.append(f"{other.name}'s build is for {'a GPU' if other.uses_gpu else 'the CPU'} on {other.platform}.")
            continue
        for name, host in environment.hosts.items():
            target, accept = inputs.targets.get(name, host), inputs.project.spec.accept
            judgement = judge_locked(inputs.matrix, other, target, request.asked, accept=accept)
            if not judgement.acceptable(request.allow):
                builds = " and ".join(map(str, other.builds))
                lines.append(f"{name} cannot use {builds}, which {other.name} has. {judgement.objections[0].message}")
                break
        else:
            lines.append(f"{other.name}'s build would serve it too; `envbuild lock --upgrade` plans afresh.")
    return lines


def what_sharing_costs(inputs: LockInputs, every: Sequence[Environment]) -> list[str]:
    """Return a sentence for each newer release that some target would get if it shared no environment."""
    request, newer = inputs.project.spec.request, {}
    for environment in every:
        first = environment.builds[0]
        later = replace(
            request, frameworks=(request.frameworks[0].narrowed(f">{first.version}"), *request.frameworks[1:])
        )
        for name in environment.hosts.keys() & inputs.targets.keys():
            if plan := resolve(inputs.matrix, later, inputs.targets[name]):
                newer[name] = f"{first.framework} {plan.choices[0].build.version}"
    return [
        f"{release} would serve {', '.join(sorted(name for name in newer if newer[name] == release))}, "
        "at the price of more images, mixed releases or a new lock."
        for release in sorted(set(newer.values()))
    ]
