"""The Docker back end."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from docker.errors import NotFound
from docker.utils import parse_repository_tag
from packaging.version import Version

from envbuild.backends.base import Command
from envbuild.backends.docker.containers import capture, open_file, run_command
from envbuild.backends.docker.engine import Engine, engine_errors
from envbuild.backends.docker.facts import facts_of, require_gpus
from envbuild.backends.docker.layers import gathered
from envbuild.binaries import Library, read_library
from envbuild.digests import digest
from envbuild.errors import InputError, NoBuildError, OutsideError
from envbuild.files import remove_folder
from envbuild.host.types import ARCHITECTURES, Host
from envbuild.network.settings import Network, load_network
from envbuild.plan.recipe import Recipe
from envbuild.progress import Progress
from envbuild.project.lock import Environment
from envbuild.render.image import PREFIX
from envbuild.shipped.process import Outcome

if TYPE_CHECKING:
    from envbuild.backends.docker.builder import Builder

PROJECT = "envbuild.project"
NAME = "envbuild.name"
# Beside its environment, a project may have the base with its apt packages, and the images of `build --all`.
ANY_KIND = "(-system|-trial|-images)?"

_APT = "envbuild.apt"
_SCRIPT = "/opt/envbuild/script.py"


class DockerBackend:
    name = "docker"

    def __init__(self, folder: Path, network_mode: str | None = None, builder: str | None = None) -> None:
        self.repository = f"envbuild/{folder.name}"
        self.engine = Engine(self.repository)
        root = Path(self.engine.info.get("DockerRootDir") or "/nowhere")
        self.image_folder: Path | None = root if root.is_dir() else None
        self.builder = builder
        self.buildx_options: list[str] = []
        self._scratch = folder / "scratch"
        # The classic builder keeps each build stage as an image without a name, gigabytes each.
        self._stage_list = folder / "stages.txt"
        self._fresh_stages: list[str] = []
        self.network_mode = network_mode
        self.base_image = ""
        self.base_digest: str | None = None
        self.glibc: Version | None = None
        self._base_id = ""
        self._platform = ""

    def prepare(self, base_image: str, with_gpus: bool, progress: Progress, offline: bool = False) -> None:
        """Gets the base image and starts it, so that a missing toolkit shows before any long download."""
        if self.builder and not self.engine.has_buildkit:
            raise OutsideError("no-buildx", "--builder needs Docker with buildx.", "Install docker-buildx-plugin.")
        image = self.engine.obtain(base_image, progress, offline)
        self.base_image, self._base_id = base_image, image["Id"]
        self.base_digest = next((name.partition("@")[2] for name in image.get("RepoDigests") or ()), None)
        self._platform = Host("linux", ARCHITECTURES.get(image["Architecture"], image["Architecture"])).platform
        self.glibc = Version(facts_of(self.engine, base_image, self._base_id).glibc)
        if with_gpus:
            require_gpus(self.engine, base_image)

    def check_fit(self, environment: Environment) -> None:
        if environment.platform != self._platform:
            raise InputError(
                "wrong-platform",
                f"The environment is for {environment.platform}, and this engine's images are {self._platform}.",
                "Here, use `envbuild lock` and `envbuild render`; build it on that machine.",
            )
        if environment.glibc and self.glibc and self.glibc < environment.glibc:
            raise NoBuildError(
                "glibc-too-old",
                f"The environment needs glibc {environment.glibc}, and {self.base_image} has {self.glibc}.",
                "Pass a newer --base-image.",
            )

    def location_of(self, recipe: Recipe) -> str:
        from envbuild.render.tags import content_digest

        return f"{self.repository}:{content_digest(recipe, self._base_id)}"

    def exists(self, location: str) -> bool:
        return self.engine.image(location) is not None

    def fingerprint(self, location: str) -> str:
        return str((self.engine.image(location) or {}).get("Id"))

    def labels(self, location: str) -> Mapping[str, str]:
        return (self.engine.image(location) or {}).get("Config", {}).get("Labels") or {}

    def sweep(self) -> None:
        self.engine.remove_helpers()
        remove_folder(self._scratch)

    def build(self, recipe: Recipe, location: str, progress: Progress) -> None:
        from envbuild.backends.docker import assembly
        from envbuild.matrix.load import load_matrix
        from envbuild.project.labels import labels_of

        labels = {
            **labels_of(load_matrix(), recipe.lock, recipe.environment),
            **recipe.labels,
            PROJECT: self.repository,
        }
        reason = "--builder was given" if self.builder else assembly.why_not(recipe, progress)
        remove_folder(self._scratch)
        self._scratch.mkdir(parents=True, mode=0o700)
        try:
            if reason:
                builder = self._builder(recipe, reason, progress)
                builder.whole_image(self.base_image, location, labels, self._scratch, self.buildx_options)
                return
            name = self.system_image(recipe, progress)
            base = self.engine.obtain(name, progress)
            facts = facts_of(self.engine, name, base["Id"])
            work = assembly.Assembly(self.engine, recipe, base, facts, self._scratch.resolve(), progress)
            with closing(work.archive(location, labels)) as archive:
                self.engine.load(gathered(archive))
        finally:
            with suppress(OSError):
                remove_folder(self._scratch)

    def system_image(self, recipe: Recipe, progress: Progress) -> str:
        """The base image, with the project's apt packages if it has any."""
        from envbuild.render.docker import render_system

        apt = " ".join(recipe.lock.apt)
        # The base of a packed environment has them already.
        if not apt or self.labels(self.base_image).get(_APT) == apt:
            return self.base_image
        tag = f"{self.repository}-system:{digest(self._base_id, recipe.lock.apt)}"
        if not self.exists(tag):
            files = {"Dockerfile": render_system(recipe.lock, recipe.network, self.base_image)}
            self._builder(recipe, "apt packages are wanted", progress).run(
                files, tag, {PROJECT: self.repository, _APT: apt}
            )
        return tag

    def _builder(self, recipe: Recipe, reason: str, progress: Progress) -> Builder:
        from envbuild.backends.docker.builder import Builder

        return Builder(self.engine, recipe, reason, self.builder, self.network_mode, progress, self._note_stage)

    def _note_stage(self, image: str) -> None:
        self._fresh_stages.append(image)
        with self._stage_list.open("a") as listing:
            listing.write(f"{image}\n")

    def _remove_stages(self, keep: Sequence[str] = ()) -> None:
        stages = self._stage_list.read_text().split() if self._stage_list.exists() else []
        for stage in reversed(stages):
            image = self.engine.image(stage)
            if image and not image["RepoTags"] and stage not in keep:
                # The engine refuses while another image is built on it.
                with suppress(OutsideError):
                    self.remove(stage)
        if stages:
            self._stage_list.write_text("".join(f"{stage}\n" for stage in keep))

    def images(self, kind: str = "") -> dict[str, Mapping[str, Any]]:
        """The project's, by tag. `kind` is a pattern for what follows the repository's name."""
        with engine_errors():
            found = self.engine.client.api.images(filters={"label": f"{PROJECT}={self.repository}"})
        # Images that people have built on these inherit the label, but not the name.
        ours = re.compile(rf"(docker.io/|localhost/)?({re.escape(self.repository)}{kind}:.*)")
        return {m[2]: image for image in found for tag in image.get("RepoTags") or () if (m := ours.fullmatch(tag))}

    def settle(self, location: str) -> str:
        return location

    def adopt(self, location: str) -> str:
        for tag in self.images():
            if tag != location:
                # A container may still be using it; the next `up` or `down` will get it.
                with suppress(OutsideError):
                    self.remove(tag)
        if self._fresh_stages:
            self._remove_stages(keep=self._fresh_stages)
        return f"{PREFIX}/bin/python"

    def run_script(self, location: str, source: str, with_gpus: bool, timeout: float) -> Outcome:
        return capture(self.engine, location, ["python", _SCRIPT], with_gpus, timeout, {_SCRIPT: source})

    def read_library(self, location: str, path: str) -> Library | None:
        with open_file(self.engine, location, path) as stream:
            return read_library(stream, path)

    def read_text(self, location: str, path: str) -> str:
        with open_file(self.engine, location, path) as stream:
            return stream.read().decode(errors="replace")

    def run(self, location: str, command: Command) -> int:
        network = load_network()
        loopback = Network(proxies=network.proxies).uses_loopback(())
        return run_command(self.engine, location, command, network, self.network_mode or ("host" if loopback else None))

    def remove(self, location: str) -> None:
        with engine_errors(), suppress(NotFound):
            self.engine.client.api.remove_image(location)

    def name_image(self, image: str, name: str) -> None:
        with engine_errors():
            self.engine.client.api.tag(image, *parse_repository_tag(name))

    def remove_with_name(self, tag: str, image: Mapping[str, Any]) -> None:
        """Also under the name that `build --all` has given it for a registry."""
        if (name := image["Labels"].get(NAME)) in image["RepoTags"]:
            self.remove(name)
        self.remove(tag)

    def remove_all(self) -> None:
        self.sweep()
        for tag in self.images("(-system|-trial)?"):
            self.remove(tag)
        self._remove_stages()
