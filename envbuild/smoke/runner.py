"""Runs the probes in an environment and sums them up in a status."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from envbuild import resources
from envbuild.process import Outcome
from envbuild.smoke import reference
from envbuild.smoke.checks import Check, Expected, events_of, judge_probe
from envbuild.versions import Capability

DEFAULT_TIMEOUT = 300.0

# Runs a script with the environment's Python: (source, with the GPUs, time limit).
RunScript = Callable[[str, bool, float], Outcome]


@dataclass(frozen=True)
class Report:
    status: str
    device: str
    checks: tuple[Check, ...] = ()

    @classmethod
    def of_binaries(cls, checks: Sequence[Check], gpu_build: bool) -> Report:
        """Of an environment in which nothing has run."""
        status = "built" if all(check.passed for check in checks) else "failed"
        return cls(status, "gpu" if gpu_build else "cpu", tuple(checks))

    def after(self, earlier: Report) -> Report:
        status = "failed" if earlier.status == "failed" else self.status
        return Report(status, self.device, earlier.checks + self.checks)

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "device": self.device,
            "checks": [asdict(check) for check in self.checks],
        }


def probe_script(expected: Expected, device: str) -> str:
    folder = resources.PACKAGE / "smoke" / "probes"
    majors = [expected.cudnn.major] if expected.cudnn else [9, 8, 7]
    job = json.dumps({"device": device, "cudnn_majors": majors, "tensors": reference.tensors()})
    sources = [(folder / f"{name}.py").read_text("utf-8") for name in (f"{expected.framework}_probe", "driver")]
    return "\n".join([*sources, f"main(Probe, json.loads({job!r}))\n"])


def smoke_test(
    run: RunScript,
    frameworks: Sequence[Expected],
    gpus: frozenset[Capability],
    timeout: float = DEFAULT_TIMEOUT,
) -> Report:
    """Computes on the GPUs if `gpus` names their capabilities, and on the CPU if it is empty."""
    device = "gpu" if gpus else "cpu"
    checks: list[Check] = []
    gpu_build = False
    for expected in frameworks:
        outcome = run(probe_script(expected, device), bool(gpus), timeout)
        checks += judge_probe(outcome, expected, device, gpus, timeout)
        gpu_build |= any(event.get("cuda") for event in events_of(outcome.output))
    if not checks or not all(check.passed for check in checks):
        return Report("failed", device, tuple(checks))
    return Report("unproven" if gpu_build and not gpus else "passed", device, tuple(checks))
