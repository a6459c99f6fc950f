"""Environments made of real, small libraries, which the real loader is asked about. None of them could be imported."""

import sys

import pytest

from tests.support.fatbins import fatbin
from tests.support.machines import GTX_1080, RTX_3090
from tests.support.tools import sh, shared_library

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="the Linux loader"),
    pytest.mark.usefixtures("no_real_gpu"),
]


def gpu_code(targets):
    content = ",".join(map(str, fatbin(targets) * 3))
    return f'__attribute__((section(".nv_fatbin"), aligned(8))) const unsigned char code[] = {{{content}}};'


def cudnn(number):
    return f"long cudnnGetVersion() {{ return {number}; }}"


@pytest.fixture
def env(project, tmp_path, nvml):
    prefix = tmp_path / "my env"
    sh(sys.executable, "-m", "venv", "--without-pip", prefix)
    site = next(prefix.glob("lib/*/site-packages"))

    class Env:
        lib = prefix / "lib"

        def install(self, name, version, library=None, source="", needs=None):
            info = site / f"{name.replace('-', '_')}-{version}.dist-info"
            info.mkdir()
            (info / "RECORD").write_text(f"{library},,\n" if library else "")
            if library:
                shared_library(site / library, source, needs)

        def paddle(self, version="2.5.1", needs=None, cudnn_number=8600):
            self.install("paddlepaddle-gpu", version, "paddle/libpaddle.so", gpu_code("7.0 7.5 8.0 8.6"), needs)
            for stem in ("cudnn", "cublas", "curand", "cusolver"):
                shared_library(self.lib / f"lib{stem}.so", cudnn(cudnn_number))

        def doctor(self, gpu=RTX_3090, first=None, **driver):
            variables = nvml(gpu, **driver) if gpu else {}
            folders = [first, self.lib, variables.get("LD_LIBRARY_PATH")]
            variables["LD_LIBRARY_PATH"] = ":".join(map(str, filter(None, folders)))
            result = project.json("doctor --env", prefix, env=variables, code=None)
            result["found"] = {finding["code"]: finding["message"] for finding in result["findings"]}
            return result

    return Env()


def test_a_sound_environment_gets_no_finding_and_is_not_changed(env):
    env.paddle()
    before = set(env.lib.parent.rglob("*"))
    result = env.doctor()
    assert (result["verdict"], result["findings"], result["fix"]) == ("ok", [], None)
    observed = {each["what"]: each["value"] for each in result["observed"]}
    assert {"Driver's CUDA", "nvcc's CUDA", "Build's CUDA"} <= observed.keys()
    assert observed["libcudnn.so"] == f"{env.lib}/libcudnn.so (8.6.0)"
    assert set(env.lib.parent.rglob("*")) == before
    assert env.doctor(None)["verdict"] == "unknown"


def test_no_code_for_the_card(env):
    env.paddle()
    result = env.doctor(GTX_1080)
    assert "only for 7.0, 7.5, 8.0, 8.6" in result["found"]["no-kernel-image"]
    assert result["fix"] == "envbuild up paddle==2.5.1 --cuda 10.2"


def test_missing_libraries(env):
    env.paddle(needs="libssl.so.0.1")
    (env.lib / "libcudnn.so").rename(env.lib / "libcudnn.so.8")
    result = env.doctor()
    assert "needs libcudnn.so, libssl.so.0.1," in result["found"]["library-missing"]
    assert result["fix"].startswith("envbuild up paddle==2.5.1")


def test_a_foreign_cudnn_first_on_the_path(env, tmp_path):
    env.paddle()
    shared_library(tmp_path / "cuda/libcudnn.so", cudnn(8902))
    found = env.doctor(first=tmp_path / "cuda")["found"]
    assert found["library-shadowed"].startswith(f"{tmp_path}/cuda/libcudnn.so would be loaded in place of")
    assert "cuDNN 8.7 or later" in found["cudnn-mismatch"]


def test_a_foreign_cudnn_under_a_framework_that_is_linked_to_it(env, tmp_path):
    env.install("torch", "2.5.1", "torch/lib/libtorch_cuda.so", gpu_code("8.0 9.0"), "libcudnn.so.9")
    env.install("nvidia-cudnn-cu12", "9.1.0.70", "nvidia/cudnn/lib/libcudnn.so.9", cudnn(90100))
    assert env.doctor()["findings"] == []
    shared_library(tmp_path / "cuda/libcudnn.so.9", cudnn(90000))
    assert env.doctor(first=tmp_path / "cuda")["found"].keys() == {"library-shadowed", "cudnn-mismatch"}


def test_a_foreign_library_that_lacks_a_function_is_an_error(env, tmp_path):
    caller = gpu_code("8.0 9.0") + "void ncclNew(void); void call(void) { ncclNew(); }"
    env.install("torch", "2.5.1", "torch/lib/libtorch_cuda.so", caller, "libnccl.so.2")
    env.install("nvidia-nccl-cu12", "2.21.5", "nvidia/nccl/lib/libnccl.so.2", "void ncclNew(void) {}")
    for source, verdict in (("void ncclNew(void) {}", "ok"), ("void ncclOld(void) {}", "fails")):
        shared_library(tmp_path / "cuda/libnccl.so.2", source)
        result = env.doctor(first=tmp_path / "cuda")
        assert (result["verdict"], result["remedy"]) == (verdict, f"Take {tmp_path}/cuda off LD_LIBRARY_PATH.")
    assert "lacks ncclNew" in result["found"]["library-shadowed"]


def test_dependencies_that_are_too_new(env):
    env.paddle("2.3.0.post112", cudnn_number=8101)
    env.install("protobuf", "5.29.0")
    result = env.doctor()
    assert "needs protobuf<3.21, not protobuf==5.29.0" in result["found"]["package-conflict"]
    assert 'Run `pip install "protobuf<3.21"`.' in result["remedy"]


def test_opencv_without_its_libraries_or_its_numpy(env):
    env.install("paddlepaddle", "3.3.1", "paddle/libpaddle.so")
    assert env.doctor(None)["findings"] == []
    env.install("opencv-python", "4.5.5.64", "cv2/cv2.abi3.so", needs="libGL.so.0")
    env.install("numpy", "2.1.0")
    found = env.doctor(None)["found"]
    assert "libGL.so.0" in found["library-missing"]
    assert "needs numpy<2" in found["package-conflict"]


def test_a_cpu_build_on_a_gpu_machine_and_then_both(env):
    env.install("paddlepaddle", "2.6.2", "paddle/libpaddle.so")
    result = env.doctor()
    assert (list(result["found"]), result["fix"]) == (["cpu-build"], "envbuild up paddle==2.6.2 --cuda 11.8")
    env.paddle("2.6.2")
    assert list(env.doctor()["found"]) == ["two-builds"]


def test_a_framework_whose_files_are_gone_is_not_ok(env):
    env.install("paddlepaddle", "3.3.1")
    assert env.doctor(None)["verdict"] == "unknown"


def test_a_broken_driver_and_no_framework(env):
    found = env.doctor(FAIL_Init=18)["found"]
    assert "Reboot" in found["driver-mismatch"]
    assert "has none of" in found["unknown"]
