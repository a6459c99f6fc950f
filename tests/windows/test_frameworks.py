"""Detection, and real frameworks from `up` to `down`, for a user whose folder has a space and Chinese in its name."""

import zipfile

import pytest

from tests.support.cli import details
from tests.support.index import source_package
from tests.windows.projects import UP
from tests.windows.wine import ROOT, USER


@pytest.fixture
def driver(wine):
    """Gives the variables under which the stand-in nvml.dll shows an RTX 3090 Ti."""
    library = wine.drive / "windows/system32/nvml.dll"
    wine.compile(ROOT / "tests/support/nvml.c", library, "-shared")
    yield {"FAKE_DRIVER": "560.94", "FAKE_CUDA": "12060", "FAKE_GPU0": "8 6 -1 NVIDIA GeForce RTX 3090 Ti"}
    library.unlink()


def test_a_machine_without_a_driver(project):
    host = project.json("detect")
    assert (host["os"], host["arch"], host["gpus"]) == ("windows", "x86_64", [])


def test_a_card_is_detected_and_gets_a_gpu_build(project, driver):
    host = project.json("detect", env=driver)
    assert (host["driver"], host["driver_cuda"]) == ("560.94", "12.6")
    assert [(gpu["name"], gpu["compute_capability"]) for gpu in host["gpus"]] == [("NVIDIA GeForce RTX 3090 Ti", "8.6")]
    assert project.json("resolve paddle==2.6.2 --source pypi", env=driver)["builds"][0]["cuda"] == "11.8"
    assert project.error("detect", code=3, env=driver | {"FAKE_FAIL_Init": "9"})["code"] == "driver-not-loaded"


@pytest.mark.parametrize(
    ("framework", "code_page"),
    [
        ("paddle", 936),
        ("onnxruntime", 936),
        pytest.param("paddle", 437, marks=pytest.mark.long),
        pytest.param("torch", 437, marks=pytest.mark.long),
        pytest.param("torch", 936, marks=pytest.mark.long),
    ],
)
def test_a_framework_passes_on_the_cpu(new_project, framework, code_page):
    project = new_project(framework, code_page)
    result = project.json(UP, framework)
    assert (result["status"], result["device"]) == ("passed", "cpu")
    assert f"{framework}.{'matmul' if framework == 'onnxruntime' else 'train'}" in details(result)
    assert result["prefix"].startswith(f"C:\\users\\{USER}\\AppData\\Local\\envbuild\\")
    seen = project.value("[sys.prefix, __import__('ctypes').windll.kernel32.GetOEMCP()]")
    assert seen == [result["prefix"], code_page]
    examined = project.json("doctor")
    assert (examined["verdict"], examined["findings"]) == ("ok", [])
    assert project.json("down") == {"removed": [result["prefix"]], "kept": []}
    assert project.prefixes() == []


def test_an_archive_builds_in_another_project_with_an_empty_cache(project, new_project):
    project.run(UP.replace("up", "lock", 1), "onnxruntime")
    archive = project.json("pack --backend conda")["file"]
    with zipfile.ZipFile(project.wine.on_linux(archive)) as packed:
        assert any(name.endswith("win_amd64.whl") for name in packed.namelist())
    other = new_project("offline", 936)
    other.env["ENVBUILD_HOME"] = other.wine.on_windows(other.root / "主 目录")
    assert other.json("up --cpu --backend conda --from", archive)["status"] == "passed"


def test_a_source_to_compile_names_the_compiler_before_anything_is_installed(project):
    source_package(project.root / "fast", "fast", more="ext_modules=[Extension('fast_c', ['fast.c'])]")
    error = project.error(f"{UP} onnxruntime --with ./fast", code=3)
    assert (error["code"], project.prefixes()) == ("no-compiler", [])
    assert "Build Tools of Visual Studio" in error["fix"]


@pytest.mark.long
def test_paddle_for_a_gpu_is_unproven_with_its_dlls_loaded(project):
    result = project.json('up paddle==2.6.2 --gpu "RTX 3090 Ti" --driver 560.94 --source pypi --backend conda')
    assert (result["status"], result["builds"][0]["cuda"]) == ("unproven", "11.8")
    assert details(result)["paddle.cudnn"].endswith(" loads")
    assert details(result)["paddle.libraries"].endswith("of NVIDIA's libraries load, all from the environment")
