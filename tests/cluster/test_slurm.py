"""`ci targets` and `ci prove --on slurm`, against a real Slurm with a real Apptainer."""

import signal
from contextlib import contextmanager

import pytest

from tests.cluster.conftest import SPEC
from tests.cluster.results import jobs, only_job, statuses
from tests.support.tools import wait_for

APPTAINER, CONDA = "--on slurm --runtime apptainer", "--on slurm --runtime conda"


@pytest.fixture
def cluster(slurm):
    yield slurm
    # Whatever has happened, envbuild leaves nothing behind.
    assert slurm.queue("--states=pending,running") == []
    wait_for(lambda: not slurm.queue())


@pytest.fixture(scope="module")
def shared(new_team):
    """A project with a conda environment for both cards, on the disk that the nodes see."""
    with new_team() as team:
        team.run("up --backend conda --target a100")
        yield team


@contextmanager
def occupied(cluster, node):
    words = ["--parsable", "--partition=gpu", f"--nodelist={node}", "--exclusive", "--output=/dev/null"]
    other = cluster.machine.run("sbatch", *words, "--wrap=sleep 600").strip()
    try:
        wait_for(lambda: cluster.queue("--states=running") == [other])
        yield other
    finally:
        cluster.machine.run("scancel", other)


@pytest.mark.parametrize("listing", ["scontrol show nodes", "sinfo --json", "scontrol --json show nodes"])
def test_the_targets_are_read_from_the_cluster(cluster, project, listing):
    project.write(SPEC)
    found = project.json("ci targets --from - --driver 550.90", stdin=cluster.machine.run(*listing.split()))["targets"]
    assert [(each["name"], each["nodes"]) for each in found] == [
        ("cpu", ["cpu1"]),
        ("t4", ["gpu2"]),
        ("a100", ["gpu1", "gpu3"]),
    ]


def test_images_under_apptainer_are_promoted_where_they_pass(cluster, team, drivers):
    drivers("gpu1", "gpu3")
    # In a user namespace, as it runs for any user but root.
    result = team.prove(f"{APPTAINER} --promote", code=1, APPTAINER_NO_HTTPS="1", APPTAINER_USERNS="1")
    a100, cpu, t4 = jobs(result).values()
    assert (a100["status"], a100["device"], a100["nodes"]) == ("passed", "gpu", ["gpu1", "gpu3"])
    assert (cpu["status"], cpu["node"], t4["status"], t4["node"]) == ("passed", "cpu1", "failed", "gpu2")
    assert team.deployed() == team.digests | {"t4": team.old}


def test_a_runtime_that_the_node_lacks_has_not_run(cluster, team):
    job = only_job(team.prove("--on slurm --runtime pyxis --cpu --promote", code=3))
    assert (job["status"], job["node"], "unrecognized option" in job["reason"]) == ("not-run", "cpu1", True)
    assert team.digest("cpu") == team.old


def test_a_conda_environment_on_every_node(cluster, shared, drivers):
    drivers("gpu1")
    # Neither a module on the user's path nor a filter for squeue gets in the way.
    shared.write("raise ImportError", "torch.py")
    result = shared.prove(f"{CONDA} --all-nodes", code=1, PYTHONPATH=str(shared.root), SQUEUE_PARTITION="plain")
    assert statuses(result) == {("a100", "gpu1"): "passed", ("a100", "gpu3"): "failed", ("t4", "gpu2"): "failed"}
    assert result["targets"][0]["prefix"] == str(shared.prefixes()[0])
    assert "is for a100, t4, and not for cpu" in shared.prove(f"{CONDA} --cpu", code=2)["error"]["message"]
    assert "no tag" in shared.prove(f"{CONDA} --promote", code=2)["error"]["message"]


def test_a_conda_environment_for_the_cpu_passes_until_it_is_edited(cluster, new_team):
    with new_team() as team:
        assert "up --locked" in (team.run("lock") and team.prove(CONDA, code=2))["error"]["fix"]
        team.run("up --locked --backend conda --target cpu")
        assert statuses(team.prove(f"{CONDA} --reports 'a\\b/%j'")) == {("cpu", "cpu1"): "passed"}
        next(team.prefixes()[0].glob("lib/*/site-packages/torch/version.py")).unlink()
        assert team.prove(CONDA, code=1)["error"]["code"] == "drift"


def test_a_job_goes_to_any_free_node_of_its_kind(cluster, shared, drivers):
    drivers("gpu3")
    with occupied(cluster, "gpu1"):
        assert statuses(shared.prove(f"{CONDA} --target a100")) == {("a100", "gpu3"): "passed"}


def test_a_job_that_cannot_be_scheduled_is_reported_as_that(cluster, shared):
    cluster.machine.run("scontrol", "update", "NodeName=gpu3", "State=drain", "Reason=a fan")
    try:
        with occupied(cluster, "gpu1") as other:
            result = shared.prove(f"{CONDA} --target a100 --all-nodes --start-timeout 10", code=3)
            assert cluster.queue() == [other]
    finally:
        cluster.machine.run("scontrol", "update", "NodeName=gpu3", "State=resume")
    waiting, drained = jobs(result).values()
    assert (waiting["status"], "PENDING: Resources" in waiting["reason"]) == ("not-run", True)
    assert (drained["status"], "DRAIN" in drained["reason"]) == ("not-run", True)
    refused = only_job(shared.prove(f"{CONDA} --target t4 --scheduler-arg=--partition=none", code=3))
    assert "invalid partition" in refused["reason"]


@contextmanager
def stalling(cluster, team):
    with team.start(f"ci prove {CONDA} --target a100 --node gpu1", env={"TOY_FAULT": "hang@conv2d"}) as run:
        wait_for(lambda: any("testing" in each.read_text() for each in team.root.glob(".envbuild-jobs*/*.out")))
        yield run


def test_an_interruption_removes_the_jobs(cluster, shared, drivers):
    drivers("gpu1")
    with stalling(cluster, shared) as run:
        run.send_signal(signal.SIGINT)
        assert run.wait(60) == 130
    assert list(shared.root.glob(".envbuild-jobs*")) == []


def test_a_job_that_is_cancelled_has_not_failed(cluster, shared, drivers):
    drivers("gpu1")
    with stalling(cluster, shared) as run:
        cluster.machine.run("scancel", *cluster.queue())
        assert run.wait(120) == 3
    assert "| a100 | gpu1 | not-run | Slurm has ended it as CANCELLED" in shared.read("envbuild-reports/summary.md")


def test_the_scripts_that_are_written_out_run_by_themselves(cluster, shared, drivers):
    drivers("gpu1", "gpu3")
    comment = """it's "$(odd)" #1"""
    written = shared.json(f"ci prove {CONDA} --output jobs", f"--scheduler-arg=--comment={comment}")
    assert (written["files"], cluster.queue()) == (["a100-1.sbatch", "t4-2.sbatch"], [])
    submit = ["sbatch", "--wait", "--output=/dev/null"]
    ends = [cluster.machine.succeeds(*submit, shared.root / "jobs" / name) for name in written["files"]]
    assert ends == [True, False]
    assert cluster.machine.run("squeue", "-h", "--states=all", "--name=envbuild-t4-2", "--format=%k") == f"{comment}\n"
