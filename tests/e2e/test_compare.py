"""compare on real environments. The slowdowns are planted as sleeps, far above any noise."""

import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses sh")

QUICK = "--cpu --backend conda --rounds 3"


@pytest.fixture
def two(project):
    for name, seconds in (("a", 0.2), ("b", 0.8)):
        (project.root / name).mkdir()
        project.write(f"frameworks: [onnxruntime]\npackages: [{'six' * (name == 'b')}]\n", f"{name}/envbuild.yaml")
        project.write(f"sleep {seconds}\n", f"{name}/work.sh")
    yield
    for name in "ab":
        project.run("down", name)


@pytest.mark.long
def test_a_planted_slowdown_between_two_projects(project, two):
    result = project.json(f"compare a b {QUICK} --max-slowdown 1.2", code=1, after=("sh", "work.sh"))
    (workload,) = result["workloads"]
    assert (workload["verdict"], result["too_slow"]) == ("slower", ["command"])
    assert "six" in [each["what"] for each in result["differences"]]


@pytest.mark.long
def test_the_usual_workloads_and_a_command_that_fails(project, two):
    shown = project.run(f"compare a a {QUICK} --max-slowdown 2").stdout
    assert "fully-connected" in shown
    assert "CPU features" in shown
    assert "ended with code 3" in project.run(f"compare a b {QUICK} -- sh -c 'exit 3'", code=1).stderr


def test_bad_usage(project):
    assert "one framework" in project.error("bisect paddle==2.6 torch==2.6", code=2)["message"]
    assert "No known release" in project.error("bisect paddle==1.0 paddle==2.6 --cpu", code=1)["message"]
    assert "not a folder" in project.error("compare ./a paddle", code=2)["message"]
