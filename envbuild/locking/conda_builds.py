"""Takes an extension from conda-forge, where the framework comes from there and no wheel fits."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from envbuild.compat.extensions import Pairing
from envbuild.compat.findings import Judgement
from envbuild.compat.unbuilt import has_source, unserved_cards
from envbuild.errors import NoBuildError
from envbuild.locking.conda import python_packages
from envbuild.locking.makers import Solve, Solved
from envbuild.locking.solvers import PackageConflictError
from envbuild.locking.wheels import WheelSolver
from envbuild.matrix.conda_depends import cuda_of, releases_of
from envbuild.project.lock import CondaPackage

# How many of the channel's builds are looked at, for each way to ask.
_TRIES = 4


@dataclass(frozen=True)
class CondaBuilds:
    """Asks the channel itself, which may have more than the matrices know, or on a mirror less."""

    # Solves the environment's conda layer with these specs more.
    solve_with: Callable[[Sequence[str]], Sequence[CondaPackage]]
    # The exact specs of the builds that have been taken, and what they need.
    specs: list[str] = field(default_factory=list)

    def take(self, pairing: Pairing, asked: SpecifierSet, solver: WheelSolver, solve: Solve) -> Solved | None:
        """Solve with the newest of conda-forge's builds that fits, or return None if there is none."""
        if not pairing.is_on_conda_forge:
            return None
        matrix, needs = pairing.matrix, pairing.extension.conda_needs
        for package, layer in self._fitting(pairing, asked):
            brought = python_packages(layer, matrix.wheel_names)
            extensions = {name: each.version for name, each in brought.items() if name in matrix.extensions}
            supplied = replace(solver, provided={**solver.provided, **extensions})
            with suppress(PackageConflictError):
                solution = solve(supplied)
                self.specs.extend([f"{package.name} =={package.version} {package.build}", *needs])
                return supplied, solution
        return None

    def _fitting(self, pairing: Pairing, asked: SpecifierSet) -> Iterator[tuple[CondaPackage, Sequence[CondaPackage]]]:
        """Yield each build that fits, with the layer that holds it. Not every recipe bars the wrong variant."""
        name, others = pairing.extension.conda_forge, [*self.specs, *pairing.extension.conda_needs]
        for variant in ("*", "*cuda*" if pairing.build.cuda else "*cpu*"):
            limits = _in_conda_terms(asked)
            for _ in range(_TRIES):
                try:
                    layer = self.solve_with([*others, f"{name} {','.join(limits) or '*'} {variant}"])
                except NoBuildError:
                    break
                package = next(each for each in layer if each.name == name)
                if _fits(package, pairing, asked):
                    yield package, layer
                limits.append(f"!={package.version}")


def _in_conda_terms(asked: SpecifierSet) -> list[str]:
    """The limits that mean the same to conda. The answer is held against them all."""
    return [str(each) for each in asked if each.operator not in ("===", "!=") and "+" not in each.version]


def _fits(package: CondaPackage, pairing: Pairing, asked: SpecifierSet) -> bool:
    try:
        version = Version(package.version)
    except InvalidVersion:
        return False
    cuda, wanted = cuda_of(package.depends), pairing.build.cuda
    if not asked.contains(version, prereleases=True) or (cuda and cuda.major) != (wanted and wanted.major):
        return False
    extension, exactly = pairing.extension, SpecifierSet(f"=={version}")
    # A row's Pythons are those of the day that it was measured.
    known = [each for offer in pairing.from_conda_forge(exactly) for each in offer.judgement.findings]
    findings = [*(f for f in known if f.code != "python-mismatch"), *unserved_cards(extension, exactly, pairing.hosts)]
    verdict = Judgement(tuple(findings)).verdict
    # A source gives machine code for the card, which is better than PTX.
    is_good = verdict == "ok" or (verdict != "fails" and not has_source(extension, asked))
    return is_good and bool(releases_of(package.depends, pairing.matrix.frameworks[pairing.build.framework]))
