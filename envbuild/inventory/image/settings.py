"""What an image's configuration says of the containers that are started from it."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from envbuild.host.types import ARCHITECTURES

# What engines use where an image sets none.
_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True)
class ImageSettings:
    """An image's system, processor, variables, user, command and labels."""

    os: str = "linux"
    # As `Host.arch` spells it.
    arch: str = "x86_64"
    variables: Mapping[str, str] = field(default_factory=dict)
    user: str = ""
    workdir: str = "/"
    entrypoint: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_json(cls, os: str, architecture: str, config: Mapping[str, Any] | None) -> ImageSettings:
        """Read the object that is `config` in a registry and `Config` in an engine."""
        config = config or {}
        return cls(
            os,
            ARCHITECTURES.get(architecture, architecture),
            {"PATH": _DEFAULT_PATH} | dict(text.partition("=")[::2] for text in config.get("Env") or ()),
            str(config.get("User") or ""),
            str(config.get("WorkingDir") or "/"),
            tuple(map(str, config.get("Entrypoint") or ())),
            tuple(map(str, config.get("Cmd") or ())),
            {name: str(value) for name, value in (config.get("Labels") or {}).items()},
        )

    def folders_in(self, variable: str) -> list[str]:
        """Return the folders of a variable such as PATH. Relative ones start from the working directory."""
        return [posixpath.join(self.workdir, each) for each in self.variables.get(variable, "").split(":") if each]
