"""Sends an image's layers to a repository: each compressed once, several at a time, and none that it has."""

from __future__ import annotations

import hashlib
import io
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from isal import isal_zlib

from envbuild.errors import OutsideError
from envbuild.oci.repository import Repository
from envbuild.oci.types import CONFIG, GZIP_LAYER, MANIFEST, Descriptor, Manifest
from envbuild.progress import Progress
from envbuild.streams import Chunks

# On each layer of a manifest, its digest before compression. A later push learns from it what need not be compressed.
DIFF_ID = "envbuild.diff-id"

# On CUDA's libraries this is sixteen times as fast as zlib's default, and a twentieth larger.
_LEVEL = 2
_GZIP = 16 + isal_zlib.MAX_WBITS
_BLOCK = 1 << 20
_WORKERS = min(8, max(3, os.cpu_count() or 1))


def layers_under(repository: Repository, tags: Iterable[str]) -> dict[str, Descriptor]:
    """Return the layers of those of these tags that envbuild has pushed, by their digests before compression."""

    def layers(tag: str) -> Sequence[Descriptor]:
        with suppress(OutsideError):
            if manifest := repository.manifest(tag):
                return manifest.layers
        return ()

    with ThreadPoolExecutor(_WORKERS) as pool:
        found = [layer for each in pool.map(layers, tags) for layer in each]
    return {layer.annotations[DIFF_ID]: layer for layer in found if DIFF_ID in layer.annotations}


class Upload:
    """The layers of one image on their way to a repository. `upload_to` makes one."""

    def __init__(self, repository: Repository, folder: Path, pool: ThreadPoolExecutor, progress: Progress) -> None:
        self.repository, self._folder, self._pool, self._progress = repository, folder, pool, progress
        self.stopped = threading.Event()
        # The size of each blob that the repository lacked.
        self.sent: list[int] = []
        self._layers: dict[str, Future[Descriptor]] = {}
        # Keeps the files that wait from filling the disk.
        self._room = threading.Semaphore(2 * _WORKERS)

    def __contains__(self, diff_id: str) -> bool:
        return diff_id in self._layers

    def reuse(self, diff_id: str, blob: Descriptor) -> None:
        """Take a blob of an earlier image for this layer, if the repository still has it."""
        if self.repository.has_blob(blob.digest):
            self._layers[diff_id] = self._pool.submit(lambda: blob)

    def add(self, diff_id: str, chunks: Iterable[bytes]) -> None:
        """Compress a layer's tar archive and send it, in the background."""
        self._start(diff_id, lambda: self._compress(diff_id, chunks))

    def add_compressed(self, diff_id: str, path: Path, blob: Descriptor) -> None:
        """Send a layer that is compressed already and delete its file, in the background."""
        self._start(diff_id, lambda: (path, blob))

    def _start(self, diff_id: str, compressed: Callable[[], tuple[Path, Descriptor]]) -> None:
        self._room.acquire()
        for layer in filter(Future.done, self._layers.values()):
            # Raises, if that one has failed.
            layer.result()
        self._layers[diff_id] = self._pool.submit(self._send, diff_id, compressed)

    def _send(self, diff_id: str, compressed: Callable[[], tuple[Path, Descriptor]]) -> Descriptor:
        try:
            path, blob = compressed()
            with _Watched(path, partial(self._show, blob)) as content:
                if self.repository.put_blob(blob, content):
                    self.sent.append(blob.size)
            path.unlink()
            return replace(blob, annotations={DIFF_ID: diff_id})
        finally:
            self._room.release()

    def _go_on(self) -> None:
        if self.stopped.is_set():
            raise KeyboardInterrupt

    def _show(self, blob: Descriptor, done: int) -> None:
        self._go_on()
        if blob.size > _BLOCK:
            self._progress.transfer(blob.digest.removeprefix("sha256:")[:12], done, blob.size)

    def _compress(self, diff_id: str, chunks: Iterable[bytes]) -> tuple[Path, Descriptor]:
        compressor, path = isal_zlib.compressobj(_LEVEL, wbits=_GZIP), self._folder / diff_id.removeprefix("sha256:")
        plain, packed = hashlib.sha256(), hashlib.sha256()
        with path.open("wb") as file:
            # In blocks of one size, since how its input is cut shows in the compressor's output.
            blocks = iter(partial(io.BufferedReader(Chunks(iter(chunks))).read, _BLOCK), b"")
            for block in chain(blocks, [b""]):
                self._go_on()
                plain.update(block)
                packed.update(output := compressor.compress(block) if block else compressor.flush())
                file.write(output)
        if f"sha256:{plain.hexdigest()}" != diff_id:
            raise OutsideError("hash-mismatch", "A file of the image has changed during its push.", "Try again.")
        return path, Descriptor(GZIP_LAYER, f"sha256:{packed.hexdigest()}", path.stat().st_size)

    def finish(self, config: bytes, diff_ids: Sequence[str]) -> Manifest:
        """Wait for the layers, then store the image under its digest alone, and return its manifest."""
        layers = [self._layers[diff_id].result().to_json() for diff_id in diff_ids]
        if self.repository.put_blob(blob := Descriptor.of(CONFIG, config), io.BytesIO(config)):
            self.sent.append(blob.size)
        self.repository.put_manifest(manifest := Manifest.of(MANIFEST, config=blob.to_json(), layers=layers))
        return manifest


@contextmanager
def upload_to(repository: Repository, folder: Path, progress: Progress) -> Iterator[Upload]:
    """Yield an upload that keeps its files in a folder. An error or Ctrl-C in the block ends its background work."""
    with ThreadPoolExecutor(_WORKERS) as pool:
        upload = Upload(repository, folder, pool, progress)
        try:
            yield upload
        finally:
            upload.stopped.set()


class _Watched(io.FileIO):
    """A file that tells how far it has been read."""

    def __init__(self, path: Path, on_read: Callable[[int], None]) -> None:
        super().__init__(path)
        self._on_read = on_read

    def read(self, size: int | None = -1) -> bytes:
        # The HTTP client asks for little at a time, and takes more.
        if block := super().read(_BLOCK):
            self._on_read(self.tell())
        return block
