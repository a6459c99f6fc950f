"""Reaching the engine, and finding out before any long download whether it can do the job."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import docker
import requests
from docker.errors import APIError, DockerException, ImageNotFound
from docker.utils import parse_repository_tag

from envbuild import home, process
from envbuild.errors import OutsideError
from envbuild.progress import Progress

_OR_CONDA = "Or use --backend conda, which needs no Docker."


@contextmanager
def engine_errors() -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise _refusal(str(error.explanation or error)) from error
    except (DockerException, requests.RequestException) as error:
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
    return OutsideError("engine-error", f"The Docker engine refused: {text}")


def unreachable(error: Exception) -> OutsideError:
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


class Engine:
    def __init__(self) -> None:
        try:
            self.client = docker.from_env(timeout=10)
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
    def cli(self) -> str | None:
        return shutil.which("docker")

    @cached_property
    def has_buildkit(self) -> bool:
        if not self.cli or os.environ.get("DOCKER_BUILDKIT") == "0":
            return False
        return process.run([self.cli, "buildx", "version"], timeout=20).code == 0

    def image(self, name: str) -> dict[str, Any] | None:
        with engine_errors():
            try:
                return dict(self.client.api.inspect_image(name))
            except ImageNotFound:
                return None

    def obtain(self, name: str, progress: Progress) -> dict[str, Any]:
        """The image, pulled if it is not here."""
        if image := self.image(name):
            return image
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
