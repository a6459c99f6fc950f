"""The command that explains what is wrong: doctor."""

import shutil
import sys
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from envbuild import api
from envbuild.cli import views
from envbuild.cli.flags import HostFlags, Json
from envbuild.doctor.report import markdown, with_its_subject
from envbuild.doctor.types import Diagnosis
from envbuild.errors import InputError
from envbuild.redaction import redact


def doctor(
    host: HostFlags,
    env: Annotated[str | None, typer.Option("--env", metavar="PYTHON", help="Default: the active environment.")] = None,
    log: Annotated[str | None, typer.Option(metavar="FILE", help="A log of any machine; - for stdin.")] = None,
    data: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Measure how fast this data is read.")] = None,
    report: Annotated[bool, typer.Option("--report", help="Print Markdown that is safe to post.")] = False,
    json: Json = False,
) -> None:
    """Explain what is wrong with an environment, a log or a data disk, and give the fix. It changes nothing."""

    if report and json:
        raise InputError("bad-usage", "--report and --json are two forms of output.", "Drop one of them.")
    diagnosis = api.doctor(**vars(host), env=env, log=log, data=data)
    if json:
        views.print_json(diagnosis.to_json())
    elif report:
        typer.echo(markdown(diagnosis))
    else:
        _show(diagnosis)
    raise typer.Exit(int(diagnosis.verdict != "ok"))


def _show(diagnosis: Diagnosis) -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000
    typer.echo("Inferred")
    for title, message in views.finding_rows(map(with_its_subject, diagnosis.ordered)):
        typer.echo(textwrap.fill(f"  {title:<9}{redact(message)}", width, subsequent_indent=" " * 11))
    typer.echo("" if diagnosis.findings else "  Nothing is wrong.\n")
    rows = (
        ("Verdict", diagnosis.verdict),
        ("Remedy", diagnosis.remedy),
        ("Fix", diagnosis.fix),
        ("", diagnosis.fix_changes),
    )
    views.print_table([(title, text) for title, text in rows if text])
    typer.echo("\nObserved")
    views.print_table([(what, redact(value)) for what, value in diagnosis.observed], "  ")
