"""What was observed, kept apart from what is inferred from it."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from envbuild.compat.findings import Finding, Judgement

_SEVERITY = {"error": 0, "warning": 1, "info": 2}


@dataclass
class Diagnosis:
    observed: list[tuple[str, str]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    fix: str | None = None
    # Figures for scripts.
    measured: dict[str, Any] = field(default_factory=dict)

    def observe(self, what: str, text: object) -> None:
        self.observed.append((what, str(text)))

    @property
    def verdict(self) -> str:
        return Judgement(tuple(self.findings)).verdict

    @property
    def ordered(self) -> list[Finding]:
        return sorted(dict.fromkeys(self.findings), key=lambda finding: _SEVERITY[finding.severity])

    def __add__(self, other: Diagnosis) -> Diagnosis:
        return Diagnosis(
            self.observed + other.observed,
            self.findings + other.findings,
            self.fix or other.fix,
            self.measured | other.measured,
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "findings": [asdict(finding) for finding in self.ordered],
            "fix": self.fix,
            "observed": [{"what": what, "value": value} for what, value in self.observed],
            "measured": self.measured,
        }


def lacking(message: str) -> Finding:
    """Too little evidence, which is no alarm."""
    return Finding("unknown", "info", message)
