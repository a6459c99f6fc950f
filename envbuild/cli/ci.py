"""`ci matrix`, `ci bake`, `ci workflow` and `ci prove`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from envbuild.backends.choice import BuildOptions
from envbuild.cli import flags, views
from envbuild.cli.choose import open_context
from envbuild.cli.flags import (
    BaseImage,
    Builder,
    ChoiceFlags,
    HostFlags,
    Json,
    Locked,
    NetworkMode,
    Registry,
    Reports,
    SmokeFlags,
)
from envbuild.cli.images import conclude
from envbuild.errors import one_of
from envbuild.fleet.outcomes import FleetResult
from envbuild.fleet.reports import cleared_folder
from envbuild.locking.groups import what_sharing_costs
from envbuild.project.values import matching, one_line
from envbuild.render.output import write_signed
from envbuild.steps import arguments
from envbuild.steps.fleet import image_plan
from envbuild.steps.pipelines import workflow_of, write_bake

_SYSTEMS = ("github", "gitlab")

Target = Annotated[str | None, typer.Option("--target", metavar="NAME", help="Only the image for this target.")]


def matrix(
    choice: ChoiceFlags,
    target: Target = None,
    registry: Registry = None,
    base_image: BaseImage = None,
    locked: Locked = False,
    json: Json = False,
) -> None:
    """Show the fewest images that serve all targets, and why. Offline; its JSON is a GitHub Actions matrix."""

    context = open_context("ci matrix", choice, HostFlags(target=target))
    repository = arguments.repository(registry, context.project.spec)
    plan = image_plan(context, repository, arguments.image_name(base_image), locked)
    if json:
        views.print_json(plan.to_json())
        return
    images = [image for image, _ in plan.images]
    count = sum(len(image.environment.hosts) for image in images)
    typer.echo(f"{len(images)} image{'s' * (len(images) > 1)} for {count} target{'s' * (count > 1)}")
    for image, why in plan.images:
        typer.echo(f"\n{image.reference or image.tag}")
        rows = [
            *(("Holds", views.build_text(build)) for build in image.environment.builds),
            *(("Serves", f"{name}: {host}") for name, host in image.environment.hosts.items()),
            *(("Why", line) for line in why),
        ]
        views.print_table(rows, "  ")
    for line in what_sharing_costs(context, [image.environment for image in images]):
        typer.echo(f"\n{line}")


def bake(
    choice: ChoiceFlags,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FOLDER", help="Default: envbuild-bake.")
    ] = None,
    registry: Registry = None,
    base_image: BaseImage = None,
    network: NetworkMode = None,
    builder: Builder = None,
    locked: Locked = False,
    json: Json = False,
) -> None:
    """Write a `docker buildx bake` file with a context for each image, and with a cache in the registry."""

    context = open_context("ci bake", choice, HostFlags())
    repository = arguments.repository(registry, context.project.spec)
    options = BuildOptions("docker", arguments.image_name(base_image), network, builder)
    baked = write_bake(context, output, repository, options, locked)
    if json:
        views.print_json(baked.to_json())
        return
    typer.echo(f"Wrote {baked.file} for {', '.join(image.name for image in baked.images)}.")
    typer.echo(f"In that folder, run: {baked.command}")
    typer.echo("That tests nothing; `envbuild build --all` tests what it has pushed.")


def _requirement(text: str) -> str:
    if re.search(r"https?://[^/]*@", text):
        raise ValueError("it holds credentials, and the pipeline is committed. Use the CI variable ENVBUILD_PACKAGE")
    # Both systems expand variables in any value.
    return matching(r"[^$]+", "free of $", one_line(text))


def workflow(
    system: Annotated[
        str, typer.Argument(metavar="github|gitlab", help="Which CI.", autocompletion=flags.offering(lambda: _SYSTEMS))
    ],
    gpu_runner: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="Add a job that proves the images on this GPU runner. Repeatable."),
    ] = None,
    install: Annotated[
        str | None,
        typer.Option(metavar="REQUIREMENT", help="What pip installs envbuild from. Default: where this copy is from."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Default: where that CI looks for it; - for stdout."),
    ] = None,
    registry: Registry = None,
    base_image: BaseImage = None,
    json: Json = False,
) -> None:
    """Write a pipeline that checks the lock, then builds, tests and pushes every image."""

    system = arguments.checked("ci workflow", system, lambda text: one_of(text, _SYSTEMS, "CI system"))
    runners = arguments.each(
        "--gpu-runner", gpu_runner, lambda text: matching(r"\w[\w.:+-]*", "a runner's label", text)
    )
    context = open_context(f"ci workflow {system}", ChoiceFlags(), HostFlags())
    requirement = arguments.optional("--install", install, _requirement)
    repository = arguments.repository(registry, context.project.spec)
    path, text = workflow_of(context, system, runners, requirement, repository, arguments.image_name(base_image))
    if str(output) == "-":
        views.print_json({"file": None, "text": text}) if json else typer.echo(text, nl=False)
        return
    write_signed(output or path, text)
    views.print_json({"file": str((output or path).absolute())}) if json else typer.echo(f"Wrote {output or path}")


def prove(
    test: SmokeFlags,
    target: Target = None,
    registry: Registry = None,
    base_image: BaseImage = None,
    reports: Reports = None,
    json: Json = False,
) -> None:
    """On a machine with a target's GPU: pull the images for it, and turn `unproven` into `passed`."""
    # Not at the top, as it loads docker.
    from envbuild.steps.publish import Publisher

    context = open_context("ci prove", ChoiceFlags(), HostFlags(target=target))
    options = BuildOptions("docker", arguments.image_name(base_image))
    folder = cleared_folder(reports, context.project.root)
    outcomes = Publisher(context, options, arguments.repository(registry, context.project.spec), test.limits).prove()
    conclude(FleetResult(outcomes, folder, require_gpu=True), test.junit, json)
