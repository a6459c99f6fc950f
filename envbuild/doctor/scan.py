"""Reads a log of any size once, in pieces, and keeps what it shows. It draws no conclusion."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from typing import IO

from envbuild.doctor.known_names import load_names
from envbuild.doctor.mentions import Mention, mentions_in, settled
from envbuild.doctor.signatures import Rule, Rules, outline
from envbuild.files import encoding_of
from envbuild.redaction import redact

PIECE = 4 << 20
# A match this near the end of a piece is left to the next, which starts with that much of it again.
OVERLAP = 64 << 10

_MOST_MATCHES, _MOST_MENTIONS, _MOST_TIMES = 16, 2000, 20_000
# The characters that are kept before and after a match, and that are quoted before it.
_BEFORE, _AFTER, _QUOTED = 3000, 1500, 110
# What a browser or a word processor makes of spaces and quotes.
_TYPESET = {"\xa0": " ", "\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}
# What `docker build`, `docker logs`, torchrun and a quotation put before each line.
_PREFIX = re.compile(r"\n(?:#\d+ \d+\.\d+ |\d{4}-\d\d-\d\dT[\d:.]+Z |\[rank\d+\]: ?|> )")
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
    # The text on both sides of it, with room for a traceback before.
    before: str = field(default="", repr=False)
    after: str = field(default="", repr=False)
    column: int = 0

    @property
    def line_start(self) -> str:
        """What its line has before it."""
        return self.before[max(self.before.rfind("\n"), self.before.rfind("\r")) + 1 :]

    @property
    def line_end(self) -> str:
        """What its line has after it."""
        return re.split(r"[\r\n]", self.after, maxsplit=1)[0]

    @property
    def quote(self) -> str:
        """Its line, without credentials, and cut short if it is long. After a colon, the next line belongs to it."""
        start, end = self.line_start, self.line_end
        if (self.text + end).rstrip().endswith(":"):
            end += " " + self.after[len(end) :].lstrip().partition("\n")[0]
        # Whole words only, since half of an address would no longer be known for one with a password.
        start = "... " + re.sub(r"^\S*", "", start[-_QUOTED:]) if start[_QUOTED:] else start
        end = re.sub(r"[!-~]*$", "", end[: _QUOTED * 2]) + " ..." if end[_QUOTED * 2 :] else end
        return redact("".join(filter(str.isprintable, " ".join((start + self.text + end).split()))))


@dataclass
class Scan:
    """Everything that one pass over a log has found."""

    # In the order of the rules, and then of the log.
    facts: list[Hit] = field(default_factory=list)
    signatures: list[Hit] = field(default_factory=list)
    # The versions of `mentions`.
    packages: dict[str, str] = field(default_factory=dict)
    # The longest silence between the GPU's start and the first step, less the time of the steps themselves.
    silence: float = 0
    step_times: list[float] = field(default_factory=list)
    data_times: list[float] = field(default_factory=list)
    # Every line that tells of an error, whatever its cause, in the order of the log.
    errors: list[Hit] = field(default_factory=list)
    # The packages whose versions it gives, by name.
    mentions: dict[str, Mention] = field(default_factory=dict)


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
        text = kept + decoder.decode(plain(data), not following)
        for typeset, typed in _TYPESET.items():
            text = text.replace(typeset, typed)
        text = _COLOUR.sub("", text) if "\x1b" in text else text
        text = _PREFIX.sub("\n", text)
        end = max(len(text) - OVERLAP, 0) if following else len(text)
        yield text, end, line
        line += text.count("\n", 0, end)
        kept, data = text[end:], following


def scan(stream: IO[bytes], rules: Rules, packages: list[str]) -> Scan:
    """Read a log once, and return what the rules match and the versions that it gives of these packages."""
    found = Scan()
    hits: dict[Rule, dict[object, Hit]] = {rule: {} for rule in (*rules.facts, *rules.signatures, *rules.errors)}
    mentions: dict[Mention, None] = {}
    for text, end, line in _pieces(stream):
        piece = _Piece(text, end, line, outline(text))
        for rule in rules.facts:
            for match in piece.collect(rule, hits[rule]):
                if rule.starts_gpu:
                    found.silence = max(found.silence, _silence(text, match.start(), rules))
        harmless = piece.covered_by(rules.harmless)
        for rule in (*rules.signatures, *rules.errors):
            piece.collect(rule, hits[rule], harmless)
        if len(mentions) < _MOST_MENTIONS:
            mentions |= dict.fromkeys(mentions_in(text, end, piece.outlined, packages))
        # A sample from the start of each piece is enough.
        for pattern, times in ((rules.step_time, found.step_times), (rules.data_time, found.data_times)):
            if len(times) < _MOST_TIMES:
                times += map(float, pattern.findall(text, 0, min(end, OVERLAP) if times else end)[:2000])
    found.facts = [hit for rule in rules.facts for hit in hits[rule].values()]
    found.signatures = [hit for rule in rules.signatures for hit in hits[rule].values()]
    found.errors = sorted((hit for rule in rules.errors for hit in hits[rule].values()), key=lambda hit: hit.line)
    found.mentions = settled(mentions, load_names().spellings)
    found.packages = {name: str(each.version) for name, each in found.mentions.items()}
    return found


@dataclass(frozen=True)
class _Piece:
    text: str
    # A match that starts after this is left to the next piece.
    end: int
    first_line: int
    outlined: bytes

    def covered_by(self, rules: Iterable[Rule]) -> bytearray:
        """Return a byte for each character, which is 1 within a match of these rules. It is empty if none matches."""
        covered = bytearray()
        for match in (match for rule in rules for match in rule.matches(self.text, self.outlined)):
            covered = covered or bytearray(len(self.text))
            covered[match.start() : match.end()] = b"\1" * len(match[0])
        return covered

    def collect(self, rule: Rule, seen: dict[object, Hit], harmless: bytearray | None = None) -> list[re.Match[str]]:
        """Add a rule's hits that differ from those in `seen`, and return their matches.

        With `harmless`, it is a rule for trouble. Two of its hits then differ if their lines do in more than digits.
        """
        is_fact, new = harmless is None, list[re.Match[str]]()
        if len(seen) >= (1 if is_fact and not rule.pattern.groupindex else _MOST_MATCHES):
            return new
        matches = (each for each in rule.matches(self.text, self.outlined) if not (harmless and harmless[each.start()]))
        for match in islice(matches, _MOST_MATCHES * 8):
            start, stop = match.span()
            groups = {name: value for name, value in match.groupdict().items() if value}
            before, after = self.text[max(start - _BEFORE, 0) : start], self.text[stop : stop + _AFTER]
            hit = Hit(rule, 0, " ".join(match[0].split()), groups, before, after)
            key = tuple(groups.items()), is_fact or re.sub(r"\d", "", hit.quote)
            if start < self.end and key not in seen and len(seen) < _MOST_MATCHES * 2:
                line = self.first_line + self.text.count("\n", 0, start)
                seen[key] = replace(hit, line=line, column=start - self.text.rfind("\n", 0, start))
                new.append(match)
        return new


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
