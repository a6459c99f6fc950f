"""What was observed, kept apart from what is inferred from it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from envbuild.codes import SEVERITIES, Verdict
from envbuild.compat.findings import Finding, Judgement


@dataclass
class Diagnosis:
    observed: list[tuple[str, str]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    fix: str | None = None
    # Figures for scripts.
    measured: dict[str, Any] = field(default_factory=dict)
    # What to do, in words, where no envbuild command is the cure.
    remedy: str | None = None

    def observe(self, what: str, text: object) -> None:
        self.observed.append((what, str(text)))

    @property
    def verdict(self) -> Verdict:
        return Judgement(tuple(self.findings)).verdict

    @property
    def ordered(self) -> list[Finding]:
        return sorted(dict.fromkeys(self.findings), key=lambda finding: SEVERITIES.index(finding.severity))

    def __add__(self, other: Diagnosis) -> Diagnosis:
        return Diagnosis(
            self.observed + other.observed,
            self.findings + other.findings,
            self.fix or other.fix,
            self.measured | other.measured,
            " ".join(filter(None, (self.remedy, other.remedy))) or None,
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "findings": [finding.to_json() for finding in self.ordered],
            "fix": self.fix,
            "remedy": self.remedy,
            "observed": [{"what": what, "value": value} for what, value in self.observed],
            "measured": self.measured,
        }


def lacking(message: str) -> Finding:
    """Too little evidence, which is no alarm."""
    return Finding("unknown", "info", message)
