"""Sources are built against real frameworks for an RTX 3090, on a machine that shows no compiler and no toolkit."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.cli import details
from tests.support.sources import path_without_compilers, torch_extension, write_tree
from tests.support.tools import program

pytestmark = pytest.mark.usefixtures("no_real_gpu")

HOST = "--gpu 3090 --driver 595.45"
UP = f"{HOST} --source pypi --python 3.11"
TWICE = "print(torch.ops.light.twice(torch.ones(2)).tolist())"

PADDLE_SETUP = """
from paddle.utils.cpp_extension import CUDAExtension, setup
setup(name="doubling", version="1.0", ext_modules=CUDAExtension(sources=["operator.cc", "kernel.cu"]))
"""
PADDLE_KERNEL = """
__global__ void twice(float *x) { x[threadIdx.x] *= 2; }
void launch(float *x, int size) { twice<<<1, size>>>(x); }
"""
PADDLE_OPERATOR = """
#include "paddle/extension.h"
void launch(float *x, int size);
std::vector<paddle::Tensor> Twice(const paddle::Tensor &x) {
    auto out = paddle::empty_like(x);
    if (x.is_gpu()) launch(out.data<float>(), out.numel());
    else for (int i = 0; i < x.numel(); ++i) out.data<float>()[i] = 2 * x.data<float>()[i];
    return {out};
}
PD_BUILD_OP(twice).Inputs({"X"}).Outputs({"Out"}).SetKernelFn(PD_KERNEL(Twice));
"""


@pytest.fixture(autouse=True)
def bare_machine(project, tmp_path):
    project.env["PATH"] = path_without_compilers(tmp_path / "bin")


def machine_code(project, result, pattern):
    """Return the verdicts on the libraries that match, for the card that they were built for and for an older one."""
    paths = sorted(Path(result["prefix"]).glob(f"lib/python3.11/site-packages/{pattern}"))
    on_t4 = "inspect --gpu T4 --driver 595.45"
    return {
        (project.json(f"inspect {HOST}", each)["verdict"], project.json(on_t4, each, code=1)["verdict"])
        for each in paths
    }


@pytest.mark.parametrize("torch", ["2.0.1", "2.1.2", "2.16.0"], ids=["cuda11", "cuda12", "cuda13"])
def test_a_papers_extension_is_built_against_the_locked_torch(project, torch, request):
    if torch == "2.0.1":
        request.getfixturevalue("nvcc_11")
    torch_extension(project.root / "light")
    result = project.json(f"up torch=={torch} --with ./light {UP} --backend conda")
    assert (result["status"], machine_code(project, result, "light*.so")) == ("unproven", {("ok", "fails")})
    assert project.python(f"import torch, light; {TWICE}") == "[2.0, 2.0]"


@pytest.mark.parametrize("torch", ["2.6.0", "2.16.0"], ids=["cuda12", "cuda13"])
def test_torchsort_is_built_once_for_a_prefix_and_an_image(project, base_image, torch):
    result = project.json(f"up torch=={torch} --with torchsort {UP} --backend conda")
    assert (result["status"], machine_code(project, result, "torchsort/*cuda*.so")) == ("unproven", {("ok", "fails")})
    project.env["PATH"] += f":{Path(program('docker')).parent}"
    done = project.run(f"up {HOST} --base-image {base_image} --json")
    assert "Building torchsort" not in done.stderr
    assert "soft_rank runs on the CPU" in " ".join(details(json.loads(done.stdout)).values())


def test_a_custom_operator_of_paddle_is_built_the_same_way(project, nvcc_11):
    files = {"setup.py": PADDLE_SETUP, "operator.cc": PADDLE_OPERATOR, "kernel.cu": PADDLE_KERNEL}
    write_tree(project.root / "doubling", files)
    result = project.json(f"up paddle==2.6.2 --with ./doubling {UP} --backend conda")
    assert (result["status"], machine_code(project, result, "doubling*.so")) == ("unproven", {("ok", "fails")})
    assert project.python("import paddle, doubling; print(doubling.twice(paddle.ones([2])).tolist())") == "[2.0, 2.0]"


def test_toolchain_true_lets_torch_compile_an_operator_at_first_use(project):
    torch_extension(project.root)
    Path(project.env["PATH"], "which").symlink_to(shutil.which("which"))
    project.write("toolchain: true\nenv: {TORCH_EXTENSIONS_DIR: built, TORCH_CUDA_ARCH_LIST: 8.6}\n")
    project.run(f"up torch==2.6.0 {UP} --backend conda")
    load = "import torch.utils.cpp_extension as e; e.load('light', ['operator.cpp', 'kernel.cu'])"
    assert project.python(f"import torch; {load}; {TWICE}") == "[2.0, 2.0]"
