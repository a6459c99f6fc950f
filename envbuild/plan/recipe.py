"""Everything that a build of one environment is made from."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from envbuild.network.settings import Network
from envbuild.project.image import ImageSpec
from envbuild.project.lock import Environment, Lock


@dataclass(frozen=True)
class Recipe:
    """One locked environment, with what else a build of it needs."""

    lock: Lock
    environment: Environment
    variables: Mapping[str, str]
    network: Network
    # The git and local packages, by their file names in the lock.
    archives: Mapping[str, Path] = field(default_factory=dict)
    # For an image: more labels, and those that can be had only from its prefix, where that is filled on this machine.
    labels: Mapping[str, str] = field(default_factory=dict)
    describe: Callable[[Path], Mapping[str, str]] = lambda _: {}
    # By a package's name, the user's variables for its build.
    build_variables: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # By their names, the folders of the local packages that are on this machine.
    folders: Mapping[str, Path] = field(default_factory=dict)
    # It will run with those folders at hand, so an image's copy of an editable package need not be current.
    has_its_folders: bool = False
    image: ImageSpec = field(default_factory=ImageSpec)
    # Finds the files of `image.copy`, by their paths in the project. Only an image needs them.
    find_copies: Callable[[], Mapping[str, Path]] = dict
    # How many of an image's layers its base takes.
    base_layers: int = 1

    @property
    def copies(self) -> Mapping[str, Path]:
        """The project's files that the image holds: none if the project will be mounted over them."""
        return {} if self.has_its_folders else self.find_copies()

    @property
    def variables_by_build(self) -> dict[str, dict[str, str]]:
        """For each package that is built, the project's variables and then its own."""
        names = (each.name for each in self.environment.compiled)
        return {name: {**self.variables, **self.build_variables.get(name, {})} for name in names}
