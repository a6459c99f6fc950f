"""A project's image on its way to a cluster: what a release sends, and how the image behaves once it is there."""

import json
import random
import sys

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from envbuild.network.settings import Network
from envbuild.oci import Repository
from envbuild.oci.types import GZIP_LAYER
from tests.support.cli import Workspace
from tests.support.index import source_package, toy_torch, wheel
from tests.support.registries import line_to
from tests.support.tools import sh, wait_for

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="a Linux engine"),
    pytest.mark.usefixtures("no_real_gpu"),
]

AWKWARD = """it's "$(touch x)" `id` \\ ${HOME} {{ x }} 中文"""
TRAIN = """
import getpass, pathlib, sys, time
pathlib.Path.home().joinpath("cache").touch()
print(getpass.getuser(), *sys.argv[1:], flush=True)
time.sleep(600 * ("wait" in sys.argv))
"""
# Each large package takes this much on the wire.
PACKED = 2_000_000
# As NVIDIA's wheels do.
SHARED = {"namespace/__init__.py": ""}


def large(name, version):
    data = random.Random(name + version).randbytes(PACKED) + bytes(16 << 20)
    return wheel(name, version, {f"{name}/__init__.py": "VALUE = {'a', 'b'}", f"{name}/data": data} | SHARED)


@pytest.fixture
def shipping(fleet, vendor, registry, base_image, engine):
    """A project with two large packages, its own files, and a `line` to its registry."""
    for name, version in (("alpha", "1.0"), ("alpha", "2.0"), ("beta", "1.0")):
        vendor.add(f"/simple/{name}", large(name, version))
    fleet.env["PIP_EXTRA_INDEX_URL"] = f"{vendor.url}/simple"
    fleet.write(TRAIN, "train.py")
    fleet.write("#!/bin/sh\necho started", "start it.sh")
    (fleet.root / "start it.sh").chmod(0o700)
    with line_to(registry) as fleet.line:
        image = {"base": base_image, "cmd": ["python", "train.py", AWKWARD], "copy": ["train.py", "*.sh"]}
        fleet.write(
            "frameworks: [torch==2.9.1]\nsources: [vendor]\npackages: [alpha==1.0, beta]\n"
            f"registry: {fleet.line.address}/train\nimage: {json.dumps(image | {'labels': {'team': AWKWARD}})}\n"
            "targets:\n  lab: {gpu: GTX 1080, driver: 535.104}\n"
        )
        yield fleet
    for tag in [tag for image in engine.images.list(f"{fleet.line.address}/train") for tag in image.tags]:
        engine.images.remove(tag)


def release(project, flags="", code=0):
    """Returns the first image's JSON, and the bytes that were sent to the registry."""
    before = project.line.bytes["sent"]
    image = project.json(f"build --all --push {flags}", code=code)["images"][0]
    return image, project.line.bytes["sent"] - before


def change(project, old, new):
    project.write(project.read("envbuild.yaml").replace(old, new))


def behaves_in_a_cluster(engine, image):
    def run(*command, flags=()):
        return sh("docker", "run", "--rm", *flags, image, *command).strip()

    assert (run(), engine.images.get(image).labels["team"]) == (f"envbuild {AWKWARD}", AWKWARD)
    # A login shell, any user id, and a program that must die of a closed pipe.
    script = "type -p python; ./start*; touch ~/a b; stat -c %a train.py; yes | head -1; echo ${PIPESTATUS[0]}"
    assert run("bash", "-lc", script, flags=["--user=4321"]).split() == [
        *("/opt/env/bin/python", "started", "644", "y", "141")
    ]
    # As Kubernetes' `command:` starts it.
    assert run("train.py", flags=["--entrypoint=python", "--user=4321", "--read-only", "--tmpfs=/tmp"]) == "user"
    assert not [each for each in engine.images.get(image).attrs["Config"]["Env"] if "VISIBLE_DEVICES" in each]
    for options, code in (
        ({"command": ["sh", "-c", "echo; exec sleep 600"]}, 143),
        ({"command": ["train.py", "wait"], "entrypoint": "python"}, 143),
        ({"command": ["bash", "-c", "trap 'exit 7' TERM; echo; sleep 600 & wait"]}, 7),
        ({"command": ["bash"], "tty": True, "stdin_open": True}, 129),
    ):
        container = engine.containers.run(image, detach=True, **options)
        try:
            # The log has a shell's prompt only once its line has ended.
            wait_for(lambda c=container: c.logs() or ("tty" in options and len(c.top()["Processes"]) > 1))  # noqa: B023
            # 137 if it had to be killed.
            container.stop(timeout=20)
            assert container.wait()["StatusCode"] == code
        finally:
            container.remove(force=True)


def test_a_pushed_image_works_and_an_edit_sends_little(shipping, engine):
    first, _ = release(shipping)
    repository = Repository(first["image"], Network(), insecure=True)
    remote = repository.image(first["tag"])
    assert (remote.digest, {layer.media_type for layer in remote.layers}) == (first["digest"], {GZIP_LAYER})
    holds = [each["created_by"].removeprefix("envbuild: ") for each in remote.config["history"]]
    assert ({"alpha", "beta", "python"} <= set(holds), holds[-1]) == (True, "the project's files")
    behaves_in_a_cluster(engine, first["image"])

    sbom = shipping.read("envbuild-reports/lab.cdx.json")
    assert JsonStrictValidator(SchemaVersion.V1_5).validate_str(sbom) is None
    licences = {each["name"]: str(each.get("licenses")) for each in json.loads(sbom)["components"]}
    assert ("Python-2.0" in licences["python"], "BSD" in licences["numpy"], "GPL" in licences["bash"]) == (True,) * 3

    Workspace.delete(shipping.root / "envbuild-reports")
    change(shipping, "535.104}", "535.129}\n  old: P40")
    same, sent = release(shipping)
    assert (same["digest"], same["action"], same["verdict"], sent < 5000) == (first["digest"], "nothing", "ok", True)
    assert shipping.read("envbuild-reports/lab.cdx.json") == sbom

    shipping.write(TRAIN + "# edited", "train.py")
    edited, sent = release(shipping)
    assert (edited["tag"] != first["tag"], edited["pushed"], sent < 300_000) == (True, True, True)


@pytest.mark.long
def test_a_release_from_an_empty_engine_sends_what_has_changed(shipping, vendor, engine, conda_tool, tmp_path):
    source_package(shipping.root / "mine", "mine")
    change(shipping, "beta]", "beta, ./mine]")
    shipping.line.breaks = 2
    first, _ = release(shipping)
    shipping.run("prune --keep-cache")
    # Other tools agree: on the layers' digests, and on where a bill of materials is.
    crane, oras = conda_tool("crane") / "bin/crane", conda_tool("oras") / "bin/oras"
    assert "PASS" in sh(crane, "validate", "--remote", first["image"])
    sh(oras, "pull", "--plain-http", "-o", tmp_path / "pulled", attachment(oras, first["image"]))
    assert (tmp_path / "pulled/envbuild.cdx.json").read_text() == shipping.read("envbuild-reports/lab.cdx.json")

    # With no earlier tag to learn from, it compresses to the same bytes.
    (stored,) = (tmp_path / "blobs").rglob(f"tags/{first['tag']}")
    Workspace.delete(stored)
    change(shipping, "alpha==1.0", "alpha==2.0")
    assert PACKED < release(shipping)[1] < 1.5 * PACKED

    shipping.run("prune --keep-cache")
    (shipping.root / "mine/mine.py").write_text("EDITED = 1")
    edited, sent = release(shipping)
    assert sent < 300_000

    shipping.run("prune --keep-cache")
    sh("docker", "pull", edited["image"])
    vendor.add("/simple/gamma", wheel("gamma", "1.0"))
    dockerfile = (
        f"FROM {edited['image']}\nRUN pip install -c /opt/envbuild/constraints.txt -i {vendor.url}/simple gamma"
    )
    derived = sh("docker", "build", "-q", "--network=host", "-", input=dockerfile).strip()
    try:
        assert sh("docker", "run", "--rm", derived, "python", "-c", "import gamma, mine; print(mine.EDITED)") == "1\n"
    finally:
        engine.images.remove(derived)


def attachment(oras, image):
    found = json.loads(sh(oras, "discover", "--plain-http", "--format=json", image))
    (referrer,) = found.get("referrers") or found["manifests"]
    assert referrer["artifactType"] == "application/vnd.cyclonedx+json"
    return referrer["reference"]


@pytest.mark.long
def test_an_image_in_the_registry_is_judged_for_a_target_that_joins(shipping, vendor):
    vendor.add("/whl/cu126/torch", toy_torch("2.9.1+cu126", "12.6", machine="6.1"))
    first, _ = release(shipping)
    # As on another machine, which has not read this build.
    Workspace.delete(shipping.home / "measured")
    change(shipping, "535.104}", "535.104}\n  old: P100")
    again, _ = release(shipping, code=1)
    assert (again["tag"], again["status"], again["verdict"]) == (first["tag"], "failed", "fails")
    assert not (shipping.root / "envbuild-reports/lab.cdx.json").exists()


@pytest.mark.long
def test_code_that_cannot_start_in_its_image_is_not_pushed(shipping):
    def failure():
        image, _ = release(shipping, code=1)
        assert (image["status"], image["pushed"]) == ("failed", False)
        return image["checks"][-1]["detail"]

    shipping.write("import yaml", "helpers.py")
    shipping.write("import helpers", "train.py")
    assert "needs helpers.py, which image.copy leaves out" in failure()
    change(shipping, "*.sh", "*.py")
    assert "helpers.py:1: yaml is not installed" in failure()
    command = json.dumps(["python", "train.py", AWKWARD])
    for other, cause in (
        ("python -m train", "yaml is not installed"),
        ("python trian.py", "trian.py is not in the image"),
        ("deepspeed train.py", "deepspeed is not in the image"),
        ("./helpers.py", "./helpers.py is not executable"),
    ):
        change(shipping, command, command := json.dumps(other))
        assert cause in failure()


@pytest.mark.long
def test_one_targets_run_keeps_the_bill_of_another(shipping):
    change(shipping, "535.104}", "535.104}\n  cpu: cpu")
    for name in ("lab", "cpu"):
        shipping.run(f"build --all --target {name}")
    assert sorted(path.name for path in shipping.root.glob("envbuild-reports/*.json")) == [
        "cpu.cdx.json",
        "lab.cdx.json",
    ]
    # Built before, so its layers come from the engine.
    image, _ = release(shipping)
    assert (image["action"], image["pushed"]) == ("reused", True)


@pytest.mark.long
def test_the_dockerfile_is_split_likewise(shipping, buildkit, engine):
    shipping.env |= buildkit
    flags = "--builder default --network host"
    first, _ = release(shipping, flags)
    behaves_in_a_cluster(engine, first["image"])
    assert release(shipping, flags)[0]["action"] == "nothing"
    shipping.run("prune --keep-cache")
    # Another setting for the installers, so that the builder's cache serves for none of the packages.
    shipping.env["PIP_TRUSTED_HOST"] = "example.org"
    change(shipping, "alpha==1.0", "alpha==2.0")
    assert PACKED < release(shipping, flags)[1] < 1.5 * PACKED
