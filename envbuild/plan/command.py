"""What an image's default command starts first, as far as that can be told without running it."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

_RUNS_PYTHON = re.compile(r"(.*/)?(python[\d.]*|torchrun|accelerate|deepspeed)")
# They run another program's module for a script that follows.
_LAUNCHERS = re.compile(r"(torch|paddle)\.distributed\.\w+")


@dataclass(frozen=True)
class Start:
    """The first program of a command, the folder that it starts in, and the Python code that it is given."""

    folder: str
    program: str
    script: str | None = None
    module: str | None = None

    def path_of(self, name: str) -> str:
        """Return the absolute path that a word of the command stands for."""
        return posixpath.normpath(posixpath.join(self.folder, name))

    def files_under(self, top: str) -> list[str]:
        """Return the paths, from a folder, at which the code that it runs may be."""
        stem = (self.module or "").replace(".", "/")
        names = [self.script] if self.script else [f"{stem}.py", f"{stem}/__main__.py"] if stem else []
        return [path.removeprefix(f"{top}/") for path in map(self.path_of, names) if path.startswith(f"{top}/")]


def start_of(command: Sequence[str], folder: str) -> Start | None:
    """Return what a command starts first, or None where that hangs on a variable or on the shell's grammar."""
    words = list(command)
    if words[0] in ("bash", "sh") and words[1:2] in (["-c"], ["-lc"]) and words[2:]:
        lexer = shlex.shlex(words[2].strip().replace("\\\n", " ").replace("\n", " ; "), None, True, True)
        lexer.whitespace_split = True
        try:
            words = list(lexer)
        except ValueError:
            return None
    if words[:1] == ["cd"] and words[2:3] in (["&&"], [";"]):
        folder, words = posixpath.join(folder, words[1]), words[3:]
    words = words[: next((place for place, word in enumerate(words) if re.fullmatch("[;&|<>()]+", word)), None)]
    while words and re.fullmatch(r"exec|\w+=.*", words[0]):
        if re.match(r"(PYTHON)?PATH=", words.pop(0)):
            return None
    if not words or not _is_plain(folder + words[0]):
        return None
    script, module = words[0] if words[0].endswith(".py") else None, None
    for before, word in zip(words, words[1:] if _RUNS_PYTHON.fullmatch(words[0]) else (), strict=False):
        if before == "-c":
            break
        if before in ("-m", "--module") and not _LAUNCHERS.fullmatch(word):
            module = word if _is_plain(word) else None
            break
        if word.endswith(".py") and not word.startswith("-"):
            script = word if _is_plain(word) else None
            break
    return Start(folder, words[0], script, module)


def _is_plain(word: str) -> bool:
    return not re.search(r"[$`*?~{]", word)
