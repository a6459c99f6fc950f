"""The command that starts a project: init."""

from pathlib import Path
from typing import Annotated

import typer

from envbuild.cli import views
from envbuild.cli.flags import ChoiceFlags, Json
from envbuild.matrix.load import load_matrix
from envbuild.redaction import redact


def init(
    choice: ChoiceFlags,
    file: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="FILE",
            help="requirements.txt, environment.yml, pyproject.toml, or what pip or conda list; - for stdin.",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Write envbuild.yaml, from the arguments or from a file that you have."""
    # Not at the top, as it loads requests.
    from envbuild.steps.init import read_package_list, start_project

    root = Path.cwd()
    found = None if file is None else read_package_list(file, root)
    started = start_project(root, found, choice.spec(), load_matrix())
    if json:
        views.print_json(started.to_json())
        return
    path, spec = started.path, started.spec
    for title, each in started.remarks.items():
        if each:
            typer.echo(f"{title.capitalize()}:")
            rows = [
                (f"{Path(r.line.file).name}:{r.line.number}", redact(r.line.text)[:60], redact(r.reason)) for r in each
            ]
            views.print_table(rows, "  ")
    for warning in started.warnings:
        typer.echo(f"Warning: {warning}")
    others = len(spec.packages) + len(spec.conda)
    named = ", ".join(map(str, spec.frameworks))
    typer.echo(f"Wrote {path.name}: {named}, and {others} other package{'s' * (others != 1)}. Next: envbuild up")
