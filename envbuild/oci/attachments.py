"""Documents that are attached to an image as its referrers, where `oras discover` and scanners look for them."""

from __future__ import annotations

import io

from envbuild.oci.repository import Repository
from envbuild.oci.types import INDEX, MANIFEST, Descriptor, Manifest

_EMPTY = b"{}"
_EMPTY_TYPE = "application/vnd.oci.empty.v1+json"
_TITLE = "org.opencontainers.image.title"


def _index_tag(image: Manifest) -> str:
    """Where a registry without the referrers API has an image's referrers listed by its clients."""
    return image.digest.replace(":", "-")


def attach(repository: Repository, image: Manifest, media_type: str, name: str, content: bytes) -> None:
    """Attach a document to an image that the repository has, under a file name."""
    config, document = Descriptor.of(_EMPTY_TYPE, _EMPTY), Descriptor.of(media_type, content)
    repository.put_blob(config, io.BytesIO(_EMPTY))
    repository.put_blob(document, io.BytesIO(content))
    layers = [document.to_json() | {"annotations": {_TITLE: name}}]
    subject = image.descriptor.to_json()
    artifact = Manifest.of(MANIFEST, artifactType=media_type, config=config.to_json(), layers=layers, subject=subject)
    repository.put_manifest(artifact)
    if repository.referrers(image.digest) is None:
        earlier = repository.manifest(_index_tag(image))
        others = [each for each in earlier.entries if each["digest"] != artifact.digest] if earlier else []
        entry = artifact.descriptor.to_json() | {"artifactType": media_type}
        repository.put_manifest(Manifest.of(INDEX, manifests=[*others, entry]), _index_tag(image))


def attached(repository: Repository, image: Manifest, media_type: str, name: str) -> bytes | None:
    """Return the document of this type and file name that is attached to an image, or None if there is none."""
    index = repository.referrers(image.digest) or repository.manifest(_index_tag(image))
    for entry in index.entries if index else ():
        artifact = repository.manifest(entry["digest"]) if entry.get("artifactType") == media_type else None
        for layer in artifact.layers if artifact else ():
            if layer.annotations.get(_TITLE) == name:
                return repository.read_blob(layer)
    return None
