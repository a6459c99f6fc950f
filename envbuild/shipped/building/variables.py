"""The variables that a build runs with. Of the machine's own, only those are kept that cannot change a wheel."""

import os
import re
import shutil
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path
from typing import Dict, List, Optional

from .cuda_home import make_cuda_home
from .job import GIB_PER_JOB, Job

INHERITED = re.compile(
    r"HOME|USER|LOGNAME|NETRC|SSH_AUTH_SOCK|RES_OPTIONS|MAX_JOBS|(CARGO|RUSTUP)_HOME|PYTHONDONTWRITEBYTECODE"
    r"|\w+_(PROXY|proxy)|SSL_CERT_FILE|(REQUESTS|CURL)_CA_BUNDLE|PIP_(CERT|TRUSTED_HOST|(EXTRA_)?INDEX_URL)"
    r"|_ENVBUILD_ACTIVE"
)


def free_memory() -> Optional[int]:
    """Return the bytes that a build may use, within any limit of its container, or None where that is not known."""
    found = []
    with suppress(OSError):
        found += [int(size) << 10 for size in re.findall(r"MemAvailable: +(\d+)", Path("/proc/meminfo").read_text())]
        group = re.findall(r"(?m)^0::/(.*)", Path("/proc/self/cgroup").read_text())
        own = Path("/sys/fs/cgroup", *group, "memory.max")
        for file in [*(each / own.name for each in own.parents), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")]:
            with suppress(OSError, ValueError):
                found.append(int(file.read_text()))
    if sys.platform == "win32":
        import ctypes

        # MEMORYSTATUSEX as 64-bit words: its own size, then the total and the free physical memory.
        status = (ctypes.c_uint64 * 8)(64)
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        found.append(status[2])
    return min(found, default=None)


def job_count(cores: int, memory: Optional[int], gib_per_job: float) -> int:
    """Return how many compilers may run at once."""
    return max(1, cores if memory is None else min(cores, int(memory / (gib_per_job * (1 << 30)))))


def _path(*folders: object) -> str:
    return os.pathsep.join(map(str, filter(None, folders)))


def _gencode(architectures: str) -> List[str]:
    """Turn CMake's list, such as `86-real;90`, into nvcc's options."""
    options = []
    for number, kind in re.findall(r"(\d+[af]?)(-real|-virtual)?", architectures):
        codes = {"-real": ["sm"], "-virtual": ["compute"], "": ["sm", "compute"]}[kind]
        options += ["-gencode=arch=compute_{0},code={1}_{0}".format(number, code) for code in codes]
    return options


def _for_linux(job: Job) -> Dict[str, str]:
    prefix, home = Path(sys.prefix).resolve(), job.folder / "cuda"
    sites = [Path(sysconfig.get_paths()["purelib"]).resolve(), job.tools]
    architectures = job.variables.get("CUDAARCHS")
    has_nvcc = architectures and make_cuda_home(home, job.toolchain, sites, _gencode(architectures))
    # A setup.py that found the machine's nvcc would compile for another CUDA than the framework's.
    others = [
        each for each in os.get_exec_path() if each in ("/bin", "/usr/bin") or not shutil.which("nvcc", path=each)
    ]
    # torch and Paddle call `which`, which a minimal system lacks.
    which = job.folder / "site/which"
    which.write_text('#!/bin/sh\ncommand -v "$1"\n', encoding="ascii")
    which.chmod(0o755)
    others.append(str(which.parent))
    nvcc_folder = Path(job.variables.get("CUDA_HOME", home), "bin")
    variables = {name: value for name, value in os.environ.items() if INHERITED.fullmatch(name)}
    variables.update(
        PATH=_path(architectures and nvcc_folder, job.toolchain / "bin", job.tools / "bin", prefix / "bin", *others),
        LANG="C.UTF-8",
        TMPDIR=str(job.folder / "tmp"),
        CUDA_VISIBLE_DEVICES="",
        # For the libraries under `conda:`.
        CMAKE_PREFIX_PATH=_path(has_nvcc and home, prefix),
        PKG_CONFIG_PATH=_path(prefix / "lib/pkgconfig", prefix / "share/pkgconfig"),
        CPLUS_INCLUDE_PATH=_path(has_nvcc and home / "include", prefix / "include"),
        C_INCLUDE_PATH=_path(has_nvcc and home / "include", prefix / "include"),
        LIBRARY_PATH=_path(has_nvcc and home / "lib64", has_nvcc and home / "lib64/stubs", prefix / "lib"),
    )
    if has_nvcc:
        variables.update(dict.fromkeys(("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDAToolkit_ROOT"), str(home)))
        variables["CUDACXX"] = str(home / "bin/nvcc")
    return variables


def _for_windows(job: Job) -> Dict[str, str]:
    """Microsoft's compiler is the machine's, and so are the variables that lead to it."""
    variables, home, own = dict(os.environ), job.toolchain / "Library", Path(sys.prefix, "Library")
    variables["PATH"] = _path(home / "bin", job.tools / "bin", job.tools / "Scripts", variables.get("PATH"))
    variables["INCLUDE"] = _path(variables.get("INCLUDE"), home / "include", own / "include")
    variables["LIB"] = _path(variables.get("LIB"), home / "lib", home / "lib/x64", own / "lib")
    if (home / "bin/nvcc.exe").exists():
        variables.update(CUDA_HOME=str(home), CUDA_PATH=str(home))
    return {**variables, "CUDA_VISIBLE_DEVICES": "-1"}


def variables_for(job: Job) -> Dict[str, str]:
    """Lay out what a build needs in its folder, and return its variables."""
    for name in ("tmp", "site"):
        (job.folder / name).mkdir(parents=True, exist_ok=True)
    shutil.copy(str(Path(__file__).with_name("customize.py")), str(job.folder / "site/sitecustomize.py"))
    variables = {**(_for_windows(job) if os.name == "nt" else _for_linux(job)), **job.variables}
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    jobs = variables.get("MAX_JOBS") or str(job_count(cores, free_memory(), float(variables.get(GIB_PER_JOB, 1))))
    for name in ("MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL", "CARGO_BUILD_JOBS"):
        variables.setdefault(name, jobs)
    if os.environ.get("UV_INDEX"):
        variables["PIP_EXTRA_INDEX_URL"] = os.environ["UV_INDEX"]
    own_path = job.variables.get("PYTHONPATH")
    variables.update(PYTHONPATH=_path(job.folder / "site", job.tools, own_path), PYTHONNOUSERSITE="1")
    variables.update(PYTHONUNBUFFERED="1", ENVBUILD_BUILDING=str(job.tools))
    return variables
