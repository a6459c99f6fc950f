"""Real faults in environments that pip has made. `doctor` names each from the files and from its error."""

import os
import platform
import re
import shlex
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.support.machines import RTX_3090
from tests.support.tools import sh

pytestmark = [
    pytest.mark.skipif(platform.machine() != "x86_64", reason="these builds exist for Linux on x86-64 only"),
    pytest.mark.usefixtures("no_real_gpu"),
]

TORCH = "2.2.2"
USE_CUDA_PROVIDER = """
import onnxruntime, onnxruntime.datasets
onnxruntime.InferenceSession(onnxruntime.datasets.get_example("sigmoid.onnx"), providers=["CUDAExecutionProvider"])
assert "CUDAExecutionProvider" in onnxruntime.get_available_providers()
"""
# What breaks the environment, a program that then fails, and the codes that name the cause.
FAULTS = {
    "torchvision": (
        ["torchvision==0.20.1"],
        "import torch, torchvision; torchvision.ops.nms(torch.rand(2, 4), torch.rand(2), 0.5)",
        {"abi-mismatch"},
    ),
    "xformers": (
        ["xformers==0.0.28.post3"],
        "import xformers._cpp_lib as lib; assert lib._cpp_library_load_exception is None",
        {"abi-mismatch"},
    ),
    "numpy": (["numpy==2.1.3"], "import torch; torch.zeros(1).numpy()", {"package-conflict"}),
    "onnxruntime": (["onnxruntime==1.22.0"], USE_CUDA_PROVIDER, {"two-builds", "cpu-build"}),
}


def install(python, *words):
    sh(find_uv_bin(), "pip", "install", "--python", python, *words)


def environment(folder, *packages):
    sh(sys.executable, "-m", "venv", folder)
    install(folder / "bin/python", *packages)
    return folder / "bin/python"


@pytest.fixture(scope="module")
def with_torch(tmp_path_factory):
    return environment(tmp_path_factory.mktemp("torch"), f"torch=={TORCH}", "numpy<2", "pillow")


@pytest.fixture(scope="module")
def with_onnxruntime(tmp_path_factory):
    return environment(tmp_path_factory.mktemp("onnxruntime"), "onnxruntime-gpu[cuda,cudnn]==1.22.0")


def failure(python, program, **variables):
    done = subprocess.run([python, "-c", program], capture_output=True, text=True, env=os.environ | variables)
    return done.stderr if done.returncode else None


def errors(diagnosis):
    return [each for each in diagnosis["findings"] if each["severity"] == "error"]


@pytest.mark.parametrize("evidence", ["files", "text"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_and_its_remedy_cures_it(project, nvml, request, fault, evidence):
    python = request.getfixturevalue("with_onnxruntime" if fault == "onnxruntime" else "with_torch")
    packages, program, codes = FAULTS[fault]
    install(python, "--no-deps", "--reinstall", *packages)
    text = failure(python, program)
    assert text
    if evidence == "files":
        diagnosis = project.json("doctor --env", python, env=nvml(RTX_3090), code=1)
    else:
        diagnosis = project.json("doctor --log -", stdin=text, code=1)
    cause = errors(diagnosis)[0]
    assert cause["code"] in codes
    assert fault in f"{cause['subject']} {cause['message']}".lower().replace(" ", "")

    for command in re.findall(r"`(pip (?:un)?install [^`]+)`", diagnosis["remedy"]):
        sh(python, "-m", *shlex.split(command.replace("==X", f"=={TORCH}")))
    assert failure(python, program) is None
    assert errors(project.json("doctor --env", python, env=nvml(RTX_3090), code=None)) == []


def test_a_shadowed_library(project, nvml, with_torch, tmp_path):
    python = with_torch
    install(python, "--target", tmp_path / "cuda", "nvidia-nvjitlink-cu12==12.0.140")
    folder, driver = tmp_path / "cuda/nvidia/nvjitlink/lib", nvml(RTX_3090)
    path = f"{folder}:{driver['LD_LIBRARY_PATH']}"
    text = failure(python, "import torch", LD_LIBRARY_PATH=path)
    by_files = project.json("doctor --env", python, env=driver | {"LD_LIBRARY_PATH": path}, code=1)
    for diagnosis in (by_files, project.json("doctor --log -", stdin=text, code=1)):
        (cause,) = errors(diagnosis)
        assert (cause["code"], "libnvJitLink" in cause["message"]) == ("library-shadowed", True)
        assert "off LD_LIBRARY_PATH" in diagnosis["remedy"]
    assert str(folder) in by_files["remedy"]
    assert failure(python, "import torch", LD_LIBRARY_PATH="") is None
    assert errors(project.json("doctor --env", python, env=driver, code=None)) == []
