"""Installs an environment's sources as wheels: from the cache, or built with its locked toolchain."""

from __future__ import annotations

import json
import os
import re
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from packaging.version import Version

from envbuild import home
from envbuild.filelocks import exclusive
from envbuild.files import sha256_of
from envbuild.installers import msvc
from envbuild.installers.activation import activated, python_of
from envbuild.installers.build_log import build_failure, first_error
from envbuild.installers.built_wheels import Slot, read_by, slot_of
from envbuild.installers.failures import tool_failure
from envbuild.installers.files import fetched
from envbuild.installers.packages import PackageInstaller
from envbuild.matrix.load import load_matrix
from envbuild.plan.builds import PROGRAM, program_files
from envbuild.plan.recipe import Recipe
from envbuild.progress import Progress
from envbuild.project.lock import Compiled, Wheel
from envbuild.redaction import redact
from envbuild.render.builds import builds_listing
from envbuild.render.output import write_scratch
from envbuild.shipped import process
from envbuild.shipped.building.job import EXPECTS_GPU_CODE, NOTE
from envbuild.shipped.building.variables import INHERITED

SCRATCH = "scratch"

# As ninja and make count their steps, and as setuptools starts a module or a file.
_STEP = re.compile(r"\s*(\[ *\d+(?:/\d+|%)\])|\s*building '\S+' extension|\s*\S*(?:gcc|g\+\+|nvcc|cl\.exe)\"? .*[-/]c ")
_SOURCE = re.compile(r"([\w.+-]+\.(?:c|cc|cpp|cxx|cu))\b")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Give a folder for gigabytes that are linked from the caches. `prune` removes any that is left."""
    parent = home.cache_folder() / SCRATCH
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="", dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


def _left_out_of(wheel: Path) -> str:
    with zipfile.ZipFile(wheel) as archive:
        note = next(name for name in archive.namelist() if name.endswith(f".dist-info/{NOTE}"))
        return str(json.loads(archive.read(note))["left_out"])


def _needs_msvc(recipe: Recipe, compiled: Compiled) -> bool:
    return "DISTUTILS_USE_SDK" in compiled.variables and "CC" not in recipe.variables_by_build[compiled.name]


def _nvcc_of(recipe: Recipe, compiled: Compiled) -> Version | None:
    tools = recipe.environment.toolchain
    return ((tools and tools.cuda) or recipe.environment.cuda) if "CUDAARCHS" in compiled.variables else None


def require_msvc(recipe: Recipe, progress: Progress) -> None:
    """Raise if this Windows lacks a compiler that the recipe needs, before the gigabytes are downloaded."""
    for each in recipe.environment.compiled:
        if _needs_msvc(recipe, each) and not slot_of(recipe, each, progress).files:
            msvc.choose(load_matrix().building, each.name, _nvcc_of(recipe, each), msvc.toolsets())


class SourceBuilder:
    """Builds in a prefix that has all but the sources. The toolchain is installed only once something needs it."""

    def __init__(self, installer: PackageInstaller) -> None:
        self.installer, self.recipe, self.progress = installer, installer.recipe, installer.progress
        self._cleanup = ExitStack()

    def install(self, wheels: Sequence[Wheel]) -> None:
        """Install the git and local packages that are wheels already, and then each source."""
        by_name = {each.name: each for each in wheels}
        with self._cleanup:
            for each in (each for each in wheels if each.file.endswith(".whl")):
                self._install(each, self.recipe.archives[each.file])
            for compiled in self.recipe.environment.compiled:
                self._install(by_name[compiled.name], self._wheel(compiled))

    @contextmanager
    def variables(self, compiled: Compiled) -> Iterator[dict[str, str]]:
        """Give the variables with which the prefix's Python is as it would be in this build."""
        with self._cleanup:
            outcome = process.run(self._command("variables", compiled, {}), self._inherited(), self._root)
            if outcome.code:
                raise tool_failure("Setting up the compilers", outcome.output)
            yield json.loads(outcome.output.splitlines()[-1])

    def _install(self, locked: Wheel, path: Path) -> None:
        self.installer.install_wheels([replace(locked, file=path.name, sha256=sha256_of(path), url=path.as_uri())])

    def _wheel(self, compiled: Compiled) -> Path:
        slot = slot_of(self.recipe, compiled, self.progress)
        own = self.recipe.variables_by_build[compiled.name].keys() | compiled.variables.keys()
        ignored = [
            name for name in read_by(slot.source, compiled, os.environ.keys() - own) if not INHERITED.fullmatch(name)
        ]
        if ignored and os.name != "nt":
            self.progress.note(
                f"{compiled.name} is built without this shell's {', '.join(ignored)}. "
                f"To pass a variable on, put it under `build: {{{compiled.name}: {{env: ...}}}}` in envbuild.yaml."
            )
        with exclusive(home.lock_file(slot.folder.name), f"building {compiled.name}", self.progress):
            if files := slot.files:
                self.progress.note(f"{compiled.name} has been built before, so its wheel is taken from the cache.")
                return files[0]
            return self._build(compiled, slot)

    @cached_property
    def _root(self) -> Path:
        """The folder with the build program and the toolchain."""
        root, environment = self._cleanup.enter_context(scratch_folder()), self.recipe.environment
        write_scratch(root, program_files())
        if environment.toolchain:
            compilers = replace(environment, conda=environment.toolchain.conda, wheels=())
            recipe = replace(self.recipe, environment=compilers)
            self.progress.note("Getting the compilers, which stay out of the environment.")
            PackageInstaller(recipe, root / "toolchain", self.progress).install_conda_packages()
        return root

    def _command(self, action: str, compiled: Compiled, files: Mapping[str, str]) -> list[str]:
        """Put a build's requirements in place, and return the command that does something with it."""
        recipe, network, tools = self.recipe, self.recipe.network, self.recipe.environment.toolchain
        archives = [replace(each, url=network.mirrored(each.url or "")) for each in (tools.wheels if tools else ())]
        files = {**files, **{each.file: fetched(each, network, self.progress).as_uri() for each in archives}}
        listing = builds_listing(recipe.environment, recipe.variables_by_build, network, files)
        write_scratch(self._root, {"builds.json": listing})
        self.installer.install_wheels(compiled.requires, self._root / "work" / compiled.name / "tools")
        return [str(python_of(self.installer.prefix)), "-m", PROGRAM, action, compiled.name]

    def _inherited(self) -> dict[str, str]:
        network = self.recipe.network
        # A file that the build's Python wrote into the prefix would be in no package's list.
        quiet = {"PYTHONDONTWRITEBYTECODE": "1"} if self.installer.final else {}
        return activated(self.installer.prefix) | network.variables() | network.index_variables() | quiet

    def _build(self, compiled: Compiled, slot: Slot) -> Path:
        locked = next(each for each in self.recipe.environment.wheels if each.name == compiled.name)
        line = f"{slot.source.as_uri()} --hash=sha256:{sha256_of(slot.source)}"
        command, env = self._command("build", compiled, {locked.file: line}), self._inherited()
        if _needs_msvc(self.recipe, compiled):
            env = msvc.developer_variables(load_matrix().building, compiled.name, _nvcc_of(self.recipe, compiled), env)
        slot.begin()
        self.progress.note(f"The log of {compiled.name}'s build is {slot.log}")
        with slot.log.open("w", encoding="utf-8", buffering=1) as log, self.progress.step(f"Building {compiled}"):

            def show(line: str) -> None:
                log.write(f"{redact(line)}\n")
                if step := _STEP.match(line):
                    file = _SOURCE.search(line.partition(" -c ")[2] or line)
                    self.progress.detail(f"{step[1] or 'compiling'} {file[1]}" if file else line.strip()[:100])

            outcome = process.run(command, env, self._root, on_line=show)
        if outcome.code:
            raise build_failure(compiled.name, outcome.output, slot.log)
        wheel = next((self._root / "work" / compiled.name).glob("*.whl"))
        if left_out := _left_out_of(wheel):
            self.progress.note(f"Warning: {compiled.name} is built without {left_out}:\n{first_error(outcome.output)}")
        # Such a wheel fails, and the cause may pass, as a lack of memory does.
        return wheel if left_out and EXPECTS_GPU_CODE in compiled.variables else slot.keep(wheel)
