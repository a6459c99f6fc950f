"""Files for other tools, each through its own tool: buildx, Compose and actionlint."""

import json
import sys

import pytest
import yaml

from tests.support.index import PYTORCH
from tests.support.tools import image_bytes, program, sh

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a Linux engine on this machine")

AWKWARD = """it's "$(touch x)" `id` \\ ${HOME} {{ x }} 中文"""


@pytest.fixture
def flags(fleet, vendor, buildkit, registry, base_image, engine):
    """For the fleet's images, with buildx, a registry, and an index that wants a password."""
    vendor.login = "me:s3cret"
    fleet.configure(vendor_mirrors={PYTORCH: vendor.url})
    fleet.env |= buildkit | {"ENVBUILD_REGISTRY": f"{registry}/train"}
    fleet.write(f"{fleet.read('envbuild.yaml')}env: {{ODD: {json.dumps(AWKWARD)}}}\n")
    yield f"--base-image {base_image} --network host"
    for tag in [tag for image in engine.images.list(f"{registry}/train") for tag in image.tags]:
        engine.images.remove(tag)


@pytest.mark.long
def test_bake_behind_a_password(fleet, flags, registry, tmp_path):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password s3cret")
    baked = fleet.json(f"ci bake {flags}")
    bake = {"cwd": baked["folder"], "env": fleet.env | {"NETRC": str(tmp_path / "netrc")}}
    plan = json.loads(
        sh("docker", "buildx", "bake", "--print", cwd=baked["folder"], env=fleet.env | {"CACHE": "registry"})
    )
    assert plan["target"]["new"]["cache-to"] == [f"type=registry,ref={registry}/train:cache-new,mode=max"]
    assert sh(program("hadolint"), f"{baked['folder']}/lab/Dockerfile") == ""
    sh("docker", "buildx", "bake", "--allow=network.host", "--push", "lab", **bake)
    (image,) = fleet.json(f"build --all --push --target lab {flags}")["images"]
    assert (image["action"], image["status"]) == ("pulled", "unproven")
    shown = sh("docker", "run", "--rm", image["image"], "sh", "-c", "id -u; printenv ODD; envbuild-smoke --allow-cpu")
    assert (shown.startswith(f"1000\n{AWKWARD}\n"), shown.endswith("unproven, on the CPU\n")) == (True, True)


@pytest.mark.long
def test_a_named_builder_behind_a_password(fleet, flags, tmp_path):
    done = fleet.run(f"build --all --push --json --builder default --target new {flags}")
    (image,) = json.loads(done.stdout)["images"]
    assert (image["action"], image["status"], "with BuildKit" in done.stderr) == ("built", "unproven", True)
    assert b"s3cret" not in image_bytes(image["image"], tmp_path) + done.stderr.encode()


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--gpu-runner gpu --gpu-runner a100 --registry example.org/a/b --install ./wheels/envbuild.whl",
        """--cluster-runner gpu --on slurm --runtime pyxis "--scheduler-arg=--comment=it's: #1" """,
    ],
)
def test_the_pipelines_pass_their_checkers(fleet, conda_tool, tmp_path, options):
    (tmp_path / ".git").mkdir()
    fleet.write(fleet.read("envbuild.yaml") + "  arm: g5g.xlarge\n  plain: cpu\n")
    github, gitlab = (fleet.json(f"ci workflow {system} {options}")["file"] for system in ("github", "gitlab"))
    assert github == str(tmp_path / ".github/workflows/envbuild.yml")
    (tmp_path / "labels.yaml").write_text("self-hosted-runner: {labels: [gpu, a100]}")
    actionlint = conda_tool("actionlint") / "bin/actionlint"
    assert (
        sh(
            actionlint,
            "-config-file",
            tmp_path / "labels.yaml",
            f"-shellcheck={actionlint.with_name('shellcheck')}",
            github,
        )
        == ""
    )
    sh(program("check-jsonschema"), "--builtin-schema", "vendor.gitlab-ci", gitlab)
    jobs = yaml.safe_load((tmp_path / ".gitlab-ci.yml").read_text())
    assert ("build-aarch64" in jobs, "prove-gpu" in jobs) == (True, "--gpu-runner" in options)
    assert jobs["variables"]["ENVBUILD_FOLDER"]["value"] == fleet.root.name

    fleet.run("ci workflow gitlab --gpu-runner other")
    (tmp_path / ".gitlab-ci.yml").write_text((tmp_path / ".gitlab-ci.yml").read_text() + "# mine\n")
    assert fleet.error("ci workflow gitlab", code=2)["code"] == "would-overwrite"


@pytest.mark.long
def test_compose_reads_its_file(fleet, conda_tool, tmp_path):
    odd = fleet.root.rename(tmp_path / """a "b" $(c) ${D}""")
    fleet.root = odd
    file = f"{fleet.json('render compose --target lab -o', tmp_path / 'out')['folder']}/compose.yaml"
    sh(program("check-jsonschema"), "--builtin-schema", "vendor.compose-spec", file)
    compose = conda_tool("docker-compose") / "bin/docker-compose"
    service = json.loads(sh(compose, "-f", file, "config", "--format", "json"))["services"]["env"]
    assert service["volumes"][0]["source"].replace("$$", "$") == str(odd)
    assert service["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]

    fleet.run("render devcontainer --target lab")
    settings = json.loads(fleet.read(".devcontainer/devcontainer.json"))
    assert settings["runArgs"][:2] == ["--gpus", "all"]
    assert (odd / ".devcontainer" / settings["build"]["dockerfile"]).exists()
