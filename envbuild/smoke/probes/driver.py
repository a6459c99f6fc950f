"""Takes a probe through its stages, and reports each as a line of JSON."""

import ctypes
import faulthandler
import glob
import json
import os
import sys
import time
import traceback
from typing import Any, Dict, List, Optional

MARK = "envbuild-probe "


def report(event: str, **values: Any) -> None:
    # The first line break keeps the mark apart from whatever the framework has half printed.
    sys.stdout.write("\n" + MARK + json.dumps(dict(values, event=event)) + "\n")
    sys.stdout.flush()


def open_library(name: str) -> Any:
    # winmode=0 searches PATH, as the frameworks do.
    windows: Dict[str, Any] = {"winmode": 0} if os.name == "nt" and sys.version_info >= (3, 8) else {}
    return ctypes.CDLL(name, **windows)


def load_cudnn(majors: List[int]) -> Optional[int]:
    """For a framework that cannot say: the cuDNN that the loader finds, or else the one in NVIDIA's wheel."""
    for major in majors:
        name = ("cudnn64_{}.dll" if os.name == "nt" else "libcudnn.so.{}").format(major)
        in_wheels = [glob.glob(os.path.join(glob.escape(folder), "nvidia", "cudnn", "*", name)) for folder in sys.path]
        for path in [name] + [path for paths in in_wheels for path in paths]:
            try:
                return int(open_library(path).cudnnGetVersion())
            except OSError:
                continue
    return None


def driver_gpus() -> List[Optional[str]]:
    """For a framework that cannot say: as many as the driver shows to this process."""
    cuda = open_library("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    count = ctypes.c_int()
    code = cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count))
    if code:
        raise RuntimeError("the CUDA driver answered with error {}".format(code))
    return [None] * count.value


def main(probe_class: Any, job: Dict[str, Any]) -> None:
    faulthandler.enable()
    try:
        report("stage", name="import")
        started = time.perf_counter()
        probe = probe_class(job["device"])
        report("import", seconds=time.perf_counter() - started, **probe.build())
        if probe.build()["cuda"]:
            report("stage", name="cudnn")
            report("cudnn", version=probe.cudnn() if hasattr(probe, "cudnn") else load_cudnn(job["cudnn_majors"]))
        report("stage", name="device")
        gpus = getattr(probe, "gpus", driver_gpus)() if job["device"] == "gpu" else []
        report("gpus", gpus=gpus)
        for index in range(len(gpus)) if job["device"] == "gpu" else [None]:
            report("stage", name="conv2d")
            started = time.perf_counter()
            result = probe.convolve(index, **job["tensors"])
            report("conv2d", gpu=index, seconds=time.perf_counter() - started, **result)
    except Exception as error:
        traceback.print_exc()
        report("error", text="{}: {}".format(type(error).__name__, error))
        sys.exit(1)
    report("stage", name="exit")
