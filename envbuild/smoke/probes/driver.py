"""Takes a probe through its stages, and reports each as a line of JSON."""

import faulthandler
import json
import sys
import time
import traceback
from typing import Any, Dict

MARK = "envbuild-probe "


def report(event: str, **values: Any) -> None:
    # The first line break keeps the mark apart from whatever the framework has half printed.
    sys.stdout.write("\n" + MARK + json.dumps(dict(values, event=event)) + "\n")
    sys.stdout.flush()


def main(probe_class: Any, job: Dict[str, Any]) -> None:
    faulthandler.enable()
    try:
        report("stage", name="import")
        started = time.perf_counter()
        probe = probe_class()
        report("import", seconds=time.perf_counter() - started, **probe.build())
        if probe.build()["cuda"]:
            report("stage", name="cudnn")
            report("cudnn", version=probe.cudnn())
        report("stage", name="device")
        gpus = probe.gpus() if job["device"] == "gpu" else []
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
