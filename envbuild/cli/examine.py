"""The commands that judge what someone else has chosen: check and inspect."""

from pathlib import Path
from typing import Annotated, Any

import typer

from envbuild import api
from envbuild.binaries import Package
from envbuild.cli import views
from envbuild.cli.display import make_progress
from envbuild.cli.flags import ChoiceFlags, HostFlags, Json
from envbuild.steps.check import ReleaseCheck
from envbuild.steps.check_dockerfile import DockerfileCheck
from envbuild.steps.check_image import ImageCheck


def check(
    choice: ChoiceFlags,
    host: HostFlags,
    cudnn: Annotated[str | None, typer.Option(metavar="VERSION", help="The cuDNN in use. Default: its own.")] = None,
    image: Annotated[
        str | None, typer.Option("--image", metavar="IMAGE", help="Judge any image, here or in its registry.")
    ] = None,
    env: Annotated[
        str | None, typer.Option("--env", metavar="PATH", help="With --image, the Python or the prefix in it to judge.")
    ] = None,
    dockerfile: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Judge a Dockerfile, by its base image and its install lines.")
    ] = None,
    build_arg: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="With --dockerfile, an ARG's value. Repeatable.")
    ] = None,
    stage: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --dockerfile, the stage to judge. Default: the last.")
    ] = None,
    context: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="With --dockerfile, the folder that it copies files from.")
    ] = None,
    json: Json = False,
) -> None:
    """Judge one release, such as paddle==2.5.1 --cuda 11.2, an image or a Dockerfile. With none, judge the lock."""

    result = api.check(
        **vars(choice),
        **vars(host),
        cudnn=cudnn,
        image=image,
        env=env,
        dockerfile=dockerfile,
        build_arg=build_arg,
        stage=stage,
        context=context,
        progress=make_progress(),
    )
    rows = [("For", f"{name}: {machine}: {each.verdict}") for name, (machine, each) in result.targets.items()]
    if isinstance(result, ReleaseCheck):
        rows = [
            *(rows or [("For", str(result.host))]),
            *([("Build", views.build_text(result.build))] if result.build else []),
        ]
    elif isinstance(result, ImageCheck):
        rows = [*(rows or [("For", str(result.host))]), *_image_rows(result)]
    elif isinstance(result, DockerfileCheck):
        rows = [
            *(rows or [("For", str(result.host))]),
            ("Read", ", ".join(map(_from_here, result.files))),
            ("Base", result.base),
            *(("Judged as", views.build_text(each)) for each in result.builds),
        ]
    if json:
        views.print_json(result.to_json())
    else:
        views.print_table([*rows, *views.verdict_rows(result)])
    raise typer.Exit(int(result.verdict != "ok"))


def _image_rows(result: ImageCheck) -> list[tuple[str, str]]:
    if not result.environment:
        return []
    rows = [("Python", f"{result.environment.python}, {result.interpreter}")] if result.interpreter else []
    # The files do not tell where a build is from.
    return rows + [("Image", views.build_text(each, result.is_envbuilds)) for each in result.environment.builds]


def _from_here(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def inspect(
    path: Annotated[Path, typer.Argument(help="A wheel, a library, or a folder such as an environment.")],
    host: HostFlags,
    json: Json = False,
) -> None:
    """Read the GPU code in a wheel, a library or a folder, without running it. With host flags, judge it."""
    found = api.inspect(path, **vars(host), progress=make_progress())
    if json:
        views.print_json(found.to_json())
    else:
        for package in sorted(found.packages, key=lambda package: package is not found.leading):
            _print_package(package, path, detailed=package is found.leading)
        if found.result:
            views.print_table([("For", str(found.host)), *views.verdict_rows(found.result)])
    raise typer.Exit(int(found.verdict not in (None, "ok")))


def _code_text(code: Any) -> tuple[str, str]:
    ptx = " ".join(map(str, code.ptx)) + (f" (ISA {code.ptx_isa})" if code.ptx and code.ptx_isa else "")
    return " ".join(map(str, code.machine)) or "none", ptx or "none"


def _print_package(package: Package, path: Path, detailed: bool) -> None:
    typer.echo(f"{package.name} {package.version or ''}".strip() if package.name else str(path))
    rows = list(zip(("Machine code", "PTX"), _code_text(package.coverage), strict=True))
    if detailed:
        rows += [("Needs", ", ".join(package.needed) or "nothing")]
        private = f", and its private {', '.join(package.glibc_private)}" if package.glibc_private else ""
        rows += [("glibc", f"{package.glibc} or later{private}")] if package.glibc else []
    views.print_table(rows, "  ")
    for library in package.libraries if detailed else ():
        if library.groups:
            typer.echo(f"\n  {library.path}{' (decides)' if library is package.main else ''}")
            shown = [(str(g.modules), "own" if g.own else "linked", *_code_text(g)) for g in library.groups[:6]]
            views.print_table([("MODULES", "KIND", "MACHINE CODE", "PTX"), *shown], "    ")
            if len(library.groups) > len(shown):
                typer.echo(f"    and {len(library.groups) - len(shown)} more groups, which --json lists")
    typer.echo()
