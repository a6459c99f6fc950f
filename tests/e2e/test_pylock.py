"""`render pylock`, installed by the real uv."""

import shutil
import subprocess
import sys

import pytest
from packaging.pylock import Pylock
from uv import find_uv_bin

from envbuild.toml import tomllib
from tests.support.index import Index, source_package, wheel
from tests.support.tools import sh

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in index has Linux builds")

PYTHON = "{}.{}".format(*sys.version_info)
FILE = "envbuild-pylock/pylock.toml"
INSTALLED = "import importlib.metadata as m; print(*sorted(f'{d.name}=={d.version}' for d in m.distributions()))"


@pytest.fixture
def private():
    served = Index()
    served.login = "bob:S3cret"
    served.add("/simple/inhouse", wheel("inhouse", "1.0"))
    yield served
    served.close()


def test_uv_installs_the_locked_wheels_and_no_secret_is_written(project, vendor, private, tmp_path):
    project.env["PIP_EXTRA_INDEX_URL"] = f"{private.url}/simple"
    vendor.add("/files", direct := wheel("direct", "1.0"))
    name, content = wheel("local", "1.0")
    (project.root / name).write_bytes(content)
    project.write(
        f"frameworks: [torch==2.9.1]\nsources: [vendor]\npython: '{PYTHON}'\nenv: {{TOKEN: S3cret}}\napt: [git]\n"
        f"packages: [inhouse, ./{name}, 'direct @ {vendor.url}/files/{direct[0]}']\n"
    )
    done = project.run("render pylock --gpu 3090 --driver 560.35")
    assert "It cannot carry:\n  apt packages: git\n  variables: TOKEN\n" in done.stdout
    assert "left out of the address of inhouse." in done.stderr
    assert "S3cret" not in project.read(FILE) + done.stdout + done.stderr
    locked = project.locked("wheels")
    written = Pylock.from_dict(tomllib.loads(project.read(FILE)))
    assert {each.name: each.wheels[0].hashes["sha256"] for each in written.packages} == {
        name: each["sha256"] for name, each in locked.items()
    }

    moved = shutil.copytree(project.root, tmp_path / "clone")
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login bob password S3cret\n")
    env = project.env | {"NETRC": str(tmp_path / "netrc"), "UV_CACHE_DIR": str(tmp_path / "uv")}
    python = tmp_path / "venv/bin/python"
    sh(find_uv_bin(), "venv", "--python", sys.executable, tmp_path / "venv", env=env)
    sync = [find_uv_bin(), "pip", "sync", "--python", python, moved / FILE]
    sh(*sync, env=env)
    assert sh(python, "-I", "-c", INSTALLED).split() == sorted(f"{name}=={w['version']}" for name, w in locked.items())
    assert sh(python, "-I", "-c", "import direct, inhouse, local, torch; print(torch.__version__)") == "2.9.1+cu126\n"

    private.add("/simple/inhouse", wheel("inhouse", "1.0", files={"inhouse.py": "swapped = True\n"}))
    again = [*sync, "--no-cache", "--reinstall-package", "inhouse"]
    assert "Hash mismatch" in subprocess.run(again, env=env, capture_output=True, encoding="utf-8").stderr


@pytest.mark.long
def test_conda_packages_and_sources_are_named_and_a_missing_file_is_an_error(project, vendor):
    source_package(project.root / "mine", "mine")
    project.write("frameworks: [torch==2.9.1]\nsources: [vendor]\nconda: [jq]\npackages: [-e ./mine]\n")
    result = project.json("render pylock --cpu")
    kinds = {each["name"]: each["kind"] for each in result["left_out"]}
    assert (kinds["jq"], kinds["mine"], "openssl" in kinds) == ("conda", "source", False)
    text = project.read(FILE)
    assert "conda packages: jq" in text
    assert "built from source: mine (-e ./mine)" in text
    assert "mine" not in {each["name"] for each in tomllib.loads(text)["packages"]}

    vendor.files.clear()
    assert "No index lists torch-2.9.1+cpu" in project.error("render pylock --locked", code=3)["message"]
    assert project.read(FILE) == text
