"""What a back end does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from envbuild.binaries import Library
from envbuild.plan.recipe import Recipe
from envbuild.progress import Progress
from envbuild.project.lock import Environment
from envbuild.shipped.process import Outcome


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str]
    project: Path
    cwd: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    with_gpus: bool = False
    volumes: Sequence[str] = ()
    ports: Sequence[str] = ()


class Backend(Protocol):
    """A location is an image's tag, or a prefix's path."""

    name: str
    # Where the engine keeps its images, if that is on this machine.
    image_folder: Path | None

    def check_fit(self, environment: Environment) -> None:
        """Raises unless this environment can run here."""

    def location_of(self, recipe: Recipe) -> str:
        """The same for the same content, so an environment that exists is not built again."""

    def exists(self, location: str) -> bool: ...

    def fingerprint(self, location: str) -> str:
        """Changes when the environment does, as when someone installs into it or deletes from it."""

    def build(self, recipe: Recipe, location: str, progress: Progress) -> None: ...

    def settle(self, location: str) -> str:
        """For what has been built and is to be kept: its location from now on."""

    def adopt(self, location: str) -> str:
        """Makes it the project's environment, removes the others, and returns the path of its Python."""

    def labels(self, location: str) -> Mapping[str, str]:
        """An image's. A prefix has none."""

    def sweep(self) -> None:
        """Removes what a killed envbuild has left."""

    def run_script(self, location: str, source: str, with_gpus: bool, timeout: float) -> Outcome: ...

    def read_library(self, location: str, path: str) -> Library | None:
        """Reads a file of the environment, by the path that it has inside."""

    def run(self, location: str, command: Command) -> int:
        """Gives the terminal to the command, and returns its exit code."""

    def remove(self, location: str) -> None: ...

    def remove_all(self) -> None:
        """Everything that this back end has made for the project."""
