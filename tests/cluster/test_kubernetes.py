"""`ci targets` and `ci prove --on kubernetes`, against a real Kubernetes that enforces the restricted pod standard."""

import json
import signal
from contextlib import contextmanager
from xml.etree import ElementTree

import pytest
import yaml

from envbuild.network.settings import Network
from envbuild.oci import Manifest, Repository
from envbuild.oci.types import CONFIG, MANIFEST
from tests.cluster.conftest import SPEC
from tests.cluster.results import jobs, only_job, statuses
from tests.support.images import put
from tests.support.tools import wait_for

ON = "--on kubernetes"


@pytest.fixture
def cluster(kubernetes):
    kubernetes.give("gpu1", "NVIDIA-A100-SXM4-80GB")
    kubernetes.give("gpu2", "Tesla-T4")
    yield kubernetes
    # Whatever has happened, envbuild leaves nothing behind.
    assert kubernetes.names("jobs") == []
    wait_for(lambda: not kubernetes.names("pods"))


@contextmanager
def changed(cluster, change, back):
    cluster.kubectl(*change.split())
    try:
        yield
    finally:
        cluster.kubectl(*back.split())


def pod_patch(team, **spec):
    team.write(yaml.safe_dump({"spec": {"template": {"spec": spec}}}), "patch.yaml")
    return "--patch patch.yaml"


def test_the_targets_are_read_from_the_cluster(cluster, project):
    project.write(SPEC)
    found = project.json("ci targets --from -", stdin=cluster.kubectl("get", "nodes", "-o", "json"))["targets"]
    assert [(each["name"], each["driver"], each["nodes"]) for each in found] == [
        ("cpu", None, ["cpu1"]),
        ("t4", "550.90.07", ["gpu2"]),
        ("a100", "550.90.07", ["gpu1"]),
    ]


def test_only_the_targets_that_pass_are_promoted(cluster, team, drivers):
    drivers("gpu1")
    result = team.prove(f"{ON} --promote", code=1)
    assert statuses(result) == {("a100", "gpu1"): "passed", ("cpu", "cpu1"): "passed", ("t4", "gpu2"): "failed"}
    assert [job["device"] for job in jobs(result).values()] == ["gpu", "cpu", "gpu"]
    assert "NVIDIA's driver is not here" in jobs(result)["t4", "gpu2"]["reason"]
    assert {each["name"]: each["digest"] for each in result["targets"]} == team.digests
    # The two cards share an image, which is deployed only where it has passed.
    assert team.deployed() == team.digests | {"t4": team.old}
    assert [(each["target"], each["promoted"], each["previous"]) for each in result["promotions"]] == [
        ("a100", True, team.old),
        ("cpu", True, team.old),
        ("t4", False, None),
    ]
    suites = ElementTree.parse(team.root / "envbuild-reports/junit.xml").getroot()
    assert [(each.get("name"), each.get("failures"), each.get("errors")) for each in suites] == [
        ("a100 on gpu1", "0", "0"),
        ("cpu on cpu1", "0", "0"),
        ("t4 on gpu2", "1", "0"),
    ]
    assert "| t4 | gpu2 | failed |" in team.read("envbuild-reports/summary.md")
    assert (team.root / "envbuild-reports/cpu.cdx.json").exists()


def test_one_bad_node_among_all_keeps_the_tag_where_it_is(cluster, team, drivers):
    cluster.give("gpu2", "NVIDIA-A100-SXM4-80GB")
    drivers("gpu1")
    result = team.prove(f"{ON} --target a100 --all-nodes --promote", code=1)
    assert statuses(result) == {("a100", "gpu1"): "passed", ("a100", "gpu2"): "failed"}
    assert team.digest("a100") == team.old
    team.prove(f"{ON} --target a100 --all-nodes --skip-node gpu2 --promote")
    assert team.deployed() == {"a100": team.digests["a100"], "cpu": team.old, "t4": team.old}


def test_another_card_than_the_label_says_or_a_busy_one_proves_nothing(cluster, team, drivers, machine):
    drivers("gpu1", "gpu2")
    (machine.driver_folder("gpu1") / "taken").touch()
    result = team.prove(f"{ON} --target t4 --target a100 --promote", code=1)
    busy, other = jobs(result).values()
    assert (busy["status"], "is full" in busy["reason"]) == ("not-run", True)
    assert (other["status"], "7.5 was asked for, and the GPU here has 8.0" in other["reason"]) == ("failed", True)
    assert set(team.deployed().values()) == {team.old}


def test_a_job_that_cannot_be_scheduled_is_reported_as_that(cluster, team):
    cluster.give("gpu2", "Tesla-T4", count=0)
    with changed(cluster, "cordon gpu1", "uncordon gpu1"):
        result = team.prove(f"{ON} --target t4 --target a100 --start-timeout 10 --promote --junit j.xml", code=3)
    cordoned, waiting = jobs(result).values()
    assert (result["status"], cordoned["status"], waiting["status"]) == ("not-run",) * 3
    assert ("cordoned" in cordoned["reason"], "Insufficient nvidia.com/gpu" in waiting["reason"]) == (True, True)
    assert (team.read("j.xml").count("<error"), team.read("j.xml").count("<failure")) == (2, 0)
    assert set(team.deployed().values()) == {team.old}


def test_a_pod_that_the_namespace_refuses_or_that_gets_no_image_has_not_run(cluster, team):
    line = f"{ON} --cpu --start-timeout 20"
    refused = only_job(team.prove(f"{line} {pod_patch(team, serviceAccountName='nobody')}", code=3))
    assert 'serviceaccount "nobody" not found' in refused["reason"]
    assert "not found" in only_job(team.prove(f"{line} --scheduler-arg=--namespace=nowhere", code=3))["reason"]
    # No GPU node has pulled the CPU image.
    unpulled = pod_patch(
        team, containers=[{"name": "smoke", "imagePullPolicy": "Never"}], tolerations=[{"operator": "Exists"}]
    )
    job = only_job(team.prove(f"{line} --node gpu2 {unpulled}", code=3))
    assert (job["node"], "ErrImageNeverPull" in job["reason"]) == ("gpu2", True)


def test_a_patch_may_not_change_what_is_tested(cluster, team):
    for container in ({"command": ["true"]}, {"image": "other"}):
        flags = pod_patch(team, containers=[{"name": "smoke", **container}])
        assert "changes what is tested" in team.prove(f"{ON} {flags}", code=2)["error"]["message"]
    assert "does not apply" in team.prove(f"{ON} --patch absent.yaml", code=2)["error"]["message"]


def stalling(team):
    """Start a run whose test hangs."""
    hang = pod_patch(team, containers=[{"name": "smoke", "env": [{"name": "TOY_FAULT", "value": "hang@conv2d"}]}])
    return team.start(f"ci prove {ON} --cpu --promote {hang}", team.base)


def is_running(cluster):
    return "Running" in cluster.kubectl("get", "pods")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_an_interruption_removes_the_jobs(cluster, team, number):
    with stalling(team) as run:
        wait_for(lambda: is_running(cluster), 180)
        run.send_signal(number)
        assert run.wait(60) == 130
    assert (team.digest("cpu"), list(team.root.glob(".envbuild-jobs*"))) == (team.old, [])


def test_a_pod_that_is_taken_away_has_not_failed(cluster, team):
    with stalling(team) as run:
        wait_for(lambda: is_running(cluster), 180)
        cluster.kubectl("delete", "pods", "--all")
        assert run.wait(120) == 3
    assert "| cpu | cpu1 | not-run |" in team.read("envbuild-reports/summary.md")


def test_the_manifests_that_are_written_out_run_by_themselves(cluster, team):
    assert team.prove(f"{ON} --target cpu --target t4 --output jobs")["files"] == ["jobs.yaml"]
    assert cluster.names("jobs") == []
    assert f"{team.repository}@{team.digests['cpu']}" in team.read("jobs/jobs.yaml")

    def endings():
        items = json.loads(cluster.kubectl("get", "jobs", "-o", "json"))["items"]
        return [key for each in items for key in ("succeeded", "failed") if each["status"].get(key)]

    cluster.kubectl("create", "-f", team.root / "jobs/jobs.yaml")
    try:
        wait_for(lambda: len(endings()) == 2, 300)
        assert endings() == ["succeeded", "failed"]
    finally:
        cluster.kubectl("delete", "jobs", "--all")


def test_an_image_whose_files_do_not_suit_a_later_target_gets_no_job(cluster, team, new_team):
    cluster.give("gpu2", "Tesla-P100-PCIE-16GB")
    # This colleague's envbuild has not measured the wheel, and so expects code for that card in it.
    with new_team() as colleague:
        colleague.write(team.read("envbuild.yaml") + "  p100: {gpu: P100, driver: 550.90.07}\n")
        colleague.write(team.read("envbuild.lock"), "envbuild.lock")
        colleague.run("lock")
        result = colleague.prove(f"{ON} --target p100 --promote --registry {team.repository}", code=1)
    assert (result["targets"][0]["digest"], team.digest("p100")) == (team.digests["t4"], None)
    assert (only_job(result)["node"], "P100" in only_job(result)["checks"][0]["detail"]) == (None, True)


def test_what_is_missing_is_named(cluster, team):
    cluster.give("gpu2", "NVIDIA-H100-80GB-HBM3")
    result = team.prove(f"{ON} --target t4", code=3)
    assert "no node is left that is like it" in only_job(result)["reason"]
    assert result["left_out"] == [{"node": "gpu2", "reason": "no target is like it"}]
    unpushed = team.prove(f"{ON} --cpu --promote --registry {team.repository}-other", code=3)
    assert "build --all --push" in only_job(unpushed)["reason"]
    assert team.prove(f"{ON} --scheduler-arg=--context=other", code=3)["error"]["code"] == "scheduler"


def test_an_image_that_has_skipped_the_tests_of_a_build_is_not_promoted(cluster, team):
    repository, tag = Repository(team.repository, Network(), insecure=True), team.tags["cpu"]
    tested = repository.image(tag)
    # As from the bake file: the same files, and no sign of a test.
    config = json.dumps(tested.config | {"config": tested.config["config"] | {"Labels": {}}}).encode()
    layers = [each.to_json() for each in tested.layers]
    repository.put_manifest(Manifest.of(MANIFEST, config=put(repository, CONFIG, config), layers=layers), tag)
    try:
        result = team.prove(f"{ON} --promote --target cpu", code=3)
    finally:
        repository.put_manifest(tested.manifest, tag)
    assert "`envbuild build --all --push` runs them" in only_job(result)["reason"]
    assert team.deployed()["cpu"] == team.old
