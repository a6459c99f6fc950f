"""Turns the judgement of a built environment into the first checks of its report."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from envbuild.binaries.coverage import package_of
from envbuild.binaries.nvidia import product_of
from envbuild.codes import Doubt
from envbuild.compat.findings import Finding
from envbuild.inventory.types import Inventory
from envbuild.matrix.types import GpuCode, Matrix
from envbuild.shipped.smoke.types import Check, Report


def failed_checks(findings: Iterable[Finding], stalling: Collection[str]) -> list[Check]:
    """Return a failed check for each package with an error, or that is among `stalling` and has only PTX for a card."""
    failures: dict[str, list[str]] = {}
    for each in findings:
        if each.blocks and (each.severity == "error" or (each.code == "ptx-jit" and each.subject in stalling)):
            what = "files" if each.code == "drift" else "binaries"
            failures.setdefault(f"{each.subject or 'packages'}.{what}", []).append(each.message)
    return [Check(name, False, "\n".join(dict.fromkeys(messages))) for name, messages in failures.items()]


def report_of_binaries(
    matrix: Matrix,
    inventory: Inventory,
    frameworks: Mapping[str, bool],
    findings: Iterable[Finding],
    allow: Collection[Doubt],
) -> Report:
    """Return `built`, or `failed` with the reasons. `frameworks` tells for each whether it is a GPU build.

    A framework's PTX takes many minutes to compile, so that fails unless `allow` has `jit`. A package's takes seconds.
    """
    failed = {check.name: check for check in failed_checks(findings, () if "jit" in allow else frameworks)}
    sound = {}
    for name in filter(frameworks.get, frameworks):
        libraries = [each for part in inventory.parts_of(matrix.frameworks[name]) for each in part.libraries]
        sound[f"{name}.binaries"] = str(GpuCode.measured(package_of(libraries).coverage))
    others = [
        each.name
        for each in inventory.components
        if each.name and not any(each.is_part_of(matrix.frameworks[name]) for name in frameworks)
        if each.built_for or any(one.coverage and not product_of(one.name) for one in each.libraries)
        if f"{each.name}.binaries" not in failed
    ]
    if others:
        sound["packages.binaries"] = f"judged from their files: {', '.join(sorted(others))}"
    checks = {name: Check(name, True, detail) for name, detail in sound.items()} | failed
    return Report.of_binaries(list(checks.values()), any(frameworks.values()))
