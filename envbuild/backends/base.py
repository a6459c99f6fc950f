"""What a back end does, and the values that it takes and gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from envbuild.backends import BackendName
from envbuild.compat.findings import Finding
from envbuild.errors import OutsideError
from envbuild.inventory.types import Inventory
from envbuild.matrix.types import Matrix
from envbuild.plan.recipe import Recipe
from envbuild.progress import Progress
from envbuild.project.lock import Environment
from envbuild.shipped.process import Outcome


class InUseError(OutsideError):
    """An environment cannot be removed or changed now, because something runs in it."""

    def __init__(self, users: Sequence[str]) -> None:
        more = f" and {len(users) - 3} more" if len(users) > 3 else ""
        super().__init__("in-use", f"it is in use by {', '.join(users[:3])}{more}")


@dataclass(frozen=True)
class Command:
    """A user's command, and how it is to run in an environment."""

    arguments: Sequence[str]
    project: Path
    cwd: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    with_gpus: bool = False
    volumes: Sequence[str] = ()
    ports: Sequence[str] = ()
    # The folders of the editable packages, by the packages' names.
    folders: Mapping[str, Path] = field(default_factory=dict)


@dataclass(frozen=True)
class Finished:
    """How a command ended, with its output if that was captured."""

    # As a shell gives it: 128 plus the signal's number, if one ended it.
    code: int
    stdout: str | None = None
    stderr: str | None = None

    @classmethod
    def captured(cls, code: int, stdout: bytes, stderr: bytes) -> Finished:
        """Return the ending of a command that has written these bytes."""
        return cls(code, stdout.decode(errors="replace"), stderr.decode(errors="replace"))


@dataclass(frozen=True)
class Condition:
    """The state in which an environment was found."""

    # Changes when the environment does, as when someone installs into it or deletes from it.
    fingerprint: str
    # Errors for what is missing, replaced or edited, and warnings for what has been added.
    drift: tuple[Finding, ...] = ()

    @property
    def damage(self) -> tuple[Finding, ...]:
        """The drift that a restoration undoes."""
        return tuple(finding for finding in self.drift if finding.severity == "error")


@dataclass(frozen=True)
class Item:
    """Something that `prune` can remove."""

    kind: Literal["prefix", "image", "container", "cache", "record"]
    location: str
    reason: str
    remove: Callable[[], None]
    size: int = 0


class Backend(Protocol):
    """Builds, runs and removes one project's environments. A location is an image's tag, or a prefix's path."""

    name: BackendName
    # Where the engine keeps its images, if that is on this machine.
    image_folder: Path | None

    def check_fit(self, environment: Environment) -> None:
        """Raise unless this environment can run here."""

    def location_of(self, recipe: Recipe) -> str:
        """Return where the recipe has been built, or else where it is to be built."""

    def exists(self, location: str) -> bool:
        """Return whether there is an environment at the location that can be started."""

    def examine(self, location: str, environment: Environment) -> Condition | None:
        """Compare what is at the location with its lock, or return None if nothing has been built there.

        The caller holds the project's lock, because this may save what it has learnt.
        """

    def drift(self, location: str, environment: Environment) -> list[Finding]:
        """Return errors for what is missing, replaced or edited, and warnings for additions. It writes nothing."""

    def leave(self, location: str, environment: Environment, progress: Progress) -> list[Finding]:
        """Return the drift of an environment that is being replaced, after saving what a user has put into it."""

    def warnings_before_running(self, location: str) -> list[str]:
        """Return what a user should know before starting a command: edits that another project may have made."""

    def build(self, recipe: Recipe, location: str, progress: Progress) -> None:
        """Build the recipe at the location, and leave nothing there if that fails."""

    def restore(self, recipe: Recipe, location: str, progress: Progress) -> str:
        """Build a damaged environment again, keeping what was added to it, and return where it is now."""

    def activate(self, location: str, progress: Progress) -> str:
        """Make it the project's environment, remove the others that are not in use, and return its Python's path."""

    def sweep(self) -> None:
        """Remove what a killed envbuild has left."""

    def run_script(
        self, location: str, source: str, with_gpus: bool, timeout: float, folders: Mapping[str, Path] | None = None
    ) -> Outcome:
        """Run Python source in the environment, within a time limit. `folders` is as in a `Command`."""

    def inventory(self, location: str, matrix: Matrix, earlier: Inventory | None) -> Inventory:
        """Read what the environment holds, running nothing in it. What is as in `earlier` need not be read again."""

    def shell(self) -> list[str]:
        """Return the command that opens an interactive shell in an environment."""

    def run(self, location: str, command: Command) -> int:
        """Give the terminal and the signals to the command, and return its exit code. It may replace this process."""

    def run_kernel(self, location: str, command: Command, connection_file: Path) -> int:
        """As `run`, for the kernel that Jupyter has written this file for. The command has ipykernel's arguments."""

    def call(self, location: str, command: Command, capture: bool) -> Finished:
        """Run the command as a child with no input, and wait for it. It works on any thread."""

    def users(self, location: str) -> list[str]:
        """Describe each process or container that is using the environment."""

    def remove(self, location: str) -> None:
        """Remove one environment. `remove_unused` does so only where nothing uses it."""

    def remove_all(self, progress: Progress) -> list[str]:
        """Remove all that this back end has made for the project, and return the locations that have to stay."""

    def leftovers(self, keep: str | None, reason: str) -> Iterator[Item]:
        """Yield all that this back end has made for the project, but for the environment `keep` and what it needs."""


def stays(location: str, error: Exception) -> str:
    """Return the note that says why something could not be removed, and when it will be."""
    later = ". A later `envbuild up`, `down` or `prune` removes it." if isinstance(error, InUseError) else ""
    return f"{location} stays: {error}{later}"


def remove_unused(backend: Backend, locations: Iterable[str], progress: Progress) -> list[str]:
    """Remove the environments that nothing uses, and return those that stay, with a note on each."""
    kept = []
    for location in locations:
        try:
            if users := backend.users(location):
                raise InUseError(users)
            backend.remove(location)
        except (OSError, OutsideError) as error:
            progress.note(stays(location, error))
            kept.append(location)
    return kept
