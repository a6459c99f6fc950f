"""A paste is an inventory: versions as tools and people write them, and what is only assumed of them."""

import io

import pytest

from envbuild.doctor.paste import read_paste
from envbuild.matrix.load import load_matrix
from tests.support.logs import alarms, diagnose, pip_list
from tests.support.reports import RTX_3090, RTX_5090


def read(text):
    return read_paste(io.BytesIO(text.encode()), load_matrix())


@pytest.mark.parametrize(
    "text, name, version",
    [
        ("torch: 2.3.0", "torch", "2.3.0"),
        ("  - pytorch=1.4", "pytorch", "1.4"),
        ("pytorch   1.10.2   py3.9_cuda11.3_cudnn8.2.0_0   pytorch", "pytorch", "1.10.2+cu113"),
        ("pytorch   2.1.0   py3.9_cpu_0", "pytorch", "2.1.0+cpu"),
        ("Name: torchvision\r\nVersion: 0.20.1+cu124\r\n", "torchvision", "0.20.1+cu124"),
        ("- PyTorch Version (e.g., 1.0): 2.7", "pytorch", "2.7"),
        ("### TensorFlow version\n\ntf 2.20\n", "tensorflow", "2.20"),
        ("- **xformers**: `0.0.23.post1`", "xformers", "0.0.23.post1"),
        ("| MMCV | 2.1.0 |", "mmcv", "2.1.0"),
        ("- `transformers` version: 4.48.2", "transformers", "4.48.2"),
        ("版本号/Version：Paddle：2.6.0  PaddleOCR：2.7.1", "paddleocr", "2.7.1"),
        ("paddle版本为2.4.2", "paddle", "2.4.2"),
        ("环境paddlepaddle-gpu 2.5.1.post112，", "paddlepaddle-gpu", "2.5.1.post112"),
        ("4090+Python 3.10+Pytorch2.2.0+cu121 ", "pytorch", "2.2.0+cu121"),
        ("ONNX Runtime version: 1.18", "onnxruntime", "1.18"),
        ("jax[cuda12]==0.6.2", "jax", "0.6.2"),
        ("[pip3] flash_attn==2.5.7", "flash-attn", "2.5.7"),
        ("/e/site-packages/torch_scatter-2.1.2+pt21cu121.dist-info/METADATA", "torch-scatter", "2.1.2+pt21cu121"),
        ("/e/site-packages/mmcv_full-1.4.7-py3.8-linux-x86_64.egg/mmcv/a.py", "mmcv-full", "1.4.7"),
        (
            "https://x.example/flash_attn-2.7.3+cu12torch2.5cxx11abiFALSE-cp310-cp310-linux_x86_64.whl",
            "flash-attn",
            "2.7.3+cu12torch2.5cxx11abifalse",
        ),
        ("Successfully installed a-1.0 numpy-2.0.1 b-2.0", "numpy", "2.0.1"),
        ("Requirement already satisfied: numpy>=1.17 in /e/site-packages (from a) (1.26.4)", "numpy", "1.26.4"),
        ("a 1.0 requires numpy==1.23.5, but you have numpy 2.0.1 which is incompatible.", "numpy", "2.0.1"),
        ("torch      1.13.1\nSuccessfully installed torch-2.7.1 triton-3.3.1", "torch", "2.7.1"),
        (" - torch==1.13.1\n + torch==2.7.1", "torch", "2.7.1"),
        ("pip install torch==2.0.1\ntorch      2.1.0\n", "torch", "2.1.0"),
    ],
)
def test_a_version_is_read(text, name, version):
    assert read(text).found.packages[name] == version


@pytest.mark.parametrize(
    "text",
    [
        "torchvision 0.15.2 depends on torch==2.0.1",
        "This will be removed in PyTorch 2.9.",
        "It needs torch 2.1 or later",
        "Found existing installation: torch 2.0.1\nUninstalling torch-2.0.1:",
        "/home/a/envs/torch1.8/bin/python\n(torch1.8) $",
        "-f https://x.example/whl/torch-2.3.0+cpu.html",
        "open-clip-torch 2.20.0\nrotary_embedding_torch==0.3.0",
        "torch>=1.8.0",
    ],
)
def test_a_version_that_is_only_spoken_of_is_not(text):
    assert not {"torch", "pytorch"} & read(text).found.packages.keys()


@pytest.mark.parametrize(
    "text, system, arch, gpu, driver",
    [
        ("操作系统：Win10\n显卡：3060ti\n驱动版本：536.23", "windows", "x86_64", "RTX 3060 Ti", "536.23"),
        ("- GPU: 2× A100 (driver 535.104.05)\n- OS: Ubuntu 22.04", "linux", "x86_64", "A100", "535.104.05"),
        ("GPU: DGX Spark", "linux", "aarch64", "DGX Spark", "None"),
        ("Jetson AGX Orin, JetPack 6", "linux", "aarch64", "Jetson Orin", "None"),
    ],
)
def test_the_machine_is_read(text, system, arch, gpu, driver):
    host = read(text).host
    assert (host.os, host.arch, [each.name for each in host.gpus], str(host.driver)) == (system, arch, [gpu], driver)


@pytest.mark.parametrize(
    "text",
    [
        # People leave out the patch and the variant.
        RTX_3090 + "torch 2.7, torchvision 0.22.1",
        RTX_5090 + "torch 2.7.0",
        "Windows 11\n" + RTX_3090 + "torch: 2.4.0",
        "paddlepaddle 2.6.2 (the GPU one)\npaddlepaddle-gpu==2.6.2\n" + RTX_3090,
        # Nightlies, and builds of one's own.
        pip_list("torch 2.1.0a0+32f93b1", "torchvision 0.17.0a0"),
        pip_list("torch 2.4.0", "xformers 0.0.22+1e065bc.d20240801"),
        # Two environments in one report.
        "works:\ntorch==2.5.1\ntorchvision==0.20.1\nfails:\ntorch==2.4.0\ntorchvision==0.19.0",
        # The text shows that the GPU works.
        "OS: Windows\nIs CUDA available: True\n" + RTX_3090 + pip_list("torch 2.4.0"),
        RTX_5090 + pip_list("torch 2.7.0") + "Device: cuda:0 NVIDIA GeForce RTX 5090",
        RTX_3090 + pip_list("jax 0.4.23", "jaxlib 0.4.23+cuda12.cudnn89"),
        RTX_5090 + pip_list("torch 2.6.0a0+ecf3bae40a.nv25.1"),
        RTX_3090 + pip_list("jaxlib 0.4.34", "jax-cuda12-plugin 0.4.35"),
        "Windows 11\n" + RTX_3090 + pip_list("torch 2.4.0"),
        "GPU 0: NVIDIA GeForce RTX 5090\nGPU 1: Quadro P620\nDriver Version: 580.65\ntorch==2.8.0+cu128",
        "OS: macOS 14.5\nPyTorch version: 2.5.1\nCUDA used to build PyTorch: None\nIs CUDA available: False",
        """{'triton': False, 'reason': "ImportError: No module named 'triton'"}""",
        # A CPU build that has come with some package.
        RTX_3090 + pip_list("torch 2.4.0", "onnxruntime 1.19.0"),
        pip_list("torch 2.4.0", "flash-attn 2.6.3") + "GPU: Tesla T4",
    ],
)
def test_an_assumption_is_no_ground_for_an_alarm(text):
    diagnosis = diagnose(text)
    assert (diagnosis.verdict != "fails", diagnosis.fix) == (True, None)


def test_an_assumption_is_said():
    diagnosis = diagnose(RTX_5090 + pip_list("torch 2.7.0"))
    assert (diagnosis.verdict, "no-kernel-image" in alarms(diagnosis)) == ("fails", True)
    assert any("taken to be the usual one, for CUDA 12.6" in each.message for each in diagnosis.findings)
