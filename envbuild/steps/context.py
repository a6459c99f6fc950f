"""What the steps of one command share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from envbuild.compat.advice import Invocation
from envbuild.errors import EnvbuildError, InputError, did_you_mean
from envbuild.host.describe import Description, describe
from envbuild.host.types import Host
from envbuild.matrix.load import load_matrix
from envbuild.matrix.types import Matrix
from envbuild.progress import Progress
from envbuild.project.folder import Project, placed
from envbuild.project.pins import has_other_pins
from envbuild.steps.arguments import ChoiceArguments, HostArguments

if TYPE_CHECKING:
    from envbuild.network.settings import Network


@dataclass
class Context:
    """The project, the host and the settings that one command works with."""

    matrix: Matrix
    project: Project
    host_flags: Description
    target: str | None
    invocation: Invocation
    progress: Progress
    offline: bool = False
    # Reads the project again, with the command's flags: another envbuild may change it while this one waits its turn.
    reopen_project: Callable[[], Project] | None = None
    # Whether pins may move to the closest releases that run on the host.
    nearest: bool = False
    # The packages whose locked versions are not kept, by normalized name.
    upgraded: tuple[str, ...] = ()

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
        """Whether --target or a host flag says which machine is meant."""
        return self.target is not None or self.host_flags != Description()

    @contextmanager
    def saying_what_is_unsaved(self) -> Iterator[None]:
        """If the block raises, tell the user which of the command's changes envbuild.yaml is without."""
        try:
            yield
        except EnvbuildError:
            self.project.mention_unsaved(self.progress)
            raise

    @cached_property
    def host(self) -> Host:
        """The machine that this command is about."""
        host = describe(self.project.spec.targets[self.target] if self.target else self.host_flags, self.matrix)
        for note in host.notes:
            self.progress.note(note)
        return host

    @cached_property
    def targets(self) -> dict[str, Host]:
        """The hosts of envbuild.yaml's targets, sorted by name."""
        return {
            name: describe(host_flags, self.matrix) for name, host_flags in sorted(self.project.spec.targets.items())
        }

    @cached_property
    def network(self) -> Network:
        """The user's mirrors, proxies and certificates, with the project's indexes."""
        from envbuild.network.settings import load_network

        return replace(load_network(self.project.spec.indexes), offline=self.offline)


def open_context(
    command: str, cwd: Path, choice: ChoiceArguments, host: HostArguments, progress: Progress, offline: bool = False
) -> Context:
    """Open the project for a command that is typed in `cwd`, with the changes that its flags ask for."""
    matrix = load_matrix()
    open_project = partial(Project.open, cwd.absolute(), choice.spec(), matrix)
    project = open_project()
    invocation = invocation_of(command, cwd.absolute(), project, choice, host)
    return Context(matrix, project, host.description(), host.target, invocation, progress, offline, open_project)


def invocation_of(
    command: str, cwd: Path, project: Project, choice: ChoiceArguments, host: HostArguments
) -> Invocation:
    """Return the command that was typed in `cwd`, as it is to be repeated in the project's own folder."""
    folder = None if cwd == project.root else "/".join([".."] * len(cwd.relative_to(project.root).parts))
    if folder:
        choice = replace(choice, packages=[placed(text, project.root, cwd) for text in choice.packages or ()])
        host = replace(host, host=host.host and cwd / host.host)
    return Invocation(
        command,
        choice.package_arguments() + host.arguments(),
        tuple(choice.spec().request.to_arguments()),
        has_other_pins(project.spec, load_matrix()),
        frozenset(project.saved_spec.request.packages),
        folder=folder,
    )


def described_host(cwd: Path, host: HostArguments, progress: Progress) -> Host:
    """Return the machine that the flags describe, or this one. Only --target needs a project."""
    if host.target:
        return open_context("up", cwd, ChoiceArguments(), host, progress).host
    described = describe(host.description(), load_matrix())
    for note in described.notes:
        progress.note(note)
    return described
