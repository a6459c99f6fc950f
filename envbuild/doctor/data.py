"""Measures a data set where it lies, and says what follows from the figures."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from envbuild.compat.findings import Finding, error
from envbuild.doctor import reads, storage
from envbuild.doctor.machine import diagnose_shared_memory
from envbuild.doctor.types import Diagnosis, lacking
from envbuild.errors import InputError

# One GPU trains an image classifier at some hundreds of samples a second. A spinning disk seeks about a hundred times.
ENOUGH_SAMPLES = 300
# Whatever the count, a disk that gives this much is not what holds training up.
ENOUGH_BYTES = 150e6
WORKERS = 8
_LISTING_SECONDS, _READING_SECONDS = 3, 8


def _size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"


def diagnose_data(folder: Path) -> Diagnosis:
    """Time reads of the data in a folder, and say whether its disk would keep a GPU waiting."""
    if not folder.exists():
        raise InputError("bad-usage", f"--data: {folder} does not exist.")
    diagnosis, (kind, described) = Diagnosis(), storage.kind_of(folder.resolve())
    waiting = Counter(storage.waiting_processes())
    listing = reads.list_files(folder, _LISTING_SECONDS)
    files = listing.small + listing.archives
    total, memory = sum(size for _, size in files), storage.memory_bytes()
    diagnosis.observe("Storage", described)
    diagnosis.observe("Data", f"{'' if listing.complete else 'at least '}{len(files)} files, {_size(total)}")
    diagnosis.observe("Memory", _size(memory) if memory else "not known")
    diagnosis.measured |= {
        "storage": kind,
        "files": len(files),
        "bytes": total,
        "complete": listing.complete,
        "memory": memory,
    }
    fits = listing.complete and memory is not None and total < 0.6 * memory

    # A few labels beside large archives are not the data, nor is one checkpoint among many images.
    small_bytes = sum(size for _, size in listing.small)
    kinds = [False] * bool(listing.small and (len(listing.small) >= 100 or small_bytes >= total / 10))
    kinds += [True] * bool(listing.archives and total - small_bytes >= total / 10)
    for archives in kinds:
        seconds = min(_READING_SECONDS / len(kinds) / 3, 1.5)
        speeds = []
        for each, workers in (
            (reads.in_order(listing, archives), 1),
            (reads.shuffled(listing, archives, 0), 1),
            (reads.shuffled(listing, archives, 1), WORKERS),
        ):
            speeds.append(reads.time_reads(each, seconds, workers))
            waiting.update(storage.waiting_processes())
        diagnosis.findings += _judge(speeds, archives, kind, fits, diagnosis)
    if not kinds:
        cause = "holds no file that can be read" if listing.complete else "gave no file within seconds"
        diagnosis.findings.append(lacking(f"{folder} {cause}, so nothing was measured."))

    # Any reader is in D state for a moment.
    stuck = sorted(process for process, count in waiting.items() if count > (1 + 3 * len(kinds)) / 2)
    diagnosis.observe("In D state", ", ".join(f"{name} ({pid})" for pid, name in stuck[:8]) or "no process")
    diagnosis.measured["waiting"] = [{"pid": pid, "name": name} for pid, name in stuck]
    if stuck:
        message = f"{len(stuck)} process(es) kept waiting for a disk. If it is this one, they lower these figures."
        diagnosis.findings.append(Finding("disk-wait", "warning", message))
    return diagnosis + diagnose_shared_memory()


def _judge(
    speeds: list[reads.Speed], archives: bool, kind: storage.StorageKind, fits: bool, diagnosis: Diagnosis
) -> Iterator[Finding]:
    title = "Archives" if archives else "Small files"
    if failure := next((speed.failure for speed in speeds if speed.failure and not speed.reads), None):
        yield error("unreadable-data", f"{title} cannot be read: {failure}.")
        diagnosis.remedy = "See that this user may read the files, and that their disk is mounted."
        return
    ordered, alone, together = (
        (speed.size / reads.SAMPLE_BYTES if archives else speed.reads) / speed.seconds for speed in speeds
    )
    rates = {"sequential": ordered, "shuffled": alone, f"shuffled_{WORKERS}_readers": together}
    diagnosis.measured["archives" if archives else "small_files"] = {key: round(rate, 1) for key, rate in rates.items()}
    diagnosis.observe(
        title,
        f"samples a second: {ordered:.0f} in order ({_size(speeds[0].size / speeds[0].seconds)}/s), "
        f"{alone:.0f} shuffled, {together:.0f} shuffled with {WORKERS} readers"
        + (f"; a sample is taken to be {reads.SAMPLE_BYTES >> 10} KiB" * archives),
    )
    if alone >= ENOUGH_SAMPLES or speeds[1].size / speeds[1].seconds >= ENOUGH_BYTES:
        if not speeds[1].uncached:
            yield lacking("This system's cache could not be kept out, so the disk may be slower than these figures.")
        return
    advice = []
    if together >= 2 * alone > 0:
        advice.append(f"More loader workers help: {WORKERS} readers get {together / alone:.1f} times as much.")
    else:
        advice.append("More loader workers will not help.")
    if ordered >= 3 * alone > 0:
        how = (
            "Shuffle whole shards and read each in order"
            if archives
            else "Pack the files into shards that are read in order"
        )
        advice.append(f"{how}, which is {ordered / alone:.0f} times as fast.")
    if fits and kind not in ("windows", "fuse"):
        advice.append("The data fits in memory, so epochs after the first will be faster.")
    advice.append("Move it into WSL's own file system." if kind == "windows" else "Or copy it to a local SSD.")
    start = (
        f"One shuffled reader gets {alone:.0f} samples a second, so workers will sit in D state while the GPU idles."
    )
    diagnosis.remedy = (
        f"Move the data {'into the file system of WSL itself' if kind == 'windows' else 'to a local SSD'}."
    )
    yield Finding("slow-storage", "warning", " ".join([start, *advice]))
