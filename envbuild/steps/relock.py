"""Makes a new lock: a plan for each host, steered by the packages, and then exact files."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from envbuild import home
from envbuild.backends.conda import CondaBackend
from envbuild.compat.advice import describe_avoided
from envbuild.compat.fleet import Group, cover
from envbuild.compat.request import Request
from envbuild.compat.resolve import Plan, avoided, shared_pythons
from envbuild.errors import NoBuildError
from envbuild.host.system import this_system
from envbuild.host.types import Host
from envbuild.installers.activation import python_of
from envbuild.locking.environment import Packages, lock_environment, solver_for
from envbuild.locking.snapshots import take
from envbuild.locking.steering import steer
from envbuild.plan.recipe import Recipe
from envbuild.project.fit import earlier_choice
from envbuild.project.lock import Environment, Lock, requested
from envbuild.steps.context import Context
from envbuild.steps.plan import plan_groups
from envbuild.steps.vendors import require_pages
from envbuild.versions import minor

_OLDER_PYTHONS, _OLDER_RELEASES = 2, 6


def new_lock(context: Context, hosts: Mapping[str, Host], old: Lock | None) -> Lock:
    spec = context.project.spec
    groups = plan_groups(context, hosts, old)
    packages = _packages(context, old)
    environments = []
    for group in groups:
        name, host = next(iter(group.hosts.items()))
        before = old.environments if old else ()
        earlier = next((env for env in before if name in env.hosts), before[0] if before else None)
        for line in describe_avoided(avoided(context.matrix, spec.request, host, group.plan)):
            context.progress.note(f"Avoiding {line}")
        environments += _lock_group(context, packages, group, earlier)
    for environment in environments:
        _mention_unjudged(context, environment)
    return Lock(requested(spec), tuple(environments), old.base_images if old else ())


def _packages(context: Context, old: Lock | None) -> Packages:
    spec = context.project.spec
    commits = {wheel.origin: wheel.commit for env in (old.environments if old else ()) for wheel in env.wheels}
    snapshots = []
    for origin in spec.origins:
        with context.progress.step(f"Reading {origin.address}"):
            commit, variables = commits.get(origin.address), context.network.variables()
            snapshots.append(take(origin, context.project.root, commit, context.offline, variables))
    return Packages(spec.requirements, tuple(snapshots), spec.conda)


def _together(context: Context, group: Group, earlier: Environment | None) -> tuple[Plan, Environment | None]:
    """Frameworks that share a CUDA and a cuDNN may still ask for different NCCL or protobuf. The last one gives way.

    With the plan comes its environment, without the user's packages, if that had to be locked to find out.
    """
    request, tried = context.project.spec.request, group.plan
    for _ in range(_OLDER_RELEASES if len(tried.choices) > 1 else 0):
        try:
            locked = _lock_plan(context, Packages(), tried, group.hosts, earlier, other_pythons=False)
        except NoBuildError:
            *first, last = request.frameworks
            last = last.narrowed(f"<{minor(tried.choices[-1].build.version)}")
            older = cover(context.matrix, replace(request, frameworks=(*first, last)), group.hosts)
            if older is None or len(older) > 1:
                break
            tried = older[0].plan
        else:
            _mention_change(context, "The frameworks' own dependencies", tried, group.plan)
            return tried, locked
    return group.plan, None


def _mention_change(context: Context, who: str, plan: Plan, before: Plan) -> None:
    for new, old in zip(plan.choices, before.choices, strict=True):
        if new.build.version != old.build.version:
            what = f"{new.build.framework} {new.build.version}"
            context.progress.note(f"{who} call for {what} instead of {old.build.version}.")


def _lock_group(context: Context, packages: Packages, group: Group, earlier: Environment | None) -> list[Environment]:
    """One environment, unless the packages steer the hosts to different builds."""
    plan, bare = _together(context, group, earlier)
    if bare and packages == Packages():
        return [bare]
    if not (packages.wheels or packages.snapshots):
        return [_lock_plan(context, packages, plan, group.hosts, earlier)]
    if earlier and set(earlier_choice(earlier).builds) == {choice.build.key for choice in plan.choices}:
        # A locked release is left only for a package that cannot be had with it.
        with suppress(NoBuildError):
            return [_lock_plan(context, packages, plan, group.hosts, earlier, other_pythons=False)]
    steered = _steered(context, packages, Group(plan, group.hosts))
    for each in steered:
        _mention_change(context, "The packages", each.plan, plan)
    return [_lock_plan(context, packages, each.plan, each.hosts, earlier) for each in steered]


def _steered(context: Context, packages: Packages, group: Group) -> list[Group]:
    """On the newest release that the packages accept and that every host has a build of; failing that, host by host."""
    matrix, request, hosts = context.matrix, context.project.spec.request, list(group.hosts.values())
    solver = solver_for(hosts, group.plan.python, packages, context.network)

    def ask(request: Request, host: Host, *company: Host) -> Plan:
        with context.progress.step("Asking the packages which release they accept"):
            return steer(matrix, request, host, group.plan, packages.wheels, solver, company)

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


def _lock_plan(
    context: Context,
    packages: Packages,
    plan: Plan,
    hosts: Mapping[str, Host],
    earlier: Environment | None,
    other_pythons: bool = True,
) -> Environment:
    """Where the Python was envbuild's own choice and the packages do not exist for it, an older one is tried."""
    builds = [choice.build for choice in plan.choices]
    pages = [build.page.replace("{package}", build.package) for build in builds if build.page]
    require_pages(context, pages, next(iter(hosts.values())))
    older = sorted((python for python in shared_pythons(plan.choices) if python < plan.python), reverse=True)
    failures = []
    for python in [plan.python, *(older[:_OLDER_PYTHONS] if other_pythons and not context.project.spec.python else [])]:
        try:
            return _lock_exactly(context, packages, replace(plan, python=python), hosts, earlier)
        except NoBuildError as error:
            failures.append(error)
            context.progress.note(f"  no solution with Python {python}")
    raise failures[0]


def _lock_exactly(
    context: Context, packages: Packages, plan: Plan, hosts: Mapping[str, Host], earlier: Environment | None
) -> Environment:
    matrix, request, progress = context.matrix, context.project.spec.request, context.progress

    def lock(wanted: Packages) -> Environment:
        with progress.step(
            f"Locking {' and '.join(str(each.build) for each in plan.choices)} with Python {plan.python}"
        ):
            return lock_environment(matrix, request, wanted, plan, hosts, context.network, progress, earlier)

    try:
        return lock(packages)
    except NoBuildError as error:
        here = next(iter(hosts.values())).platform == this_system().platform
        if error.code != "source-package" or not here or "ModuleNotFoundError" not in error.message:
            raise
    progress.note("A package's setup.py imports what it does not declare, so it is read again beside the framework.")
    bare = lock(Packages(conda=(*packages.conda, "setuptools", "wheel")))
    home.cache_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=home.cache_folder(), ignore_cleanup_errors=True) as folder:
        prefix = Path(folder, "env")
        recipe = Recipe(Lock({}, (bare,)), bare, context.project.spec.env, context.network)
        CondaBackend(Path(folder)).build(recipe, str(prefix), progress)
        return lock(replace(packages, builder=python_of(prefix)))


def _mention_unjudged(context: Context, environment: Environment) -> None:
    chosen = {build.framework for build in environment.builds}
    for framework in context.matrix.frameworks.values():
        for wheel in environment.wheels:
            if framework.name not in chosen and wheel.name in framework.rivals:
                context.progress.note(
                    f"Warning: a package brings in {wheel.name} {wheel.version}, which is neither judged nor tested. "
                    f"Add {framework.name} to the frameworks if you use it."
                )
