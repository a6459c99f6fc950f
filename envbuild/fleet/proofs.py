"""What the jobs of `ci prove --on` have shown, and what that adds up to."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from envbuild.fleet.jobs.types import Job, State
from envbuild.fleet.kinds import some_of
from envbuild.fleet.promotion import Promotion
from envbuild.fleet.schedulers import Scheduler
from envbuild.redaction import redact
from envbuild.shipped.process import last_lines
from envbuild.shipped.smoke.types import Check, Report

# `not-run` says nothing of the environment: its test did not begin, or was stopped from outside.
ProofStatus = Literal["failed", "not-run", "passed"]
_WORST_FIRST: tuple[ProofStatus, ...] = ("failed", "not-run", "passed")
_EXIT_CODES: dict[ProofStatus, int] = {"failed": 1, "not-run": 3, "passed": 0}


def _worst(statuses: Iterable[ProofStatus]) -> ProofStatus:
    return min(statuses, key=_WORST_FIRST.index, default="not-run")


@dataclass(frozen=True)
class Proof:
    """What has become of one job, or of one that could not be submitted."""

    status: ProofStatus
    # Why it has not passed.
    reason: str | None = None
    # The nodes that it could run on, and the one that it was given.
    nodes: tuple[str, ...] = ()
    node: str | None = None
    # What it asked the scheduler for, such as nvidia.com/gpu.
    resource: str | None = None
    report: Report | None = None

    @property
    def where(self) -> str:
        """Its node, or those that it has waited for."""
        return self.node or some_of(self.nodes) or "-"

    def to_json(self) -> dict[str, Any]:
        """Return the job's entry in `ci prove --on --json`."""
        tested = self.report.to_json() if self.report else {"device": None, "checks": []}
        place = {"node": self.node, "nodes": list(self.nodes), "resource": self.resource}
        return place | tested | {"status": self.status, "reason": self.reason}


def proof_of(job: Job, state: State) -> Proof:
    """Return what a job in its last state has shown. Only a report that says so, and exit code 0, make a pass."""
    names, report = tuple(node.name for node in job.nodes), _report_in(state.output)
    status, reason = _judged(job, state, report)
    if state.phase == "ended" and state.node not in names:
        status, reason, report = "not-run", f"it was run on {state.node}, which is not among the nodes asked for", None
    return Proof(status, reason and redact(reason), names, state.node, job.gpus.resource if job.gpus else None, report)


def _judged(job: Job, state: State, report: Report | None) -> tuple[ProofStatus, str | None]:
    if state.phase != "ended":
        return "not-run", state.reason
    if not report:
        cause = state.reason or f"the test has ended with code {state.exit_code}, and with no report"
        # With 3 it tells of a system error, such as a full disk.
        return "not-run" if state.exit_code == 3 else "failed", "\n".join(
            filter(None, (cause, last_lines(state.output)))
        )
    if failed := [check for check in report.checks if not check.passed]:
        return "failed", f"{failed[0].name}: {failed[0].detail}"
    if job.gpus and report.device != "gpu":
        return ("not-run", report.busy[0]) if report.busy else ("failed", "the test has run on the CPU")
    # A GPU build is `unproven` on the CPU, which is all that a target with no GPU asks of it.
    if state.exit_code != 0 or report.status not in ("passed", "passed" if job.gpus else "unproven"):
        return "failed", f"the test has ended with code {state.exit_code}, as {report.status}"
    return "passed", None


def _report_in(output: str) -> Report | None:
    """Return the report that `envbuild-smoke --json` has printed among the lines of activation scripts and runtimes."""
    try:
        report = Report.from_json(json.loads(re.findall(r'(?ms)^\{\n  "status": .*?^\}$', output)[-1]))
    except (IndexError, ValueError, KeyError, TypeError):
        return None
    return report._replace(checks=tuple(Check(c.name, c.passed, redact(c.detail)) for c in report.checks))


@dataclass(frozen=True)
class TargetProof:
    """The jobs of one target."""

    name: str
    proofs: Sequence[Proof]
    # An image has its tag in the registry, and the digest by which the jobs ran it. A conda environment has a prefix.
    image: str | None = None
    digest: str | None = None
    prefix: Path | None = None

    @property
    def status(self) -> ProofStatus:
        """The worst among its jobs."""
        return _worst(each.status for each in self.proofs)

    @property
    def objection(self) -> str | None:
        """Why it is not to be deployed, or None if every job has passed."""
        nodes = some_of([each.where for each in self.proofs if each.status == self.status and each.nodes])
        if self.status == "passed":
            return None
        return f"it has {'failed' if self.status == 'failed' else 'not run'}{f' on {nodes}' if nodes else ''}"

    def to_json(self) -> dict[str, Any]:
        """Return the target's entry in `ci prove --on --json`."""
        subject = {"image": self.image, "digest": self.digest, "prefix": self.prefix and str(self.prefix)}
        return {"name": self.name, "status": self.status, **subject, "jobs": [each.to_json() for each in self.proofs]}


@dataclass(frozen=True)
class ClusterResult:
    """How each target has fared on a cluster."""

    scheduler: Scheduler
    targets: Sequence[TargetProof]
    # Why a node has had no job, by its name.
    left_out: Mapping[str, str]
    # Where the reports go.
    folder: Path
    promotions: Sequence[Promotion] = ()

    @property
    def status(self) -> ProofStatus:
        """The worst among the targets."""
        return _worst(each.status for each in self.targets)

    @property
    def exit_code(self) -> int:
        """1 if a job has failed, else 3 if one has not run or a tag could not be moved."""
        return _EXIT_CODES[self.status] or (0 if all(each.promoted for each in self.promotions) else 3)

    def to_json(self) -> dict[str, Any]:
        """Return the object that `ci prove --on --json` prints."""
        return {
            "status": self.status,
            "scheduler": self.scheduler,
            "targets": [each.to_json() for each in self.targets],
            "left_out": [{"node": node, "reason": reason} for node, reason in self.left_out.items()],
            "promotions": [each.to_json() for each in self.promotions],
            "reports": str(self.folder.absolute()),
        }
