"""A CUDA or a release of torch in a package's name, version or file name steers the choice, offline."""

import shlex

import pytest

from envbuild import api
from envbuild.compat.ties import tie_of, tie_of_file
from envbuild.errors import NoBuildError

LINUX = {"os": "linux", "arch": "x86_64"}
NEW = {"gpu": "3090", "driver": "595.45", **LINUX}
FLASH = "flash_attn-2.7.4+cu12torch{}cxx11abi{}-cp311-cp311-linux_x86_64.whl"


@pytest.fixture(autouse=True)
def _no_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def chosen(framework, *packages, **flags):
    (build,) = api.resolve(framework, packages=packages, **NEW | flags).builds
    return f"{build.version} {build.cuda}"


@pytest.mark.parametrize(
    ("name", "label", "shown"),
    [
        ("faiss-gpu-cu12", "", "12 - None"),
        ("spconv-cu126", "", "12.6 - None"),
        ("cupy-cuda11x", "", "11 - None"),
        ("nvidia-dali-cuda120", "", "12.0 - None"),
        ("tensorrt-cu12-libs", "", "12 - None"),
        ("mxnet-cu92", "", "9.2 - None"),
        ("demo", "cu118", "11.8 - None"),
        ("demo", "pt21cu121", "12.1 2.1 None"),
        ("demo", "pt210cu128", "12.8 2.10 None"),
        ("demo", "pt113cpu", "None 1.13 None"),
        ("demo", "cu12torch2.4cxx11abiFALSE", "12 2.4 pre-cxx11"),
        ("demo", "cu.12.8.torch.2.11", "12.8 2.11 None"),
        ("demo", "cuda12.1.torch2.3.0", "12.1 2.3 None"),
        ("demo", "torch210cu121", "12.1 2.10,2.1 None"),
        ("demo", "torch1130cu117", "11.7 1.13 None"),
    ],
)
def test_what_a_name_shows(name, label, shown):
    tie = tie_of(name, label)
    assert f"{tie.cuda} {','.join(map(str, tie.releases)) or '-'} {tie.abi}" == shown


@pytest.mark.parametrize("text", ["cuda-python", "pycu12", "demo-cu1234", "docu-12", "demo+cpu", "demo+gabcu12f.opt21"])
def test_other_names_show_nothing(text):
    name, _, label = text.partition("+")
    assert tie_of(name, label) is None


def test_only_a_makers_folders_speak_for_a_file():
    file = "cu121/torch2.4.0/mmcv-2.2.0-cp311-cp311-manylinux1_x86_64.whl"
    assert chosen("torch", f"mmcv @ https://example.org/{file}") == "2.4.1 12.1"
    assert tie_of_file(f"./{file}") is None
    assert tie_of_file("https://example.org/cu121/demo-1.0.tar.gz") is None


@pytest.mark.parametrize(
    ("framework", "package", "build"),
    [
        ("torch", "demo-cuda11x", "2.7.1 11.8"),
        ("torch==2.1.2", "demo==1.0+cu118", "2.1.2 11.8"),
        ("torch==2.6.0", "torchvision==0.21.0+cu126", "2.6.0 12.6"),
        ("torch", "demo==2.1.2+pt21cu121", "2.1.2 12.1"),
        ("torch", "demo==2.1.2+cu.12.8.torch.2.11", "2.11.0 12.8"),
        ("torch", f"./wheels/{FLASH.format('2.6', 'FALSE')}", "2.6.0 12.4"),
        ("torch", f"flash-attn @ https://example.org/{FLASH.format('2.6', 'TRUE').replace('+', '%2B')}", "2.6.0 12.6"),
    ],
)
def test_the_build_follows_the_name(framework, package, build):
    assert chosen(framework, package) == build


def test_it_says_what_steered_and_takes_the_wheels_python():
    result = api.resolve("torch", packages=["demo-cu12"], source="pypi", **NEW)
    assert result.why == (
        "not torch 2.11.0 and later: demo-cu12 is built for CUDA 12, so a build for that is preferred.",
    )
    assert str(api.resolve("torch", packages=[f"./{FLASH.format('2.4', 'FALSE')}"], **NEW).python) == "3.11"


def test_a_preference_refuses_nothing():
    assert chosen("torch==2.16.0", "demo-cu12") == "2.16.0 13.2"
    assert chosen("torch", "demo-cu12", allow="unknown") == chosen("torch", "demo-cu12") != chosen("torch")
    assert chosen("torch", "demo-cu11", "other-cu13", "third-cu13") == chosen("torch")
    assert chosen("torch", "demo-cu11; sys_platform == 'win32'") == chosen("torch")
    assert api.resolve("torch", packages=["demo-cu12"], cpu=True, **LINUX).builds[0].cuda is None


def test_check_doubts_another_cuda_and_its_fix_does_not():
    result = api.check("torch==2.16.0", packages=["demo-cu12"], **NEW)
    assert result.verdict == "unknown"
    _, _, release, _, cuda, *_ = shlex.split(result.fix)
    assert api.check(release, cuda=cuda, packages=["demo-cu12"], **NEW).verdict == "ok"


@pytest.mark.parametrize(
    ("framework", "package", "flags", "cause", "way_out"),
    [
        ("torch", "demo-cuda13x", {"driver": "550.90"}, "CUDA 13.0 needs driver", "Upgrade the NVIDIA driver"),
        ("torch", "demo-cu13", {"gpu": "1080ti", "driver": "580.65"}, "has dropped", "ask for its build for an older"),
        ("torch==2.6.0", "demo==1+pt21cu121", {}, "compiled for torch 2.1", "envbuild resolve torch==2.1.2 --with"),
        ("torch==2.4.1", "demo==1+pt24cu118", {"cuda": "12"}, "needs a torch for CUDA 11", "--cuda 11.8 --with"),
        ("torch", "demo==1+cu12torch2.4cxx11abiTRUE", {}, "the cxx11 C++ ABI", "accept: [demo]"),
    ],
)
def test_a_clash_is_refused_until_it_is_accepted(tmp_path, framework, package, flags, cause, way_out):
    with pytest.raises(NoBuildError) as caught:
        chosen(framework, package, **flags)
    assert cause in caught.value.message
    assert way_out in caught.value.message + caught.value.fix
    name = package.partition("==")[0]
    assert f"accept: [{name}]" in caught.value.fix
    (tmp_path / "envbuild.yaml").write_text(f"frameworks: [torch]\naccept: [{name}]\n")
    assert chosen(framework, package, **flags) == chosen(framework, **flags)
