"""A project's current environment, opened for use."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from envbuild import document
from envbuild.backends.base import Backend, Command, Finished
from envbuild.backends.choice import is_containerized, open_backend
from envbuild.backends.folders import Folder
from envbuild.backends.state import State, Store
from envbuild.errors import InputError, OutsideError
from envbuild.host.describe import in_container, read_host
from envbuild.host.detect import detect, local_gpus
from envbuild.host.types import Host
from envbuild.matrix.load import load_matrix
from envbuild.matrix.types import Matrix
from envbuild.progress import Progress
from envbuild.project.folder import SPEC_FILE, files_digest, find_root
from envbuild.project.lock import Lock
from envbuild.project.lockfile import read_lock
from envbuild.project.spec import read_spec
from envbuild.shipped.process import NO_GPU

_INSTALLS_A_KERNEL = re.compile(r"(-m ?ipykernel|ipython3? kernel) install\b|-m ?ipykernel\.kernelspec\b")


def lock_of(state: State) -> Lock:
    """Return the lock that the environment was built from, which holds that environment alone."""
    return read_lock(document.parse(state.lock, "state.json"))


def host_of(state: State) -> Host:
    """Return the host that the environment was built for."""
    return replace(read_host(document.parse(json.dumps(state.host), "state.json")), detected=state.detected)


@dataclass(frozen=True)
class Built:
    """The current environment of the project at `root`, with the back end that runs it."""

    root: Path
    store: Store
    state: State
    backend: Backend

    @classmethod
    def open(cls, cwd: Path, progress: Progress) -> Built:
        """Open the environment of the project that `cwd` is in, or raise if it has none."""
        root = find_root(cwd)
        store = Store.of(root)
        try:
            return cls._current(root, store, progress)
        except OutsideError as error:
            if error.code != "environment-missing":
                raise
        # An `up` may be restoring or replacing it just now.
        with store.exclusive(progress):
            return cls._current(root, store, progress)

    @classmethod
    def _current(cls, root: Path, store: Store, progress: Progress) -> Built:
        state = store.read()
        if state is None:
            raise InputError("no-environment", f"No environment has been built for {root}.", "Run `envbuild up`.")
        backend = open_backend(state.backend, store, state.options.get("network"))
        if not backend.exists(state.location):
            raise OutsideError("environment-missing", f"{state.location} is gone.", "Run `envbuild up`.")
        if state.files != files_digest(root):
            progress.note(
                "envbuild.yaml or envbuild.lock has changed since this was built; `envbuild up` applies that."
            )
        return cls(root, store, state, backend)

    @property
    def live_folders(self) -> dict[str, Path]:
        """The folders of its editable packages, by the packages' names."""
        return {each.name: Path(each.path) for each in Folder.read(self.state.folders) if each.editable}

    def hosts(self, progress: Progress) -> tuple[Host, Host | None]:
        """Return the host that it was built for, and this machine if it has GPUs that matter."""
        host = host_of(self.state)
        if not host.gpus:
            return host, None
        # A driver that has broken since must not turn a GPU environment into a CPU one in silence.
        local_host = local_gpus(load_matrix(), detect(load_matrix()) if host.detected else host, progress)
        return host, in_container(local_host) if local_host and is_containerized(self.state.backend) else local_host

    def run(
        self,
        arguments: Sequence[str],
        cwd: Path,
        variables: Mapping[str, str],
        volumes: Sequence[str],
        ports: Sequence[str],
        on_cpu: bool,
        progress: Progress,
    ) -> int:
        """Give the terminal to a command, or with no arguments to a shell, and return its exit code.

        This is for the command line: it replaces the process or takes over its signals. `call` does neither.
        """
        command = Command(arguments or self.backend.shell(), self.root, cwd, variables, False, volumes, ports)
        return self.backend.run(self.state.location, self._prepared(command, on_cpu, progress))

    def run_kernel(self, command: Command, connection_file: Path, on_cpu: bool, progress: Progress) -> int:
        """As `run`, for a Jupyter kernel. The command's arguments are for ipykernel."""
        return self.backend.run_kernel(self.state.location, self._prepared(command, on_cpu, progress), connection_file)

    def call(
        self,
        arguments: Sequence[str],
        progress: Progress,
        *,
        cwd: Path | None = None,
        variables: Mapping[str, str] | None = None,
        volumes: Sequence[str] = (),
        ports: Sequence[str] = (),
        on_cpu: bool = False,
        capture: bool = False,
    ) -> Finished:
        """Run a command as a child with no input, in `cwd` or the project's folder, and return how it ended.

        It leaves this process and its signal handlers alone, and works on any thread.
        """
        if not arguments or isinstance(arguments, str):
            raise InputError("bad-usage", "A command is a list of words, such as ['python', 'train.py'].")
        if not isinstance(variables or {}, Mapping):
            raise InputError("bad-usage", "env is a mapping, such as {'SEED': '1'}.")
        for word in (*arguments, *(variables or {}), *(variables or {}).values()):
            if not isinstance(word, str | os.PathLike) or "\0" in str(word):
                raise InputError("bad-usage", f"A command's words and variables must be text, and not {word!r}.")
        for name in (name for name in variables or {} if not name or "=" in name):
            raise InputError("bad-usage", f"{name!r} is not the name of a variable.")
        folder = self.root / (cwd or "")
        if not folder.is_dir():
            raise InputError("bad-usage", f"There is no folder {folder} to run the command in.")
        if is_containerized(self.state.backend) and not folder.resolve().is_relative_to(self.root.resolve()):
            raise InputError("bad-usage", f"{folder} is outside the project, and a container sees only that.")
        command = Command(arguments, self.root.resolve(), folder.resolve(), variables or {}, False, volumes, ports)
        return self.backend.call(self.state.location, self._prepared(command, on_cpu, progress), capture)

    def _prepared(self, command: Command, on_cpu: bool, progress: Progress) -> Command:
        """Return the command with the GPUs that it is to see, after saying what its user should know."""
        for warning in self.backend.warnings_before_running(self.state.location):
            progress.note(warning)
        if _INSTALLS_A_KERNEL.search(" ".join(map(str, command.arguments))):
            fault = "inside the container" if is_containerized(self.state.backend) else "with this one build's path"
            progress.note(f"Warning: that registers a kernel {fault}. Use `envbuild kernel`, which outlasts rebuilds.")
        for folder in Folder.read(self.state.folders):
            if stale := folder.warning(has_copy=is_containerized(self.state.backend)):
                progress.note(stale)
        command = replace(command, folders=self.live_folders)
        if on_cpu:
            return replace(command, variables={"CUDA_VISIBLE_DEVICES": NO_GPU, **command.variables})
        host, local_host = self.hosts(progress)
        if host.gpus and local_host is None:
            progress.note("This is a GPU environment, and no GPU is visible here: it can only use the CPU.")
        return replace(command, with_gpus=local_host is not None)


def programs_in(state: State, matrix: Matrix) -> tuple[str, ...]:
    """Return the project's `programs:` as they are now, or none if envbuild.yaml cannot be read."""
    try:
        return read_spec(document.load(Path(state.project, SPEC_FILE)), matrix).programs
    except InputError:
        return ()


def accepted_in(state: State, matrix: Matrix) -> tuple[str, ...]:
    """Return the project's `accept:` as it is now, or as it was locked if envbuild.yaml cannot be read."""
    try:
        return read_spec(document.load(Path(state.project, SPEC_FILE)), matrix).accept
    except InputError:
        return lock_of(state).accept
