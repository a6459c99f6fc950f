"""Tells the containers that someone is using from those that a killed `envbuild run` has left."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docker.errors import NotFound

from envbuild.backends.docker.engine import HELPER, Engine, engine_errors
from envbuild.filelocks import if_free

# On the container of a user's command: the file that its envbuild keeps locked for as long as it lives.
OWNER = "envbuild.owner"


@dataclass(frozen=True)
class Runs:
    """The commands that are run in one project's images, with a lock file for each in `folder`."""

    engine: Engine
    folder: Path

    @contextmanager
    def owning(self) -> Iterator[dict[str, str]]:
        """Give the labels for a container that is this process's until the block ends."""
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / uuid.uuid4().hex
        try:
            with if_free(path):
                yield {OWNER: str(path)}
        finally:
            with suppress(OSError):
                path.unlink()

    def _containers(self, image_id: str) -> list[Mapping[str, Any]]:
        """The filter also finds the containers of images that are built on this one."""
        with engine_errors():
            found = self.engine.client.api.containers(all=True, filters={"ancestor": image_id})
        return [each for each in found if image_id.endswith(each["ImageID"].rpartition(":")[2])]

    def _is_orphan(self, container: Mapping[str, Any]) -> bool:
        """Of a container from another machine or another ENVBUILD_HOME, nothing is known."""
        owner = Path((container["Labels"] or {}).get(OWNER, ""))
        if owner.parent.resolve() != self.folder.resolve():
            return False
        with if_free(owner) as free:
            return free

    def users_of(self, image_id: str) -> list[str]:
        """Describe each container of the image whose `envbuild run` lives, or that someone has made by hand."""
        return [
            f"the {'' if each['State'] == 'running' else 'stopped '}container {each['Names'][0].lstrip('/')}"
            for each in self._containers(image_id)
            if not self._is_orphan(each) and (each["Labels"] or {}).get(HELPER) != self.engine.owner
        ]

    def remove_orphans(self, image_id: str) -> None:
        """Stop and remove the containers of the image whose `envbuild run` is dead."""
        self._remove_orphans_among(self._containers(image_id))

    def remove_orphans_labelled(self, label: str) -> None:
        """Stop and remove the project's containers that have this label and whose envbuild is dead."""
        with engine_errors():
            self._remove_orphans_among(self.engine.client.api.containers(all=True, filters={"label": label}))

    def _remove_orphans_among(self, containers: Iterable[Mapping[str, Any]]) -> None:
        for container in filter(self._is_orphan, containers):
            with engine_errors(), suppress(NotFound):
                self.engine.client.api.remove_container(container["Id"], force=True)
            Path(container["Labels"][OWNER]).unlink(missing_ok=True)
