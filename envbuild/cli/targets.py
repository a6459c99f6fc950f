"""`ci targets`."""

from collections.abc import Callable, Mapping, Sequence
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

    cards = parse_cards(card)
    options = TargetOptions(_by_pattern("--driver", driver or (), Driver.parse), cards, gpu_only, dry_run)
    taken = take_targets(Path.cwd(), sources, options, load_matrix())
    if json:
        views.print_json(taken.to_json())
    else:
        _show(taken)


def parse_cards(texts: Sequence[str] | None) -> dict[str, str]:
    """Parse --card into the card for each pattern."""
    if any("=" not in each for each in texts or ()):
        raise InputError("bad-usage", "--card takes NAME=CARD, such as a100l=A100.")
    matrix = load_matrix()
    return _by_pattern("--card", texts or (), lambda name: name if name == NO_CARD else find_gpu(name, matrix).name)


def left_out_notes(reasons: Mapping[str, str]) -> list[str]:
    """Return a sentence for each reason for which nodes are left out."""
    return [
        f"Left out, since {reason}: {some_of([name for name in reasons if reasons[name] == reason])}."
        for reason in dict.fromkeys(reasons.values())
    ]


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
    notes += left_out_notes(taken.left_out)
    if guessed := [each.name for each in taken.targets if each.driver_from == "like-nodes"]:
        notes.append(f"Some nodes of {', '.join(guessed)} tell no driver, and are taken to have that of the like ones.")
    if assumed := [each.name for each in taken.targets if each.driver_from == "assumed"]:
        notes.append(
            f"Warning: no source tells the driver of {', '.join(assumed)}, so the newest is assumed, and an image may "
            "need more than the nodes have. Give it with --driver, or add nvidia-smi's CSV with another --from."
        )
    last = f"Wrote {taken.file.name}. Next: envbuild ci matrix" if taken.saved else "Nothing was written."
    typer.echo("\n" + "\n".join([*notes, last]))
