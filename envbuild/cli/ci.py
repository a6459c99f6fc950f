"""`ci matrix`, `ci bake` and `ci workflow`."""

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
)
from envbuild.cli.prove import ClusterFlags
from envbuild.errors import InputError, one_of
from envbuild.locking.groups import what_sharing_costs
from envbuild.project.values import matching, one_line
from envbuild.render.output import write_signed
from envbuild.steps import arguments
from envbuild.steps.fleet import image_plan
from envbuild.steps.pipelines import Provers, workflow_of, write_bake

_SYSTEMS = ("github", "gitlab")
# What pip takes for an address, a folder or a file. The pipelines have the same test, for the variable.
_NOT_BY_NAME = re.compile(r"/|\.whl$|\.tar\.gz$|^\.")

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
    if not _NOT_BY_NAME.search(_unexpanded(text)):
        raise ValueError(
            f"pip would ask an index for {text!r}, and there that name may be a stranger's. Give an address or a path, "
            "such as 'envbuild @ git+https://example.org/envbuild@COMMIT' or ./wheels/FILE.whl"
        )
    return text


def _unexpanded(text: str) -> str:
    # Both systems expand variables in any value.
    return matching(r"[^$]+", "free of $", one_line(text))


def _label(text: str) -> str:
    return matching(r"\w[\w.:+-]*", "a runner's label", text)


def _provers(gpu_runners: list[str] | None, cluster_runner: str | None, cluster: ClusterFlags) -> Provers:
    options = cluster.options()
    if bool(options) != bool(cluster_runner):
        cause = "--on and --cluster-runner go together: the runner is one that has kubectl or sbatch."
        raise InputError("bad-usage", cause, "Give both.")
    if options and options.runtime == "conda":
        raise InputError("bad-usage", "The pipeline builds images.", "Use --runtime pyxis or --runtime apptainer.")
    if options and gpu_runners:
        cause = "A --gpu-runner would move a target's tag even if its image fails on the cluster."
        raise InputError("bad-usage", cause, "Give either --gpu-runner or --on.")
    if options and any(each.startswith(("--token", "--password")) for each in options.arguments):
        cause = "--scheduler-arg holds credentials, and the pipeline is committed."
        raise InputError("bad-usage", cause, "Give the runner a kubeconfig file.")
    words = [arguments.checked(word.partition("=")[0], word, _unexpanded) for word in cluster.words()]
    runner = arguments.optional("--cluster-runner", cluster_runner, _label)
    return Provers(arguments.each("--gpu-runner", gpu_runners, _label), runner, words)


def workflow(
    system: Annotated[
        str, typer.Argument(metavar="github|gitlab", help="Which CI.", autocompletion=flags.offering(lambda: _SYSTEMS))
    ],
    cluster: ClusterFlags,
    cluster_runner: Annotated[
        str | None,
        typer.Option(metavar="LABEL", help="Add a job on this runner that proves the images with `ci prove --on`."),
    ] = None,
    gpu_runner: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="Add a job that proves the images on this GPU runner. Repeatable."),
    ] = None,
    install: Annotated[
        str | None,
        typer.Option(
            metavar="REQUIREMENT", help="The address or path that pip installs envbuild from. Default: this copy's."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Default: where that CI looks for it; - for stdout."),
    ] = None,
    registry: Registry = None,
    base_image: BaseImage = None,
    json: Json = False,
) -> None:
    """Write a pipeline that checks the lock, builds, tests and pushes every image, then proves and promotes it."""

    system = arguments.checked("ci workflow", system, lambda text: one_of(text, _SYSTEMS, "CI system"))
    provers = _provers(gpu_runner, cluster_runner, cluster)
    context = open_context(f"ci workflow {system}", ChoiceFlags(), HostFlags())
    requirement = arguments.optional("--install", install, _requirement)
    repository = arguments.repository(registry, context.project.spec)
    path, text = workflow_of(context, system, provers, requirement, repository, arguments.image_name(base_image))
    if str(output) == "-":
        views.print_json({"file": None, "text": text}) if json else typer.echo(text, nl=False)
        return
    write_signed(output or path, text)
    views.print_json({"file": str((output or path).absolute())}) if json else typer.echo(f"Wrote {output or path}")
