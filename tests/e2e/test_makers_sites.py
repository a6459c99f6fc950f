"""Wheels from stand-ins for their makers' sites are installed from the lock, through the mirror."""

import shutil
import sys

import pytest

from tests.support.fatbins import library
from tests.support.index import wheel
from tests.support.makers import SITES, list_on_page

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in index has Linux builds")

MACHINE = "--gpu 3090 --driver 570.86"
RELEASE = "/Dao-AILab/causal-conv1d/releases/download/v1.6.1/"


def kernels(name, version):
    module = name.replace("-", "_")
    files = {f"{module}/__init__.py": "", f"{module}/kernels.so": library("8.6", needed=["libtorch_cuda.so"])}
    return wheel(name, version, files, ["torch"], "cp312-cp312-linux_x86_64")


@pytest.mark.long
def test_a_renamed_wheel_and_one_from_a_page_are_installed_as_locked(project, vendor):
    vendor.login = "me:S3cret"
    project.configure(vendor_mirrors=dict.fromkeys(SITES, vendor.url))
    name, content = kernels("causal-conv1d", "1.6.1")
    vendor.files[RELEASE + name.replace("1.6.1", "1.6.1+cu12torch2.9cxx11abiTRUE")] = content
    list_on_page(vendor, "/whl/torch-2.9.0+cu126.html", kernels("torch-sparse", "0.6.18+pt29cu126"))
    project.run(f"lock torch==2.9.1 --cuda 12.6 --with causal-conv1d --with torch-sparse {MACHINE}")
    locked = project.read("envbuild.lock")
    assert "https://github.com/Dao-AILab/" in locked
    assert "127.0.0.1" not in locked

    for name in ("causal-conv1d", "torch-sparse"):
        (copy,) = (project.home / "cache" / "files").glob(f"**/{project.locked('wheels')[name]['sha256']}")
        shutil.rmtree(copy)
    project.run(f"up --locked --no-smoke --backend conda {MACHINE}")
    assert project.read("envbuild.lock") == locked
    assert project.json(f"check {MACHINE}")["verdict"] == "ok"
    shown = project.run("run python -m pip freeze").stdout
    assert "causal" in shown
    assert "0.6.18+pt29cu126" in shown
    assert "S3cret" not in shown
