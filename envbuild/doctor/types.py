"""What was observed, kept apart from what is inferred from it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from envbuild.codes import SEVERITIES, Verdict
from envbuild.compat.findings import Finding, Judgement


@dataclass
class Diagnosis:
    """What `doctor` saw, what it infers, and the way out. Adding two joins them."""

    observed: list[tuple[str, str]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    fix: str | None = None
    # Figures for scripts.
    measured: dict[str, Any] = field(default_factory=dict)
    # The smallest repair in place, in words.
    remedy: str | None = None
    # What the environment of `fix` has in place of what there is.
    fix_changes: str | None = None

    def observe(self, what: str, text: object) -> None:
        """Record something that was seen, under a title."""
        self.observed.append((what, str(text)))

    @property
    def verdict(self) -> Verdict:
        """The verdict that the findings add up to."""
        return Judgement(tuple(self.findings)).verdict

    @property
    def ordered(self) -> list[Finding]:
        """The findings, each once, errors first."""
        return sorted(dict.fromkeys(self.findings), key=lambda finding: SEVERITIES.index(finding.severity))

    def __add__(self, other: Diagnosis) -> Diagnosis:
        return Diagnosis(
            self.observed + other.observed,
            self.findings + other.findings,
            self.fix or other.fix,
            self.measured | other.measured,
            " ".join(filter(None, (self.remedy, other.remedy))) or None,
            self.fix_changes if self.fix else other.fix_changes,
        )

    def to_json(self) -> dict[str, Any]:
        """Return the object that `doctor --json` prints."""
        return {
            "verdict": self.verdict,
            "findings": [finding.to_json() for finding in self.ordered],
            "fix": self.fix,
            "fix_changes": self.fix_changes,
            "remedy": self.remedy,
            "observed": [{"what": what, "value": value} for what, value in self.observed],
            "measured": self.measured,
        }


def lacking(message: str) -> Finding:
    """Return a finding that there is too little evidence: it makes the verdict `unknown`, and is no alarm."""
    return Finding("unknown", "info", message)
