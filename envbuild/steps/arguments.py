"""The flags that several commands share, as text, and what that text means."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from envbuild.backends import BACKENDS, BackendName
from envbuild.compat.request import parse_allow, parse_cuda, parse_python, parse_wanted
from envbuild.errors import InputError, one_of
from envbuild.host import describe
from envbuild.host.cards import find_gpu, implied_arch
from envbuild.matrix import cells
from envbuild.matrix.load import load_matrix
from envbuild.project import values
from envbuild.project.spec import Spec
from envbuild.shipped.smoke.types import DEFAULT_STALL, Limits
from envbuild.versions import Driver

T = TypeVar("T")


def checked(flag: str, text: str, parser: Callable[[str], T]) -> T:
    """Parse a flag's value, and turn the parser's ValueError into an error that names the flag."""
    try:
        return parser(text)
    except ValueError as error:
        cause = str(error)
        raise InputError("bad-usage", f"{flag}: {cause}{'' if cause.endswith(('.', '?')) else '.'}") from error


def optional(flag: str, text: str | None, parser: Callable[[str], T]) -> T | None:
    """Parse the value of a flag that may have been left out."""
    return None if text is None else checked(flag, text, parser)


def each(flag: str, texts: Iterable[str] | None, parser: Callable[[str], T]) -> tuple[T, ...]:
    """Parse the values of a flag that can be repeated."""
    return tuple(checked(flag, text, parser) for text in texts or ())


def repository(text: str | None, spec: Spec) -> str | None:
    """Return the repository that --registry names, or else the one in envbuild.yaml."""
    return optional("--registry", text or None, values.repository) or spec.registry


def backend_name(text: str | None) -> BackendName | None:
    """Parse --backend."""
    return optional("--backend", text, lambda name: one_of(name, BACKENDS, "back end"))


def image_name(text: str | None) -> str | None:
    """Parse --base-image."""
    return optional("--base-image", text, parse_image)


def parse_image(text: str) -> str:
    """Return an image's name, or raise ValueError if it is none."""
    return values.image_name(text)


@dataclass(frozen=True)
class HostArguments:
    """The flags that describe another machine."""

    gpu: Sequence[str] | None = None
    driver: str | None = None
    driver_cuda: str | None = None
    os: str | None = None
    arch: str | None = None
    glibc: str | None = None
    cpu: bool = False
    host: Path | None = None
    target: str | None = None

    @property
    def given(self) -> bool:
        """Whether any of them was given."""
        return any(vars(self).values())

    def description(self) -> describe.Description:
        """Parse all but --target."""
        gpus = each("--gpu", self.gpu, lambda text: find_gpu(text, load_matrix()))
        arch = implied_arch(self.gpu, load_matrix()) if self.gpu else None
        return describe.Description(
            gpus=gpus,
            driver=optional("--driver", self.driver, Driver.parse),
            driver_cuda=optional("--driver-cuda", self.driver_cuda, describe.parse_driver_cuda),
            os=optional("--os", self.os, describe.parse_os),
            arch=optional("--arch", self.arch, describe.parse_arch) or arch,
            glibc=optional("--glibc", self.glibc, describe.parse_glibc),
            cpu=self.cpu,
            file=self.host,
        )

    def arguments(self) -> tuple[str, ...]:
        """Return them as the words of a command line."""
        words = []
        for name, value in vars(self).items():
            for item in value if isinstance(value, list | tuple) else [value] if value else []:
                words += [f"--{name.replace('_', '-')}", *([] if item is True else [str(item)])]
        return tuple(words)


@dataclass(frozen=True)
class ChoiceArguments:
    """The frameworks, and the flags that are kept in envbuild.yaml."""

    frameworks: Sequence[str] | None = None
    packages: Sequence[str] | None = None
    python: str | None = None
    cuda: str | None = None
    source: Sequence[str] | None = None
    allow: Sequence[str] | None = None
    exclude_newer: str | None = None

    @property
    def given(self) -> bool:
        """Whether any of them was given."""
        return any(vars(self).values())

    def package_arguments(self) -> tuple[str, ...]:
        """Return the --with flags as the words of a command line."""
        return tuple(word for package in self.packages or () for word in ("--with", package))

    def spec(self) -> Spec:
        """Parse them into the part of envbuild.yaml that they stand for."""
        matrix = load_matrix()
        frameworks = each("FRAMEWORK", self.frameworks, lambda text: parse_wanted(text, matrix))
        if len({wanted.name for wanted in frameworks}) < len(frameworks):
            raise InputError("bad-usage", "A framework is named twice.", 'Give one range, such as "paddle>=2.5,<3".')
        return Spec(
            frameworks=frameworks,
            packages=each("--with", self.packages, lambda text: values.package(text, matrix)),
            python=optional("--python", self.python, parse_python),
            cuda=optional("--cuda", self.cuda, parse_cuda),
            sources=tuple(dict.fromkeys(each("--source", self.source, cells.source))),
            allow=tuple(dict.fromkeys(each("--allow", self.allow, parse_allow))),
            exclude_newer=optional("--exclude-newer", self.exclude_newer, values.day),
        )


@dataclass(frozen=True)
class SmokeArguments:
    """The flags of the smoke test."""

    require_gpu: bool = False
    smoke_timeout: float | None = None
    stall_timeout: float = DEFAULT_STALL
    junit: Path | None = None

    @property
    def limits(self) -> Limits:
        """The time limits that they set."""
        return Limits.given(self.smoke_timeout, self.stall_timeout)


def refuse_flags_of_build_all(push: bool, registry: str | None, reports: Path | None, test: SmokeArguments) -> None:
    """Raise if a `build` without --all was given a flag that only --all takes."""
    # CI sets the variable for every command, and then it is no flag that was typed.
    named = registry not in (None, os.environ.get("ENVBUILD_REGISTRY"))
    if push or named or reports or vars(test) != vars(SmokeArguments()):
        cause = "--push, --registry, --reports and the smoke test's flags go with --all."
        raise InputError("bad-usage", cause, "Add --all.")
