"""A CUDA extension is built with conda-forge's nvcc and gcc, on a machine that shows it no compiler and no GPU."""

import json
import re
import signal
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.cli import Workspace, details
from tests.support.index import source_package, wheel
from tests.support.sources import cuda_package, path_without_compilers, write_tree
from tests.support.tools import program, sh

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="the stand-in index has Linux builds"),
    pytest.mark.usefixtures("no_real_gpu"),
]

SPEC = 'frameworks: [torch==2.9.1]\nsources: [vendor]\ncuda: "12.6"\npackages: [./twice]\n'
HOST = "--gpu 3090 --driver 560.35"
UP = f"up {HOST} --backend conda"
DOC = "import twice; print(twice.__doc__)"
BUILT_FOR = "2.9.1+cu126 (8, 6) cudaSuccess"


@pytest.fixture
def source(project, vendor, tmp_path):
    # Its own text gives each test a build of its own in the shared cache.
    folder = write_tree(cuda_package(project.root / "twice"), {"README": str(tmp_path)})
    project.write(SPEC)
    project.env |= {"PATH": path_without_compilers(tmp_path / "bin"), "PIP_EXTRA_INDEX_URL": f"{vendor.url}/simple"}
    return folder


def compiles(done):
    return "Building twice" in done.stderr


def test_it_is_built_once_for_the_card_and_for_every_project(project, vendor, source):
    done = project.run(f"{UP} --json")
    result = json.loads(done.stdout)
    assert (result["status"], compiles(done), project.python(DOC)) == ("unproven", True, BUILT_FOR)
    assert "compiling module.cpp" in done.stderr
    assert "module.cpp" in Path(re.search(r"build is (.*)", done.stderr)[1]).read_text()
    assert project.json(f"lock {HOST}")["environments"][0]["compiled"] == ["twice"]

    prefix = Path(result["prefix"])
    (library,) = prefix.glob("lib/python3.1?/site-packages/twice.*.so")
    assert project.json(f"inspect {HOST}", library)["verdict"] == "ok"
    assert project.json("inspect --gpu T4 --driver 560.35", library, code=1)["verdict"] == "fails"
    # Nothing of the toolchain stays, and the library names no folder of this machine to search.
    assert not [*prefix.glob("bin/nvcc"), *prefix.glob("bin/gcc"), *project.home.glob("cache/scratch/*")]
    paths = re.search(r"PATH.*\[(.*)\]", sh("readelf", "-d", library))[1].split(":")
    assert {each.partition("/")[0] for each in paths} == {"$ORIGIN"}

    vendor.add("/simple/demo", wheel("demo", "1.0"))
    with project.beside("second") as second:
        write_tree(cuda_package(second.root / "twice"), {"README": (source / "README").read_text()})
        second.write(SPEC + "env: {HF_HOME: /data}\n")
        assert not compiles(second.run(f"{UP} --with demo --no-smoke"))
        project.run("down")
        assert second.python(DOC) == BUILT_FOR


@pytest.mark.long
def test_other_cards_and_edits_build_it_again_and_other_packages_do_not(project, vendor, source):
    project.run(f"{UP} --no-smoke")
    vendor.add("/simple/demo", wheel("demo", "1.0"))
    assert not compiles(project.run(f"{UP} --no-smoke --with demo"))
    other = "up --gpu T4 --driver 560.35 --backend conda --no-smoke"
    assert "twice is compiled for compute capability 8.6" in project.error(f"{other} --locked", code=1)["message"]
    assert compiles(project.run(other))
    assert "(7, 5)" in project.python(DOC)
    (source / "twice.cu").write_text((source / "twice.cu").read_text().replace("*= 2", "*= 3"))
    assert compiles(project.run(other))

    # A damaged wheel is built again, and `prune` keeps only the builds of a project.
    project.run("down")
    for path in project.home.glob("cache/wheels/twice-*/*/*.whl"):
        path.write_bytes(path.read_bytes()[:-1])
    assert compiles(project.run(other))
    key = project.lock()["environments"][0]["compiled"][0]["key"]
    pruned = [each["location"] for each in project.json("prune --dry-run")["removed"] if "/wheels/" in each["location"]]
    assert pruned and not any(key[:20] in each for each in pruned)


@pytest.mark.long
def test_kernels_that_are_left_out_fail_and_so_does_a_compiler_error(project, source):
    project.write(SPEC + "build: {Twice: {env: {WITH_KERNEL: 0}}}\n")
    result = project.json(UP, code=1)
    assert [each["code"] for each in result["findings"] if each["subject"] == "twice"] == ["cpu-build"]

    project.write(SPEC)
    (source / "twice.cu").write_text("void connected_components() { could_not_connect(); }\n")
    error = project.error(UP, code=3)
    assert error["code"] == "build-failed"
    assert 'twice.cu(1): error: identifier "could_not_connect" is undefined' in error["message"].splitlines()[1]


SWALLOWS = """
from setuptools import Extension, setup
setup(name="quiet", version="1", packages=["quiet"], ext_modules=[Extension("quiet._fast", ["fast.c"], optional=True)])
"""


@pytest.mark.long
def test_a_module_that_does_not_compile_or_load_is_not_passed_over_in_silence(project, source):
    files = {"setup.py": SWALLOWS, "quiet/__init__.py": "", "fast.c": "#error broken\n"}
    write_tree(project.root / "quiet", files)
    project.write(SPEC.replace("twice", "quiet"))
    done = project.run(f"{UP} --json")
    assert re.search(r"built without quiet._fast:\n.*#error broken", done.stderr)
    found = [each for each in json.loads(done.stdout)["findings"] if each["subject"] == "quiet"]
    assert [(each["code"], each["severity"]) for each in found] == [("library-missing", "warning")]

    write_tree(project.root / "quiet", {"fast.c": "int absent(void);\nint call(void) { return absent(); }\n"})
    assert "undefined symbol: absent" in details(project.json(UP, code=1))["packages.quiet"]

    # With kernels beside it, the module is no mere speed-up.
    setup = (source / "setup.py").read_text().replace("[module]", "[module, Extension('b', ['b.c'], optional=True)]")
    write_tree(source, {"setup.py": setup, "b.c": "#error broken\n"})
    project.write(SPEC)
    found = [each for each in project.json(UP, code=1)["findings"] if each["subject"] == "twice"]
    assert [(each["code"], each["severity"]) for each in found] == [("library-missing", "error")]


@pytest.mark.long
def test_ctrl_c_loses_no_finished_wheel(project, source):
    source_package(
        project.root / "waits", "waits", before="import sys, time, torch\ntime.sleep(60 * ('bdist_wheel' in sys.argv))"
    )
    with project.start(f"{UP} --with ./waits") as running:
        next(line for line in running.stderr if "Building waits" in line)
        running.send_signal(signal.SIGINT)
    assert running.returncode == 130
    assert not compiles(project.run(f"{UP} --no-smoke"))


@pytest.mark.long
@pytest.mark.parametrize("is_built", [True, False])
def test_an_archive_carries_the_wheel_or_else_the_tools(project, source, tmp_path, is_built):
    project.run(f"{UP} --no-smoke" if is_built else f"lock {HOST}")
    archive = project.json(f"pack {HOST} --backend conda")["file"]
    names = " ".join(zipfile.ZipFile(archive).namelist())
    assert ("cuda-nvcc" in names, "wheels/twice-" in names) == (not is_built, is_built)
    (tmp_path / "elsewhere").mkdir()
    with Workspace(tmp_path / "elsewhere") as other:
        other.env["PATH"] = project.env["PATH"]
        assert compiles(other.run(f"{UP} --from", archive)) != is_built
        assert other.python(DOC) == BUILT_FOR


@pytest.mark.long
def test_an_image_gets_the_same_wheel_and_a_dockerfile_builds_its_own(project, source, base_image, buildkit):
    project.run(f"{UP} --no-smoke")
    project.env |= {"PATH": f"{project.env['PATH']}:{Path(program('docker')).parent}"}
    line = f"up {HOST} --backend docker --base-image {base_image}"
    assert not compiles(project.run(line))
    assert project.python(f"{DOC}; import shutil; print(shutil.which('gcc'))").splitlines() == [BUILT_FOR, "None"]
    project.run("down")
    assert "Building with BuildKit" in project.run(f"{line} --builder default --network host", env=buildkit).stderr
    assert project.python(f"{DOC}; import shutil; print(shutil.which('gcc'))").splitlines() == [BUILT_FOR, "None"]
    assert sh(program("hadolint"), project.json(f"render docker {HOST}")["folder"] + "/Dockerfile") == ""
