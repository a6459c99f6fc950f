"""The keyword arguments that stand for flags, and their checking."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, TypedDict, TypeVar, cast

from envbuild.errors import InputError, did_you_mean, disk_error
from envbuild.progress import Progress
from envbuild.steps.arguments import ChoiceArguments, HostArguments, SmokeArguments

Texts = str | Sequence[str]
AnyPath = str | os.PathLike[str]
Arguments = TypeVar("Arguments", ChoiceArguments, HostArguments, SmokeArguments)

_REPEATABLE = ("frameworks", "packages", "source", "allow", "gpu")
_PATHS = ("host", "junit")
_SWITCHES = ("cpu", "require_gpu")
_SECONDS = ("smoke_timeout", "stall_timeout")


class HostKeywords(TypedDict, total=False):
    """Describe another machine. Without any, this machine is detected."""

    gpu: Texts | None
    driver: str | None
    driver_cuda: str | None
    os: str | None
    arch: str | None
    glibc: str | None
    cpu: bool
    host: AnyPath | None
    target: str | None


class ChoiceKeywords(HostKeywords, total=False):
    """Describe a machine, and narrow the choice. `packages` is `--with`."""

    packages: Texts | None
    python: str | None
    cuda: str | None
    source: Texts | None
    allow: Texts | None
    exclude_newer: str | None


class SmokeKeywords(TypedDict, total=False):
    """Set how the smoke test runs."""

    require_gpu: bool
    smoke_timeout: float | None
    stall_timeout: float
    junit: AnyPath | None


class UpKeywords(ChoiceKeywords, SmokeKeywords, total=False):
    """All of these."""


def refuse_unknown(given: Mapping[str, object], known: type[Any]) -> None:
    """Raise if a keyword is not one of this TypedDict's."""
    for name in given.keys() - known.__annotations__.keys():
        raise InputError("bad-usage", f"Unknown argument '{name}'. {did_you_mean(name, known.__annotations__)}")


def taken(kind: type[Arguments], given: Mapping[str, object]) -> Arguments:
    """Return the group of flags of this kind, from the keywords that belong to it."""
    names = [field.name for field in fields(kind) if given.get(field.name) is not None]
    return kind(**{name: _converted(name, given[name]) for name in names})


def texts(name: str, value: object) -> list[str]:
    """Return the values of a flag that can be repeated, given as one text or as several."""
    return [_text(name, each) for each in (value if isinstance(value, list | tuple) else [value])]


def path_of(name: str, value: object) -> Path:
    """Return an argument that names a file or a folder."""
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise InputError("bad-usage", f"{name} must be a path, and not {value!r}.")
    return Path(value)


def folder_of(name: str, value: object) -> Path:
    """Return an argument that names a folder which exists. A typing error must not lead to the project above."""
    folder = path_of(name, value)
    if not folder.is_dir():
        raise InputError("bad-usage", f"There is no folder {folder.resolve()}.", "Create it first.")
    return folder


def progress_of(value: object) -> Progress:
    """Return what is to be told of each step: the argument, or for None one that shows nothing."""
    if value is not None and not hasattr(value, "note"):
        raise InputError("bad-usage", f"progress must be an api.Progress, and not {value!r}.")
    return cast(Progress, value or Progress())


def _converted(name: str, value: Any) -> Any:
    if name in _REPEATABLE:
        return texts(name, value)
    if name in _PATHS:
        return path_of(name, value)
    if name in _SWITCHES and not isinstance(value, bool):
        raise InputError("bad-usage", f"{name} must be True or False, and not {value!r}.")
    if name in _SECONDS and not (isinstance(value, int | float) and value >= 1):
        raise InputError("bad-usage", f"{name} must be a number of seconds, at least 1, and not {value!r}.")
    return value if name in (*_SWITCHES, *_SECONDS) else _text(name, value)


def _text(name: str, value: object) -> str:
    if not isinstance(value, str):
        fix = "Write a version in quotes: as a number, 3.10 is 3.1."
        raise InputError("bad-usage", f"{name} must be text, and not {value!r}.", fix)
    return value


@contextmanager
def own_errors() -> Iterator[None]:
    """Raise a failure of the disk as one of envbuild's errors."""
    try:
        yield
    except OSError as error:
        raise disk_error(error) from error
