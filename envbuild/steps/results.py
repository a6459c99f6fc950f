"""What the commands that give a verdict have in common."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from envbuild.codes import Verdict
from envbuild.compat.findings import Finding, Judgement


@dataclass(frozen=True)
class CheckResult:
    """A judgement, and what to do if it is not ok."""

    judgement: Judgement
    # A command that mends it.
    fix: str | None
    # What to do, in words, where no envbuild command is the cure.
    remedy: str | None

    @property
    def verdict(self) -> Verdict:
        """`ok`, `jit`, `unknown` or `fails`."""
        return self.judgement.verdict

    @property
    def findings(self) -> tuple[Finding, ...]:
        """All that the judge has to say."""
        return self.judgement.findings

    def to_json(self) -> dict[str, Any]:
        """Return the object that the command prints with --json."""
        findings = [each.to_json() for each in self.findings]
        return {"verdict": self.verdict, "findings": findings, "fix": self.fix, "remedy": self.remedy}
