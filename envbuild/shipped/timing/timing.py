"""Times workloads or a command, and says what the process computed with."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any, Callable, Dict, List

MARK = "envbuild-timing "

BLAS = re.compile(r"lib\w*(mkl|openblas|blis|dnnl|[ig]?omp5?\b)[\w.-]*")
FEATURES = ("sse4_2", "avx", "avx2", "fma", "avx512f", "avx512_vnni", "amx_tile", "asimd", "sve")
THREADS = re.compile(r"\w*_NUM_\w*THREADS|FLAGS_\w*(threads|mkldnn|onednn)\w*|TF_ENABLE_ONEDNN_OPTS")


def proc(name: str) -> str:
    """Return the text of a file under /proc, or nothing where it cannot be read."""
    with suppress(OSError), open("/proc/" + name, errors="replace") as file:
        return file.read()
    return ""


def surroundings() -> Dict[str, str]:
    """Describe what bears on speed here: the BLAS and OpenMP libraries, thread variables and CPU features."""
    flags = proc("cpuinfo").split()
    libraries = {re.split(r"[-.]", match.group()[3:])[0] for match in BLAS.finditer(proc("self/maps"))}
    variables = ["{}={}".format(name, value) for name, value in sorted(os.environ.items()) if THREADS.fullmatch(name)]
    return {
        "BLAS and OpenMP": ", ".join(sorted(libraries)) or "none that is a library of its own",
        "thread variables": " ".join(variables) or "none",
        "CPU features": " ".join(feature for feature in FEATURES if feature in flags) or "not known",
    }


def finish(seconds: Dict[str, float], facts: Dict[str, str], cores: float) -> None:
    """Print the timings, the facts and the number of cores kept busy, as one marked line of JSON."""
    print("\n" + MARK + json.dumps({"seconds": seconds, "facts": facts, "cores": cores}), flush=True)


def time_workloads(make: Callable[[str], Callable[[], Any]], names: List[str], budget: float) -> None:
    """Time each workload for about `budget` seconds, and report its median step. The first two are not counted."""
    seconds, busy, passed = {}, 0.0, 0.0
    for name in names:
        step = make(name)
        step()
        step()
        times: List[float] = []
        before = time.process_time()
        while len(times) < 3 or sum(times) < budget:
            started = time.perf_counter()
            step()
            times.append(time.perf_counter() - started)
        seconds[name] = sorted(times)[len(times) // 2]
        busy, passed = busy + time.process_time() - before, passed + sum(times)
    finish(seconds, surroundings(), busy / passed)


def time_command(command: List[str]) -> None:
    """Time one run of a command and report it, from inside, so that starting a container does not count."""
    started = time.perf_counter()
    code = subprocess.call(command)
    passed = time.perf_counter() - started
    if code:
        sys.exit("The command ended with code {}.".format(code))
    facts = surroundings()
    # That would be this process's, not the command's.
    del facts["BLAS and OpenMP"]
    finish({"command": passed}, facts, sum(os.times()[2:4]) / passed)
