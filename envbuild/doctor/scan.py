"""Reads a log of any size once, in pieces, and keeps what it shows. It draws no conclusion."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import IO

from envbuild.doctor.signatures import Rule, Rules, outline
from envbuild.files import encoding_of

PIECE = 4 << 20
# A match this near the end of a piece is left to the next, which starts with that much of it again.
OVERLAP = 64 << 10

_MOST_MATCHES, _MOST_TIMES = 16, 20_000
_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
# glog's W0412 09:10:02, 2021-04-12 09:10:02 and 04/12 09:10:02. A time with no date may be an estimate.
_STAMP = re.compile(r"(?:\b[IWEF]\d{4}|\d\d[-/]\d\d)[ T]+(\d\d):(\d\d):(\d\d)")
_PROGRESS = re.compile(r"\b(?:iter|epoch|loss|step)\b", re.IGNORECASE)
_STEPS_DONE = re.compile(r"(?:iter|step)[=: ]+(\d+)|\[ *(\d+)/\d+\]")
_DAY = 86400


@dataclass(frozen=True)
class Hit:
    """One place where a rule matches the log, with its line number and named groups."""

    rule: Rule
    line: int
    text: str
    groups: dict[str, str]


@dataclass
class Scan:
    """Everything that one pass over a log has found."""

    # In the order of the rules, and then of the log.
    facts: list[Hit] = field(default_factory=list)
    signatures: list[Hit] = field(default_factory=list)
    # Versions in a package list, by name.
    packages: dict[str, str] = field(default_factory=dict)
    # The longest silence between the GPU's start and the first step, less the time of the steps themselves.
    silence: float = 0
    step_times: list[float] = field(default_factory=list)
    data_times: list[float] = field(default_factory=list)


def _pieces(stream: IO[bytes]) -> Iterator[tuple[str, int, int]]:
    """Yield each piece's text, where matches in it must start by, and the number of its first line."""
    data = stream.read(PIECE)
    # Whole lines and an even length, so that no character is cut in two. A log with a few broken bytes is still read.
    encoding = encoding_of(data[: (data.rfind(b"\n") + 1) & ~1] if len(data) == PIECE else data) or "utf_8"
    wide = encoding.startswith(("utf_16", "utf_32"))

    def plain(piece: bytes) -> bytes:
        # PowerShell appends UTF-16 to a file that began as something else.
        return piece if wide or b"\0" not in piece else piece.replace(codecs.BOM_UTF16_LE, b"").replace(b"\0", b"")

    decoder, kept, line = codecs.getincrementaldecoder(encoding)("replace"), "", 1
    while data:
        following = stream.read(PIECE)
        text = (kept + decoder.decode(plain(data), not following)).replace("\xa0", " ")
        text = _COLOUR.sub("", text) if "\x1b" in text else text
        end = max(len(text) - OVERLAP, 0) if following else len(text)
        yield text, end, line
        line += text.count("\n", 0, end)
        kept, data = text[end:], following


def scan(stream: IO[bytes], rules: Rules, packages: list[str]) -> Scan:
    """Read a log once, and return what the rules match and the versions that it lists of these packages."""
    found = Scan()
    hits: dict[Rule, dict[object, Hit]] = {rule: {} for rule in (*rules.facts, *rules.signatures)}
    for text, end, line in _pieces(stream):
        outlined = outline(text)
        for rule, seen in hits.items():
            # One that has no facts to give need not be found twice.
            if len(seen) >= (_MOST_MATCHES if rule.pattern.groupindex else 1):
                continue
            for match in islice(rule.matches(text, outlined), _MOST_MATCHES * 8):
                groups = {name: value for name, value in match.groupdict().items() if value}
                if match.start() < end and (key := tuple(groups.items())) not in seen:
                    if rule.starts_gpu:
                        found.silence = max(found.silence, _silence(text, match.start(), rules))
                    shown = " ".join(match[0].split())
                    seen[key] = Hit(rule, line + text.count("\n", 0, match.start()), shown, groups)
        _read_packages(text, end, [name for name in packages if outline(_stem(name)) in outlined], found.packages)
        # A sample from the start of each piece is enough.
        for pattern, times in ((rules.step_time, found.step_times), (rules.data_time, found.data_times)):
            if len(times) < _MOST_TIMES:
                times += map(float, pattern.findall(text, 0, min(end, OVERLAP) if times else end)[:2000])
    found.facts = [hit for rule in rules.facts for hit in hits[rule].values()]
    found.signatures = [hit for rule in rules.signatures for hit in hits[rule].values()]
    return found


def _stem(name: str) -> str:
    """Return the part of a package's name that is the same in every spelling."""
    return name.partition("-")[0]


def _read_packages(text: str, end: int, names: list[str], found: dict[str, str]) -> None:
    for start in set(map(_stem, names)):
        # pip's and conda's tables, and pip freeze. conda's build string may name the CUDA.
        row = rf"{start}(?<![\w./\\-]{start})([\w-]*)(?:==| +|\t+)(\d+\.\d[\w.+]*)(?: +\S*cuda_?(\d+\.?\d))?"
        for match in re.finditer(row, text):
            name = (start + match[1]).replace("_", "-")
            if match.start() < end and name in names:
                variant = f"+cu{match[3].replace('.', '')}" if match[3] else ""
                found.setdefault(name, match[2].rstrip(".") + variant)


def _silence(text: str, start: int, rules: Rules) -> float:
    before = list(_STAMP.finditer(text, max(start - 300, 0), start))[-1:]
    after = text[start : start + OVERLAP]
    first_step = _PROGRESS.search(after)
    stamps = before + list(_STAMP.finditer(after, 0, first_step.start() if first_step else len(after)))
    seconds = [int(stamp[1]) * 3600 + int(stamp[2]) * 60 + int(stamp[3]) for stamp in stamps]
    gaps: list[float] = [(later - earlier) % _DAY for earlier, later in pairwise(seconds)]
    # Two loggers in different time zones, or another run.
    gaps = [0 if gap > 3 * 3600 or (gap > 3000 and abs((gap + 1800) % 3600 - 1800) < 120) else gap for gap in gaps]
    if gaps and first_step:
        record = after[first_step.start() : first_step.start() + 400]
        done, cost = _STEPS_DONE.search(record), rules.step_time.search(record)
        if done and cost:
            # The first report's mean may hold the stall itself, so a later one is believed where there is one.
            costs = rules.step_time.findall(after, first_step.start())[:2]
            gaps[-1] -= int(done[1] or done[2]) * min(map(float, costs))
    return max(gaps, default=0)
