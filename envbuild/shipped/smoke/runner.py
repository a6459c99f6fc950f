"""Runs the probes in an environment and sums them up in a status."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Callable

from envbuild.shipped import process
from envbuild.shipped.process import Outcome
from envbuild.shipped.smoke import reference
from envbuild.shipped.smoke.checks import judge_imports, judge_probe
from envbuild.shipped.smoke.endings import events_of
from envbuild.shipped.smoke.types import Check, Expected, Report, Trial

# Runs a script with the environment's Python: (source, with the GPUs, time limit).
RunScript = Callable[[str, bool, float], Outcome]


def run_script(
    python: Path, source: str, with_gpus: bool, timeout: "float | None", env: "Mapping[str, str] | None" = None
) -> Outcome:
    """Run Python source with an interpreter on this machine, in a temporary folder."""
    variables = {**(os.environ if env is None else env), "PYTHONIOENCODING": "utf-8"}
    if not with_gpus:
        # A framework that sees a card it cannot use may fail before it gets to the CPU.
        variables["CUDA_VISIBLE_DEVICES"] = ""
    # In a folder of its own, where no file of the project can stand in for a module.
    folder = tempfile.mkdtemp(prefix="envbuild-")
    try:
        script = Path(folder, "envbuild_script.py")
        script.write_text(source, "utf-8")
        return process.run([str(python), str(script)], variables, Path(folder), timeout)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def joined(modules: "Sequence[str]", call: str) -> str:
    """Join some files in probes/ into one script that ends in `call`.

    Workers that are spawned import it again, so the call is guarded.
    """
    sources = [(Path(__file__).parent / "probes" / f"{name}.py").read_text("utf-8") for name in modules]
    text = re.sub(r"(?m)^from \.\w+ import (\([^)]*\)|.*)\n", "", "\n".join(sources))
    return f'{text}\n\nif __name__ == "__main__":\n    {call}\n'


def probe_script(expected: Expected, trial: Trial) -> str:
    """Return the script that tests one framework, with its inputs and limits written into it."""
    job = {
        "device": trial.device,
        "stall": trial.limits.stall if trial.gpus else None,
        "locked": expected.version is not None,
        "cudnn_majors": [int(str(expected.cudnn).partition(".")[0])] if expected.cudnn else [9, 8, 7],
        "sonames": {str(first): dict(names) for first, names in trial.sonames.items()},
        "operations": reference.inputs(),
    }
    modules = ("events", "libraries", f"{expected.framework}_probe", "driver")
    return joined(modules, f"main(Probe, json.loads({json.dumps(job)!r}))")


def smoke_test(
    run: RunScript,
    frameworks: "Sequence[Expected]",
    trial: Trial,
    packages: "Sequence[str]" = (),
    weigh: "Callable[[Check], Check]" = lambda check: check,
    own_packages: "Sequence[str]" = (),
    accept: "Collection[str]" = (),
) -> Report:
    """Test each framework, then import the packages, and sum that up.

    The direct dependencies of `own_packages` are imported too. One in `accept` that does not import is only a warning.
    """
    checks: "list[Check]" = []
    gpu_build = False
    for expected in frameworks:
        outcome = run(probe_script(expected, trial), bool(trial.gpus), trial.limits.total)
        checks += map(weigh, judge_probe(outcome, expected, trial))
        gpu_build |= any(event.get("cuda") for event in events_of(outcome.output))
    unproven = gpu_build and not trial.gpus
    if packages:
        script = joined(("events", "imports"), f"main({list(packages)!r}, {list(own_packages)!r})")
        checks += judge_imports(run(script, bool(trial.gpus), trial.limits.total), trial, unproven, accept)
    if not checks or not all(check.passed for check in checks):
        return Report("failed", trial.device, tuple(checks))
    return Report("unproven" if unproven else "passed", trial.device, tuple(checks))
