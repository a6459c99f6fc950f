"""Which GPUs a piece of compiled code runs on. Part of the judge."""

from __future__ import annotations

from packaging.version import Version

from envbuild.matrix.types import GpuCode, Matrix
from envbuild.versions import Capability, CodeTarget


def _integrated(capability: Capability, matrix: Matrix) -> bool:
    row = matrix.architectures.get(capability)
    return bool(row and row.integrated)


def machine_code_runs(
    target: CodeTarget, gpu: Capability, matrix: Matrix, cuda: Version | None = None, arm: bool = False
) -> bool:
    """Tell whether machine code for a target runs on a GPU.

    `cuda` and `arm` describe the build that holds the code; they matter on Jetson only.
    """
    if target.capability == gpu:
        return True
    if target.suffix == "a" or target.capability.major != gpu.major or target.capability > gpu:
        return False
    if _integrated(target.capability, matrix):
        return False
    if _integrated(gpu, matrix):
        since = matrix.architectures[gpu].shares_code_from
        return bool(arm and since and cuda and cuda >= since)
    return True


def ptx_runs(target: CodeTarget, gpu: Capability, matrix: Matrix) -> bool:
    """Tell whether a driver that knows the PTX's ISA can compile it for this GPU."""
    # With a suffix, PTX reaches no further than machine code does.
    return machine_code_runs(target, gpu, matrix) if target.suffix else target.capability <= gpu


def toolkit_can_serve(cuda: Version, gpu: Capability, matrix: Matrix) -> bool:
    """Tell whether this toolkit could have made machine code for the GPU at all."""
    return gpu not in matrix.architectures or any(
        row.first_cuda <= cuda and machine_code_runs(CodeTarget(row.capability), gpu, matrix, cuda, arm=True)
        for row in matrix.architectures.values()
    )


def code_runs(code: GpuCode, gpu: Capability, matrix: Matrix, cuda: Version | None, arm: bool) -> bool:
    """Tell whether some machine code runs on the GPU, or some PTX can be compiled for it."""
    native = any(machine_code_runs(target, gpu, matrix, cuda, arm) for target in code.machine)
    return native or any(ptx_runs(target, gpu, matrix) for target in code.ptx or ())


def toolkits_that_make(code: GpuCode, matrix: Matrix) -> tuple[Version, Version]:
    """Return the lowest and the highest CUDA version that could have compiled this code."""
    toolkits = list(matrix.toolkits.values())
    targets = (*code.machine, *(code.ptx or ()))
    rows = [row for target in targets if (row := matrix.architectures.get(target.capability))]
    by_isa = next((t for t in toolkits if t.ptx_isa >= (code.ptx_isa or t.ptx_isa)), toolkits[-1])
    lowest = max([by_isa.version, *(row.first_cuda for row in rows)])
    return lowest, min((row.last_cuda for row in rows if row.last_cuda), default=toolkits[-1].version)
