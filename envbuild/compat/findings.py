"""What the judge has to say, and the verdict that follows from it."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from envbuild.codes import VERDICTS, Code, Doubt, Severity, Verdict
from envbuild.matrix.types import Base, KnownIssue

# The verdicts that --allow can admit, by the code of the finding that leads to each.
DOUBTS: dict[Code, Doubt] = {"ptx-jit": "jit", "unknown": "unknown"}


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong, doubtful or worth knowing."""

    code: Code
    severity: Severity
    message: str
    # Where the fact comes from.
    source: str | None = None
    # The package that it is about.
    subject: str | None = None
    # True where `accept:` has overruled it, so that it no longer counts for the verdict.
    accepted: bool = False
    # The row of known-issues.yaml that it comes from.
    issue: KnownIssue | None = field(default=None, compare=False, repr=False)
    # True for a doubt that counts for the verdict, but rules no build out.
    is_tolerated: bool = field(default=False, compare=False, repr=False)
    # The requirements that would cure it, such as `numpy<2`.
    wants: tuple[str, ...] = field(default=(), compare=False, repr=False)
    # The smallest repair, in words, where that does not follow from the code and the subject.
    remedy: str | None = field(default=None, compare=False, repr=False)
    # True where no new environment would cure it.
    in_place: bool = field(default=False, compare=False, repr=False)

    @property
    def blocks(self) -> bool:
        """Whether it keeps the verdict from being ok."""
        return not self.accepted and (self.severity == "error" or self.code in DOUBTS)

    def to_json(self) -> dict[str, Any]:
        """Return the finding as every command's JSON has it."""
        return {key: getattr(self, key) for key in ("code", "severity", "message", "source", "subject", "accepted")}


def error(code: Code, message: str, source: str | None = None) -> Finding:
    """Return a finding that makes the verdict `fails`."""
    return Finding(code, "error", message, source)


def unknown(message: str, source: str | None = None) -> Finding:
    """Return a finding that something which matters is not known."""
    return Finding("unknown", "warning", message, source)


def not_judged(message: str, subject: str | None = None) -> Finding:
    """Return a note of what the verdict does not cover."""
    return Finding("not-judged", "info", message, None, subject)


def busy_cards(causes: Iterable[str]) -> list[Finding]:
    """Return a warning for each cause that has kept a smoke test from a card."""
    return [Finding("gpu-busy", "warning", cause) for cause in causes]


def docker_only(base: Base, too_new: Finding | None = None) -> Finding:
    """Return the warning that a release needs the older system of this base image."""
    cause = too_new.message if too_new else "This release does not import on the machine's own glibc."
    return Finding("docker-only", "warning", f"{cause} It runs in Docker only, on {base.image}.")


@dataclass(frozen=True)
class Judgement:
    """Findings, and the verdict that they add up to."""

    findings: tuple[Finding, ...]

    @property
    def doubts(self) -> frozenset[Doubt]:
        """The verdicts short of `fails` that the findings lead to."""
        return frozenset(DOUBTS[each.code] for each in self.findings if each.code in DOUBTS and not each.accepted)

    @property
    def verdict(self) -> Verdict:
        """`fails` for any error, else the worst doubt, else `ok`."""
        if any(finding.severity == "error" for finding in self.findings):
            return "fails"
        return max(self.doubts, key=VERDICTS.index, default="ok")

    @property
    def has_warnings(self) -> bool:
        """Whether any finding is a warning."""
        return any(finding.severity == "warning" for finding in self.findings)

    @property
    def source_builds(self) -> list[Finding]:
        """The findings that a package has to be compiled."""
        return [finding for finding in self.findings if finding.code == "source-build"]

    @property
    def objections(self) -> list[Finding]:
        """The findings that keep the verdict from being ok, errors first."""
        return sorted((f for f in self.findings if f.blocks), key=lambda f: (f.severity != "error", f.is_tolerated))

    def acceptable(self, allow: Collection[Doubt] = ()) -> bool:
        """Tell whether there is no error, and no doubt but the tolerated ones and those in `allow`."""
        binding = Judgement(tuple(each for each in self.findings if not each.is_tolerated))
        return self.verdict != "fails" and binding.doubts <= set(allow)
