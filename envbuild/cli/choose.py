"""The commands that choose: detect, resolve, lock, render and pack."""

from pathlib import Path
from typing import Annotated

import typer

from envbuild import api
from envbuild.cli import flags, views
from envbuild.cli.changes import print_changes
from envbuild.cli.display import make_progress
from envbuild.cli.flags import BackendName, BaseImage, ChoiceFlags, HostFlags, Json, Locked, Offline
from envbuild.compat.advice import command_line
from envbuild.errors import one_of
from envbuild.steps import arguments
from envbuild.steps.context import Context
from envbuild.steps.context import open_context as open_project
from envbuild.steps.resolve import UnresolvedError

_RENDERED = {
    "docker": "The commands that build it stand at the top of Dockerfile.",
    "conda": "The commands that build it stand at the top of environment.yml.",
    "compose": "The commands that run it stand at the top of compose.yaml.",
    "devcontainer": "Your editor now offers to reopen the project in a container.",
    "apptainer": "The commands that build it stand at the top of envbuild.def.",
    "pylock": "The commands that install it stand at the top of pylock.toml.",
}


def open_context(command: str, choice: ChoiceFlags, host: HostFlags, offline: bool = False) -> Context:
    """Open the project that this folder is in, for a command whose progress is shown."""
    return open_project(command, Path.cwd(), choice, host, make_progress(), offline)


def detect(json: Json = False) -> None:
    """Describe this machine: its system, driver and GPUs."""
    host = api.detect()
    if json:
        views.print_json(host.to_json())
        return
    views.print_host(host)
    for note in host.notes:
        make_progress().note(note)


def resolve(
    choice: ChoiceFlags,
    host: HostFlags,
    explain: Annotated[bool, typer.Option("--explain", help="Show the builds that lost, and why.")] = False,
    json: Json = False,
) -> None:
    """Pick the framework build, CUDA, cuDNN and Python. Works offline and writes nothing."""
    try:
        resolution = api.resolve(**vars(choice), **vars(host), explain=explain, progress=make_progress())
    except UnresolvedError as error:
        if explain and not json:
            views.print_rejections(error.rejected)
        raise
    if json:
        views.print_json(resolution.to_json())
        return
    views.print_resolution(resolution)
    if resolution.rejected is not None:
        views.print_rejections(resolution.rejected)


def lock(
    choice: ChoiceFlags,
    host: HostFlags,
    upgrade: Annotated[bool, typer.Option("--upgrade", help="Choose everything afresh.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Write nothing; exit with 1 if the lock is stale.")] = False,
    nearest: flags.Nearest = False,
    upgrade_package: flags.UpgradePackage = None,
    backend: BackendName = None,
    offline: Offline = False,
    json: Json = False,
) -> None:
    """Write envbuild.lock: every package with its sha256. A lock that still fits is kept."""
    project = api.Project(progress=make_progress())
    locked = project.lock(
        **vars(choice),
        **vars(host),
        upgrade=upgrade,
        check=check,
        nearest=nearest,
        upgrade_package=upgrade_package,
        backend=backend,
        offline=offline,
    )
    if json:
        views.print_json(locked.to_json())
        return
    for env in locked.environments:
        typer.echo(f"{env}: {len(env.conda)} conda packages and {len(env.wheels)} wheels")
        views.print_table([("for", f"{name}:", str(each)) for name, each in env.hosts.items()], "  ")
        if env.sources:
            built = "; ".join(map(str, env.compiled)) or ", ".join(each.name for each in env.sources)
            typer.echo(f"  built from source{f', with {env.toolchain}' if env.toolchain else ''}: {built}")
    print_changes(locked.changes, len(locked.environments) > 1)


def render(
    kind: Annotated[
        str,
        typer.Argument(
            metavar="KIND",
            help=f"Which files to write: {', '.join(_RENDERED)}.",
            autocompletion=flags.offering(lambda: _RENDERED),
        ),
    ],
    choice: ChoiceFlags,
    host: HostFlags,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FOLDER", help="Default: envbuild-KIND, or .devcontainer."),
    ] = None,
    base_image: BaseImage = None,
    locked: Locked = False,
    json: Json = False,
) -> None:
    """Write files that work without envbuild: for Docker, conda, Compose, a dev container, Apptainer or uv."""
    # Not at the top, or `resolve` would load the back ends and the installers.
    from envbuild.steps.render import render as render_files

    kind = arguments.checked("render", kind, lambda text: one_of(text, _RENDERED, "kind"))
    context = open_context(f"render {kind}", choice, host)
    rendered = render_files(context, kind, output, arguments.image_name(base_image), locked)
    if json:
        views.print_json(rendered.to_json())
        return
    names = dict.fromkeys("".join(name.partition("/")[:2]) for name in rendered.files)
    typer.echo(f"{rendered.environment}\nWrote to {rendered.folder}: {', '.join(names)}\n{_RENDERED[kind]}")
    if rendered.omissions:
        typer.echo("\n  ".join(["It cannot carry:", *rendered.omissions]))
        typer.echo("`envbuild render conda` and `envbuild render docker` carry more.")


def pack(
    choice: ChoiceFlags,
    host: HostFlags,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: PROJECT.envbuild.zip.")
    ] = None,
    backend: Annotated[
        str | None, typer.Option("--backend", metavar="docker|conda", help="With docker, the base image goes in too.")
    ] = None,
    base_image: BaseImage = None,
    network: flags.NetworkMode = None,
    locked: Locked = False,
    json: Json = False,
) -> None:
    """Put the lock and every file that it names in one archive, for `up --from` where there is no network."""
    from envbuild.backends.choice import BuildOptions
    from envbuild.steps.pack import pack as write_archive

    context = open_context("pack", choice, host)
    options = BuildOptions(arguments.backend_name(backend), arguments.image_name(base_image), network).remembering(None)
    packed = write_archive(context, output, options, locked)
    if json:
        views.print_json(packed.to_json())
        return
    typer.echo("\n".join(map(str, packed.environments)))
    command = command_line(["envbuild", "up", "--from", packed.path.name])
    typer.echo(f"Wrote {packed.path} ({packed.size >> 20:,} MiB). On the other machine: {command}")
