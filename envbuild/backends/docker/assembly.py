"""Makes an image without a builder: the layers are put together on this machine, and the engine loads them.

So an image is made from the same caches as a conda environment, no container sees a credential, a layer is written
once instead of three times, and the same packages give the same layer, byte for byte.
"""

from __future__ import annotations

import json
import os
import re
import sys
import tarfile
import zipfile
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from envbuild import home, resources
from envbuild.backends.docker import layers
from envbuild.backends.docker.engine import Engine, engine_errors
from envbuild.backends.docker.facts import Facts
from envbuild.backends.docker.staging import Staging
from envbuild.digests import digest
from envbuild.host.system import this_system
from envbuild.installers.files import fetched
from envbuild.installers.prefix import Installer
from envbuild.plan.builds import uses_system_compiler
from envbuild.plan.layers import layer_counts, own_packages
from envbuild.plan.recipe import Recipe
from envbuild.plan.steps import Step, install_plan
from envbuild.progress import Progress
from envbuild.project.labels import LAYERS, LAYERS_DIGEST, layers_digest
from envbuild.project.lock import Environment
from envbuild.render.image import (
    ENTRYPOINT,
    HOME,
    OWN,
    PREFIX,
    PREFIX_CERTIFICATES,
    PROFILE,
    SHARED_MODE,
    SYSTEM_CERTIFICATES,
    USER,
    WORKSPACE,
    own_files,
    own_variables,
)
from envbuild.shipped.install.package_layers import folders_above, split, with_bytecode
from envbuild.streams import Chunks

# What the layers of each step hold.
_HOLDS = {
    "conda": "Python and the conda packages",
    "framework": "the framework",
    "packages": "the other packages",
    "post-install": "the links to the libraries",
    "sources": "the packages from source",
    "editable": "the packages from source",
}
# The lock alone decides their files, so they are sent to the engine only if it lacks them.
_REUSABLE = ("conda", "framework", "packages")

_TO_COMPILE = re.compile(r"\.(c|cc|cpp|cxx|cu|pyx|rs|f|f90)$", re.IGNORECASE)
_CODE = (
    "backends/docker/layers.py",
    "backends/docker/staging.py",
    "shipped/install/bytecode.py",
    "shipped/install/conda_packages.py",
    "shipped/install/package_layers.py",
)
_INHERITED = ("ExposedPorts", "Volumes", "StopSignal", "Healthcheck", "Shell")
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def why_not(recipe: Recipe, progress: Progress) -> str | None:
    """Return why this machine cannot assemble the image, so that it needs a builder, or None if it can."""
    environment, system = recipe.environment, this_system()
    folder = next(each for each in (home.data_folder(), *home.data_folder().parents) if each.exists())
    glibc = system.glibc
    if system.platform != environment.platform or not glibc or glibc < (environment.glibc or glibc):
        return "this machine cannot run the environment's Python"
    if sys.platform == "linux" and (Path("/etc/NIXOS").exists() or os.statvfs(folder).f_flag & os.ST_NOEXEC):
        return f"this machine does not run downloaded programs from {folder}"
    for compiled in environment.compiled:
        if uses_system_compiler(compiled, recipe.variables_by_build[compiled.name]):
            return f"{compiled.name} is built with the compiler of the image's system"
    for wheel in () if environment.locks_its_builds else environment.sources:
        archive = recipe.archives.get(wheel.file) or fetched(wheel, recipe.network, progress)
        if any(map(_TO_COMPILE.search, _names(archive))):
            return f"{wheel.name} has code to compile for the image's system"
    return None


def layer_steps(environment: Environment) -> dict[str, list[Step]]:
    """Group the steps of the install plan by what their layers hold, in order."""
    grouped: dict[str, list[Step]] = {}
    for step in install_plan(environment):
        grouped.setdefault(_HOLDS[step.name], []).append(step)
    return grouped


def _names(archive: Path) -> list[str]:
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            return zipped.namelist()
    with tarfile.open(archive) as tar:
        return tar.getnames()


class _Made(NamedTuple):
    """A layer of the image."""

    # Its name in the archive. For one that can be reused, a digest of all that has gone into it and those below.
    key: str
    holds: str
    diff_id: str
    is_projects: bool = False


@dataclass
class Assembly:
    """The making of one image on this machine."""

    engine: Engine
    recipe: Recipe
    # The image below, as the engine describes it.
    base: Mapping[str, Any]
    facts: Facts
    scratch: Path
    progress: Progress
    _made: list[_Made] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.assembled = layers.Assembled(self.base["Id"])

    def archive(self, tag: str, labels: Mapping[str, str]) -> Generator[bytes]:
        """Yield the image as `docker save` would. Each layer is sent before the next one changes the prefix."""
        paths = [f"base-{index}" for index, _ in enumerate(self.base["RootFS"]["Layers"])]
        if not self.engine.loads_partial_archives:
            yield from self._base_layers(paths)
        prefix = self.scratch / "env"
        yield from self._prefix_layers(prefix)
        yield from self._layer("own", "the lock, the smoke test and the user", self._own_members())
        if self.recipe.copies:
            yield from self._layer("copies", "the project's files", self._copied_members(), is_projects=True)
        # The project's code changes most, so nothing else goes above it.
        self._made.sort(key=lambda made: made.is_projects)
        labels = {
            **labels,
            **self.recipe.describe(prefix),
            LAYERS: json.dumps({made.key: made.diff_id for made in self._made}),
            LAYERS_DIGEST: layers_digest([*self.base["RootFS"]["Layers"], *(made.diff_id for made in self._made)]),
        }
        manifest = [{"Config": "config.json", "RepoTags": [tag], "Layers": paths + [made.key for made in self._made]}]
        self.assembled.config = json.dumps(self._config(labels)).encode()
        yield from layers.file("config.json", self.assembled.config).chunks()
        yield from layers.file("manifest.json", json.dumps(manifest).encode()).chunks()
        yield layers.END

    def _base_layers(self, paths: list[str]) -> Iterator[bytes]:
        with engine_errors():
            saved = Chunks(iter(self.engine.client.api.get_image(self.base["Id"])))
            with tarfile.open(fileobj=saved, mode="r|", bufsize=1 << 20) as tar:
                for member in tar:
                    if member.issym():
                        yield layers.link(member.name, member.linkname).header
                    elif member.isfile() and (stream := tar.extractfile(member)):
                        if member.name == "manifest.json":
                            paths[:] = json.load(stream)[0]["Layers"]
                        elif member.name not in ("index.json", "oci-layout", "repositories"):
                            yield layers.header(member.name, member.size)
                            yield from iter(partial(stream.read, 1 << 20), b"")
                            yield layers.padding(member.size)

    def _layer(self, key: str, holds: str, members: list[layers.Member], is_projects: bool = False) -> Iterator[bytes]:
        layer = layers.Layer(members)
        yield from layer.as_file(key)
        self.assembled.layers.append(layer)
        self._made.append(_Made(key, holds, layer.diff_id, is_projects))

    def _prefix_layers(self, prefix: Path) -> Iterator[bytes]:
        environment = self.recipe.environment
        installer, staging = Installer(self.recipe, prefix, self.progress, PREFIX), Staging(prefix)
        known = self._known() if self.engine.loads_partial_archives else {}
        counts = layer_counts(environment, len(self.base["RootFS"]["Layers"]))
        tag = f"cpython-{environment.python.major}{environment.python.minor}"
        key = digest(self.base["Id"], [(resources.PACKAGE / name).read_bytes() for name in _CODE])
        for what, steps in layer_steps(environment).items():
            first, count = steps[0].name, counts.get(steps[0].name, 0)
            key = digest(key, environment.conda, steps, count)
            for step in steps:
                installer.carry_out(step)
            names = staging.added()
            parts = split(prefix, names, count, own_packages(environment) if first == "sources" else ())
            groups = [*parts.large.items(), (f"the rest of {what}" if parts.large else what, parts.small)]
            groups = [group for group in (*groups, ("the project's packages", parts.own)) if group[1]]
            keys = [digest(key, holds) for holds, _ in groups]
            if first in _REUSABLE and all(each in known for each in keys):
                self._made += [_Made(each, group[0], known[each]) for each, group in zip(keys, groups, strict=True)]
                continue
            with self.progress.step(f"Making the layers of {what}"):
                staging.relocate(names)
                for each, (holds, files) in zip(keys, groups, strict=True):
                    members = staging.members(with_bytecode(prefix, files, tag, staging.compile))
                    yield from self._layer(each, holds, members, is_projects=files is parts.own)
                # What has been compiled and relocated is not the next step's.
                staging.added()

    def _known(self) -> dict[str, str]:
        """Return the sha256 of each layer that the engine has, by its key."""
        with engine_errors():
            images = self.engine.client.api.images(filters={"label": LAYERS})
        return {key: id_ for image in images for key, id_ in json.loads(image["Labels"][LAYERS]).items()}

    def _own_members(self) -> list[layers.Member]:
        own = own_files(self.recipe.lock, self.recipe.environment, self.recipe.variables)
        files = {
            "/etc/passwd": f"{self.facts.passwd}envbuild:x:{USER}:{USER}::{HOME}:/bin/bash\n",
            "/etc/group": f"{self.facts.group}envbuild:x:{USER}:\n",
            **{f"{OWN}/{name}": text for name, text in own.items()},
        }
        members = {name: layers.file(name, text.encode()) for name, text in files.items()}
        program = "/usr/local/bin/envbuild-smoke"
        members[program] = layers.file(program, own["envbuild-smoke"].encode(), 0o755)
        members[PROFILE] = layers.file(PROFILE, own["profile.sh"].encode())
        members |= {name: layers.folder(name, USER, SHARED_MODE) for name in (HOME, WORKSPACE)}
        if not self.facts.has_certificates:
            members[SYSTEM_CERTIFICATES] = layers.link(SYSTEM_CERTIFICATES, PREFIX_CERTIFICATES)
        above = {str(parent) for name in members for parent in PurePosixPath(name).parents} - {"/"}
        return [members.get(name) or layers.folder(name) for name in sorted(above | members.keys())]

    def _copied_members(self) -> list[layers.Member]:
        members = {name: layers.folder(f"{WORKSPACE}/{name}", USER) for name in folders_above(self.recipe.copies)}
        for name, path in self.recipe.copies.items():
            members[name] = layers.from_disk(f"{WORKSPACE}/{name}", str(path), path.stat(), USER)
        return [layers.folder(WORKSPACE, USER, SHARED_MODE), *(members[name] for name in sorted(members))]

    def _config(self, labels: Mapping[str, str]) -> dict[str, Any]:
        below = self.base.get("Config") or {}
        variables = dict(entry.partition("=")[::2] for entry in below.get("Env") or ())
        variables["PATH"] = f"{PREFIX}/bin:{variables.get('PATH', _PATH)}"
        variables |= own_variables(self.recipe.environment) | dict(self.recipe.variables)
        steps = [
            *(("the base image", id_) for id_ in self.base["RootFS"]["Layers"]),
            *((made.holds, made.diff_id) for made in self._made),
        ]
        now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
        return {
            "architecture": self.base["Architecture"],
            "os": "linux",
            "created": now,
            "config": {
                **{key: below[key] for key in _INHERITED if below.get(key)},
                "User": str(USER),
                "Env": [f"{name}={value}" for name, value in variables.items()],
                "Entrypoint": ENTRYPOINT,
                "Cmd": self.recipe.image.cmd,
                "WorkingDir": WORKSPACE,
                "Labels": {**(below.get("Labels") or {}), **labels},
            },
            "rootfs": {"type": "layers", "diff_ids": [id_ for _, id_ in steps]},
            "history": [{"created": now, "created_by": f"envbuild: {what}"} for what, _ in steps],
        }
