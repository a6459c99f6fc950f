"""Chooses the back end, and opens the one that a project already uses."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from envbuild.backends.base import Backend
from envbuild.backends.conda import CondaBackend
from envbuild.backends.state import State, Store
from envbuild.errors import InputError, OutsideError
from envbuild.matrix.types import Base
from envbuild.network.settings import Network
from envbuild.project.lock import Lock
from envbuild.steps.context import Context

if TYPE_CHECKING:
    from packaging.version import Version


@dataclass(frozen=True)
class BuildOptions:
    backend: str | None = None
    base_image: str | None = None
    network: str | None = None
    builder: str | None = None

    def remembering(self, state: State | None) -> BuildOptions:
        """A project stays with what it was last built with, until told otherwise."""
        for_docker = self.base_image or self.network or self.builder
        if self.backend == "conda" and for_docker:
            cause = "--base-image, --network and --builder are for Docker."
            raise InputError("bad-usage", cause, "Drop them, or --backend.")
        backend = self.backend or ("docker" if for_docker else state and state.backend)
        kept = state.options if state and backend == "docker" else {}
        return BuildOptions(
            backend or None,
            self.base_image or kept.get("base_image"),
            self.network or kept.get("network"),
            self.builder,
        )

    def to_keep(self) -> dict[str, str]:
        return {key: value for key, value in vars(self).items() if value and key in ("base_image", "network")}


@dataclass(frozen=True)
class Chosen:
    backend: Backend
    reason: str | None = None
    # Of the base image, for Docker.
    glibc: Version | None = None
    # The official image that is used, unless another was named, and the same with its digest.
    base: Base | None = None
    pinned_base: str | None = None


def pinned_image(lock: Lock | None, base: Base) -> str | None:
    return next((image for image in (lock.base_images if lock else ()) if image.startswith(f"{base.image}@")), None)


def base_image_for(lock: Lock | None, base: Base, network: Network, named: str | None) -> str:
    if named:
        return named
    image = pinned_image(lock, base) or base.image
    return f"{network.docker_registry}/library/{image}" if network.docker_registry else image


def choose_backend(context: Context, options: BuildOptions, store: Store, base: Base, with_gpus: bool) -> Chosen:
    conda = CondaBackend(store.folder)
    if options.backend == "conda":
        return Chosen(conda)
    if options.backend is None and os.name == "nt":
        return Chosen(conda, "the default on Windows")
    from envbuild.backends.docker.backend import DockerBackend

    try:
        docker = DockerBackend(store.folder, options.network, options.builder)
        image = base_image_for(context.project.read_lock(), base, context.network, options.base_image)
        docker.prepare(image, with_gpus, context.progress, context.offline)
    except OutsideError as error:
        if options.backend:
            raise
        context.progress.note(f"Using conda. {error.message}")
        return Chosen(conda, error.message.partition(": ")[0].rstrip("."))
    pinned = f"{base.image}@{docker.base_digest}" if docker.base_digest and not options.base_image else None
    reason = None if options.backend else "Docker works here" + (" and reaches the GPU" if with_gpus else "")
    return Chosen(docker, reason, docker.glibc, None if options.base_image else base, pinned)
