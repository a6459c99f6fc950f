"""Reads what is needed to judge an image, from the engine or else from its registry."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from envbuild.backends.docker.contents import inventory_of_image
from envbuild.backends.docker.engine import Engine
from envbuild.backends.docker.registry import remote_labels
from envbuild.compat.findings import Finding, not_judged
from envbuild.errors import InputError, OutsideError
from envbuild.inventory.stored import load_inventory
from envbuild.inventory.types import Inventory
from envbuild.matrix.types import Matrix
from envbuild.network.settings import load_network
from envbuild.project.labels import ACCEPT, INVENTORY, inventory_of_readings, read_labels
from envbuild.project.lock import Environment


@dataclass(frozen=True)
class ImageContents:
    """What an image was built from, and what is known of its files."""

    environment: Environment
    inventory: Inventory | None
    accept: tuple[str, ...]
    # What could not be found out.
    notes: tuple[Finding, ...] = ()


def read_image(image: str, matrix: Matrix) -> ImageContents:
    """Return the contents of an image that envbuild has built. One that is only in a registry is not pulled."""
    engine = None
    with suppress(OutsideError):
        engine = Engine()
    local = engine and engine.image(image)
    labels = (local["Config"].get("Labels") or {}) if local else remote_labels(image, load_network(), engine)
    if labels is None:
        cause = f"Neither this machine nor its registry has {image}."
        raise InputError("no-image", cause, "Check the name, and that you are logged in to the registry.")
    environment, accept = read_labels(labels, image), tuple(filter(None, labels.get(ACCEPT, "").split(",")))
    inventory = (
        inventory_of_image(engine, image, matrix) if engine and local else load_inventory(labels.get(INVENTORY, ""))
    )
    if inventory:
        return ImageContents(environment, inventory, accept)
    note = not_judged("Not judged: the packages beside the frameworks. Pull the image, and its files are read.")
    return ImageContents(environment, inventory_of_readings(labels, image, matrix), accept, (note,))
