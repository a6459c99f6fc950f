"""One repository of a registry: its manifests and blobs, read and written."""

from __future__ import annotations

import hashlib
import io
import json
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import IO, Any
from urllib.parse import urljoin

import requests

from envbuild.errors import InputError, OutsideError
from envbuild.network.settings import Network, retries
from envbuild.oci.connection import Connection, explanation
from envbuild.oci.references import Reference
from envbuild.oci.types import INDEX, MANIFEST_TYPES, Descriptor, Manifest, RemoteImage
from envbuild.streams import Chunks

_BLOCK = 1 << 20
_BROKEN = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)
# 404 is for an upload that the registry has forgotten.
_WORTH_ANOTHER_TRY = (404, 408, 429, 500, 502, 503, 504)


class Repository:
    """A repository such as registry.example.org/team/train. Threads may share it.

    `insecure` allows plain HTTP and any certificate. With `pushing`, the login is for writing from the start.
    """

    def __init__(self, name: str, network: Network, insecure: bool = False, pushing: bool = False) -> None:
        self.reference = Reference.parse(name)
        self._connection = Connection(self.reference, network, insecure, pushing)

    def _send(self, method: str, path: str, **options: Any) -> requests.Response:
        with self._connection.errors():
            return self._connection.send(method, path, **options)

    def _accepted(self, answer: requests.Response, what: str) -> requests.Response:
        if not answer.ok:
            cause = f"{self.reference.repository}: the registry refuses {what}: {explanation(answer)}."
            raise OutsideError("registry", cause, "Try again.")
        return answer

    @contextmanager
    def _well_formed(self, what: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            cause = f"{self.reference.repository}: the registry's answer is not {what} ({error!r})."
            raise OutsideError("registry", cause, "Check that the address is a registry's.") from error

    def tags(self) -> list[str]:
        """Return all the tags, or none if the repository does not exist yet."""
        tags: list[str] = []
        page: str | None = "tags/list"
        while page and (answer := self._send("GET", page)).status_code != 404:
            with self._well_formed("a list of tags"):
                tags += self._accepted(answer, "to list its tags").json().get("tags") or ()
            page = answer.links.get("next", {}).get("url")
        return tags

    def manifest(self, version: str) -> Manifest | None:
        """Return what a tag or a digest stands for, or None if the repository does not have it."""
        answer = self._send("GET", f"manifests/{version}", headers={"Accept": ", ".join(MANIFEST_TYPES)})
        if answer.status_code == 404:
            return None
        self._accepted(answer, f"to send {version}")
        manifest = Manifest(answer.headers.get("Content-Type", "").partition(";")[0], answer.content)
        with self._well_formed("a manifest"):
            if not manifest.layers and manifest.document["schemaVersion"] != 2:
                raise ValueError("it has the first format, which engines no longer read")
            if version.startswith("sha256:") and manifest.digest != version:
                raise ValueError(f"its digest is not {version}")
        return manifest

    def referrers(self, digest: str) -> Manifest | None:
        """Return the index of what is attached to a manifest, or None if the registry keeps no such lists."""
        answer = self._send("GET", f"referrers/{digest}")
        return Manifest(INDEX, answer.content) if answer.headers.get("Content-Type", "").startswith(INDEX) else None

    def image(self, version: str, architecture: str | None = None) -> RemoteImage | None:
        """Return the image that a tag or a digest stands for, or None if the repository does not have it.

        Of several, return that for Linux on `architecture` (amd64, arm64), or on any if none is given.
        """
        named = manifest = self.manifest(version)
        with self._well_formed("an image"):
            while manifest and "manifests" in manifest.document:
                manifest = self.manifest(self._choose(manifest, version, architecture))
            if not (named and manifest):
                return None
            config = json.loads(self.read_blob(Descriptor.from_json(manifest.document["config"])))
            return RemoteImage(named, dict(config), manifest.layers)

    def _choose(self, index: Manifest, version: str, architecture: str | None) -> str:
        # Entries for no system are attestations.
        linux = [each for each in index.entries if each.get("platform", {}).get("os", "linux") == "linux"]
        offered = {each.get("platform", {}).get("architecture"): each["digest"] for each in reversed(linux)}
        if found := offered.get(architecture or "amd64") or offered.get(None):
            return str(found)
        if linux and not architecture:
            return str(linux[0]["digest"])
        cause = f"{self.reference.repository} has no image of {version} for Linux on {architecture or 'any processor'}."
        raise InputError("wrong-platform", cause, f"It has them for: {', '.join(sorted(offered)) or 'other systems'}.")

    def read_blob(self, blob: Descriptor) -> bytes:
        """Return a small blob."""
        with self.open_blob(blob) as stream:
            return stream.read()

    @contextmanager
    def open_blob(self, blob: Descriptor) -> Iterator[IO[bytes]]:
        """Yield a blob as a stream. After the block, what is left of it is read, and its digest is checked."""
        chunks = self._chunks(blob)
        try:
            yield io.BufferedReader(Chunks(chunks), _BLOCK)
            for _ in chunks:
                pass
        finally:
            chunks.close()

    def _chunks(self, blob: Descriptor) -> Generator[bytes]:
        """Yield a blob's bytes, going on from where a connection has broken."""
        seen, done = hashlib.sha256(), 0
        for tries_left in range(retries(), -1, -1):
            headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={done}-"} if done else {})
            answer = self._send("GET", f"blobs/{blob.digest}", headers=headers, stream=True)
            with self._connection.errors(), self._accepted(answer, f"to send {blob.digest}"):
                repeated = 0 if answer.status_code == 206 else done
                try:
                    for block in answer.iter_content(_BLOCK):
                        new, repeated = block[repeated:], max(0, repeated - len(block))
                        seen.update(new)
                        done += len(new)
                        yield new
                    break
                except _BROKEN:
                    if not tries_left:
                        raise
        if f"sha256:{seen.hexdigest()}" != blob.digest:
            cause = f"{self.reference.repository}: what the registry sends as {blob.digest} has another digest."
            raise OutsideError("hash-mismatch", cause, "Try again.")

    def has_blob(self, digest: str) -> bool:
        """Tell whether the repository has a blob."""
        return self._send("HEAD", f"blobs/{digest}").status_code == 200

    def put_blob(self, blob: Descriptor, content: IO[bytes]) -> bool:
        """Upload a blob unless the repository has it, and tell whether it was sent. A failed upload is begun again."""
        for attempt in range(retries() + 1):
            time.sleep(2**attempt - 1)
            if self.has_blob(blob.digest):
                return attempt > 0
            is_last = attempt == retries()
            with self._connection.errors():
                try:
                    answer = self._upload(blob, content)
                except _BROKEN:
                    if is_last:
                        raise
                    continue
            if is_last or answer.status_code not in _WORTH_ANOTHER_TRY:
                self._accepted(answer, f"a blob of {blob.size:,} bytes")
                break
        return True

    def _upload(self, blob: Descriptor, content: IO[bytes]) -> requests.Response:
        begun = self._connection.send("POST", "blobs/uploads/")
        if not begun.ok:
            return begun
        address, headers = (
            urljoin(begun.url, begun.headers.get("Location")),
            {"Content-Type": "application/octet-stream"},
        )
        return self._connection.send("PUT", address, params={"digest": blob.digest}, headers=headers, data=content)

    def put_manifest(self, manifest: Manifest, tag: str | None = None) -> None:
        """Store a manifest whose blobs the repository has, under a tag or else under its digest alone."""
        version, headers = tag or manifest.digest, {"Content-Type": manifest.media_type}
        answer = self._send("PUT", f"manifests/{version}", headers=headers, data=manifest.content)
        self._accepted(answer, f"to store {version}")
