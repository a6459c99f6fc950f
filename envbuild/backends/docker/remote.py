"""A project's images in their registry, each with its bill of materials."""

from __future__ import annotations

from dataclasses import dataclass

from envbuild.backends.docker.backend import DockerBackend
from envbuild.backends.docker.layers import Assembled
from envbuild.backends.docker.push import Push
from envbuild.backends.docker.registry import open_repository
from envbuild.errors import OutsideError
from envbuild.network.settings import Network
from envbuild.oci import Manifest, Reference, RemoteImage, Repository
from envbuild.oci.attachments import attach, attached
from envbuild.progress import Progress

_SBOM = "application/vnd.cyclonedx+json", "envbuild.cdx.json"


def has_sbom(repository: Repository, image: Manifest) -> bool:
    """Tell whether envbuild has attached a bill of materials to an image, which it does only to one that has passed."""
    return attached(repository, image, *_SBOM) is not None


@dataclass(frozen=True)
class Remote:
    """Finds and pushes images by their full names."""

    docker: DockerBackend
    network: Network
    progress: Progress

    def _repository(self, image: str, pushing: bool = True) -> Repository:
        return open_repository(image, self.network, self.docker.engine, pushing)

    def find(self, image: str, pushing: bool) -> tuple[RemoteImage | None, str | None]:
        """Return an image as its registry has it, and the bill of materials that envbuild has attached to it."""
        repository = self._repository(image, pushing)
        found = repository.image(Reference.parse(image).version)
        sbom = attached(repository, found.manifest, *_SBOM) if found else None
        return found, sbom.decode() if sbom else None

    def push(self, image: str, sbom: str, assembled: Assembled | None) -> str:
        """Push the engine's image of this name, and return its digest. No one finds its tag before all is there."""
        repository = self._repository(image)
        manifest = Push(self.docker.engine, repository, self.docker.scratch, self.progress).send(image, assembled)
        self._attach(repository, manifest, sbom)
        repository.put_manifest(manifest, Reference.parse(image).version)
        return manifest.digest

    def attach_sbom(self, image: str, manifest: Manifest, sbom: str) -> None:
        """Attach a bill of materials, or warn: some registries take nothing but images."""
        self._attach(self._repository(image), manifest, sbom)

    def _attach(self, repository: Repository, manifest: Manifest, sbom: str) -> None:
        try:
            attach(repository, manifest, *_SBOM, sbom.encode())
        except OutsideError as error:
            self.progress.note(f"Warning: the SBOM is not attached to the image. {error.message}")
