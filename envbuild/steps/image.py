"""`check --image`: judges an image for a machine from its labels alone."""

from __future__ import annotations

import json
from contextlib import suppress

from envbuild.backends.docker.engine import Engine
from envbuild.backends.docker.registry import remote_labels
from envbuild.compat.findings import Judgement
from envbuild.errors import InputError, OutsideError
from envbuild.host.describe import in_container
from envbuild.host.types import Host
from envbuild.matrix.types import Matrix
from envbuild.network.settings import load_network
from envbuild.project.labels import READINGS, read_labels
from envbuild.project.lock import Environment
from envbuild.steps.installed import judge_as_read


def _labels(image: str) -> dict[str, str]:
    engine = None
    with suppress(OutsideError):
        engine = Engine()
    if engine and (found := engine.image(image)):
        return dict(found["Config"].get("Labels") or {})
    network = load_network()
    labels = remote_labels(image, network, engine)
    if labels is None:
        cause = f"Neither this machine nor its registry has {image}."
        raise InputError("no-image", cause, "Check the name, and that you are logged in to the registry.")
    return labels


def check_image(matrix: Matrix, image: str, host: Host) -> tuple[Environment, Judgement]:
    labels, host = _labels(image), in_container(host)
    environment = read_labels(labels, image)
    try:
        return environment, judge_as_read(matrix, json.loads(labels.get(READINGS, "{}")), environment, host)
    except (ValueError, TypeError, AttributeError) as cause:
        raise InputError("bad-file", f"{image}, label {READINGS}: {cause}") from cause
