"""Asks the driver through NVML."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pynvml
from packaging.version import Version

from envbuild.codes import DriverFault
from envbuild.errors import OutsideError
from envbuild.host.faults import driver_fault
from envbuild.host.types import Gpu, Reading
from envbuild.versions import Capability, Driver

_FAULTS: dict[int, DriverFault] = {
    pynvml.NVML_ERROR_NO_PERMISSION: "driver-permission",
    pynvml.NVML_ERROR_DRIVER_NOT_LOADED: "driver-not-loaded",
    pynvml.NVML_ERROR_GPU_IS_LOST: "gpu-lost",
    pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH: "driver-mismatch",
}


class Inconclusive(Exception):
    """NVML is there but could not answer; nvidia-smi still may."""

    def __init__(self, observed: str) -> None:
        self.fault: OutsideError = driver_fault("driver-error", f"NVML: {observed}")


def read() -> Reading | None:
    """Ask NVML for the driver and the GPUs. Return None if the library is not installed."""
    try:
        pynvml.nvmlInit()
        try:
            return _read()
        finally:
            with suppress(pynvml.NVMLError):
                pynvml.nvmlShutdown()
    except pynvml.NVMLError as error:
        if error.value == pynvml.NVML_ERROR_LIBRARY_NOT_FOUND:
            return None
        if error.value in _FAULTS:
            raise driver_fault(_FAULTS[error.value], f"NVML: {error}") from error
        raise Inconclusive(str(error)) from error
    except ValueError as error:
        # Includes the UnicodeDecodeError that driver 555 causes under WSL.
        raise Inconclusive(str(error)) from error


def _optional(call: Callable[..., Any], *arguments: Any) -> Any:
    """Make a call that an old driver, a MIG setup or a shared-memory GPU may refuse, and return None if it does."""
    try:
        return call(*arguments)
    except pynvml.NVMLError as error:
        if error.value == pynvml.NVML_ERROR_GPU_IS_LOST:
            raise
        return None


def _read() -> Reading:
    cuda = _optional(pynvml.nvmlSystemGetCudaDriverVersion_v2) or _optional(pynvml.nvmlSystemGetCudaDriverVersion)
    gpus, denied = [], 0
    for index in range(pynvml.nvmlDeviceGetCount()):
        try:
            handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        except pynvml.NVMLError_NoPermission:
            # A scheduler hides other jobs' GPUs this way, and CUDA does not count them.
            denied += 1
            continue
        gpus.append(_gpu(handle))
    if denied and not gpus:
        raise pynvml.NVMLError(pynvml.NVML_ERROR_NO_PERMISSION)
    return Reading(
        driver=Driver.parse(pynvml.nvmlSystemGetDriverVersion()),
        driver_cuda=Version(f"{cuda // 1000}.{cuda % 1000 // 10}") if cuda else None,
        gpus=tuple(gpus),
        notes=(f"Left out {denied} GPU(s) that this user may not open.",) if denied else (),
    )


def _gpu(handle: Any) -> Gpu:
    memory = _optional(pynvml.nvmlDeviceGetMemoryInfo, handle)
    return Gpu(
        name=pynvml.nvmlDeviceGetName(handle),
        capability=Capability(*pynvml.nvmlDeviceGetCudaComputeCapability(handle)),
        uuid=_optional(pynvml.nvmlDeviceGetUUID, handle),
        memory_mib=memory.total >> 20 if memory else None,
        mig=_mig_instances(handle),
    )


def _mig_instances(handle: Any) -> tuple[str, ...] | None:
    mode = _optional(pynvml.nvmlDeviceGetMigMode, handle)
    if not mode or mode[0] != pynvml.NVML_DEVICE_MIG_ENABLE:
        return None
    slots = range(_optional(pynvml.nvmlDeviceGetMaxMigDeviceCount, handle) or 0)
    instances = [_optional(pynvml.nvmlDeviceGetMigDeviceHandleByIndex, handle, slot) for slot in slots]
    return tuple(pynvml.nvmlDeviceGetUUID(instance) for instance in instances if instance is not None)
