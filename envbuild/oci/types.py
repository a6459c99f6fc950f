"""The documents of a registry: manifests, and the descriptors by which they name blobs."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
INDEX = "application/vnd.oci.image.index.v1+json"
CONFIG = "application/vnd.oci.image.config.v1+json"
GZIP_LAYER = "application/vnd.oci.image.layer.v1.tar+gzip"
ZSTD_LAYER = "application/vnd.oci.image.layer.v1.tar+zstd"
MANIFEST_TYPES = (
    MANIFEST,
    INDEX,
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
)


def digest_of(content: bytes) -> str:
    """Return the name that a registry gives these bytes."""
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


@dataclass(frozen=True)
class Descriptor:
    """Names a blob or a manifest by its content."""

    media_type: str
    digest: str
    size: int
    annotations: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, media_type: str, content: bytes) -> Descriptor:
        """Return the descriptor of these bytes."""
        return cls(media_type, digest_of(content), len(content))

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> Descriptor:
        """Read a descriptor of a manifest."""
        return cls(entry.get("mediaType", ""), entry["digest"], entry["size"], entry.get("annotations") or {})

    def to_json(self) -> dict[str, Any]:
        """Return the descriptor as a manifest holds it."""
        annotations = {"annotations": dict(self.annotations)} if self.annotations else {}
        return {"mediaType": self.media_type, "digest": self.digest, "size": self.size, **annotations}


@dataclass(frozen=True)
class Manifest:
    """A manifest, or an index of several, as the bytes that its digest is of."""

    media_type: str
    content: bytes

    @classmethod
    def of(cls, media_type: str, **members: Any) -> Manifest:
        """Return a new manifest or index with these members."""
        document = {"schemaVersion": 2, "mediaType": media_type, **members}
        return cls(media_type, json.dumps(document, separators=(",", ":")).encode())

    @property
    def digest(self) -> str:
        """What follows the `@` in a name that pins it."""
        return digest_of(self.content)

    @property
    def descriptor(self) -> Descriptor:
        """How another manifest names it."""
        return Descriptor.of(self.media_type, self.content)

    @cached_property
    def document(self) -> dict[str, Any]:
        """Its JSON."""
        return dict(json.loads(self.content))

    @property
    def entries(self) -> list[dict[str, Any]]:
        """The manifests that an index lists."""
        return list(self.document.get("manifests") or ())

    @property
    def layers(self) -> tuple[Descriptor, ...]:
        """Its blobs but for the config, lowest first. An index has none."""
        return tuple(map(Descriptor.from_json, self.document.get("layers") or ()))


@dataclass(frozen=True)
class RemoteImage:
    """An image of one architecture in a registry."""

    # What its name stands for, which is an index if it has several architectures.
    manifest: Manifest
    config: Mapping[str, Any]
    layers: tuple[Descriptor, ...]

    @property
    def digest(self) -> str:
        """What follows the `@` in a name that pins it."""
        return self.manifest.digest

    @property
    def labels(self) -> dict[str, str]:
        """Its labels, with those that it has inherited."""
        return dict((self.config.get("config") or {}).get("Labels") or {})

    @property
    def diff_ids(self) -> list[str]:
        """The digest of each layer before compression, lowest first."""
        return list((self.config.get("rootfs") or {}).get("diff_ids") or ())
