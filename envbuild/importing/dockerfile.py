"""A Dockerfile: its base image, and the pip, conda and apt commands that it runs."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from envbuild.importing.commands import Script
from envbuild.importing.requirements import Place
from envbuild.importing.types import Found, Line

# What an image's name and tag say, as a requirement. Vendors' monthly images are named by date, not by release.
_IMAGES = (
    (r"(?:.*/)?pytorch/pytorch:(\d+\.\d+(?:\.\d+)?)\b.*", r"torch==\1"),
    (r"(?:.*/)?tensorflow/tensorflow:(\d+\.\d+\.\d+)\b.*", r"tensorflow==\1"),
    (r"(?:.*/)?paddlepaddle/paddle:(\d+\.\d+\.\d+)\b.*", r"paddlepaddle-gpu==\1"),
    (r"(?:.*/)?(pytorch|tensorflow|paddlepaddle|paddle|jax)(?:[:@].*)?", r"\1"),
)
# Programs whose work leaves no package behind.
_CHORES = re.compile(
    r"apt(-get)?|rm|mkdir|ln|echo|printf|chmod|chown|cp|mv|set|export|source|\.|if|fi|for|done|true|useradd|groupadd"
    r"|conda|pip3?|ldconfig|pushd|popd|sed|cat|touch|update-alternatives"
)
_HERE_DOCUMENT = re.compile(r"""(?<![<\w])<<-?["']?([A-Za-z_]\w*)["']?(?!\S)""")
_SHELL = re.compile(r"(?i)(^\s*run(\s+--\S+)*|\b(ba)?sh( -\w+)*)\s*$")


def is_dockerfile(lines: list[Line]) -> bool:
    """Tell whether the lines look like a Dockerfile."""
    first = next((line.text for line in lines if not re.match(r"\s*(#|arg\s|$)", line.text, re.IGNORECASE)), "")
    return bool(re.fullmatch(r"\s*from\s+(--\S+\s+)?\S+(\s+as\s+\S+)?", first, re.IGNORECASE))


def read_dockerfile(lines: list[Line], place: Place, found: Found) -> None:
    """Add what a Dockerfile installs to `found`."""
    read_instructions(lines, Script(place, found))


def read_instructions(lines: list[Line], script: Script) -> None:
    """Give the commands of a Dockerfile to `script`, with the variables that it sets filled in."""
    found, variables, stages = script.found, dict[str, str](), set[str]()
    found.format = "Dockerfile"
    for line in instructions(lines):
        word, _, rest = line.text.partition(" ")
        word, rest = word.upper(), filled(re.sub(r"^(--\S+ +)+", "", rest), variables)
        if word in ("ARG", "ENV"):
            variables |= (assigned := assignments(rest, word == "ENV"))
            if word == "ENV":
                # A value may be a secret.
                names_only = replace(line, text=f"ENV {' '.join(assigned)}")
                found.drop(names_only, "an image's variables are not taken; if the code needs one, add it under env")
        elif word == "FROM":
            image, *names = rest.lower().split() or [""]
            if image not in stages:
                _base_image(replace(line, text=f"FROM {rest}"), image, found)
            stages.update(names[1:])
        elif word == "WORKDIR":
            script.read(replace(line, text=f"cd {rest}"))
        elif word == "RUN":
            with suppress(ValueError, TypeError):
                words = json.loads(rest)
                rest = words[2] if words[1:2] == ["-c"] and len(words) > 2 else shlex.join(words)
            # A `cd` lasts for one instruction.
            before = script.folder
            others = [name for name in script.read(replace(line, text=rest)) if not _CHORES.fullmatch(name)]
            script.folder = before
            if others:
                found.drop(line, f"envbuild does not run {', '.join(dict.fromkeys(others))}")


def instructions(lines: list[Line]) -> Iterator[Line]:
    """Yield each instruction on one line, without comments, and with the commands of a here-document joined."""
    held: Line | None = None
    marker, is_script = None, False
    for line in lines:
        text = line.text.strip()
        if not text or text.startswith("#") or (marker and text != marker and not is_script):
            continue
        if held and marker and text == marker:
            text, marker = "", None
        elif not marker and (start := _HERE_DOCUMENT.search(text)):
            text, marker = f"{text[: start.start()]} {text[start.end() :]}", start[1]
            # Any other is a file's content, or another language's code.
            is_script = bool(_SHELL.search(f"{held.text if held else ''} {text}"))
            text = re.sub(r"\s\S*\b(ba)?sh( -\w+)*\s*$", " ", text) + "\\"
        elif marker and not text.endswith("\\"):
            text += " ; \\"
        joined = " ".join(f"{held.text if held else ''} {text.removesuffix(chr(92))}".split())
        held = replace(held or line, text=joined)
        if not text.endswith("\\"):
            yield held
            held = None
    if held:
        yield held


def filled(text: str, variables: Mapping[str, str]) -> str:
    """Put in the values of variables. One that is not known, and has no default, stays as it is written."""

    def value(match: re.Match[str]) -> str:
        return (
            variables.get(match[1] or match[3]) or match[2] or ("" if (match[1] or match[3]) in variables else match[0])
        )

    return re.sub(r"\$\{(\w+)(?::?-([^}]*))?\}|\$(\w+)", value, text)


def assignments(text: str, may_be_spaced: bool) -> dict[str, str]:
    """Return the variables that an ARG or an ENV sets. ENV may also be written `NAME VALUE`."""
    if may_be_spaced and (spaced := re.fullmatch(r"(\w+) (.*)", text)):
        return {spaced[1]: spaced[2].strip("\"'")}
    return {name: value.strip("\"'") for name, value in re.findall(r"""(\w+)=("[^"]*"|'[^']*'|\S*)""", text)}


def _base_image(line: Line, image: str, found: Found) -> None:
    if python := re.fullmatch(r"(?:.*/)?python:(3\.\d+)\b.*", image):
        found.add(line, "python", f"=={python[1]}.*")
    elif known := next((m.expand(text) for pattern, text in _IMAGES if (m := re.fullmatch(pattern, image))), None):
        found.add(line, "wheel", known)
    else:
        found.drop(line, "the base image and its CUDA are chosen afresh, for your GPU")
