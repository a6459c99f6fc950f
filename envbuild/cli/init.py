"""The command that starts a project: init."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from envbuild.cli import views
from envbuild.cli.flags import ChoiceFlags, Json
from envbuild.files import MAX_BYTES, decoded, read_text
from envbuild.matrix.load import load_matrix
from envbuild.redaction import redact

if TYPE_CHECKING:
    from envbuild.importing.types import Remark


def _remark_json(remark: "Remark") -> dict[str, object]:
    line = remark.line
    return {"file": line.file, "line": line.number, "text": redact(line.text), "reason": redact(remark.reason)}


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
    from envbuild.importing.read import read_packages
    from envbuild.steps.init import start_project

    root, found = Path.cwd(), None
    if file == "-":
        found = read_packages(decoded(sys.stdin.buffer.read(MAX_BYTES + 1), "stdin")[0], None, root)
    elif file is not None:
        found = read_packages(read_text(Path(file)), Path(file), root)
    path, spec, warnings = start_project(root, found, choice.spec(), load_matrix())
    remarks = {"dropped": found.dropped, "changed": found.changed} if found else {"dropped": [], "changed": []}
    for each in remarks.values():
        each.sort(key=lambda remark: (remark.line.file, remark.line.number))
    if json:
        data = {
            "file": str(path),
            "format": found and found.format,
            "frameworks": list(map(str, spec.frameworks)),
            "python": spec.python and str(spec.python),
            **{key: list(getattr(spec, key)) for key in ("packages", "conda", "indexes")},
            "warnings": warnings,
        }
        views.print_json(data | {key: list(map(_remark_json, each)) for key, each in remarks.items()})
        return
    for title, each in remarks.items():
        if each:
            typer.echo(f"{title.capitalize()}:")
            rows = [
                (f"{Path(r.line.file).name}:{r.line.number}", redact(r.line.text)[:60], redact(r.reason)) for r in each
            ]
            views.print_table(rows, "  ")
    for warning in warnings:
        typer.echo(f"Warning: {warning}")
    others = len(spec.packages) + len(spec.conda)
    named = ", ".join(map(str, spec.frameworks))
    typer.echo(f"Wrote {path.name}: {named}, and {others} other package{'s' * (others != 1)}. Next: envbuild up")
