"""Loads matrices/logs/signatures.yaml."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from envbuild import document, resources
from envbuild.codes import CODES, SEVERITIES, Code, Severity
from envbuild.document import Node, boolean
from envbuild.errors import one_of

_KEYS = ("pattern", "needles", "framework", "os", "starts_gpu", "code", "severity", "symptom", "message")


def outline(text: str) -> bytes:
    """Return a text's different lines, less their digits. A long log is mostly a few lines, over and over."""
    return b"\n".join(set(text.encode(errors="replace").translate(None, b"0123456789").splitlines()))


@dataclass(frozen=True)
class Rule:
    """A pattern for a line of a log: a fact to read from it, or the signature of a known trouble."""

    pattern: re.Pattern[str]
    # One of these is in the outline of any text that matches. Looking for them is many times faster.
    needles: tuple[bytes, ...]
    framework: str | None
    os: str | None
    # The framework's first work on the GPU follows this line.
    starts_gpu: bool
    code: Code
    severity: Severity
    symptom: bool
    message: str

    def matches(self, text: str, outlined: bytes) -> Iterator[re.Match[str]]:
        """Return the rule's matches in a text, without searching if the text's outline has none of its needles."""
        return self.pattern.finditer(text) if any(needle in outlined for needle in self.needles) else iter(())


@dataclass(frozen=True)
class Rules:
    """All the patterns that a log is searched for."""

    facts: tuple[Rule, ...]
    signatures: tuple[Rule, ...]
    step_time: re.Pattern[str]
    data_time: re.Pattern[str]


def _rule(node: Node) -> Rule:
    row = node.fields(_KEYS)
    pattern = row["pattern"].text()
    start = re.match(r"(?:[^\\(\[.?*+{]|\\\W)*(?![?*{])", pattern)
    words = re.sub(r"\\(\W)", r"\1", start[0]).split() if start else []
    symptom = bool(row.optional("symptom", boolean))
    return Rule(
        # Not within a class of characters.
        re.compile(re.sub(r" (?![^\[]*(?<!\\)\])", r"\\s+", pattern), re.ASCII),
        tuple(map(outline, row.each("needles", str) or (max(words, key=len, default=""),))),
        row.optional("framework", str),
        row.optional("os", str),
        bool(row.optional("starts_gpu", boolean)),
        # A fact has no code, and is never a finding.
        row.optional("code", lambda text: one_of(text, CODES, "finding code")) or "unknown",
        row.optional("severity", lambda text: one_of(text, SEVERITIES, "severity"))
        or ("warning" if symptom else "error"),
        symptom,
        row.optional("message", str) or "",
    )


@cache
def load_rules() -> Rules:
    """Read and compile the rules that come with envbuild, once for each process."""
    top = document.load(resources.MATRICES / "logs/signatures.yaml").fields(Rules.__dataclass_fields__)
    return Rules(
        tuple(map(_rule, top.items("facts"))),
        tuple(map(_rule, top.items("signatures"))),
        re.compile(top["step_time"].text()),
        re.compile(top["data_time"].text()),
    )
