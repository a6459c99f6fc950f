"""`ci prove`."""

import functools
import signal
import sys
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from envbuild.cli import flags, views
from envbuild.cli.choose import open_context
from envbuild.cli.flags import BaseImage, ChoiceFlags, HostFlags, Json, Registry, Reports, SmokeFlags
from envbuild.cli.images import conclude
from envbuild.cli.targets import left_out_notes, parse_cards
from envbuild.errors import InputError, one_of
from envbuild.fleet.outcomes import FleetResult
from envbuild.fleet.reports import cleared_folder
from envbuild.fleet.schedulers import Runtime, Scheduler
from envbuild.project.values import matching, one_line
from envbuild.steps import arguments

if TYPE_CHECKING:
    from envbuild.fleet.proofs import ClusterResult
    from envbuild.steps.prove_cluster import ClusterOptions, WrittenJobs

_SCHEDULERS: tuple[Scheduler, ...] = get_args(Scheduler)
_RUNTIMES: tuple[Runtime, ...] = get_args(Runtime)
_START_TIMEOUT = 1800

_option = functools.partial(typer.Option, rich_help_panel="Cluster")


def _choice(words: Iterable[str], text: str) -> object:
    return _option(metavar="|".join(words), help=text, autocompletion=flags.offering(lambda: words))


@dataclass(frozen=True)
class ClusterFlags:
    """The flags that have a cluster's jobs do the proving."""

    on: Annotated[str | None, _choice(_SCHEDULERS, "Run the smoke test as this scheduler's jobs.")] = None
    runtime: Annotated[str | None, _choice(_RUNTIMES, "Slurm: how a job gets its environment.")] = None
    all_nodes: Annotated[bool, _option("--all-nodes", help="A job on every node, not on one of each kind.")] = False
    node: Annotated[list[str] | None, _option(metavar="PATTERN", help="Only these nodes. Repeatable.")] = None
    skip_node: Annotated[list[str] | None, _option(metavar="PATTERN", help="Not these nodes. Repeatable.")] = None
    gpus: Annotated[int, _option(metavar="N", min=1, help="GPUs for each job, or all of a node that has fewer.")] = 1
    start_timeout: Annotated[
        int, _option(metavar="SECONDS", min=1, help="Limit for a job to be scheduled and fetch its image.")
    ] = _START_TIMEOUT
    scheduler_arg: Annotated[
        list[str] | None,
        _option(metavar="--OPTION=VALUE", help="For kubectl or sbatch, such as --namespace=ml. Repeatable."),
    ] = None
    patch: Annotated[
        Path | None, _option(metavar="FILE", help="Kubernetes: merge this into each Job, as `kubectl patch` does.")
    ] = None
    card: Annotated[list[str] | None, _option(metavar="NAME=CARD", help="As for `ci targets`. Repeatable.")] = None
    sources: Annotated[
        list[Path] | None,
        _option("--from", metavar="FILE", help="nvidia-smi's CSV, for the nodes' drivers. Repeatable."),
    ] = None

    def words(self) -> list[str]:
        """Return those that were given, as the words of a command line."""
        words = []
        for field in (each for each in fields(self) if getattr(self, each.name) != each.default):
            flag = "--from" if field.name == "sources" else f"--{field.name.replace('_', '-')}"
            value = getattr(self, field.name)
            words += [flag if v is True else f"{flag}={v}" for v in (value if isinstance(value, list) else [value])]
        return words

    def options(self) -> "ClusterOptions | None":
        """Parse them, or return None if there is no --on."""
        if self.on is None:
            if given := self.words():
                cause = f"{given[0].partition('=')[0]} is for a cluster."
                raise InputError("bad-usage", cause, "Add --on kubernetes or --on slurm.")
            return None
        # Not at the top, as it loads docker.
        from envbuild.steps.prove_cluster import ClusterOptions

        scheduler = arguments.checked("--on", self.on, lambda text: one_of(text, _SCHEDULERS, "scheduler"))
        runtime = arguments.optional("--runtime", self.runtime, lambda text: one_of(text, _RUNTIMES, "runtime"))
        if scheduler == "slurm" and not runtime:
            fix = "Add --runtime pyxis or --runtime apptainer for the images, or --runtime conda for a shared prefix."
            raise InputError("bad-usage", "Slurm runs no image by itself.", fix)
        if misplaced := ("--patch" * bool(self.patch) if scheduler == "slurm" else "--runtime" * bool(runtime)):
            raise InputError("bad-usage", f"{misplaced} is not for --on {scheduler}.", "Drop it.")
        return ClusterOptions(
            scheduler,
            self.start_timeout,
            runtime,
            on_every_node=self.all_nodes,
            only=self.node or (),
            skipped=self.skip_node or (),
            gpus=self.gpus,
            cards=parse_cards(self.card),
            drivers_from=self.sources or (),
            arguments=arguments.each("--scheduler-arg", self.scheduler_arg, _long_option),
            patch=self.patch,
        )


def _long_option(text: str) -> str:
    return matching(r"--\w[\w-]*(=.*)?", "one long option with its value, such as --account=lab", one_line(text))


def prove(
    test: SmokeFlags,
    cluster: ClusterFlags,
    target: Annotated[
        list[str] | None, typer.Option("--target", metavar="NAME", help="Only this target. Repeatable.")
    ] = None,
    cpu: Annotated[bool, typer.Option("--cpu", help="Only the targets with no GPU.")] = False,
    promote: Annotated[
        bool, typer.Option("--promote", help="Move the tag REPOSITORY:TARGET of each target that passes.")
    ] = False,
    output: Annotated[
        Path | None,
        _option("--output", "-o", metavar="FOLDER", help="Write the manifests or scripts, and run nothing."),
    ] = None,
    registry: Registry = None,
    base_image: BaseImage = None,
    reports: Reports = None,
    json: Json = False,
) -> None:
    """Turn `unproven` into `passed`: on this machine's GPU, or with --on, on the nodes of a cluster."""
    # Not at the top, as they load docker.
    from envbuild.steps.prove import ProofOptions, prove_here
    from envbuild.steps.prove_cluster import prove_on_cluster, write_jobs

    on = cluster.options()
    if output and (not on or promote or reports or test.junit):
        fix = "Add --on, and leave out --promote, --reports and --junit."
        raise InputError("bad-usage", "--output writes a cluster's jobs, and runs nothing.", fix)
    context = open_context("ci prove", ChoiceFlags(), HostFlags())
    repository, base = arguments.repository(registry, context.project.spec), arguments.image_name(base_image)
    options = ProofOptions(repository, base, test.limits, target or (), cpu, promote, test.require_gpu)
    if on and output:
        _show_written(write_jobs(context, options, on, output), json)
        return
    folder = cleared_folder(reports, context.project.root)
    if test.junit:
        # An earlier run's must not pass for this one's.
        test.junit.unlink(missing_ok=True)
    if not on:
        outcomes, promotions = prove_here(context, options)
        conclude(FleetResult(outcomes, folder, require_gpu=True), test.junit, json, promotions)
        return
    # A connection to a login node that drops must remove the jobs too. Under nohup it stays ignored.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    _conclude(prove_on_cluster(context, options, on, folder), test.junit, json)


def _conclude(result: "ClusterResult", junit: Path | None, json: bool) -> None:
    from envbuild.fleet.proof_reports import HEADINGS, explanations, rows_of, write_proof_reports

    files = write_proof_reports(result, junit)
    if json:
        views.print_json(result.to_json())
        raise typer.Exit(result.exit_code)
    for title, story in explanations(result):
        typer.echo(f"\n{title}:\n{textwrap.indent(story, '  ')}")
    typer.echo()
    views.print_table([[each.upper() for each in HEADINGS], *rows_of(result)])
    notes = [
        *left_out_notes(result.left_out),
        *map(str, result.promotions),
        f"Wrote to {result.folder}: {', '.join(files)}",
    ]
    typer.echo("\n" + "\n".join(notes))
    raise typer.Exit(result.exit_code)


def _show_written(written: "WrittenJobs", json: bool) -> None:
    if json:
        views.print_json(written.to_json())
    else:
        for target in written.missing.targets:
            for proof in target.proofs:
                typer.echo(f"No job for {target.name}{f' on {proof.where}' * bool(proof.nodes)}: {proof.reason}")
        for note in left_out_notes(written.missing.left_out):
            typer.echo(note)
        typer.echo(f"Wrote to {written.folder}: {', '.join(written.files)}" if written.files else "There is no job.")
    raise typer.Exit(3 if written.missing.targets else 0)
