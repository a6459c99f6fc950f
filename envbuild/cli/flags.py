"""Flags that several commands share, each group a dataclass that a command takes as one parameter."""

import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from envbuild.backends import BACKENDS
from envbuild.matrix.load import load_matrix
from envbuild.matrix.types import SOURCES
from envbuild.shipped.smoke.types import DEFAULT_STALL
from envbuild.steps.arguments import ChoiceArguments, HostArguments, SmokeArguments


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command so that Typer sees the fields of each dataclass parameter as parameters of their own."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)}
    flat = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name in own
        for parameter in (inspect.signature(groups[name]).parameters.values() if name in groups else [own[name]])
    ]

    @functools.wraps(command)
    def wrapper(**given: Any) -> None:
        made = {name: group(**{f.name: given.pop(f.name) for f in fields(group)}) for name, group in groups.items()}
        command(**given, **made)

    wrapper.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return wrapper


def offering(words: Callable[[], Iterable[str]]) -> Callable[[str], list[str]]:
    """Return a shell completion that offers these words. They are looked up only when it is used."""

    def complete(incomplete: str) -> list[str]:
        return [word for word in words() if word.startswith(incomplete)]

    return complete


def _option(panel: str, name: str, metavar: str | None, text: str, *words: str) -> Any:
    completion = offering(lambda: words) if words else None
    return Option(name, metavar=metavar, help=text, rich_help_panel=panel, autocompletion=completion)


_host = functools.partial(_option, "Host: describe another machine")
_choice = functools.partial(_option, "Choice: kept in envbuild.yaml")
_build = functools.partial(_option, "Build")

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Locked = Annotated[bool, Option("--locked", help="Fail rather than change envbuild.lock.")]
Nearest = Annotated[
    bool,
    Option("--nearest", help="If the pinned release cannot run here, move to the closest that can, and save that."),
]
UpgradePackage = Annotated[
    list[str] | None,
    Option("--upgrade-package", metavar="NAME", help="Move this package to its newest allowed version. Repeatable."),
]
BackendName = Annotated[
    str | None, _build("--backend", "docker|conda", "Default: Docker where it works, else conda.", *BACKENDS)
]
BaseImage = Annotated[str | None, _build("--base-image", "IMAGE", "A Debian or Ubuntu image to build on.")]
NetworkMode = Annotated[str | None, _build("--network", "MODE", "Docker's network mode, such as host.")]
Builder = Annotated[str | None, _build("--builder", "NAME", "Build the Dockerfile on this buildx builder.")]
Offline = Annotated[bool, Option("--offline", help="Use the caches, and never the network.")]
Registry = Annotated[
    str | None,
    Option(
        "--registry",
        metavar="REPOSITORY",
        envvar="ENVBUILD_REGISTRY",
        help="Where the images go, such as ghcr.io/team/train. Default: `registry` in envbuild.yaml.",
    ),
]
Reports = Annotated[
    Path | None, Option(metavar="FOLDER", help="For JUnit XML, the summary and the SBOMs. Default: envbuild-reports.")
]


@dataclass(frozen=True)
class HostFlags(HostArguments):
    """The flags that describe another machine."""

    gpu: Annotated[list[str] | None, _host("--gpu", "NAME", "A card's name or capability. Repeatable.")] = None
    driver: Annotated[str | None, _host("--driver", "VERSION", "Its driver, such as 536.67.")] = None
    driver_cuda: Annotated[str | None, _host("--driver-cuda", "VERSION", "The CUDA that nvidia-smi shows.")] = None
    os: Annotated[str | None, _host("--os", "linux|windows|wsl", "Its system.", "linux", "windows", "wsl")] = None
    arch: Annotated[str | None, _host("--arch", "x86_64|aarch64", "Its processor.", "x86_64", "aarch64")] = None
    glibc: Annotated[str | None, _host("--glibc", "VERSION", "Its glibc, such as 2.31.")] = None
    cpu: Annotated[bool, _host("--cpu", None, "Use no GPU.")] = False
    host: Annotated[Path | None, _host("--host", "FILE", "What `envbuild detect --json` printed there.")] = None
    target: Annotated[str | None, _host("--target", "NAME", "A target in envbuild.yaml.")] = None


@dataclass(frozen=True)
class ChoiceFlags(ChoiceArguments):
    """The frameworks, and the flags that are kept in envbuild.yaml."""

    frameworks: Annotated[
        list[str] | None,
        Argument(
            metavar="[FRAMEWORK]...",
            help='Such as paddle, torch==2.6 or "paddle>=2.5,<3". Default: those in envbuild.yaml.',
            show_default=False,
            autocompletion=offering(lambda: load_matrix().frameworks),
        ),
    ] = None
    packages: Annotated[
        list[str] | None, _choice("--with", "PACKAGE", "A requirement, git address, path or '-e FOLDER'. Repeatable.")
    ] = None
    python: Annotated[str | None, _choice("--python", "VERSION", "Such as 3.10.")] = None
    cuda: Annotated[str | None, _choice("--cuda", "VERSION", "Such as 11.8, or 12.")] = None
    source: Annotated[
        list[str] | None,
        _choice("--source", "|".join(SOURCES), "Only builds from there. Repeatable.", *SOURCES),
    ] = None
    allow: Annotated[
        list[str] | None,
        _choice("--allow", "unknown|jit", "Also take such builds. Repeatable.", "unknown", "jit"),
    ] = None
    exclude_newer: Annotated[
        str | None, _choice("--exclude-newer", "DATE", "Take packages as they were on this day, such as 2023-06-30.")
    ] = None


_smoke = functools.partial(Option, rich_help_panel="Smoke test")


@dataclass(frozen=True)
class SmokeFlags(SmokeArguments):
    """The flags of the smoke test."""

    require_gpu: Annotated[bool, _smoke("--require-gpu", help="Exit with 1 unless it passed on a GPU.")] = False
    smoke_timeout: Annotated[
        float | None,
        _smoke(metavar="SECONDS", min=1, help="Limit for each framework. Default: 240 more than --stall-timeout."),
    ] = None
    stall_timeout: Annotated[
        float, _smoke(metavar="SECONDS", min=1, help="Limit for one call on a GPU, past which it is a PTX stall.")
    ] = DEFAULT_STALL
    junit: Annotated[Path | None, _smoke(metavar="FILE", dir_okay=False, help="Also write JUnit XML.")] = None


@dataclass(frozen=True)
class RunFlags:
    """The flags of `run` and `shell`."""

    env: Annotated[
        list[str] | None,
        Option("--env", "-e", metavar="KEY[=VALUE]", help="Set or pass on a variable. Repeatable."),
    ] = None
    volume: Annotated[
        list[str] | None, Option("--volume", "-v", metavar="FOLDER:PATH[:ro]", help="Docker: mount a folder.")
    ] = None
    publish: Annotated[
        list[str] | None,
        Option("--publish", "-p", metavar="[HOST_PORT:]PORT", help="Docker: publish a port."),
    ] = None
    cpu: Annotated[bool, Option("--cpu", help="Hide the GPUs.")] = False
