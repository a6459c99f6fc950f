"""What the times in a log show: a stall at the start, and steps that wait for data."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import median

from envbuild.compat import kernels
from envbuild.compat.findings import Finding, Judgement
from envbuild.doctor.evidence import Sighting
from envbuild.doctor.scan import Scan
from envbuild.doctor.types import Diagnosis
from envbuild.host.types import Host
from envbuild.matrix.types import Matrix

STALL_SECONDS = 120
STARVED = 0.5


def stall(
    found: Scan, inferred: list[Finding], sightings: list[Sighting], host: Host, matrix: Matrix, diagnosis: Diagnosis
) -> Iterator[Finding]:
    """Yield what a long silence at the start means, and record it in `diagnosis`."""
    if found.silence < STALL_SECONDS:
        return
    gap = f"{found.silence / 60:.0f} minutes"
    diagnosis.observe("Start", f"{gap} of silence after the GPU was opened")
    diagnosis.measured["silence_seconds"] = round(found.silence)
    predates = any(
        build.cuda and not kernels.toolkit_can_serve(build.cuda, capability, matrix)
        for build in sightings
        for capability in host.capabilities
    )
    if predates or any(finding.code == "ptx-jit" for finding in inferred):
        yield Finding("ptx-jit", "warning", f"The wait of {gap} confirms that the driver compiled PTX.", "the log")
    elif Judgement(tuple(inferred)).verdict == "ok":
        message = f"The build has code for this GPU, so the wait of {gap} is more likely a download or a data scan."
        yield Finding("slow-start", "info", message, "the log")
    else:
        yield Finding("slow-start", "warning", f"A wait of {gap} here is typical of a driver compiling PTX.", "the log")


def starvation(found: Scan, diagnosis: Diagnosis) -> Iterator[Finding]:
    """Yield a warning if the steps mostly wait for data, and record their times in `diagnosis`."""
    # The first step always waits for the workers to start.
    steps, waits = found.step_times[1:], found.data_times[1:]
    if not steps or not waits or not median(steps):
        return
    share = min(median(waits) / median(steps), 1)
    diagnosis.observe("Steps", f"{median(steps):.3g} s each, of which {median(waits):.3g} s waits for data")
    diagnosis.measured["data_share"] = round(share, 3)
    if share > STARVED:
        message = (
            f"{share:.0%} of each step waits for data while the GPU idles. The disk is slow or the workers are too "
            "few; `envbuild doctor --data FOLDER` tells which."
        )
        yield Finding("slow-storage", "warning", message, "the log")
