"""Asks the solvers whether some pins have a solution beside one set of builds, at the price of one new solve."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import date

from packaging.version import Version

from envbuild.compat.advice import Invocation
from envbuild.compat.candidates import judge_for
from envbuild.compat.fleet import Group
from envbuild.errors import NoBuildError
from envbuild.host.types import Host
from envbuild.locking.environment import lock_environment
from envbuild.locking.exact import no_packages, packages_of
from envbuild.locking.glibc import highest_glibc
from envbuild.locking.inputs import LockInputs
from envbuild.locking.solvers import (
    PackageConflictError,
    Solution,
    Solvers,
    SolvesConda,
    SolvesWheels,
    UnreadableSourceError,
    WheelProblem,
    WheelTarget,
)
from envbuild.matrix.types import Matrix
from envbuild.network.settings import Network
from envbuild.progress import Progress
from envbuild.project.folder import Project
from envbuild.project.lock import CondaPackage, Environment, Wheel
from envbuild.project.spec import Spec
from envbuild.project.values import package_name
from envbuild.versions import normal_name


@dataclass(frozen=True)
class Changed:
    """The inputs of a lock, with another project."""

    matrix: Matrix
    project: Project
    targets: Mapping[str, Host]
    network: Network
    invocation: Invocation
    progress: Progress


def with_project(inputs: LockInputs, project: Project, progress: Progress) -> Changed:
    """Return the same inputs with another project."""
    return Changed(inputs.matrix, project, inputs.targets, inputs.network, inputs.invocation, progress)


@dataclass(frozen=True)
class _RememberingConda:
    solver: SolvesConda
    answers: dict[str, tuple[CondaPackage, ...] | NoBuildError] = field(default_factory=dict)

    def __call__(
        self,
        specs: Sequence[str],
        platform: str,
        glibc: Version | None,
        cuda: Version | None,
        network: Network,
        earlier: Iterable[CondaPackage] = (),
        constraints: Sequence[str] = (),
        until: date | None = None,
    ) -> tuple[CondaPackage, ...]:
        problem = specs, platform, glibc, cuda, network, list(earlier), constraints
        if (key := repr((problem, until))) not in self.answers:
            try:
                self.answers[key] = self.solver(*problem, until) if until else self.solver(*problem)
            except NoBuildError as error:
                self.answers[key] = error
        if isinstance(answer := self.answers[key], NoBuildError):
            raise answer
        return answer


@dataclass(frozen=True)
class _RememberingWheels:
    solver: SolvesWheels
    # The packages that may not be compiled, beside those that the lock's own policy names.
    ready: Collection[str] = ()
    answers: dict[str, Solution | PackageConflictError] = field(default_factory=dict)

    def solve(
        self, problem: WheelProblem, requirements: Sequence[str], layer: str, wheels_only: Collection[str]
    ) -> Solution:
        only = sorted({*wheels_only, *(self.ready if layer == "packages" else ())})
        asked = [getattr(problem, each.name) for each in fields(WheelProblem) if each.name != "progress"]
        if (key := repr((asked, requirements, layer, only))) not in self.answers:
            try:
                self.answers[key] = self.solver.solve(problem, requirements, layer, only)
            except PackageConflictError as error:
                self.answers[key] = error
        if isinstance(answer := self.answers[key], NoBuildError):
            raise answer
        return answer

    def indexes_of(self, problem: WheelProblem, wheels: Sequence[Wheel]) -> Mapping[str, str]:
        return self.solver.indexes_of(problem, wheels)


@dataclass(frozen=True)
class Failure:
    """Why a trial has no solution, and the words of that which may name a package."""

    error: NoBuildError
    names: frozenset[str]


class Trials:
    """Solves specs as a lock does, and remembers the answers that trials share: conda's and the framework's."""

    def __init__(self, inputs: LockInputs, solvers: Solvers) -> None:
        self.inputs = inputs
        self._conda, self._wheels = _RememberingConda(solvers.conda), _RememberingWheels(solvers.wheels)
        # What one trial learns of the packages' dates spares the next.
        self._as_of = no_packages(inputs).as_of

    @property
    def solvers(self) -> Solvers:
        """The solvers, with all that they have answered so far."""
        return Solvers(self._conda, self._wheels)

    def solve(self, spec: Spec, groups: Sequence[Group], ready: Collection[str] = ()) -> list[Environment] | Failure:
        """Return the environments of a spec with no git or local package, in which `ready` ones are not compiled."""
        matrix, request, quiet = self.inputs.matrix, spec.request, Progress()
        for group in groups:
            for choice, host in ((choice, host) for choice in group.plan.choices for host in group.hosts.values()):
                judgement = judge_for(request, matrix, choice.build, host, choice.cudnn, group.plan.python)
                if not judgement.acceptable(request.allow):
                    first = judgement.objections[0]
                    error = NoBuildError(first.code, first.message)
                    return Failure(error, frozenset([first.subject]) if first.subject else _words(first.message))
        changed = with_project(self.inputs, replace(self.inputs.project, spec=spec), quiet)
        packages = replace(packages_of(changed, None), as_of=self._as_of, is_portable=False)
        solvers = Solvers(self._conda, replace(self._wheels, ready=ready))
        try:
            return [
                lock_environment(matrix, request, packages, g.plan, g.hosts, changed.network, quiet, solvers=solvers)
                for g in groups
            ]
        except NoBuildError as error:
            return Failure(error, blamed_in(error))


def blamed_in(error: NoBuildError) -> frozenset[str]:
    """Return the words of a solver's explanation that may name a package."""
    if isinstance(error, UnreadableSourceError) and error.requirement:
        return frozenset([package_name(error.requirement)])
    return frozenset(error.packages) if isinstance(error, PackageConflictError) else _words(error.message)


def _words(text: str) -> frozenset[str]:
    return frozenset(map(normal_name, re.findall(r"[A-Za-z0-9]+(?:[-_.][A-Za-z0-9]+)*", text)))


def target_of(group: Group) -> WheelTarget:
    """Return the Python and the newest system that a group's wheels may be for."""
    hosts = list(group.hosts.values())
    return WheelTarget(group.plan.python, hosts[0].platform, highest_glibc(hosts))
