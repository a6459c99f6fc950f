import os
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest
from packaging.version import Version

from envbuild.smoke import reference
from envbuild.smoke.checks import Expected
from envbuild.smoke.interpreter import run_script
from envbuild.smoke.runner import smoke_test
from envbuild.steps.smoke import gpus_to_test
from envbuild.versions import Capability
from tests.support.locks import ENVIRONMENT
from tests.support.machines import host

AMPERE = frozenset({Capability(8, 6)})
LOCKED = Expected("torch", Version("2.9.1"), True, Version("12.6"), Version("9.10.2.21"))


@pytest.fixture
def toy(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "support/toy_torch.py", tmp_path / "torch.py")
    base = {"PYTHONPATH": str(tmp_path), "TOY_VERSION": "2.9.1+cu126", "TOY_CUDA": "12.6", "TOY_GPUS": "8.6"}

    def run(planned=AMPERE, expected=LOCKED, timeout=60, **toy):
        env = {**os.environ, **base, **{f"TOY_{name.upper()}": value for name, value in toy.items()}}
        return smoke_test(partial(run_script, Path(sys.executable), env=env), [expected], planned, timeout)

    run.variables = base
    return run


def test_the_reference_is_a_padded_cross_correlation_with_its_gradients():
    tensors = reference.tensors()
    image, weight, upstream = tensors["image"], tensors["weight"], tensors["upstream"]
    right = reference.expected()
    corner = sum(image[0][c][y][x] * weight[0][c][y + 1][x + 1] for c in range(8) for y in (0, 1) for x in (0, 1))
    assert right["output"][0] == pytest.approx(corner)

    def flat(data):
        return [value for item in data for value in flat(item)] if isinstance(data, list) else [data]

    def dot(one, other):
        return sum(a * b for a, b in zip(one, flat(other), strict=True))

    # The loss is linear in each argument, so each gradient times its argument gives the loss back.
    assert dot(right["image_grad"], image) == pytest.approx(dot(right["output"], upstream))
    assert dot(right["weight_grad"], weight) == pytest.approx(dot(right["output"], upstream))


def test_statuses(toy):
    on_gpu = toy()
    assert (on_gpu.status, on_gpu.device) == ("passed", "gpu")
    names = ["import", "cudnn", "device", "conv2d-forward", "conv2d-backward"]
    assert [check.name for check in on_gpu.checks] == [f"torch.{name}" for name in names]
    assert "first call took" in on_gpu.checks[3].detail
    absent = toy(frozenset())
    assert (absent.status, absent.device) == ("unproven", "cpu")
    assert toy(frozenset(), Expected("torch", gpu_build=False), cuda="").status == "passed"


def test_tf32_passes_on_a_gpu_only(toy):
    assert toy(fault="tf32").status == "passed"
    assert toy(frozenset(), fault="tf32").status == "failed"


@pytest.mark.parametrize(
    ("fault", "check", "detail"),
    [
        ({"fault": "zeros"}, "conv2d-forward", "all zeros"),
        ({"fault": "nan"}, "conv2d-forward", "NaN"),
        ({"fault": "coarse"}, "conv2d-forward", "is wrong by"),
        ({"fault": "gradient"}, "conv2d-backward", "weight gradient is wrong"),
        ({"fault": "fallback"}, "device", "on the CPU, not the GPU"),
        ({"fault": "second-gpu", "gpus": "8.6 8.6"}, "conv2d-forward.gpu1", "all zeros"),
        ({"gpus": ""}, "device", "sees no GPU"),
        ({"gpus": "6.1"}, "device", "6.1, which was not planned"),
        ({"fault": "import"}, "import", "libssl.so.1.1"),
        ({"fault": "segfault"}, "conv2d", "segmentation fault"),
        ({"fault": "crash-at-exit"}, "exit", "abort"),
        ({"fault": "quit"}, "conv2d", "ended early"),
        ({"fault": "hang", "timeout": 2}, "conv2d", "no answer within 2 s"),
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
    assert detail in {each.name: each.detail for each in report.checks if not each.passed}[f"torch.{check}"]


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
