"""What `build --all` and `ci prove` show and write."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import typer

from envbuild.cli import views
from envbuild.files import write_atomically
from envbuild.redaction import redact
from envbuild.render.output import write_files
from envbuild.render.sbom import cyclonedx
from envbuild.shipped.smoke.junit import junit_xml
from envbuild.shipped.smoke.types import Check, Report
from envbuild.steps.publish import Outcome

# Worst first.
_STATUSES = ("failed", "built", "unproven", "passed")


def _report(outcome: Outcome) -> Report:
    checks = tuple(Check(each.name, each.passed, redact(each.detail)) for each in outcome.report.checks)
    return Report(outcome.report.status, outcome.report.device, checks)


def _row(outcome: Outcome) -> tuple[str, ...]:
    image, status = outcome.image, outcome.report.status
    done = outcome.action + (", pushed" if outcome.pushed else ", not pushed")
    if outcome.action == "nothing":
        done = "nothing" if outcome.error else "nothing: the registry has it"
    name = outcome.location or (image.reference if status != "failed" else None) or image.tag
    return ", ".join(image.environment.hosts), status, done, name


def _markdown(outcomes: Sequence[Outcome]) -> str:
    lines = ["## envbuild images", "", "| Targets | Status | Done | Image | Contents |", "|---|---|---|---|---|"]
    for outcome in outcomes:
        targets, status, done, name = _row(outcome)
        lines.append(f"| {targets} | **{status}** | {done} | `{name}` | {outcome.image.environment} |")
    if any(outcome.report.status == "unproven" for outcome in outcomes):
        lines += ["", "`unproven`: its binaries fit every target and it computes on the CPU, but no such GPU was here."]
    for outcome in outcomes:
        for check in (each for each in _report(outcome).checks if not each.passed):
            lines += ["", f"### {outcome.image.name}: {check.name}", "", re.sub(r"(?m)^", "    ", check.detail)]
    return "\n".join(lines) + "\n"


def _json(outcome: Outcome) -> dict[str, Any]:
    image, error = outcome.image, outcome.error
    return {
        "name": image.name,
        "tag": image.tag,
        "targets": list(image.environment.hosts),
        "image": outcome.location or (image.reference if outcome.report.status != "failed" else None),
        "action": outcome.action,
        "pushed": outcome.pushed,
        "error": error
        and {"code": error.code, "message": redact(error.message), "fix": error.fix and redact(error.fix)},
        **_report(outcome).to_json(),
        **views.environment_json(image.environment),
    }


def cleared(folder: Path | None, root: Path) -> Path:
    """The folder for the reports, less an earlier run's, which must not pass for this one's if it ends early."""
    folder = folder or root / "envbuild-reports"
    if folder.exists():
        write_files(folder, {})
    return folder


def conclude(outcomes: Sequence[Outcome], folder: Path, junit: Path | None, require_gpu: bool, json: bool) -> None:
    for_gpus = [each.image.name for each in outcomes if require_gpu and each.image.environment.uses_gpu]
    xml = junit_xml({outcome.image.name: _report(outcome) for outcome in outcomes}, for_gpus)
    files = {"junit.xml": xml, "summary.md": _markdown(outcomes)}
    for outcome in (each for each in outcomes if each.report.status != "failed"):
        image = outcome.image
        name = (image.reference or image.name).removesuffix(f":{image.tag}")
        files[f"{image.name}.cdx.json"] = cyclonedx(image.environment, name, image.tag, outcome.system)
    write_files(folder, files)
    if junit:
        write_atomically(junit, xml)
    if json:
        status = min((outcome.report.status for outcome in outcomes), key=_STATUSES.index)
        device = min(each.report.device for each in outcomes)
        checks = tuple(check.under(each.image.name) for each in outcomes for check in _report(each).checks)
        more = {"images": list(map(_json, outcomes)), "reports": str(folder.absolute())}
        views.print_json(Report(status, device, checks).to_json() | more)
    else:
        for outcome in (each for each in outcomes if each.report.status == "failed"):
            typer.echo(f"\n{outcome.image.name}:")
            if outcome.error:
                typer.echo(re.sub(r"(?m)^", "  ", _report(outcome).checks[-1].detail))
            else:
                views.print_report(_report(outcome))
        typer.echo()
        views.print_table([("TARGETS", "STATUS", "DONE", "IMAGE"), *map(_row, outcomes)])
        typer.echo(f"\nWrote to {folder}: {', '.join(files)}")
    codes = [each.error.exit_code if each.error else 1 for each in outcomes if each.report.status == "failed"]
    codes += [1 for each in outcomes if each.image.name in for_gpus and each.report.status in ("built", "unproven")]
    raise typer.Exit(min(codes, default=0))
