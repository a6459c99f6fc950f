"""`resolve`: chooses builds from the matrices, offline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from packaging.version import Version

from envbuild.compat.advice import no_answer
from envbuild.compat.candidates import Candidate
from envbuild.compat.extensions import Offer, predicted
from envbuild.compat.findings import Finding, docker_only
from envbuild.compat.reasons import why_chosen
from envbuild.compat.resolve import Plan, avoided, rejections, resolve, servable
from envbuild.errors import NoBuildError
from envbuild.host.types import Host
from envbuild.project.lock import LockedBuild
from envbuild.steps.context import Context


class UnresolvedError(NoBuildError):
    """No build satisfies the request. `rejected` has each that was tried, with the reason, if that was asked for."""

    def __init__(self, cause: NoBuildError, rejected: Sequence[tuple[Candidate, str]]) -> None:
        super().__init__(cause.code, cause.message, cause.fix)
        self.rejected = rejected


@dataclass(frozen=True)
class Resolution:
    """The builds and the Python that were chosen for a host, and why."""

    host: Host
    plan: Plan
    why: tuple[str, ...]
    # The newer releases that would have been chosen but for the other packages.
    avoided: Sequence[tuple[Candidate, Finding]]
    # Findings about the choice as a whole.
    notes: tuple[Finding, ...]
    # Every build that lost, with the reason. None unless that was asked for.
    rejected: Sequence[tuple[Candidate, str]] | None
    # The best release of each known extension that was asked for. Other packages' requirements may lower it.
    extensions: Sequence[Offer] = ()

    @property
    def python(self) -> Version:
        """The Python that all the builds share."""
        return self.plan.python

    @property
    def builds(self) -> list[LockedBuild]:
        """The chosen build of each framework."""
        return list(map(_locked, self.plan.choices))

    @property
    def findings(self) -> list[Finding]:
        """What the judge says of the choice, and of each build."""
        return [*self.notes, *(finding for choice in self.plan.choices for finding in choice.judgement.findings)]

    def to_json(self) -> dict[str, Any]:
        """Return the object that `resolve --json` prints."""
        data = {
            "python": str(self.python),
            "builds": list(map(_candidate_json, self.plan.choices)),
            "extensions": [each.to_json() for each in self.extensions],
            "host": self.host.to_json(),
            "why": list(self.why),
            "avoided": [_candidate_json(loser) | {"reason": why.message} for loser, why in self.avoided],
            "findings": [note.to_json() for note in self.notes],
        }
        lost = [_candidate_json(candidate) | {"reason": reason} for candidate, reason in self.rejected or ()]
        return data if self.rejected is None else data | {"rejected": lost}


def _locked(candidate: Candidate) -> LockedBuild:
    build = candidate.build
    return LockedBuild(build.framework, build.version, build.cuda, candidate.cudnn, build.source)


def _candidate_json(candidate: Candidate) -> dict[str, Any]:
    return _locked(candidate).to_json() | {
        "verdict": candidate.judgement.verdict,
        "evidence": candidate.build.evidence,
        "findings": [finding.to_json() for finding in candidate.judgement.findings],
    }


def resolve_project(context: Context, explain: bool) -> Resolution:
    """Choose for the project's request and the command's host, or raise with what blocks that."""
    matrix, request, host = context.matrix, context.project.spec.request, context.host
    served = servable(matrix, request, host)
    plan = resolve(matrix, request, served)
    rejected = rejections(matrix, request, served, plan) if explain else None
    if plan is None:
        raise UnresolvedError(no_answer(matrix, request, host, context.invocation), rejected or ())
    why = why_chosen(matrix, request, served, {each.build.framework: each.build.version for each in plan.choices})
    notes = [docker_only(base) for base in matrix.bases if base.glibc == served.glibc != host.glibc]
    builds = [each.build for each in plan.choices]
    offers = [o for build in builds for o in predicted(matrix, request.published, build, [served], plan.python)]
    return Resolution(host, plan, tuple(why), avoided(matrix, request, served, plan), tuple(notes), rejected, offers)
