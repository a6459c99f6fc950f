"""The Docker back end."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from docker.errors import NotFound
from packaging.version import Version

from envbuild.backends.base import Command, Recipe, digest
from envbuild.backends.docker.builder import build_image
from envbuild.backends.docker.containers import capture, open_file, run_command
from envbuild.backends.docker.engine import Engine, engine_errors
from envbuild.binaries import Library, read_library
from envbuild.errors import InputError, NoBuildError, OutsideError
from envbuild.host.types import ARCHITECTURES, Host
from envbuild.network.settings import Network, load_network
from envbuild.process import Outcome, last_lines
from envbuild.progress import Progress
from envbuild.project.lock import Environment
from envbuild.render.docker import PREFIX, render_docker
from envbuild.render.output import write_scratch

_SCRIPT = "/opt/envbuild/script.py"


class DockerBackend:
    name = "docker"

    def __init__(self, folder: Path, network_mode: str | None = None) -> None:
        self.engine = Engine()
        self.repository = f"envbuild/{folder.name}"
        # The classic builder keeps each build stage as an image without a name, gigabytes each.
        self._stage_list = folder / "stages.txt"
        self._fresh_stages: list[str] = []
        self.network_mode = network_mode
        self.base_image = ""
        self.base_digest: str | None = None
        self.glibc: Version | None = None
        self._base_id = ""
        self._platform = ""

    def prepare(self, base_image: str, with_gpus: bool, progress: Progress) -> None:
        """Gets the base image and starts it once, so that a missing toolkit shows before any long download."""
        image = self.engine.obtain(base_image, progress)
        self.base_image, self._base_id = base_image, image["Id"]
        self.base_digest = next((name.partition("@")[2] for name in image.get("RepoDigests") or ()), None)
        self._platform = Host("linux", ARCHITECTURES.get(image["Architecture"], image["Architecture"])).platform
        script = "getconf GNU_LIBC_VERSION && command -v apt-get" + (" && nvidia-smi -L" if with_gpus else "")
        outcome = capture(self.engine, base_image, [script], with_gpus, 120, entrypoint=["/bin/sh", "-c"])
        glibc = re.search(r"glibc (\d+\.\d+)", outcome.output)
        if not glibc or "apt-get" not in outcome.output:
            raise InputError(
                "bad-base-image",
                f"{base_image} is not a Debian or Ubuntu image that runs here.\n{last_lines(outcome.output, 3)}",
                "Pass another --base-image.",
            )
        if outcome.code:
            raise OutsideError(
                "container-gpu",
                f"Docker starts with the GPU, but nvidia-smi fails inside:\n{last_lines(outcome.output, 3)}",
                "Reinstall the NVIDIA Container Toolkit and restart Docker, or use --backend conda.",
            )
        self.glibc = Version(glibc[1])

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
        # Mirrors change where the bytes come from, not what they are.
        files = render_docker(
            recipe.lock, recipe.environment, recipe.variables, Network(), self._base_id, recipe.archives
        )
        # sources.txt has the hashes of the archives.
        return f"{self.repository}:{digest(sorted(item for item in files.items() if isinstance(item[1], str)))}"

    def exists(self, location: str) -> bool:
        return self.engine.image(location) is not None

    def build(self, recipe: Recipe, location: str, progress: Progress) -> None:
        mode = self.network_mode
        if mode is None and recipe.network.uses_loopback(recipe.environment.pages):
            progress.note("A mirror or proxy is on this machine itself, so the build uses the host's network.")
            mode = "host"
        files = render_docker(
            recipe.lock, recipe.environment, recipe.variables, recipe.network, self.base_image, recipe.archives
        )
        builder = "BuildKit" if self.engine.has_buildkit else "the classic builder"
        with (
            tempfile.TemporaryDirectory(prefix="envbuild-") as folder,
            progress.step(f"Building the image with {builder}"),
        ):
            write_scratch(Path(folder), files)
            labels = {"envbuild.project": self.repository}
            build_image(
                self.engine, Path(folder), location, labels, recipe.network.proxies, mode, progress, self._note_stage
            )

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

    def _tags(self) -> list[str]:
        with engine_errors():
            tags = [tag for image in self.engine.client.api.images(self.repository) for tag in image["RepoTags"] or ()]
        return [tag for tag in tags if tag.startswith(f"{self.repository}:")]

    def adopt(self, location: str) -> str:
        for tag in self._tags():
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

    def run(self, location: str, command: Command) -> int:
        network = load_network()
        loopback = Network(proxies=network.proxies).uses_loopback(())
        return run_command(self.engine, location, command, network, self.network_mode or ("host" if loopback else None))

    def remove(self, location: str) -> None:
        with engine_errors(), suppress(NotFound):
            self.engine.client.api.remove_image(location)

    def remove_all(self) -> None:
        for tag in self._tags():
            self.remove(tag)
        self._remove_stages()
