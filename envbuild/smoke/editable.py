"""Tests editable packages as their folders are now, which may be otherwise than when the rest was tested."""

from __future__ import annotations

import re
from collections.abc import Collection

from envbuild import resources
from envbuild.project.lock import Environment
from envbuild.shipped.smoke.checks import judge_imports
from envbuild.shipped.smoke.endings import events_of
from envbuild.shipped.smoke.runner import RunScript, probe_source
from envbuild.shipped.smoke.types import WARNING, Check, Limits, Report, Trial


def with_editables(
    report: Report, run: RunScript, environment: Environment, limits: Limits, accept: Collection[str]
) -> Report:
    """Return a report of the smoke test with what an import of each editable package shows now."""
    names = [wheel.name for wheel in environment.editables]
    if not names or report.status == "failed":
        return report
    probe = re.sub(r"(?m)^from \.\..*\n", "", (resources.PACKAGE / "shipped/editable/probe.py").read_text("utf-8"))
    # Workers that are spawned import the script again.
    call = f'if __name__ == "__main__":\n    try_editables({names!r})\n'
    outcome = run(
        "\n".join([probe_source(("events", "linking", "imports")), probe, call]), report.device == "gpu", limits.total
    )
    checks = {check.name: check for check in report.checks}
    for check in judge_imports(outcome, Trial(limits=limits), report.status == "unproven", accept):
        earlier = checks.get(check.name)
        # The whole test has more to say of a package that imports, such as that its operator has run.
        says_more = earlier and (earlier.detail.startswith(check.detail) or "it imports, but" in earlier.detail)
        if not (check.passed and says_more):
            checks[check.name] = check
    for event in (each for each in events_of(outcome.output) if each["event"] == "package"):
        name = f"packages.{event['name']}{WARNING}"
        checks.pop(name, None)
        if doubts := event.get("doubts"):
            checks[name] = Check(name, True, "; ".join(doubts))
    status = report.status if all(check.passed for check in checks.values()) else "failed"
    return Report(status, report.device, tuple(checks.values()))


def fix_for_editables(report: Report, environment: Environment) -> str | None:
    """Return what to do if only editable packages have failed the test, which no new build would mend."""
    places = {f"packages.{wheel.name}": wheel.origin for wheel in environment.editables}
    failed = [check.name for check in report.checks if not check.passed]
    if not failed or not places.keys() >= set(failed):
        return None
    folders = " and ".join(f"-e {places[name]}" for name in failed)
    return f"Mend the code of {folders}, or add the package that it lacks with --with. --no-smoke skips this test."
