"""Keeps every pin that has a solution beside the new builds, and moves each other one to its closest version."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import and_

from packaging.specifiers import SpecifierSet

from envbuild.compat.closeness import numbers, version_distance
from envbuild.compat.fleet import Group
from envbuild.compat.nearest import fitting_release
from envbuild.compat.packages import listed
from envbuild.errors import NoBuildError
from envbuild.locking.clauses import clauses_in
from envbuild.locking.conda import python_packages
from envbuild.locking.nearest.releases import Catalog, Release
from envbuild.locking.nearest.trials import Failure, Trials, target_of
from envbuild.locking.solvers import PackageConflictError, UnreadableSourceError
from envbuild.project.lock import Environment
from envbuild.project.pins import Pin, Repinned, RuledOut, pins_of, rewritten
from envbuild.project.spec import Spec
from envbuild.project.values import conda_name
from envbuild.versions import minor

# By a package's name, the limits that stand in for its pins in a trial. Empty ones allow any version.
Limits = Mapping[str, str]


@dataclass
class Repinner:
    """Fits the pins of a spec, whose frameworks and Python are settled, to its builds."""

    trials: Trials
    catalog: Catalog
    spec: Spec
    groups: Sequence[Group]
    # Whether the Python is another than the project's own, whose authors may have compiled what has no wheel for it.
    has_new_python: bool
    ruled_out: Mapping[str, RuledOut] = field(default_factory=dict)
    # The packages that would be compiled for a Python which their source never knew, and so must have a wheel.
    _ready: set[str] = field(default_factory=set)
    _moves: dict[str, Repinned] = field(default_factory=dict)
    _tried: dict[object, list[Environment] | Failure] = field(default_factory=dict)

    @cached_property
    def pins(self) -> dict[str, list[Pin]]:
        """The pins that count for these builds, by package."""
        found: dict[str, list[Pin]] = {}
        for pin in pins_of(self.spec, self.trials.inputs.matrix):
            if any(pin.holds_in(target_of(group).markers) for group in self.groups):
                found.setdefault(pin.name, []).append(pin)
        frameworks = [self.trials.inputs.matrix.frameworks[each.name] for each in self.spec.frameworks]
        overridden = {name for name, pins in found.items() if any(pin.key == "overrides" for pin in pins)}
        return {
            name: [pin for pin in pins if pin.key != "packages" or name not in overridden]
            for name, pins in found.items()
            if not any(name in (each.name, *each.wheels) for each in frameworks)
        }

    def fit(self) -> dict[str, Repinned]:
        """Return the packages that have to move, or raise why no versions of them have a solution."""
        self._fetch()
        self._moves = {name: move for name in self.pins if (move := self._foreseen(name))}
        environments = self._settle()
        while strangers := self._strangers(environments):
            before = dict(self._moves)
            self._ready |= strangers
            try:
                environments = self._settle()
            except NoBuildError:
                # No version has a wheel, so the source is all that there is.
                self._ready -= strangers
                self._moves = before
                break
        for name, barred in self.ruled_out.items():
            if version := _version_in(environments, name, self):
                self._moves[name] = Repinned(version, barred.reason)
        return {name: move for name, move in self._moves.items() if _version_in(environments, name, self)}

    def count_lacking_wheels(self) -> int:
        """Return how many of the pinned packages have wheels or conda builds, but none for this Python."""
        self._fetch()
        return sum(
            bool(inside) and all(each.is_for_others for each in inside) for inside in map(self._inside, self.pins)
        )

    def _fetch(self) -> None:
        self.catalog.fetch(name for name, pins in self.pins.items() if all(pin.key != "conda" for pin in pins))

    def _foreseen(self, name: str) -> Repinned | None:
        """Return the move that the matrices or the list of a package's files call for, with no solver asked."""
        matrix, pins = self.trials.inputs.matrix, self.pins[name]
        is_conda, limits = any(pin.key == "conda" for pin in pins), _joint(pins)
        if not is_conda and name in matrix.extensions and limits is not None:
            found = None if name in self.spec.accept else fitting_release(matrix, name, limits, self.groups)
            return found and Repinned(str(found[0]), found[1])
        inside = self._inside(name)
        if not (inside or (is_conda and self._releases(name))) or not all(each.is_for_others for each in inside):
            return None
        if not (is_conda or self.has_new_python) or not (closest := next(iter(self._others(name)), None)):
            return None
        self._ready |= set() if is_conda else {name}
        python = f" for Python {minor(self.groups[0].plan.python)}" * bool(inside)
        cause = f"conda-forge has no build of it{python}." if is_conda else f"It has no wheel{python}."
        return Repinned(closest, cause)

    def _settle(self) -> list[Environment]:
        """Free the pins that the solvers blame until there is a solution, and then put each back or move it."""
        limits = {name: f"=={move.version}" for name, move in self._moves.items()}
        held, freed = dict(limits), list[str]()
        while isinstance(solved := self._try(limits), Failure):
            rest = [name for name in self.pins if name not in freed]
            is_absent = isinstance(solved.error, PackageConflictError) and solved.error.missing
            if is_absent or not rest:
                raise solved.error
            freed += [name for name in rest if any(pin.names & solved.names for pin in self.pins[name])] or rest
            limits |= dict.fromkeys(freed, "")
        stuck: dict[str, Failure] = {}

        def put_back(names: Sequence[str]) -> None:
            nonlocal limits, solved
            again = {name: limit for name, limit in limits.items() if name not in names}
            again |= {name: held[name] for name in names if name in held}
            if not isinstance(outcome := self._try(again), Failure):
                limits, solved = again, outcome
            elif len(names) == 1:
                stuck[names[0]] = outcome
            else:
                put_back(names[: len(names) // 2])
                put_back(names[len(names) // 2 :])

        if freed:
            put_back([name for name in self.pins if name in freed])
        for name, failure in stuck.items():
            version, solved = self._closest(name, limits, solved)
            limits[name] = f"=={version}"
            reason = self._moves[name].reason if name in self._moves else self._reason(name, failure)
            self._moves[name] = Repinned(version, reason)
        return solved

    def _closest(self, name: str, limits: Limits, free: list[Environment]) -> tuple[str, list[Environment]]:
        """Return the closest version that has a solution, and that solution. `free` is one with any version allowed."""
        start, others = self._start(name), self._others(name)
        best = _version_in(free, name, self) or start, free
        for is_later in (True, False):
            side = [each for each in others if (numbers(each) >= numbers(start)) == is_later]
            closer = [each for each in side if version_distance(each, start) < version_distance(best[0], start)]
            best = self._first_with_a_solution(name, closer, limits) or best
        return best

    def _first_with_a_solution(
        self, name: str, versions: Sequence[str], limits: Limits
    ) -> tuple[str, list[Environment]] | None:
        """Bisect versions that lie to one side of a pin. A range has a solution if any version in it has."""
        low, high, best = 0, len(versions) - 1, None
        # The very next version is the likeliest, and after it that there is none.
        guesses = [high, 0]
        while low <= high:
            middle = max(low, guesses.pop()) if guesses and not best else (low + high) // 2
            first, last = sorted((versions[low], versions[middle]), key=numbers)
            solved = self._try({**limits, name: f"=={first}" if first == last else f">={first},<={last}"})
            if isinstance(solved, Failure):
                low = middle + 1
                continue
            version = _version_in(solved, name, self) or versions[middle]
            best, high = (version, solved), min(middle, versions.index(version) if version in versions else middle) - 1
        return best

    def _try(self, limits: Limits) -> list[Environment] | Failure:
        changes = [(pin, pin.limited_to(limit)) for name, limit in limits.items() for pin in self.pins[name]]
        spec = rewritten(self.spec, changes)
        barred = (name + ",".join(f"!={v}" for v in sorted(each.versions)) for name, each in self.ruled_out.items())
        spec = replace(spec, constraints=(*spec.constraints, *barred, *self._without_previews(limits)))
        # A version that is searched for is never one to compile, if the package has wheels at all.
        searched = {name for name in limits if self._has_wheels(name)}
        ready = tuple(sorted(self._ready | searched))
        if (key := (frozenset(limits.items()), ready)) not in self._tried:
            changed = [name + limit if limit else f"any {name}" for name, limit in limits.items()]
            what = listed(changed) if changed else "the pins as they are"
            self.trials.inputs.progress.detail(f"trial {len(self._tried) + 1}: {what}")
            self._tried[key] = self.trials.solve(spec, self.groups, ready)
        return self._tried[key]

    def _without_previews(self, limits: Limits) -> Iterator[str]:
        """Yield constraints that keep pre-releases out of a search, since uv takes one where nothing else will do."""
        for name in (name for name, limit in limits.items() if not limit.startswith("==")):
            if all(pin.key != "conda" for pin in self.pins[name]):
                inside = self._inside(name)
                unfit = [f"!={e.version}" for e in self._releases(name) if not e.is_offered and e not in inside]
                yield from [name + ",".join(unfit)] * bool(unfit)

    def _has_wheels(self, name: str) -> bool:
        if name in self.trials.inputs.matrix.extensions or any(pin.key == "conda" for pin in self.pins[name]):
            return False
        inside = self._inside(name)
        return any(each.is_ready for each in inside) or name in self._ready

    def _releases(self, name: str, spec: str | None = None) -> list[Release]:
        """Return a package's releases, as all the groups see them together."""
        conda = next((pin for pin in self.pins.get(name, ()) if pin.key == "conda"), None)
        targets = list(map(target_of, self.groups))
        lists = [
            self.catalog.conda(spec or conda_name(conda.text), t) if conda else self.catalog.wheels(name, t)
            for t in targets
        ]
        lacking = {each.version for releases in lists for each in releases if each.is_for_others}
        return [replace(e, is_ready=False, is_for_others=True) if e.version in lacking else e for e in lists[0]]

    def _inside(self, name: str) -> list[Release]:
        """Return the releases that a package's pins allow."""
        if conda := next((pin for pin in self.pins[name] if pin.key == "conda"), None):
            return self._releases(name, conda.text)
        limits = _joint(self.pins[name]) or SpecifierSet()
        return [each for each in self._releases(name) if limits.contains(each.version, prereleases=True)]

    def _start(self, name: str) -> str:
        """Return the version that distances are measured from: the newest that the pins allow, or that they name."""
        inside = self._inside(name)
        return inside[-1].version if inside else ".".join(map(str, numbers(self.pins[name][0].limits)))

    def _others(self, name: str) -> list[str]:
        """Return the versions that a package can move to, closest first."""
        inside, start = self._inside(name), self._start(name)
        is_source = name in self.trials.inputs.matrix.extensions or not (
            self._has_wheels(name) or any(each.is_for_others for each in inside)
        )
        usable = (
            e for e in self._releases(name) if e.is_offered and (e.is_ready or (is_source and not e.is_for_others))
        )
        return sorted((each.version for each in usable if each not in inside), key=lambda v: version_distance(v, start))

    def _strangers(self, environments: Iterable[Environment]) -> set[str]:
        """Return the packages that would be compiled though their release has wheels, for other Pythons only."""
        sources = {w.name: w.version for each in environments for w in each.sources if not (w.url or w.origin)}
        names = (
            sources.keys() - self.trials.inputs.matrix.extensions.keys() - self._ready if self.has_new_python else ()
        )
        self.catalog.fetch(names)
        return {n for n in names if any(e.version == sources[n] and e.is_for_others for e in self._releases(n))}

    def _reason(self, name: str, failure: Failure) -> str:
        error, python = failure.error, minor(self.groups[0].plan.python)
        if isinstance(error, UnreadableSourceError):
            return "It needs a source that cannot be read."
        if not (isinstance(error, PackageConflictError) or error.code == "conda-conflict"):
            return error.message
        if lacking := sorted(self._ready & failure.names - {name}):
            return f"It needs a release of {lacking[0]} that has no wheel for Python {python}."
        if clause := next((each for each in clauses_in(error) if name in (each.who, each.name)), None):
            return f"{clause}."
        builds = " and ".join(f"{each.build.framework} {each.build.version}" for each in self.groups[0].plan.choices)
        return f"It has no solution beside {builds}, Python {python} and the other pins."


def _joint(pins: Iterable[Pin]) -> SpecifierSet | None:
    """Return the versions that all these pins allow, whatever variant they name, or None if only conda can tell."""
    specifiers = [pin.specifier for pin in pins]
    if None in specifiers:
        return None
    joint = reduce(and_, filter(None, specifiers), SpecifierSet())
    return SpecifierSet(re.sub(r"\+[^,]*", "", str(joint)))


def _version_in(environments: Iterable[Environment], name: str, repinner: Repinner) -> str | None:
    """Return the version of a package that has been solved, less its variant, or None if nothing brings it."""
    wheel_names = repinner.trials.inputs.matrix.wheel_names
    for environment in environments:
        found = {each.name: each.version for each in environment.conda}
        found |= {name: each.version for name, each in python_packages(environment.conda, wheel_names).items()}
        found |= {each.name: each.version for each in environment.wheels}
        if name in found:
            return found[name].partition("+")[0]
    return None
