"""The errors that no signature explains: which they are, and whether they are the program's own."""

from __future__ import annotations

import re
from collections.abc import Sequence

from envbuild.compat.findings import Finding
from envbuild.doctor.frames import frames_in
from envbuild.doctor.paste import Paste
from envbuild.doctor.scan import Hit

# A whole log may be on one line.
_LONGEST_MESSAGE = 600
# These only pass on that another process has failed.
_RELAYED = re.compile(r"(?:ChildFailed|ProcessRaised|ProcessExited)\Z")
# Python raises these for a mistake in the code that it runs, or in what that code is given.
_PLAIN = re.compile(
    r"\b(?:Assertion|Attribute|Index|Key|Name|Type|Value|UnboundLocal|ZeroDivision|FileNotFound|[NI][a-z]+ADirectory)\Z"
)
_OF_THE_ENVIRONMENT = re.compile(r"(?i)cuda|cudnn|gpu|nvcc|driver|version|install|\.dll|\.so\b|module '|ninja|ffmpeg")
_OF_THE_DATA = re.compile(
    r"(?i)\b(?:data ?set|labels?|annotations?|config\w*|checkpoint|"
    r"shapes?|dimensions?|data type|batch.size)\b|数据集|标注|配置文件"
)
# These are as often raised between two packages that do not go together.
_OF_A_CALL = re.compile(r"(?:Type|Attribute|Import|ModuleNotFound)\Z")


def unexplained_errors(paste: Paste, explained: Sequence[Hit]) -> list[Hit]:
    """Return one hit for each error line that none of the `explained` hits is part of.

    A line that only says that the program has ended badly counts where there is no other.
    """
    lines: dict[str, Hit] = {}
    for hit in sorted(paste.found.errors, key=lambda hit: (hit.line, hit.column)):
        if not any(_is_part_of(other, hit) for other in explained):
            lines.setdefault(hit.quote, hit)
    telling = [hit for hit in lines.values() if not (hit.rule.follows or _RELAYED.search(hit.line_start))]
    return telling if telling or explained else list(lines.values())


def _is_part_of(cause: Hit, error: Hit) -> bool:
    """A message may be wrapped, or start on the line after its exception's name."""
    is_beside = cause.line == error.line and abs(cause.column - error.column) < _LONGEST_MESSAGE
    return is_beside or (0 < cause.line - error.line < 3 and cause.text[:40] in error.quote)


def own_error(errors: Sequence[Hit]) -> Finding | None:
    """Return the finding that the last exception was raised in the user's own code, or None if nothing shows that."""
    for hit in [each for each in errors if each.text == "Error"][-1:]:
        frames = frames_in(hit.before)
        is_plain = _PLAIN.search(hit.line_start) and not _OF_THE_ENVIRONMENT.search(hit.line_end)
        if is_plain and frames and frames[0].owner == "user":
            place = frames[0].path.rpartition("/")[2]
            message = (
                f"The error was raised in the program's own code, in {place}, and is most likely one of its code, "
                f"settings or data: {hit.quote}"
            )
            remedy = (
                f"Look at that line of {place}, and at what it is given. No other release of a package is called for."
            )
            return Finding("program-error", "warning", message, f"line {hit.line}", remedy=remedy)
    last = errors[-1]
    if (
        _OF_THE_DATA.search(last.line_end)
        and not _OF_THE_ENVIRONMENT.search(last.line_end)
        and not _OF_A_CALL.search(last.line_start)
    ):
        message = f"This is most likely an error in the program's own data or settings: {last.quote}"
        remedy = (
            "Check the paths, the data and the configuration that it names. No other release of a package is called "
            "for."
        )
        return Finding("program-error", "warning", message, f"line {last.line}", remedy=remedy)
    return None


def not_explained(errors: Sequence[Hit]) -> Finding:
    """Return the finding that quotes the most telling error: the last exception, or else the first error."""
    hit = next((each for each in errors[::-1] if each.text in ("Error", "Exception")), errors[0])
    return Finding("exception", "warning", f"No rule explains this error: {hit.quote}", f"line {hit.line}")
