"""Loads the patterns in matrices/logs, which docs/reference/log-rules.md describes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from envbuild import document, resources
from envbuild.codes import CODES, SEVERITIES, Code, Severity
from envbuild.doctor.known_names import Drift, drift_of
from envbuild.document import Fields, Node, boolean
from envbuild.errors import one_of

_KEYS = (
    *("pattern", "needles", "not_after", "framework", "os", "starts_gpu", "cite"),
    *("code", "severity", "symptom", "follows", "explain", "subject", "message", "remedy", "install", "in_place"),
)
_REMEDY_KEYS = ("windows", "wsl", "other")


def outline(text: str) -> bytes:
    """Return a text's different words, less their digits. A long log is mostly a few lines, over and over."""
    lines = set(text.encode(errors="replace").translate(None, b"0123456789").splitlines())
    return b"\n".join(set(b"\n".join(lines).split()))


@dataclass(frozen=True)
class Rule:
    """A pattern for a line of a log: a fact to read from it, the mark of an error, or the signature of a cause."""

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
    # The match does not count where its line has this just before it.
    not_after: re.Pattern[str] | None = None
    # It is most often the consequence of something else, and counts only where nothing as grave is found.
    follows: bool = False
    # The name of the function in `doctor.kinds` that works out the cause, in place of `code` and `message`.
    explain: str | None = None
    subject: str | None = None
    # By system, with `other` for the rest.
    remedies: tuple[tuple[str, str], ...] = ()
    # The requirements that cure it.
    install: tuple[str, ...] = ()
    # No new environment cures it.
    in_place: bool = False
    cite: str | None = None
    # The row of drift.yaml that it comes from.
    drift: Drift | None = None

    def matches(self, text: str, outlined: bytes) -> Iterator[re.Match[str]]:
        """Yield the rule's matches in a text, without searching if the text's outline has none of its needles."""
        for match in self.pattern.finditer(text) if any(needle in outlined for needle in self.needles) else ():
            if not (self.not_after and self.not_after.search(text, max(match.start() - 80, 0), match.start())):
                yield match

    def remedy_on(self, system: str) -> str | None:
        """Return its remedy for 'linux', 'windows' or 'wsl'."""
        remedies = dict(self.remedies)
        return remedies.get(system, remedies.get("other"))


@dataclass(frozen=True)
class Rules:
    """All the patterns that a log is searched for."""

    facts: tuple[Rule, ...]
    signatures: tuple[Rule, ...]
    step_time: re.Pattern[str]
    data_time: re.Pattern[str]
    errors: tuple[Rule, ...] = ()
    # What sound set-ups print. No error or signature counts that starts within one of these.
    harmless: tuple[Rule, ...] = ()


def _remedies(row: Fields) -> tuple[tuple[str, str], ...]:
    if "remedy" not in row:
        return ()
    if not row["remedy"].is_mapping:
        return (("other", row["remedy"].text()),)
    return tuple((system, text.text()) for system, text in row["remedy"].fields(_REMEDY_KEYS).found.items())


def _rule(row: Fields) -> Rule:
    pattern = row["pattern"].text()
    start = re.match(r"(?:[^\\(\[.?*+{|]|\\\W)*(?![?*{])", pattern)
    words = re.sub(r"\\(\W)", r"\1", start[0]).split() if start else []
    symptom = bool(row.optional("symptom", boolean))
    return Rule(
        # Not within a class of characters.
        re.compile(re.sub(r" (?![^\[]*(?<!\\)\])", r"\\s+", pattern), re.ASCII),
        tuple(map(outline, row.each("needles", str) or (max(words, key=lambda w: len(outline(w)), default=""),))),
        row.optional("framework", str),
        row.optional("os", str),
        bool(row.optional("starts_gpu", boolean)),
        # A fact has no code, and is never a finding.
        row.optional("code", lambda text: one_of(text, CODES, "finding code")) or "unknown",
        row.optional("severity", lambda text: one_of(text, SEVERITIES, "severity"))
        or ("warning" if symptom else "error"),
        symptom,
        row.optional("message", str) or "",
        not_after=row.optional("not_after", lambda text: re.compile(text + r"\Z")),
        follows=bool(row.optional("follows", boolean)),
        explain=row.optional("explain", str),
        subject=row.optional("subject", str),
        remedies=_remedies(row),
        install=row.each("install", str),
        in_place=bool(row.optional("in_place", boolean)),
        cite=row.optional("cite", str),
    )


def _rules(nodes: list[Node]) -> tuple[Rule, ...]:
    return tuple(_rule(node.fields(_KEYS)) for node in nodes)


@cache
def load_rules() -> Rules:
    """Read and compile the rules that come with envbuild, once for each process."""
    folder = resources.MATRICES / "logs"
    facts = document.load(folder / "facts.yaml").fields(("facts", "step_time", "data_time"))
    errors = document.load(folder / "errors.yaml").fields(("errors", "harmless"))
    signatures = [node for path in sorted(folder.glob("signatures/*.yaml")) for node in document.load(path).items()]
    drift = (node.fields() for node in document.load(folder / "drift.yaml").fields(("names", "errors")).items("errors"))
    return Rules(
        _rules(facts.items("facts")),
        (*_rules(signatures), *(replace(_rule(row), explain="drift", drift=drift_of(row)) for row in drift)),
        re.compile(facts["step_time"].text()),
        re.compile(facts["data_time"].text()),
        _rules(errors.items("errors")),
        _rules(errors.items("harmless")),
    )
