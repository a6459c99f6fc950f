"""`build --all`: images for a fleet, a real registry with a password, and what an image can do alone."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from envbuild.render.image import own_files
from envbuild.render.output import write_scratch
from tests.support.cli import Workspace
from tests.support.fleet import SPEC
from tests.support.index import PYTORCH, toy_torch, wheel
from tests.support.locks import ENVIRONMENT, LOCK
from tests.support.machines import GTX_1080, RTX_3090
from tests.support.tools import image_bytes, program, running_registry, sh, shared_library

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="a Linux engine"),
    pytest.mark.usefixtures("no_real_gpu"),
]

DRIVER = """
int cuInit(int flags) { return %d; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceComputeCapability(int *major, int *minor, int device) { *major = 6; *minor = 1; return 0; }
"""


@pytest.fixture
def private(fleet, tmp_path, engine, base_image):
    """A registry that the project is logged in to."""
    with running_registry(tmp_path, login=True) as address:
        fleet.env["DOCKER_CONFIG"] = str(tmp_path / "docker")
        sh(program("docker"), "login", "-u", "me", "--password-stdin", address, input="s3cret", env=fleet.env)
        fleet.write(f"{SPEC}registry: {address}/team/train\n")
        fleet.all = f"build --all --base-image {base_image}"
        yield address
    for tag in [tag for image in engine.images.list(f"{address}/team/train") for tag in image.tags]:
        engine.images.remove(tag)


def inside(image, *command, flags=(), code=0):
    done = subprocess.run(["docker", "run", "--rm", *map(str, flags), image, *command], capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


@pytest.mark.long
def test_build_test_push_and_pull(fleet, private, vendor, engine, base_image, nvml, tmp_path):
    vendor.login = "me:0pen5esame"
    vendor.add(
        "/simple/demo",
        wheel(
            "demo",
            "1.0",
            {
                "demo.py": "def main(): print('hello')",
                "demo-1.0.dist-info/entry_points.txt": "[console_scripts]\ndemo = demo:main",
            },
        ),
    )
    fleet.configure(vendor_mirrors={PYTORCH: vendor.url})
    fleet.env["PIP_EXTRA_INDEX_URL"] = f"{vendor.url}/simple"
    done = fleet.run(f"{fleet.all} --with demo --push --json --debug")
    old, new = images = json.loads(done.stdout)["images"]
    assert [(i["targets"], i["status"], i["action"], i["pushed"]) for i in images] == [
        (["lab", "old"], "unproven", "built", True),
        (["new"], "unproven", "built", True),
    ]
    assert old["tag"].startswith("torch2.9.1-cu126-py3.12-")
    planned = fleet.json(f"ci matrix --base-image {base_image}")["include"]
    assert [each["image"] for each in planned] == [old["image"], new["image"]]

    reports = fleet.root / "envbuild-reports"
    assert [suite.get("name") for suite in ElementTree.parse(reports / "junit.xml").getroot()] == ["lab", "new"]
    assert "| lab, old | **unproven** | built, pushed |" in (reports / "summary.md").read_text()
    sbom = (reports / "lab.cdx.json").read_text()
    assert JsonStrictValidator(SchemaVersion.V1_5).validate_str(sbom) is None
    listed = {each["name"]: each for each in json.loads(sbom)["components"]}
    assert listed["torch"]["hashes"][0]["content"] == fleet.locked("wheels")["torch"]["sha256"]
    assert {"python", "libc6", "demo"} <= listed.keys()

    # Neither the password nor a path of this machine is anywhere.
    fleet.run(f"ci bake --base-image {base_image}"), fleet.run("render compose --target lab")
    written = b"".join(path.read_bytes() for path in fleet.root.rglob("*") if path.is_file())
    whole = image_bytes(old["image"], tmp_path)
    assert b"0pen5esame" not in whole + written + (done.stdout + done.stderr).encode()
    assert bytes(fleet.home) not in whole

    fleet.run("down")
    assert len(engine.images.list(f"{private}/team/train")) == 2
    fleet.run("prune --keep-cache")
    assert engine.images.list(f"{private}/team/train") == []
    again = fleet.run(f"{fleet.all} --push --locked --json")
    assert [(each["action"], each["pushed"]) for each in json.loads(again.stdout)["images"]] == [("nothing", False)] * 2
    assert "Installing" not in again.stderr

    # From the registry, without pulling.
    assert fleet.json(f"check --image {old['image']} --gpu H100 --driver 535.104")["verdict"] == "ok"
    for host, code in (("--gpu 5090", "no-kernel-image"), ("--gpu T4 --driver 470.82", "driver-too-old")):
        assert code in [f["code"] for f in fleet.json(f"check --image {old['image']} {host}", code=1)["findings"]]
    assert fleet.json(f"check --image {old['image']}", code=1)["targets"] == {"lab": "ok", "old": "ok", "new": "fails"}
    assert fleet.error(f"check --image {private}/team/train:nope --cpu", code=2)["code"] == "no-image"
    assert fleet.json(f"check --image {base_image} --cpu", code=1)["verdict"] == "unknown"
    assert engine.images.list(old["image"]) == []

    sh("docker", "pull", old["image"], env=fleet.env)
    labels = engine.images.get(old["image"]).labels
    lock = fleet.read("envbuild.lock")
    assert labels["envbuild.lock.sha256"] == hashlib.sha256(lock.encode()).hexdigest()
    assert (labels["envbuild.lowest-driver"], json.loads(labels["envbuild.builds"])[0]["cuda"]) == ("525.60.13", "12.6")
    assert ("6.1" in labels["envbuild.gpus"], "12.0" in labels["envbuild.gpus"]) == (True, False)
    script = "cat /opt/envbuild/envbuild.lock; id -un; demo; head -c 27 /etc/ssl/certs/ca-certificates.crt | wc -c"
    assert inside(old["image"], "sh", "-c", script) == f"{lock}envbuild\nhello\n27\n"

    assert "unproven" in inside(old["image"], "envbuild-smoke", "--allow-cpu")
    assert "--gpus all" in inside(old["image"], "envbuild-smoke", code=1)
    # As Kubernetes starts it: without the entry point, as any user.
    assert "unproven" in inside(old["image"], "--allow-cpu", flags=["--entrypoint=envbuild-smoke", "--user=4321"])

    assert "unproven" in inside(old["image"], "envbuild-smoke", "--allow-cpu", flags=["--read-only"])
    assert "unproven" in inside(old["image"], "envbuild-smoke", "--allow-cpu", "--junit=/no/x.xml", code=3)

    def with_driver(answer, fault="", code=0):
        shared_library(tmp_path / "driver/libcuda.so.1", DRIVER % answer)
        flags = [f"-v{tmp_path / 'driver'}:/usr/local/nvidia/lib64", "-eTOY_GPUS=6.1", f"-eTOY_FAULT={fault}"]
        result = json.loads(inside(old["image"], "envbuild-smoke", "--allow-cpu", "--json", flags=flags, code=code))
        return result["status"], result["device"]

    assert with_driver(0) == ("passed", "gpu")
    assert with_driver(0, "fallback", code=1) == with_driver(803, code=1) == ("failed", "gpu")

    assert fleet.error(f"ci prove --base-image {base_image}", code=1, env=nvml(RTX_3090))["code"] == "no-environment"
    # This engine has no toolkit, so the GPU is out of its reach: that must not count as a proof.
    (proved,) = fleet.json(f"ci prove --base-image {base_image}", code=3, env=nvml(GTX_1080))["images"]
    assert (proved["name"], proved["error"]["code"]) == ("lab", "no-container-toolkit")


@pytest.mark.long
def test_an_image_that_fails_is_not_pushed_and_stops_no_other(fleet, private, vendor, engine):
    vendor.add("/whl/cpu/torch", wheel("torch", "2.9.1+cpu", {"torch/__init__.py": "raise ImportError('broken')"}))
    # It has code for the first of its two targets only.
    vendor.add("/whl/cu126/torch", toy_torch("2.9.1+cu126", "12.6", machine="6.1"))
    fleet.write(fleet.read("envbuild.yaml").replace("  old: {gpu: P40}", "  old: {gpu: P100}\n  cpu: {cpu: true}"))
    result = fleet.json(f"{fleet.all} --push", code=1)
    assert {each["name"]: (each["status"], each["pushed"]) for each in result["images"]} == {
        "cpu": ("failed", False),
        "lab": ("failed", False),
        "new": ("unproven", True),
    }
    assert "P100" in result["images"][1]["checks"][0]["detail"]
    assert "ImportError: broken" in fleet.read("envbuild-reports/summary.md")
    assert fleet.read("envbuild-reports/junit.xml").count("<failure") == 2
    tag = result["images"][0]["tag"]
    assert fleet.error(f"check --cpu --image {private}/team/train:{tag}", code=2)["code"] == "no-image"
    assert not [each for each in engine.images.list() if tag in str(each.tags)]

    # What has been read from the binaries is kept, and makes the lock stale.
    assert "does not fit P100" in fleet.error("lock --check", code=1)["message"]
    Workspace.delete(fleet.home / "measured")
    outcome = fleet.json(f"{fleet.all} --push --target new", code=3, env={"DOCKER_CONFIG": str(fleet.home)})
    assert outcome["images"][0]["error"]["fix"] == f"Run `docker login {private}`."
    assert fleet.json(f"{fleet.all} --target new --require-gpu", code=1)["status"] == "built"
    fleet.write(fleet.read("envbuild.yaml") + "env: {HF_TOKEN: abc}\n")
    assert fleet.error(f"{fleet.all} --push", code=2)["code"] == "secret-in-image"


@pytest.mark.long
def test_a_colleague_gets_the_environment_that_fits(fleet, nvml):
    assert "no envbuild.lock" in fleet.error("lock --check", code=1)["message"]
    fleet.run("lock")
    before = fleet.files()
    fleet.run("lock --check")
    card = nvml("12 0 -1 NVIDIA GeForce RTX 5080", driver="580.95.05", cuda=13000) | {"TOY_GPUS": "12.0"}
    result = fleet.json("up --locked --backend conda", env=card)
    assert (result["status"], result["builds"][0]["cuda"]) == ("passed", "13.0")
    message = fleet.error("up --locked", code=1, env=nvml(RTX_3090, driver="470.82.01", cuda=11040))["message"]
    assert ("CUDA 12.6 needs driver" in message, "CUDA 13.0 needs driver" in message) == (True, True)
    assert fleet.error("lock --check --with six", code=1)["code"] == "lock-stale"
    assert fleet.files() == before
    # As a bad merge might leave it.
    fleet.write(before[1].replace("version: 2.9.1+cu126", "version: 2.9.0+cu126"), "envbuild.lock")
    assert "does not hold torch 2.9.1" in fleet.error("lock --check", code=1)["message"]


def test_a_package_steers_all_targets_to_one_release(fleet, vendor):
    for variant, cuda in (("cu126", "12.6"), ("cu128", "12.8"), ("cu129", "12.9")):
        vendor.add(f"/whl/{variant}/torch", toy_torch(f"2.8.0+{variant}", cuda))
    vendor.add("/simple/trainer", wheel("trainer", "1.0", requires=["torch<2.9"]))
    fleet.env["PIP_EXTRA_INDEX_URL"] = f"{vendor.url}/simple"
    environments = fleet.json("lock torch>=2.8,<=2.9.1 --with trainer")["environments"]
    assert [(each["hosts"], each["builds"][0]["version"]) for each in environments] == [
        (["lab", "old"], "2.8.0"),
        (["new"], "2.8.0"),
    ]


@pytest.mark.long
def test_two_clean_builds_have_the_same_layers(project, vendor, base_image, engine, tmp_path):
    layers = []
    project.run("lock torch==2.9.1 --cpu --source vendor")
    for name, umask in (("one", "022"), ("别的 place", "077")):
        (tmp_path / name).mkdir()
        with Workspace(tmp_path / name) as clean:
            clean.env["PIP_INDEX_URL"] = project.env["PIP_INDEX_URL"]
            (clean.home / "config.yaml").write_text((project.home / "config.yaml").read_text())
            for file in ("envbuild.yaml", "envbuild.lock"):
                clean.write(project.read(file), file)
            # On a base of its own, so that the engine has none of the layers.
            base = engine.api.commit(container := engine.api.create_container(base_image, "true"), message=name)["Id"]
            engine.api.remove_container(container)
            before = ["sh", "-c", f'umask {umask} && exec "$@"', "-"]
            image = clean.json("up --cpu --locked --base-image", base, before=before)["image"]
            layers.append(
                engine.images.get(image).attrs["RootFS"]["Layers"][
                    len(engine.images.get(base).attrs["RootFS"]["Layers"]) :
                ]
            )
        engine.images.remove(base)
    assert layers[0] == layers[1]


@pytest.mark.long
def test_the_smoke_test_of_an_image_runs_on_python_3_6(conda_tool, tmp_path):
    write_scratch(tmp_path, own_files(LOCK, ENVIRONMENT))
    python = conda_tool("python 3.6.*") / "bin/python"
    site = python.parents[1] / "lib/python3.6/site-packages"
    wheel_for = ["--python-version=3.6", "--only-binary=:all:", "--no-compile", "--target", site]
    sh(sys.executable, "-m", "pip", "install", "numpy==1.19.5", *wheel_for)
    # This NumPy lacks one function that the toy needs.
    window = """
def sliding_window_view(x, size, axis):
    shape = x.shape[:2] + tuple(a - b + 1 for a, b in zip(x.shape[2:], size)) + tuple(size)
    return as_strided(x, shape, x.strides + x.strides[2:])
"""
    (site / "numpy/lib/stride_tricks.py").write_text((site / "numpy/lib/stride_tricks.py").read_text() + window)
    (site / "torch.py").write_text(Path(__file__).parents[1].joinpath("support/toy_torch.py").read_text())
    env = {"TOY_VERSION": "2.9.1+cu126", "TOY_CUDA": "12.6"}
    shown = sh(python, "-I", tmp_path / "smoke/run.py", "--allow-cpu", "--json", "--junit", tmp_path / "j.xml", env=env)
    assert json.loads(shown)["status"] == "unproven"
    assert "torch.checkpoint" in (tmp_path / "j.xml").read_text()
