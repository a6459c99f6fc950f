"""The Docker back end."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from docker.errors import NotFound
from docker.utils import parse_repository_tag
from packaging.version import Version

from envbuild.backends import BackendName
from envbuild.backends.base import Command, Condition, Finished, Item, remove_unused
from envbuild.backends.docker.containers import call_command, capture, open_file, reading_folders, run_command
from envbuild.backends.docker.contents import inventory_of_image, labels_of_prefix
from envbuild.backends.docker.engine import Engine, engine_errors
from envbuild.backends.docker.facts import facts_of, require_gpus
from envbuild.backends.docker.kernel import KERNEL, run_kernel
from envbuild.backends.docker.layers import Assembled, gathered
from envbuild.backends.docker.runs import Runs
from envbuild.compat.findings import Finding
from envbuild.digests import digest
from envbuild.errors import InputError, NoBuildError, OutsideError
from envbuild.files import remove_folder
from envbuild.host.types import ARCHITECTURES, Host
from envbuild.installers.failures import tool_failure
from envbuild.inventory.types import Inventory
from envbuild.matrix.types import Matrix
from envbuild.network.settings import Network, load_network
from envbuild.plan.recipe import Recipe
from envbuild.plan.scripts import installer_source
from envbuild.progress import Progress
from envbuild.project.lock import Environment
from envbuild.render.image import PREFIX
from envbuild.shipped.process import Outcome

if TYPE_CHECKING:
    from envbuild.backends.docker.builder import Builder
    from envbuild.render.sbom import Licences

PROJECT = "envbuild.project"
NAME = "envbuild.name"
# Beside its environment, a project may have the base with its apt packages, and the images of `build --all`.
ANY_KIND = "(-system|-trial|-images)?"

_APT = "envbuild.apt"
_SCRIPT = "/opt/envbuild/script.py"


class DockerBackend:
    """Keeps a project's environments as images in the repository `envbuild/PROJECT`."""

    name: BackendName = "docker"

    def __init__(self, folder: Path, network_mode: str | None = None, builder: str | None = None) -> None:
        self.repository = f"envbuild/{folder.name}"
        self.engine = Engine(self.repository)
        self._runs = Runs(self.engine, folder / "runs")
        self.image_folder = self.engine.image_folder
        self.builder = builder
        self.buildx_options: list[str] = []
        self.scratch = folder / "scratch"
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
        """Get the base image and start it, so that a missing toolkit shows before any long download."""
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
        """Raise unless the environment is for the base image's platform, and that image's glibc is new enough."""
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
        """Return the tag of the image of this recipe on this base image."""
        from envbuild.render.tags import content_digest

        return f"{self.repository}:{content_digest(recipe, self._base_id)}"

    def exists(self, location: str) -> bool:
        """Return whether the engine has the image."""
        return self.engine.image(location) is not None

    def fingerprint(self, location: str) -> str:
        """Return the image's id."""
        return str((self.engine.image(location) or {}).get("Id"))

    def examine(self, location: str, environment: Environment) -> Condition | None:
        """Return the image's id as its whole condition, or None if the engine lacks it."""
        image = self.engine.image(location)
        return Condition(image["Id"]) if image else None

    def drift(self, location: str, environment: Environment) -> list[Finding]:
        """Return no findings: an image cannot change, and what a container changes goes with it."""
        return []

    def leave(self, location: str, environment: Environment, progress: Progress) -> list[Finding]:
        """Return no findings, and save nothing, since an image has no drift."""
        return []

    def warnings_before_running(self, location: str) -> list[str]:
        """Return no warnings, since an image shares no file that could be edited."""
        return []

    def restore(self, recipe: Recipe, location: str, progress: Progress) -> str:
        """Build the image again under the same tag. Its containers keep the one that they have."""
        self.build(recipe, location, progress)
        return location

    def labels(self, location: str) -> Mapping[str, str]:
        """Return the image's labels."""
        return self.engine.labels(location)

    def sweep(self) -> None:
        """Remove the containers and scratch files of a build or test that was killed."""
        self.engine.remove_helpers()
        remove_folder(self.scratch)

    def build(self, recipe: Recipe, location: str, progress: Progress) -> None:
        """Build the image: assembled on this machine where that can be done, and else from its Dockerfile."""
        with self.building(recipe, location, progress):
            pass

    @contextmanager
    def building(self, recipe: Recipe, location: str, progress: Progress) -> Iterator[Assembled | None]:
        """Build the image. If it was assembled, its layers stay at hand until the block ends."""
        from envbuild.backends.docker import assembly
        from envbuild.matrix.load import load_matrix
        from envbuild.project.labels import labels_of

        labels = {
            **labels_of(load_matrix(), recipe.lock, recipe.environment, recipe.variables),
            **recipe.labels,
            **recipe.image.labels,
            PROJECT: self.repository,
        }
        reason = "--builder was given" if self.builder else assembly.why_not(recipe, progress)
        remove_folder(self.scratch)
        self.scratch.mkdir(parents=True, mode=0o700)
        try:
            if reason:
                below = len(self.engine.obtain(self.base_image, progress)["RootFS"]["Layers"])
                builder = self._builder(replace(recipe, base_layers=below), reason, progress)
                builder.whole_image(self.base_image, location, labels, self.scratch, self.buildx_options)
                yield None
                return
            name = self.system_image(recipe, progress)
            base = self.engine.obtain(name, progress)
            facts = facts_of(self.engine, name, base["Id"])
            recipe = replace(recipe, describe=partial(labels_of_prefix, self.engine, name, recipe, load_matrix()))
            work = assembly.Assembly(self.engine, recipe, base, facts, self.scratch.resolve(), progress)
            with closing(work.archive(location, labels)) as archive:
                self.engine.load(gathered(archive))
            yield work.assembled
        finally:
            with suppress(OSError):
                remove_folder(self.scratch)

    def system_image(self, recipe: Recipe, progress: Progress) -> str:
        """Return the base image, with the project's apt packages if it has any."""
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
        """Return the project's images by tag. `kind` is a pattern for what follows the repository's name."""
        with engine_errors():
            found = self.engine.client.api.images(filters={"label": f"{PROJECT}={self.repository}"})
        # Images that people have built on these inherit the label, but not the name.
        ours = re.compile(rf"(docker.io/|localhost/)?({re.escape(self.repository)}{kind}:.*)")
        return {m[2]: image for image in found for tag in image.get("RepoTags") or () if (m := ours.fullmatch(tag))}

    def activate(self, location: str, progress: Progress) -> str:
        """Remove the project's other images that no container uses, and return the path of Python in this one."""
        remove_unused(self, [tag for tag in self.images() if tag != location], progress)
        if self._fresh_stages:
            self._remove_stages(keep=self._fresh_stages)
        return f"{PREFIX}/bin/python"

    def run_script(
        self, location: str, source: str, with_gpus: bool, timeout: float, folders: Mapping[str, Path] | None = None
    ) -> Outcome:
        """Run Python source in a container with no network, within a time limit."""
        options = reading_folders(self.engine, folders) if folders else {}
        return capture(self.engine, location, ["python", _SCRIPT], with_gpus, timeout, {_SCRIPT: source}, **options)

    def inventory(self, location: str, matrix: Matrix, earlier: Inventory | None) -> Inventory:
        """Return what the image holds."""
        return inventory_of_image(self.engine, location, matrix)

    def read_text(self, location: str, path: str) -> str:
        """Read a text file of the image."""
        with open_file(self.engine, location, path) as stream:
            return stream.read().decode(errors="replace")

    def licences(self, location: str) -> Licences:
        """Return the licences that the image's packages declare."""
        outcome = self.run_script(location, installer_source("licences"), False, 300)
        # A package may print something as Python starts.
        if outcome.code or not (listing := re.search(r'(?m)^\{"conda".*', outcome.output)):
            raise tool_failure("Reading the packages' licences", outcome.output)
        return dict(json.loads(listing[0]))

    def shell(self) -> list[str]:
        """Return the image's shell."""
        return ["bash"]

    def _network(self) -> tuple[Network, str | None]:
        """Return the settings and the mode for a user's container. A proxy on loopback needs the host's network."""
        network = load_network()
        loopback = Network(proxies=network.proxies).uses_loopback(())
        return network, self.network_mode or ("host" if loopback else None)

    def run(self, location: str, command: Command) -> int:
        """Run the command in a container that gets the terminal and the signals, and return its exit code."""
        with self._runs.owning() as labels:
            return run_command(self.engine, location, command, *self._network(), labels=labels)

    def run_kernel(self, location: str, command: Command, connection_file: Path) -> int:
        """Run ipykernel in a container that Jupyter can reach, and return its exit code."""
        # Jupyter restarts a kernel that hangs by killing it, and gives the next one the same ports.
        self._runs.remove_orphans_labelled(KERNEL)
        with self._runs.owning() as labels:
            return run_kernel(self.engine, location, command, connection_file, *self._network(), labels=labels)

    def call(self, location: str, command: Command, capture: bool) -> Finished:
        """Run the command in a container with no input, and wait for it."""
        with self._runs.owning() as labels:
            return call_command(self.engine, location, command, *self._network(), labels=labels, capture=capture)

    def users(self, location: str) -> list[str]:
        """Describe each container of the image, but for those that a killed envbuild has left."""
        image = self.engine.image(location)
        return self._runs.users_of(image["Id"]) if image else []

    def remove(self, location: str) -> None:
        """Remove a name of an image. With its last name go the image, and what a killed `run` has left of it."""
        image = self.engine.image(location)
        if image and len(image["RepoTags"] or ()) <= 1:
            self._runs.remove_orphans(image["Id"])
        with engine_errors(), suppress(NotFound):
            self.engine.client.api.remove_image(location)

    def name_image(self, image: str, name: str) -> None:
        """Give the image one more name."""
        with engine_errors():
            self.engine.client.api.tag(image, *parse_repository_tag(name))

    def remove_with_name(self, tag: str, image: Mapping[str, Any]) -> None:
        """Remove a tag, and the name that `build --all` has given its image for a registry."""
        if (name := image["Labels"].get(NAME)) in image["RepoTags"]:
            self.remove(name)
        self.remove(tag)

    def remove_all(self, progress: Progress) -> list[str]:
        """Remove the project's images, but for those of `build --all`, and return the tags that have to stay."""
        self.sweep()
        kept = remove_unused(self, self.images("(-system|-trial)?"), progress)
        self._remove_stages()
        return kept

    def leftovers(self, keep: str | None, reason: str) -> Iterator[Item]:
        """Yield the containers of killed builds, and the project's images but for `keep` and its base."""
        for helper in self.engine.helpers():
            yield Item("container", helper[:12], "a killed envbuild has left it", self.engine.remove_helpers)
        for tag, image in self.images(ANY_KIND).items():
            # Without its base, a project with apt packages could not be changed offline.
            if tag != keep and not (keep and "-system:" in tag):
                yield Item("image", tag, reason, partial(self.remove_with_name, tag, image), image["Size"])
