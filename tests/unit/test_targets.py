"""`ci targets`: a fleet from what a cluster's tools print."""

import json

import pytest

from envbuild import api
from envbuild.errors import InputError
from envbuild.host.cards import find_gpu
from envbuild.matrix.load import load_matrix
from envbuild.steps.targets import TargetOptions, take_targets
from envbuild.versions import Driver

SPEC = "frameworks: [torch]\n"
SLURM_NODES = [
    ("a1", "gpu:a100:4(S:0,1)", "ib"),
    ("a2", "gpu:nvidia_a100_3g.20gb:2(S:0),gpu:a100:1(S:1),shard:8", "ib"),
    ("v1", "gpu:4", "skylake,8,v100s"),
    ("c1", "(null)", "(null)"),
]
SCONTROL = "".join(
    f"NodeName={name} Arch=x86_64 CoresPerSocket=1 \n   AvailableFeatures={features}\n   Gres={gres}\n"
    "   OS=Linux 6.1.0 #1 SMP\n   Reason=was Gres=gpu:k80:1\n   \n\n"
    for name, gres, features in SLURM_NODES
)
SLURM = {
    "scontrol": SCONTROL,
    "scontrol on one line": SCONTROL.replace("\n   ", " "),
    "sinfo": json.dumps(
        {
            "sinfo": [
                {"nodes": {"nodes": [n]}, "gres": {"total": g}, "features": {"total": f}} for n, g, f in SLURM_NODES
            ]
        }
    ),
    "scontrol's JSON": json.dumps(
        {"nodes": [{"name": n, "gres": g, "features": f.split(",")} for n, g, f in SLURM_NODES]}
    ),
}


def node(name, product=None, driver=None, labels=None, **more):
    known = {"nvidia.com/gpu.product": product, "nvidia.com/cuda.driver-version.full": driver}
    labels = {"kubernetes.io/arch": "amd64", **{k: v for k, v in known.items() if v}, **(labels or {})}
    return {"kind": "Node", "metadata": {"name": name, "labels": labels}, **more}


def kubernetes(*nodes):
    return json.dumps({"kind": "List", "items": nodes})


@pytest.fixture
def take(tmp_path):
    def take(*texts, spec=None, drivers=None, cards=None, **options):
        path = tmp_path / "envbuild.yaml"
        if spec or not path.exists():
            path.write_bytes((spec or SPEC).encode())
        for index, text in enumerate(texts):
            (tmp_path / str(index)).write_text(text)
        drivers = {pattern: Driver(text) for pattern, text in (drivers or {}).items()}
        sources = list(map(str, range(len(texts))))
        taken = take_targets(tmp_path, sources, TargetOptions(drivers, cards or {}, **options), load_matrix())
        take.text = path.read_bytes().decode()
        return {each["name"]: each for each in taken.to_json()["targets"]}

    return take


def brief(targets):
    return {
        name: ([gpu["name"] for gpu in each["gpus"]], each["driver"], each["nodes"]) for name, each in targets.items()
    }


@pytest.mark.parametrize(
    "name, card",
    [
        ("Tesla-T4-SHARED", "T4"),
        ("NVIDIA-A100-SXM4-40GB-MIG-1g.5gb", "A100"),
        ("NVIDIA-H100-80GB-HBM3-MIG-1c.3g.40gb-SHARED", "H100"),
        ("nvidia_a100_3g.20gb", "A100"),
        ("h100nvl", "H100"),
        ("v100s", "V100"),
        ("v100-32", "V100"),
        ("GRID-A100D-40C", "A100"),
        ("GRID A100-1-5C", "A100"),
        ("NVIDIA A10-24Q", "A10"),
        ("NVIDIA-L40S-48Q", "L40S"),
        ("nvidia-h100-mega-80gb", "H100"),
        ("a6000ada", "RTX 6000 Ada"),
        ("nvidia_rtx_a6000_ada", "RTX 6000 Ada"),
        ("RTXA6000", "RTX A6000"),
        ("GRID-RTX6000P", "Quadro RTX 6000"),
        ("GRID RTX6000-4Q", "Quadro RTX 6000"),
        ("GRID-RTX8000P-48Q", "Quadro RTX 8000"),
        ("rtx2080ti", "RTX 2080 Ti"),
    ],
)
def test_the_names_that_schedulers_use(name, card):
    assert find_gpu(name, load_matrix()).name == card


@pytest.mark.parametrize("form", SLURM)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_slurm_tells_no_driver(take, form, newline):
    targets = take(SLURM[form].replace("\n", newline), drivers={"v*": "535.104"})
    assert brief(targets) == {
        "cpu": ([], None, ["c1"]),
        "v100": (["V100"], "535.104", ["v1"]),
        "a100": (["A100"], None, ["a1", "a2"]),
    }
    assert [each["driver_from"] for each in targets.values()] == [None, "flag", "assumed"]
    assert take.text.endswith("  a100: {gpu: A100}  # No source tells its driver, so the newest is assumed.\n")


@pytest.mark.parametrize(
    "csv",
    [
        "name, driver_version, memory.total [MiB]\nNVIDIA A100-SXM4-40GB, 535.104.05, 40960 MiB\n",
        "535.104.05, NVIDIA A100-SXM4-40GB, 8.0\n" * 4,
        "a1: name, driver_version\na1: NVIDIA A100-SXM4-40GB, 535.104.05\n",
    ],
)
def test_nvidia_smi_supplies_the_driver_and_the_remark_goes(take, csv):
    take(SCONTROL)
    a100 = take(SCONTROL, csv)["a100"]
    assert (a100["driver"], a100["driver_from"], a100["action"]) == ("535.104.05", "like-nodes", "updated")
    assert take.text.endswith('  a100: {gpu: A100, driver: "535.104.05"}\n')
    assert take(SCONTROL)["a100"]["driver_from"] == "file"


def test_like_nodes_of_kubernetes_are_merged(take):
    older = {
        "nvidia.com/cuda.driver.major": "470",
        "nvidia.com/cuda.driver.minor": "82",
        "nvidia.com/cuda.driver.rev": "01",
    }
    offers = {"capacity": {"nvidia.com/gpu": "1"}}
    nodes = kubernetes(
        node("t1", "Tesla-T4-SHARED", "550.127.05"),
        node("t2", "Tesla-T4", "550.90.07"),
        node("t3", "Tesla-T4", labels=older),
        node("new", "NVIDIA-X9", "580.65", {"nvidia.com/gpu.compute.major": "12", "nvidia.com/gpu.compute.minor": "0"}),
        node(
            "arm",
            labels={"kubernetes.io/arch": "arm64", "node.kubernetes.io/instance-type": "g5g.xlarge"},
            status=offers,
        ),
        node("boss", spec={"taints": [{"key": "node-role.kubernetes.io/control-plane"}]}),
        node("web"),
    )
    assert brief(take(nodes, gpu_only=True)) == {
        "t4-r470": (["T4"], "470.82.01", ["t3"]),
        "t4-r550": (["T4"], "550.90.07", ["t1", "t2"]),
        "t4g-aarch64": (["T4G"], None, ["arm"]),
        "sm120": (["12.0"], "580.65", ["new"]),
    }
    before = take.text
    assert {each["action"] for each in take(nodes, gpu_only=True).values()} == {"kept"}
    assert take.text == before
    assert take(nodes)["cpu"]["nodes"] == ["web"]


@pytest.mark.parametrize(
    "before, after",
    [
        ("", 'targets:\n  t4: {gpu: T4, driver: "550.90"}\n'),
        (
            "targets:  # none yet\npython: '3.11'\n",
            "targets:  # none yet\n  t4: {gpu: T4, driver: \"550.90\"}\npython: '3.11'\n",
        ),
        ("targets: {}\n", 'targets: {t4: {gpu: T4, driver: "550.90"}}\n'),
        (
            "targets:\n    lab: P40  # old\n# end",
            'targets:\n    lab: P40  # old\n    t4: {gpu: T4, driver: "550.90"}\n# end',
        ),
        ("targets:\n  edge: g4dn.xlarge  # aws\n", 'targets:\n  edge: {gpu: g4dn.xlarge, driver: "550.90"}  # aws\n'),
        ("targets:\n  t4: P40\n", 'targets:\n  t4: P40\n  t4-2: {gpu: T4, driver: "550.90"}\n'),
        (
            "targets:\n  edge:\n    gpu: T4  # cheap\n    driver: 535.104  # ask\n    glibc: 2.31\n",
            'targets:\n  edge:\n    gpu: T4  # cheap\n    driver: "550.90"  # ask\n    glibc: 2.31\n',
        ),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_rest_of_the_file_stays(take, before, after, newline):
    take(kubernetes(node("n", "Tesla-T4", "550.90")), spec=f"# Mine.\n{SPEC}{before}".replace("\n", newline))
    assert take.text == f"# Mine.\n{SPEC}{after}".replace("\n", newline)


def test_no_gpu_node_is_taken_for_one_without(take):
    nodes = kubernetes(
        node("no-plugin", labels={"node.kubernetes.io/instance-type": "p3.2xlarge"}),
        node("shared", status={"capacity": {"aliyun.com/gpu-mem": "15"}}),
    )
    with pytest.raises(InputError, match="on shared"):
        take(nodes)
    assert list(take(nodes, cards={"*": "T4"})) == ["v100", "t4"]


def test_a_driver_that_is_given_is_used_or_refused(take):
    nodes = kubernetes(node("told", "Tesla-T4", "580.65"), node("untold", "Tesla-T4"))
    assert [(name, each["driver"]) for name, each in take(nodes, drivers={"t4": "470.82"}).items()] == [
        ("t4", "470.82"),
        ("t4-r580", "580.65"),
    ]
    with pytest.raises(InputError, match="no target of that name"):
        take(nodes, drivers={"a100": "470.82"})


def test_a_node_whose_driver_fails_is_named(project):
    project.write(SPEC)
    csv = "g1: Tesla T4, 550.54.15\ng2: Failed to initialize NVML: Driver/library version mismatch\n"
    assert [each["node"] for each in project.json("ci targets --from -", stdin=csv)["left_out"]] == ["g2"]


@pytest.mark.parametrize(
    "csv, expected",
    [
        ("Tesla T4\nTesla T4\n", (["T4"], None, ["0"])),
        ("0, L4, 550.54.15, 23034 MiB\n", (["L4"], "550.54.15", ["0"])),
        ("Graphics Device, 580.65.06, 12.0\n", (["12.0"], "580.65.06", ["0"])),
        (" 3: g1: Tesla T4, 550.54.15\n10: g2: Tesla T4, 550.90.07\n", (["T4"], "550.54.15", ["g1", "g2"])),
        (
            "srun: job 7 queued and waiting for resources\n0: name, driver_version\n0: Tesla T4, 550.54.15\n"
            "1: NVIDIA-SMI has failed because it couldn't communicate with the driver, somehow\n"
            "srun: error: g2: task 1: Exited with exit code 9\n",
            (["T4"], "550.54.15", ["0 (task 0)"]),
        ),
    ],
)
def test_nvidia_smis_lines_without_a_header_or_with_ranks(take, csv, expected):
    assert list(brief(take(csv)).values()) == [expected]


def test_the_same_rank_in_two_files_is_two_nodes(take):
    assert list(take("0: Tesla T4, 550.54.15\n", "0: NVIDIA A100-SXM4-40GB, 550.54.15\n")) == ["t4", "a100"]


def test_a_card_that_is_not_known_is_asked_for(take, tmp_path):
    nodes = "NodeName=b1 Gres=gpu:big:8\nNodeName=g01 Gres=gpu:2\nNodeName=amd Gres=gpu:mi250:8\n"
    with pytest.raises(InputError, match=r"'big' is not known, on b1\.\nA GPU with no name is not known, on g01"):
        take(nodes)
    assert (tmp_path / "envbuild.yaml").read_text() == SPEC
    assert list(take(nodes, cards={"big": "H100", "g0*": "V100", "mi*": "none"})) == ["cpu", "v100", "h100"]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "names no node"),
        ("PARTITION AVAIL NODES\nall up 3\n", "names no node"),
        ('{"kind": "List", "items": [{"kind": "Pod"}]}', "names no node"),
        ('{"items": [', "not whole JSON"),
        ('{"a": 1}', "not a list of nodes"),
        (kubernetes(node("n", "Tesla-T4", "new")), "Node n: 'new' is not a driver"),
        (kubernetes(node("n", labels={"kubernetes.io/arch": "s390x"})), "No node is left.*s390x"),
        (kubernetes(node("n", "GH200")), "comes only with an Arm"),
        ("NodeName=gpu[01-04] Gres=gpu:t4:1\n", "names no node"),
    ],
)
def test_bad_input_is_named(take, text, cause):
    with pytest.raises(InputError, match=cause):
        take(text)


def test_the_command_leads_to_a_plan(project):
    project.write(SPEC)
    assert (
        "Warning: no source tells the driver of v100, a100"
        in project.run("ci targets --from - --dry-run", stdin=SCONTROL).stdout
    )
    assert project.read("envbuild.yaml") == SPEC
    assert project.json("ci targets --from - --gpu-only --driver 535.104", stdin=SCONTROL)["saved"]
    assert [sorted(each["targets"]) for each in project.json("ci matrix")["include"]] == [["a100", "v100"]]


def test_check_judges_a_release_for_every_target(tmp_path):
    targets = "targets:\n  old: {gpu: V100, driver: 535.104}\n  new: {gpu: RTX 5090, driver: 580.65}\n  plain: cpu\n"
    (tmp_path / "envbuild.yaml").write_text(SPEC + targets)

    def check(release, **flags):
        return api.check(release, project=tmp_path, **flags).to_json()

    old = check("torch==2.6.0")
    assert (old["verdict"], old["targets"]) == ("fails", {"new": "fails", "old": "ok", "plain": "ok"})
    assert old["fix"] == "envbuild lock torch==2.6.0 --nearest"
    assert check("torch==2.8.0")["verdict"] == "ok"
    what_if = check("torch==2.8.0", driver="550.90")
    assert (what_if["targets"], what_if["fix"]) == ({"new": "fails", "old": "ok", "plain": "ok"}, None)
    assert "targets" not in check("torch==2.6.0", gpu="T4", driver="550.90")
