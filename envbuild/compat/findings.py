"""What the judge has to say, and the verdict that follows from it."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from envbuild.matrix.types import Base

# Best first.
VERDICTS = ("ok", "jit", "unknown", "fails")

# The verdicts that --allow can admit, by the code of the finding that leads to each.
DOUBTS = {"ptx-jit": "jit", "unknown": "unknown"}


@dataclass(frozen=True)
class Finding:
    code: str
    severity: str
    message: str
    source: str | None = None
    subject: str | None = None

    @property
    def blocks(self) -> bool:
        return self.severity == "error" or self.code in DOUBTS


def error(code: str, message: str, source: str | None = None) -> Finding:
    return Finding(code, "error", message, source)


def unknown(message: str, source: str | None = None) -> Finding:
    return Finding("unknown", "warning", message, source)


def docker_only(base: Base, too_new: Finding | None = None) -> Finding:
    cause = too_new.message if too_new else "This release does not import on the machine's own glibc."
    return Finding("docker-only", "warning", f"{cause} It runs in Docker only, on {base.image}.")


@dataclass(frozen=True)
class Judgement:
    findings: tuple[Finding, ...]

    @property
    def doubts(self) -> frozenset[str]:
        return frozenset(DOUBTS[finding.code] for finding in self.findings if finding.code in DOUBTS)

    @property
    def verdict(self) -> str:
        if any(finding.severity == "error" for finding in self.findings):
            return "fails"
        return next((verdict for verdict in reversed(VERDICTS) if verdict in self.doubts), "ok")

    @property
    def has_warnings(self) -> bool:
        return any(finding.severity == "warning" for finding in self.findings)

    @property
    def objections(self) -> list[Finding]:
        """Why the verdict is not ok, errors first."""
        return sorted((f for f in self.findings if f.blocks), key=lambda f: f.severity != "error")

    def acceptable(self, allow: Collection[str] = ()) -> bool:
        return self.verdict != "fails" and self.doubts <= set(allow)
