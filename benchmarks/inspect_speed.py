"""Times the reader against `cuobjdump --list-elf` on a wheel's largest library, and measures its memory.

    python benchmarks/inspect_speed.py WHEEL --cuobjdump PATH

docs/how-to/inspect-gpu-code.md names the wheel and the version of cuobjdump, and has the results. Linux only.
"""

from __future__ import annotations

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
import zipfile
from collections.abc import Callable
from pathlib import Path

from envbuild.binaries import inspect_path

LEAST_SPEEDUP = 15
MOST_MEGABYTES = 200


def seconds(action: Callable[[], object]) -> float:
    """Return how long the action takes."""
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def summary(times: list[float]) -> str:
    """Return the median with the range."""
    return f"median {statistics.median(times):.3f} s ({min(times):.3f} to {max(times):.3f})"


def speedup(library: Path, cuobjdump: str, runs: int) -> float:
    """Return how many times faster the reader is than cuobjdump, once both have found the same entries."""

    def theirs() -> str:
        return subprocess.run([cuobjdump, "--list-elf", library], check=True, capture_output=True, text=True).stdout

    # This also leaves the file in the page cache for both.
    listed = theirs().count("ELF file")
    groups = inspect_path(library)[0].libraries[0].groups
    found = sum(group.modules * len(group.machine) for group in groups if not group.relocatable)
    print(f"{library.name}: {library.stat().st_size / 2**30:.2f} GiB; {found} entries, cuobjdump lists {listed}")
    if found != listed:
        sys.exit("The two disagree, so their times cannot be compared.")

    pairs = [(seconds(lambda: inspect_path(library)), seconds(theirs)) for _ in range(runs)]
    ours, reference = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    print(f"inspect_path:         {summary(ours)}")
    print(f"cuobjdump --list-elf: {summary(reference)}")
    return statistics.median(reference) / statistics.median(ours)


def megabytes(wheel: Path) -> float:
    """Return the peak memory of reading the whole wheel."""
    print(f"whole wheel:          {seconds(lambda: inspect_path(wheel)):.1f} s (one run)")
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    tracemalloc.start()
    inspect_path(wheel)
    allocated = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"peak memory:          {allocated:.0f} MB allocated, {resident:.0f} MB resident")
    return max(allocated, resident)


def main() -> int:
    """Print both figures, and return 1 if either misses its target."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("--cuobjdump", default="cuobjdump")
    parser.add_argument("--runs", type=int, default=5, help="pairs of runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(arguments.wheel) as archive:
        largest = max(archive.infolist(), key=lambda member: member.file_size)
        ratio = speedup(Path(archive.extract(largest, folder)), arguments.cuobjdump, arguments.runs)
    print(f"speed-up:             {ratio:.1f} times")
    return 0 if megabytes(arguments.wheel) < MOST_MEGABYTES and ratio >= LEAST_SPEEDUP else 1


if __name__ == "__main__":
    sys.exit(main())
