"""Talking to image registries, by the OCI distribution protocol. Nothing here needs an engine."""

from envbuild.oci.references import Reference
from envbuild.oci.repository import Repository
from envbuild.oci.types import Descriptor, Manifest, RemoteImage

__all__ = ["Descriptor", "Manifest", "Reference", "RemoteImage", "Repository"]
