"""What a failed `up` leaves behind. A toy torch from a stand-in vendor index keeps these quick."""

import os
import signal
from pathlib import Path

import pytest

from tests.support.cli import Workspace
from tests.support.index import PYTORCH, toy_torch
from tests.support.tools import wait_for

UP = "up torch==2.9.1 --cpu --source vendor --backend conda"
VERSION = "import torch; print(torch.__version__)"


def test_the_last_good_environment_survives_each_kind_of_failure(project, vendor):
    project.run(UP)
    before = project.files()
    vendor.add("/whl/cpu/torch", toy_torch("2.9.0+cpu"))

    assert project.error("up torch==9 --cpu", code=1)["code"] == "no-build"
    assert project.error("up --cpu --with 'six>99'", code=1)["code"] == "package-conflict"
    assert project.error("up torch==2.9.0 --cpu --locked", code=1)["code"] == "lock-stale"
    failed = project.json("up torch==2.9.0 --cpu", code=1, env={"TOY_FAULT": "zeros@conv2d"})
    assert (failed["status"], failed["prefix"]) == ("failed", None)

    assert project.files() == before
    assert project.python(VERSION) == "2.9.1+cpu"
    assert len(project.prefixes()) == 1

    assert project.json("up torch==2.9.0 --cpu --no-smoke")["status"] == "built"
    assert project.python(VERSION) == "2.9.0+cpu"


@pytest.mark.parametrize(("kind", "name"), [("wheels", "torch"), ("conda", "bzip2")])
def test_a_file_with_another_hash_is_refused_even_from_the_cache(project, vendor, kind, name):
    project.run(UP)
    project.run("down")
    project.write(
        project.read("envbuild.lock").replace(project.locked(kind)[name]["sha256"], "f" * 64), "envbuild.lock"
    )
    assert project.error(UP, code=3)["code"] == "hash-mismatch"
    assert project.prefixes() == []


def test_a_deleted_environment_is_noticed_and_rebuilt(project, vendor):
    Workspace.delete(Path(project.json(UP)["prefix"]))
    assert "is gone" in project.run("run -- python", code=3).stderr
    assert project.json("list")["environments"][0]["status"] == "missing"
    assert project.json("up --cpu --locked")["status"] == "passed"


def test_a_lock_that_envbuild_did_not_write_is_left_alone(project, vendor):
    project.write("my notes\n", "envbuild.lock")
    assert "envbuild.lock:1" in project.error(UP, code=2)["message"]
    assert project.run("lock torch --cpu --upgrade", code=2)
    assert project.read("envbuild.lock") == "my notes\n"


@pytest.mark.skipif(os.name == "nt", reason="POSIX signals")
def test_ctrl_c_during_a_build(project, vendor):
    vendor.publishes_hashes = True
    # One that no cache has.
    vendor.add("/whl/cpu/torch", toy_torch("2.9.1+cpu", requires=[f"unused; extra == 'e{os.urandom(8).hex()}'"]))
    project.run(UP.replace("up", "lock", 1))
    vendor.faults[".whl"] = ["stall"] * 9
    child = project.start(UP)
    wait_for(lambda: project.prefixes() and len(vendor.faults[".whl"]) < 9)
    child.send_signal(signal.SIGINT)
    assert "Traceback" not in child.communicate()[1]
    assert child.returncode == 130
    assert project.prefixes() == []
    vendor.faults.clear()
    assert project.json(UP)["status"] == "passed"


@pytest.mark.parametrize("projects", [1, pytest.param(2, marks=pytest.mark.long)])
def test_two_ups_at_once(project, vendor, projects):
    with project.beside("other") as other:
        children = [each.start(UP) for each in (project, other if projects == 2 else project)]
        said = [child.communicate()[1] for child in children]
        assert [child.returncode for child in children] == [0, 0], said
        assert len(project.prefixes()) == projects


def test_a_vendor_index_that_has_gone_since_the_lock(project, vendor):
    project.run(UP.replace("up", "lock", 1))
    project.configure(vendor_mirrors={PYTORCH: "http://127.0.0.1:9"})
    assert project.error(UP, code=3)["code"] == "vendor-unreachable"
    assert project.prefixes() == []
