"""Examines an environment by its files, so it works where the import crashes or stalls."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from envbuild.codes import Code
from envbuild.compat.environment import Policy, installed_builds, judge_inventory
from envbuild.compat.remedies import remedy_for
from envbuild.compat.subjects import ObservedBuild
from envbuild.doctor.fixes import find_fix
from envbuild.doctor.installed import Installed
from envbuild.doctor.loader import ask_loader
from envbuild.doctor.remedies import repairs
from envbuild.doctor.types import Diagnosis, lacking
from envbuild.host.types import Host
from envbuild.inventory.interpreter import Interpreter
from envbuild.inventory.types import Inventory
from envbuild.matrix.types import Matrix

# The warnings that call for one, as every error does.
_WORTH_A_REPAIR: tuple[Code, ...] = ("ptx-jit", "library-shadowed", "package-conflict", "abi-mismatch", "known-issue")


def diagnose_interpreter(
    interpreter: Interpreter,
    inventory: Inventory,
    matrix: Matrix,
    host: Host,
    flags: Sequence[str],
    policy: Policy,
    *,
    is_foreign: bool = False,
) -> Diagnosis:
    """Diagnose what a Python on this machine has, with the files that its loader would really pick.

    One that `is_foreign` was not made by envbuild, so its remedy is for pip, and its fix a new environment.
    """
    diagnosis = Diagnosis()
    diagnosis.observe("Python", f"{interpreter.version}, {interpreter.python}")
    loaded = Diagnosis()
    for build in installed_builds(matrix, inventory, host).values():
        inventory = ask_loader(interpreter, inventory, matrix, build, loaded)
    builds = installed_builds(matrix, inventory, host)
    versions = {name: version for name, each in inventory.wheels.items() if (version := each.parsed_version)}
    python = Version(".".join(interpreter.version.split(".")[:2]))
    installed = Installed(matrix, host, builds, versions, python)
    judged = diagnose_inventory(inventory, matrix, host, flags, policy)
    if not is_foreign:
        return diagnosis + judged + replace(loaded, remedy=repairs(loaded.findings, installed))
    diagnosis += judged + loaded
    troubles = [each for each in diagnosis.ordered if each.severity == "error" or each.code in _WORTH_A_REPAIR]
    troubles = [each for each in troubles if each.severity != "info"]
    diagnosis.remedy = repairs(troubles, installed)
    fixes = (find_fix(matrix, name, build, host, troubles, flags) for name, build in builds.items())
    fix = next(filter(None, fixes), None) if any(each.subject not in builds for each in troubles) else None
    return replace(diagnosis, fix=fix.command, fix_changes=fix.changes) if fix else diagnosis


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
        if not diagnosis.fix and is_wanted and (fix := find_fix(matrix, name, build, host, own, flags)):
            diagnosis.fix, diagnosis.fix_changes = fix.command, fix.changes
    if not builds:
        message = f"This Python has none of {', '.join(matrix.frameworks)}. Name another with --env."
        diagnosis.findings.append(lacking(message))
    return diagnosis


def _show(build: ObservedBuild, diagnosis: Diagnosis) -> None:
    diagnosis.observe("Build", f"{build.framework} {build.version}, with {build.code if build.cuda else 'no GPU code'}")
    if build.cuda:
        diagnosis.observe("Build's CUDA", f"{build.cuda}: the one that runs, and must suit the card")
