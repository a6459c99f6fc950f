"""The table, the JUnit XML and the summary of `ci prove --on`."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from envbuild.files import write_atomically
from envbuild.fleet.proofs import ClusterResult, Proof
from envbuild.render.output import write_files
from envbuild.shipped.smoke.junit import junit_xml
from envbuild.shipped.smoke.types import Check, Report

HEADINGS = ("Target", "Node", "Status", "Detail")
_NOT_RUN, _JOB = "envbuild.not-run", "envbuild.job"


def _named(result: ClusterResult) -> Iterator[tuple[str, str, Proof]]:
    """Yield each job with its target and its node. Of two on one node, each also names what it asked for."""
    for target in result.targets:
        counts = Counter(each.where for each in target.proofs)
        for proof in target.proofs:
            yield target.name, f"{proof.where} ({proof.resource})" if counts[proof.where] > 1 else proof.where, proof


def rows_of(result: ClusterResult) -> list[tuple[str, str, str, str]]:
    """Return a row for each job: its target, its node, its status, and in short why."""
    return [(target, node, proof.status, _brief(proof)) for target, node, proof in _named(result)]


def _brief(proof: Proof) -> str:
    if proof.report and not proof.reason:
        return f"{len(proof.report.checks)} checks on the {proof.report.device.upper()}"
    first_sentence = re.split(r"\. |:?\n", proof.reason or "")[0]
    return textwrap.shorten(first_sentence, 100, placeholder=" ...")


def explanations(result: ClusterResult) -> list[tuple[str, str]]:
    """Return a title and the whole story for each job of which its row does not tell all."""
    stories = []
    for target, node, proof in _named(result):
        notable = [each for each in proof.report.checks if each.mark != "ok"] if proof.report else []
        story = "\n".join(f"{each.name}: {each.detail}" for each in notable) or proof.reason
        if story and story != _brief(proof):
            stories.append((_title(target, node), story))
    return stories


def _title(target: str, node: str) -> str:
    return target if node == "-" else f"{target} on {node}"


def write_proof_reports(result: ClusterResult, junit: Path | None) -> list[str]:
    """Write the reports into the result's folder, and the XML to `junit` as well. Return the names in the folder."""
    suites = {_title(target, node): _as_report(proof) for target, node, proof in _named(result)}
    files = {"junit.xml": junit_xml(suites, errors=[_NOT_RUN]), "summary.md": _markdown(result)}
    # The bills of materials that `build --all` has left there still hold.
    write_files(result.folder, files, keep=lambda name: name.endswith(".cdx.json"))
    if junit:
        write_atomically(junit, files["junit.xml"])
    return list(files)


def _as_report(proof: Proof) -> Report:
    """Return a job's report, with a failed check wherever it has not passed."""
    report = proof.report or Report("failed", "gpu" if proof.resource else "cpu")
    if proof.status == "passed":
        return report._replace(status="passed")
    if not all(each.passed for each in report.checks):
        return report
    check = Check(_NOT_RUN if proof.status == "not-run" else _JOB, False, proof.reason or "")
    return Report("failed", report.device, (*report.checks, check))


def _markdown(result: ClusterResult) -> str:
    rows = [HEADINGS, ["---"] * len(HEADINGS), *rows_of(result)]
    lines = [f"## envbuild on {result.scheduler.capitalize()}", ""]
    lines += ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    if result.promotions:
        lines += ["", *(f"- {each}" for each in result.promotions)]
    for title, story in explanations(result):
        lines += ["", f"### {title}", "", textwrap.indent(story, "    ")]
    return "\n".join(lines) + "\n"
