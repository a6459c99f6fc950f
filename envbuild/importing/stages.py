"""Follows a Dockerfile's stages, to the base image, the variables and the commands that make its last one."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from envbuild.errors import InputError, did_you_mean
from envbuild.importing.dockerfile import assignments, filled, instructions
from envbuild.importing.types import Line

_INSTRUCTIONS = (
    *("ADD", "ARG", "CMD", "COPY", "ENTRYPOINT", "ENV", "EXPOSE", "FROM", "HEALTHCHECK", "LABEL", "MAINTAINER"),
    *("ONBUILD", "RUN", "SHELL", "STOPSIGNAL", "USER", "VOLUME", "WORKDIR"),
)
# A path that holds installed packages.
_ENVIRONMENT = re.compile(
    r"venv|conda|mamba|miniforge|pyenv|-packages|/envs?\b|\.local/?$|\.local/lib|/python[\d.]*/?$"
    r"|^/(usr(/local)?(/lib)?|opt|install)?/?$"
)


@dataclass(frozen=True)
class Copy:
    """A path of the build context, and where a COPY or a mount puts it."""

    source: str
    # It ends with a slash where it is known to be a folder.
    destination: str


@dataclass(frozen=True)
class Run:
    """The script of one RUN, with the variables that are known filled in."""

    line: Line
    workdir: str
    # The ARGs and ENVs that it sees.
    variables: Mapping[str, str]
    copies: tuple[Copy, ...]


@dataclass
class Stage:
    """A stage, with all that it has from earlier ones."""

    base: Line
    # What FROM's --platform says.
    platform: str = ""
    env: dict[str, str] = field(default_factory=dict)
    arguments: dict[str, str] = field(default_factory=dict)
    workdir: str = "/"
    copies: tuple[Copy, ...] = ()
    runs: tuple[Run, ...] = ()
    # The COPYs that bring packages from an image, and not from what the Dockerfile has installed.
    borrowed: tuple[Line, ...] = ()


def read_stage(lines: list[Line], given: Mapping[str, str], architecture: str, name: str | None = None) -> Stage:
    """Return the last stage, or the one with this name. `given` has the values of --build-arg."""
    platform = f"linux/{architecture}"
    outer = {"TARGETARCH": architecture, "TARGETOS": "linux", "TARGETPLATFORM": platform, "BUILDPLATFORM": platform}
    stages: dict[str, Stage] = {}
    stage, declared, count = None, set[str](), 0
    for line in instructions(lines):
        word, _, rest = line.text.partition(" ")
        word, variables = word.upper(), stage.arguments | stage.env if stage and word.upper() != "FROM" else outer
        if word not in _INSTRUCTIONS or (not stage and word not in ("ARG", "FROM")):
            fault = "comes before any FROM" if word in _INSTRUCTIONS else "is not an instruction of a Dockerfile"
            raise InputError("bad-file", f"{line.file}:{line.number}: {word[:40]!a} {fault}.")
        rest = filled(rest, variables)
        flags = re.match(r"(--\S+ +)*", rest)
        options, rest = re.findall(r"--(\w+)=(\S+)", flags[0] if flags else ""), rest[flags.end() if flags else 0 :]
        if word == "ARG":
            names = re.findall(r"(?:^|\s)(\w+)", re.sub(r"""=("[^"]*"|'[^']*'|\S*)""", "", rest))
            declared.update(names)
            values = {**outer, **assignments(rest, False), **given}
            (stage.arguments if stage else outer).update({each: values[each] for each in names if each in values})
        elif word == "FROM":
            image, *names = rest.replace('"', "").split() or [""]
            if earlier := stages.get(image.lower()):
                stage = replace(earlier, env=dict(earlier.env), arguments=dict(earlier.arguments))
            else:
                stage = Stage(replace(line, text=image), dict(options).get("platform", ""))
            stages |= dict.fromkeys((str(count), *(each.lower() for each in names[1:2])), stage)
            count += 1
        elif stage:
            _apply(stage, word, replace(line, text=rest), options, stages)
    for unused in sorted(given.keys() - declared):
        raise InputError("bad-usage", f"--build-arg: the Dockerfile has no ARG {unused}.")
    if name and name.lower() not in stages:
        named = [each for each in stages if not each.isdigit()] or list(stages)
        raise InputError("bad-usage", f"--stage: the Dockerfile has no stage {name}. {did_you_mean(name, named)}")
    if not (stage := stages[name.lower()] if name else stage):
        raise InputError("bad-file", f"{lines[0].file} has no FROM, so it is not a Dockerfile.")
    if not stage.base.text or "$" in stage.base.text:
        cause = f"{stage.base.file}:{stage.base.number}: the base image '{stage.base.text}' is not fully named."
        raise InputError("bad-usage", cause, "Give each ARG in it a value, with --build-arg NAME=VALUE.")
    return stage


def _apply(stage: Stage, word: str, line: Line, options: list[tuple[str, str]], stages: Mapping[str, Stage]) -> None:
    if word == "ENV":
        stage.env |= assignments(line.text, True)
    elif word == "WORKDIR":
        stage.workdir = posixpath.join(stage.workdir, line.text.strip("\"'"))
    elif word == "RUN":
        script, words = line.text, _listed(line.text)
        if words:
            script = words[2] if words[1:2] in (["-c"], ["-lc"]) and len(words) > 2 else shlex.join(words)
        mounts = (dict(re.findall(r"(\w+)=([^,]*)", text)) for key, text in options if key == "mount")
        bound = (each for each in mounts if each.get("type", "bind") == "bind" and "from" not in each)
        copies = stage.copies + tuple(_mounted(each, stage.workdir) for each in bound)
        stage.runs += (Run(replace(line, text=script), stage.workdir, stage.arguments | stage.env, copies),)
    elif word in ("COPY", "ADD"):
        *sources, destination = _listed(line.text) or line.text.replace('"', "").split() or [""]
        if origin := dict(options).get("from"):
            _copy_from(stage, stages.get(origin.lower()), sources, line)
        else:
            place = posixpath.join(stage.workdir, destination) + "/" * (destination == "." or len(sources) > 1)
            stage.copies += tuple(Copy(source, place) for source in sources)


def _mounted(options: Mapping[str, str], workdir: str) -> Copy:
    target = options.get("target") or options.get("dst") or options.get("destination", "")
    return Copy(options.get("source") or options.get("src", "."), posixpath.join(workdir, target))


def _copy_from(stage: Stage, origin: Stage | None, sources: list[str], line: Line) -> None:
    """What another stage has installed counts if the folder that it was installed to is copied."""
    scripts = " ".join(run.line.text for run in origin.runs) if origin else ""
    places = re.findall(r"(?:--prefix|--target|--root| -t| -p|venv|virtualenv)[ =]+(/[^\s;&]+)", scripts)
    if origin and re.search(r"venv|uv sync|poetry install", scripts):
        places.append(origin.workdir)
    paths = [posixpath.normpath(f"/{source.lstrip('/')}") for source in sources]
    if not any(_ENVIRONMENT.search(path) or any(f"{p}/".startswith(f"{path}/") for p in places) for path in paths):
        return
    if origin:
        stage.runs += tuple(run for run in origin.runs if run not in stage.runs)
        stage.borrowed += origin.borrowed
    if not origin or origin.base.text != stage.base.text:
        stage.borrowed += (replace(line, text=origin.base.text if origin else ""),)


def _listed(text: str) -> list[str]:
    """The words of an instruction that is written as JSON, or none if it is not."""
    with suppress(ValueError, RecursionError):
        if isinstance(words := json.loads(text), list):
            return list(map(str, words))
    return []
