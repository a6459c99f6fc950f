"""This machine: its driver, its CUDA compiler, Docker's way to the GPU, and shared memory."""

from __future__ import annotations

import os
import re
import shutil
import sys

from envbuild.compat.findings import Finding, error
from envbuild.doctor.types import Diagnosis
from envbuild.host.describe import Description, describe
from envbuild.host.faults import DriverError
from envbuild.host.system import this_system
from envbuild.host.types import Host
from envbuild.matrix.types import Matrix
from envbuild.shipped import process
from envbuild.shipped.smoke.checks import ENOUGH_SHARED_MEMORY


def diagnose_machine(matrix: Matrix, host_flags: Description) -> tuple[Host, Diagnosis]:
    """Return the host, with a diagnosis of its driver, nvcc, Docker and shared memory.

    A driver that does not work is a finding here, not an exception.
    """
    diagnosis = Diagnosis()
    try:
        host = describe(host_flags, matrix)
    except DriverError as fault:
        host = this_system()
        diagnosis.findings.append(error(fault.fault, f"{fault.message} {fault.remedy}"))
        diagnosis.remedy = fault.remedy
    diagnosis.observe("Machine", host)
    if host.gpus:
        diagnosis.observe("Driver's CUDA", f"{host.driver_cuda}, as nvidia-smi shows: only the newest that it can run")
        diagnosis.observe("nvcc's CUDA", f"{_nvcc() or 'none'}: it matters only for compiling extensions")
        if host.os == "linux" and shutil.which("docker"):
            toolkit = any(map(shutil.which, ("nvidia-container-runtime-hook", "nvidia-cdi-hook", "nvidia-ctk")))
            missing = "is not installed, so containers cannot use the GPU"
            diagnosis.observe("Docker", f"the NVIDIA Container Toolkit {'is installed' if toolkit else missing}")
    return host, diagnosis + diagnose_shared_memory()


def _nvcc() -> str | None:
    program = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    release = program and re.search(r"release ([\d.]+)", process.run([program, "--version"], timeout=5).output)
    return release[1] if release else None


def diagnose_shared_memory() -> Diagnosis:
    """Check that /dev/shm has room for data loader workers. Only Linux has anything to report."""
    diagnosis = Diagnosis()
    if sys.platform == "linux" and os.access("/dev/shm", os.F_OK):
        total, _, free = shutil.disk_usage("/dev/shm")
        diagnosis.observe("/dev/shm", f"{free >> 20} MiB free" if total else "no limit")
        if total and free < ENOUGH_SHARED_MEMORY:
            message = "/dev/shm is too small for data loader workers. In Docker, add --shm-size 8g."
            diagnosis.findings.append(Finding("small-shm", "warning", message))
            diagnosis.remedy = "Start the container with `--shm-size 8g` or `--ipc=host`, or use fewer workers."
    return diagnosis
