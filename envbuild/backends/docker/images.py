"""Finds an image in the engine or else in its registry, and reads its files there. It is neither run nor pulled."""

from __future__ import annotations

import io
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

import requests
from docker.errors import APIError

from envbuild.backends.docker.engine import HELPER, Engine, engine_errors
from envbuild.backends.docker.registry import open_repository
from envbuild.errors import InputError, OutsideError
from envbuild.host.types import OCI_ARCHITECTURES
from envbuild.inventory.image.layers import BadLayer, Unpacker
from envbuild.inventory.image.settings import ImageSettings
from envbuild.network.settings import load_network
from envbuild.oci import Reference, RemoteImage, Repository
from envbuild.progress import Progress
from envbuild.streams import Chunks

_BLOCK = 1 << 20


@dataclass(frozen=True)
class FoundImage:
    """An image of one architecture, before its files are read."""

    settings: ImageSettings
    diff_ids: tuple[str, ...]
    # Digests that change whenever its files do.
    identity: tuple[str, ...]
    unpack: Callable[[Unpacker, Progress], None]


def find_image(name: str, arch: str | None = None) -> FoundImage:
    """Return the image for a processor. If the name has none for that one, return another."""
    engine = None
    with suppress(OutsideError):
        engine = Engine()
    if not (engine and (local := engine.image(name))):
        try:
            if found := _in_registry(name, arch, engine):
                return found
        except OutsideError as error:
            # The name may be a mistyped local one, or the engine may be down.
            here = f"The engine does not have {name}" if engine else "No Docker engine answers"
            raise OutsideError(error.code, f"{here}, so its registry was asked. {error.message}", error.fix) from error
        cause = f"Neither this machine nor its registry has {name}."
        raise InputError("no-image", cause, "Check the name, and that you are logged in to the registry.")
    settings = ImageSettings.from_json(local["Os"], local["Architecture"], local.get("Config"))
    if arch not in (None, settings.arch):
        # The engine has pulled one image of several. A name that was only built here may be a stranger's elsewhere.
        for pinned in local.get("RepoDigests") or ():
            if name.startswith(tuple(pinned.partition("@")[0] + sign for sign in ":@")) or pinned.startswith(
                f"{name}@"
            ):
                with suppress(OutsideError):
                    if (found := _in_registry(pinned, arch, engine)) and found.settings.arch == arch:
                        return found
    layers = tuple(local["RootFS"].get("Layers") or ())
    return FoundImage(settings, layers, (local["Id"],), partial(_export, engine, local["Id"], name))


def _in_registry(name: str, arch: str | None, engine: Engine | None) -> FoundImage | None:
    repository, version = open_repository(name, load_network(), engine), Reference.parse(name).version
    try:
        image = repository.image(version, OCI_ARCHITECTURES.get(arch or "", arch))
    except InputError as error:
        if error.code != "wrong-platform":
            raise
        image = repository.image(version)
    if not image:
        return None
    try:
        settings = ImageSettings.from_json(image.config["os"], image.config["architecture"], image.config.get("config"))
        diff_ids = tuple(image.diff_ids)
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError("bad-image", f"{name} is not a container image: it has no valid configuration.") from error
    identity = tuple(layer.digest for layer in image.layers)
    return FoundImage(settings, diff_ids, identity, partial(_download, repository, image, name))


def _download(repository: Repository, image: RemoteImage, name: str, unpacker: Unpacker, progress: Progress) -> None:
    total, done = sum(layer.size for layer in image.layers), 0

    def counted(stream: IO[bytes]) -> Iterator[bytes]:
        nonlocal done
        while block := stream.read(_BLOCK):
            done += len(block)
            progress.transfer("layers", min(done, total), total)
            yield block

    for number, layer in enumerate(image.layers, 1):
        fault = None
        # A layer that was damaged on its way shows by its digest, which is checked as the block ends.
        with repository.open_blob(layer) as stream:
            try:
                unpacker.add(io.BufferedReader(Chunks(counted(stream))))
            except BadLayer as error:
                fault = error
        if fault:
            cause = f"Layer {number} of {name} ({layer.media_type}) cannot be unpacked: {fault}."
            raise InputError("bad-image", cause, "Build and push it again.") from fault


def _export(engine: Engine, image: str, name: str, unpacker: Unpacker, progress: Progress) -> None:
    """The engine gives an image's files, with its layers joined, as those of a container that is never started."""
    api, container = engine.client.api, f"envbuild-{uuid.uuid4().hex[:12]}"
    options: dict[str, Any] = {"name": container, "labels": {HELPER: engine.owner}, "network_disabled": True}
    with engine_errors():
        try:
            api.create_container(image, ["true"], **options)
            unpacker.add(io.BufferedReader(Chunks(iter(api.export(container, _BLOCK)))))
        except BadLayer as error:
            raise OutsideError("engine-error", f"The engine's copy of {name} cannot be read: {error}.") from error
        finally:
            # With the volumes that an image's VOLUME has made for it.
            with suppress(APIError, requests.RequestException):
                api.remove_container(container, v=True, force=True)
