"""The back ends that there are, and the choice between them."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from packaging.version import Version

from envbuild.backends import BackendName
from envbuild.backends.base import Backend
from envbuild.backends.conda import CondaBackend
from envbuild.backends.state import State, Store
from envbuild.errors import InputError, OutsideError
from envbuild.matrix.types import Base
from envbuild.network.settings import Network
from envbuild.progress import Progress
from envbuild.project.lock import Lock

if TYPE_CHECKING:
    from envbuild.backends.docker.backend import DockerBackend

LocationKind = Literal["image", "prefix"]

# Why conda is used instead, by the code of Docker's error.
_WHY_NOT_DOCKER = {
    "base-image": "Docker cannot pull the base image",
    "container-gpu": "nvidia-smi fails in Docker's containers",
    "disk-full": "The Docker engine's disk is full",
    "engine-lost": "The Docker engine stopped answering",
    "engine-missing": "Docker is not installed",
    "engine-not-linux": "Docker is set to Windows containers",
    "engine-not-running": "No Docker engine answers",
    "engine-permission": "This user may not use Docker's socket",
    "no-container-toolkit": "Docker cannot reach the GPU",
    "offline": "Docker does not have the base image",
}


@dataclass(frozen=True)
class BuildOptions:
    """The flags that say how an environment is built. None: not given."""

    backend: BackendName | None = None
    base_image: str | None = None
    network: str | None = None
    builder: str | None = None

    def remembering(self, state: State | None) -> BuildOptions:
        """Return the options completed by those that the project was last built with."""
        for_docker = self.base_image or self.network or self.builder
        if self.backend and for_docker and not is_containerized(self.backend):
            cause = "--base-image, --network and --builder are for Docker."
            raise InputError("bad-usage", cause, "Drop them, or --backend.")
        backend = self.backend or ("docker" if for_docker else state.backend if state else None)
        kept = state.options if state and is_containerized(backend) else {}
        return BuildOptions(
            backend, self.base_image or kept.get("base_image"), self.network or kept.get("network"), self.builder
        )

    def or_on(self, base_image: str | None) -> BuildOptions:
        """Return the options with the base image of envbuild.yaml, unless they name another."""
        return replace(self, base_image=self.base_image or base_image)

    def to_keep(self) -> dict[str, str]:
        """Return the options that later commands of the project keep."""
        return {key: value for key, value in vars(self).items() if value and key in ("base_image", "network")}


def _docker(folder: Path, options: BuildOptions) -> DockerBackend:
    from envbuild.backends.docker.backend import DockerBackend

    return DockerBackend(folder, options.network, options.builder)


@dataclass(frozen=True)
class Implementation:
    """How to open a back end, and what is known about it without opening it."""

    open: Callable[[Path, BuildOptions], Backend]
    # What its locations are called.
    location_kind: LocationKind
    # Its environments have a system of their own: Linux, with a base image's glibc and with apt packages.
    containerized: bool


IMPLEMENTATIONS: dict[BackendName, Implementation] = {
    "docker": Implementation(_docker, "image", containerized=True),
    "conda": Implementation(lambda folder, _: CondaBackend(folder), "prefix", containerized=False),
}


def is_containerized(name: BackendName | None) -> bool:
    """Return whether a back end is named whose environments run in a container, and not on this machine's system."""
    return name is not None and IMPLEMENTATIONS[name].containerized


def open_backend(name: BackendName, store: Store, network_mode: str | None = None) -> Backend:
    """Open a back end for the project that `store` belongs to."""
    return IMPLEMENTATIONS[name].open(store.folder, BuildOptions(name, network=network_mode))


def pinned_image(lock: Lock | None, base: Base) -> str | None:
    """Return the base image with the digest that the lock has for it, if it has one."""
    return next((image for image in (lock.base_images if lock else ()) if image.startswith(f"{base.image}@")), None)


def base_image_for(lock: Lock | None, base: Base, network: Network, named: str | None) -> str:
    """Return the image to build on: the one that was named, or else the official one, pinned and from the mirror."""
    if named:
        return named
    image = pinned_image(lock, base) or base.image
    return f"{network.docker_registry}/library/{image}" if network.docker_registry else image


@dataclass(frozen=True)
class Chosen:
    """A back end that is ready to build, and why it was chosen if the user did not name it."""

    backend: Backend
    reason: str | None = None
    # Of the base image, for Docker.
    glibc: Version | None = None
    # The official image that is used, unless another was named, and the same with its digest.
    base: Base | None = None
    pinned_base: str | None = None

    @property
    def containerized(self) -> bool:
        """Whether its environments run in a container."""
        return is_containerized(self.backend.name)


@dataclass(frozen=True)
class Chooser:
    """Chooses the back end for one build of a project."""

    options: BuildOptions
    store: Store
    # The project's saved lock, for the base images that it pins.
    lock: Lock | None
    network: Network
    progress: Progress

    def choose(self, base: Base, with_gpus: bool) -> Chosen:
        """Return the back end that was named, or else Docker if it can start `base` here, or else conda."""
        named = self.options.backend
        if named and not is_containerized(named):
            return Chosen(open_backend(named, self.store))
        if named is None and os.name == "nt":
            return Chosen(open_backend("conda", self.store), "the default on Windows")
        try:
            chosen = self._on_docker(base, with_gpus)
        except OutsideError as error:
            if named:
                raise
            self.progress.note(f"Using conda. {error.message}")
            return Chosen(open_backend("conda", self.store), _WHY_NOT_DOCKER.get(error.code, "Docker fails here"))
        reason = "Docker works here" + (" and reaches the GPU" if with_gpus else "")
        return chosen if named else replace(chosen, reason=reason)

    def on_base(self, chosen: Chosen, base: Base, with_gpus: bool) -> Chosen:
        """Return the same choice, moved to `base` if it was made with another official image."""
        if chosen.base in (None, base):
            return chosen
        return replace(self._on_docker(base, with_gpus), reason=chosen.reason)

    def _on_docker(self, base: Base, with_gpus: bool) -> Chosen:
        docker, named = _docker(self.store.folder, self.options), self.options.base_image
        image = base_image_for(self.lock, base, self.network, named)
        docker.prepare(image, with_gpus, self.progress, self.network.offline)
        pinned = f"{base.image}@{docker.base_digest}" if docker.base_digest and not named else None
        return Chosen(docker, None, docker.glibc, None if named else base, pinned)
