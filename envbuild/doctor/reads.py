"""Times reads of a data set, past the page cache. Nothing is written."""

from __future__ import annotations

import mmap
import os
import random
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

ARCHIVE_BYTES = 32 << 20
# What one sample inside an archive is taken to be: about a photograph.
SAMPLE_BYTES = 128 << 10
_BLOCK = 4 << 20
_MOST_FILES = 200_000

# A file, and the part of it to read.
Read = tuple[str, int, int]


@dataclass
class Listing:
    """The files of a data set, split by size, and whether there was time to list them all."""

    # Each as (path, size), in the order in which they were most likely written.
    small: list[tuple[str, int]] = field(default_factory=list)
    archives: list[tuple[str, int]] = field(default_factory=list)
    complete: bool = False


def within(seconds: float, work: Iterable[Callable[[], None]]) -> None:
    """Run the jobs side by side, and wait for them no longer than `seconds`.

    Their threads are left behind when time is up, because a read from a dead server never returns.
    """
    threads = [threading.Thread(target=each, daemon=True) for each in work]
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))


def list_files(root: Path, seconds: float) -> Listing:
    """List as many files under a folder as the time allows, leaving out hidden and empty ones."""
    found, deadline = Listing(), time.monotonic() + seconds

    def walk() -> None:
        folders, seen = [str(root)], set()
        while folders and len(found.small) < _MOST_FILES:
            with suppress(OSError):
                path = folders.pop()
                status = Path(path).stat()
                if stat.S_ISREG(status.st_mode) and status.st_size:
                    (found.archives if status.st_size >= ARCHIVE_BYTES else found.small).append((path, status.st_size))
                elif stat.S_ISDIR(status.st_mode) and os.path.realpath(path) not in seen:
                    seen.add(os.path.realpath(path))
                    with os.scandir(path) as entries:
                        listed = [entry for entry in entries if not entry.name.startswith(".")]
                    folders += [entry.path for entry in sorted(listed, key=lambda e: (e.inode(), e.name), reverse=True)]
            if time.monotonic() > deadline:
                return
        found.complete = not folders

    within(seconds + 0.2, [walk])
    return Listing(list(found.small), list(found.archives), found.complete)


def in_order(listing: Listing, archives: bool) -> Iterator[Read]:
    """Return sequential reads: the archives block by block, or the first half of the small files."""
    if not archives:
        return ((path, 0, size) for path, size in listing.small[: max(len(listing.small) // 2, 1)])
    return ((path, at, _BLOCK) for path, size in listing.archives for at in range(0, size - _BLOCK + 1, _BLOCK))


def shuffled(listing: Listing, archives: bool, seed: int) -> Iterator[Read]:
    """Return random reads, as a shuffling data loader makes them.

    Of small files it takes others than `in_order` does, since a disk or a server has a cache of its own.
    """
    generator = random.Random(seed)
    if not archives:
        files = listing.small[len(listing.small) // 2 :]
        files = files[seed % 2 :: 2] or files
        return ((path, 0, size) for path, size in generator.sample(files, len(files)))
    picks = generator.choices(listing.archives, [size for _, size in listing.archives], k=20_000)
    return ((path, generator.randrange(size // SAMPLE_BYTES) * SAMPLE_BYTES, SAMPLE_BYTES) for path, size in picks)


@dataclass
class Speed:
    """How many reads were done, of how many bytes and in what time, and why any failed."""

    reads: int = 0
    size: int = 0
    seconds: float = 0
    # False if the page cache could not be kept out.
    uncached: bool = True
    failure: str | None = None


def _read(path: str, start: int, size: int, buffer: mmap.mmap, speed: Speed) -> int:
    if sys.platform == "linux":
        for flags in (os.O_DIRECT | os.O_NOATIME, os.O_DIRECT, 0):
            try:
                descriptor = os.open(path, os.O_RDONLY | flags)
                try:
                    if not flags:
                        os.posix_fadvise(descriptor, start, size, os.POSIX_FADV_DONTNEED)
                    view = memoryview(buffer)[: min(-(-size // 4096) * 4096, _BLOCK)]
                    return sum(os.preadv(descriptor, [view], at) for at in range(start, start + size, len(view)))
                finally:
                    os.close(descriptor)
            except OSError:
                if not flags:
                    raise
    speed.uncached = False
    with Path(path).open("rb", buffering=0) as file:
        file.seek(start)
        return len(file.read(size))


def time_reads(reads: Iterator[Read], seconds: float, workers: int = 1) -> Speed:
    """Do as many of the reads as `workers` threads manage within the time, and return the tally."""
    speed, turn, started = Speed(), threading.Lock(), time.monotonic()

    def work() -> None:
        # Aligned to a page, as direct reads require.
        buffer = mmap.mmap(-1, _BLOCK)
        while time.monotonic() - started < seconds:
            with turn:
                read = next(reads, None)
            if read is None:
                return
            try:
                size = _read(*read, buffer, speed)
            except OSError as error:
                speed.failure = error.strerror
                continue
            with turn:
                speed.reads, speed.size = speed.reads + 1, speed.size + size

    within(seconds + 0.2, [work] * workers)
    with turn:
        return Speed(speed.reads, speed.size, time.monotonic() - started, speed.uncached, speed.failure)
