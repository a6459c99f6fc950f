"""The command that registers a Jupyter kernel, and that Jupyter then starts it with."""

from pathlib import Path
from typing import Annotated

import typer

from envbuild import api
from envbuild.cli import views
from envbuild.cli.display import make_progress
from envbuild.cli.flags import Json
from envbuild.errors import InputError


def kernel(
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="What notebooks record. Default: envbuild-PROJECT.")
    ] = None,
    display_name: Annotated[
        str | None, typer.Option("--display-name", metavar="TEXT", help="What menus show. Default: PROJECT (envbuild).")
    ] = None,
    env: Annotated[
        list[str] | None,
        typer.Option("--env", "-e", metavar="KEY[=VALUE]", help="Set a variable, or pass on Jupyter's. Repeatable."),
    ] = None,
    volume: Annotated[
        list[str] | None, typer.Option("--volume", "-v", metavar="FOLDER:PATH[:ro]", help="Docker: mount a folder.")
    ] = None,
    cpu: Annotated[bool, typer.Option("--cpu", help="Hide the GPUs.")] = False,
    remove: Annotated[
        bool, typer.Option("--remove", help="Remove the project's kernels, or with --name that one from anywhere.")
    ] = False,
    json: Json = False,
    # The kernels that people have registered call these two, so they cannot change.
    start: Annotated[Path | None, typer.Option("--start", hidden=True)] = None,
    from_jupyter: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
) -> None:
    """Register a Jupyter kernel that always starts in the project's current environment."""
    if start and from_jupyter:
        from envbuild.steps.kernel import start as start_kernel

        raise typer.Exit(start_kernel(start, Path(from_jupyter[0]), from_jupyter[1:], make_progress()))
    if start or from_jupyter:
        raise InputError("bad-usage", "`kernel` takes only flags.", "Such as --name NAME, or --remove.")
    project = api.Project(progress=make_progress())
    if remove:
        if display_name or env or volume or cpu:
            raise InputError("bad-usage", "--remove goes only with --name.", "Drop the other flags.")
        removed = project.remove_kernel(name)
        lines = [f"Removed the kernel {each.name}" for each in removed.kernels] or ["This project has no kernel."]
        views.print_json(removed.to_json()) if json else typer.echo("\n".join(lines))
        return
    variables = {key: value if equals else None for key, equals, value in (text.partition("=") for text in env or ())}
    made = project.kernel(name, display_name=display_name, env=variables, volume=volume or (), cpu=cpu)
    if json:
        views.print_json(made.to_json())
        return
    typer.echo(f"Registered the kernel {made.name} in {made.folder}")
    typer.echo(f'Choose "{made.display_name}" in Jupyter or your editor. After a rebuild, restart the kernel.')
