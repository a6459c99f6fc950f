"""What the steps of one command share."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from envbuild.compat.advice import Invocation
from envbuild.errors import InputError, did_you_mean
from envbuild.host.describe import Description, describe
from envbuild.host.types import Host
from envbuild.matrix.types import Matrix
from envbuild.progress import Progress
from envbuild.project.folder import Project

if TYPE_CHECKING:
    from envbuild.network.settings import Network


@dataclass
class Context:
    matrix: Matrix
    project: Project
    host_flags: Description
    target: str | None
    invocation: Invocation
    progress: Progress
    offline: bool = False

    def __post_init__(self) -> None:
        targets = self.project.spec.targets
        if self.target is None:
            return
        if self.target not in targets:
            hint = did_you_mean(self.target, targets) if targets else "envbuild.yaml has no targets."
            raise InputError("bad-usage", f"Unknown target '{self.target}'. {hint}")
        if self.host_flags != Description():
            raise InputError("bad-usage", "--target cannot be combined with host flags.", "Drop one of them.")

    @property
    def host_was_named(self) -> bool:
        return self.target is not None or self.host_flags != Description()

    @cached_property
    def host(self) -> Host:
        """The machine that this command is about."""
        host = describe(self.project.spec.targets[self.target] if self.target else self.host_flags, self.matrix)
        for note in host.notes:
            self.progress.note(note)
        return host

    @cached_property
    def targets(self) -> dict[str, Host]:
        return {
            name: describe(host_flags, self.matrix) for name, host_flags in sorted(self.project.spec.targets.items())
        }

    @cached_property
    def network(self) -> Network:
        from envbuild.network.settings import load_network

        return replace(load_network(self.project.spec.indexes), offline=self.offline)
