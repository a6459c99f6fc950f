"""Installs locked conda packages and wheels from the shared caches, and mends a cache that is damaged."""

from __future__ import annotations

import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from envbuild import home
from envbuild.errors import NETWORK_FIX, OutsideError
from envbuild.filelocks import exclusive
from envbuild.installers import integrity
from envbuild.installers.activation import python_of
from envbuild.installers.failures import offline_failure, tool_failure
from envbuild.installers.files import fetched, packed
from envbuild.installers.uv import run_uv, uv_platform
from envbuild.network.settings import Network, patience, retries
from envbuild.plan.recipe import Recipe
from envbuild.plan.steps import UV_INSTALL_FLAGS
from envbuild.progress import Progress
from envbuild.project.lock import Wheel
from envbuild.render.text import requirement_lines
from envbuild.shipped import process
from envbuild.shipped.process import Outcome, last_lines
from envbuild.trash import discard

# How shipped/install/conda_packages.py reports. It is not imported here, because that would load rattler.
_PROGRESS = re.compile(r"progress (\S+) (\d+)")
_BROKEN_OFF, _STALLED, _NOT_CACHED = 75, 76, 77


@contextmanager
def scratch() -> Iterator[Path]:
    """Give a temporary folder for a tool's input."""
    with tempfile.TemporaryDirectory(prefix="envbuild-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def _count(wheels: Sequence[Wheel]) -> str:
    return f"{len(wheels)} wheel{'s' * (len(wheels) > 1)}"


@dataclass(frozen=True)
class PackageInstaller:
    """Installs finished packages into one prefix."""

    recipe: Recipe
    prefix: Path
    progress: Progress
    # The path that the prefix will have in an image.
    final: str | None = None

    @property
    def site(self) -> Path:
        """The prefix's site-packages."""
        major, minor = self.recipe.environment.python.release[:2]
        return self.prefix / ("Lib" if os.name == "nt" else f"lib/python{major}.{minor}") / "site-packages"

    def _install_undamaged(
        self,
        install: Callable[[], None],
        contents: Callable[[], Iterable[integrity.Contents]],
        evict: Callable[[list[str]], None],
    ) -> None:
        """Install, and do so once more without the cache's copy of whatever turns out to be damaged there."""
        try:
            install()
            broken = integrity.damaged(contents())
        except _CachedCopyError as error:
            broken = error.packages
        if not broken:
            return
        self.progress.note(f"The cache's copy of {', '.join(broken)} is damaged, so it is fetched again.")
        evict(broken)
        try:
            install()
        except _CachedCopyError as error:
            raise error.failure from None
        if broken := integrity.damaged(contents(), broken):
            raise OutsideError("damaged-cache", f"The cache has damaged {', '.join(broken)}.", "`envbuild prune`.")

    def install_conda_packages(self) -> None:
        """Make the prefix, with the environment's conda packages."""
        packages = self.recipe.environment.conda
        folders = {each.name: f"{each.name}-{each.version}-{each.build}" for each in packages}

        def evict(names: list[str]) -> None:
            discard(self.prefix)
            for path in (path for name in names for path in home.cache_folder().glob(f"conda/{folders[name]}*")):
                discard(path) if path.is_dir() else path.unlink()

        with exclusive(home.cache_folder() / "conda.lock", "installing conda packages", self.progress):
            self._install_undamaged(
                lambda: self._run_rattler(folders), lambda: integrity.conda_contents(self.prefix, packages), evict
            )

    def _run_rattler(self, cache_folders: Mapping[str, str]) -> None:
        """Install the conda packages, and download the wheels meanwhile, since the two come from different servers.

        rattler gets a process of its own, because that is the only way to stop its threads after an error or Ctrl-C.
        """
        packages, network = self.recipe.environment.conda, self.recipe.network
        sizes = {package.name: package.size for package in packages}
        listing = [vars(each) | ({"url": path.as_uri()} if (path := packed(each)) else {}) for each in packages]

        def show(line: str) -> None:
            if match := _PROGRESS.fullmatch(line):
                self.progress.transfer(match[1], int(match[2]), sizes.get(match[1]))

        command = [sys.executable, "-m", "envbuild.shipped.install.conda_packages", "conda.json", str(self.prefix)]
        command += [str(home.cache_folder() / "conda"), "--progress", str(patience())]
        command += ["--for", self.final] if self.final else []
        env = os.environ | network.variables() | network.index_variables()
        with scratch() as folder:
            (folder / "conda.json").write_text(json.dumps(listing), "utf-8")
            with process.Child(command, env, folder, show) as child:
                self._download_wheels()
                with self.progress.step(f"Installing {len(sizes)} conda packages"):
                    outcome = child.wait()
                    # rattler does not try again when a download breaks off.
                    for _ in range(retries()):
                        if outcome.code not in (_BROKEN_OFF, _STALLED):
                            break
                        discard(self.prefix)
                        outcome = process.run(command, env, folder, on_line=show)
                    if outcome.code:
                        suspects = [name for name, cached in cache_folders.items() if cached in outcome.output]
                        raise _blame_cache(_conda_failure(outcome), suspects)

    def _download_wheels(self) -> None:
        """Bring into uv's cache the wheels that this machine has never installed.

        uv has no command that only downloads, so it links them into a folder that is thrown away.
        """
        environment = self.recipe.environment
        wheels = [
            wheel
            for wheel in environment.wheels
            if wheel.layer != "sources" and wheel.file.endswith(".whl") and not integrity.was_installed(wheel.sha256)
        ]
        if not wheels:
            return
        # In the cache, where hard links to it are possible. The lock on the conda packages makes one such folder do.
        target = home.cache_folder() / "files" / "linked"
        discard(target)
        arguments = ["--python", sys.executable, "--python-version", str(environment.python), "--target", str(target)]
        arguments += ["--python-platform", uv_platform(environment.platform, environment.glibc)]
        arguments += ["--link-mode", "hardlink"]
        try:
            with self.progress.step(f"Downloading {_count(wheels)}", live=False):
                outcome = self._run_uv(arguments, wheels, self.recipe.network, self.progress)
                # A failure without a known cause may be a damaged cache, which the real installation mends.
                if outcome.code and (failure := tool_failure("uv", outcome.output)).code != "build-failed":
                    raise failure
        finally:
            with suppress(OSError):
                discard(target)

    def _run_uv(
        self, arguments: Sequence[str], wheels: Sequence[Wheel], network: Network, progress: Progress | None = None
    ) -> Outcome:
        # uv would record a mirror's address in the prefix, with its login.
        for wheel in (each for each in wheels if each.url and network.mirrored(each.url) != each.url):
            if not network.offline:
                fetched(wheel, network, self.progress)
        files = {wheel.name: path.as_uri() for wheel in wheels if (path := packed(wheel))}
        lines = requirement_lines(
            [replace(w, url=files.get(w.name, w.url)) for w in wheels], bool(network.extra_indexes)
        )
        pages = sorted({wheel.page for wheel in wheels if wheel.page and wheel.name not in files})
        with scratch() as folder:
            (folder / "wheels.txt").write_text("\n".join(lines), "utf-8")
            command = ["pip", "install", *arguments, *UV_INSTALL_FLAGS, "-r", "wheels.txt"]
            return run_uv(command, network, folder, pages + self.packed_tools(), progress)

    def packed_tools(self) -> list[str]:
        """Return the folder of build tools that came in an archive, as a page of links for an offline build."""
        tools = home.cache_folder() / "files" / "tools"
        return [tools.as_uri()] if self.recipe.network.offline and tools.is_dir() else []

    def install_wheels(self, wheels: Sequence[Wheel], target: Path | None = None) -> None:
        """Install wheels into the prefix, or for its Python into another folder."""
        network, arguments = self.recipe.network, ["--python", str(python_of(self.prefix))]
        arguments += ["--target", str(target)] if target else []

        def install() -> None:
            # From the cache first. Online, uv fails if an index is out of reach even though it has every wheel, and
            # then a laptop without a network could not restore a prefix or apply a change to `env:`.
            outcome = self._run_uv(arguments, wheels, replace(network, offline=True))
            if outcome.code and not network.offline:
                outcome = self._run_uv(arguments, wheels, network)
            if outcome.code:
                named = [wheel.name for wheel in wheels if re.search(rf"[`/ (]{wheel.name}[=/ `]", outcome.output)]
                raise _blame_cache(tool_failure("uv", outcome.output), named if "cache" in outcome.output else [])

        def evict(names: list[str]) -> None:
            run_uv(["cache", "clean", *names], network, self.prefix)
            arguments.extend(f"--reinstall-package={name}" for name in names)

        with self.progress.step(f"Installing {_count(wheels)}"):
            self._install_undamaged(install, lambda: integrity.wheel_contents(target or self.site, wheels), evict)


class _CachedCopyError(Exception):
    """An installer has failed over these packages for no known cause, so their copies in the cache are suspect."""

    def __init__(self, failure: OutsideError, packages: list[str]) -> None:
        self.failure, self.packages = failure, packages


def _blame_cache(failure: OutsideError, suspects: list[str]) -> Exception:
    return _CachedCopyError(failure, suspects) if suspects and failure.code == "build-failed" else failure


def _conda_failure(outcome: Outcome) -> OutsideError:
    output = "\n".join(line for line in outcome.output.splitlines() if not _PROGRESS.fullmatch(line))
    if outcome.code == _NOT_CACHED:
        return offline_failure(f"The caches lack something:\n{last_lines(output)}")
    if outcome.code == _STALLED:
        cause = f"The conda installer could not reach its packages:\n{last_lines(output)}"
        return OutsideError("network", cause, NETWORK_FIX)
    return tool_failure("The conda installer", f"{output}\n(exit code {outcome.code})")
