"""Fills a prefix on this machine from the shared caches. The conda back end and the assembly of images do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from envbuild.installers.activation import activated, python_of
from envbuild.installers.built_wheels import slot_of
from envbuild.installers.failures import tool_failure
from envbuild.installers.files import packed
from envbuild.installers.packages import PackageInstaller, scratch
from envbuild.installers.sources import SourceBuilder
from envbuild.installers.uv import uv_variables
from envbuild.plan import editable
from envbuild.plan.recipe import Recipe
from envbuild.plan.scripts import installer_source, post_install_script
from envbuild.plan.steps import Step, install_plan
from envbuild.progress import Progress
from envbuild.project.lock import Wheel
from envbuild.render.image import workspace_folders
from envbuild.render.output import write_scratch
from envbuild.render.text import source_files
from envbuild.shipped import process
from envbuild.shipped.smoke.runner import run_script


def fill_prefix(recipe: Recipe, prefix: Path, progress: Progress) -> None:
    """Install the recipe's environment into a folder that does not exist yet, following its install plan."""
    installer = Installer(recipe, prefix, progress)
    for step in install_plan(recipe.environment):
        installer.carry_out(step)


@dataclass(frozen=True)
class Installer(PackageInstaller):
    """Does the steps of an install plan in one prefix."""

    def carry_out(self, step: Step) -> None:
        """Do one step of the install plan. Those before it must have been done."""
        match step.name:
            case "conda":
                self.install_conda_packages()
            case "framework" | "packages":
                self.install_wheels(step.wheels)
            case "post-install":
                self._post_install()
            case "sources" if self.recipe.environment.locks_its_builds:
                SourceBuilder(self).install(step.wheels)
            case "sources":
                self._build_unlocked(step.wheels)
            case "editable":
                self._link(step.wheels)

    def _variables(self) -> dict[str, str]:
        return activated(self.prefix) | ({"PYTHONDONTWRITEBYTECODE": "1"} if self.final else {})

    def _post_install(self) -> None:
        # An image has its variables from the engine.
        variables = {} if self.final else self.recipe.variables
        script = post_install_script(self.recipe.environment, variables, activation=not self.final)
        outcome = run_script(python_of(self.prefix), script, False, 600, self._variables())
        if outcome.code:
            raise tool_failure("The post-install script", outcome.output)

    def _link(self, wheels: Sequence[Wheel]) -> None:
        """An image also gets a copy of each folder, and so does a prefix on a machine that lacks the folder."""
        recipe, environment = self.recipe, self.recipe.environment
        folders = workspace_folders(environment) if self.final else {n: str(f) for n, f in recipe.folders.items()}
        copies = {w.name: str(recipe.archives[w.file]) for w in wheels if self.final or w.name not in folders}
        builds = (each for each in environment.compiled if each.name in {wheel.name for wheel in wheels})
        built_from = {each.name: str(slot_of(recipe, each, self.progress).built_from) for each in builds}
        with scratch() as folder:
            listing = editable.listing(environment, folders, copies, built_from)
            write_scratch(folder, {"editable.json": listing, **editable.program_files()})
            outcome = process.run([str(python_of(self.prefix)), "-m", editable.PROGRAM], self._variables(), folder)
        if outcome.code:
            raise tool_failure("Linking the editable packages", outcome.output)

    def _build_unlocked(self, wheels: Sequence[Wheel]) -> None:
        """For a lock that names no toolchain: the machine's compilers and the newest build tools are used."""
        recipe = self.recipe
        cached = {each.file: path for each in wheels if not each.origin and (path := packed(each))}
        files = source_files(recipe.environment, {**cached, **recipe.archives}, bool(recipe.network.extra_indexes))
        names = ", ".join(wheel.name for wheel in wheels)
        pages = recipe.environment.pages + self.packed_tools()
        env = uv_variables(recipe.network, pages, self._variables() | dict(recipe.variables))
        with scratch() as folder, self.progress.step(f"Building {names}"):
            write_scratch(folder, files | {"source_packages.py": installer_source("source_packages")})
            command = [str(python_of(self.prefix)), "source_packages.py", find_uv_bin(), "sources.txt"]
            outcome = process.run(command, env, folder)
            if outcome.code:
                raise tool_failure(f"Building {names}", outcome.output)
