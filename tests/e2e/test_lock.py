"""Locking with the real solvers, against PyPI, conda-forge and indexes on loopback."""

import re

import pytest
import yaml

from tests.support.cli import Workspace
from tests.support.index import PADDLE, PYTORCH, Index, toy_torch, wheel

TOY = "torch==2.9.1 --cpu --source vendor --os linux --arch x86_64"


def test_a_lock_is_complete_portable_and_the_same_every_time(project, tmp_path):
    line = 'lock paddle==2.6.2 --gpu "RTX 3090" --driver 535.104 --source pypi --os linux --arch x86_64'
    project.run(line)
    text = project.read("envbuild.lock")
    conda, wheels = project.locked("conda"), project.locked("wheels")
    assert conda["cudatoolkit"]["version"].startswith("11.8")
    assert wheels["nvidia-cudnn-cu11"]["version"] == "8.6.0.163"
    assert wheels["paddlepaddle-gpu"]["file"] == "paddlepaddle_gpu-2.6.2-cp312-cp312-manylinux1_x86_64.whl"
    assert wheels["numpy"]["version"].startswith("1.")
    assert all(re.fullmatch("[0-9a-f]{64}", each["sha256"]) for each in [*conda.values(), *wheels.values()])
    assert list(wheels) == sorted(wheels)
    assert "://" not in text
    assert str(tmp_path) not in text
    other = Workspace(tmp_path, name="elsewhere")
    other.run(line)
    assert other.read("envbuild.lock") == text


def test_locking_and_rendering_for_windows(project):
    project.run(
        "lock paddle==2.6.2 --gpu 3060 --driver 536.67 --os windows --arch x86_64 --source pypi --with colorama"
    )
    conda, wheels = project.locked("conda"), project.locked("wheels")
    assert {package["subdir"] for package in conda.values()} == {"win-64", "noarch"}
    assert "libzlib-wapi" in conda
    assert all(re.search(r"-(win_amd64|any)\.whl$", each["file"]) for each in wheels.values())
    assert {"paddlepaddle-gpu", "nvidia-cudnn-cu11", "nvidia-cublas-cu11"} <= set(wheels)
    # The marker for Windows applies, whatever this machine is.
    assert wheels["protobuf"]["version"] == "3.20.2"

    project.run("render conda")
    assert "# platform: win-64\n@EXPLICIT" in project.read("envbuild-conda/explicit.txt")
    dependencies = yaml.safe_load(project.read("envbuild-conda/environment.yml"))["dependencies"]
    assert f"paddlepaddle-gpu==2.6.2 --hash=sha256:{wheels['paddlepaddle-gpu']['sha256']}" in dependencies[-1]["pip"]
    assert "--os wsl" in project.error("render docker", code=2)["fix"]


def test_nothing_is_upgraded_unasked(project, vendor):
    vendor.add("/simple/demo", wheel("demo", "1.0"))
    vendor.add("/simple/other", wheel("other", "1.0"))
    project.write(f"frameworks: [torch==2.9.0]\npackages: [demo]\nindexes: [{vendor.url}/simple]\n")
    vendor.add("/whl/cpu/torch", toy_torch("2.9.0+cpu"))
    project.run("lock --cpu --source vendor")
    vendor.add("/simple/demo", wheel("demo", "2.0"))

    def versions():
        return [project.locked("wheels")[name]["version"] for name in ("torch", "demo")]

    vendor.requests.clear()
    project.run("lock --cpu")
    assert vendor.requests == []
    project.run("lock torch==2.9 --cpu --with other")
    assert versions() == ["2.9.0+cpu", "1.0"]
    project.run("lock --upgrade")
    assert versions() == ["2.9.1+cpu", "2.0"]


def test_a_vendor_index_serves_only_the_frameworks_own_packages(project, vendor):
    vendor.add("/whl/cpu/torch", toy_torch("2.9.1+cpu", requires=["six"]))
    vendor.add("/whl/cpu/torch", wheel("six", "99"))
    vendor.add("/whl/cpu/six", wheel("six", "99"))
    vendor.add("/whl/cpu/torchvision", wheel("torchvision", "0.24.1+cpu", requires=["torch==2.9.1"]))
    vendor.add("/simple/models", wheel("models", "1.0", requires=["torchvision"]))
    project.write(f"packages: [models]\nindexes: [{vendor.url}/simple]\n")
    project.run(f"lock {TOY}")
    wheels = project.locked("wheels")
    assert wheels["six"]["version"] != "99"
    assert wheels["torchvision"]["version"] == "0.24.1+cpu"
    assert wheels["torch"]["page"] == f"{PYTORCH}/whl/cpu/torch/"
    assert (wheels["six"]["layer"], wheels["models"]["layer"]) == ("framework", "packages")


@pytest.mark.parametrize(
    ("arguments", "folder", "version", "tag"),
    [
        (
            "paddle==3.3.1 --gpu 4090 --os linux",
            "/packages/stable/cu129/paddlepaddle-gpu",
            "3.3.1",
            "cp312-cp312-linux_x86_64",
        ),
        (
            "paddle==3.3.1 --gpu 4060 --os windows",
            "/packages/stable/cu129/paddlepaddle-gpu",
            "3.3.1",
            "cp312-cp312-win_amd64",
        ),
        ("paddle==2.4.2 --gpu 3090 --os linux", "/whl/linux/mkl/avx", "2.4.2.post117", "cp310-cp310-linux_x86_64"),
    ],
)
def test_paddles_index_layouts(project, vendor, arguments, folder, version, tag):
    vendor.add(folder, wheel("paddlepaddle-gpu", version, tag=tag))
    vendor.add("/simple/toolkit", wheel("toolkit", "1.0", requires=["paddlepaddle"]))
    project.write(f"packages: [toolkit]\nindexes: [{vendor.url}/simple]\n")
    project.run(f"lock {arguments} --arch x86_64")
    wheels = project.locked("wheels")
    assert wheels["paddlepaddle-gpu"]["file"] == f"paddlepaddle_gpu-{version}-{tag}.whl"
    assert "paddlepaddle" not in wheels


@pytest.mark.parametrize(("trouble", "cause"), [("refused", "refused"), ("silent", "no answer"), ("empty", "HTTP 404")])
def test_an_unreachable_vendor_names_a_build_that_can_be_had(project, index, trouble, cause):
    project.configure(vendor_mirrors={PADDLE: "http://127.0.0.1:9" if trouble == "refused" else index.url})
    if trouble == "silent":
        index.answering.clear()
    error = project.error("lock paddle --gpu 3090 --driver 535.104 --os linux --arch x86_64", code=3)
    assert error["code"] == "vendor-unreachable"
    assert cause in error["message"]
    assert not list(project.root.iterdir())
    command = re.search(r"envbuild (lock paddle==2.6.2 --source pypi .*)", error["fix"])[1]
    assert project.json(command)["environments"][0]["builds"][0]["cuda"] == "11.8"


def test_a_lock_made_behind_one_mirror_installs_behind_another(project, vendor):
    vendor.login = "me:s3cret"
    project.configure(vendor_mirrors={PYTORCH: vendor.url})
    done = project.run("lock torch==2.9.1 --cpu --source vendor")
    project.run("render conda")
    project.run("render docker")
    written = [path.read_text("utf-8") for path in project.root.rglob("*") if path.is_file()]
    assert "s3cret" not in "".join([*written, done.stdout, done.stderr])
    assert "127.0.0.1" not in project.read("envbuild.lock")
    second = Index()
    second.add("/pt/whl/cpu/torch", toy_torch("2.9.1+cpu"))
    project.configure(vendor_mirrors={PYTORCH: f"{second.url}/pt"})
    assert project.json("up --cpu --locked --backend conda")["status"] == "passed"
    second.close()


def test_the_users_mirrors_are_the_ones_asked(project, index):
    index.login = "me:s3cret"
    error = project.error("lock paddle --cpu", code=3, env={"CONDA_CHANNEL_ALIAS": f"{index.url}/cloud"})
    assert "s3cret" not in str(error)
    assert any(path.startswith("/cloud/conda-forge/") for path in index.requests)
    assert "404" in error["message"] or "not found" in error["message"].lower()
    project.write(f"[global]\nindex-url = {index.url}/pypi\n", "pip.conf")
    project.run("lock paddle --cpu", code=1, env={"PIP_CONFIG_FILE": str(project.root / "pip.conf")})
    assert "/pypi/paddlepaddle/" in index.requests


def test_wheels_and_conda_packages_never_install_the_same_thing(project, vendor):
    project.write("conda: [numpy]\npackages: [numpy<2, scipy]\n")
    project.run(f"lock {TOY}")
    assert project.locked("conda")["numpy"]["version"].startswith("1.")
    assert "numpy" not in project.locked("wheels")
    assert "scipy" in project.locked("wheels")


def test_an_older_python_is_tried_unless_one_was_asked_for(project, vendor):
    vendor.add("/simple/demo", wheel("demo", "1.0", tag="cp311-none-any"))
    project.write(f"packages: [demo]\nindexes: [{vendor.url}/simple]\n")
    assert project.error(f"lock {TOY} --python 3.12", code=1)["code"] == "package-conflict"
    assert project.json(f"lock {TOY}")["environments"][0]["python"] == "3.11"


def test_a_lock_for_another_host_is_replaced_and_that_is_said(project, vendor):
    project.run("lock torch==2.9.1 --cpu --source vendor")
    assert "CPU build" in project.error("render conda --gpu 1080 --locked", code=1)["message"]
    said = project.run("lock --gpu 1080 --driver 580.95").stderr
    assert "does not fit GTX 1080" in said
    assert re.search("The lock was for CPU only, .*, and will be for GTX 1080", said)
    assert project.locked("wheels")["torch"]["version"] == "2.9.1+cu126"
    assert "gpu" not in project.read("envbuild.yaml")
    before = project.read("envbuild.lock")
    project.run("lock --gpu V100 --driver 535.104")
    assert project.read("envbuild.lock") == before


def test_a_stale_lock_names_the_command_that_renews_it_for_its_own_machine(project, vendor):
    vendor.add("/simple/demo", wheel("demo", "1.0"))
    project.write(f"frameworks: [torch==2.9.1]\nsources: [vendor]\nindexes: [{vendor.url}/simple]\n")
    project.run("lock --gpu 1080 --driver 580.95")
    project.write(project.read("envbuild.yaml") + "packages: [demo]\n")
    notes = [each["message"] for each in project.json("check --gpu 1080")["findings"] if each["code"] == "not-judged"]
    assert any(note.startswith("The lock is stale") for note in notes)

    fix = project.error("lock --check", code=1)["fix"]
    assert fix == project.error("render conda --locked", code=1)["fix"]
    assert "The lock was for" not in project.run(fix.partition("own: envbuild ")[2]).stderr
    assert project.locked("wheels")["torch"]["version"] == "2.9.1+cu126"
    assert "demo" in project.locked("wheels")
    assert "stale" not in project.run("check --gpu 1080").stdout


def test_targets(project, vendor):
    targets = "  a: {gpu: P40}\n  b: {gpu: [1080, V100], driver: 535.104}\n  laptop: {cpu: true}\n"
    project.write(f"frameworks: [torch==2.9.1]\nsources: [vendor]\ntargets:\n{targets}")
    assert [env["hosts"] for env in project.json("lock")["environments"]] == [["a", "b"], ["laptop"]]
    assert project.json("render conda --target b --locked")["builds"][0]["cuda"] == "12.6"
    assert project.json("render conda --cpu --os linux --arch x86_64 --locked")["builds"][0]["cuda"] is None
    assert "no machine code" in project.error("render conda --gpu 5090 --os linux", code=1)["message"]
    assert project.json("check")["targets"] == {"a": "ok", "b": "ok", "laptop": "ok"}
    assert project.json("check --driver 470.82", code=1)["targets"] == {"a": "fails", "b": "fails", "laptop": "ok"}
    other = project.json("check --gpu 5090", code=1)
    assert (other["fix"], "under `targets`" in other["remedy"]) == (None, True)
    project.write(project.read("envbuild.yaml").replace("P40", "5090"))
    assert project.json("check", code=1)["targets"] == {"a": "fails", "b": "ok", "laptop": "ok"}
    assert "targets have changed" in project.error("render conda --target b --locked", code=1)["message"]


@pytest.mark.long
def test_triton_brings_compilers_unless_the_project_says_otherwise(project, vendor):
    vendor.add("/simple/triton", wheel("triton", "3.5.1"))
    vendor.add("/whl/cu126/torch", toy_torch("2.9.1+cu126", "12.6", requires=["triton"]))
    spec = f'frameworks: [torch==2.9.1]\nsources: [vendor]\ncuda: "12.6"\nindexes: [{vendor.url}/simple]\n'

    def tools(more="", host="--os linux --arch x86_64"):
        project.write(spec + more)
        project.run(f"lock --gpu 3090 --driver 560.35 {host}")
        locked = project.locked("conda")
        names = {"gcc", "gxx", "sysroot_linux-64", "cuda-nvcc"} & locked.keys()
        return {name: locked[name]["version"].split(".")[name.startswith("sysroot")] for name in names}

    assert tools("toolchain: false\n") == {}
    # As an earlier envbuild has locked it.
    earlier = project.lock()
    del earlier["request"]["toolchain"]
    project.write(yaml.safe_dump(earlier), "envbuild.lock")
    project.write(spec)
    project.run("lock --check")
    project.run("render docker --locked")
    assert project.lock() == earlier
    assert tools() == {"gcc": "13", "gxx": "13", "sysroot_linux-64": "28"}
    assert project.lock()["environments"][0]["wheels"] == earlier["environments"][0]["wheels"]
    assert tools("conda: [gxx=14]\n")["gcc"] == "14"
    project.write("frameworks: [torch==2.9.1]\ntoolchain: true\n")
    assert "Build Tools" in project.error("lock --cpu --os windows --source pypi", code=2)["fix"]
