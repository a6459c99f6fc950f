"""When an earlier smoke test still holds for a project's environment."""

from __future__ import annotations

import os
import platform
from dataclasses import dataclass, replace
from typing import Any

from envbuild import __version__
from envbuild.backends.state import State
from envbuild.digests import digest
from envbuild.host.types import Host
from envbuild.shipped.smoke.types import Report


def _machine(local_host: Host | None) -> str:
    """Return a digest of the driver, the very cards, and the envbuild that judges them."""
    host, visible = local_host, os.environ.get("CUDA_VISIBLE_DEVICES")
    return digest(host and (host.driver, host.driver_cuda, host.gpus, visible), platform.node(), __version__)


def has_reached(state: State, local_host: Host | None) -> bool:
    """Return whether the project's environment has passed its smoke test on these very GPUs."""
    return state.status == "passed" and "report" in state.proof and state.proof["machine"] == _machine(local_host)


@dataclass(frozen=True)
class Proof:
    """The circumstances in which an environment is found, and the report of a smoke test in just those."""

    # Digests of this machine, and of the environment's files with the host that it is for.
    machine: str
    environment: str
    report: Report | None = None
    # A digest of the editable packages' files, if there are any. An edit to them leaves the rest of the report true.
    code: str = ""

    @classmethod
    def untested(cls, fingerprint: str, host: Host, local_host: Host | None) -> Proof:
        """Return the circumstances of now, with no report."""
        return cls(_machine(local_host), digest(fingerprint, host))

    def is_known_to(self, state: State) -> bool:
        """Return whether the state was saved in these circumstances, so that what it says still holds."""
        saved = state.proof.get("machine"), state.proof.get("environment")
        return state.status != "failed" and saved == (self.machine, self.environment)

    def has_edits_since(self, state: State | None) -> bool:
        """Return whether an editable package's files have changed since the state was saved."""
        return state is not None and state.proof.get("code", "") != self.code

    def with_report_of(self, state: State | None) -> Proof:
        """Return the proof with the report that the state has saved, if it has one."""
        return (
            replace(self, report=Report.from_json(state.proof["report"])) if state and "report" in state.proof else self
        )

    def to_json(self) -> dict[str, Any]:
        """Return the proof as `State.proof` holds it."""
        tested = {"report": self.report.to_json()} if self.report else {}
        return {"machine": self.machine, "environment": self.environment, **tested} | (
            {"code": self.code} if self.code else {}
        )
