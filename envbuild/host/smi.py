"""Asks the driver through nvidia-smi."""

from __future__ import annotations

import csv
import os
import re
import shutil
import subprocess

from packaging.version import Version

from envbuild.codes import DriverFault
from envbuild.host.cards import find_gpu
from envbuild.host.faults import DriverError, driver_fault
from envbuild.host.types import Gpu, Reading
from envbuild.matrix.types import Matrix
from envbuild.versions import Capability, Driver

TIMEOUT = 30

_FIELDS = "uuid,name,driver_version,memory.total"
_FAULTS: dict[str, DriverFault] = {
    "version mismatch": "driver-mismatch",
    "couldn't communicate": "driver-not-loaded",
    "driver not loaded": "driver-not-loaded",
    "insufficient permissions": "driver-permission",
    "gpu is lost": "gpu-lost",
    "unable to determine the device handle": "gpu-lost",
    "couldn't find libnvidia-ml": "driver-missing",
}


class NoDevices(Exception):
    """The driver works and has no GPU."""


def find() -> str | None:
    """Return the path of nvidia-smi, from PATH or its usual places under WSL and Windows, or None."""
    folders = [
        os.environ.get("PATH", os.defpath),
        "/usr/lib/wsl/lib",
        os.path.expandvars(r"%ProgramFiles%\NVIDIA Corporation\NVSMI"),
    ]
    return shutil.which("nvidia-smi", path=os.pathsep.join(folders))


def _run(program: str, *arguments: str) -> tuple[int, str]:
    try:
        done = subprocess.run([program, *arguments], capture_output=True, text=True, errors="replace", timeout=TIMEOUT)
    except subprocess.TimeoutExpired as error:
        raise driver_fault("driver-error", f"nvidia-smi gave no answer in {TIMEOUT} s") from error
    except OSError as error:
        raise driver_fault("driver-error", f"nvidia-smi: {error.strerror}") from error
    return done.returncode, done.stdout + (done.stderr if done.returncode else "")


def _query(program: str) -> list[list[str]]:
    # compute_cap is missing up to driver 470.
    for fields in (f"{_FIELDS},compute_cap", _FIELDS):
        code, output = _run(program, f"--query-gpu={fields}", "--format=csv,noheader,nounits")
        if "not a valid field" not in output:
            break
    lowered = output.lower()
    if "no devices were found" in lowered:
        raise NoDevices
    fault = next((name for text, name in _FAULTS.items() if text in lowered), None)
    rows = [row for row in csv.reader(output.splitlines(), skipinitialspace=True) if len(row) >= 4]
    if code or fault or not rows:
        first = output.strip().splitlines()[0] if output.strip() else f"exit code {code}, no output"
        raise driver_fault(fault or "driver-error", f"nvidia-smi: {first}")
    return rows


def read(program: str, matrix: Matrix) -> Reading:
    """Ask nvidia-smi for the driver and the GPUs. Raise NoDevices if it has none, and DriverError if it fails."""
    rows = _query(program)
    # From driver 610 the header says "CUDA UMD Version"; up to 396 it has no CUDA field.
    cuda = re.search(r"CUDA (?:UMD )?Version\s*:\s*(\d+\.\d+)", _run(program)[1])
    instances = _mig_instances(_run(program, "-L")[1])
    try:
        driver = Driver.parse(rows[0][2])
    except ValueError as error:
        raise driver_fault("driver-error", f"nvidia-smi: {error}") from error
    gpus = tuple(
        Gpu(
            name=name,
            capability=_capability(name, "".join(rest), matrix),
            uuid=uuid,
            memory_mib=int(memory) if memory.isdigit() else None,
            mig=instances.get(uuid),
        )
        for uuid, name, _, memory, *rest in rows
    )
    return Reading(driver, Version(cuda[1]) if cuda else None, gpus)


def _capability(name: str, reported: str, matrix: Matrix) -> Capability:
    try:
        return Capability.parse(reported) if reported[:1].isdigit() else find_gpu(name, matrix).capability
    except ValueError as error:
        raise DriverError(
            "unknown-gpu",
            f"This driver does not report compute capabilities, and the name is not enough: {error}",
            "Pass --gpu with the card's compute capability, and --driver.",
        ) from error


def _mig_instances(listing: str) -> dict[str, tuple[str, ...]]:
    instances: dict[str, tuple[str, ...]] = {}
    parent = ""
    for uuid in re.findall(r"\(UUID: ([^)]+)\)", listing):
        if uuid.startswith("MIG-"):
            instances[parent] = (*instances.get(parent, ()), uuid)
        else:
            parent = uuid
    return instances
