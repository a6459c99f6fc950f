"""Examines an environment by its files, so it works where the import crashes or stalls."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from envbuild.compat.environment import Policy, installed_builds, judge_inventory
from envbuild.compat.remedies import remedy_for
from envbuild.compat.subjects import ObservedBuild
from envbuild.doctor.fixes import fix_for
from envbuild.doctor.loader import ask_loader
from envbuild.doctor.types import Diagnosis, lacking
from envbuild.host.types import Host
from envbuild.inventory.interpreter import Interpreter
from envbuild.inventory.types import Inventory
from envbuild.matrix.types import Matrix


def diagnose_interpreter(
    interpreter: Interpreter, inventory: Inventory, matrix: Matrix, host: Host, flags: Sequence[str], policy: Policy
) -> Diagnosis:
    """Diagnose what a Python on this machine has, with the files that its loader would really pick."""
    diagnosis = Diagnosis()
    diagnosis.observe("Python", f"{interpreter.version}, {interpreter.python}")
    loaded = Diagnosis()
    for build in installed_builds(matrix, inventory, host).values():
        inventory = ask_loader(interpreter, inventory, matrix, build, loaded)
    return diagnosis + diagnose_inventory(inventory, matrix, host, flags, policy) + loaded


def diagnose_inventory(
    inventory: Inventory, matrix: Matrix, host: Host, flags: Sequence[str], policy: Policy
) -> Diagnosis:
    """Judge an inventory, and find the command that mends it. `flags` describe the host in that command."""
    judgement = judge_inventory(matrix, inventory, host, replace(policy, knows_the_card=False, remarks=False))
    diagnosis, builds = Diagnosis(findings=list(judgement.findings)), installed_builds(matrix, inventory, host)
    diagnosis.remedy = remedy_for(judgement, builds)
    for name, build in builds.items():
        _show(build, diagnosis)
        # Another environment mends the framework, and the bounds that envbuild knows of.
        own = [f for f in judgement.findings if (f.subject == name or f.code == "package-conflict") and not f.accepted]
        is_wanted = build.cuda or not any(other.cuda for other in builds.values())
        diagnosis.fix = diagnosis.fix or (fix_for(matrix, name, build, host, own, flags) if is_wanted else None)
    if not builds:
        message = f"This Python has none of {', '.join(matrix.frameworks)}. Name another with --env."
        diagnosis.findings.append(lacking(message))
    return diagnosis


def _show(build: ObservedBuild, diagnosis: Diagnosis) -> None:
    diagnosis.observe("Build", f"{build.framework} {build.version}, with {build.code if build.cuda else 'no GPU code'}")
    if build.cuda:
        diagnosis.observe("Build's CUDA", f"{build.cuda}: the one that runs, and must suit the card")
