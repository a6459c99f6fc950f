"""The command that starts a project: init."""

from pathlib import Path
from typing import Annotated

import typer

from envbuild.cli import views
from envbuild.cli.flags import ChoiceFlags, Json


def init(
    choice: ChoiceFlags,
    file: Annotated[
        list[str] | None,
        typer.Option(
            "--from",
            metavar="PATH",
            help="A repository's folder, a list of packages, or - for stdin. Repeatable; the first ranks highest.",
        ),
    ] = None,
    json: Json = False,
    extra: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Take this extra too. Repeatable.")] = None,
    group: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Take this group too. Repeatable.")] = None,
) -> None:
    """Write envbuild.yaml, from the arguments, from files that you have, or from the repository in this folder."""
    # Not at the top, as it loads requests.
    from envbuild.steps.init import init as write_project

    started = write_project(Path.cwd(), file or (), choice.spec(), extra or (), group or ())
    if json:
        views.print_json(started.to_json())
    else:
        typer.echo("\n".join(started.report()) + " Next: envbuild up")
