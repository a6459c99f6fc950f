"""compare and bisect on real environments. The slowdowns are planted as sleeps, far above any noise."""

import sys

import pytest

from tests.support.index import wheel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses sh")

QUICK = "--cpu --backend conda --rounds 3"


def test_a_planted_slowdown_between_two_projects(project):
    for name, seconds in (("a", 0.2), ("b", 0.8)):
        (project.root / name).mkdir()
        project.write(f"frameworks: [onnxruntime]\npackages: [{'six' * (name == 'b')}]\n", f"{name}/envbuild.yaml")
        project.write(f"sleep {seconds}\n", f"{name}/work.sh")
    result = project.json(f"compare a b {QUICK} --max-slowdown 1.2", code=1, after=("sh", "work.sh"))
    (workload,) = result["workloads"]
    assert (workload["verdict"], result["too_slow"]) == ("slower", ["command"])
    assert "six" in [each["what"] for each in result["differences"]]
    shown = project.run(f"compare a a {QUICK} --max-slowdown 2").stdout
    assert "fully-connected" in shown
    assert "CPU features" in shown
    assert "ended with code 3" in project.run(f"compare a b {QUICK} -- sh -c 'exit 3'", code=1).stderr
    for name in "ab":
        project.run("down", name)


def test_bisect_finds_the_first_real_release_that_fails_and_skips_one_that_cannot_be_built(project, vendor):
    # A package that rules one release out.
    vendor.add("/simple/picky", wheel("picky", "1.0", requires=["onnxruntime!=1.22.1"]))
    project.env["PIP_EXTRA_INDEX_URL"] = f"{vendor.url}/simple"
    project.write("import onnxruntime\nassert onnxruntime.__version__ < '1.22.1'\n", "work.py")
    result = project.json(
        f"bisect onnxruntime==1.21.1 onnxruntime==1.23.1 --with picky {QUICK}", after=("python", "work.py")
    )
    assert (result["trouble"], result["last_good"], result["first_bad"]) == ("fails", "1.22.0", "1.23.0")
    assert result["untried"] == ["1.22.1"]
    assert project.json("list")["environments"] == []
    assert list((project.home / "projects").iterdir()) == []


def test_bad_usage(project):
    assert "one framework" in project.error("bisect paddle==2.6 torch==2.6", code=2)["message"]
    assert "No known release" in project.error("bisect paddle==1.0 paddle==2.6 --cpu", code=1)["message"]
    assert "not a folder" in project.error("compare ./a paddle", code=2)["message"]
