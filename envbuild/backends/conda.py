"""A real conda prefix, made with rattler and uv: no conda, no Docker and no root."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from envbuild.backends import BackendName
from envbuild.backends.base import Command, Condition, Finished, InUseError, Item, remove_unused
from envbuild.backends.drift import Drift, edited_shared_files, some_of
from envbuild.backends.link import point, remove_if_dead
from envbuild.backends.manifest import Listing, Manifest, list_files
from envbuild.backends.shells import user_shell
from envbuild.backends.usage import MARK, held, is_used_through, move_if_unused, users_of
from envbuild.compat.findings import Finding
from envbuild.digests import digest
from envbuild.errors import CommandNotFoundError, InputError, NoBuildError
from envbuild.files import write_atomically
from envbuild.host.system import this_system
from envbuild.installers.activation import activated, python_of
from envbuild.installers.integrity import unshare_editable_files
from envbuild.inventory.scan import scan
from envbuild.inventory.types import Inventory
from envbuild.longpaths import path_limit
from envbuild.matrix.types import Matrix
from envbuild.plan.recipe import Recipe
from envbuild.progress import Progress
from envbuild.project.lock import Environment
from envbuild.shipped.process import NO_GPU, Outcome
from envbuild.shipped.smoke.runner import run_script
from envbuild.trash import discard, empty_trash

# Of a damaged prefix, while it is built again at its own path.
_ASIDE = ".aside"


class CondaBackend:
    """Keeps a project's prefixes in its folder as `env-DIGEST`, with the link `env` to the current one.

    A prefix is never changed once it is complete: every change builds another, so neither a failed build nor a
    successful one can harm a job that is running.
    """

    name: BackendName = "conda"
    image_folder: Path | None = None

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.link = folder / "env"

    def check_fit(self, environment: Environment) -> None:
        """Raise unless the environment is for this machine's platform, and its glibc is new enough."""
        system = this_system()
        if environment.platform != system.platform:
            raise InputError(
                "wrong-platform",
                f"The environment is for {environment.platform}, and this machine is {system.platform}.",
                "Here, use `envbuild lock` and `envbuild render conda`; build it on that machine.",
            )
        if environment.glibc and (system.glibc is None or system.glibc < environment.glibc):
            other = f", or lock for this machine with --glibc {system.glibc}" if system.glibc else ""
            raise NoBuildError(
                "glibc-too-old",
                f"The environment needs glibc {environment.glibc}, and this machine has {system.glibc or 'none'}.",
                f"Use --backend docker{other}.",
            )

    def _prefixes(self) -> list[Path]:
        """Return the project's prefixes, whole or not, with the current one first."""
        current = self.link.resolve().name
        return sorted(self.folder.glob("env-*"), key=lambda prefix: (prefix.name != current, prefix.name))

    def _free_path(self, content: str) -> Path:
        """A prefix that is still in use may have the name already."""
        path = self.folder / f"env-{content}"
        while path.exists():
            path = path.with_name(f"{path.name}x")
        return path

    def _manifest_file(self, prefix: Path) -> Path:
        """Outside the prefix, because it holds dates, and two builds of one lock are to be the same."""
        return self.folder / "manifests" / f"{prefix.name}.json"

    def location_of(self, recipe: Recipe) -> str:
        """Return the prefix that was built from this recipe, or else a free path that is named after it."""
        content = _content(recipe)
        fitting = (prefix for prefix in self._prefixes() if not prefix.suffix and _marked_content(prefix) == content)
        return str(next(fitting, None) or self._free_path(content))

    def exists(self, location: str) -> bool:
        """Return whether the prefix is complete and has a Python that can be run."""
        return Path(location, MARK).exists() and os.access(python_of(Path(location)), os.X_OK)

    def _compared(self, prefix: Path, files: Listing, environment: Environment) -> Drift:
        manifest = Manifest.read(self._manifest_file(prefix)) or Manifest.inferred(prefix, files, environment)
        return Drift.between(prefix, manifest, files)

    def examine(self, location: str, environment: Environment) -> Condition | None:
        """Compare the prefix with its lock in one walk, and note which files need not be hashed again."""
        prefix = Path(location)
        if not (prefix / MARK).exists():
            return None
        files = list_files(prefix)
        drift = self._compared(prefix, files, environment)
        if drift.touched:
            with suppress(OSError):
                Manifest(drift.manifest.packages, drift.manifest.entries | drift.touched).write(
                    self._manifest_file(prefix)
                )
        # The mark's date tells one build from another, and the rest is what has happened to it since.
        changes = [(name, files[name].st_size, files[name].st_mtime_ns) for name in drift.added + drift.edited]
        loader = [os.environ.get(name) for name in ("LD_PRELOAD", "LD_LIBRARY_PATH")]
        fingerprint = digest((prefix / MARK).stat().st_mtime_ns, changes, drift.missing, loader)
        return Condition(fingerprint, (*drift.findings(), *_beyond_the_path_limit(prefix, files)))

    def drift(self, location: str, environment: Environment) -> list[Finding]:
        """Return errors for what is missing, replaced or edited, and warnings for packages installed by hand."""
        prefix = Path(location)
        if not (prefix / MARK).exists():
            return []
        files = list_files(prefix)
        return self._compared(prefix, files, environment).findings() + _beyond_the_path_limit(prefix, files)

    def leave(self, location: str, environment: Environment, progress: Progress) -> list[Finding]:
        """Return a prefix's drift, after copying the files that no package would bring back into `kept`."""
        prefix = Path(location)
        if not (prefix / MARK).exists():
            return []
        drift = self._compared(prefix, list_files(prefix), environment)
        kept = self.folder / "kept" / f"{time.strftime('%Y%m%d-%H%M%S')}-{prefix.name}"
        if names := drift.copy_loose_files(kept):
            progress.note(f"The new environment lacks what was added to the old: {some_of(names)}. A copy is in {kept}")
        return drift.findings()

    def warnings_before_running(self, location: str) -> list[str]:
        """Return a warning for each package with an edit in a file that other projects' prefixes share."""
        manifest = Manifest.read(self._manifest_file(Path(location)))
        return [
            f"Warning: a file of {name} has been edited, here or in another project. `envbuild up` restores it."
            for name in (edited_shared_files(Path(location), manifest) if manifest else ())
        ]

    def build(self, recipe: Recipe, location: str, progress: Progress) -> None:
        """Install the recipe into a new prefix."""
        with self._building(recipe, Path(location), progress):
            pass

    @contextmanager
    def _building(self, recipe: Recipe, prefix: Path, progress: Progress) -> Iterator[None]:
        """Fill a prefix, let the block add to it, and then mark it as complete."""
        from envbuild.installers.prefix import fill_prefix

        self.remove(str(prefix))
        try:
            fill_prefix(recipe, prefix, progress)
            files = list_files(prefix)
            manifest = Manifest.of_new(prefix, files | unshare_editable_files(prefix, files))
            yield
            manifest.write(self._manifest_file(prefix))
            write_atomically(prefix / MARK, json.dumps({"name": _content(recipe)}))
        except BaseException:
            with suppress(OSError):
                discard(prefix)
            raise

    def restore(self, recipe: Recipe, location: str, progress: Progress) -> str:
        """Build the prefix again with what was added to it: at its own path, or beside it while it is in use."""
        prefix = Path(location)
        drift = self._compared(prefix, list_files(prefix), recipe.environment)
        try:
            move_if_unused(prefix, prefix.with_suffix(_ASIDE))
            target, drift = prefix, replace(drift, prefix=prefix.with_suffix(_ASIDE))
        except InUseError:
            target = self._free_path(_content(recipe))
        try:
            with self._building(recipe, target, progress):
                drift.carry_additions(target, built_at=prefix)
        finally:
            self.sweep()
        return str(target)

    def activate(self, location: str, progress: Progress) -> str:
        """Point the link at the prefix, remove the others that are not in use, and return the path of its Python."""
        prefix = stable = Path(location)
        if self._is_link_needed(prefix):
            progress.note(f"A process imports through {self.link}, so that leads to its environment until a later run.")
        else:
            # Some file systems have no links. The path then changes with the lock.
            with suppress(OSError):
                point(self.link, prefix)
                stable = self.link
        remove_unused(self, [str(other) for other in self._prefixes() if other != prefix], progress)
        return str(python_of(stable))

    def _is_link_needed(self, wanted: Path) -> bool:
        """The Python of a prefix from before there were manifests goes on finding its modules through the link."""
        old = self.folder / self.link.resolve().name
        return (
            old not in (wanted, self.link) and not self._manifest_file(old).exists() and is_used_through(self.link, old)
        )

    def sweep(self) -> None:
        """Remove the prefixes whose build or removal was cut short, and undo a restoration that was."""
        empty_trash()
        for prefix in self._prefixes():
            if prefix.suffix != _ASIDE and (prefix.suffix or not (prefix / MARK).exists()):
                with suppress(OSError, InUseError):
                    self.remove(str(prefix))
        for aside in self.folder.glob(f"env-*{_ASIDE}"):
            with suppress(OSError):
                if (aside.with_suffix("") / MARK).exists():
                    discard(aside)
                else:
                    aside.rename(aside.with_suffix(""))

    def run_script(
        self, location: str, source: str, with_gpus: bool, timeout: float, folders: Mapping[str, Path] | None = None
    ) -> Outcome:
        """Run Python source in the activated prefix, within a time limit. The prefix knows its `folders`."""
        prefix = Path(location)
        return run_script(python_of(prefix), source, with_gpus, timeout, activated(prefix))

    def inventory(self, location: str, matrix: Matrix, earlier: Inventory | None) -> Inventory:
        """Scan the prefix."""
        return scan(Path(location), matrix, earlier)

    def shell(self) -> list[str]:
        """Return the user's own shell, without its start-up files."""
        return user_shell()

    def run(self, location: str, command: Command) -> int:
        """Replace this process with the command. Windows cannot, so there it is a child whose exit code is returned."""
        with held(Path(location)):
            arguments, variables = _invocation(Path(location), command)
            if sys.platform != "win32":
                # Python ignores SIGPIPE, and the command would inherit that.
                signal.signal(signal.SIGPIPE, signal.SIG_DFL)
                os.execve(arguments[0], arguments, variables)
            # Ctrl-C reaches the command too, and it decides what to do.
            signal.signal(signal.SIGINT, lambda *_: None)
            # Jupyter interrupts a kernel through a handle that it inherits.
            return subprocess.call(arguments, env=variables, close_fds=False)

    def run_kernel(self, location: str, command: Command, connection_file: Path) -> int:
        """Replace this process with ipykernel, which then gets Jupyter's signals itself."""
        arguments = ["python", "-m", "ipykernel_launcher", "-f", str(connection_file), *command.arguments]
        return self.run(location, replace(command, arguments=arguments))

    def call(self, location: str, command: Command, capture: bool) -> Finished:
        """Run the command in the activated prefix as a child with no input, and wait for it."""
        with held(Path(location)):
            arguments, variables = _invocation(Path(location), command)
            done = subprocess.run(
                arguments, env=variables, cwd=command.cwd, stdin=subprocess.DEVNULL, capture_output=capture
            )
        code = done.returncode if done.returncode >= 0 else 128 - done.returncode
        return Finished.captured(code, done.stdout, done.stderr) if capture else Finished(code)

    def users(self, location: str) -> list[str]:
        """Describe each process that is using the prefix."""
        return users_of(Path(location))

    def remove(self, location: str) -> None:
        """Remove a prefix, or raise InUseError. It is renamed first, so that no half of one keeps its path."""
        prefix = Path(location)
        if prefix.parent != self.folder or not prefix.exists():
            return
        doomed = prefix.with_suffix(f".removed-{uuid.uuid4().hex[:8]}")
        move_if_unused(prefix, doomed)
        self._manifest_file(prefix).unlink(missing_ok=True)
        remove_if_dead(self.link)
        discard(doomed)

    def remove_all(self, progress: Progress) -> list[str]:
        """Remove the project's prefixes, and return those that have to stay."""
        empty_trash()
        kept = remove_unused(self, map(str, self._prefixes()), progress)
        remove_if_dead(self.link)
        return kept

    def leftovers(self, keep: str | None, reason: str) -> Iterator[Item]:
        """Yield the project's prefixes, but for `keep`."""
        for prefix in sorted(self._prefixes()):
            if keep is None or str(prefix) not in (keep, keep + _ASIDE):
                yield Item("prefix", str(prefix), reason, partial(self.remove, str(prefix)))


def _beyond_the_path_limit(prefix: Path, files: Listing) -> list[Finding]:
    """Return a warning if the prefix has code whose path is too long for this Windows to open."""
    limit = path_limit()
    if limit is None:
        return []
    room = limit - len(f"{prefix}/")
    names = [name for name in files if len(name) > room and name.endswith((".py", ".pyd", ".dll", ".exe"))]
    if not names:
        return []
    message = (
        f"Python cannot load {some_of(sorted(names))}: Windows allows {limit} characters in a path, which is "
        f"{max(map(len, names)) - room} too few. Set ENVBUILD_HOME to a short folder such as C:\\eb and run "
        "`envbuild up`, or turn on LongPathsEnabled in the registry."
    )
    return [Finding("path-too-long", "warning", message)]


def _invocation(prefix: Path, command: Command) -> tuple[list[str], dict[str, str]]:
    """Return the command with its program's full path, and its variables."""
    if command.volumes or command.ports:
        raise InputError(
            "bad-usage",
            "--volume and --publish are for Docker; a conda environment sees every folder and port already.",
            "Leave them out.",
        )
    variables, (name, *rest) = activated(prefix) | dict(command.variables), command.arguments
    if command.variables.get("CUDA_VISIBLE_DEVICES") == "":
        variables["CUDA_VISIBLE_DEVICES"] = NO_GPU
    is_path = Path(name).name != name
    program = shutil.which(str(command.cwd / name) if is_path else name, path=variables["PATH"])
    if program is None:
        raise CommandNotFoundError("command-not-found", f"There is no command '{name}'.")
    return [program, *rest], variables


def _marked_content(prefix: Path) -> str | None:
    """Return the digest of what a complete prefix was built from. An empty mark means the one in the folder's name."""
    try:
        mark = (prefix / MARK).read_bytes()
        return str(json.loads(mark)["name"]) if mark else prefix.name.removeprefix("env-")
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _content(recipe: Recipe) -> str:
    """Return a digest of all that goes into the prefix."""
    from envbuild.plan.editable import build_digest, program_files
    from envbuild.plan.scripts import post_install_script
    from envbuild.render.text import source_files

    whole = replace(recipe.environment, name="", hosts={})
    script = post_install_script(whole, dict(sorted(recipe.variables.items())))
    linked = [wheel for wheel in whole.editables if wheel.name in recipe.folders]
    links = [(str(recipe.folders[wheel.name]), build_digest(wheel, recipe.archives[wheel.file])) for wheel in linked]
    copied = {file: path for file, path in recipe.archives.items() if file not in {wheel.file for wheel in linked}}
    sources = source_files(whole, copied, False).get("sources.txt")
    return digest(whole, script, sources, *whole.build_keys, *([links, program_files()] if whole.editables else ()))
