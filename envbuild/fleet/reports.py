"""The files that `build --all` and `ci prove` write: JUnit XML, a summary, and a bill of materials for each image."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from envbuild.files import write_atomically
from envbuild.fleet.outcomes import FleetResult, Outcome
from envbuild.render.output import write_files
from envbuild.shipped.smoke.junit import junit_xml

_SBOM = ".cdx.json"


def cleared_folder(folder: Path | None, root: Path) -> Path:
    """Return the folder for the reports, less an earlier run's results, which must not pass for this one's."""
    folder = folder or root / "envbuild-reports"
    if folder.exists():
        write_files(folder, {}, keep=lambda name: name.endswith(_SBOM))
    return folder


def write_reports(result: FleetResult, junit: Path | None) -> list[str]:
    """Write the reports into the result's folder, and the XML to `junit` as well. Return the names in the folder."""
    xml = junit_xml({each.image.name: each.public_report for each in result.outcomes}, result.must_run_on_a_gpu)
    files = {"junit.xml": xml, "summary.md": _markdown(result.outcomes)}
    files |= {each.image.name + _SBOM: each.sbom for each in result.outcomes if each.sbom and not each.failed}
    failed = {each.image.name + _SBOM for each in result.outcomes if each.failed}
    # Those of the images that this run has left alone still hold, and each names its image's tag.
    write_files(result.folder, files, keep=lambda name: name.endswith(_SBOM) and name not in failed)
    if junit:
        write_atomically(junit, xml)
    return list(files)


def summary_row(outcome: Outcome) -> tuple[str, ...]:
    """Return an image's targets, its status, what was done, and its name."""
    image, status = outcome.image, outcome.report.status
    done = outcome.action + (", pushed" if outcome.pushed else ", not pushed")
    if outcome.action == "nothing":
        done = "nothing" if outcome.error else "nothing: the registry has it"
    name = outcome.usable_name or image.tag
    return ", ".join(image.environment.hosts), status, done, name


def _markdown(outcomes: Sequence[Outcome]) -> str:
    lines = ["## envbuild images", "", "| Targets | Status | Done | Image | Contents |", "|---|---|---|---|---|"]
    for outcome in outcomes:
        targets, status, done, name = summary_row(outcome)
        lines.append(f"| {targets} | **{status}** | {done} | `{name}` | {outcome.image.environment} |")
    if any(outcome.report.status == "unproven" for outcome in outcomes):
        lines += [
            "",
            "`unproven`: its files suit every target and it computes on the CPU, but no such GPU was here.",
        ]
    for outcome in outcomes:
        for check in (each for each in outcome.public_report.checks if not each.passed):
            lines += ["", f"### {outcome.image.name}: {check.name}", "", re.sub(r"(?m)^", "    ", check.detail)]
    return "\n".join(lines) + "\n"
