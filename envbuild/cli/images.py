"""What `build --all` and `ci prove` show."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import typer

from envbuild.cli import views
from envbuild.compat.findings import busy_cards
from envbuild.fleet.outcomes import FleetResult
from envbuild.fleet.promotion import Promotion
from envbuild.fleet.reports import summary_row, write_reports


def conclude(result: FleetResult, junit: Path | None, json: bool, promotions: Sequence[Promotion] = ()) -> None:
    """Write the reports, show the result, and exit with its code."""
    files = write_reports(result, junit)
    code = result.exit_code or (0 if all(each.promoted for each in promotions) else 3)
    if json:
        views.print_json(result.to_json() | {"promotions": [each.to_json() for each in promotions]})
        raise typer.Exit(code)
    for outcome in result.outcomes:
        warnings = [each for each in outcome.judgement.findings if each.accepted] if outcome.judgement else []
        warnings += busy_cards(outcome.report.busy)
        if outcome.failed or warnings:
            typer.echo(f"\n{outcome.image.name}:")
            views.print_table(views.finding_rows(warnings), "  ")
        if outcome.error:
            typer.echo(textwrap.indent(outcome.public_report.checks[-1].detail, "  "))
        elif outcome.failed:
            views.print_report(outcome.public_report)
    typer.echo()
    views.print_table([("TARGETS", "STATUS", "DONE", "IMAGE"), *map(summary_row, result.outcomes)])
    typer.echo("\n".join(["", *map(str, promotions), f"Wrote to {result.folder}: {', '.join(files)}"]))
    raise typer.Exit(code)
