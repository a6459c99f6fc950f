"""The reader against real wheels, NVIDIA's cuobjdump and PyTorch's own word. Downloads many gigabytes."""

from __future__ import annotations

import platform
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pytest
from packaging.version import Version

from envbuild.binaries import Library, inspect_path
from tests.support.fatbins import targets

LINUX = ("manylinux1_x86_64", "manylinux2014_x86_64", "manylinux_2_27_x86_64", "manylinux_2_28_x86_64")
WINDOWS = ("win_amd64",)
CUDA_10 = "3.5 5.0 5.2 6.0 6.1 7.0 7.5"

runs_nvidia_tools = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64") or not shutil.which("micromamba"),
    reason="NVIDIA's tools are installed with micromamba, for x86-64 Linux",
)


@pytest.fixture
def folder() -> Iterator[Path]:
    """Unlike tmp_path, it is gone before the next test starts."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def download(folder: Path, requirement: str, python: str, platforms: tuple[str, ...] = LINUX) -> Path:
    options = ["--no-deps", "--no-cache-dir", "--only-binary=:all:", f"--python-version={python}"]
    options += [f"--platform={name}" for name in platforms]
    run(sys.executable, "-m", "pip", "download", *options, "--dest", folder, requirement)
    (path,) = folder.glob("*.whl")
    return path


def install_tools(folder: Path, *specs: str) -> Path:
    run(
        "micromamba",
        "create",
        "--yes",
        "--prefix",
        folder / "tools",
        "--override-channels",
        "-c",
        "conda-forge",
        *specs,
    )
    return folder / "tools"


@pytest.mark.parametrize(
    ("requirement", "python", "platforms", "main", "modules", "machine", "ptx", "isa"),
    [
        ("paddlepaddle-gpu==2.0.1", "3.6", WINDOWS, "core_avx.pyd", 296, CUDA_10, CUDA_10, "6.5"),
        ("paddlepaddle-gpu==2.0.1", "3.7", LINUX, "core_avx.so", 297, CUDA_10, "", None),
        ("paddlepaddle-gpu==2.1.1", "3.6", WINDOWS, "core_avx.pyd", 117, CUDA_10, CUDA_10, "6.5"),
        ("paddlepaddle-gpu==2.5.1", "3.9", LINUX, "libpaddle.so", 735, "7.0 7.5 8.0 8.6", "", None),
        ("paddlepaddle-gpu==2.5.1", "3.9", WINDOWS, "libpaddle.pyd", 634, "7.0 7.5 8.0 8.6", "", None),
        ("paddlepaddle-gpu==2.6.2", "3.10", LINUX, "libphi.so", 665, "6.1 7.0 7.5 8.0 8.6", "", None),
        ("torch==1.9.0", "3.8", LINUX, "libtorch_cuda.so", 501, "3.7 5.0 6.0 7.0", "", None),
    ],
)
def test_known_wheels(folder, requirement, python, platforms, main, modules, machine, ptx, isa):
    (package,) = inspect_path(download(folder, requirement, python, platforms))
    assert f"{package.name}=={package.version}" == requirement
    assert package.main.name == main
    assert (package.coverage.machine, package.coverage.ptx) == (targets(machine), targets(ptx))
    assert package.coverage.ptx_isa == (isa and Version(isa))
    # The known counts take in relocatable modules with the same targets; torch has 37.
    alike = [group for group in package.main.groups if (group.machine, group.ptx) == (targets(machine), targets(ptx))]
    assert sum(group.modules for group in alike) == modules


@pytest.mark.parametrize(
    ("requirement", "machine"),
    [
        ("nvidia-cudnn-cu11==8.6.0.163", "3.5 5.0 6.0 6.1 7.0 7.5 8.0 8.6 9.0"),
        ("nvidia-cudnn-cu12==9.20.0.48", "7.5 8.0 8.6 9.0a 10.0f 12.0f 12.1"),
        ("onnxruntime-gpu==1.32.0", "7.5 8.0 8.6 8.9 9.0a 12.0a"),
        ("tensorflow==2.22.0", "6.0 7.0 8.0 8.9 9.0"),
    ],
)
def test_wheels_whose_most_numerous_modules_mislead(folder, requirement, machine):
    (package,) = inspect_path(download(folder, requirement, "3.12"))
    assert package.coverage.machine == targets(machine)
    assert max(package.main.groups, key=lambda group: group.modules).machine != targets(machine)


def assert_agrees_with_cuobjdump(tools: Path, path: Path) -> Library:
    # The plain dump is used because --list-elf leaves the `f` out of its file names.
    dump = run(tools / "bin/cuobjdump", path)
    entries = re.findall(r"Fatbin (elf|ptx) code:\n=+\narch = (\w+)\ncode version = \[(\d+),(\d+)\]", dump)
    assert entries
    (package,) = inspect_path(path)
    groups = [group for group in package.main.groups if not group.relocatable]
    found = Counter()
    for group in groups:
        found.update({("elf", target): group.modules for target in group.machine})
        found.update({("ptx", target): group.modules for target in group.ptx})
    assert found == Counter((kind, *targets(name)) for kind, name, _, _ in entries)
    isas = {Version(f"{major}.{minor}") for kind, _, major, minor in entries if kind == "ptx"}
    assert {group.ptx_isa for group in groups if group.ptx} == isas
    return package.main


@runs_nvidia_tools
@pytest.mark.parametrize(("cuda", "isa"), [("12.9", "8.8"), ("13.2", "9.2")])
@pytest.mark.parametrize("compression", ["-no-compress", "-Xfatbin=-compress-all"])
def test_compiled_samples_agree_with_cuobjdump(folder, cuda, isa, compression):
    if not shutil.which("g++"):
        pytest.skip("nvcc needs g++")
    tools = install_tools(folder, f"cuda-nvcc-impl={cuda}", "cuda-cuobjdump")
    (folder / "twice.cu").write_text("__global__ void twice(float *x) { x[threadIdx.x] *= 2; }\n")
    options = [f"-gencode=arch=compute_{name},code=[sm_{name},compute_{name}]" for name in ("75", "90a", "100f")]
    options += [f"-gencode=arch=compute_{name},code=sm_{name}" for name in ("120", "120a")]
    options += ["-ccbin=g++", "-shared", "-Xcompiler=-fPIC", "-cudart=none", compression]
    options += [f"-I{tools}/targets/x86_64-linux/include"]
    run(tools / "bin/nvcc", *options, "-o", folder / "twice.so", folder / "twice.cu")

    coverage = assert_agrees_with_cuobjdump(tools, folder / "twice.so").coverage
    assert coverage.machine == targets("7.5 9.0a 10.0f 12.0 12.0a")
    assert (coverage.ptx, coverage.ptx_isa) == (targets("7.5 9.0a 10.0f"), Version(isa))


@runs_nvidia_tools
def test_cuda_11_libraries_agree_with_cuobjdump(folder):
    """Two parts of cuDNN 8.6, built with CUDA 11.8, one of them split by architecture."""
    tools = install_tools(folder, "cuda-cuobjdump=12.4")  # the newest aborts on sm_35
    with zipfile.ZipFile(download(folder, "nvidia-cudnn-cu11==8.6.0.163", "3.10")) as archive:
        for part in ("ops_train", "cnn_train"):
            path = Path(archive.extract(f"nvidia/cudnn/lib/libcudnn_{part}.so.8", folder))
            assert assert_agrees_with_cuobjdump(tools, path).coverage.ptx_isa == Version("7.8")


@pytest.mark.skipif(sys.platform != "linux", reason="PyPI's torch has CUDA only on Linux")
def test_an_environment_agrees_with_torch(folder):
    uv = (sys.executable, "-m", "uv", "--no-cache")
    run(*uv, "venv", "--python", sys.executable, folder / "env")
    python = folder / "env/bin/python"
    run(*uv, "pip", "install", "--python", python, "torch")
    flags = run(python, "-c", "import torch; print(torch._C._cuda_getArchFlags())").split()

    packages = {package.name: package for package in inspect_path(folder / "env")}
    assert packages["torch"].coverage.machine == targets(flag for flag in flags if flag.startswith("sm_"))
    assert packages["torch"].coverage.ptx == targets(flag for flag in flags if flag.startswith("compute_"))
    assert any(name.startswith("nvidia-cudnn") and package.coverage for name, package in packages.items() if name)
