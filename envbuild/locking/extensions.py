"""Keeps the wheel solver to the releases and the wheels of known extensions that go with the chosen builds."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.compat.extensions import Offer, Pairing
from envbuild.compat.request import Asked
from envbuild.compat.unbuilt import in_git
from envbuild.errors import NoBuildError
from envbuild.host.types import Host
from envbuild.locking.conda_builds import CondaBuilds
from envbuild.locking.dated_wheels import AsOf
from envbuild.locking.makers import Makers, Solve, Solved
from envbuild.locking.solvers import PackageConflictError, Solution
from envbuild.locking.wheels import WheelSolver
from envbuild.matrix.types import Build, Matrix
from envbuild.project.lock import Wheel


@dataclass(frozen=True)
class Fitter:
    """Knows what the solver does not: an extension's metadata rarely names its CUDA, and often not its framework."""

    matrix: Matrix
    builds: Sequence[Build]
    hosts: Sequence[Host]
    # The packages that the user takes as they come.
    accept: Collection[str] = ()
    # Those that the user has named, and that no address or other index may supply.
    asked: Asked = field(default_factory=dict)
    # Where the framework may be conda-forge's.
    conda: CondaBuilds | None = None
    _makers: Makers = field(default_factory=Makers)
    as_of: AsOf | None = None

    def solve(self, solver: WheelSolver, solve: Solve) -> Solution:
        """Solve, and move each known extension in the answer to the best fit that the other packages allow."""
        solver, settled = self._with_prebuilt(solver, solve)
        solution = solve(solver)
        indexed: dict[Wheel, Wheel] = {}
        while wheel := next(self._known(solver, solution, {*settled, *self.accept}, indexed), None):
            settled.add(wheel.name)
            solver, solution = self._settle(wheel, solver, solution, solve)
        wheels = list(map(self._makers.as_locked, solution.wheels))
        return replace(solution, wheels=wheels, conda=tuple(self.conda.specs if self.conda else ()))

    def _pairing(self, name: str, solver: WheelSolver) -> Pairing | None:
        extension = self.matrix.extensions.get(name)
        build = next(
            (each for each in self.builds if extension and extension.framework in (each.framework, None)), None
        )
        return Pairing(self.matrix, extension, build, self.hosts, solver.target.python) if extension and build else None

    def _with_prebuilt(self, solver: WheelSolver, solve: Solve) -> tuple[WheelSolver, set[str]]:
        """Return a solver that has the makers' or conda-forge's builds of the named packages, and their names.

        This comes before the first solve, which would run their setup.py, or not find them at all.
        """
        waiting: dict[str, tuple[Pairing, list[Offer]]] = {}
        for name, limits in sorted(self.asked.items()):
            pairing = self._pairing(name, solver)
            if not pairing or name in solver.provided:
                continue
            if (offers := pairing.offers(limits)) and offers[0].row:
                waiting[name] = pairing, [offer for offer in offers if offer.row]
            elif _looks_to_conda(pairing, limits):
                waiting[name] = pairing, []
        taken: set[str] = set()
        excluded = solver.excluded
        if waiting:
            # A conflict among the other packages is reported as it is.
            solve(replace(solver, excluded=[*excluded, *waiting]))
        for name, (pairing, offers) in waiting.items():
            alone = replace(solver, excluded=[*excluded, *(waiting.keys() - taken - {name})])
            if offers:
                found = self._take(pairing, offers, alone, solve)
            elif not (found := self._from_conda(pairing, self.asked[name], alone, solve)):
                _require_a_source(pairing, self.asked[name])
            if found:
                solver = replace(found[0], excluded=excluded)
                taken.add(name)
        return solver, taken

    def _take(self, pairing: Pairing, offers: Sequence[Offer], solver: WheelSolver, solve: Solve) -> Solved | None:
        """Solve with a maker's wheel. Those have no dates, so their releases are dated by the index."""
        if as_of := self.as_of:
            offers = sorted(offers, key=lambda offer: as_of.nearness(offer.name, offer.version or Version("0")))
        return self._makers.take(pairing, offers, solver, solve)

    def _from_conda(self, pairing: Pairing, limits: SpecifierSet, solver: WheelSolver, solve: Solve) -> Solved | None:
        return self.conda.take(pairing, limits, solver, solve) if self.conda else None

    def _known(
        self, solver: WheelSolver, solution: Solution, settled: Collection[str], indexed: dict[Wheel, Wheel]
    ) -> Iterator[Wheel]:
        """Yield the unsettled extensions that are from PyPI. `indexed` keeps those whose index has been asked for."""
        wheels = [wheel for wheel in solution.wheels if wheel.name not in settled and self._pairing(wheel.name, solver)]
        if new := [wheel for wheel in wheels if wheel not in indexed]:
            indexed.update(zip(new, solver.with_indexes(new), strict=True))
        return (indexed[wheel] for wheel in wheels if indexed[wheel].is_published)

    def _settle(self, wheel: Wheel, solver: WheelSolver, solution: Solution, solve: Solve) -> Solved:
        """Return a solver that keeps one extension to a fitting release, and its answer."""
        pairing, version = self._pairing(wheel.name, solver), Version(Version(wheel.version).public)
        assert pairing
        if pairing.extension.is_standalone:
            if self.as_of and _fails(pairing, version):
                # The card is younger than the day, so the first release with code for it is taken.
                with suppress(PackageConflictError, StopIteration):
                    later = solver.constrained([f"{wheel.name}>{version}"])
                    moved = solve(later)
                    return self._settle(next(w for w in moved.wheels if w.name == wheel.name), later, moved, solve)
            _require_code_for_the_cards(pairing, version)
            return solver, solution
        is_source = pairing.extension.is_compiled_on_install and not wheel.file.endswith(".whl")
        if wheel.name not in self.asked and (is_source or pairing.extension.wheels):
            every = SpecifierSet()
            if _looks_to_conda(pairing, every) and (found := self._from_conda(pairing, every, solver, solve)):
                return found
        if not pairing.extension.wheels:
            # A wheel in place of its source is a mirror's own, and is judged from its files.
            return (is_source and self._instead_of_source(pairing, version, solver, solve)) or (solver, solution)
        offers = pairing.offers(SpecifierSet())
        usable = [offer for offer in offers if offer.judgement.verdict != "fails"]
        for _, group in groupby(usable, key=lambda offer: offer.fit):
            alike = list(group)
            if alike[0].row:
                if found := self._take(pairing, alike, solver, solve):
                    return found
                continue
            limits = _limits(alike, offers)
            kept = solver.constrained([f"{wheel.name}{limits}"])
            if version in limits:
                return kept, solution
            with suppress(PackageConflictError):
                return kept, solve(kept)
        if chosen := next((offer for offer in offers if offer.version == version and not offer.row), None):
            if found := self._from_conda(pairing, SpecifierSet(f"=={version}"), solver, solve):
                return found
            raise _misfit(chosen, pairing.build, [offer for offer in usable if not offer.row])
        # Nothing is known of the release that the packages insist on. It is judged from its files.
        return solver, solution

    def _instead_of_source(
        self, pairing: Pairing, version: Version, solver: WheelSolver, solve: Solve
    ) -> Solved | None:
        """Return an answer with a maker's wheel in place of the source that has been solved, or None if that stays."""
        name, exactly = pairing.extension.name, SpecifierSet(f"=={version}")
        prebuilt = [offer for offer in pairing.offers(self.asked.get(name, SpecifierSet())) if offer.row]
        if prebuilt and name not in self.asked and (found := self._take(pairing, prebuilt, solver, solve)):
            return found
        (source,) = (offer for offer in pairing.offers(exactly) if not offer.row)
        if source.judgement.verdict == "fails":
            # The framework was chosen for an earlier release, whose wheel has turned out to be absent.
            if prebuilt and prebuilt[0].version != version:
                kept = solver.constrained([f"{name}=={prebuilt[0].version}"])
                with suppress(PackageConflictError):
                    return kept, solve(kept)
            fact = in_git(pairing.extension, exactly)
            accept = f"If it is to be taken as it is, put `accept: [{name}]` in envbuild.yaml."
            raise NoBuildError(
                "package-conflict",
                f"The packages bring {name} {version}. {source.judgement.objections[0].message}",
                f'Ask for it from git: --with "{fact.git}". {accept}' if fact else accept,
            )
        # Where its maker has a wheel, it has been said why that is not used.
        for finding in () if prebuilt else source.judgement.findings:
            if finding.severity == "warning":
                self._makers.warn(solver, finding.message)
        return None


def _looks_to_conda(pairing: Pairing, limits: SpecifierSet) -> bool:
    """Tell whether the framework is conda-forge's, and PyPI has no wheel of the extension that is as good."""
    best = pairing.best(limits) if pairing.is_on_conda_forge else None
    return bool(best and (best.route != "pypi" or best.judgement.verdict == "fails"))


def _require_a_source(pairing: Pairing, limits: SpecifierSet) -> None:
    """Raise if conda-forge, which has no build that fits, was the only place to have a package."""
    if fact := in_git(pairing.extension, limits):
        name = pairing.extension.name
        raise NoBuildError(
            "package-conflict",
            f"conda-forge has no build of {name}{limits} that goes with {pairing.build} and the other packages.",
            f'To build it from git, ask for "{fact.git}" in place of {name}.',
        )


def _fails(pairing: Pairing, version: Version) -> bool:
    offer = pairing.best(SpecifierSet(f"=={version}"))
    return bool(offer and offer.judgement.verdict == "fails")


def _require_code_for_the_cards(pairing: Pairing, version: Version) -> None:
    """Raise if the release that has been solved, of a package that links to no framework, is known to fail."""
    offer = pairing.best(SpecifierSet(f"=={version}"))
    if offer and offer.judgement.verdict == "fails":
        raise NoBuildError(
            "package-conflict",
            f"The packages bring {offer.name} {version}. {offer.judgement.objections[0].message}",
            "Ask for another release of it with --with. "
            f"If you do not need the part that fails, put `accept: [{offer.name}]` in envbuild.yaml.",
        )


def _limits(allowed: Sequence[Offer], every: Sequence[Offer]) -> SpecifierSet:
    """Return limits that admit these known releases only. If the newest is among them, later ones are admitted too."""
    versions, known = ({offer.version for offer in offers if offer.version} for offers in (allowed, every))
    low, high = min(versions), max(versions)
    limits = [f">={low}", *(f"!={each}" for each in known - versions if low < each < high)]
    return SpecifierSet(",".join(limits if high == max(known) else [*limits, f"<={high}"]))


def _misfit(chosen: Offer, build: Build, usable: Sequence[Offer]) -> NoBuildError:
    fixes = [f'Name it, so that {build.framework} is chosen for it: --with "{chosen.name}=={chosen.version}".']
    fixes += [f"Or let the packages have {usable[0]}, which fits."] if usable else []
    fixes.append(f"If you do not need the part that fails, put `accept: [{chosen.name}]` in envbuild.yaml.")
    message = f"The packages bring {chosen}, which does not go with {build}. {chosen.judgement.objections[0].message}"
    return NoBuildError("package-conflict", message, " ".join(fixes))
