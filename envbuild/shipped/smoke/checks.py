"""Judges what a probe reported. A check passes only on positive evidence."""

import math
import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from envbuild.shipped.process import Outcome
from envbuild.shipped.smoke import reference
from envbuild.shipped.smoke.endings import events_of, package_that_ended, why_it_stopped
from envbuild.shipped.smoke.types import Check, Expected, Trial, cudnn_text

# Two workers hold four batches between them, and 32 images of 224 x 224 are 19 MB.
ENOUGH_SHARED_MEMORY = 128 << 20
# The second epoch's mean loss, as a share of the first's.
FALLEN = 0.9

_NO_DRIVER = re.compile(r"libcuda\.so|libnvidia-ml|nvcuda\.dll|no NVIDIA driver|No CUDA GPUs")


def judge_probe(outcome: Outcome, expected: Expected, trial: Trial) -> "list[Check]":
    """Return a check for each stage that a framework's probe reported, and a failed one if it stopped early."""
    events = events_of(outcome.output)
    last = {event["event"]: event for event in events}
    runs, epochs = ([event for event in events if event["event"] == kind] for kind in ("result", "epoch"))
    ending = why_it_stopped(outcome, last, trial)
    checks = []
    if "import" in last:
        checks.append(_import(last["import"], expected))
    if "import" in last and last.get("stand-in", {}).get("libraries"):
        names = ", ".join(last["stand-in"]["libraries"])
        checks.append(Check("driver", True, f"it is absent, so a stand-in has served {names}, for this test only"))
    if "cudnn" in last:
        checks.append(_cudnn(last["cudnn"]["version"], expected))
    if "loaded" in last:
        checks.append(_libraries(last["opened"]["errors"], last["loaded"], expected, trial))
    if "compiler" in last:
        checks.append(_compiler(last["compiler"]))
    if runs or not ending:
        checks.append(_device(last["gpus"]["gpus"], runs + epochs, trial))
    for run in runs:
        checks += _numbers(run, trial.device, len(last["gpus"]["gpus"]) > 1 or bool(trial.only))
    if "all-reduce" in last:
        checks.append(_all_reduce(last["all-reduce"]["sums"], len(last["gpus"]["gpus"])))
    if "shm" in last:
        checks.append(_shared_memory(last["shm"]))
    if epochs and not (ending and ending.name == "train"):
        checks.append(_train(epochs))
    if "checkpoint" in last:
        checks.append(_checkpoint(last["checkpoint"]))
    return [check.under(expected.framework) for check in (*checks, *filter(None, [ending]))]


def lacks_the_driver(error: str) -> bool:
    """Tell whether an error comes from there being no NVIDIA driver or GPU."""
    return bool(_NO_DRIVER.search(error))


def judge_imports(
    outcome: Outcome, trial: Trial, without_its_gpu: bool, accept: "Collection[str]" = ()
) -> "list[Check]":
    """Return a check for each package whose import the probe has tried."""
    events = events_of(outcome.output)
    checks = []
    for event in (event for event in events if event["event"] == "package"):
        if "error" not in event:
            detail = f"{event['module']} imports" if event["module"] else "it has no module to import"
            checks.append(Check(event["name"], True, detail + (f", and {event['ran']}" if event.get("ran") else "")))
        elif without_its_gpu and lacks_the_driver(event["error"]):
            checks.append(Check(event["name"], True, "it imports as far as it can without the driver"))
        else:
            what = "it imports, but its operator fails" if event.get("imports") else "it does not import"
            detail, is_accepted = f"{what}: {event['error'].strip()[-1500:]}", event["name"] in accept
            checks.append(Check(event["name"], is_accepted, "warning, accepted: " * is_accepted + detail))
    ending = why_it_stopped(outcome, {event["event"]: event for event in events}, trial)
    if ending and package_that_ended(outcome) in accept:
        ending = Check(ending.name, True, f"warning, accepted: {ending.detail}")
    return [check.under("packages") for check in (*checks, *filter(None, [ending]))]


def _release(version: object) -> "tuple[int, ...]":
    """Return the numbers that a version starts with, at least three, or nothing if it has none."""
    match = re.match(r"v?(\d+(?:\.\d+)*)", str(version))
    numbers = tuple(map(int, match[1].split("."))) if match else ()
    return numbers and numbers + (0,) * (3 - len(numbers))


def _mean(values: "list[float]") -> float:
    return math.fsum(values) / len(values)


def _import(event: "dict[str, Any]", expected: Expected) -> Check:
    version, cuda = event["version"], event["cuda"]
    toolkit = _release(cuda)
    build = f"built for CUDA {cuda}" if toolkit else "a GPU build" if cuda else "a CPU build"
    found = f"{expected.framework} {version}, " + build
    if expected.version and _release(version) != _release(expected.version):
        return Check("import", False, f"found {found}, where {expected.version} is locked")
    other_cuda = expected.cuda and toolkit and toolkit[:2] != _release(expected.cuda)[:2]
    if expected.gpu_build not in (None, bool(cuda)) or other_cuda:
        wanted = f"a CUDA {expected.cuda} build" if expected.cuda else "a GPU build" if not cuda else "a CPU build"
        return Check("import", False, f"found {found}, instead of {wanted}")
    return Check("import", True, f"{found}, imported in {event['seconds']:.1f} s")


def _cudnn(number: "int | None", expected: Expected) -> Check:
    if not number or number < 0:
        return Check("cudnn", False, "the framework cannot load cuDNN")
    loaded = cudnn_text(number)
    if expected.cudnn and _release(loaded)[:2] != _release(expected.cudnn)[:2]:
        detail = f"cuDNN {loaded} was loaded, where {expected.cudnn} is locked; is another on the library path?"
        return Check("cudnn", False, detail)
    return Check("cudnn", True, f"cuDNN {loaded} loads")


def _libraries(errors: "dict[str, str | None]", loaded: "dict[str, Any]", expected: Expected, trial: Trial) -> Check:
    broken = [text for text in errors.values() if text and (trial.gpus or not _NO_DRIVER.search(text))]
    if broken:
        return Check("libraries", False, "\n".join(dict.fromkeys(broken)))
    kind = PurePosixPath if loaded["prefix"].startswith("/") else PureWindowsPath
    foreign = [path for path in loaded["paths"] if kind(loaded["prefix"]) not in kind(path).parents]
    if foreign and expected.version:
        return Check("libraries", False, f"loaded from outside the environment: {', '.join(foreign)}")
    if not loaded["paths"]:
        return Check("libraries", True, "NVIDIA's libraries are linked into the framework")
    folders = sorted({str(kind(path).parent) for path in foreign})
    origin = f"{len(foreign)} of them from {', '.join(folders)}" if foreign else "all from the environment"
    return Check("libraries", True, f"{len(loaded['paths'])} of NVIDIA's libraries load, {origin}")


def _compiler(event: "dict[str, Any]") -> Check:
    release = re.search(r"release ([\d.]+)", event["ptxas"])
    if not release or not event["libdevice"]:
        return Check("compiler", False, f"XLA finds no {'libdevice' if release else 'ptxas'} in {event['folder']}")
    return Check("compiler", True, f"XLA has ptxas {release[1]} and libdevice")


def _device(seen: "list[str | None]", runs: "list[dict[str, Any]]", trial: Trial) -> Check:
    device, planned = trial.device, trial.gpus
    if not runs:
        return Check("device", False, "the framework sees no GPU")
    stray = {run["device"] for run in runs} - {device}
    if stray:
        return Check("device", False, f"computed on the {stray.pop().upper()}, not the {device.upper()}")
    if device == "cpu":
        return Check("device", True, "computed on the CPU")
    unplanned = set(filter(None, seen)) - set(map(str, planned))
    if unplanned:
        return Check("device", False, f"the framework sees a GPU of capability {min(unplanned)}, which was not planned")
    if len(seen) < trial.count:
        return Check("device", False, f"the framework sees {len(seen)} of the {trial.count} GPUs")
    return Check("device", True, "computed on the GPU" if len(seen) == 1 else f"computed on {len(seen)} GPUs")


def _numbers(run: "dict[str, Any]", device: str, several: bool) -> "Iterator[Check]":
    right, tolerance = reference.expected(run["name"]), reference.tolerance_of(run["name"], device, run["dtype"])
    suffix = ("" if run["dtype"] == "float32" else f".{run['dtype']}") + (f".gpu{run['gpu']}" if several else "")
    results = {key: reference.compare(run[key], right[key], tolerance) for key in right}
    passed, text = results["output"]
    if run["name"] != "conv2d":
        yield Check(run["name"] + suffix, passed, f"the output {text}")
        return
    yield Check(f"conv2d-forward{suffix}", passed, f"the output {text}; first call took {run['seconds']:.2f} s")
    image, weight = results["image_grad"], results["weight_grad"]
    detail = f"the input gradient {image[1]}; the weight gradient {weight[1]}"
    yield Check(f"conv2d-backward{suffix}", image[0] and weight[0], detail)


def _all_reduce(sums: "list[list[float]]", count: int) -> Check:
    right = [count * (count + 1) / 2, count / 2]
    if sums != [right] * count:
        return Check("all-reduce", False, f"the GPUs hold {sums}, where each should hold {right}")
    return Check("all-reduce", True, f"all {count} GPUs hold the sum")


def _shared_memory(event: "dict[str, Any]") -> Check:
    room = f"/dev/shm has {event['free'] >> 20} MiB free"
    # A tmpfs with no limit reports a size of zero.
    if event["size"] and event["free"] < ENOUGH_SHARED_MEMORY:
        advice = "Start the container with --shm-size 8g, or in Kubernetes mount a memory volume there"
        return Check("shared-memory", False, f"{room}, so data loader workers will die of a bus error. {advice}")
    return Check("shared-memory", True, room if event["size"] else "/dev/shm has no limit")


def _train(epochs: "list[dict[str, Any]]") -> Check:
    for number, epoch in enumerate(epochs, 1):
        if len(epoch["losses"]) != epoch["batches"]:
            return Check("train", False, f"epoch {number} gave {len(epoch['losses'])} batches of {epoch['batches']}")
        if not all(0 < loss < math.inf for loss in epoch["losses"]):
            return Check("train", False, f"the loss is zero, NaN or infinite in epoch {number}")
    first, final = _mean(epochs[0]["losses"]), _mean(epochs[-1]["losses"])
    if final > FALLEN * first:
        return Check("train", False, f"the loss does not fall: {first:.3f}, then {final:.3f}")
    workers = f" with {epochs[0]['workers']} workers" if epochs[0]["workers"] else ""
    return Check("train", True, f"{len(epochs)} epochs{workers}; the loss fell from {first:.3f} to {final:.3f}")


def _checkpoint(event: "dict[str, Any]") -> Check:
    if event["loaded"] != event["saved"] or event["fresh"] == event["saved"]:
        return Check("checkpoint", False, "the weights that were loaded are not those that were saved")
    return Check("checkpoint", True, f"all {len(event['saved'])} weights came back as they were saved")
