"""`ci prove` as far as it needs no cluster: which nodes prove what, what counts as a pass, and the tags."""

import json
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import yaml

from envbuild.fleet.jobs import RUNNERS
from envbuild.fleet.jobs.types import Job, State, Submission
from envbuild.fleet.kinds import kinds_of
from envbuild.fleet.nodes import read_nodes
from envbuild.fleet.nodes.types import Card, Node, Offer
from envbuild.fleet.placement import kinds_by_target, places_for
from envbuild.fleet.promotion import promote
from envbuild.fleet.proof_reports import write_proof_reports
from envbuild.fleet.proofs import ClusterResult, TargetProof, proof_of
from envbuild.network.settings import Network
from envbuild.oci import Descriptor, Manifest, Reference, Repository
from envbuild.shipped.smoke.types import BUSY, Check, Report
from envbuild.steps import pipelines
from tests.support.machines import host
from tests.support.tools import program

DIGEST = f"sha256:{'ab' * 32}"
GPU_JOB = Job("a-1", "a", (Node("n1"),), Offer("gpu", 1), Reference.parse(f"example.org/t/train@{DIGEST}"), ())
CPU_JOB = replace(GPU_JOB, gpus=None)
FINE, BROKEN = Check("torch.train", True, "it learns"), Check("torch.train", False, "it does not learn")


def machine(name, card=None, driver=None, **more):
    return Node(name, (Card(card),) if card else (), driver, **more)


@pytest.mark.parametrize(
    "nodes, targets, expected",
    [
        # Another card of its capability stands in only where the very card is absent.
        (
            [machine("x", "A10"), machine("y", "RTX 3090")],
            {"lab": host("3090")},
            {"lab": ["y"]},
        ),
        ([machine("x", "A10")], {"lab": host("3090")}, {"lab": ["x"]}),
        ([machine("x", "A10")], {"lab": host("3090"), "a10": host("A10")}, {"lab": [], "a10": ["x"]}),
        ([machine("x", "A10"), machine("y", "RTX 3090")], {"any": host("8.6")}, {"any": ["x", "y"]}),
        ([machine("x", "T4"), machine("y", "A100", arch="arm64")], {"a": host("A100")}, {"a": []}),
        # The nearest driver that is not newer than the nodes'.
        (
            [machine("x", "T4", "570.86"), machine("y", "T4", "580.65"), machine("z", "T4", "470.82")],
            {"old": host("T4", driver="535.104"), "new": host("T4", driver="580.65")},
            {"old": ["z", "x"], "new": ["y"]},
        ),
        ([machine("c"), machine("g", "T4")], {"cpu": host()}, {"cpu": ["c"]}),
        ([machine("w", os="windows"), machine("g", "T4")], {"cpu": host()}, {"cpu": ["g"]}),
        ([machine("c")], {"t4": host("T4")}, {"t4": []}),
        ([machine("gpu.east", "T4"), machine("gpu.west", "T4")], {"t4": host("T4")}, {"t4": ["gpu.east", "gpu.west"]}),
    ],
)
def test_which_nodes_stand_for_a_target(matrix, nodes, targets, expected):
    found = kinds_by_target(kinds_of(nodes, matrix, {}), targets, matrix)
    assert {name: [node for kind in kinds for node in kind.nodes] for name, kinds in found.items()} == expected


def places(listing, gpus=1, on_every_node=False):
    found = places_for([read_nodes(listing, "")], gpus, on_every_node)
    return [([node.name for node in each.nodes], *vars(each.gpus).values(), each.is_closed) for each in found]


def test_what_is_asked_of_slurms_nodes():
    listing = (
        "NodeName=a Gres=gpu:a100:4(S:0,1) State=MIXED Partitions=p\n"
        "NodeName=b Gres=gpu:a100:1(S:0),gpu:a100:1(S:1),gpu:a100_1g.5gb:7 State=IDLE+CLOUD+POWERED_DOWN Partitions=p\n"
        "NodeName=c Gres=gpu:a100:4 State=IDLE+DRAIN Partitions=p\n"
        "NodeName=d Gres=gpu:4 State=IDLE\n"
    )
    assert places(listing) == [
        (["a", "b"], "gpu:a100", 1, False),
        (["b"], "gpu:a100_1g.5gb", 1, False),
        (["d"], "gpu", 1, True),
    ]
    assert [(each[0], each[2], each[3]) for each in places(listing, 3, True)] == [
        (["a"], 3, False),
        (["b"], 2, False),
        (["b"], 3, False),
        (["c"], 3, True),
        (["d"], 3, True),
    ]


def test_what_is_asked_of_the_nodes_of_kubernetes():
    offers = {
        "mig": {"nvidia.com/gpu": "0", "nvidia.com/mig-1g.5gb": "7", "nvidia.com/hostdev": "2"},
        "sliced": {"nvidia.com/gpu.shared": "1k"},
        "no-plugin": {},
    }
    items = [{"metadata": {"name": name}, "status": {"allocatable": each}} for name, each in offers.items()]
    items.append({"metadata": {"name": "down"}, "status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})
    assert places(json.dumps({"kind": "List", "items": items})) == [
        (["mig"], "nvidia.com/mig-1g.5gb", 1, False),
        (["sliced"], "nvidia.com/gpu.shared", 1, False),
        (["no-plugin"], "nvidia.com/gpu", 1, False),
    ]


def ended(status="passed", device="gpu", checks=(FINE,), code=0, node="n1"):
    report = json.dumps(Report(status, device, checks).to_json(), indent=2)
    return State("ended", node=node, exit_code=code, output=f"{{\nan activation script\n}}\n{report}\nsrun: done\n")


@pytest.mark.parametrize(
    "job, state, status, words",
    [
        (GPU_JOB, ended(), "passed", ""),
        (CPU_JOB, ended(device="cpu"), "passed", ""),
        (CPU_JOB, ended("unproven", "cpu"), "passed", ""),
        (GPU_JOB, ended(device="cpu"), "failed", "on the CPU"),
        (GPU_JOB, ended("unproven", "cpu"), "failed", "on the CPU"),
        (GPU_JOB, ended("failed", checks=(FINE, BROKEN), code=1), "failed", "does not learn"),
        (GPU_JOB, ended(code=139), "failed", "code 139"),
        (GPU_JOB, State("ended", node="n1", exit_code=0, output="passed"), "failed", "no report"),
        (GPU_JOB, replace(ended(), output=ended().output[:-20]), "failed", "no report"),
        (GPU_JOB, State("ended", node="n1", exit_code=3, output="Error: No space left"), "not-run", "No space"),
        (GPU_JOB, ended("unproven", "cpu", (Check(BUSY, True, "GPU 0 is full"), FINE), 3), "not-run", "is full"),
        (GPU_JOB, ended(node="n2"), "not-run", "run on n2"),
        (GPU_JOB, State("lost", "https://me:s3cret@example.org is down"), "not-run", "is down"),
    ],
)
def test_what_a_job_has_shown(tmp_path, job, state, status, words):
    proof = proof_of(job, state)
    assert (proof.status, words in (proof.reason or "")) == (status, True)
    result = ClusterResult("slurm", [TargetProof("a", [proof_of(GPU_JOB, ended()), proof])], {}, tmp_path)
    assert result.exit_code == {"passed": 0, "failed": 1, "not-run": 3}[status]
    assert (result.targets[0].objection is None) == (status == "passed")
    write_proof_reports(replace(result, targets=[TargetProof("a", [proof])]), None)
    (suite,) = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert (int(suite.get("failures")), int(suite.get("errors"))) == (status == "failed", status == "not-run")
    assert "s3cret" not in json.dumps(result.to_json()) + "".join(each.read_text() for each in tmp_path.iterdir())


def test_a_target_with_no_job_has_not_passed():
    assert TargetProof("a", []).objection == "it has not run"


@pytest.mark.parametrize(
    "repository, expected",
    [("example.org:5000/t/train", f"example.org:5000#t/train:{DIGEST}"), ("team/train", f"team/train:{DIGEST}")],
)
def test_pyxis_is_given_the_digest_in_enroots_spelling(tmp_path, repository, expected):
    job = replace(GPU_JOB, subject=Reference.parse(f"{repository}@{DIGEST}"))
    (script,) = RUNNERS["slurm"](Submission("r", tmp_path, 60, 60, runtime="pyxis")).files([job]).values()
    # With a function in the place of srun, which shows what the shell makes of the line.
    shown = 'srun() { printf "%s\\n" "$NVIDIA_VISIBLE_DEVICES" "$@"; return 7; }\n'
    done = subprocess.run([program("bash"), "-c", shown + script], capture_output=True, text=True, env={})
    assert (done.returncode, {"all", f"--container-image={expected}"} <= set(done.stdout.splitlines())) == (7, True)


def test_a_tag_moves_to_the_digest_that_was_tested(registry, tmp_path):
    repository = Repository(f"{registry}/train", Network(), insecure=True, pushing=True)

    def push(content):
        config = Descriptor.of("application/vnd.oci.image.config.v1+json", content)
        (tmp_path / "blob").write_bytes(content)
        with (tmp_path / "blob").open("rb") as blob:
            repository.put_blob(config, blob)
        manifest = Manifest.of("application/vnd.oci.image.manifest.v1+json", config=config.to_json(), layers=[])
        repository.put_manifest(manifest, "built")
        return manifest.digest

    # The second takes the first one's tag, as a build during the test would.
    tested, later = push(b'{"a": 1}'), push(b'{"a": 2}')
    assert (promote(repository, "t4", tested, "it has failed").promoted, repository.manifest("t4")) == (False, None)
    assert (promote(repository, "t4", tested, None).previous, repository.manifest("t4").digest) == (None, tested)
    assert str(promote(repository, "t4", tested, None)).startswith("Promoted already")
    for absent in (DIGEST, None):
        assert "does not have" in promote(repository, "t4", absent, None).reason
    assert (promote(repository, "t4", later, None).previous, repository.manifest("t4").digest) == (tested, later)


@pytest.mark.parametrize(
    "line, words",
    [
        ("prove --on slurn", "Did you mean 'slurm'"),
        ("prove --on slurm", "Slurm runs no image"),
        ("prove --on kubernetes --runtime pyxis", "--runtime is not for"),
        ("prove --all-nodes", "--all-nodes is for a cluster"),
        ("prove --on kubernetes -o jobs --promote", "runs nothing"),
        ("prove --on kubernetes '--scheduler-arg=-n ml'", "one long option"),
        ("workflow github --install envbuild==1.0", "a stranger's"),
        ("workflow github --on kubernetes", "go together"),
        ("workflow github --on kubernetes --cluster-runner k --node '${{ x }}'", "free of $"),
        ("workflow github --on kubernetes --cluster-runner k --scheduler-arg=--token=x", "credentials"),
    ],
)
def test_bad_flags_are_named(project, line, words):
    project.write("frameworks: [torch]\ntargets: {a: T4}\n")
    assert words in project.error(f"ci {line}", code=2)["message"]


@pytest.mark.parametrize(
    "origin, expected",
    [
        (None, None),
        ({"url": "file:///src/envbuild", "dir_info": {}}, None),
        (
            {"url": "https://example.org/e.whl", "archive_info": {"hashes": {"sha256": "ab"}}},
            "envbuild @ https://example.org/e.whl#sha256=ab",
        ),
        (
            {"url": "https://me:pw@example.org/e", "vcs_info": {"vcs": "git", "commit_id": "c0"}, "subdirectory": "py"},
            "envbuild @ git+https://example.org/e@c0#subdirectory=py",
        ),
    ],
)
def test_a_pipeline_gets_envbuild_only_by_its_address(tmp_path, monkeypatch, origin, expected):
    record = tmp_path / "envbuild-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: envbuild\nVersion: 1.0\n")
    if origin:
        (record / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(tmp_path)
    assert pipelines.own_requirement() == expected


def test_the_pipelines_promote_last_and_refuse_a_bare_name(project):
    project.write("frameworks: [torch]\ntargets: {a: T4}\n")
    flags = "-o - --cluster-runner login --on slurm --runtime pyxis --all-nodes"
    github, gitlab = (
        yaml.safe_load(project.run(f"ci workflow {each} {flags}").stdout) for each in ("github", "gitlab")
    )
    line = "envbuild ci prove --promote --on=slurm --runtime=pyxis --all-nodes"
    steps = [step.get("run", "") for step in github["jobs"]["prove"]["steps"]]
    assert (github["jobs"]["prove"]["needs"], f"exec {line}" in steps) == ("build", True)
    assert (gitlab["prove"]["stage"], gitlab["prove"]["script"]) == (gitlab["stages"][-1], [line])
    for script in (each for each in (*steps, *gitlab[".envbuild"]["before_script"]) if "pip install" in each):
        for package, is_installed in (
            ("envbuild==1", False),
            ("", False),
            ("envbuild @ https://a.example/e.whl", True),
        ):
            command = [program("bash"), "-ec", f'pip() {{ echo "$2"; }}\n{script}']
            done = subprocess.run(command, capture_output=True, text=True, env={"ENVBUILD_PACKAGE": package})
            assert (done.returncode, done.stdout.strip()) == ((0, package) if is_installed else (2, ""))
