"""Reaching the engine, and finding out before any long download whether it can do the job."""

from __future__ import annotations

import atexit
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import docker
import requests
import urllib3
from docker.errors import APIError, DockerException, NotFound
from docker.utils import parse_repository_tag

from envbuild import home
from envbuild.errors import OutsideError
from envbuild.installers.failures import offline_failure
from envbuild.progress import Progress
from envbuild.shipped import process
from envbuild.toml import tomllib

# On the containers that envbuild starts for its own purposes, with the project that they are for.
HELPER = "envbuild.helper"

# How NVIDIA's description in the Container Device Interface names a GPU, before `=all` or a number.
CDI_KIND = "nvidia.com/gpu"

_CONTAINERD_SETTINGS = Path("/etc/containerd/config.toml")
_OR_CONDA = "Or use --backend conda, which needs no Docker."


@contextmanager
def engine_errors() -> Iterator[None]:
    """Turn the errors of the Docker client into envbuild's, with advice."""
    try:
        yield
    except APIError as error:
        raise _refusal(str(error.explanation or error)) from error
    except (DockerException, requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise OutsideError(
            "engine-lost",
            f"The Docker engine stopped answering: {error}",
            "Start it, and run the command again.",
        ) from error


def _refusal(text: str) -> OutsideError:
    if re.search("could not select device driver|no known GPU vendor|invalid runtime name: nvidia", text):
        return OutsideError(
            "no-container-toolkit",
            f"Docker cannot reach the GPU, because the NVIDIA Container Toolkit is missing ({text}).",
            "Install nvidia-container-toolkit, then run `sudo nvidia-ctk runtime configure --runtime=docker` and "
            f"`sudo systemctl restart docker`. {_OR_CONDA}",
        )
    if "unresolvable CDI devices" in text:
        return OutsideError(
            "no-container-toolkit",
            f"Docker cannot reach the GPU, because its CDI description is missing ({text}).",
            f"Run `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`. {_OR_CONDA}",
        )
    if "no space left" in text:
        fix = "Free some where the engine keeps its images: `envbuild prune` removes envbuild's unused ones."
        return OutsideError("disk-full", f"The Docker engine's disk is full: {text}", fix)
    return OutsideError("engine-error", f"The Docker engine refused: {text}")


def unreachable(error: Exception) -> OutsideError:
    """Return the error that says why no engine could be reached, and what to do."""
    text = str(error)
    if "Permission denied" in text or "Access is denied" in text:
        return OutsideError(
            "engine-permission",
            "This user may not use Docker's socket.",
            f"Run `sudo usermod -aG docker $USER` and log in again. {_OR_CONDA}",
        )
    address = os.environ.get("DOCKER_HOST")
    if address or shutil.which("docker"):
        return OutsideError(
            "engine-not-running",
            f"No Docker engine answers{f' at {address} (DOCKER_HOST)' if address else ''}.",
            f"Start it: `sudo systemctl start docker`, or open Docker Desktop. {_OR_CONDA}",
        )
    return OutsideError("engine-missing", "Docker is not installed.", f"Install Docker Engine. {_OR_CONDA}")


@cache
def _podman_service(program: str) -> str:
    """Podman has no daemon, so one that speaks Docker's API runs for as long as envbuild does."""
    folder = Path(tempfile.mkdtemp(prefix="envbuild-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    address = f"unix://{folder}/podman.sock"
    service = process.Child([program, "system", "service", "--time=0", address])
    atexit.register(service.wait, 0)
    for _ in range(200):
        if (folder / "podman.sock").exists():
            return address
        time.sleep(0.05)
    output = process.last_lines(service.wait(0).output, 3)
    raise OutsideError("engine-not-running", f"Podman does not start:\n{output}", f"See `podman info`. {_OR_CONDA}")


def _connect() -> tuple[docker.DockerClient, str | None]:
    """The client, and the command-line program that talks to the same engine."""
    cli, podman = shutil.which("docker"), shutil.which("podman")
    asked = os.environ.get("ENVBUILD_ENGINE") == "podman"
    if asked and not podman:
        raise OutsideError("engine-missing", "ENVBUILD_ENGINE is podman, which is not installed.", "Install it.")
    if not asked:
        try:
            return docker.from_env(timeout=10), cli
        except DockerException:
            if not podman or os.environ.get("DOCKER_HOST") or sys.platform != "linux" or shutil.which("dockerd"):
                raise
    return docker.DockerClient(_podman_service(podman), timeout=10), podman


class Engine:
    """A connection to Docker or Podman. `owner` is the project whose helper containers it starts."""

    def __init__(self, owner: str = "") -> None:
        self.owner = owner
        try:
            self.client, self.cli = _connect()
            self.info: dict[str, Any] = self.client.info()
        except (DockerException, requests.RequestException) as error:
            raise unreachable(error) from error
        # Copying or removing several gigabytes can keep the engine silent for minutes.
        self.client.api.timeout = 1800
        if self.info.get("OSType") != "linux":
            raise OutsideError(
                "engine-not-linux",
                "Docker is set to Windows containers.",
                f"Switch to Linux containers. {_OR_CONDA}",
            )

    @cached_property
    def is_podman(self) -> bool:
        """Whether the engine is Podman."""
        return "BuildahVersion" in self.info

    def names_gpus_by_cdi(self) -> bool:
        """Tell whether GPUs are asked for by their CDI names, and not of NVIDIA's runtime. Raise for an old Podman."""
        if not self.is_podman:
            # Docker lists them from 28.2.
            return f"{CDI_KIND}=" in str(self.info.get("DiscoveredDevices")) and "nvidia" not in self.info["Runtimes"]
        release = self.info["ServerVersion"]
        if [int(number) for number in re.findall(r"\d+", release)[:2]] < [5, 5]:
            cause = f"Podman {release} ignores a request for GPUs that comes through its API."
            raise OutsideError("no-container-toolkit", cause, f"Upgrade it to 5.5 or later. {_OR_CONDA}")
        return True

    @property
    def _stores_in_containerd(self) -> bool:
        return "containerd.snapshotter" in str(self.info.get("DriverStatus"))

    @property
    def image_folder(self) -> Path | None:
        """The folder whose disk holds the engine's images, or None if that is not on this machine."""
        folder = Path(self.info.get("DockerRootDir") or "/nowhere")
        # A containerd that Docker starts itself has its socket and its files among Docker's.
        is_dockers_own = "/docker/" in (self.info.get("Containerd") or {}).get("Address", "")
        if self._stores_in_containerd and not is_dockers_own:
            folder = Path("/var/lib/containerd")
            with suppress(OSError, ValueError):
                folder = Path(tomllib.loads(_CONTAINERD_SETTINGS.read_text("utf-8")).get("root", folder))
        return folder if folder.is_dir() else None

    @property
    def loads_partial_archives(self) -> bool:
        """Whether an archive may omit the layers that the engine has: Docker's own store allows that, others not."""
        return not self.is_podman and not self._stores_in_containerd

    @cached_property
    def has_buildkit(self) -> bool:
        """Whether Docker's command line has buildx, and may use it."""
        if not self.cli or self.is_podman or os.environ.get("DOCKER_BUILDKIT") == "0":
            return False
        return process.run([self.cli, "buildx", "version"], timeout=20).code == 0

    def labels(self, name: str) -> Mapping[str, str]:
        """Return an image's labels, or none if the engine lacks it."""
        return (self.image(name) or {}).get("Config", {}).get("Labels") or {}

    def image(self, name: str) -> dict[str, Any] | None:
        """Return the engine's description of an image, or None if it does not have it."""
        with engine_errors():
            try:
                return dict(self.client.api.inspect_image(name))
            except NotFound:
                return None

    def load(self, archive: Iterable[bytes]) -> None:
        """Load an image archive. An error of whatever makes the archive is raised as it is, not as the engine's."""
        failures: list[Exception] = []

        def sent() -> Iterator[bytes]:
            try:
                yield from archive
            except Exception as error:
                failures.append(error)
                raise

        try:
            with engine_errors():
                for event in self.client.api.load_image(sent(), quiet=True) or ():
                    if "error" in event:
                        raise APIError(event["error"], explanation=event["error"])
        except OutsideError:
            if failures:
                raise failures[0] from None
            raise

    def helpers(self) -> list[str]:
        """Return the project's helper containers. While its lock is held, a killed envbuild has left them."""
        with engine_errors():
            return [
                each["Id"] for each in self.client.api.containers(all=True, filters={"label": f"{HELPER}={self.owner}"})
            ]

    def remove_helpers(self) -> None:
        """Stop and remove the project's helper containers."""
        for helper in self.helpers():
            with engine_errors(), suppress(APIError):
                self.client.api.remove_container(helper, force=True)

    def obtain(self, name: str, progress: Progress, offline: bool = False) -> dict[str, Any]:
        """Return the description of an image, pulling it if it is not here."""
        if image := self.image(name):
            return image
        if offline:
            raise offline_failure(f"The engine does not have the base image {name}.")
        repository, tag = parse_repository_tag(name)
        with progress.step(f"Pulling {name}"), engine_errors():
            try:
                for event in self.client.api.pull(repository, tag or "latest", stream=True, decode=True):
                    if "error" in event:
                        raise APIError(event["error"], explanation=event["error"])
                    if event.get("status") == "Downloading" and (detail := event.get("progressDetail")):
                        progress.transfer(event["id"], detail["current"], detail.get("total"))
            except APIError as error:
                raise OutsideError(
                    "base-image",
                    f"Docker cannot pull the base image {name}: {error.explanation}",
                    f"Set docker_registry in {home.config_file()} to a mirror, or pass --base-image with a Debian "
                    f"or Ubuntu image that you have. {_OR_CONDA}",
                ) from error
            return dict(self.client.api.inspect_image(name))
