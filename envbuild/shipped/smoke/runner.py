"""Runs the probes in an environment and sums them up in a status."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Callable

from envbuild.shipped import process
from envbuild.shipped.process import Outcome
from envbuild.shipped.smoke import reference
from envbuild.shipped.smoke.cards import Cards
from envbuild.shipped.smoke.checks import judge_imports, judge_probe
from envbuild.shipped.smoke.compiling import Compilation
from envbuild.shipped.smoke.endings import events_of, package_that_ended
from envbuild.shipped.smoke.types import Check, Expected, Report, Trial

if TYPE_CHECKING:
    from envbuild.shipped.smoke.types import Status

# Runs a script with the environment's Python: (source, with the GPUs, time limit).
RunScript = Callable[[str, bool, float], Outcome]


def run_script(
    python: Path, source: str, with_gpus: bool, timeout: "float | None", env: "Mapping[str, str] | None" = None
) -> Outcome:
    """Run Python source with an interpreter on this machine, in a temporary folder."""
    variables = {**(os.environ if env is None else env), "PYTHONIOENCODING": "utf-8"}
    if not with_gpus:
        # A framework that sees a card it cannot use may fail before it gets to the CPU.
        variables["CUDA_VISIBLE_DEVICES"] = process.NO_GPU
    # In a folder of its own, where no file of the project can stand in for a module.
    folder = tempfile.mkdtemp(prefix="envbuild-")
    try:
        script = Path(folder, "envbuild_script.py")
        script.write_text(source, "utf-8")
        return process.run([str(python), str(script)], variables, Path(folder), timeout)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def probe_source(modules: "Sequence[str]") -> str:
    """Return the text of some files in probes/ as one, without their imports of each other."""
    sources = [(Path(__file__).parent / "probes" / f"{name}.py").read_text("utf-8") for name in modules]
    return re.sub(r"(?m)^from \.\w+ import (\([^)]*\)|.*)\n", "", "\n".join(sources))


def joined(modules: "Sequence[str]", call: str) -> str:
    """Join some files in probes/ into one script that ends in `call`.

    Workers that are spawned import it again, so the call is guarded.
    """
    return f'{probe_source(modules)}\n\nif __name__ == "__main__":\n    {call}\n'


def probe_script(expected: Expected, trial: Trial) -> str:
    """Return the script that tests one framework, with its inputs and limits written into it."""
    job = {
        "device": trial.device,
        "stall": trial.limits.stall if trial.gpus else None,
        "locked": expected.version is not None,
        "cudnn_majors": [int(str(expected.cudnn).partition(".")[0])] if expected.cudnn else [9, 8, 7],
        "sonames": {str(first): dict(names) for first, names in trial.sonames.items()},
        "operations": reference.inputs(),
        "only": trial.only,
        "mig": trial.is_mig,
        "exclusive": trial.is_exclusive,
        # A CPU build is not searched for libraries that are linked to the driver.
        "module": None if expected.gpu_build is False else expected.framework,
    }
    modules = ("events", "libraries", "linked", "cards", f"{expected.framework}_probe", "driver")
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
    """Test each framework, then what is compiled at run time, then import the packages, and sum that up.

    The direct dependencies of `own_packages` are imported too. One in `accept` that does not import is only a warning.
    Cards that other jobs hold are named and left out; with none left, the test runs on the CPU.
    """

    def survey() -> Cards:
        script = joined(("events", "libraries", "cards"), "survey_cards()")
        return Cards.surveyed(run(script, True, trial.limits.total), trial) if trial.gpus else Cards((), {})

    cards = survey()
    while True:
        free = cards.narrowed(trial)
        outcomes = [run(probe_script(each, free), bool(free.gpus), free.limits.total) for each in frameworks]
        checks = [
            weigh(check) for each, outcome in zip(frameworks, outcomes) for check in judge_probe(outcome, each, free)
        ]
        if not free.gpus or all(check.passed for check in checks):
            break
        cards, before = cards.after_failure(survey(), outcomes, trial), cards
        if cards.busy.keys() == before.busy.keys():
            break
    unproven = not free.gpus and any(event.get("cuda") for each in outcomes for event in events_of(each.output))
    if all(check.passed for check in checks):
        checks += _compile(run, free, outcomes, any(each.framework == "torch" for each in frameworks), accept)
    if packages:
        checks += _import_packages(run, free, packages, own_packages, unproven, accept)
    failed = not checks or not all(check.passed for check in checks)
    status: "Status" = "failed" if failed else "unproven" if unproven else "passed"
    return Report(status, free.device, (*cards.checks(trial), *checks))


def _compile(
    run: RunScript, trial: Trial, outcomes: "Sequence[Outcome]", with_torch: bool, accept: "Collection[str]"
) -> "list[Check]":
    """Try Triton and the compilers, where there are any, in a process of their own, since they may end it."""
    tools = [event for each in outcomes for event in events_of(each.output) if event["event"] == "tools"]
    work = Compilation.called_for(tools[0], with_torch, trial) if tools else None
    if not (work and work.steps):
        return []
    call = f"show_only({list(trial.only)!r}); main({list(work.steps)!r}, {work.place!r})"
    outcome = run(joined(("events", "libraries", "cards", "compiling"), call), bool(trial.gpus), trial.limits.total)
    checks = work.judge(outcome, trial)
    if "triton" in accept:
        return [each if each.passed else Check(each.name, True, f"warning, accepted: {each.detail}") for each in checks]
    return checks


def _import_packages(
    run: RunScript,
    trial: Trial,
    packages: "Sequence[str]",
    own_packages: "Sequence[str]",
    without_its_gpu: bool,
    accept: "Collection[str]",
) -> "list[Check]":
    """Import the packages in one process, and start over without any that ends it, so that the rest are tried too."""
    fatal: "dict[str, Check]" = {}
    while True:
        call = f"show_only({list(trial.only)!r}); main({list(packages)!r}, {list(own_packages)!r}, {list(fatal)!r})"
        script = joined(("events", "libraries", "cards", "operators", "linking", "imports"), call)
        outcome = run(script, bool(trial.gpus), trial.limits.total)
        checks = judge_imports(outcome, trial, without_its_gpu, accept)
        package = package_that_ended(outcome)
        if package is None:
            return [*fatal.values(), *checks]
        fatal[package] = checks[-1]
