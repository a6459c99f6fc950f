"""Results on stdout, as text and as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any

import typer

from envbuild.codes import Status
from envbuild.compat.advice import describe_avoided
from envbuild.compat.candidates import Candidate
from envbuild.compat.findings import Finding
from envbuild.host.types import Host
from envbuild.project.lock import LockedBuild
from envbuild.shipped.smoke.types import Report
from envbuild.steps.resolve import Resolution
from envbuild.steps.results import CheckResult

_COLOURS: dict[Status, str] = {"passed": "green", "built": "green", "unproven": "yellow", "failed": "red"}
_MARK_COLOURS = {"ok": "green", "skip": "yellow", "warn": "yellow", "FAIL": "red"}
_WAITING = "this GPU build computes correctly on the CPU. Run `envbuild smoke` when a GPU is free."
_MEANINGS: dict[Status, str] = {
    "passed": "every check holds on the {device}.",
    "unproven": "this GPU build computes correctly on the CPU, but its GPU is not here to try. "
    "Run `envbuild up --require-gpu` on that machine.",
    "built": "not tested; `envbuild smoke` does that.",
    "failed": "do not use this environment.",
}


def print_json(data: dict[str, Any]) -> None:
    """Print the one JSON object of a command's --json."""
    print(json.dumps(data, indent=2))


def print_table(rows: Iterable[Sequence[str]], indent: str = "") -> None:
    """Print rows with their columns aligned."""
    table = list(rows)
    widths = [max(len(row[column]) for row in table) for column in range(len(table[0]))] if table else []
    for row in table:
        typer.echo(indent + "  ".join(map(str.ljust, row, widths)).rstrip())


def print_host(host: Host) -> None:
    """Show a machine's system, its driver and each of its GPUs."""
    traits = [f"glibc {host.glibc}" if host.glibc else "", {True: "AVX", False: "no AVX", None: ""}[host.avx]]
    rows = [("System", ", ".join(filter(None, [f"{host.os} {host.arch}", *traits])))]
    if host.driver:
        rows.append(("Driver", f"{host.driver}, for CUDA up to {host.driver_cuda}"))
    for gpu in host.gpus:
        memory = f", {gpu.memory_mib} MiB" if gpu.memory_mib else ""
        mig = f", {len(gpu.mig)} MIG instance(s)" if gpu.mig is not None else ""
        rows.append(("GPU", f"{gpu.name}, compute capability {gpu.capability}{memory}{mig}"))
    print_table(rows if host.gpus else [*rows, ("GPU", "none")])


def build_text(build: LockedBuild, with_source: bool = True) -> str:
    """Describe a build in one line: its release, CUDA, cuDNN and source."""
    variant = f"CUDA {build.cuda}{f', cuDNN {build.cudnn}' if build.cudnn else ''}" if build.cuda else "CPU build"
    return f"{build.framework} {build.version}, {variant}{f', from {build.source}' * with_source}"


def choice_rows(host: Host, python: object, builds: Iterable[LockedBuild]) -> list[tuple[str, str]]:
    """Return the rows that say which builds and which Python were chosen, and for which host."""
    return [("For", str(host)), *(("Chosen", build_text(build)) for build in builds), ("Python", str(python))]


def finding_rows(findings: Iterable[Finding]) -> list[tuple[str, str]]:
    """Return a row for each different finding, titled by its severity. A known issue has its source."""
    titles = {"error": "Error", "warning": "Warning", "info": "Note"}
    return [
        (
            "Accepted" if f.accepted else titles[f.severity],
            f"{f.message} ({f.source})" if f.code == "known-issue" else f.message,
        )
        for f in dict.fromkeys(findings)
    ]


def print_rejections(rejected: Sequence[tuple[Candidate, str]]) -> None:
    """Show each build that lost, with its verdict and the reason."""
    typer.echo("\nRejected:" if rejected else "\nNo other build of this release or a newer one was in question.")
    for candidate, reason in rejected:
        typer.echo(f"  {candidate.build}: {candidate.judgement.verdict}\n      {reason}")


def print_report(report: Report) -> None:
    """Show each check of a smoke test, and what the status means."""
    marks = {mark: typer.style(f"{mark:4}", fg=colour) for mark, colour in _MARK_COLOURS.items()}
    print_table([(marks[c.mark], c.name, c.detail.replace("\n", "\n      ")) for c in report.checks], "  ")
    status = typer.style(report.status, fg=_COLOURS[report.status], bold=True)
    meaning = _WAITING if report.busy and report.status == "unproven" else _MEANINGS[report.status]
    typer.echo(f"{status}: {meaning.format(device=report.device.upper())}")


def why_rows(lines: Iterable[str]) -> list[tuple[str, str]]:
    """Return a row for each reason."""
    return [("Why", line) for line in lines]


def print_resolution(resolution: Resolution) -> None:
    """Show what `resolve` has chosen, and why."""
    rows = choice_rows(resolution.host, resolution.python, resolution.builds)
    rows += [*(("With", str(offer)) for offer in resolution.extensions), *why_rows(resolution.why)]
    avoided = [("Avoided", line) for line in describe_avoided(resolution.avoided)]
    print_table([*rows, *avoided, *finding_rows(resolution.findings)])


def verdict_rows(result: CheckResult) -> list[tuple[str, str]]:
    """Return the verdict, the findings, and the fix and the remedy if there are any."""
    ways_out = [(title, text) for title, text in (("Fix", result.fix), ("Remedy", result.remedy)) if text]
    return [("Verdict", result.verdict), *finding_rows(result.findings), *ways_out]
