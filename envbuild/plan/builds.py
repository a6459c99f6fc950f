"""The files from which shipped/building makes the wheels of an environment's sources."""

from __future__ import annotations

import re
from collections.abc import Mapping

from envbuild import resources
from envbuild.project.lock import Compiled
from envbuild.shipped.building.job import GIB_PER_JOB

PROGRAM = "envbuild_building"

_IDLE = re.compile(rf"MAX_JOBS|NVCC_THREADS|CMAKE_BUILD_PARALLEL_LEVEL|{GIB_PER_JOB}|PATH|PWD|HOME|USER|TMPDIR|CI|LANG")
# Compilers and build tools read these, whether or not a package's scripts name them.
READ_BY_TOOLS = re.compile(
    r"CC|CXX|FC|\w*(C|CXX|CPP|LD|F|RUST|NVCC|_APPEND_|_PREPEND_)FLAGS|\w*(CPATH|INCLUDE_PATH)|LIBRARY_PATH"
    r"|CMAKE_\w+|SKBUILD_\w+|SETUPTOOLS_\w+|CUDA(_HOME|ARCHS)|TORCH_CUDA_ARCH_LIST"
)


def changes_the_wheel(variable: str) -> bool:
    """Tell whether a variable that a build reads can bear on its result, as the number of jobs cannot."""
    return not _IDLE.fullmatch(variable) and variable != "CUDA_VISIBLE_DEVICES"


def program_files() -> dict[str, str]:
    """Return the files of shipped/building, under the name that it is run by."""
    paths = sorted((resources.PACKAGE / "shipped/building").glob("*.py"))
    return {f"{PROGRAM}/{path.name}": path.read_text("utf-8") for path in paths}


def uses_system_compiler(compiled: Compiled, own_variables: Mapping[str, str]) -> bool:
    """Tell whether a build is given a compiler of the system that it runs on, so that its wheel is only for that."""
    variables = {**compiled.variables, **own_variables}
    is_own = "CUDA_HOME" not in variables and (variables.get("CC"), variables.get("CXX")) == ("gcc", "g++")
    return "CC" in compiled.variables and not is_own
