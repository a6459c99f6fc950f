"""Finds packages' versions in a text, as tools list them and as people write them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from itertools import islice

from packaging.version import Version

from envbuild.doctor.signatures import outline

_MOST_MATCHES = 256
# All of these are for text in lower case.
_VERSION = r"(?P<version>\d{1,4}\.\d{1,3}(?:\.\d{1,4}){0,2}(?:-?(?:a|b|rc)\d+)?(?:\.post\d+)?(?:\.dev\d*)?)(?![\d%])"
_LABEL = r"(?:\+(?P<label>(?:cu|cpu|pt\d|torch|rocm|git|nv|[0-9a-f]{6})(?:\.?[a-z0-9])*))?"
_GAP = (
    # pip's word on what it has found, and `pip show`.
    r"(?P<found>[<>=!~][^\s()]{0,40}\ in\ [^\n]{0,300}\(|\ in\ \S{0,200}-packages\ [^\n]{0,300}?\(|\s{1,9}version:\ )"
    # A field of a form, whose value may stand under its heading.
    r"|(?P<field>(?:\.__version__\)?|[`*]{0,2}[\ _]?(?:version|[:：]?\ ?(?:[cg]pu)?版本号?))(?:\ ?\([^()\n]{0,40}\))?"
    r"[\s:：=*`\"'|为是]{0,40}(?:is\ |tf\ ?)?v?)"
    r"|(?P<signs>',\ '|[\ \t:：=*`\"'|为是+-]{0,80}v?)"
)
_CONDA_BUILD = r"(?:[\ =]+[\w.]*?(?:cuda_?(?P<conda>\d+\.?\d)|(?P<cpu>cpu))[\w.]*)?"
# What comes before or after a version that is spoken of, and not installed.
_SPOKEN_OF = re.compile(
    r"(?:\b(?:requir(?:es?|ement)|depends on|needs?|supports?|compatible with|(?:built|compiled) (?:for|with|against)"
    r"|uninstall\w*|existing installation|requested|tried|(?:up|down)grad\w+|works? (?:fine|well|with)|please|e\.g"
    r"|found for|\(from)\b[^\n]{0,70}|\b(?:in|of|since|for|to|than|from|until|before|after|against) |built for:\s+)\Z"
)
_OPEN_ENDED = re.compile(r"\.[x*]|\+\s|\s?(?:or (?:later|newer|higher|above)|and (?:above|later|up)|及?以[上下])")
_LISTED = re.compile(r"(?:you have |name: |already satisfied: )\Z")
# The words of pip and of uv.
_INSTALLED = re.compile(r"successfully installed [^\n]*\Z|^ \+ \Z")
_ASKED = re.compile(r"\b(?:install|collecting|downloading|using cached)\b[^\n]*\Z")
_FOLDER = re.compile(r"\.dist-info|\.egg-info|-py3\.\d+[\w.-]*\.egg")


class Standing(IntEnum):
    """How surely a mention shows what is installed, surest first."""

    # An installer has just put it in the place of any other.
    INSTALLED = -1
    # By a tool, with the package's own name and its whole version.
    LISTED = 0
    # By a person or a toolkit, who may leave out the patch and the variant.
    STATED = 1
    # It was to be installed.
    ASKED = 2


@dataclass(frozen=True)
class Mention:
    """A package's version, as one place in a text gives it."""

    name: str
    version: Version
    standing: Standing
    # False where the text gives another release with as good a standing.
    is_alone: bool = True

    @property
    def is_sure(self) -> bool:
        """Whether this can be taken to be the installed release."""
        return self.is_alone and self.standing != Standing.ASKED


@cache
def _pattern(stem: str, names: tuple[str, ...]) -> re.Pattern[str]:
    """It starts with the letters that these names share, which makes the search fast."""
    rests = (re.escape(name.removeprefix(stem)).replace(r"\-", "[-_ ]") for name in sorted(names, key=len)[::-1])
    start = rf"{stem}(?<![\w.]{stem})(?<!\w-{stem})(?P<rest>{'|'.join(rests)})(?:\[[\w,-]+\])?"
    return re.compile(rf"{start}(?:{_GAP}){_VERSION}{_LABEL}{_CONDA_BUILD}", re.ASCII)


def mentions_in(text: str, end: int, outlined: bytes, names: Collection[str]) -> Iterator[Mention]:
    """Yield the versions of these packages that start before `end`. `outlined` is the text's outline."""
    words, stems = outlined.lower(), dict[str, list[str]]()
    for name in names:
        stems.setdefault(name.partition("-")[0], []).append(name)
    present = [stem for stem in stems if outline(stem) in words]
    text = text.lower() if present else ""
    for stem in present:
        for match in islice(_pattern(stem, tuple(stems[stem])).finditer(text), _MOST_MATCHES):
            if match.start() < end and (standing := _standing(match)) is not None:
                yield Mention(stem + re.sub("[_ ]", "-", match["rest"]), _version(match), standing)


def _version(match: re.Match[str]) -> Version:
    label = f"cu{match['conda'].replace('.', '')}" if match["conda"] else match["cpu"]
    # People write torch2.1.0+cuda118 for +cu118.
    label = re.sub(r"^cuda(\d{3})$", r"cu\1", match["label"] or label or "")
    label = re.sub(r"\.(dist|egg|whl|html|tar)\b.*", "", label)
    return Version(match["version"] + (f"+{label}" if label else ""))


def _standing(match: re.Match[str]) -> Standing | None:
    text, signs = match.string, match["signs"]
    before, after = text[max(match.start() - 2000, 0) : match.start()], text[match.end("version") : match.end() + 80]
    line = before.rpartition("\n")[2]
    if _INSTALLED.search(line):
        return Standing.INSTALLED
    if line.startswith("[conda]"):
        # collect_env asks whichever conda is on PATH, which may speak of another environment.
        return Standing.ASKED if "pypi_0" in after else Standing.STATED
    if _LISTED.search(line) or (signs == "-" and _FOLDER.search(after.partition("/")[0])):
        # What pip has been asked for stands first in its line, and what it has found last.
        return None if line.endswith("satisfied: ") and not match["found"] else Standing.LISTED
    # Folders, addresses and prompts are named after versions that may be long gone.
    is_a_name = before.endswith(("/", "\\")) or (before.endswith("(") and not (signs or match["field"]))
    if signs == "-" and re.match(r"\S*-(?:cp|py)\d", after):
        return Standing.ASKED
    if is_a_name or _SPOKEN_OF.search(before[-100:]) or _OPEN_ENDED.match(after):
        return None
    if _ASKED.search(line[-300:]):
        return Standing.ASKED
    is_row = signs in ("==", "=") or bool(signs and signs.isspace() and (signs != " " or match["conda"]))
    return Standing.LISTED if is_row and match["version"].count(".") > 1 else Standing.STATED


def settled(mentions: Iterable[Mention], spellings: Mapping[str, str]) -> dict[str, Mention]:
    """Return each package's best mention: of the best standing, and with the fullest version."""
    by_name: dict[str, list[Mention]] = {}
    for each in mentions:
        by_name.setdefault(spellings.get(each.name, each.name), []).append(each)
    found = {}
    for name, every in by_name.items():
        standing = min(each.standing for each in every)
        rivals = [each.version for each in every if each.standing == standing]
        rivals = rivals[-1:] if standing == Standing.INSTALLED else rivals
        agreeing = [each.version for each in every if is_same_release(each.version, rivals[0])]
        version = max(agreeing, key=lambda each: (len(each.release), len(str(each))))
        found[name] = Mention(name, version, standing, all(is_same_release(each, version) for each in rivals))
    return found


def is_same_release(one: Version, other: Version) -> bool:
    """Tell whether two versions agree as far as both go, as 2.7 and 2.7.1+cu128 do."""
    return all(a == b for a, b in zip(one.release, other.release, strict=False))
