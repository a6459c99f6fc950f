"""`ci targets`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from envbuild.cli import views
from envbuild.cli.flags import Json
from envbuild.errors import InputError
from envbuild.fleet.kinds import NO_CARD, some_of
from envbuild.fleet.targets import Target
from envbuild.host.cards import find_gpu
from envbuild.matrix.load import load_matrix
from envbuild.steps.targets import TakenTargets, TargetOptions, take_targets
from envbuild.versions import Driver

T = TypeVar("T")


def targets(
    sources: Annotated[
        list[str],
        typer.Option(
            "--from",
            metavar="FILE",
            help="What kubectl, scontrol, sinfo or nvidia-smi has printed; - for stdin. Repeatable.",
        ),
    ],
    driver: Annotated[
        list[str] | None,
        typer.Option(metavar="[TARGET=]VERSION", help="The driver, where no source tells it. Repeatable."),
    ] = None,
    card: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=CARD", help="Which card a site's own name, or a node's, stands for. Repeatable."),
    ] = None,
    gpu_only: Annotated[bool, typer.Option("--gpu-only", help="Make no target of the nodes with no GPU.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the targets, and write nothing.")] = False,
    json: Json = False,
) -> None:
    """Write the targets in envbuild.yaml from a cluster's nodes: one for each kind."""

    matrix = load_matrix()
    if any("=" not in each for each in card or ()):
        raise InputError("bad-usage", "--card takes NAME=CARD, such as a100l=A100.")
    cards = _by_pattern("--card", card or (), lambda name: name if name == NO_CARD else find_gpu(name, matrix).name)
    options = TargetOptions(_by_pattern("--driver", driver or (), Driver.parse), cards, gpu_only, dry_run)
    taken = take_targets(Path.cwd(), sources, options, matrix)
    if json:
        views.print_json(taken.to_json())
    else:
        _show(taken)


def _by_pattern(flag: str, values: Sequence[str], parse: Callable[[str], T]) -> dict[str, T]:
    """A value with no pattern is for all the rest."""
    pairs = sorted((each.rpartition("=") for each in values), key=lambda pair: not pair[0])
    try:
        return {pattern or "*": parse(value) for pattern, _, value in pairs}
    except ValueError as error:
        raise InputError("bad-usage", f"{flag}: {error}") from error


def _row(target: Target) -> tuple[str, str]:
    kind = target.kind
    driver = [f"driver {kind.driver or 'not known'}"] if kind.gpus else []
    machine = ", ".join([" and ".join(map(str, kind.gpus)) or "no GPU", *driver, f"{kind.os} {kind.arch}"])
    return target.name, f"{target.action}: {machine}; on {some_of(kind.nodes)}"


def _show(taken: TakenTargets) -> None:
    views.print_table(list(map(_row, taken.targets)))
    notes = [f"{name} stays, though no node is like it." for name in taken.others]
    for reason in dict.fromkeys(taken.left_out.values()):
        notes.append(f"Left out, since {reason}: {some_of([n for n, why in taken.left_out.items() if why == reason])}.")
    if guessed := [each.name for each in taken.targets if each.driver_from == "like-nodes"]:
        notes.append(f"Some nodes of {', '.join(guessed)} tell no driver, and are taken to have that of the like ones.")
    if assumed := [each.name for each in taken.targets if each.driver_from == "assumed"]:
        notes.append(
            f"Warning: no source tells the driver of {', '.join(assumed)}, so the newest is assumed, and an image may "
            "need more than the nodes have. Give it with --driver, or add nvidia-smi's CSV with another --from."
        )
    last = f"Wrote {taken.file.name}. Next: envbuild ci matrix" if taken.saved else "Nothing was written."
    typer.echo("\n" + "\n".join([*notes, last]))
