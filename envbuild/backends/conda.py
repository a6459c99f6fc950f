"""A real conda prefix, made with rattler and uv: no conda, no Docker and no root."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from envbuild.backends.additions import COMPLETE, Addition, Content, listing
from envbuild.backends.base import Command
from envbuild.binaries import Library, inspect_path
from envbuild.digests import digest
from envbuild.errors import CommandNotFoundError, InputError, NoBuildError
from envbuild.files import remove_folder
from envbuild.host.system import this_system
from envbuild.installers.activation import activated, python_of
from envbuild.plan.recipe import Recipe
from envbuild.progress import Progress
from envbuild.project.lock import Environment
from envbuild.shipped.process import Outcome
from envbuild.shipped.smoke.runner import run_script

if TYPE_CHECKING:
    from envbuild.installers.prefix import Installer


class CondaBackend:
    """Nothing is built in the prefix that is in use, so a failed build cannot harm it."""

    name = "conda"
    image_folder: Path | None = None

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.link = folder / "env"
        # By location, those that have been built and not yet moved in.
        self._additions: dict[str, Addition] = {}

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
        name = _content(recipe).name
        held = self._held()
        # A prefix that has been added to keeps the name of what it held first.
        free = (self.folder / f"env-{name}{'x' * count}" for count in range(len(held) + 1))
        fitting = (prefix for prefix, content in held.items() if content.name == name)
        return str(next(fitting, None) or next(prefix for prefix in free if prefix not in held))

    def _held(self) -> dict[Path, Content]:
        return {prefix: content for prefix in sorted(self.folder.glob("env-*")) if (content := Content.of(prefix))}

    def exists(self, location: str) -> bool:
        return Path(location, COMPLETE).exists() and python_of(Path(location)).exists()

    def fingerprint(self, location: str) -> str:
        addition = self._additions.get(location)
        files = addition.files if addition else listing(Path(location))
        return digest(sorted(files.items()), [os.environ.get(name) for name in ("LD_PRELOAD", "LD_LIBRARY_PATH")])

    def build(self, recipe: Recipe, location: str, progress: Progress) -> None:
        from envbuild.installers.prefix import Installer

        prefix, content = Path(location), _content(recipe)
        installer = Installer(recipe, prefix, progress)
        self.remove(location)
        try:
            if addition := self._add(installer, content):
                self._additions[location] = addition
                return
            self.remove(location)
            installer.native()
            installer.wheels([wheel for wheel in recipe.environment.wheels if wheel.layer != "sources"])
            installer.finish()
            installer.sources()
            content.write(prefix, listing(prefix))
        except BaseException:
            with suppress(OSError):
                self.remove(location)
            raise

    def _add(self, installer: Installer, content: Content) -> Addition | None:
        """Where a prefix lacks nothing but some wheels, and is as envbuild has left it, only those are installed."""
        from concurrent.futures import ThreadPoolExecutor

        environment, beside = installer.recipe.environment, installer.prefix
        for prefix, held in self._held().items():
            lacking = [wheel for wheel in environment.layer("packages") if wheel.sha256 not in held.wheels]
            fits = lacking and held.rest == content.rest and set(held.wheels) <= set(content.wheels)
            if not fits or os.pathsep in str(beside):
                continue
            with ThreadPoolExecutor() as pool:
                listed = pool.submit(listing, prefix)
                installer.prefetch(lacking)
            if held.is_untouched(prefix, files := listed.result()):
                installer.wheels_beside(prefix, lacking)
                frameworks = [build.framework for build in environment.builds]
                return Addition.plan(prefix, beside, installer.site.relative_to(beside), content, files, frameworks)
        return None

    def settle(self, location: str) -> str:
        if addition := self._additions.pop(location, None):
            addition.move_in()
        return str(addition.prefix) if addition else location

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

    def labels(self, location: str) -> Mapping[str, str]:
        return {}

    def sweep(self) -> None:
        for prefix in self.folder.glob("env-*"):
            if not (prefix / COMPLETE).exists():
                with suppress(OSError):
                    self.remove(str(prefix))

    def run_script(self, location: str, source: str, with_gpus: bool, timeout: float) -> Outcome:
        addition = self._additions.get(location)
        prefix = addition.prefix if addition else Path(location)
        variables = addition.seen_from(activated(prefix)) if addition else activated(prefix)
        return run_script(python_of(prefix), source, with_gpus, timeout, variables)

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
            (prefix / COMPLETE).unlink(missing_ok=True)
            remove_folder(prefix)

    def remove_all(self) -> None:
        self.link.unlink(missing_ok=True)
        for prefix in self.folder.glob("env-*"):
            self.remove(str(prefix))


def _content(recipe: Recipe) -> Content:
    from envbuild.plan.scripts import post_install_script
    from envbuild.render.text import source_files

    whole = replace(recipe.environment, name="", hosts={})
    script = post_install_script(whole, dict(sorted(recipe.variables.items())))
    sources = source_files(whole, recipe.archives, False).get("sources.txt")
    rest = replace(whole, wheels=tuple(wheel for wheel in whole.wheels if wheel.layer != "packages"), requested=())
    wheels = tuple(wheel.sha256 for wheel in whole.layer("packages"))
    return Content(digest(whole, script, sources), digest(rest, script, sources), wheels)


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
