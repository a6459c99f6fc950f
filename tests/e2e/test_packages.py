"""Other packages beside the framework: they steer its release, cannot replace it, and may come as source."""

import os
import sys
import tarfile

import pytest

from tests.support.index import compiled_package, source_package, toy_torch, wheel
from tests.support.tools import commit, sh

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in index has Linux builds")

TOY = "--cpu --source vendor"
UP = f"up torch==2.9.1 {TOY} --backend conda"


@pytest.fixture
def private(project, vendor):
    """Adds a wheel to an index of the user's own."""
    project.env["PIP_EXTRA_INDEX_URL"] = f"{vendor.url}/simple"
    return lambda name, *more, **options: vendor.add(f"/simple/{name}", wheel(name, *more, **options))


def versions(project, *names):
    return [project.locked("wheels")[name]["version"] for name in names]


@pytest.mark.long
def test_an_old_release_gets_the_dependencies_of_its_time_and_a_package_the_newest(project):
    project.run("lock paddle==2.1.1 --gpu T4 --source pypi --os linux --arch x86_64 --with tqdm")
    pillow, protobuf, certifi, tqdm = versions(project, "pillow", "protobuf", "certifi", "tqdm")
    assert (pillow, protobuf) == ("8.3.2", "3.17.3")
    assert int(certifi[:4]) >= 2025
    assert tuple(map(int, tqdm.split(".")[:2])) >= (4, 67)
    # A package may ask for more than its time had.
    project.run("lock --gpu T4 --os linux --arch x86_64 --with pillow>=10")
    assert int(versions(project, "pillow")[0].split(".")[0]) >= 10
    assert versions(project, "protobuf") == [protobuf]

    project.run("render docker")
    assert "ARG BASE_IMAGE=debian:11-slim" in project.read("envbuild-docker/Dockerfile")


@pytest.mark.skipif(sys.platform != "linux" or os.confstr("CS_GNU_LIBC_VERSION") < "glibc 2.34", reason="old glibc")
def test_conda_refuses_a_release_that_needs_an_older_glibc(project):
    error = project.error("up paddle==2.0.1 --gpu T4 --source pypi --backend conda", code=1)
    assert error["code"] == "glibc-too-new"
    assert error["fix"].endswith("--backend docker")
    assert list(project.root.iterdir()) == []


def test_a_packages_own_requirement_steers_the_release(project, vendor, private):
    vendor.add("/whl/cpu/torch", toy_torch("2.8.0+cpu"))
    private("trainer", "0.1")
    private("trainer", "2.0", requires=["layers"])
    private("layers", "1.0", requires=["torch<2.9"])
    done = project.run(f"lock torch<=2.9.1 {TOY} --with trainer")
    assert "call for torch 2.8.0 instead of 2.9.1" in done.stderr
    assert versions(project, "torch", "trainer") == ["2.8.0+cpu", "2.0"]
    assert "torch" in project.error(f"lock torch==2.9.1 {TOY} --with trainer==2.0", code=1)["message"]


def test_torchvision_steers_the_release_and_the_python(project):
    result = project.json("lock torch --gpu 3090 --source pypi --os linux --arch x86_64 --with torchvision==0.14.1")
    (environment,) = result["environments"]
    assert (environment["builds"][0]["version"], environment["python"]) == ("1.13.1", "3.10")


def test_a_requirement_on_the_gpu_distribution_is_met_by_the_chosen_build(project, private):
    private("detector", "1.0", requires=["onnxruntime-gpu<1.23"])
    result = project.json("up onnxruntime --cpu --with detector --backend conda")
    assert (result["status"], result["builds"][0]["version"][:4]) == ("passed", "1.22")
    assert "onnxruntime-gpu" not in project.locked("wheels")
    assert "No broken requirements" in project.run("run -- python -m pip check").stdout
    project.run("render conda")
    assert "- pip:" not in project.read("envbuild-conda/environment.yml")


def test_a_conda_package_cannot_bring_a_second_build(project, vendor):
    project.write("conda: [torchvision]\n")
    error = project.error(f"lock torch==2.9.1 {TOY}", code=2)
    assert error["code"] == "second-framework"
    assert "torchvision" in error["message"]


@pytest.mark.long
def test_old_opencv_gets_gl_and_the_numpy_that_it_was_built_for(project, vendor):
    result = project.json(f"{UP} --with opencv-python==4.5.5.64")
    assert result["checks"][-1] == {"name": "packages.opencv-python", "passed": True, "detail": "cv2 imports"}
    maps = project.python("import cv2; print(open('/proc/self/maps').read())")
    assert f"{result['prefix']}/lib/libGL.so" in maps


def test_a_package_that_does_not_import_fails_the_build(project, private):
    private("broken", "1.0", {"broken/__init__.py": "import not_there"})
    result = project.json(f"{UP} --with broken", code=1)
    assert result["status"] == "failed"
    assert "No module named 'not_there'" in result["checks"][-1]["detail"]


@pytest.mark.long
def test_git_local_and_source_only_packages(project, vendor, private, tmp_path):
    private("helper", "1.0")
    repository = tmp_path / "repository"
    source_package(repository / "inner", "from_git", requires=["torch"])
    first = commit(repository)
    local = source_package(project.root / "libs/mine", "mine")
    with tarfile.open(tmp_path / "archive.tar.gz", "w:gz") as archive:
        archive.add(source_package(tmp_path / "plain", "plain"), "plain-1.0")
    vendor.add("/simple/plain", ("plain-1.0.tar.gz", (tmp_path / "archive.tar.gz").read_bytes()))
    name, content = wheel("ready", "1.0")
    (project.root / name).write_bytes(content)
    address = f"git+{repository.as_uri()}@main#subdirectory=inner"

    result = project.json(UP, "--with", address, "--with", local, "--with", "plain", "--with", name)
    # torch is a dependency of the local package.
    assert [check["name"] for check in result["checks"][-5:]] == [
        f"packages.{name}" for name in ("from-git", "mine", "plain", "ready", "torch")
    ]
    assert project.locked("wheels")["from-git"]["commit"] == first
    assert "./libs/mine" in project.read("envbuild.yaml")
    assert str(project.root) not in project.read("envbuild.lock")
    assert sorted(path.name for path in local.iterdir()) == ["mine.py", "setup.py"]

    # The branch moves on and the lock does not. An edit is installed, and needs no new lock.
    (repository / "inner/from_git.py").write_text("VALUE = 2\n")
    second = commit(repository)
    (local / "mine.py").write_text("VALUE = 3\n")
    project.run("up --cpu --locked --no-smoke")
    assert project.python("import from_git, mine; print(from_git.VALUE, mine.VALUE)") == "1 3"

    (local / "setup.py").write_text((local / "setup.py").read_text().replace("[]", "['helper']"))
    assert "./libs/mine has changed" in project.error("up --cpu --locked", code=1)["message"]
    project.run("lock --cpu")
    assert "helper" in project.locked("wheels")
    assert project.locked("wheels")["from-git"]["commit"] == first
    project.run("lock --upgrade")
    assert project.locked("wheels")["from-git"]["commit"] == second

    folder = project.json("render conda")["folder"]
    pip = [result["interpreter"], "-m", "pip", "install", "--no-deps", "--force-reinstall", "-r", "sources.txt"]
    sh(*pip, cwd=folder, env=project.env)
    assert project.python("import from_git; print(from_git.VALUE)") == "2"


@pytest.mark.long
def test_an_extension_is_compiled_against_the_chosen_framework(project, vendor):
    compiled_package(project.root / "fast")
    assert project.json(f"{UP} --with ./fast")["status"] == "passed"
    assert project.python("import fast_c; print(fast_c.__doc__)") == "2.9.1+cpu"


def test_a_source_that_cannot_be_had(project, vendor, tmp_path):
    assert "does not exist" in project.error(f"{UP} --with ./nowhere", code=2)["message"]
    assert project.error(UP, "--with", f"git+{tmp_path.as_uri()}/nowhere", code=3)["code"] == "git"
    commit(source_package(tmp_path / "tool", "tool"))
    assert "no branch" in project.error(UP, "--with", f"git+{tmp_path.as_uri()}/tool@v9", code=2)["message"]
    with (source_package(project.root / "big", "big") / "weights.bin").open("wb") as file:
        file.truncate(300 << 20)
    assert "most of it in weights.bin" in project.error(f"{UP} --with ./big", code=2)["message"]
