"""The commands that build and test: up, build and smoke."""

import os
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from envbuild.cli import flags, views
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
    NetworkMode,
    Offline,
    Registry,
    Reports,
    SmokeFlags,
)
from envbuild.compat.advice import command_line
from envbuild.errors import InputError
from envbuild.files import write_atomically
from envbuild.matrix.load import load_matrix
from envbuild.project.folder import Project
from envbuild.shipped.smoke.types import Report

if TYPE_CHECKING:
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
    archive: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Build from an archive of `envbuild pack`, offline.")
    ] = None,
    no_smoke: Annotated[bool, typer.Option("--no-smoke", help="Build without testing.")] = False,
    json: Json = False,
) -> None:
    """Detect the GPU, pick a build that fits, lock it, build it, and prove it by training in it."""
    from envbuild.backends.choice import BuildOptions
    from envbuild.steps import up as steps

    if no_smoke and test.require_gpu:
        raise InputError("bad-usage", "--require-gpu needs the smoke test.", "Drop --no-smoke.")
    options = BuildOptions(flags.backend_name(backend), flags.image_name(base_image), network, builder)
    if archive:
        from envbuild.steps.unpack import unpack

        options, locked, offline = unpack(archive, Path.cwd(), options, make_progress()), True, True
    context = open_context("up", choice, host, offline)
    reopen = partial(Project.open, Path.cwd(), choice.spec(), context.matrix)
    result = steps.up(context, steps.UpOptions(options, locked, None if no_smoke else test.limits, False, reopen))
    _show(result, json)
    _conclude(result.report, test)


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
    from envbuild.backends.choice import BuildOptions
    from envbuild.steps import up as steps

    options = BuildOptions(flags.backend_name(backend), flags.image_name(base_image), network, builder)
    named = registry not in (None, os.environ.get("ENVBUILD_REGISTRY"))
    if not every and (push or named or reports or test != SmokeFlags()):
        cause = "--push, --registry, --reports and the smoke test's flags go with --all."
        raise InputError("bad-usage", cause, "Add --all.")
    context = open_context("build --all" if every else "build", choice, host, offline)
    if not every:
        reopen = partial(Project.open, Path.cwd(), choice.spec(), context.matrix)
        result = steps.up(context, steps.UpOptions(options, locked, follow_lock=True, reopen_project=reopen))
        _show(result, json)
        _conclude(result.report, test)
        return
    from envbuild.cli.images import cleared, conclude
    from envbuild.steps.publish import Publisher

    repository = flags.repository(registry, context.project.spec)
    if options.backend == "conda":
        raise InputError("bad-usage", "--all builds images.", "Drop --backend conda.")
    if push and offline:
        raise InputError("bad-usage", "--push needs the network.", "Drop --offline.")
    if push and not repository:
        fix = "Pass --registry, or put `registry: registry.example.org/team/train` in envbuild.yaml."
        raise InputError("bad-usage", "--push needs a repository to push to.", fix)
    folder = cleared(reports, context.project.root)
    outcomes = Publisher(context, options, repository, test.limits, test.require_gpu).build_all(locked, push)
    conclude(outcomes, folder, test.junit, test.require_gpu, json)


def smoke(
    test: SmokeFlags,
    env: Annotated[
        str | None, typer.Option("--env", metavar="PYTHON", help="Test this interpreter, not the project's.")
    ] = None,
    cpu: Annotated[bool, typer.Option("--cpu", help="With --env: test on the CPU.")] = False,
    json: Json = False,
) -> None:
    """Compute and train in the environment, and check the numbers."""
    from envbuild.backends.built import Built
    from envbuild.smoke.prove import prove_interpreter
    from envbuild.steps.smoke import smoke_project

    progress = make_progress()
    if env is not None:
        report = prove_interpreter(load_matrix(), env, cpu, test.limits, progress)
    elif cpu:
        raise InputError("bad-usage", "--cpu goes with --env; a project is tested on the device it was built for.")
    else:
        report = smoke_project(Built.open(Path.cwd(), progress), test.limits, progress)
    if json:
        views.print_json(report.to_json())
    else:
        views.print_report(report)
    _conclude(report, test)


def _conclude(report: Report, test: SmokeFlags) -> None:
    if test.junit:
        from envbuild.shipped.smoke.junit import junit_xml

        write_atomically(test.junit, junit_xml({"envbuild smoke": report}, test.require_gpu))
    if report.status == "failed":
        raise typer.Exit(1)
    if test.require_gpu and report.device != "gpu":
        say("--require-gpu was given, and the test did not run on a GPU.")
        raise typer.Exit(1)


def _prefix_of(interpreter: str) -> Path:
    folder = Path(interpreter).parent
    return folder.parent if folder.name == "bin" else folder


def _show(result: "UpResult", json: bool) -> None:
    environment = result.environment
    state = result.state if result.report.status != "failed" else None
    if json:
        where = {
            "backend": result.backend,
            result.location_kind: state and state.location,
            "interpreter": state and state.interpreter,
            "fix": result.fix,
            "restored": list(result.restored),
            "findings": [asdict(finding) for finding in result.findings],
        }
        views.print_json(result.report.to_json() | views.environment_json(environment) | where)
        return
    why = views.why_row(result.host, result.findings)
    if result.reused_lock:
        why = ("Why", "it is in envbuild.lock and fits; `envbuild lock --upgrade` chooses afresh")
    reason = f" ({result.backend_reason})" if result.backend_reason else ""
    rows = [*views.choice_rows(result.host, environment.python, environment.builds), why]
    typer.echo()
    views.print_table([*rows, ("Back end", result.backend + reason), *views.finding_rows(result.findings)])
    typer.echo()
    views.print_report(result.report)
    typer.echo()
    if state is None:
        if result.state and result.state.status != "failed":
            typer.echo("The project's files and its earlier environment are as they were.")
        typer.echo(result.fix)
        return
    usage = [("Run a command", "envbuild run -- python train.py"), ("Open a shell", "envbuild shell")]
    if result.location_kind == "image":
        usage.append(("IDE or Jupyter", f"{state.interpreter} in the image {state.location}"))
    else:
        usage.append(("With conda", command_line(["conda", "activate", str(_prefix_of(state.interpreter))])))
        usage.append(("IDE or Jupyter", state.interpreter))
    views.print_table(usage)
