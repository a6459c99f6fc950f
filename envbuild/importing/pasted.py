"""Takes off what a terminal, a chat or a notebook adds to a file. Lines keep their numbers."""

from __future__ import annotations

import re

from envbuild.importing.types import Line

_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_LOOKALIKES = str.maketrans({"\xa0": " ", "\u3000": " ", "\uff1d": "=", "\ufeff": None, "\u200b": None})
_PROMPT = re.compile(
    r"""\s*(\([^)]*\)\s*)*
    (PS\ [^>]*> | [A-Za-z]:\\[^>]*> | \[[^\]]*@[^\]]*\][$\#] | [\w.-]+@[\w.-]+(:[^$\#]*|\ \S+\ )[$\#%]
     | In\ \[\d*\]: | [$!%\u279c\u276f] | >(?!=))(?!\{)""",
    re.VERBOSE | re.IGNORECASE,
)
_NOISE = re.compile(
    r"\s*(```|~~~|\[notice\]|(warning|deprecation): |note: you may need|you should consider upgrading"
    r"|(python3? -m |uv )?(pip3?|conda|mamba|micromamba) (list|freeze|env export)\b)",
    re.IGNORECASE,
)


def lines_of(text: str, file: str) -> list[Line]:
    """Split text into numbered lines, blanking shell prompts, code fences and pip's notices."""
    lines = []
    for number, raw in enumerate(re.split(r"\r*\n|\r", _COLOUR.sub("", text).translate(_LOOKALIKES)), 1):
        # A pasted `pip install` names packages, so it stays, to be reported.
        typed = _PROMPT.match(raw) and " install " not in raw
        lines.append(Line(file, number, "" if typed or _NOISE.match(raw) else raw.rstrip()))
    return lines


def text_of(lines: list[Line]) -> str:
    """Join lines into text again."""
    return "\n".join(line.text for line in lines)
