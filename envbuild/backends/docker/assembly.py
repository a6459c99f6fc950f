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
from typing import Any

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
    SYSTEM_CERTIFICATES,
    USER,
    WORKSPACE,
    own_files,
    own_variables,
)
from envbuild.streams import Chunks

# These are large, and are sent to the engine only if it lacks them. The last is small, and is always made anew.
_OWN_LAYERS = {"conda": "Python and the conda packages", "framework": "the framework"}
_LAST_LAYER = "the other packages"

_TO_COMPILE = re.compile(r"\.(c|cc|cpp|cxx|cu|pyx|rs|f|f90)$", re.IGNORECASE)
_CODE = (
    "backends/docker/layers.py",
    "backends/docker/staging.py",
    "shipped/install/bytecode.py",
    "shipped/install/conda_packages.py",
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
    """Group the steps of the install plan into an image's layers, in order, by what each layer holds."""
    grouped: dict[str, list[Step]] = {}
    for step in install_plan(environment):
        grouped.setdefault(_OWN_LAYERS.get(step.name, _LAST_LAYER), []).append(step)
    return grouped


def _names(archive: Path) -> list[str]:
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            return zipped.namelist()
    with tarfile.open(archive) as tar:
        return tar.getnames()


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
    # Each as (key, what it holds, sha256).
    _made: list[tuple[str, str, str]] = field(default_factory=list)

    def archive(self, tag: str, labels: Mapping[str, str]) -> Generator[bytes]:
        """Yield the image as `docker save` would. Each layer is sent before the next one changes the prefix."""
        paths = [f"base-{index}" for index, _ in enumerate(self.base["RootFS"]["Layers"])]
        if not self.engine.loads_partial_archives:
            yield from self._base_layers(paths)
        prefix = self.scratch / "env"
        yield from self._prefix_layers(prefix)
        own = layers.Layer(self._own_members())
        yield from own.as_file("own")
        self._made.append(("own", "the lock, the smoke test and the user", own.diff_id))
        labels = {
            **labels,
            **self.recipe.describe(prefix),
            LAYERS: json.dumps({k: id_ for k, _, id_ in self._made[:-1]}),
            LAYERS_DIGEST: layers_digest([*self.base["RootFS"]["Layers"], *(id_ for _, _, id_ in self._made)]),
        }
        manifest = [{"Config": "config.json", "RepoTags": [tag], "Layers": paths + [key for key, _, _ in self._made]}]
        for name, content in (("config.json", self._config(labels)), ("manifest.json", manifest)):
            yield from layers.file(name, json.dumps(content).encode()).chunks()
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

    def _prefix_layers(self, prefix: Path) -> Iterator[bytes]:
        environment = self.recipe.environment
        installer, staging = Installer(self.recipe, prefix, self.progress, PREFIX), Staging(prefix)
        known = self._known() if self.engine.loads_partial_archives else {}
        key = digest(self.base["Id"], [(resources.PACKAGE / name).read_bytes() for name in _CODE])
        for what, steps in layer_steps(environment).items():
            key = digest(key, environment.conda, steps)
            for step in steps:
                installer.carry_out(step)
            names = staging.added()
            if what == _LAST_LAYER or key not in known:
                with self.progress.step(f"Making the layer of {what}"):
                    staging.relocate(names)
                    staging.compile(names)
                    layer = layers.Layer(staging.members(names + staging.added()))
                    yield from layer.as_file(key)
                known[key] = layer.diff_id
            self._made.append((key, what, known[key]))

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
        members |= {name: layers.folder(name, USER) for name in (HOME, WORKSPACE)}
        if not self.facts.has_certificates:
            members[SYSTEM_CERTIFICATES] = layers.link(SYSTEM_CERTIFICATES, PREFIX_CERTIFICATES)
        above = {str(parent) for name in members for parent in PurePosixPath(name).parents} - {"/"}
        return [members.get(name) or layers.folder(name) for name in sorted(above | members.keys())]

    def _config(self, labels: Mapping[str, str]) -> dict[str, Any]:
        below = self.base.get("Config") or {}
        variables = dict(entry.partition("=")[::2] for entry in below.get("Env") or ())
        variables["PATH"] = f"{PREFIX}/bin:{variables.get('PATH', _PATH)}"
        variables |= own_variables(self.recipe.environment) | dict(self.recipe.variables)
        steps = [
            *(("the base image", id_) for id_ in self.base["RootFS"]["Layers"]),
            *(made[1:] for made in self._made),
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
                "Cmd": ["bash"],
                "WorkingDir": WORKSPACE,
                "Labels": {**(below.get("Labels") or {}), **labels},
            },
            "rootfs": {"type": "layers", "diff_ids": [id_ for _, id_ in steps]},
            "history": [{"created": now, "created_by": f"envbuild: {what}"} for what, _ in steps],
        }
