"""A real conda prefix, made with rattler and uv: no conda, no Docker and no root."""

from __future__ import annotations

import os
import re
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from envbuild import home, process
from envbuild.backends.activation import activated, python_of
from envbuild.backends.base import Command, Recipe, digest
from envbuild.backends.state import exclusive
from envbuild.binaries import Library, inspect_path
from envbuild.errors import CommandNotFoundError, InputError, NoBuildError
from envbuild.host.system import this_system
from envbuild.installers.failures import tool_failure
from envbuild.process import Outcome
from envbuild.progress import Progress
from envbuild.project.lock import Environment
from envbuild.smoke.interpreter import run_script

# Written last, so a prefix without it is one whose build was cut short.
_COMPLETE = ".envbuild-complete"


class CondaBackend:
    """Each lock gets a prefix of its own, so a failed build cannot harm the one in use."""

    name = "conda"

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.link = folder / "env"

    def check_fit(self, environment: Environment) -> None:
        here = this_system()
        if environment.platform != here.platform:
            raise InputError(
                "wrong-platform",
                f"The environment is for {environment.platform}, and this machine is {here.platform}.",
                "Here, use `envbuild lock` and `envbuild render conda`; build it on that machine.",
            )
        if environment.glibc and (here.glibc is None or here.glibc < environment.glibc):
            other = f", or lock for this machine with --glibc {here.glibc}" if here.glibc else ""
            raise NoBuildError(
                "glibc-too-old",
                f"The environment needs glibc {environment.glibc}, and this machine has {here.glibc or 'none'}.",
                f"Use --backend docker{other}.",
            )

    def location_of(self, recipe: Recipe) -> str:
        from envbuild.render.text import post_install_script, source_files

        content = replace(recipe.environment, name="", hosts={})
        sources = source_files(content, recipe.archives, False).get("sources.txt")
        name = digest(content, post_install_script(content, dict(sorted(recipe.variables.items()))), sources)
        return str(self.folder / f"env-{name}")

    def exists(self, location: str) -> bool:
        return Path(location, _COMPLETE).exists() and python_of(Path(location)).exists()

    def build(self, recipe: Recipe, location: str, progress: Progress) -> None:
        from envbuild.render.text import post_install_script

        prefix = Path(location)
        self.remove(location)
        try:
            _install_conda(recipe, prefix, progress)
            _install_wheels(recipe, prefix, progress)
            script = post_install_script(recipe.environment, recipe.variables)
            outcome = self.run_script(location, script, False, 300)
            if outcome.code:
                raise tool_failure("The post-install script", outcome.output)
            _install_sources(recipe, prefix, progress)
            (prefix / _COMPLETE).touch()
        except BaseException:
            with suppress(OSError):
                self.remove(location)
            raise

    def adopt(self, location: str) -> str:
        prefix = Path(location)
        try:
            _point(self.link, prefix)
            stable = self.link
        except OSError:
            # Some file systems have no links. The path then changes with the lock.
            stable = prefix
        for other in self.folder.glob("env-*"):
            if other != prefix:
                # Windows cannot delete a prefix that is in use; the next `up` or `down` will.
                with suppress(OSError):
                    self.remove(str(other))
        return str(python_of(stable))

    def run_script(self, location: str, source: str, with_gpus: bool, timeout: float) -> Outcome:
        prefix = Path(location)
        return run_script(python_of(prefix), source, with_gpus, timeout, activated(prefix))

    def read_library(self, location: str, path: str) -> Library | None:
        return next(iter(inspect_path(Path(path))[0].libraries), None)

    def run(self, location: str, command: Command) -> int:
        if command.volumes or command.ports:
            raise InputError(
                "bad-usage",
                "--volume and --publish are for Docker; a conda environment sees every folder and port already.",
                "Leave them out.",
            )
        env = activated(Path(location)) | dict(command.variables)
        program = shutil.which(command.arguments[0], path=env["PATH"])
        if program is None:
            raise CommandNotFoundError("command-not-found", f"There is no command '{command.arguments[0]}'.")
        if os.name != "nt":
            # Python ignores SIGPIPE, and the command would inherit that.
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            os.execve(program, [program, *command.arguments[1:]], env)
        # Ctrl-C reaches the command too, and it decides what to do.
        signal.signal(signal.SIGINT, lambda *_: None)
        return subprocess.call([program, *command.arguments[1:]], env=env)

    def remove(self, location: str) -> None:
        prefix = Path(location)
        if prefix.parent == self.folder and prefix.exists():
            (prefix / _COMPLETE).unlink(missing_ok=True)
            shutil.rmtree(prefix, onerror=_remove_read_only)

    def remove_all(self) -> None:
        self.link.unlink(missing_ok=True)
        for prefix in self.folder.glob("env-*"):
            self.remove(str(prefix))


def _remove_read_only(function: Any, path: str, _: object) -> None:
    Path(path).parent.chmod(stat.S_IRWXU)
    if os.name == "nt":
        Path(path).chmod(stat.S_IRWXU)
    function(path)


def _point(link: Path, prefix: Path) -> None:
    if sys.platform == "win32":
        import _winapi

        # A junction, unlike a symbolic link, needs no privilege.
        link.unlink(missing_ok=True)
        _winapi.CreateJunction(str(prefix), str(link))
    else:
        draft = link.with_name("env.new")
        draft.unlink(missing_ok=True)
        draft.symlink_to(prefix.name)
        draft.replace(link)


def _install_conda(recipe: Recipe, prefix: Path, progress: Progress) -> None:
    """In a child process, because that is the only way to stop rattler's threads after an error or Ctrl-C."""
    from envbuild.render.text import conda_listing

    sizes = {package.name: package.size for package in recipe.environment.conda}

    def show(line: str) -> None:
        if match := re.fullmatch(r"progress (\S+) (\d+)", line):
            progress.transfer(match[1], int(match[2]), sizes.get(match[1]))

    with (
        tempfile.TemporaryDirectory(prefix="envbuild-") as folder,
        progress.step(f"Installing {len(sizes)} conda packages"),
    ):
        Path(folder, "conda.json").write_text(conda_listing(recipe.environment), "utf-8")
        command = [sys.executable, "-m", "envbuild.installers.conda_packages", "conda.json", str(prefix)]
        command += [str(home.cache_folder() / "conda"), "--progress"]
        with exclusive(home.cache_folder() / "conda.lock", "installing conda packages", progress):
            outcome = process.run(command, os.environ | recipe.network.index_variables(), Path(folder), on_line=show)
        if outcome.code:
            said = re.sub(r"(?m)^progress .*\n", "", outcome.output)
            raise tool_failure("The conda installer", f"{said}(exit code {outcome.code})")


def _install_wheels(recipe: Recipe, prefix: Path, progress: Progress) -> None:
    from envbuild.installers.uv import run_uv
    from envbuild.render.text import requirement_lines

    environment = recipe.environment
    wheels = [wheel for wheel in environment.wheels if wheel.layer != "sources"]
    if not wheels:
        return
    lines = requirement_lines(wheels, bool(recipe.network.extra_indexes))
    with tempfile.TemporaryDirectory(prefix="envbuild-") as folder:
        Path(folder, "wheels.txt").write_text("\n".join(lines), "utf-8")
        arguments = ["pip", "install", "--python", str(python_of(prefix)), "--no-deps", "--require-hashes"]
        with progress.step(f"Installing {len(lines)} wheels", live=False):
            outcome = run_uv(
                [*arguments, "-r", "wheels.txt"], recipe.network, Path(folder), environment.pages, progress
            )
            if outcome.code:
                raise tool_failure("uv", outcome.output)


def _install_sources(recipe: Recipe, prefix: Path, progress: Progress) -> None:
    from uv import find_uv_bin

    from envbuild.installers.uv import uv_variables
    from envbuild.render.output import write_scratch
    from envbuild.render.text import installer_source, source_files

    files = source_files(recipe.environment, recipe.archives, bool(recipe.network.extra_indexes))
    if not files:
        return
    names = ", ".join(wheel.name for wheel in recipe.environment.layer("sources"))
    with tempfile.TemporaryDirectory(prefix="envbuild-") as name, progress.step(f"Building {names}"):
        folder = Path(name)
        write_scratch(folder, files | {"source_packages.py": installer_source("source_packages")})
        command = [str(python_of(prefix)), "source_packages.py", find_uv_bin(), "sources.txt"]
        outcome = process.run(
            command, uv_variables(recipe.network, recipe.environment.pages, activated(prefix)), folder
        )
        if outcome.code:
            raise tool_failure(f"Building {names}", outcome.output)
