"""Pushes an image of the engine straight to its registry, whatever has built it and whichever store holds it."""

from __future__ import annotations

import hashlib
import json
import re
import tarfile
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from envbuild.backends.docker.engine import Engine, engine_errors
from envbuild.backends.docker.layers import Assembled
from envbuild.errors import OutsideError
from envbuild.oci import Descriptor, Manifest, Reference, Repository
from envbuild.oci.types import GZIP_LAYER, ZSTD_LAYER
from envbuild.oci.upload import Upload, layers_under, upload_to
from envbuild.progress import Progress
from envbuild.streams import Chunks

_BLOCK = 1 << 20
# Docker Hub counts each as a pull. A layer that they lack is compressed, and still not sent if the registry has it.
_TAGS_READ = 12
_OWN_TAG = re.compile(r".+-py.+-[0-9a-f]{12}")


@dataclass(frozen=True)
class Push:
    """Sends images to one repository. A layer comes from the first that has it: the registry, the build, the engine."""

    engine: Engine
    repository: Repository
    scratch: Path
    progress: Progress

    def send(self, image: str, assembled: Assembled | None = None) -> Manifest:
        """Store the engine's image of this name under its digest, not yet under its tag, and return its manifest."""
        diff_ids = self._diff_ids(image)
        self.scratch.mkdir(parents=True, exist_ok=True)
        with (
            self.progress.step(f"Pushing {image}"),
            tempfile.TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as folder,
            upload_to(self.repository, Path(folder), self.progress) as upload,
        ):
            for diff_id, blob in layers_under(self.repository, self._tags_like(Reference.parse(image).version)).items():
                if diff_id in diff_ids:
                    upload.reuse(diff_id, blob)
            config = self._add_assembled(assembled, upload, Path(folder)) if assembled else b""
            if not (config and all(each in upload for each in diff_ids)):
                config = self._add_saved(image, upload, Path(folder))
            manifest = upload.finish(config, diff_ids)
        whole = sum(layer.size for layer in manifest.layers)
        self.progress.note(f"Sent {min(sum(upload.sent), whole) / (1 << 20):,.1f} of its {whole / (1 << 20):,.1f} MiB.")
        return manifest

    def _diff_ids(self, image: str) -> list[str]:
        if not (described := self.engine.image(image)):
            raise OutsideError("environment-missing", f"{image} is gone, just before its push.", "Try again.")
        return list(described["RootFS"]["Layers"])

    def _tags_like(self, tag: str) -> list[str]:
        """Return the tags that are most likely to share layers with this one."""
        try:
            tags = list(filter(_OWN_TAG.fullmatch, self.repository.tags()))
        except OutsideError:
            # Some logins may push and not list.
            return []
        return sorted(tags, key=lambda other: -len({*tag.split("-")} & {*other.split("-")}))[:_TAGS_READ]

    def _add_assembled(self, assembled: Assembled, upload: Upload, folder: Path) -> bytes:
        """Add the layers whose files are still as they were, and those of the base. Return the image's config."""
        # The largest first, or it would be left to finish alone.
        for layer in sorted(assembled.layers, key=lambda each: -sum(member.size for member in each.members)):
            if layer.diff_id not in upload and all(member.is_intact for member in layer.members):
                upload.add(layer.diff_id, layer.chunks())
        if not all(each in upload for each in self._diff_ids(assembled.base)):
            self._add_saved(assembled.base, upload, folder)
        return assembled.config

    def _add_saved(self, image: str, upload: Upload, folder: Path) -> bytes:
        """Add the layers that the upload lacks from what `docker save` writes, and return the image's config."""
        diff_ids, folder = self._diff_ids(image), Path(tempfile.mkdtemp(dir=folder))
        others: dict[str, tuple[Path, str]] = {}
        with engine_errors():
            saved = Chunks(iter(self.engine.client.api.get_image(image)))
            with tarfile.open(fileobj=saved, mode="r|", bufsize=_BLOCK) as tar:
                for number, member in enumerate(tar):
                    # Newer engines name a file by its digest.
                    is_known = f"sha256:{member.name.rpartition('/')[2]}" in upload
                    if is_known or not (member.isfile() and (content := tar.extractfile(member))):
                        continue
                    digest = _write(content, path := folder / str(number))
                    if digest in upload:
                        path.unlink()
                    elif digest in diff_ids:
                        upload.add(digest, _read_once(path))
                    else:
                        others[member.name] = path, digest
        listing = json.loads(others["manifest.json"][0].read_bytes())[0]
        for diff_id, name in zip(diff_ids, listing["Layers"], strict=True):
            if diff_id not in upload:
                upload.add_compressed(diff_id, others[name][0], _as_stored(*others[name]))
        return others[listing["Config"]][0].read_bytes()


def _read_once(path: Path) -> Iterator[bytes]:
    with path.open("rb") as content:
        yield from iter(partial(content.read, _BLOCK), b"")
    path.unlink()


def _write(content: IO[bytes], path: Path) -> str:
    seen = hashlib.sha256()
    with path.open("wb") as copy:
        while block := content.read(_BLOCK):
            seen.update(block)
            copy.write(block)
    return f"sha256:{seen.hexdigest()}"


def _as_stored(path: Path, digest: str) -> Descriptor:
    """Describe a layer that containerd's store has kept as its registry or its builder had compressed it."""
    with path.open("rb") as content:
        return Descriptor(GZIP_LAYER if content.read(2) == b"\x1f\x8b" else ZSTD_LAYER, digest, path.stat().st_size)
