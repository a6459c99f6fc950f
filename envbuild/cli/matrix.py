"""`matrix list`, `matrix refresh` and `matrix validate`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from envbuild import home, resources
from envbuild.cli import views
from envbuild.cli.display import make_progress, say
from envbuild.cli.flags import Json
from envbuild.compat.request import Wanted, parse_wanted
from envbuild.compat.support import generations, support
from envbuild.errors import EnvbuildError
from envbuild.host.describe import parse_arch, parse_os
from envbuild.matrix import cells
from envbuild.matrix.load import load_matrix, read_matrix
from envbuild.matrix.measured import Measurement
from envbuild.matrix.types import EVIDENCE
from envbuild.matrix.validate import problems
from envbuild.project.values import web_address
from envbuild.redaction import redact
from envbuild.steps import arguments

Frameworks = Annotated[
    list[str] | None,
    typer.Argument(metavar="[FRAMEWORK]...", help='Such as paddle or "torch>=2.6". Default: all.', show_default=False),
]

_MARKS = {"ok": "ok", "jit": "jit", "unknown": "?", "fails": "-"}


def _wanted(texts: list[str] | None) -> tuple[Wanted, ...]:
    matrix = load_matrix()
    return arguments.each("FRAMEWORK", texts or list(matrix.frameworks), lambda text: parse_wanted(text, matrix))


def list_support(
    frameworks: Frameworks = None,
    system: Annotated[str, typer.Option("--os", metavar="linux|windows|wsl", help="The system.")] = "linux",
    arch: Annotated[str, typer.Option(metavar="x86_64|aarch64", help="The processor.")] = "x86_64",
    every_patch: Annotated[bool, typer.Option("--all", help="Every patch release, not only the last.")] = False,
    json: Json = False,
) -> None:
    """Draw GPU generations against releases."""
    matrix = load_matrix()
    system, arch = arguments.checked("--os", system, parse_os), arguments.checked("--arch", arch, parse_arch)
    tables = {wanted.name: support(matrix, wanted, system, arch, every_patch) for wanted in _wanted(frameworks)}
    if json:
        data = {
            name: {
                str(row.release): {
                    str(c): {"verdict": v, "cuda": list(map(str, cuda))} for c, (v, cuda) in row.cells.items()
                }
                for row in rows
            }
            for name, rows in tables.items()
        }
        views.print_json({"os": system, "arch": arch, "frameworks": data})
        return
    columns = generations(matrix)
    for name, rows in tables.items():
        body = [[str(row.release), *(_MARKS[verdict] for verdict, _ in row.cells.values())] for row in rows]
        if body:
            views.print_table([[name, *columns.values()], ["", *map(str, columns)], *body])
        typer.echo("" if body else f"{name} has no GPU build for {system} on {arch}.\n")
    typer.echo("ok: a build runs   jit: only after compiling PTX   ?: unknown   -: none runs   (newest driver)")


def _summary(row: Measurement) -> str:
    parts = [f"{row.package} {row.release}{row.variant} {row.platform} {row.source}:"]
    if row.for_gpu:
        parts += [f"CUDA {row.cuda},"] if row.cuda else []
        parts += [f"machine code {' '.join(map(str, row.machine_code)) or 'none'},"]
        parts += [f"PTX {' '.join(map(str, row.ptx)) or 'none'},"]
    pythons = f"Python {' '.join(map(str, row.python))}," if row.python else ""
    return " ".join(filter(None, [*parts, "" if row.for_gpu else "CPU,", pythons, f"sha256 {row.sha256[:12]}"]))


def refresh(
    frameworks: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FRAMEWORK|cudnn]...", help='Such as "torch>=2.16" or cudnn. Default: all.'),
    ] = None,
    source: Annotated[
        list[str] | None, typer.Option(metavar="pypi|vendor|conda-forge", help="Repeatable. Default: pypi.")
    ] = None,
    platform: Annotated[
        list[str] | None, typer.Option(metavar="linux-64|win-64|linux-aarch64", help="Repeatable. Default: all.")
    ] = None,
    page: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A vendor's page to list, instead of the known ones.")
    ] = None,
    last_patch: Annotated[bool, typer.Option("--last-patch", help="Only the last patch of each release.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Also read what has been measured before.")] = False,
    into: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Default: your own data folder.")] = None,
    json: Json = False,
) -> None:
    """Measure published builds that the matrices lack, and show what changed. It can be stopped and continued."""
    from envbuild.network.settings import load_network
    from envbuild.refresh import run

    matrix, network, progress = load_matrix(), load_network(), make_progress()
    pages = arguments.each("--page", page, web_address)
    sources = arguments.each("--source", source, cells.source) or (("vendor",) if pages else ("pypi",))
    platforms = arguments.each("--platform", platform, cells.platform)
    texts = frameworks or [*matrix.frameworks, run.CUDNN]
    folder = into or home.measured_folder()
    rows, failures = [], []
    for wanted in arguments.each("FRAMEWORK", texts, lambda text: parse_wanted(text, matrix, also=[run.CUDNN])):
        # Every patch of cuDNN is some 700 MB, and the last one speaks for its minor version.
        scope = run.Scope(wanted.specifier, sources, platforms, pages, last_patch or wanted.name == run.CUDNN, again)
        changes = run.refresh(matrix, wanted.name, scope, folder, network, progress)
        rows += changes.rows
        failures += changes.failures
    if json:
        changed = [{"before": old and _summary(old), "after": _summary(new)} for old, new in rows]
        views.print_json({"folder": str(folder), "changes": changed, "failures": [redact(f.message) for f in failures]})
    else:
        for old, new in rows:
            typer.echo((f"- {_summary(old)}\n" if old else "") + f"+ {_summary(new)}")
        typer.echo(f"{len(rows)} row(s) written to {folder}." if rows else "Nothing new.")
        for failure in failures:
            say(f"Error: {failure.message}")
    for problem in problems(read_matrix(resources.MATRICES, folder), [folder]):
        say(f"Warning: {problem}")
    raise typer.Exit(3 if failures else 0)


def validate(
    folder: Annotated[Path | None, typer.Argument(help="A folder of matrices. Default: those in use.")] = None,
    json: Json = False,
) -> None:
    """Check that the matrices are well formed and agree with each other."""
    matrix = read_matrix(folder) if folder else load_matrix()
    measured = [folder / "measured"] if folder else [resources.MATRICES / "measured", home.measured_folder()]
    if found := list(problems(matrix, measured)):
        raise EnvbuildError("bad-matrix", "\n".join(["The matrices disagree:", *found]))
    counts = Counter(build.evidence for framework in matrix.frameworks.values() for build in framework.builds)
    if json:
        views.print_json({"rows": {level: counts[level] for level in EVIDENCE}})
    else:
        typer.echo(f"Valid. {counts.total()} builds: {', '.join(f'{counts[level]} {level}' for level in EVIDENCE)}.")
