"""Detects this machine: NVML first, then nvidia-smi, then the hardware itself."""

from __future__ import annotations

import logging
import os
from dataclasses import replace
from pathlib import Path

from envbuild.errors import InputError, OutsideError
from envbuild.host import smi, system
from envbuild.host.faults import DriverError, driver_fault
from envbuild.host.types import Host, Reading
from envbuild.host.visible import visible_gpus
from envbuild.matrix.types import Matrix
from envbuild.progress import Progress

log = logging.getLogger(__name__)


def detect(matrix: Matrix, root: Path = system.ROOT) -> Host:
    """Return this machine with its driver and the GPUs that CUDA would see.

    Raise OutsideError where there is a card that cannot be used, so that no CPU build is made by mistake.
    """
    host = system.this_system(root)
    try:
        reading = _ask_driver(matrix)
        has_driver = reading is not None
    except smi.NoDevices:
        reading, has_driver = None, True
    if reading is None or not reading.gpus:
        if hardware := system.nvidia_hardware(host.os, root):
            raise driver_fault("driver-no-gpu" if has_driver else "driver-missing", hardware)
        return replace(host, notes=("No NVIDIA GPU was found, so a build for this machine is a CPU build.",))

    gpus, note = visible_gpus(reading.gpus, os.environ)
    if gpus and all(gpu.mig == () for gpu in gpus):
        raise DriverError(
            "mig-no-instance",
            f"MIG is enabled on {gpus[0].name} but it has no instance, so CUDA cannot use it.",
            "Create one (`sudo nvidia-smi mig -cgi PROFILE -C`) or turn MIG off (`sudo nvidia-smi -mig 0`).",
        )
    toolkit = matrix.toolkit_of(reading.driver)
    return replace(
        host,
        gpus=gpus,
        driver=reading.driver,
        driver_cuda=reading.driver_cuda or (toolkit.version if toolkit else None),
        notes=reading.notes + ((note,) if note else ()),
    )


def _ask_driver(matrix: Matrix) -> Reading | None:
    from envbuild.host import nvml

    fault = None
    try:
        if reading := nvml.read():
            log.debug("NVML answered: %s", reading)
            return reading
    except nvml.Inconclusive as error:
        fault = error.fault
    if program := smi.find():
        log.debug("NVML gave no answer (%s); asking %s", fault or "no library", program)
        return smi.read(program, matrix)
    if fault:
        raise fault
    return None


def local_gpus(matrix: Matrix, host: Host | None, progress: Progress) -> Host | None:
    """Return this machine if it has working GPUs. Where `host` describes another, a fault here is only a note."""
    if host and host.detected:
        return host if host.gpus else None
    try:
        local_host = detect(matrix)
    except (InputError, OutsideError) as error:
        progress.note(f"This machine's GPU is not used. {error.message}")
        return None
    return local_host if local_host.gpus else None
