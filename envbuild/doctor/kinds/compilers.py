"""A compiler that does not know the card, or lacks a header."""

from __future__ import annotations

from envbuild.compat.findings import Finding
from envbuild.doctor.known_names import load_names, row_for
from envbuild.doctor.paste import Paste
from envbuild.doctor.scan import Hit
from envbuild.versions import Capability


def architecture(hit: Hit, paste: Paste) -> Finding:
    """Explain why nvcc or ptxas refuses a compute capability: it predates it, or has dropped it."""
    digits, toolkit = hit.groups["target"], paste.installed.toolkit
    capability = Capability(int(digits[:-1] or 0), int(digits[-1]))
    row = paste.matrix.architectures.get(capability)
    needed = f"CUDA {row.first_cuda} or later" if row else "a newer CUDA"
    if "triton" in (hit.before + hit.after).lower() and "ptxas" in hit.line_start:
        message = f"The ptxas that comes with Triton predates compute capability {capability}."
        remedy = f"Use the ptxas of {needed}: `export TRITON_PTXAS_PATH=/usr/local/cuda/bin/ptxas`."
        return Finding("compiler-too-old", "error", message, subject="triton", remedy=remedy, in_place=True)
    is_dropped = (row.last_cuda and not (toolkit and toolkit < row.first_cuda)) if row else capability.major < 3
    if is_dropped:
        message = f"The build asks for compute capability {capability}, which this CUDA compiler has dropped."
        cards = ";".join(map(str, sorted(paste.host.capabilities))) or "your card's compute capability"
        older = f" For such a card, use CUDA {row.last_cuda} or earlier." if row else ""
        remedy = f"Set TORCH_CUDA_ARCH_LIST to {cards}, or take that `-gencode` out of the build's files.{older}"
        return Finding("compiler-mismatch", "error", message, subject=paste.being_built, remedy=remedy)
    message = f"The CUDA compiler in use predates compute capability {capability}, which takes {needed}."
    remedy = (
        f"Install {needed}, of the same major version as the framework's, point CUDA_HOME at it and put its `bin` "
        "first on PATH."
    )
    package = paste.being_built
    return Finding("compiler-too-old", "error", message, subject=package, remedy=remedy, in_place=not package)


def header(hit: Hit, paste: Paste) -> Finding:
    """Explain a header that the compiler does not find."""
    name = hit.groups["header"]
    builder = paste.being_built or ("triton" if "triton" in hit.before + hit.after else None)
    if row := row_for(name, load_names().headers):
        message = f"The compiler does not find {name}, {row.what}."
        return Finding("build-failed", "error", message, row.cite, builder, remedy=row.remedy)
    remedy = (
        "If it belongs to a submodule, run `git submodule update --init --recursive`. If it is a library's, install "
        "that library's development package."
    )
    return Finding("build-failed", "error", f"The compiler does not find {name}.", remedy=remedy, in_place=True)
