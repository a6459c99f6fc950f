"""Makes a new lock: a plan for each host, steered by the packages, and then exact files."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from envbuild.compat.advice import describe_avoided
from envbuild.compat.fleet import Group, cover
from envbuild.compat.request import Request
from envbuild.compat.resolve import Plan, avoided, shared_pythons
from envbuild.errors import NoBuildError
from envbuild.host.types import Host
from envbuild.locking.access import naming_refusals, require_logins
from envbuild.locking.behind import far_behind
from envbuild.locking.environment import RATTLER_AND_UV, Packages, solver_for
from envbuild.locking.exact import lock_exactly, no_packages, packages_of
from envbuild.locking.groups import mention_assumed_drivers, plan_groups, request_after
from envbuild.locking.inputs import LockInputs
from envbuild.locking.listed import Listings
from envbuild.locking.mending import Mender
from envbuild.locking.overridden import describe_overridden, refuse_contradictions
from envbuild.locking.solvers import Solvers, UnreadableSourceError
from envbuild.locking.steering import steer
from envbuild.locking.vendors import require_pages
from envbuild.project.fit import earlier_choice
from envbuild.project.lock import Environment, Lock, requested
from envbuild.project.lockfile import FORMAT
from envbuild.versions import minor

_OLDER_PYTHONS, _OLDER_RELEASES = 2, 6


def new_lock(
    inputs: LockInputs, hosts: Mapping[str, Host], old: Lock | None, solvers: Solvers = RATTLER_AND_UV
) -> Lock:
    """Lock the project for these hosts, keeping the releases and versions of `old` wherever they still fit."""
    spec = inputs.project.spec
    refuse_contradictions(spec)
    mention_assumed_drivers(inputs)
    # What was chosen for another date is no guide.
    kept = old if old and old.request.get("exclude_newer") == requested(spec).get("exclude_newer") else None
    request = request_after(inputs, kept)
    groups = plan_groups(inputs, hosts, kept, request)
    require_logins(inputs.network, spec.indexes, inputs.progress)
    packages = packages_of(inputs, kept, hosts.values())
    listings, environments = Listings(inputs.network), []
    for group in groups:
        name, host = next(iter(group.hosts.items()))
        before = kept.environments if kept else ()
        earlier = next((env for env in before if name in env.hosts), before[0] if before else None)
        for line in describe_avoided(avoided(inputs.matrix, request, host, group.plan)):
            inputs.progress.note(f"Avoiding {line}")
        solve = partial(_lock_as_wished, inputs, solvers, packages, earlier)
        with naming_refusals(inputs.network):
            locked = Mender(inputs, listings, solve, earlier).lock(request, group)
        for line in dict.fromkeys(line for each in locked for line in far_behind(inputs, listings, each, earlier)):
            inputs.progress.note(f"Warning: {line}")
        environments += locked
    for environment in environments:
        _mention_unjudged(inputs, environment)
        for line in describe_overridden(spec, inputs.matrix, environment):
            inputs.progress.note(f"Warning: {line}")
    for name in sorted(spec.build.keys() - {wheel.name for each in environments for wheel in each.sources}):
        is_there = any(wheel.name == name for each in environments for wheel in each.wheels)
        cause = "is not built from source" if is_there else "is not among the packages"
        inputs.progress.note(f"Warning: {name} {cause}, so its variables under `build` do nothing.")
    return Lock(requested(spec), tuple(environments), old.base_images if old else (), FORMAT)


@dataclass(frozen=True)
class _Job:
    inputs: LockInputs
    solvers: Solvers
    packages: Packages
    earlier: Environment | None
    # The project's, with what has been learned of its packages.
    request: Request


def _lock_as_wished(
    inputs: LockInputs,
    solvers: Solvers,
    packages: Packages,
    earlier: Environment | None,
    request: Request,
    group: Group,
) -> list[Environment]:
    """Lock a group, and give up a build that a package only prefers if the packages have no solution with it."""
    job = _Job(inputs, solvers, packages, earlier, request)
    try:
        return _lock_group(job, group)
    except NoBuildError:
        job = replace(job, request=request.indifferent())
        groups = cover(inputs.matrix, job.request, group.hosts) if job.request != request else None
        if not groups or groups == [group]:
            raise
    inputs.progress.note("The packages have no solution with the preferred build, so the others are tried.")
    return [environment for each in groups for environment in _lock_group(job, each)]


def _together(job: _Job, group: Group) -> tuple[Plan, Environment | None]:
    """Step the last framework down until the frameworks' own dependencies, such as NCCL or protobuf, agree.

    With the plan comes its environment, without the user's packages, if that had to be locked to find out.
    """
    inputs, request, tried = job.inputs, job.request, group.plan
    for _ in range(_OLDER_RELEASES if len(tried.choices) > 1 else 0):
        try:
            locked = _lock_plan(replace(job, packages=no_packages(inputs)), tried, group.hosts, other_pythons=False)
        except NoBuildError:
            *first, last = request.frameworks
            last = last.narrowed(f"<{minor(tried.choices[-1].build.version)}")
            older = cover(inputs.matrix, replace(request, frameworks=(*first, last)), group.hosts)
            if older is None or len(older) > 1:
                break
            tried = older[0].plan
        else:
            _mention_change(inputs, "The frameworks' own dependencies", tried, group.plan)
            return tried, locked
    return group.plan, None


def _mention_change(inputs: LockInputs, who: str, plan: Plan, before: Plan) -> None:
    for new, old in zip(plan.choices, before.choices, strict=True):
        if new.build.version != old.build.version:
            what = f"{new.build.framework} {new.build.version}"
            inputs.progress.note(f"{who} call for {what} instead of {old.build.version}.")


def _lock_group(job: _Job, group: Group) -> list[Environment]:
    """Lock one environment for a group, or several if the packages steer its hosts to different builds."""
    inputs, packages, earlier = job.inputs, job.packages, job.earlier
    plan, bare = _together(job, group)
    if bare and packages == no_packages(inputs):
        return [bare]
    if not (packages.wheels or packages.snapshots):
        return [_lock_plan(job, plan, group.hosts)]
    if earlier and set(earlier_choice(earlier).builds) == {choice.build.key for choice in plan.choices}:
        # A locked release is left only for a package that cannot be had with it.
        with suppress(NoBuildError):
            return [_lock_plan(job, plan, group.hosts, other_pythons=False)]
    steered = _steered(job, Group(plan, group.hosts))
    for each in steered:
        _mention_change(inputs, "The packages", each.plan, plan)
    return [_lock_plan(job, each.plan, each.hosts) for each in steered]


def _steered(job: _Job, group: Group) -> list[Group]:
    """Plan the newest release that the packages accept and every host has a build of; failing that, host by host."""
    inputs, packages = job.inputs, job.packages
    matrix, request, hosts = inputs.matrix, job.request, list(group.hosts.values())
    solver = solver_for(hosts, group.plan.python, packages, inputs.network, job.solvers.wheels)

    def ask(request: Request, host: Host, *company: Host) -> Plan:
        with inputs.progress.step("Asking the packages which release they accept"):
            return steer(matrix, request, host, group.plan, packages.wheels, solver, company, packages.accept)

    def held(plan: Plan, operator: str) -> Request:
        pairs = zip(request.frameworks, plan.choices, strict=True)
        return replace(request, frameworks=tuple(w.narrowed(f"{operator}{c.build.version}") for w, c in pairs))

    if len(hosts) == 1:
        return [Group(ask(request, hosts[0]), group.hosts)]
    # Newer releases were passed over because they take more environments.
    shared = ask(held(group.plan, "<="), *hosts)
    alike: dict[object, Group] = {}
    for name, host in group.hosts.items():
        plan = ask(request, host) if shared is group.plan else shared
        key = (plan.python, *(choice.build.version for choice in plan.choices))
        alike[key] = Group(plan, {**(alike[key].hosts if key in alike else {}), name: host})
    covers = (cover(matrix, replace(held(g.plan, "=="), python=g.plan.python), g.hosts) for g in alike.values())
    found = [each or [] for each in covers]
    return [each for groups in found for each in groups] if all(found) else [group]


def _lock_plan(job: _Job, plan: Plan, hosts: Mapping[str, Host], other_pythons: bool = True) -> Environment:
    """Lock a plan, trying older Pythons where the packages need one and the user has asked for none."""
    inputs, builds = job.inputs, [choice.build for choice in plan.choices]
    pages = [build.page.replace("{package}", build.package) for build in builds if build.page]
    require_pages(inputs, pages, next(iter(hosts.values())))
    older = sorted((python for python in shared_pythons(plan.choices) if python < plan.python), reverse=True)
    failures = []
    for python in [plan.python, *(older[:_OLDER_PYTHONS] if other_pythons and not inputs.project.spec.python else [])]:
        try:
            return lock_exactly(inputs, job.solvers, job.packages, replace(plan, python=python), hosts, job.earlier)
        except NoBuildError as error:
            # Another Python has the same compilers, and would only install the framework again for the same setup.py.
            if error.code in ("no-toolchain", "source-package") and not isinstance(error, UnreadableSourceError):
                raise
            failures.append(error)
            inputs.progress.note(f"  no solution with Python {python}")
    raise failures[0]


def _mention_unjudged(inputs: LockInputs, environment: Environment) -> None:
    chosen = {build.framework for build in environment.builds}
    for framework in inputs.matrix.frameworks.values():
        for wheel in environment.wheels:
            if framework.name not in chosen and wheel.name in framework.rivals:
                inputs.progress.note(
                    f"Warning: a package brings in {wheel.name} {wheel.version}, which is not tested by training. "
                    f"Add {framework.name} to the frameworks if you use it."
                )
