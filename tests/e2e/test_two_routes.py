"""An image that is assembled on this machine and one that is built from the Dockerfile share a tag, so must agree."""

import json
import sys

import pytest

from envbuild.project.labels import LAYERS, LAYERS_DIGEST
from tests.support.index import source_package, wheel
from tests.support.tools import sh

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a Linux engine on this machine")

DESCRIBE = """
import hashlib, json, os, pathlib, pwd, ssl, stat
import demo, late

def entry(path):
    seen = path.lstat()
    content = None
    if path.is_symlink():
        content = os.readlink(path)
    elif path.is_file():
        content = hashlib.sha256(path.read_bytes()).hexdigest()
    return stat.filemode(seen.st_mode), seen.st_uid, seen.st_gid, content

roots = map(pathlib.Path, ("/opt/env", "/opt/envbuild", "/home/user", "/workspace", "/usr/local/bin", "/etc/profile.d"))
paths = [path for root in roots for path in (root, *root.rglob("*")) if "__pycache__" not in path.parts]
authorities = [
    ssl.create_default_context(cafile=file).cert_store_stats()["x509_ca"]
    for file in (None, "/etc/ssl/certs/ca-certificates.crt")
]
print(json.dumps({
    "files": {str(path): entry(path) for path in paths},
    "user": list(pwd.getpwuid(os.getuid())),
    "variables": {name: value for name, value in os.environ.items() if name != "HOSTNAME"},
    "authorities": authorities,
    "system packages": entry(pathlib.Path("/var/lib/dpkg/status")),
    "its build saw": late.SEEN,
}))
"""

# It records what the steps before its own have left.
LATE = """
import os, pathlib, sys, torch, demo
hook = any(pathlib.Path(sys.base_prefix).glob("lib/python*/site-packages/envbuild.pth"))
pathlib.Path("late.py").write_text(f"SEEN = {[torch.__version__, hook, os.environ['GREETING']]}")
"""
SEEN = ["2.9.1+cpu", True, "hello there"]


@pytest.fixture
def up(project, vendor, tmp_path):
    """The command for a project with every step of the install plan: a wheel with a script, and a source package."""
    files = {
        "demo.py": "def main(): pass",
        "demo-1.0.dist-info/entry_points.txt": "[console_scripts]\ndemo = demo:main",
    }
    vendor.add("/simple/demo", wheel("demo", "1.0", files))
    project.env["PIP_EXTRA_INDEX_URL"] = f"{vendor.url}/simple"
    source = source_package(
        project.root / "late", "late", before=f"if 'bdist_wheel' in __import__('sys').argv: exec({LATE!r})"
    )
    project.write(f"frameworks: [torch==2.9.1]\npackages: [demo, ./{source.name}]\nenv: {{GREETING: hello there}}\n")
    return "up --cpu --source vendor --no-smoke"


def test_a_conda_environment_builds_its_source_packages_last(project, up):
    project.run(f"{up} --backend conda")
    assert project.python("import late; print(late.SEEN)") == str(SEEN)


@pytest.mark.long
def test_both_routes_give_the_same_environment(project, up, base_image, buildkit, engine):
    project.env |= buildkit
    project.write(project.read("envbuild.yaml") + "image: {cmd: python -V, copy: [late], labels: {team: vision}}\n")
    up = up.replace("up", "build").removesuffix(" --no-smoke")

    def build(*flags):
        done = project.run(f"{up} --json --base-image {base_image}", *flags)
        image = json.loads(done.stdout)["image"]
        inside = json.loads(sh("docker", "run", "--rm", image, "python", "-c", DESCRIBE))
        config = engine.images.get(image).attrs["Config"]
        project.run("down")
        return image, "Building with BuildKit" in done.stderr, inside, config

    tag, used_builder, assembled, assembled_config = build()
    assert not used_builder
    same_tag, used_builder, built, built_config = build("--builder", "default", "--network", "host")
    assert (same_tag, used_builder) == (tag, True)

    ours, theirs = assembled.pop("files"), built.pop("files")
    different = {
        path: (ours.get(path), theirs.get(path)) for path in ours | theirs if ours.get(path) != theirs.get(path)
    }
    assert different == {}
    assert {"/opt/env/bin/demo", "/opt/envbuild/envbuild.lock"} <= ours.keys()
    assert assembled == built
    assert (assembled["its build saw"], min(assembled["authorities"]) > 100) == (SEEN, True)

    for key in ("User", "Entrypoint", "Cmd", "WorkingDir"):
        assert assembled_config[key] == built_config[key]
    assert sorted(assembled_config["Env"]) == sorted(built_config["Env"])
    labels = assembled_config["Labels"]
    assert built_config["Labels"].items() <= labels.items()
    # These are read from the finished prefix, and a Dockerfile's labels are set beforehand.
    assert labels.keys() - built_config["Labels"].keys() <= {
        LAYERS,
        LAYERS_DIGEST,
        "envbuild.readings",
        "envbuild.inventory",
    }
