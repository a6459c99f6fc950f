"""Fills a prefix on this machine from the shared caches. Both back ends do."""

from __future__ import annotations

import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from uv import find_uv_bin

from envbuild import home
from envbuild.errors import OutsideError
from envbuild.filelocks import exclusive
from envbuild.files import remove_folder
from envbuild.installers import integrity
from envbuild.installers.activation import activated, python_of
from envbuild.installers.failures import tool_failure
from envbuild.installers.files import packed
from envbuild.installers.uv import run_uv, uv_platform, uv_variables
from envbuild.network.settings import patience, retries
from envbuild.plan.recipe import Recipe
from envbuild.plan.scripts import installer_source, post_install_script
from envbuild.plan.steps import Step, install_plan
from envbuild.progress import Progress
from envbuild.project.lock import Wheel
from envbuild.render.output import write_scratch
from envbuild.render.text import requirement_lines, source_files
from envbuild.shipped import process
from envbuild.shipped.process import Outcome
from envbuild.shipped.smoke.runner import run_script


def fill_prefix(recipe: Recipe, prefix: Path, progress: Progress) -> None:
    """Install the recipe's environment into a folder that does not exist yet, following its install plan."""
    installer = Installer(recipe, prefix, progress)
    for step in install_plan(recipe.environment):
        installer.carry_out(step)


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="envbuild-") as folder:
        yield Path(folder)


@dataclass(frozen=True)
class Installer:
    recipe: Recipe
    prefix: Path
    progress: Progress
    # The path that the prefix will have in an image.
    final: str | None = None

    @property
    def site(self) -> Path:
        major, minor = self.recipe.environment.python.release[:2]
        return self.prefix / ("Lib" if os.name == "nt" else f"lib/python{major}.{minor}") / "site-packages"

    def carry_out(self, step: Step) -> None:
        """Do one step of the install plan. Those before it must have been done."""
        match step.name:
            case "conda":
                self.native()
            case "framework" | "packages":
                self.wheels(step.wheels)
            case "post-install":
                self.finish()
            case "sources":
                self.sources()

    def _checked(
        self,
        install: Callable[[], None],
        contents: Callable[[], Iterable[integrity.Contents]],
        named_in: Callable[[str], list[str]],
        forget: Callable[[list[str]], None],
    ) -> None:
        """Installs once more without the cache's copy of whatever turns out to be damaged there."""
        try:
            install()
            broken = integrity.damaged(contents())
        except OutsideError as error:
            if error.code != "build-failed" or not (broken := named_in(error.message)):
                raise
        if broken:
            self.progress.note(f"The cache's copy of {', '.join(broken)} is damaged, so it is fetched again.")
            forget(broken)
            install()
            if broken := integrity.damaged(contents(), broken):
                raise OutsideError("damaged-cache", f"The cache has damaged {', '.join(broken)}.", "`envbuild prune`.")

    def native(self) -> None:
        """The conda packages. Meanwhile the wheels are downloaded."""
        packages = self.recipe.environment.conda
        folders = {each.name: f"{each.name}-{each.version}-{each.build}" for each in packages}

        def forget(names: list[str]) -> None:
            remove_folder(self.prefix)
            for path in (path for name in names for path in home.cache_folder().glob(f"conda/{folders[name]}*")):
                remove_folder(path) if path.is_dir() else path.unlink()

        with exclusive(home.cache_folder() / "conda.lock", "installing conda packages", self.progress):
            self._checked(
                self._conda,
                lambda: integrity.conda_contents(self.prefix, packages),
                lambda said: [name for name, folder in folders.items() if folder in said],
                forget,
            )

    def _conda(self) -> None:
        """In a child process, because that is the only way to stop rattler's threads after an error or Ctrl-C."""
        packages = self.recipe.environment.conda
        sizes = {package.name: package.size for package in packages}
        listing = [vars(each) | ({"url": path.as_uri()} if (path := packed(each)) else {}) for each in packages]

        def show(line: str) -> None:
            if match := re.fullmatch(r"progress (\S+) (\d+)", line):
                self.progress.transfer(match[1], int(match[2]), sizes.get(match[1]))

        command = [sys.executable, "-m", "envbuild.shipped.install.conda_packages", "conda.json", str(self.prefix)]
        command += [str(home.cache_folder() / "conda"), "--progress", str(patience())]
        command += ["--for", self.final] if self.final else []
        with _scratch() as folder:
            (folder / "conda.json").write_text(json.dumps(listing), "utf-8")
            env = os.environ | self.recipe.network.variables() | self.recipe.network.index_variables()
            with process.Child(command, env, folder, show) as child:
                self.prefetch(self.recipe.environment.wheels)
                with self.progress.step(f"Installing {len(sizes)} conda packages"):
                    outcome = child.wait()
                    # rattler does not try again when a download breaks off.
                    for _ in range(retries()):
                        if not (outcome.code and re.search("io error occurred|timed out", outcome.output)):
                            break
                        remove_folder(self.prefix)
                        outcome = process.run(command, env, folder, on_line=show)
                    if outcome.code:
                        said = re.sub(r"(?m)^progress .*\n", "", outcome.output)
                        raise tool_failure("The conda installer", f"{said}(exit code {outcome.code})")

    def prefetch(self, wanted: Iterable[Wheel]) -> None:
        """uv has no way to only download, so it installs into a folder that is thrown away, and is stopped early."""
        environment = self.recipe.environment
        wheels = [
            wheel
            for wheel in wanted
            if wheel.layer != "sources" and wheel.file.endswith(".whl") and not integrity.was_installed(wheel.sha256)
        ]
        if not wheels:
            return
        target = self.prefix.with_name(f"{self.prefix.name}-wheels")
        arguments = ["--python", sys.executable, "--python-version", str(environment.python), "--target", str(target)]
        arguments += ["--python-platform", uv_platform(environment.platform, environment.glibc)]

        def has_them_all() -> bool:
            return target.is_dir() and any(path.name != ".lock" for path in target.iterdir())

        try:
            with self.progress.step(f"Downloading {len(wheels)} wheel{'s' * (len(wheels) > 1)}", live=False):
                self._uv(arguments, wheels, self.progress, has_them_all)
        except OutsideError as error:
            # The real installation knows what to do about the others.
            if error.code != "build-failed":
                raise
        finally:
            remove_folder(target)

    def _uv(
        self,
        arguments: Sequence[str],
        wheels: Sequence[Wheel],
        progress: Progress | None = None,
        enough: Callable[[], bool] | None = None,
    ) -> None:
        network = self.recipe.network
        files = {wheel.name: path.as_uri() for wheel in wheels if (path := packed(wheel))}
        lines = requirement_lines(
            [replace(w, url=files.get(w.name, w.url)) for w in wheels], bool(network.extra_indexes)
        )
        pages = sorted({wheel.page for wheel in wheels if wheel.page and wheel.name not in files})
        # With that, the prefix says nothing of where the files have come from.
        arguments = [*arguments, "--no-deps", "--require-hashes", "--no-installer-metadata", "-r", "wheels.txt"]
        with _scratch() as folder:
            (folder / "wheels.txt").write_text("\n".join(lines), "utf-8")
            # When they are all in the cache, asking the indexes would only cost time.
            for each in (network,) if progress or network.offline else (replace(network, offline=True), network):
                outcome = run_uv(
                    ["pip", "install", *arguments], each, folder, pages + self._tools(), progress, enough=enough
                )
                if not outcome.code:
                    break
        if outcome.code:
            raise tool_failure("uv", outcome.output)

    def _tools(self) -> list[str]:
        """The page of the build tools that an archive has brought."""
        tools = home.cache_folder() / "files" / "tools"
        return [tools.as_uri()] if self.recipe.network.offline and tools.is_dir() else []

    def wheels(self, wheels: Sequence[Wheel]) -> None:
        if wheels:
            self._wheels(wheels, ["--python", str(python_of(self.prefix))])

    def wheels_beside(self, other: Path, wheels: Sequence[Wheel]) -> None:
        """For another prefix, into which they can be moved."""
        self._wheels(wheels, ["--python", str(python_of(other)), "--prefix", str(self.prefix)])

    def _wheels(self, wheels: Sequence[Wheel], arguments: list[str]) -> None:

        def forget(names: list[str]) -> None:
            run_uv(["cache", "clean", *names], self.recipe.network, self.prefix)
            arguments.extend(f"--reinstall-package={name}" for name in names)

        with self.progress.step(f"Installing {len(wheels)} wheel{'s' * (len(wheels) > 1)}"):
            self._checked(
                lambda: self._uv(arguments, wheels),
                lambda: integrity.wheel_contents(self.site, wheels),
                lambda said: [w.name for w in wheels if "cache" in said and re.search(rf"[`/ (]{w.name}[=/ `]", said)],
                forget,
            )

    def finish(self) -> None:
        # An image has its variables from the engine.
        variables = {} if self.final else self.recipe.variables
        script = post_install_script(self.recipe.environment, variables, activation=not self.final)
        outcome = self.run(script)
        if outcome.code:
            raise tool_failure("The post-install script", outcome.output)

    def _variables(self) -> dict[str, str]:
        return activated(self.prefix) | ({"PYTHONDONTWRITEBYTECODE": "1"} if self.final else {})

    def run(self, source: str) -> Outcome:
        return run_script(python_of(self.prefix), source, False, 600, self._variables())

    def sources(self) -> None:
        recipe = self.recipe
        wheels = recipe.environment.layer("sources")
        if not wheels:
            return
        brought = {each.file: path for each in wheels if not each.origin and (path := packed(each))}
        files = source_files(recipe.environment, {**brought, **recipe.archives}, bool(recipe.network.extra_indexes))
        names = ", ".join(wheel.name for wheel in wheels)
        env = uv_variables(
            recipe.network, recipe.environment.pages + self._tools(), self._variables() | dict(recipe.variables)
        )
        with _scratch() as folder, self.progress.step(f"Building {names}"):
            write_scratch(folder, files | {"source_packages.py": installer_source("source_packages")})
            command = [str(python_of(self.prefix)), "source_packages.py", find_uv_bin(), "sources.txt"]
            outcome = process.run(command, env, folder)
            if outcome.code:
                raise tool_failure(f"Building {names}", outcome.output)
