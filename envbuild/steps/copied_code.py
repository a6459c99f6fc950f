"""Tests whether an image's own command, and the code that `image.copy` has put into it, could start there."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from pathlib import Path

from envbuild.importing.code import Code
from envbuild.plan.command import Start, start_of
from envbuild.plan.recipe import Recipe
from envbuild.project.image import ImageSpec
from envbuild.render.image import WORKSPACE
from envbuild.shipped.smoke.runner import RunScript
from envbuild.shipped.smoke.types import Check, Limits, Report
from envbuild.steps.context import Context
from envbuild.steps.programs import ProgramsTest

_ABSENT = "envbuild-absent: "
# Run in the image. The shell knows its own commands, and which files it may execute.
_LOOK = """
import importlib.util, os, subprocess, sys
def absent(what):
    print({mark!a} + what)
    sys.exit()
folder, program, script, module = {start!a}
os.path.isdir(folder) or absent("there is no folder " + folder)
os.chdir(folder)
sys.path.insert(0, folder)
if subprocess.call(["bash", "-c", 'type -t -- "$0"', program], stdout=subprocess.DEVNULL):
    absent(program + (" is not executable" if os.path.exists(program) else " is not in the image"))
if script and not os.path.isfile(script):
    absent(script + " is not in the image")
if module and not importlib.util.find_spec(module.partition(".")[0]):
    absent("the module " + module + " is not in the image")
"""


def with_copied_code(report: Report, context: Context, recipe: Recipe, run: RunScript, limits: Limits) -> Report:
    """Return a report with checks for `image.cmd`, its script, and those of `programs` that the image holds."""
    root, spec = context.project.root, context.project.spec
    if report.status == "failed":
        return report
    start = start_of(recipe.image.cmd, WORKSPACE) if recipe.image.cmd != ImageSpec.cmd else None
    if start and (fault := _why_not_started(start, bool(recipe.copies), run, limits)):
        return _failed(report, "image.cmd", f"it cannot start: {fault}")
    if not recipe.copies:
        return report
    named = [name for name in start.files_under(WORKSPACE) if (root / name).is_file()] if start else []
    programs = list(dict.fromkeys([*named[:1], *(name for name in spec.programs if name in recipe.copies)]))
    if absent := sorted(set(_not_copied(root, programs, recipe))):
        return _failed(report, "image.copy", f"the image's code needs {', '.join(absent)}, which image.copy leaves out")
    return ProgramsTest(context.matrix, root, programs, recipe.environment, spec.accept).added_to(report, run, limits)


def _failed(report: Report, name: str, detail: str) -> Report:
    return Report("failed", report.device, (*report.checks, Check(name, False, detail)))


def _why_not_started(start: Start, has_its_code: bool, run: RunScript, limits: Limits) -> str | None:
    """Without `image.copy`, and outside the workspace, files may be mounted when the image runs."""

    def is_shipped(path: str) -> bool:
        return has_its_code and f"{start.path_of(path)}/".startswith(f"{WORKSPACE}/")

    folder = start.folder if is_shipped(".") else WORKSPACE
    program = start.program if "/" not in start.program or is_shipped(start.program) else "true"
    script = start.script if start.script and is_shipped(start.script) else None
    wanted = folder, program, script, start.module if is_shipped(".") else None
    output = run(_LOOK.format(mark=_ABSENT, start=wanted), False, limits.total).output
    return output.partition(_ABSENT)[2].strip() or None


def _not_copied(root: Path, programs: Collection[str], recipe: Recipe) -> Iterator[str]:
    code = Code(root)
    for program in programs:
        for path in {root / program, *code.files_needed_by(root / program)}:
            # A module of a local package is installed with that.
            in_package = any(path.resolve().is_relative_to(folder) for folder in recipe.folders.values())
            if code.name_of(path) not in recipe.copies and not in_package:
                yield code.name_of(path)
