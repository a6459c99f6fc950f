"""Tests whether the code that `image.copy` has put into an image could start there."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from envbuild.importing.code import Code
from envbuild.plan.recipe import Recipe
from envbuild.render.image import WORKSPACE
from envbuild.shipped.smoke.runner import RunScript
from envbuild.shipped.smoke.types import Check, Limits, Report
from envbuild.steps.context import Context
from envbuild.steps.programs import ProgramsTest


def with_copied_code(report: Report, context: Context, recipe: Recipe, run: RunScript, limits: Limits) -> Report:
    """Return a report with checks for the script of `image.cmd`, and for those of `programs` that the image holds."""
    root, spec = context.project.root, context.project.spec
    if report.status == "failed" or not recipe.copies:
        return report
    programs = [*_scripts_in(recipe.image.cmd, root), *(name for name in spec.programs if name in recipe.copies)]
    programs = list(dict.fromkeys(programs))
    if absent := sorted(set(_not_copied(root, programs, recipe))):
        detail = f"the image's code needs {', '.join(absent)}, which image.copy leaves out"
        return Report("failed", report.device, (*report.checks, Check("image.copy", False, detail)))
    return ProgramsTest(context.matrix, root, programs, recipe.environment, spec.accept).added_to(report, run, limits)


def _scripts_in(command: Collection[str], root: Path) -> list[str]:
    """Return the project's Python files that a command names."""
    words = (word.removeprefix(f"{WORKSPACE}/") for word in re.findall(r"[\w./-]+\.py\b", " ".join(command)))
    names = map(posixpath.normpath, words)
    # After a `cd`, a path is no longer from the project's folder.
    moves = re.search(r"\bcd\s", " ".join(command))
    return [name for name in names if not (moves or name.startswith(("/", ".."))) and (root / name).is_file()]


def _not_copied(root: Path, programs: Collection[str], recipe: Recipe) -> Iterator[str]:
    code = Code(root)
    for program in programs:
        for path in {root / program, *code.files_needed_by(root / program)}:
            # A module of a local package is installed with that.
            in_package = any(path.resolve().is_relative_to(folder) for folder in recipe.folders.values())
            if code.name_of(path) not in recipe.copies and (path == root / program or not in_package):
                yield code.name_of(path)
