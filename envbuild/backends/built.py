"""A project's current environment, opened for use."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from envbuild import document
from envbuild.backends.base import Backend, Command
from envbuild.backends.conda import CondaBackend
from envbuild.backends.state import State, Store
from envbuild.errors import InputError, OutsideError
from envbuild.host.describe import in_container, read_host
from envbuild.host.detect import detect, local_gpus
from envbuild.host.types import Host
from envbuild.matrix.load import load_matrix
from envbuild.progress import Progress
from envbuild.project.folder import files_digest, find_root
from envbuild.project.lock import Lock
from envbuild.project.lockfile import read_lock


def open_backend(name: str, store: Store, network_mode: str | None = None) -> Backend:
    if name == "conda":
        return CondaBackend(store.folder)
    from envbuild.backends.docker.backend import DockerBackend

    return DockerBackend(store.folder, network_mode)


def lock_of(state: State) -> Lock:
    return read_lock(document.parse(state.lock, "state.json"))


@dataclass(frozen=True)
class Built:
    root: Path
    store: Store
    state: State
    backend: Backend

    @classmethod
    def open(cls, cwd: Path, progress: Progress) -> Built:
        root = find_root(cwd)
        store = Store.of(root)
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

    def hosts(self, progress: Progress) -> tuple[Host, Host | None]:
        """The host that it was built for, and this machine if it has GPUs that matter."""
        host = replace(
            read_host(document.parse(json.dumps(self.state.host), "state.json")), detected=self.state.detected
        )
        if not host.gpus:
            return host, None
        # A driver that has broken since must not turn a GPU environment into a CPU one in silence.
        here = local_gpus(load_matrix(), detect(load_matrix()) if host.detected else host, progress)
        return host, in_container(here) if here and self.state.backend == "docker" else here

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
        host, here = (None, None) if on_cpu else self.hosts(progress)
        if host and host.gpus and here is None:
            progress.note("This is a GPU environment, and no GPU is visible here: it can only use the CPU.")
        hidden = {"CUDA_VISIBLE_DEVICES": ""} if on_cpu else {}
        command = Command(
            arguments or self._shell(),
            self.root,
            cwd,
            hidden | dict(variables),
            here is not None,
            volumes,
            ports,
        )
        return self.backend.run(self.state.location, command)

    def _shell(self) -> list[str]:
        """Without start-up files, in which `conda init` and the like would put another Python first."""
        if self.state.backend == "docker":
            return ["bash"]
        if os.name == "nt":
            return [os.environ.get("COMSPEC", "cmd.exe"), "/d", "/k", "prompt (envbuild) $P$G"]
        shell = os.environ.get("SHELL", "")
        plain = {"bash": ["--norc"], "zsh": ["--no-rcs"], "fish": ["--no-config"]}.get(Path(shell).name)
        prompt = "(envbuild) %~ %# " if shell.endswith("zsh") else r"(envbuild) \w \$ "
        return ["env", f"PS1={prompt}", shell, *plain] if plain else ["env", "PS1=(envbuild) $ ", "/bin/sh"]
