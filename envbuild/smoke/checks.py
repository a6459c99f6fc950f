"""Judges what a probe reported. A check passes only on positive evidence."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from packaging.version import InvalidVersion, Version

from envbuild.process import Outcome, last_lines
from envbuild.smoke import reference
from envbuild.smoke.probes.driver import MARK
from envbuild.versions import Capability, minor

_NO_INSTRUCTION = "an illegal instruction: the processor lacks something that the build needs, such as AVX"
# By exit code: minus the signal on Linux, an NTSTATUS on Windows.
_CRASHES = {
    -4: _NO_INSTRUCTION,
    -6: "an abort",
    -7: "a bus error",
    -9: "SIGKILL, which usually means that memory ran out",
    -11: "a segmentation fault",
    0xC0000005: "an access violation",
    0xC000001D: _NO_INSTRUCTION,
}


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str


@dataclass(frozen=True)
class Expected:
    """What one framework in the environment should turn out to be. None: any will do."""

    framework: str
    version: Version | None = None
    gpu_build: bool | None = None
    cuda: Version | None = None
    cudnn: Version | None = None


def events_of(output: str) -> list[dict[str, Any]]:
    events = []
    for line in output.splitlines():
        if line.startswith(MARK):
            # A crash can cut a line short; the check that needed it then fails as missing.
            with suppress(ValueError):
                events.append(json.JSONDecoder().raw_decode(line.removeprefix(MARK))[0])
    return events


def judge_probe(
    outcome: Outcome, expected: Expected, device: str, capabilities: frozenset[Capability], limit: float
) -> list[Check]:
    events = events_of(outcome.output)
    last = {event["event"]: event for event in events}
    runs = [event for event in events if event["event"] == "conv2d"]
    checks = []
    if "import" in last:
        checks.append(_import(last["import"], expected))
    if "cudnn" in last:
        checks.append(_cudnn(last["cudnn"]["version"], expected))
    stage = last["stage"]["name"] if "stage" in last else "start"
    if runs or stage == "exit":
        checks.append(_device(last["gpus"]["gpus"], runs, device, capabilities))
    for run in runs:
        checks += _numbers(run, device, len(runs) > 1)
    if stage != "exit" or outcome.code or outcome.timed_out:
        checks.append(Check(stage, False, _why_it_stopped(outcome, last.get("error"), stage, device, limit)))
    return [Check(f"{expected.framework}.{check.name}", check.passed, check.detail) for check in checks]


def _release(text: str) -> Version | None:
    try:
        return Version(Version(text).base_version)
    except InvalidVersion:
        return None


def _import(event: dict[str, Any], expected: Expected) -> Check:
    version, cuda = event["version"], event["cuda"]
    toolkit = _release(cuda) if cuda else None
    build = f"built for CUDA {toolkit}" if toolkit else "a GPU build" if cuda else "a CPU build"
    found = f"{expected.framework} {version}, " + build
    if expected.version and _release(version) != expected.version:
        return Check("import", False, f"found {found}, where {expected.version} is locked")
    if expected.gpu_build not in (None, bool(cuda)) or (expected.cuda and toolkit and minor(toolkit) != expected.cuda):
        wanted = f"a CUDA {expected.cuda} build" if expected.cuda else "a GPU build" if not cuda else "a CPU build"
        return Check("import", False, f"found {found}, instead of {wanted}")
    return Check("import", True, f"{found}, imported in {event['seconds']:.1f} s")


def _cudnn(number: int | None, expected: Expected) -> Check:
    if not number or number < 0:
        return Check("cudnn", False, "the framework cannot load cuDNN")
    major, rest = divmod(number, 10000 if number >= 90000 else 1000)
    loaded = Version(f"{major}.{rest // 100}.{rest % 100}")
    if expected.cudnn and minor(loaded) != minor(expected.cudnn):
        detail = f"cuDNN {loaded} was loaded, where {expected.cudnn} is locked; is another on the library path?"
        return Check("cudnn", False, detail)
    return Check("cudnn", True, f"cuDNN {loaded} loads")


def _device(seen: list[str | None], runs: list[dict[str, Any]], device: str, planned: frozenset[Capability]) -> Check:
    if not runs:
        return Check("device", False, "the framework sees no GPU")
    if stray := {run["device"] for run in runs} - {device}:
        return Check("device", False, f"computed on the {stray.pop().upper()}, not the {device.upper()}")
    if device == "cpu":
        return Check("device", True, "computed on the CPU")
    if unplanned := {Capability.parse(text) for text in seen if text} - planned:
        return Check("device", False, f"the framework sees a GPU of capability {min(unplanned)}, which was not planned")
    return Check("device", True, "computed on the GPU" if len(runs) == 1 else f"computed on {len(runs)} GPUs")


def _numbers(run: dict[str, Any], device: str, several: bool) -> Iterator[Check]:
    right, tolerance = reference.expected(), reference.TOLERANCE[device]
    suffix = f".gpu{run['gpu']}" if several else ""
    results = {key: reference.compare(run[key], right[key], tolerance) for key in right}
    passed, text = results["output"]
    yield Check(f"conv2d-forward{suffix}", passed, f"the output {text}; first call took {run['seconds']:.2f} s")
    image, weight = results["image_grad"], results["weight_grad"]
    detail = f"the input gradient {image[1]}; the weight gradient {weight[1]}"
    yield Check(f"conv2d-backward{suffix}", image[0] and weight[0], detail)


def _why_it_stopped(outcome: Outcome, error: dict[str, Any] | None, stage: str, device: str, limit: float) -> str:
    if outcome.timed_out:
        stall = ". The driver may be compiling PTX" if device == "gpu" and stage != "start" else ""
        return f"no answer within {limit:g} s (--smoke-timeout sets the limit){stall}"
    if error:
        return str(error["text"]).strip()[-1500:]
    # A container reports a signal as 128 plus its number.
    cause = _CRASHES.get(128 - outcome.code if 128 < outcome.code < 160 else outcome.code)
    said = "\n".join(line for line in outcome.output.splitlines() if not line.startswith(MARK))
    ending = f"crashed with {cause}" if cause else f"ended early, with exit code {outcome.code}"
    return f"{ending}\n{last_lines(said, 8)}".rstrip()
