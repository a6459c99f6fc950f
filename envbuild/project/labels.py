"""What an image says of itself in its labels, which is enough to judge it for any machine."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from packaging.version import Version

from envbuild import document
from envbuild.binaries.types import Coverage, Group, Library
from envbuild.compat.findings import Judgement
from envbuild.compat.judge import lowest_driver
from envbuild.errors import InputError
from envbuild.host.describe import Description, describe, read_host
from envbuild.host.types import Gpu, Host
from envbuild.inventory.stored import dump_inventory, load_inventory
from envbuild.inventory.types import Component, Inventory
from envbuild.matrix.measured import parse_line
from envbuild.matrix.types import Matrix
from envbuild.project.contents import measurement_of
from envbuild.project.fit import judge_locked
from envbuild.project.lock import Environment, Lock
from envbuild.project.lockfile import lock_digest, read_build

LOCK = "envbuild.lock.sha256"
GPUS = "envbuild.gpus"
HOSTS = "envbuild.hosts"
BUILDS = "envbuild.builds"
# What its files were found to hold: all of them, and in short, the frameworks. Images from a Dockerfile lack both, as
# their labels are set beforehand.
INVENTORY = "envbuild.inventory"
READINGS = "envbuild.readings"
ACCEPT = "envbuild.accept"
# The names under `env:`, which a container must not take from the shell that starts it.
VARIABLES = "envbuild.env"
# Set on the images of `build --all`, which get their name only after they have passed.
GATED = "envbuild.tested-before-tagging"
# For each layer of the prefix, the key of all that has gone into it, and its sha256.
LAYERS = "envbuild.layers"
# Of the list of all the image's layers. An image that is built on this one inherits the label, and has more layers.
LAYERS_DIGEST = "envbuild.layers.sha256"


def layers_digest(diff_ids: Sequence[str]) -> str:
    """Return the value of the label that ties the other labels to these layers."""
    return hashlib.sha256(" ".join(diff_ids).encode()).hexdigest()


def describes_layers(labels: Mapping[str, str], diff_ids: Sequence[str]) -> bool:
    """Tell whether envbuild wrote these labels for exactly these layers. It cannot for an image from a Dockerfile."""
    if LAYERS_DIGEST in labels:
        return labels[LAYERS_DIGEST] == layers_digest(diff_ids)
    # Images without that label list the layers of their prefix, after which they have one more.
    listed = re.findall(r"sha256:[0-9a-f]{64}", labels.get(LAYERS, ""))
    return bool(listed) and list(diff_ids[-len(listed) - 1 : -1]) == listed


def labelled_inventory(labels: Mapping[str, str], diff_ids: Sequence[str]) -> Inventory | None:
    """Return the inventory in an image's labels, or None if they have none that was written for these layers."""
    return load_inventory(labels.get(INVENTORY, "")) if describes_layers(labels, diff_ids) else None


def generations(environment: Environment, matrix: Matrix, judge: Callable[[Host], Judgement]) -> str:
    """List the capabilities for which the environment is ok, given the newest driver that supports each."""
    arch = next(iter(environment.hosts.values())).arch
    cards = [Gpu(str(capability), capability) for capability in matrix.architectures]
    hosts = [describe(Description((card,), os="linux", arch=arch), matrix) for card in cards]
    return ",".join(host.gpus[0].name for host in hosts if judge(host).verdict == "ok")


def hosts_label(environment: Environment) -> str:
    """Return the value of the label that names the hosts for which an image was built."""
    return json.dumps({name: host.to_json() for name, host in sorted(environment.hosts.items())})


def labels_of(matrix: Matrix, lock: Lock, environment: Environment, variables: Collection[str] = ()) -> dict[str, str]:
    """Return the labels that are known before an image is built: its lock, builds, hosts, GPUs and variables' names."""
    labels = {
        "org.opencontainers.image.description": str(environment),
        LOCK: lock_digest(lock),
        BUILDS: json.dumps([build.to_json() for build in environment.builds]),
        "envbuild.python": str(environment.python),
        "envbuild.platform": environment.platform,
        HOSTS: hosts_label(environment),
    }
    if lock.accept:
        labels[ACCEPT] = ",".join(lock.accept)
    if variables:
        labels[VARIABLES] = ",".join(sorted(variables))
    if environment.uses_gpu:
        cuda = max(build.cuda for build in environment.builds if build.cuda)
        labels[GPUS] = generations(environment, matrix, partial(judge_locked, matrix, environment))
        labels["envbuild.lowest-driver"] = str(lowest_driver(matrix, cuda, "linux") or "unknown")
    return labels


def read_labels(labels: Mapping[str, str], image: str) -> Environment:
    """Return the environment that an image's labels describe, as far as the judge needs it: without its packages."""
    if BUILDS not in labels:
        fix = "Build it again with this envbuild. To judge any other image, run `envbuild doctor` inside it."
        raise InputError("not-an-envbuild-image", f"{image} has no envbuild labels.", fix)

    def label(name: str) -> document.Node:
        return document.parse(labels.get(name, ""), f"{image}, label {name}")

    hosts: dict[str, Host] = {name.text(): read_host(host) for name, host in label(HOSTS).pairs()}
    builds = tuple(map(read_build, label(BUILDS).items()))
    if not (hosts and builds):
        raise label(BUILDS).error("it names no build or no host")
    python = label("envbuild.python").parse(Version)
    return Environment("image", label("envbuild.platform").text(), python, None, hosts, builds, (), (), ())


def labels_of_inventory(matrix: Matrix, lock: Lock, environment: Environment, inventory: Inventory) -> dict[str, str]:
    """Return the labels that say what an image's files hold, and which GPUs all of it serves."""
    labels = {INVENTORY: dump_inventory(inventory)}
    if environment.uses_gpu:
        rows = [measurement_of(matrix, inventory, environment, build) for build in environment.builds]
        labels[READINGS] = json.dumps({b.framework: r.to_line() for b, r in zip(environment.builds, rows, strict=True)})
        judge = partial(judge_locked, matrix, environment, inventory=inventory, accept=lock.accept)
        labels[GPUS] = generations(environment, matrix, judge)
    return labels


def inventory_of_readings(labels: Mapping[str, str], image: str, matrix: Matrix) -> Inventory | None:
    """Return what an image with no inventory label says of its frameworks and its cuDNN, or None if it says nothing."""
    try:
        rows = {name: parse_line(line) for name, line in json.loads(labels.get(READINGS, "{}")).items()}
    except (ValueError, TypeError, AttributeError) as cause:
        raise InputError("bad-file", f"{image}, label {READINGS}: {cause}") from cause
    components = []
    for name, row in rows.items():
        code = Coverage(row.machine_code, row.ptx, row.ptx_isa)
        groups = (Group(code.machine, code.ptx, code.ptx_isa, modules=1, own=True),) if code else ()
        arch = "aarch64" if row.platform == "linux-aarch64" else "x86_64"
        library = Library(f"lib{name}.so", 0, "elf", arch, groups, code, (), None, ())
        rivals = matrix.frameworks[name].rivals if name in matrix.frameworks else (row.package,)
        package = row.package if row.package in rivals else rivals[0]
        components.append(Component("wheel", package, str(row.release), (library,), cuda=row.cuda, cudnn=row.cudnn))
    return Inventory(tuple(components), library_names=frozenset({"dl_sym.so"})) if components else None
