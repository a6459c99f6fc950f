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


def plain_lines(text: str, file: str) -> list[Line]:
    """Split text into numbered lines, without colours and characters that only look like ASCII."""
    texts = re.split(r"\r*\n|\r", _COLOUR.sub("", text).translate(_LOOKALIKES))
    return [Line(file, number, each.rstrip()) for number, each in enumerate(texts, 1)]


def lines_of(text: str, file: str) -> list[Line]:
    """Split text into numbered lines, blanking shell prompts, code fences and pip's notices."""
    lines = []
    for line in plain_lines(text, file):
        # A pasted `pip install` names packages, so it stays, to be reported.
        typed = _PROMPT.match(line.text) and " install " not in line.text
        lines.append(Line(file, line.number, "") if typed or _NOISE.match(line.text) else line)
    return lines


def text_of(lines: list[Line]) -> str:
    """Join lines into text again."""
    return "\n".join(line.text for line in lines)
