"""Chooses the framework again where a locked wheel turns out to be built for another."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from envbuild.compat.advice import no_answer
from envbuild.compat.findings import Judgement
from envbuild.compat.fleet import Group, cover
from envbuild.compat.request import Request
from envbuild.compat.resolve import resolve
from envbuild.compat.tie_rules import describe_age, for_other_cuda, judge_ties, outdated_by
from envbuild.compat.ties import Tie, tie_of_file
from envbuild.errors import NoBuildError
from envbuild.host.types import Host
from envbuild.locking.history import History, Upload
from envbuild.locking.inputs import LockInputs
from envbuild.locking.learning import faults_on, tie_from, wheels_to_read
from envbuild.locking.listed import Listings
from envbuild.locking.readings import readings_of
from envbuild.matrix.types import Build
from envbuild.project.fit import earlier_choice, row_of
from envbuild.project.lock import Environment, Wheel

# Another framework can bring another release of the package, which is read in its turn.
_ROUNDS = 3


class ClashError(NoBuildError):
    """Some locked wheels, in `clashes` with their causes, are built for no build of the framework that can be had."""

    def __init__(self, code: str, message: str, fix: str | None, clashes: Mapping[Wheel, str]) -> None:
        super().__init__(code, message, fix)
        self.clashes = clashes


@dataclass(frozen=True)
class Mender:
    """Locks a group of hosts, reads the wheels that the matrices do not know, and locks again if that mends a clash."""

    inputs: LockInputs
    listings: Listings
    # Locks a group for a request, without reading any wheel.
    solve: Callable[[Request, Group], list[Environment]]
    earlier: Environment | None

    def lock(self, request: Request, group: Group, rounds: int = _ROUNDS) -> list[Environment]:
        """Return the group's environments, or raise for a wheel that cannot work beside any build that is asked for."""
        return [
            mended
            for each in self.solve(request, group)
            for mended in self._mended(request, each, {name: group.hosts[name] for name in each.hosts}, rounds)
        ]

    def _mended(
        self, request: Request, environment: Environment, hosts: Mapping[str, Host], rounds: int
    ) -> list[Environment]:
        matrix, note = self.inputs.matrix, self.inputs.progress.note
        readings = list(readings_of(self.inputs, self.listings, wheels_to_read(self.inputs, environment, self.earlier)))
        ties = [tie_from(matrix, environment, wheel, reading) for wheel, reading in readings]
        builds = list(filter(None, (row_of(matrix, each, environment.platform) for each in environment.builds)))
        clashes = {tie: cause for tie in ties if (cause := self._clash(request, tie, builds, hosts))}
        outdated = [tie for build in builds for tie in outdated_by(ties, build)]
        informed = request.knowing(ties)
        if causes := _causes(request, ties, builds, clashes):
            groups = cover(matrix, informed, hosts, earlier_choice(self.earlier) if self.earlier else None) or []
            others = [choice.build for group in groups for choice in group.plan.choices]
            if rounds and others and others != builds:
                note(
                    f"{causes[0]} Taking {' and '.join(map(str, others))} instead of {' and '.join(map(str, builds))}."
                )
                try:
                    return [each for group in groups for each in self.lock(informed, group, rounds - 1)]
                except NoBuildError:
                    note("  no solution with that")
        # Any other package may find its CUDA on the machine, or be used without the part that needs it.
        named = {wheel.name for wheel, _ in readings if tie_of_file(wheel.file)}
        if certain := {tie: cause for tie, cause in clashes.items() if tie.framework or tie.name in named}:
            wheels = {tie: wheel for (wheel, _), tie in zip(readings, ties, strict=True) if tie in certain}
            failure = self._refusal(informed, certain, hosts)
            fix = "\n".join(filter(None, (*self._other_releases(list(wheels.values())), failure.fix)))
            raise ClashError(failure.code, failure.message, fix, {wheels[tie]: certain[tie] for tie in certain})
        for tie in outdated:
            note(f"Warning: {describe_age(tie)} Beside {' and '.join(map(str, builds))} it may not load, or crash.")
        for (wheel, reading), tie in zip(readings, ties, strict=True):
            for cause in [clashes[tie]] if tie in clashes else faults_on(matrix, reading, list(hosts.values()))[:1]:
                note(f"Warning: {cause} `envbuild up` will fail on that, without `accept: [{wheel.name}]`.")
        return [environment]

    def _clash(self, request: Request, tie: Tie, builds: Sequence[Build], hosts: Mapping[str, Host]) -> str | None:
        """Return why a package does not work beside these builds, or None."""
        matrix = self.inputs.matrix
        findings = (f for b in builds for host in hosts.values() for f in judge_ties(matrix, [tie], b, host, None))
        judgement = Judgement(tuple(findings))
        return None if judgement.acceptable(request.allow) else judgement.objections[0].message

    def _other_releases(self, wheels: Sequence[Wheel]) -> Iterator[str]:
        """Yield the commands that do without these wheels: with other releases of their packages, or with none."""
        invocation, spec = self.inputs.invocation, self.inputs.project.spec
        names = sorted(wheel.name for wheel in wheels)
        history = History(self.inputs.network)
        has_others = all(
            not (wheel.url or wheel.origin) and any(may_fit(wheel, each) for each in history.uploads(wheel.name))
            for wheel in wheels
        )
        if has_others and not invocation.is_nearest:
            command = invocation.with_nearest(spec.request)
            yield f"With the closest release of {' and '.join(names)} that fits: {command}"
        else:
            yield f"Another release of {', '.join(names)} may fit."
        if set(names) <= spec.request.packages.keys() and (without := invocation.dropping(names, spec.request)):
            yield f"Without {' and '.join(names)}: {without}"

    def _refusal(self, request: Request, clashes: Mapping[Tie, str], hosts: Mapping[str, Host]) -> NoBuildError:
        matrix = self.inputs.matrix
        names = ", ".join(tie.name for tie in clashes)
        for host in hosts.values():
            if not resolve(matrix, request, host):
                # The nearest release that is not ruled out need not be the one that a package was compiled for.
                exact = request.knowing([replace(tie, releases=(tie.latest,)) for tie in clashes if tie.latest])
                failure = no_answer(matrix, exact, host, self.inputs.invocation, company=hosts.values())
                causes = [cause for cause in clashes.values() if cause not in failure.message]
                failure.message = "\n".join([*causes, failure.message])
                return failure
        return NoBuildError(
            "package-conflict",
            f"{' '.join(clashes.values())} The packages have no solution beside the builds that it would work with.",
            f"If you do not need the part that fails, put `accept: [{names}]` in envbuild.yaml.",
        )


def may_fit(wheel: Wheel, upload: Upload) -> bool:
    """Tell whether a file may replace a wheel that is built for an older framework: a later one, or pure Python."""
    is_pure = any(tag.platform == "any" for tag in upload.tags)
    return not upload.is_yanked and (is_pure or upload.version > Version(wheel.version))


def _causes(request: Request, ties: Sequence[Tie], builds: Sequence[Build], clashes: Mapping[Tie, str]) -> list[str]:
    """Return the reasons to choose again, the most telling first. A wish in the request has had its say."""
    dated = [tie for tie in ties if (tie.who, tie.latest) not in {(each.who, each.latest) for each in request.ties}]
    unnamed = [tie for tie in ties if tie.name not in {each.name for each in request.ties}]
    return [
        *(describe_age(tie) for build in builds for tie in outdated_by(dated, build)),
        *clashes.values(),
        *(f"{tie.who} is built for CUDA {tie.cuda}." for build in builds for tie in for_other_cuda(unnamed, build)[0]),
    ]
