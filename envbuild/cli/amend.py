"""The commands that change a project's packages: add and remove."""

from dataclasses import dataclass
from typing import Annotated

import typer

from envbuild import api
from envbuild.cli import views
from envbuild.cli.build import conclude, show_outcome
from envbuild.cli.changes import print_changes
from envbuild.cli.display import make_progress
from envbuild.cli.flags import BackendName, ChoiceFlags, HostFlags, Json, Nearest, Offline
from envbuild.project.lock import Lock
from envbuild.steps.up import UpResult

_Editable = Annotated[
    list[str] | None, typer.Option("--editable", "-e", metavar="FOLDER", help="An editable folder. Repeatable.")
]
_LockOnly = Annotated[
    bool, typer.Option("--lock-only", "--no-sync", help="Change envbuild.yaml and the lock, and build nothing.")
]
_NoSmoke = Annotated[bool, typer.Option("--no-smoke", help="Build without testing.")]


@dataclass(frozen=True)
class _AddFlags(ChoiceFlags):
    """The arguments of `add` stand where other commands have frameworks, so a suggested fix reads alike for both."""

    frameworks: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PACKAGE]...", help="A requirement, git address, path or framework.", show_default=False
        ),
    ] = None


def add(
    choice: _AddFlags,
    host: HostFlags,
    editable: _Editable = None,
    conda: Annotated[bool, typer.Option("--conda", help="Take the packages from conda-forge.")] = False,
    lock_only: _LockOnly = False,
    no_smoke: _NoSmoke = False,
    nearest: Nearest = False,
    backend: BackendName = None,
    offline: Offline = False,
    json: Json = False,
) -> None:
    """Add packages to envbuild.yaml, lock them, and update the environment."""
    flags = vars(choice) | vars(host)
    result = api.Project(progress=make_progress()).add(
        flags.pop("frameworks") or (),
        editable=editable or (),
        conda=conda,
        lock_only=lock_only,
        no_smoke=no_smoke,
        nearest=nearest,
        backend=backend,
        offline=offline,
        **flags,
    )
    _show(result, json)


def remove(
    host: HostFlags,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PACKAGE]...", help="A name, git address, path or framework.", show_default=False),
    ] = None,
    editable: _Editable = None,
    conda: Annotated[bool, typer.Option("--conda", help="Look only among the conda packages.")] = False,
    lock_only: _LockOnly = False,
    no_smoke: _NoSmoke = False,
    backend: BackendName = None,
    offline: Offline = False,
    json: Json = False,
) -> None:
    """Take packages out of envbuild.yaml, the lock and the environment."""
    result = api.Project(progress=make_progress()).remove(
        names or (),
        editable=editable or (),
        conda=conda,
        lock_only=lock_only,
        no_smoke=no_smoke,
        backend=backend,
        offline=offline,
        **vars(host),
    )
    _show(result, json)


def _show(result: UpResult | Lock, json: bool) -> None:
    if json:
        views.print_json(result.to_json())
    elif isinstance(result, Lock):
        print_changes(result.changes, len(result.environments) > 1)
        typer.echo("No environment was changed. `envbuild up` builds this lock.")
    else:
        show_outcome(result)
    if isinstance(result, UpResult):
        conclude(result)
