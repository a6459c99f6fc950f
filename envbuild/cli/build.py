"""The commands that build and test: up, build and smoke."""

from pathlib import Path
from typing import Annotated

import typer

from envbuild import api
from envbuild.backends.choice import BuildOptions
from envbuild.cli import views
from envbuild.cli.changes import print_changes
from envbuild.cli.choose import open_context
from envbuild.cli.display import make_progress, say
from envbuild.cli.flags import (
    BackendName,
    BaseImage,
    Builder,
    ChoiceFlags,
    HostFlags,
    Json,
    Locked,
    Nearest,
    NetworkMode,
    Offline,
    Registry,
    Reports,
    SmokeFlags,
    UpgradePackage,
)
from envbuild.compat.advice import command_line
from envbuild.steps import arguments
from envbuild.steps import up as steps
from envbuild.steps.smoke import SmokeResult
from envbuild.steps.up import UpResult


def up(
    choice: ChoiceFlags,
    host: HostFlags,
    test: SmokeFlags,
    backend: BackendName = None,
    base_image: BaseImage = None,
    network: NetworkMode = None,
    builder: Builder = None,
    locked: Locked = False,
    offline: Offline = False,
    nearest: Nearest = False,
    upgrade_package: UpgradePackage = None,
    archive: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Build from an archive of `envbuild pack`, offline.")
    ] = None,
    no_smoke: Annotated[bool, typer.Option("--no-smoke", help="Build without testing.")] = False,
    json: Json = False,
) -> None:
    """Detect the GPU, pick a build that fits, lock it, build it, and prove it by training in it."""
    result = api.Project(progress=make_progress()).up(
        **vars(choice),
        **vars(host),
        **vars(test),
        backend=backend,
        base_image=base_image,
        network=network,
        builder=builder,
        locked=locked,
        offline=offline,
        nearest=nearest,
        upgrade_package=upgrade_package,
        archive=archive,
        no_smoke=no_smoke,
    )
    _show(result, json)
    conclude(result)


def build(
    choice: ChoiceFlags,
    host: HostFlags,
    test: SmokeFlags,
    every: Annotated[bool, typer.Option("--all", help="Build, check and test the image of every target.")] = False,
    push: Annotated[bool, typer.Option("--push", help="With --all: push each image that has passed.")] = False,
    registry: Registry = None,
    reports: Reports = None,
    backend: BackendName = None,
    base_image: BaseImage = None,
    network: NetworkMode = None,
    builder: Builder = None,
    locked: Locked = False,
    offline: Offline = False,
    json: Json = False,
) -> None:
    """Build the locked environment, without testing it. With --all: build, test and push all targets' images."""

    options = BuildOptions(arguments.backend_name(backend), arguments.image_name(base_image), network, builder)
    if not every:
        arguments.refuse_flags_of_build_all(push, registry, reports, test)
    context = open_context("build --all" if every else "build", choice, host, offline)
    if not every:
        result = steps.up(context, steps.UpOptions(options, locked, follow_lock=True))
        _show(result, json)
        conclude(result)
        return
    # Not at the top, as they load docker and the writers of reports.
    from envbuild.cli.images import conclude as conclude_all
    from envbuild.fleet.outcomes import FleetResult
    from envbuild.fleet.reports import cleared_folder
    from envbuild.steps.publish import Publisher, refuse_bad_flags

    repository = arguments.repository(registry, context.project.spec)
    refuse_bad_flags(context, options, repository, push)
    folder = cleared_folder(reports, context.project.root)
    outcomes = Publisher(context, options, repository, test.limits, test.require_gpu).build_all(locked, push)
    conclude_all(FleetResult(outcomes, folder, test.require_gpu), test.junit, json)


def smoke(
    test: SmokeFlags,
    env: Annotated[
        str | None, typer.Option("--env", metavar="PYTHON", help="Test this interpreter, not the project's.")
    ] = None,
    cpu: Annotated[bool, typer.Option("--cpu", help="With --env: test on the CPU.")] = False,
    json: Json = False,
) -> None:
    """Compute and train in the environment, and check the numbers."""
    result = api.Project(progress=make_progress()).smoke(**vars(test), env=env, cpu=cpu)
    if json:
        views.print_json(result.to_json())
    else:
        views.print_table(_worth_a_row(result))
        views.print_report(result.report)
    conclude(result)


def _worth_a_row(result: SmokeResult) -> list[tuple[str, str]]:
    """Return rows for the findings other than errors and busy cards, which are shown among the checks."""
    return views.finding_rows(each for each in result.judgement.findings if each.severity != "error")


def conclude(result: SmokeResult) -> None:
    """Exit with the code that a result calls for."""
    if result.status != "failed" and not result.succeeded:
        say("--require-gpu was given, and the test did not run on a GPU.")
    raise typer.Exit(int(not result.succeeded))


def _prefix_of(interpreter: str) -> Path:
    folder = Path(interpreter).parent
    return folder.parent if folder.name == "bin" else folder


def show_outcome(result: UpResult) -> None:
    """Show what was chosen, which packages have changed and how the test went, and after a failure what to do."""
    environment = result.environment
    reason = f" ({result.backend_reason})" if result.backend_reason else ""
    rows = [*views.choice_rows(result.host, environment.python, environment.builds), *views.why_rows(result.why)]
    typer.echo()
    views.print_table([*rows, ("Back end", result.backend + reason), *_worth_a_row(result)])
    typer.echo()
    if result.changes:
        print_changes(result.changes)
        typer.echo()
    views.print_report(result.report)
    if result.status == "failed":
        typer.echo()
        if result.saved:
            typer.echo("The project had no lock, so the one that has failed is kept, for you to look into.")
        elif result.state and result.state.status != "failed":
            typer.echo("The project's files and its earlier environment are as they were.")
        else:
            typer.echo("The project's files are as they were.")
        typer.echo(result.fix)


def _show(result: UpResult, json: bool) -> None:
    if json:
        views.print_json(result.to_json())
        return
    show_outcome(result)
    state = result.state
    if state is None or result.status == "failed":
        return
    typer.echo()
    example = command_line(["envbuild", "run", "--", "python", next(iter(result.programs), "train.py")])
    usage = [("Run a command", example), ("Open a shell", "envbuild shell")]
    usage.append(("Jupyter", "envbuild kernel"))
    if result.location_kind == "image":
        usage.append(("IDE", f"{state.interpreter} in the image {state.location}"))
    else:
        usage.append(("With conda", command_line(["conda", "activate", str(_prefix_of(state.interpreter))])))
        usage.append(("IDE", state.interpreter))
    views.print_table(usage)
