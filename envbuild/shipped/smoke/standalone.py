"""envbuild-smoke: proves an image on the machine where it runs, with nothing but what the image holds."""

import argparse
import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from envbuild.shipped.smoke.junit import junit_xml
from envbuild.shipped.smoke.probes.libraries import driver_gpus
from envbuild.shipped.smoke.runner import run_script, smoke_test
from envbuild.shipped.smoke.types import DEFAULT_STALL, Check, Expected, Limits, Report, Trial

_NO_DEVICE = "error 100"
_HOW = (
    "Start the container with --gpus all (Podman: --device nvidia.com/gpu=all; Apptainer: --nv; "
    "enroot and pyxis: export NVIDIA_VISIBLE_DEVICES=all)."
)
_HOW_IN_A_JOB = "Check the node's driver, and that the container runtime, if there is one, brings it in."


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("envbuild-smoke", description="Compute and train here, and check the numbers.")
    parser.add_argument("--allow-cpu", action="store_true", help="where there is no GPU, test on the CPU")
    parser.add_argument(
        "--capability", action="append", metavar="X.Y", help="fail on a GPU of any other compute capability; repeatable"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    parser.add_argument("--smoke-timeout", type=float, metavar="SECONDS", help="limit for each framework")
    parser.add_argument(
        "--stall-timeout", type=float, default=DEFAULT_STALL, metavar="SECONDS", help="limit for one call on a GPU"
    )
    return parser.parse_args()


def _gpus(given: argparse.Namespace) -> "list[str | None] | Check":
    """Return the capability of each GPU, or the failed check that says why there is none to test on.

    A driver that is there and fails is never a reason to fall back to the CPU.
    """
    try:
        found = driver_gpus()
        cause = "the driver shows no GPU"
    except OSError:
        found, cause = [], f"NVIDIA's driver is not {'here' if given.capability else 'in this container'}"
    except RuntimeError as error:
        if not str(error).endswith(_NO_DEVICE):
            return Check("gpu", False, f"{error}. See what nvidia-smi says on this machine.")
        found, cause = [], "the driver shows no GPU"
    advice = _HOW_IN_A_JOB if given.capability else f"{_HOW} To test on the CPU: --allow-cpu."
    return found if found or given.allow_cpu else Check("gpu", False, f"{cause}. {advice}")


def _lenient(check: Check) -> Check:
    """Turn a lack of shared memory into a warning.

    An init container or a prolog has a /dev/shm of its own, which says nothing of the job's.
    """
    if check.name.endswith(".shared-memory") and not check.passed:
        return check._replace(passed=True, detail=f"warning: {check.detail}")
    return check


def _test(job: "dict[str, Any]", given: argparse.Namespace) -> Report:
    expected = [Expected(**each) for each in job["frameworks"]]
    gpus = _gpus(given) if any(each.gpu_build for each in expected) else []
    if isinstance(gpus, Check):
        return Report("failed", "gpu", (gpus,))
    if given.capability and not (gpus and set(gpus) <= set(given.capability)):
        found = "the GPU here has " + " and ".join(sorted(set(map(str, gpus)))) if gpus else "this would use the CPU"
        cause = f"a GPU of compute capability {' or '.join(given.capability)} was asked for, and {found}."
        return Report("failed", "gpu", (Check("gpu", False, cause),))
    limits = Limits.given(given.smoke_timeout, given.stall_timeout)
    trial = Trial(frozenset(map(str, gpus)), limits, job["sonames"], len(gpus))
    run = partial(run_script, Path(sys.executable))
    return smoke_test(run, expected, trial, job["packages"], _lenient, job["own_packages"], job["accept"])


def main(job: "dict[str, Any]") -> int:
    """Test the image that `job` describes. Return 1 if it fails, 3 on a system error or with no free GPU, else 0."""
    given = _arguments()
    try:
        return _run(job, given)
    except OSError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 3


def _run(job: "dict[str, Any]", given: argparse.Namespace) -> int:
    # With a read-only root, this is the one place to write.
    if not os.access(os.environ.get("TMPDIR", "/tmp"), os.W_OK):
        os.environ["TMPDIR"] = "/dev/shm"
    # Under a user id that the image does not know, there is no home, and frameworks write there.
    if not os.access(os.environ.get("HOME", "/"), os.W_OK):
        os.environ["HOME"] = tempfile.gettempdir()
    report = _test(job, given)
    if given.json:
        print(json.dumps(report.to_json(), indent=2))
    else:
        for check in report.checks:
            print(f"{check.mark:4}  {check.name}: {check.detail}")
        print(f"{report.status}, on the {report.device.upper()}")
    if given.junit:
        given.junit.write_text(junit_xml({"envbuild-smoke": report}), "utf-8")
    if report.status == "failed":
        return 1
    return 3 if report.busy and report.device != "gpu" and not given.allow_cpu else 0
