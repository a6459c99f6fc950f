"""What lock policy reads. It knows nothing of commands, flags or back ends."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

from envbuild.compat.advice import Invocation
from envbuild.host.types import Host
from envbuild.matrix.types import Matrix
from envbuild.network.settings import Network
from envbuild.progress import Progress
from envbuild.project.folder import Project

# The name of the host in a project without targets.
DEFAULT = "default"


class LockInputs(Protocol):
    """A project and its circumstances. Checking a lock that is current needs no `network`, so that may be lazy."""

    @property
    def matrix(self) -> Matrix:
        """Return the facts that builds are chosen from."""

    @property
    def project(self) -> Project:
        """Return the project, with any changes to envbuild.yaml that are not saved yet."""

    @property
    def targets(self) -> Mapping[str, Host]:
        """Return the hosts that envbuild.yaml names under `targets`."""

    @property
    def network(self) -> Network:
        """Return how packages are reached."""

    @property
    def invocation(self) -> Invocation:
        """Return the command to repeat in a suggested fix."""

    @property
    def progress(self) -> Progress:
        """Return where steps and notes for the user go."""
