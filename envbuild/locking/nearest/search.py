"""Goes through the builds that serve the hosts, closest first, until one can be had and has a solution."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count, groupby
from urllib.parse import urlsplit

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.compat.nearest import Landing, landings, least_changed, why_not_as_written
from envbuild.compat.request import Request, Wanted
from envbuild.errors import EnvbuildError, InputError, NoBuildError, OutsideError
from envbuild.host.types import Host
from envbuild.locking.build_tools import NvccUnreachableError, UncompilableError, has_nvcc, require_archives
from envbuild.locking.clauses import clauses_in
from envbuild.locking.environment import RATTLER_AND_UV
from envbuild.locking.exact import packages_of
from envbuild.locking.inputs import LockInputs
from envbuild.locking.mending import ClashError
from envbuild.locking.nearest.metadata import Metadata, metadata_of
from envbuild.locking.nearest.moves import following_frameworks, request_moves, with_limits, with_request, with_versions
from envbuild.locking.nearest.releases import Catalog
from envbuild.locking.nearest.repinning import Repinner
from envbuild.locking.nearest.trials import Failure, Trials, target_of, with_project
from envbuild.locking.relock import new_lock
from envbuild.locking.solvers import PackageConflictError, Solvers, WheelTarget
from envbuild.locking.toolchain import NoNvccError
from envbuild.locking.vendors import unreachable
from envbuild.network.reach import why_unreachable
from envbuild.project.fit import earlier_choice
from envbuild.project.folder import Project
from envbuild.project.lock import Lock, Wheel
from envbuild.project.pins import Move, Pin, RuledOut, pins_of
from envbuild.project.spec import Spec
from envbuild.project.values import package_name
from envbuild.versions import minor, satisfiable

# How often the pins are fitted to another build before giving up, and how many Pythons each build is tried with.
_ATTEMPTS, _PYTHONS = 6, 2
# How often one build is locked again for what a failure has taught.
_LESSONS = 12


@dataclass(frozen=True)
class Nearest:
    """A project as `--nearest` has changed it, its lock, and the changes. Nothing of it is saved yet."""

    project: Project
    lock: Lock
    moved: tuple[Move, ...] = ()


def lock_nearest(
    inputs: LockInputs, hosts: Mapping[str, Host], old: Lock | None, solvers: Solvers = RATTLER_AND_UV
) -> Nearest:
    """Lock the project as it is, or failing that with the fewest and smallest moves of its pins."""
    trials = Trials(inputs, solvers)
    try:
        return Nearest(inputs.project, _buildable_lock(inputs, hosts, old, trials.solvers))
    except (NoBuildError, NoNvccError, OutsideError) as error:
        is_absent = isinstance(error, PackageConflictError) and error.missing
        if is_absent or (isinstance(error, OutsideError) and error.code != "vendor-unreachable"):
            raise
        refusal = error
    return _Search(inputs, hosts, old, trials, Catalog(inputs.network)).run(refusal)


def _buildable_lock(inputs: LockInputs, hosts: Mapping[str, Host], old: Lock | None, solvers: Solvers) -> Lock:
    lock = new_lock(inputs, hosts, old, solvers)
    for environment in lock.environments:
        require_archives(environment, inputs.network)
    return lock


@dataclass
class _Search:
    inputs: LockInputs
    hosts: Mapping[str, Host]
    old: Lock | None
    trials: Trials
    catalog: Catalog
    # Of the git and local packages, as far as it is known.
    metadata: list[Metadata] = field(default_factory=list)
    has_unread: bool = False
    # Why a package's CUDA code could not be compiled, once that has happened.
    uncompilable: UncompilableError | None = None
    lacking_archives: NvccUnreachableError | None = None
    # By a vendor's site, the error if it does not answer.
    outages: dict[str, OutsideError | None] = field(default_factory=dict)
    # Why each build that was closer has been passed over.
    passed: dict[str, str] = field(default_factory=dict)

    @property
    def spec(self) -> Spec:
        return self.inputs.project.spec

    def run(self, refusal: EnvbuildError) -> Nearest:
        snapshots = packages_of(self.inputs, self.old, self.hosts.values()).snapshots
        read = [metadata_of(each, self.inputs.network) for each in snapshots]
        self.metadata, self.has_unread = list(filter(None, read)), None in read
        self.uncompilable = refusal if isinstance(refusal, UncompilableError) else None
        self.lacking_archives = refusal if isinstance(refusal, NvccUnreachableError) else None
        failures: list[tuple[Landing, NoBuildError]] = []
        for landing in self._obtainable():
            if any(_rules_out(error, tried, landing, self.inputs) for tried, error in failures):
                continue
            try:
                return self._lock(landing)
            except UncompilableError as error:
                self.uncompilable = error
            except NvccUnreachableError as error:
                self.lacking_archives = error
            except NoBuildError as error:
                failures.append((landing, error))
                self.passed.setdefault(str(landing), f"The packages have no solution beside {landing}.")
                if len(failures) == _ATTEMPTS or (isinstance(error, PackageConflictError) and error.missing):
                    break
        raise self._dead_end(refusal, failures)

    def _inner(self, target: WheelTarget) -> list[tuple[str, Pin]]:
        """Return what the git and local packages require of the indexes, each with the package that does."""
        own = {each.name for each in self.metadata} | {origin.name for origin in self.spec.origins}
        required = ((each.name, text) for each in self.metadata for text in each.required_in(target.markers))
        return [(who, Pin("packages", name, text)) for who, text in required if (name := package_name(text)) not in own]

    def _flattened(self, spec: Spec, target: WheelTarget) -> Spec:
        """Return the spec with the requirements of its git and local packages in place of those."""
        wheels = {name for each in spec.frameworks for name in self.inputs.matrix.frameworks[each.name].wheels}
        inner = (pin.text for _, pin in self._inner(target) if pin.name not in wheels)
        return replace(spec, packages=tuple(dict.fromkeys((*spec.requirements, *inner))))

    def _request(self) -> Request:
        """Return the project's request, with each framework held to what any of its pins say."""
        matrix, host = self.inputs.matrix, next(iter(self.hosts.values()))
        target = WheelTarget(self.spec.python or matrix.preferred_python, host.platform, host.glibc)
        pins = [*pins_of(self.spec, matrix), *(pin for _, pin in self._inner(target))]

        def held(wanted: Wanted) -> Wanted:
            for pin in (each for each in pins if each.name in matrix.frameworks[wanted.name].wheels):
                narrower = wanted.narrowed(re.sub(r"\+[^,]*", "", pin.limits))
                wanted = narrower if satisfiable(narrower.specifier) else wanted
            return wanted

        request = replace(self._flattened(self.spec, target).request, ties=self.spec.request.ties)
        return replace(request, frameworks=tuple(map(held, request.frameworks)))

    def _obtainable(self) -> Iterator[Landing]:
        """Yield the landings whose builds can be had, closest first."""
        tries: Counter[object] = Counter()
        every = landings(self.inputs.matrix, self._request(), self.hosts)
        for _, alike in groupby(every, key=lambda landing: landing.releases):
            reachable = filter(self._answers, alike)
            for landing in reachable if self.spec.python else sorted(reachable, key=self._lacking_wheels):
                tries[key := frozenset((build.key[:2], build.source) for build in landing.builds)] += 1
                if tries[key] > _PYTHONS * 2 or self._lacks_nvcc(landing) or not self._has_a_solution_alone(landing):
                    continue
                tries[key] += 1
                yield landing

    def _lacks_nvcc(self, landing: Landing) -> bool:
        matrix = self.inputs.matrix
        for cuda, platform in ((build.cuda, build.platform) for build in landing.builds if build.cuda):
            error = self.lacking_archives or (None if has_nvcc(matrix, cuda, platform) else self.uncompilable)
            if error and cuda not in matrix.compilers.nvcc_for:
                self.passed.setdefault("nvcc", error.message)
                return True
        return False

    def _answers(self, landing: Landing) -> bool:
        network = self.inputs.network
        for build in () if network.offline else landing.builds:
            if build.page:
                address = network.mirrored(page := build.page.replace("{package}", build.package))
                if (site := urlsplit(address).hostname or address) not in self.outages:
                    cause = why_unreachable(address, network)
                    self.outages[site] = unreachable(page, address, cause) if cause else None
                if self.outages[site]:
                    self.passed.setdefault(site, f"{build} is on {site}, which cannot be reached.")
                    return False
        return True

    def _lacking_wheels(self, landing: Landing) -> int:
        spec = self._flattened(self.spec, target_of(landing.groups[0]))
        return Repinner(self.trials, self.catalog, spec, landing.groups, True).count_lacking_wheels()

    def _has_a_solution_alone(self, landing: Landing) -> bool:
        bare = replace(with_request(self.spec, landing.request), packages=(), conda=(), constraints=(), overrides=())
        with self.inputs.progress.step(f"Trying {landing} with Python {landing.python}"):
            solved = self.trials.solve(bare, landing.groups)
        if isinstance(solved, Failure):
            self.passed.setdefault(str(landing), f"{landing} cannot be had with what it depends on.")
        return not isinstance(solved, Failure)

    def _lock(self, landing: Landing) -> Nearest:
        """Fit the pins to a landing, and lock the project with them."""
        clashes: dict[Wheel, str] = {}
        lessons = count()
        while True:
            spec, moved = self._moved_to(landing, clashes)
            project = self.inputs.project.saying(spec, self.inputs.matrix)
            inputs = with_project(self.inputs, project, self.inputs.progress)
            try:
                return Nearest(project, _buildable_lock(inputs, self.hosts, self.old, self.trials.solvers), moved)
            except PackageConflictError as conflict:
                if next(lessons) == _LESSONS or not (self.has_unread and self._learn(conflict)):
                    raise
            except ClashError as error:
                is_fixed = any(wheel.url or wheel.origin or wheel in clashes for wheel in error.clashes)
                if next(lessons) == _LESSONS or is_fixed:
                    raise
                clashes |= error.clashes

    def _ruled_out(self, clashes: Mapping[Wheel, str], target: WheelTarget) -> dict[str, RuledOut]:
        """Return the releases of each package that are no better than a wheel of it which clashes with the build."""
        found: dict[str, RuledOut] = {}
        for wheel, cause in clashes.items():
            own = Version(Version(wheel.version).public)
            older = (e.version for e in self.catalog.wheels(wheel.name, target) if not e.is_pure)
            versions = {str(own), *(each for each in older if Version(each) < own)}
            earlier = found.get(wheel.name, RuledOut(frozenset(), cause))
            found[wheel.name] = replace(earlier, versions=earlier.versions | versions)
        return found

    def _moved_to(self, landing: Landing, clashes: Mapping[Wheel, str]) -> tuple[Spec, tuple[Move, ...]]:
        matrix, groups = self.inputs.matrix, landing.groups
        target, following = target_of(groups[0]), following_frameworks(matrix, landing)
        placed = with_request(with_versions(matrix, self.spec, following, ())[0], landing.request)
        has_new_python = not self.spec.python or minor(self.spec.python) != minor(landing.python)
        with self.inputs.progress.step("Finding the pins that can stay"):
            flat, ruled_out = self._flattened(placed, target), self._ruled_out(clashes, target)
            repinner = Repinner(self.trials, self.catalog, flat, groups, has_new_python, ruled_out)
            try:
                repinned = repinner.fit()
            except InputError as error:
                # Only beside conda-forge's own framework can a package that depends on it come from there.
                if error.code != "second-framework":
                    raise
                raise NoBuildError(error.code, error.message, error.fix) from error
        spec, pin_moves = with_versions(matrix, self.spec, {**repinned, **following}, self._inner(target))
        spec, limits = with_limits(matrix, spec, repinned, ruled_out)
        earlier = earlier_choice(*self.old.environments) if self.old else None
        spec = with_request(spec, least_changed(matrix, spec.request, landing, earlier))
        return spec, (*request_moves(matrix, self.spec, spec, landing, self._reasons(landing)), *pin_moves, *limits)

    def _learn(self, conflict: PackageConflictError) -> bool:
        """Learn from a solver's words what an unread package requires. Return whether any of it is new."""
        # uv says so of a package that is a file.
        files = set(re.findall(r"only ([\w.-]+)(?:\[[^]]*\])?==\S+ is available", " ".join(conflict.message.split())))
        found = (Metadata(c.who, (c.name + c.limits,)) for c in clauses_in(conflict) if c.who in files)
        new = [each for each in dict.fromkeys(found) if each not in self.metadata]
        self.metadata += new
        return bool(new)

    def _reasons(self, landing: Landing) -> dict[str, str]:
        """Return, for each framework, why neither the release that it was written for nor a closer one is taken."""
        request = self._request()
        passed = [reason for what, reason in self.passed.items() if what != str(landing)][:3]
        causes = {w.name: why_not_as_written(self.inputs.matrix, request, w, self.hosts) for w in request.frameworks}
        return {name: " ".join(filter(None, (cause, *passed))) for name, cause in causes.items()}

    def _dead_end(self, refusal: EnvbuildError, failures: list[tuple[Landing, NoBuildError]]) -> EnvbuildError:
        outage = next(filter(None, self.outages.values()), None)
        if not failures and outage and refusal.code != outage.code:
            outage.message = f"{refusal.message}\n{' '.join(self.passed.values())} {outage.message}"
            return outage
        if not failures:
            why = " ".join(list(self.passed.values())[:3]) or "No other release has a build that fits."
            refusal.message += f"\n--nearest has found nothing to move to. {why}"
            return refusal
        landing, error = failures[0]
        lead = f"--nearest has tried {landing} with Python {landing.python}, with every pin free to move"
        more = f", and {len(failures) - 1} more" * (len(failures) > 1)
        return NoBuildError(error.code, f"{lead}{more}. {error.message}", error.fix)


def _rules_out(error: NoBuildError, tried: Landing, landing: Landing, inputs: LockInputs) -> bool:
    """Tell whether a conflict names releases of a framework that a package needs, and a landing has none."""
    for framework, release in landing.releases.items():
        wheels = inputs.matrix.frameworks[framework].wheels
        needed = [SpecifierSet(each.limits) for each in clauses_in(error) if each.name in wheels]
        unmet = [limits for limits in needed if tried.releases[framework] not in limits]
        if unmet and not any(release in limits for limits in unmet):
            return True
    return False
