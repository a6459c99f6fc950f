"""`check` in a project with targets, where every form of it judges them all."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from envbuild import document
from envbuild.codes import VERDICTS
from envbuild.compat.findings import Judgement
from envbuild.host.describe import Description, describe
from envbuild.host.types import Host
from envbuild.matrix.types import Matrix
from envbuild.project.folder import SPEC_FILE, find_root
from envbuild.project.spec import read_spec
from envbuild.steps.arguments import HostArguments
from envbuild.steps.results import CheckResult

Result = TypeVar("Result", bound=CheckResult)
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
    """Return the findings on all targets. Where there are several, each finding says which it holds for.

    A note of what was not judged stands once, at the end, if it holds for all.
    """
    findings = {name: each.findings for name, (_, each) in verdicts.items()}
    if len(findings) == 1:
        return Judgement(*findings.values())
    notes = dict.fromkeys(each for own in findings.values() for each in own if each.code == "not-judged")
    common = [each for each in notes if all(each in own for own in findings.values())]
    named = (
        replace(f, message=f"{name}: {f.message}") for name, own in findings.items() for f in own if f not in common
    )
    return Judgement((*named, *common))


def worst_of(results: Mapping[str, Result], hosts: Mapping[str, Host]) -> tuple[Result, Judgement, Verdicts]:
    """Return the result of the target that fares worst, the findings on all targets, and each one's verdict."""
    verdicts = {name: (hosts[name], each.judgement) for name, each in results.items()}
    return max(results.values(), key=lambda each: VERDICTS.index(each.verdict)), joined(verdicts), verdicts


def verdicts_json(verdicts: Verdicts) -> dict[str, dict[str, str]]:
    """Return the key `targets` of `check --json`, or nothing if there are none."""
    return {"targets": {name: each.verdict for name, (_, each) in verdicts.items()}} if verdicts else {}
