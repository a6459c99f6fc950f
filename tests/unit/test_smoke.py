import io
import json
import os
import sys
import zipfile
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy
import pytest

from envbuild.shipped.process import Outcome
from envbuild.shipped.smoke import reference
from envbuild.shipped.smoke.checks import judge_probe
from envbuild.shipped.smoke.junit import junit_xml
from envbuild.shipped.smoke.probes.events import MARK
from envbuild.shipped.smoke.probes.libraries import CUDNN_PARTS, versioned_names
from envbuild.shipped.smoke.runner import run_script, smoke_test
from envbuild.shipped.smoke.types import Check, Expected, Limits, Report, Trial
from envbuild.smoke.prove import gpus_to_test
from envbuild.versions import Capability
from tests.support.index import wheel
from tests.support.locks import ENVIRONMENT
from tests.support.machines import host
from tests.support.smoke import failures, names
from tests.support.tools import shared_library


def test_the_reference_is_a_padded_cross_correlation_with_its_gradients():
    tensors = reference.inputs()["conv2d"]
    image, weight, upstream = tensors["image"], tensors["weight"], tensors["upstream"]
    right = reference.expected("conv2d")
    corner = sum(image[0][c][y][x] * weight[0][c][y + 1][x + 1] for c in range(8) for y in (0, 1) for x in (0, 1))
    assert right["output"][0] == pytest.approx(corner)

    def flat(data):
        return [value for item in data for value in flat(item)] if isinstance(data, list) else [data]

    def dot(one, other):
        return sum(a * b for a, b in zip(one, flat(other), strict=True))

    # The loss is linear in each argument, so each gradient times its argument gives the loss back.
    assert dot(right["image_grad"], image) == pytest.approx(dot(right["output"], upstream))
    assert dot(right["weight_grad"], weight) == pytest.approx(dot(right["output"], upstream))


def test_the_other_references_agree_with_numpy():
    given = {name: {key: numpy.array(data) for key, data in row.items()} for name, row in reference.inputs().items()}
    image, scale, shift = given["batch-norm"].values()
    normal = (image - image.mean((0, 2, 3), keepdims=True)) / numpy.sqrt(image.var((0, 2, 3), keepdims=True) + 1e-5)
    left, right = given["elementwise"].values()
    for name, value in {
        "batch-norm": normal * scale[:, None, None] + shift[:, None, None],
        "elementwise": numpy.maximum(left * right + left, 0),
        "matmul": given["matmul"]["left"] @ given["matmul"]["right"],
    }.items():
        assert reference.expected(name)["output"] == pytest.approx(value.ravel().tolist())


OPERATIONS = ["conv2d-forward", "conv2d-backward", "batch-norm", "elementwise", "matmul"]


def test_statuses(toy):
    on_gpu = toy()
    assert (on_gpu.status, on_gpu.device) == ("passed", "gpu")
    halves = [f"{name}.float16" for name in OPERATIONS]
    training = ["shared-memory", "train", "checkpoint"]
    assert names(on_gpu) == ["import", "cudnn", "libraries", "device", *OPERATIONS, *halves, *training]
    assert "first call took" in on_gpu.checks[4].detail
    absent = toy(frozenset())
    assert (absent.status, absent.device) == ("unproven", "cpu")
    assert names(absent) == ["import", "cudnn", "libraries", "device", *OPERATIONS, *training]
    assert toy(frozenset(), Expected("torch", gpu_build=False), cuda="").status == "passed"


def test_every_gpu_computes_and_they_add_up(toy):
    report = toy(frozenset({Capability(8, 6), Capability(5, 2)}), gpus="8.6 5.2", count=2)
    assert report.status == "passed"
    assert {"matmul.gpu0", "matmul.gpu1", "matmul.float16.gpu0", "all-reduce"} <= set(names(report))
    assert "matmul.float16.gpu1" not in names(report)


def test_tf32_passes_on_a_gpu_only(toy):
    assert toy(fault="tf32").status == "passed"
    assert toy(frozenset(), fault="tf32").status == "failed"


@pytest.mark.parametrize(
    ("fault", "check", "detail"),
    [
        *(
            ({"fault": f"zeros@{name.removesuffix('-forward')}"}, name, "all zeros")
            for name in OPERATIONS[:1] + OPERATIONS[2:]
        ),
        ({"fault": "nan@conv2d"}, "conv2d-forward", "NaN"),
        ({"fault": "nan@matmul"}, "matmul", "NaN"),
        ({"fault": "half"}, "conv2d-forward.float16", "all zeros"),
        ({"fault": "coarse"}, "conv2d-forward", "is wrong by"),
        ({"fault": "gradient"}, "conv2d-backward", "weight gradient is wrong"),
        ({"fault": "fallback"}, "device", "on the CPU, not the GPU"),
        ({"fault": "trains-on-cpu"}, "device", "on the CPU, not the GPU"),
        ({"fault": "second-gpu", "gpus": "8.6 8.6"}, "conv2d-forward.gpu1", "all zeros"),
        ({"fault": "all-reduce", "gpus": "8.6 8.6"}, "all-reduce", "each should hold [3.0, 1.0]"),
        ({"count": 2}, "device", "sees 1 of the 2 GPUs"),
        ({"gpus": ""}, "device", "sees no GPU"),
        ({"gpus": "6.1"}, "device", "6.1, which was not planned"),
        ({"fault": "import"}, "import", "libssl.so.1.1"),
        ({"fault": "SIGILL@import"}, "import", "illegal instruction. The processor lacks"),
        ({"fault": "SIGSEGV@conv2d"}, "conv2d", "segmentation fault at float32 on GPU 0. A library"),
        ({"fault": "SIGSEGV@epoch-end"}, "train", "segmentation fault at the end of epoch 1, when the data loader"),
        ({"fault": "SIGBUS@batch"}, "train", "bus error at epoch 1. /dev/shm"),
        ({"fault": "worker@batch"}, "train", "a worker died of a bus error at epoch 1. /dev/shm"),
        ({"fault": "SIGKILL@batch"}, "train", "SIGKILL at epoch 1. Memory"),
        ({"fault": "SIGABRT@exit"}, "exit", "abort"),
        ({"fault": "quit@conv2d"}, "conv2d", "ended early"),
        ({"fault": "stall@conv2d", "limits": Limits(60, 1)}, "ptx-stall", "conv2d at float32 on GPU 0 gave no answer"),
        ({"fault": "stall@device", "limits": Limits(4, 1)}, "device", "The driver may be slow to start"),
        ({"fault": "hang@batch", "limits": Limits(8, 5)}, "train", "no answer within 8 s at epoch 1"),
        ({"fault": "no-learning"}, "train", "does not fall"),
        ({"fault": "nan-loss"}, "train", "NaN"),
        ({"fault": "short-epoch"}, "train", "7 batches of 8"),
        ({"fault": "checkpoint"}, "checkpoint", "not those that were saved"),
        ({"cuda": ""}, "import", "a CPU build, instead of a CUDA 12.6 build"),
        ({"cuda": "12.8"}, "import", "instead of a CUDA 12.6 build"),
        ({"version": "2.9.0"}, "import", "2.9.1 is locked"),
        ({"cudnn": "91100"}, "cudnn", "9.11.0 was loaded"),
        ({"cudnn": "0"}, "cudnn", "cannot load"),
    ],
)
def test_each_fault_fails_its_check(toy, fault, check, detail):
    report = toy(**fault)
    assert report.status == "failed"
    assert detail in failures(report)[check]


def test_a_longer_stall_limit_lengthens_the_whole_test():
    assert Limits.given(None, 60) == Limits(300, 60)
    assert Limits.given(None, 1800) == Limits(2040, 1800)
    assert Limits.given(30, 60) == Limits(30, 60)


def test_a_foreign_cudnn_of_the_locked_version_fails(toy, tmp_path):
    for part in ("", *(f"_{name}" for name in CUDNN_PARTS[9])):
        shared_library(tmp_path / "other" / f"libcudnn{part}.so.9")
    foreign = {"opens": str(tmp_path / "other/libcudnn.so.9")}
    assert f"from outside the environment: {foreign['opens']}" in failures(toy(**foreign))["libraries"]
    # Where nothing is locked, it is only told.
    assert str(tmp_path / "other") in toy(expected=Expected("torch"), **foreign).checks[2].detail


def test_a_part_of_cudnn_may_lack_the_driver_and_nothing_else(toy, tmp_path, no_real_gpu):
    for part in ("", *(f"_{name}" for name in CUDNN_PARTS[9])):
        shared_library(tmp_path / f"libcudnn{part}.so.9")
    run = partial(toy, expected=Expected("torch"), opens=str(tmp_path / "libcudnn.so.9"))
    shared_library(tmp_path / "libcudnn_cnn.so.9", needs="libcuda.so.1")
    assert run(frozenset()).status == "unproven"
    assert "libcuda.so.1" in failures(run())["libraries"]
    shared_library(tmp_path / "libcudnn_cnn.so.9", needs="libzzz.so.1")
    assert "libzzz.so.1" in failures(run(frozenset()))["libraries"]
    (tmp_path / "libcudnn_cnn.so.9").unlink()
    assert "libcudnn_cnn.so.9" in failures(run(frozenset()))["libraries"]


@pytest.mark.parametrize(
    ("cuda", "name"), [("11.0", "libcusolver.so.10"), ("11.8", "libcusolver.so.11"), ("12.9", "libcufft.so.11")]
)
def test_library_names_follow_the_cuda_version(matrix, cuda, name):
    sonames = {str(first): names for first, names in matrix.sonames.items()}
    assert name in versioned_names(sonames, cuda)
    assert versioned_names(sonames, "unknown") == []


def test_xla_without_its_compiler_fails():
    events = [{"event": "compiler", "folder": "/x", "ptxas": "release 11.8,", "libdevice": False}]
    outcome = Outcome(1, "".join(f"{MARK}{json.dumps(event)}\n" for event in events))
    assert judge_probe(outcome, Expected("tensorflow"), Trial())[0] == Check(
        "tensorflow.compiler", False, "XLA finds no libdevice in /x"
    )


def test_junit(project, toy, no_real_gpu):
    def cases(*flags, code, **variables):
        project.run("smoke --junit out/r.xml --env", sys.executable, *flags, env=toy.variables | variables, code=code)
        (suite,) = ElementTree.parse(project.root / "out/r.xml").getroot()
        assert int(suite.get("failures")) == len(suite.findall("*/failure"))
        return {case.get("name"): case[0].tag for case in suite.iter("testcase")}

    passed = cases(code=0)
    assert (passed["torch.train"], passed["envbuild.gpu"]) == ("system-out", "skipped")
    assert cases("--require-gpu", code=1)["envbuild.gpu"] == "failure"
    assert cases(code=1, TOY_FAULT="SIGSEGV@epoch-end")["torch.train"] == "failure"
    odd = Report("failed", "cpu", (Check("a.b", False, "\x1b[31m<&>\x00\udc80"),))
    assert ElementTree.fromstring(junit_xml({"x": odd})).find(".//failure").text == "<&>"


@pytest.mark.parametrize(
    ("here", "tested"),
    [(None, False), (host("A40"), True), (host("H100"), False), (host("3090", driver="470.82"), False)],
)
def test_only_the_planned_kind_of_gpu_can_prove_a_described_host(matrix, here, tested):
    assert bool(gpus_to_test(matrix, ENVIRONMENT, host("3090"), here)) is tested


def test_smoke_of_any_interpreter(project, toy, nvml, no_real_gpu):
    gpu = nvml("8 6 -1 RTX 3090")
    assert project.json("smoke --env", sys.executable, env=toy.variables | gpu)["status"] == "passed"
    assert project.json("smoke --env", sys.executable, env=toy.variables)["status"] == "unproven"
    assert project.json("smoke --require-gpu --env", sys.executable, env=toy.variables, code=1)["status"] == "unproven"
    cpu_build = toy.variables | gpu | {"TOY_CUDA": ""}
    assert project.json("smoke --env", sys.executable, env=cpu_build, code=1)["status"] == "failed"
    assert project.json("smoke --cpu --env", sys.executable, env=cpu_build)["status"] == "passed"
    assert project.error("smoke --env", sys.executable, code=2)["code"] == "no-framework"
    assert "no Python" in project.error("smoke --env nowhere", code=2)["message"]


@pytest.mark.parametrize(
    ("nms", "passed", "detail"),
    [
        ("numpy.array([1, 2])", True, "torchvision imports, and nms runs on the CPU"),
        ("numpy.array([0, 0])", False, "nms has given [0, 0], not [1, 2]"),
        ("numpy.no_such_operator", False, "it imports, but its operator fails: AttributeError"),
    ],
)
def test_torchvision_must_run_an_operator_however_it_came_in(toy, tmp_path, nms, passed, detail):
    source = f"import numpy, types\nops = types.SimpleNamespace(nms=lambda *_: {nms})\n"
    for name, files in (("torchvision", {"torchvision.py": source}), ("models", None)):
        zipfile.ZipFile(io.BytesIO(wheel(name, "1.0", files)[1])).extractall(tmp_path)
    run = partial(run_script, Path(sys.executable), env=os.environ | toy.variables)
    _, check = smoke_test(run, [], Trial(), ["models"]).checks
    assert (check.name, check.passed) == ("packages.torchvision", passed)
    assert detail in check.detail


@pytest.mark.parametrize(("named", "failed"), [("cupy-cuda12x", ["cupy-cuda12x"]), ("models", [])])
def test_an_optional_packages_operator_runs_only_where_it_is_named(toy, tmp_path, named, failed):
    cupy = "import numpy, types\ncuda = types.SimpleNamespace(runtime=types.SimpleNamespace(getDeviceCount=int))\n"
    files = {"cupy.py": cupy + "arange = numpy.zeros", "cupyx/__init__.py": "", "cupyx/scipy.py": ""}
    for name, own in (("cupy-cuda12x", files), ("models", None)):
        zipfile.ZipFile(io.BytesIO(wheel(name, "1.0", own)[1])).extractall(tmp_path)
    report = smoke_test(partial(run_script, Path(sys.executable), env=os.environ | toy.variables), [], Trial(), [named])
    assert list(failures(report)) == failed
    assert all("sum has given 0, not 6" in check.detail for check in report.checks if not check.passed)


def test_an_import_that_ends_the_process_hides_no_other_and_can_be_accepted(toy, tmp_path):
    sources = {"aborts": "import os; os.abort()", "quits": "import os; os._exit(0)", "raises": "1 / 0", "sound": "#"}
    for name, source in sources.items():
        zipfile.ZipFile(io.BytesIO(wheel(name, "1.0", {f"{name}.py": source})[1])).extractall(tmp_path)
    run = partial(run_script, Path(sys.executable), env=os.environ | toy.variables)
    report = smoke_test(run, [], Trial(), list(sources), accept=["aborts"])
    assert names(report) == list(sources)
    assert list(failures(report)) == ["quits", "raises"]
    assert report.checks[0].detail.startswith("warning, accepted: crashed with an abort")
