"""Runs the probes in an environment and sums them up in a status."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence

from envbuild import resources
from envbuild.process import Outcome
from envbuild.smoke import reference
from envbuild.smoke.checks import judge_imports, judge_probe
from envbuild.smoke.endings import events_of
from envbuild.smoke.types import Check, Expected, Report, Trial

# Runs a script with the environment's Python: (source, with the GPUs, time limit).
RunScript = Callable[[str, bool, float], Outcome]


def joined(modules: Sequence[str], call: str) -> str:
    """One script of some files in probes/. Workers that are spawned import it again, so the call is guarded."""
    sources = [(resources.PACKAGE / "smoke" / "probes" / f"{name}.py").read_text("utf-8") for name in modules]
    text = re.sub(r"(?m)^from \.\w+ import (\([^)]*\)|.*)\n", "", "\n".join(sources))
    return f'{text}\n\nif __name__ == "__main__":\n    {call}\n'


def probe_script(expected: Expected, trial: Trial) -> str:
    job = {
        "device": trial.device,
        "stall": trial.limits.stall if trial.gpus else None,
        "locked": expected.version is not None,
        "cudnn_majors": [expected.cudnn.major] if expected.cudnn else [9, 8, 7],
        "sonames": {str(first): dict(names) for first, names in trial.sonames.items()},
        "operations": reference.inputs(),
    }
    modules = ("events", "libraries", f"{expected.framework}_probe", "driver")
    return joined(modules, f"main(Probe, json.loads({json.dumps(job)!r}))")


def smoke_test(run: RunScript, frameworks: Sequence[Expected], trial: Trial, packages: Sequence[str] = ()) -> Report:
    checks: list[Check] = []
    gpu_build = False
    for expected in frameworks:
        outcome = run(probe_script(expected, trial), bool(trial.gpus), trial.limits.total)
        checks += judge_probe(outcome, expected, trial)
        gpu_build |= any(event.get("cuda") for event in events_of(outcome.output))
    unproven = gpu_build and not trial.gpus
    if packages:
        script = joined(("events", "imports"), f"main({list(packages)!r})")
        checks += judge_imports(run(script, bool(trial.gpus), trial.limits.total), trial, unproven)
    if not checks or not all(check.passed for check in checks):
        return Report("failed", trial.device, tuple(checks))
    return Report("unproven" if unproven else "passed", trial.device, tuple(checks))
