"""`check` in a project with targets, where every form of it judges them all."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from envbuild import document
from envbuild.compat.findings import Judgement
from envbuild.host.describe import Description, describe
from envbuild.host.types import Host
from envbuild.matrix.types import Matrix
from envbuild.project.folder import SPEC_FILE, find_root
from envbuild.project.spec import read_spec
from envbuild.steps.arguments import HostArguments

# By a target's name.
Verdicts = Mapping[str, tuple[Host, Judgement]]


def is_what_if(host_flags: HostArguments) -> bool:
    """Tell whether the flags give a driver and nothing else, which asks how the targets would fare with it."""
    return host_flags.given and not replace(host_flags, driver=None, driver_cuda=None).given


def targets_to_check(cwd: Path, host_flags: HostArguments, matrix: Matrix) -> dict[str, Host]:
    """Return the targets of the project around `cwd`. There are none where the flags name another machine."""
    path = find_root(cwd.absolute()) / SPEC_FILE
    if not path.exists() or (host_flags.given and not is_what_if(host_flags)):
        return {}
    asked, targets = host_flags.description(), read_spec(document.load(path), matrix).targets

    def host(target: Description) -> Host:
        own = describe(target, matrix)
        if not (own.gpus and host_flags.given):
            return own
        return describe(replace(target, driver=asked.driver, driver_cuda=asked.driver_cuda), matrix)

    return {name: host(target) for name, target in sorted(targets.items())}


def joined(verdicts: Verdicts) -> Judgement:
    """Return the findings on all targets. Where there are several, each finding says which it holds for."""
    return Judgement(
        tuple(
            replace(finding, message=f"{name}: {finding.message}") if len(verdicts) > 1 else finding
            for name, (_, each) in verdicts.items()
            for finding in each.findings
        )
    )


def verdicts_json(verdicts: Verdicts) -> dict[str, dict[str, str]]:
    """Return the key `targets` of `check --json`, or nothing if there are none."""
    return {"targets": {name: each.verdict for name, (_, each) in verdicts.items()}} if verdicts else {}
