"""What the first release has stored opens with this code, and what was written against it still runs.

That release is installed from the repository's history.
"""

import io
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.cli import Workspace
from tests.support.fatbins import library
from tests.support.index import wheel
from tests.support.machines import RTX_3090
from tests.support.tools import program, sh

RELEASE = "adc478d"
ROOT = Path(__file__).parents[2]
# Those of its unit tests that pin something which was never promised, or a result that was wrong.
PRIVATE = (
    # That the compiled matrices are pickled framework by framework.
    "test_the_compiled_matrices_are_the_same_and_follow_their_files",
    # The folder that post_install.py lies in.
    "test_code_that_runs_inside_is_python_3_6_and_stands_alone",
    # That a finding has four keys and no more. Keys may be added.
    "test_verdicts_and_fixes",
    # That `resolve` does not import platformdirs.
    "test_resolve_needs_no_heavy_dependency_and_no_network",
    # That a driver which is slow to start is a stall on PTX.
    "(test_each_fault_fails_its_check and ptx-stall and compiling)",
    # That `init` loses a constraint, and the `-e` of a folder.
    "test_includes_constraints_markers_options_and_paths",
    # That `init` lists a conda file's torchvision after its pip packages, and not where the file has it.
    "(test_each_format and environment.yml)",
    # That `doctor` prints what it has observed before the cause.
    "(test_log and test_the_command)",
)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run([program("git"), "-C", ROOT, "archive", RELEASE], capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder / "source", filter="data")
    sh(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    sh(find_uv_bin(), "pip", "install", "--python", folder / "venv/bin/python", folder / "source")
    return folder


@pytest.fixture
def old(project, vendor, release, nvml):
    """The same project and home, as the release sees them. It has a host file, and a package with GPU code."""
    other = Workspace.__new__(Workspace)
    vars(other).update(vars(project), program=[str(release / "venv/bin/envbuild")])
    project.write(other.run("detect --json", env=nvml(RTX_3090)).stdout, "lab.json")
    vendor.add("/simple/ext", wheel("ext", "1.0", {"ext/__init__.py": "", "ext/_C.so": library("8.0 8.6")}))
    # conda-forge has a tzdata too, which is another package.
    vendor.add("/simple/tzdata", wheel("tzdata", "1.0"))
    project.write(
        f"indexes: [{vendor.url}/simple]\npackages: [ext, tzdata]\nenv: {{MINE: kept}}\ntargets: {{lab: lab.json}}\n"
    )
    other.run("lock torch==2.9.1 --source vendor --cuda 12.6")
    return other


def assert_it_works_unchanged(project, built):
    files = project.files()
    (listed,) = project.json("list")["environments"]
    assert (listed["location"], listed["status"]) == (built.get("prefix") or built["image"], "unproven")
    assert project.python("import ext, os, torch; print(os.environ['MINE'])") == "kept"
    assert project.json("smoke")["status"] == "unproven"
    assert project.json("check")["verdict"] == "ok"
    assert [
        f["subject"]
        for f in project.json("check --gpu T4 --driver 550.90", code=1)["findings"]
        if f["severity"] == "error"
    ] == ["ext"]
    project.run("lock --check")
    assert project.json("up --locked --target lab")["status"] == "unproven"
    assert project.json("up --target lab")["status"] == "unproven"
    assert project.files() == files
    assert project.lock()["version"] == 1


def test_its_spec_lock_host_file_and_conda_environment(project, old):
    built = old.json("up --target lab --backend conda")
    assert project.json("doctor --host lab.json")["findings"] == []
    assert project.json("resolve torch --host lab.json")["host"]["driver"] == "535.104.05"
    assert_it_works_unchanged(project, built)
    assert len(project.prefixes()) == 1


def test_its_image(project, old, base_image, registry):
    built = old.json(f"up --target lab --base-image {base_image}")
    assert project.json(f"check --image {built['image']} --gpu 3090 --driver 550.90")["verdict"] == "ok"
    assert_it_works_unchanged(project, built)

    (pushed,) = old.json(f"build --all --push --registry {registry}/team/train --base-image {base_image}")["images"]
    sh(program("docker"), "rmi", pushed["image"])
    remote = project.json(f"check --image {pushed['image']} --gpu 3090 --driver 550.90")
    assert (remote["verdict"], remote["interpreter"]) == ("ok", "/opt/env/bin/python")
    assert project.json(f"check --image {pushed['image']} --gpu 5090", code=1)["verdict"] == "fails"
    project.run("prune --keep-cache")


def test_its_archive(project, old, tmp_path):
    archive = old.json("pack")["file"]
    (tmp_path / "node").mkdir()
    with Workspace(tmp_path / "node") as node:
        assert node.json("up --target lab --from", archive)["status"] == "unproven"
        assert node.read("envbuild.lock") == project.read("envbuild.lock")


def test_its_measured_rows(project, old):
    old.run("up --target lab --backend conda --no-smoke")
    chosen = json.loads(project.run("resolve --target lab --json").stdout)["builds"][0]
    assert (chosen["source"], chosen["evidence"]) == ("vendor", "measured")


def test_its_unit_tests_pass(release, tmp_path):
    shutil.copytree(release / "source/tests", tmp_path / "tests")
    shutil.copy(release / "source/pyproject.toml", tmp_path)
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    shutil.copytree(ROOT / "tools", tmp_path / "tools")
    for page in ROOT.glob("*.md"):
        shutil.copy(page, tmp_path)
    wanted = " and ".join(f"not {name}" for name in PRIVATE)
    assert " passed" in sh(sys.executable, "-m", "pytest", "-q", "tests/unit", "-k", wanted, cwd=tmp_path)
