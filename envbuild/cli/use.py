"""The commands for every day: run, shell, list and down."""

import os
from pathlib import Path
from typing import Annotated

import typer

from envbuild.cli import flags, views
from envbuild.cli.display import make_progress
from envbuild.cli.flags import Json, RunFlags
from envbuild.project.folder import find_root
from envbuild.project.values import matching


def _variable(text: str) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    matching(r"[A-Za-z_]\w*", "a variable name", name)
    if not has_value and name not in os.environ:
        raise ValueError(f"{name} is not set here, so there is nothing to pass on")
    return name, value if has_value else os.environ[name]


def _start(arguments: list[str], given: RunFlags) -> None:
    from envbuild.steps.use import Built

    variables = dict(flags.each("--env", given.env, _variable))
    progress, cwd = make_progress(), Path.cwd()
    built = Built.open(cwd, progress)
    raise typer.Exit(built.run(arguments, cwd, variables, given.volume or (), given.publish or (), given.cpu, progress))


def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="Such as python train.py.")],
    given: RunFlags,
) -> None:
    """Run a command in the project's environment, and exit with its code."""
    _start(command, given)


def shell(given: RunFlags) -> None:
    """Open a shell in the project's environment."""
    _start([], given)


def list_environments(json: Json = False) -> None:
    """Show the environments that envbuild has built."""
    from envbuild.steps.use import listing, lock_of

    found = [(state, status, lock_of(state).environments[0]) for state, status in listing()]
    if json:
        keys = ("project", "backend", "location", "interpreter")
        rows = [
            {key: getattr(state, key) for key in keys} | {"status": status} | views.environment_json(environment)
            for state, status, environment in found
        ]
        views.print_json({"environments": rows})
    elif found:
        table = [(state.project, state.backend, status, str(environment)) for state, status, environment in found]
        views.print_table([("PROJECT", "BACK END", "STATUS", "CONTENTS"), *table])
    else:
        typer.echo("No environments. `envbuild up` builds one.")


def down(
    project: Annotated[
        Path | None,
        typer.Argument(metavar="[PROJECT]", help="Its folder, even if deleted. Default: this one."),
    ] = None,
    json: Json = False,
) -> None:
    """Remove the project's environment. Its files, and the download caches, stay."""
    from envbuild.steps.use import down as remove

    root = project or find_root(Path.cwd())
    state = remove(root, make_progress())
    if json:
        views.print_json({"removed": [state.location] if state else []})
    else:
        typer.echo(f"Removed {state.location}" if state else f"No environment has been built for {root}.")
