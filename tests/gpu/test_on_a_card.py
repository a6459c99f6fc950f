"""For a machine with an NVIDIA GPU. Without one, these fail."""

import pytest

from envbuild.matrix.load import load_matrix


@pytest.mark.parametrize("backend", ["conda", "docker"])
@pytest.mark.parametrize("framework", list(load_matrix().frameworks))
def test_up_passes_on_the_gpu(project, framework, backend):
    assert project.json("detect")["gpus"]
    result = project.json(f"up {framework} --backend {backend} --require-gpu")
    assert (result["status"], result["device"]) == ("passed", "gpu")
    checks = {check["name"].removesuffix(".gpu0") for check in result["checks"]}
    assert {f"{framework}.libraries", f"{framework}.conv2d-backward", f"{framework}.matmul"} <= checks
    if len(project.json("detect")["gpus"]) > 1 and framework != "onnxruntime":
        assert f"{framework}.all-reduce" in checks


def test_a_real_ptx_stall_is_named(project):
    """The driver is told to ignore machine code, so it must compile cuDNN's PTX or give up."""
    project.run("up tensorflow --backend conda")
    forced = {"CUDA_FORCE_PTX_JIT": "1", "CUDA_CACHE_DISABLE": "1", "CUDA_MODULE_LOADING": "EAGER"}
    result = project.json("smoke --stall-timeout 5", env=forced, code=1)
    assert "tensorflow.ptx-stall" in {check["name"] for check in result["checks"]}


def test_hidden_gpus_are_no_quiet_fallback(project):
    project.write("env: {CUDA_VISIBLE_DEVICES: '-1'}\n")
    assert project.json("up torch --backend conda", code=1)["status"] == "failed"
