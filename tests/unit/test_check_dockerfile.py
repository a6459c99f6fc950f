"""`check --dockerfile`: what a base image's name and the install lines show."""

import textwrap

import pytest

from envbuild import api

G3 = {"gpu": "3090", "driver": "550.90", "arch": "x86_64"}
VENDOR = "https://download.pytorch.org/whl"
PYTHON = "FROM python:3.11-slim\n"
CUDA = "FROM nvidia/cuda:{}-ubuntu22.04\n".format


@pytest.fixture
def check(tmp_path):
    def run(text, files=None, path="Dockerfile", **flags):
        for name, content in {path: textwrap.dedent(text), **(files or {})}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)
        return api.check(dockerfile=tmp_path / path, project=tmp_path, **G3 | flags)

    return run


def outcome(result):
    errors = sorted({each.code for each in result.findings if each.severity == "error"})
    builds = [f"{each.framework} {each.version} {each.cuda or 'cpu'}" for each in result.builds]
    return ", ".join([result.verdict, *errors, *builds])


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("RUN python3.11 -m uv pip install torch==2.5.1", "ok, torch 2.5.1 12.4"),
        ("RUN pip install torch==2.5.1 && retry 3 pip install torch==2.11.0", "unknown, torch 2.5.1 12.4"),
        (f"RUN pip install torch==2.5.1 -f {VENDOR}/cu118/torch_stable.html", "ok, torch 2.5.1 11.8"),
        ("RUN pip install jax==0.4.26 jaxlib==0.4.26+cuda12.cudnn89", "unknown"),
        ("RUN pip install torch==2.5.1", "ok, torch 2.5.1 12.4"),
        ("RUN pip install --no-deps torch==2.5.1", "unknown, torch 2.5.1 12.4"),
        (
            "RUN pip install torch==2.5.1\nFROM python:3.10\nCOPY --from=0 /usr/local /usr/local",
            "unknown, torch 2.5.1 12.4",
        ),
        ("RUN pip install torch==2.5.1\nFROM python:3.11\nCOPY --from=0 /usr/local /usr/local", "ok, torch 2.5.1 12.4"),
        (
            "ENV LD_LIBRARY_PATH=/c/stubs\nRUN ln -s libcuda.so /c/stubs/libcuda.so.1; pip install torch==2.5.1",
            "unknown, torch 2.5.1 12.4",
        ),
        ('RUN ["python3", "-mpip", "install", "torch==2.5.*"]', "ok, torch 2.5.1 12.4"),
        (f"RUN pip3 --no-cache-dir install torch==2.5.1 --index-url {VENDOR}/cu118", "ok, torch 2.5.1 11.8"),
        (f"ENV PIP_INDEX_URL={VENDOR}/cu121\nRUN uv pip install --system torch==2.5.1", "ok, torch 2.5.1 12.1"),
        (f"RUN pip install torch==2.5.1+cu121 -f {VENDOR}/torch_stable.html", "ok, torch 2.5.1 12.1"),
        (f"RUN pip install {VENDOR}/cu118/torch-2.5.1%2Bcu118-cp311-cp311-linux_x86_64.whl", "ok, torch 2.5.1 11.8"),
        (f"RUN pip install torch==2.5.1 --extra-index-url {VENDOR}/cpu", "fails, cpu-build, torch 2.5.1 cpu"),
        (f"RUN pip install torch==2.5.1 -i {VENDOR}/rocm6.2", "unknown, torch 2.5.1 12.4"),
        (f"RUN pip install torch==2.5.1 -i {VENDOR}/cu128", "unknown"),
        ("RUN pip install torch==2.11.0", "fails, driver-too-old, torch 2.11.0 13.0"),
        ("RUN pip install torch==1.12.1", "fails, no-kernel-image, python-mismatch, torch 1.12.1 10.2"),
        ("RUN pip install 'torch>=2,<2.6'", "unknown, torch 2.5.1 12.4"),
        ("RUN pip install torch==99.1", "unknown"),
        ("RUN pip install timm", "unknown"),
        ("RUN pip install torch==2.1.2", "unknown, torch 2.1.2 12.1"),
        ("RUN pip install torch==2.1.2 'numpy<2'", "ok, torch 2.1.2 12.1"),
        ("RUN pip install torch==2.1.2 numpy==2.1.0", "fails, package-conflict, torch 2.1.2 12.1"),
        ("RUN pip install torch==2.4.0 torchvision==0.20.1", "fails, abi-mismatch, torch 2.4.0 12.1"),
        # pip keeps what is within the limits, and replaces what is not.
        ("RUN pip install torch==2.5.1\nRUN pip install 'torch>=2'", "ok, torch 2.5.1 12.4"),
        ("RUN pip install torch==2.4.0\nRUN pip install torchvision==0.20.1", "ok, torch 2.5.1 12.4"),
        ("RUN pip install torch==2.5.1 && pip uninstall -y torch", "unknown"),
        ("RUN pip install torch==2.5.1 && ./install.sh", "unknown, torch 2.5.1 12.4"),
        ("RUN pip install torch==2.5.1 && uv sync", "unknown, torch 2.5.1 12.4"),
        ('RUN if [ -n "$GPU" ]; then pip install torch==2.5.1; fi', "unknown, torch 2.5.1 12.4"),
        ("RUN pip install torch==2.5.1 || true", "ok, torch 2.5.1 12.4"),
        ("RUN export V=2.5.1 && bash -c 'pip install torch==$V'", "ok, torch 2.5.1 12.4"),
        ("ARG V\nRUN pip install torch==$V", "unknown"),
        ("RUN <<EOF\nset -e\npip install torch==2.5.1\nEOF", "ok, torch 2.5.1 12.4"),
        ("COPY <<EOF /a.py\nfrom os import sep\nEOF\nRUN pip install torch==2.5.1", "ok, torch 2.5.1 12.4"),
        ("RUN conda install -y pytorch==2.4.0 pytorch-cuda=12.1 -c pytorch", "unknown, torch 2.4.0 12.1"),
        ("RUN pip install 'tensorflow[and-cuda]==2.18.0'", "ok, tensorflow 2.18.0 12.5"),
        ("RUN pip install tensorflow==2.18.0", "fails, library-missing, tensorflow 2.18.0 12.5"),
        ("RUN pip install jax==0.4.35", "fails, cpu-build, jax 0.4.35 cpu"),
        ("RUN pip install 'jax[cuda12]==0.6.2'", "ok, jax 0.6.2 12.8"),
        ("RUN pip install torch==2.5.1 onnxruntime==1.20.1", "ok, onnxruntime 1.20.1 cpu, torch 2.5.1 12.4"),
    ],
)
def test_install_lines(check, lines, expected):
    assert outcome(check(PYTHON + lines)) == expected


@pytest.mark.parametrize(
    "later", ["pip install -U torch", "pip install xformers", "pip install --force-reinstall timm"]
)
def test_a_later_line_that_moves_the_framework_is_not_ok(check, later):
    assert check(f"{PYTHON}RUN pip install torch==2.5.1\nRUN {later}").verdict == "unknown"


ORT = "RUN pip install onnxruntime-gpu==1.20.2"
TORCH = "RUN pip install torch==2.5.1"


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("FROM pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime\nRUN pip install torchvision", {}, "ok"),
        ("FROM docker.io/pytorch/pytorch:2.5.1-cuda12.4-cudnn9-devel", {"gpu": "5090", "driver": "580.65"}, "fails"),
        ("FROM pytorch/pytorch:2.6.0-cuda12.6-cudnn9-runtime", {}, "ok"),
        ("FROM pytorch/pytorch:2.6.0-cuda12.6-cudnn9-devel", {}, "fails"),
        ("FROM pytorch/pytorch:2.6.0-cuda12.6-cudnn9-devel\nENV NVIDIA_DISABLE_REQUIRE=true", {}, "ok"),
        ("FROM pytorch/pytorch:2.6.0-cuda12.6-cudnn9-devel", {"gpu": "A100"}, "ok"),
        ("FROM pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime\nRUN python -m venv /venv", {}, "unknown"),
        ("FROM pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime\nRUN pip install torch==2.6.0", {}, "unknown"),
        ("FROM ubuntu:18.04\nRUN pip install torch==2.7.0", {}, "fails"),
        ("FROM ubuntu:22.04\nRUN pip install torch==2.7.0 onnxruntime", {}, "ok"),
        ("FROM pytorch/pytorch:latest", {}, "unknown"),
        ("FROM tensorflow/tensorflow:2.15.0-gpu", {}, "ok"),
        ("FROM tensorflow/tensorflow:2.15.0", {}, "fails"),
        ("FROM registry.example.org/paddlepaddle/paddle:3.0.0-gpu-cuda11.8-cudnn8.9-trt8.6", {}, "ok"),
        ("FROM nvcr.io/nvidia/pytorch:24.01-py3", {}, "unknown"),
        ("FROM nvcr.io/nvidia/pytorch:25.09-py3", {}, "fails"),
        ("FROM nvcr.io/nvidia/pytorch:25.09-py3", {"gpu": "H100"}, "unknown"),
        ("FROM nvcr.io/nvidia/jax:99.01-py3", {}, "unknown"),
        (f"FROM corp/python:3.11\n{TORCH}", {}, "unknown"),
        (f"FROM python:3.11-alpine\n{TORCH}", {}, "fails"),
        (f"FROM --platform=linux/arm64 python:3.11\n{TORCH}", {}, "fails"),
        (CUDA("12.5.1-base") + TORCH, {}, "unknown"),
        (CUDA("12.4.1-base") + TORCH, {"driver": "535.104"}, "ok"),
        (CUDA("12.4.1-base") + TORCH, {"driver": "545.23"}, "fails"),
        (CUDA("12.4.1-cudnn-runtime") + ORT, {}, "ok"),
        (CUDA("12.4.1-runtime") + ORT, {}, "fails"),
        (CUDA("12.2.2-cudnn8-runtime") + ORT, {}, "fails"),
        (CUDA("11.8.0-cudnn8-runtime") + ORT, {}, "fails"),
        (CUDA("12.4.1-runtime") + f"RUN apt-get install -y libcudnn9-cuda-12\n{ORT}", {}, "unknown"),
        (CUDA("12.4.1-cudnn-runtime") + f"{ORT} onnxruntime==1.20.1", {}, "fails"),
    ],
)
def test_base_images(check, text, flags, expected):
    result = check(text, **flags)
    assert result.verdict == expected, result.findings
    assert "Only the base image's name" in result.findings[-1].message or "platform" in text


STAGES = """
    ARG PYTHON=3.11
    ARG TORCH=2.5.1
    FROM python:${PYTHON} AS build
    ARG TORCH
    RUN python -m venv /opt/tools && pip install torch==${TORCH}
    FROM build AS test
    RUN pip install torch==2.11.0
    FROM python:${PYTHON}-slim
    COPY --from=build %s /opt/tools
"""


def test_stages_and_arguments(check):
    copied = STAGES % "/opt/tools"
    assert outcome(check(copied)) == "ok, torch 2.5.1 12.4"
    assert outcome(check(copied, build_arg="TORCH=2.4.1")) == "ok, torch 2.4.1 12.1"
    assert outcome(check(copied, stage="test")) == "fails, driver-too-old, torch 2.11.0 13.0"
    assert outcome(check(STAGES % "/src/model.onnx")) == "unknown"
    assert check(f"{PYTHON}{TORCH}\nCOPY --from=corp/tools /opt/conda /opt/conda").verdict == "unknown"


def test_requirements_are_those_that_it_copies(check, tmp_path):
    files = {"requirements.txt": "torch==2.11.0\n", "r/gpu.txt": f"-r base.txt\n--extra-index-url {VENDOR}/cu118\n"}
    files |= {"r/base.txt": "torch\n", "r/pins.txt": "torch==2.5.1\n", "r/one.txt": "torch==2.4.1\n", ".git/HEAD": ""}

    def installing(copy, arguments, **flags):
        return check(f"{PYTHON}WORKDIR /app\n{copy}\nRUN {arguments}", files, **flags)

    renamed = "COPY r/one.txt requirements.txt"
    for path in ("Dockerfile", "docker/Dockerfile"):
        result = installing(renamed, "pip install -r requirements.txt", path=path)
        assert (outcome(result), result.files[-1].name) == ("ok, torch 2.4.1 12.1", "one.txt")
        assert installing("COPY . .", "pip install -r /app/requirements.txt", path=path).verdict == "fails"
    assert outcome(installing("COPY r /r", "cd /r && pip install -r gpu.txt -c pins.txt")) == "ok, torch 2.5.1 11.8"
    mounted = installing("", "--mount=type=bind,source=r/one.txt,target=/r.txt pip install -r /r.txt")
    assert outcome(mounted) == "ok, torch 2.4.1 12.1"
    # Either folder may be the context.
    files["docker/requirements.txt"] = "torch==2.5.1"
    both = {
        "copy": "COPY requirements.txt .",
        "arguments": "pip install -r requirements.txt",
        "path": "docker/Dockerfile",
    }
    assert installing(**both).verdict == "unknown"
    assert [installing(**both, context=tmp_path / each).verdict for each in ("docker", ".")] == ["ok", "fails"]
    unread = installing(TORCH, "pip install -r requirements.txt")
    assert unread.verdict == "unknown"
    assert "Dockerfile:4 installs from requirements.txt, which was not found" in unread.findings[-2].message


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("", {}, "has no FROM"),
        ("torch==2.5.1", {}, ":1: 'TORCH==2.5.1' is not an instruction"),
        ("RUN true", {}, "comes before any FROM"),
        ("ARG BASE\nFROM ${BASE}", {}, r":2: the base image '\${BASE}' is not fully named"),
        (PYTHON, {"build_arg": "A=1"}, "has no ARG A"),
        (PYTHON, {"build_arg": "A"}, "takes NAME=VALUE"),
        ("FROM a AS build", {"stage": "biuld"}, "Did you mean 'build'"),
        (PYTHON, {"cuda": "12"}, "goes with --build-arg"),
    ],
)
def test_bad_input(check, text, flags, cause):
    with pytest.raises(api.InputError, match=cause):
        check(text, **flags)


def test_the_command_judges_every_target_and_a_what_if(project):
    project.write(f"{PYTHON}{TORCH} -i https://me:s3cret@example.org/torch/cu124\n", "Dockerfile")
    targets = "  a: {gpu: A100, driver: 550.90, arch: x86_64}\n  b: {gpu: B200, arch: x86_64}\n"
    project.write(f"frameworks: [torch]\ntargets:\n{targets}")
    text = project.run("check --dockerfile .", code=1).stdout
    assert ("x86_64: ok\n" in text, text.count("Only the base image's name"), "s3cret" in text) == (True, 1, False)
    assert project.json("check --dockerfile . --driver 470.82", code=1)["targets"] == {"a": "fails", "b": "fails"}
