"""Beside conda-forge's torch, an extension comes from there before its source. The solvers are the real ones."""

import pytest

from envbuild import api
from envbuild.errors import NoBuildError
from envbuild.locking.environment import RATTLER_AND_UV
from envbuild.locking.relock import new_lock
from envbuild.locking.staleness import why_stale
from envbuild.matrix.extension_files import conda_builds_file, read_wheels
from envbuild.network.settings import Network
from envbuild.project.fit import judge_locked
from tests.support.channel import Channel
from tests.support.fatbins import library
from tests.support.machines import host
from tests.support.makers import sdist
from tests.unit.test_lock_policy import Bench

RTX = host("3090", driver="570.86", glibc="2.36")
FLAGS = {"gpu": "3090", "driver": "570.86", "os": "linux", "arch": "x86_64"}
FOR_THE_CPU = ["python_abi 3.11.*", "pytorch >=2.3.0,<2.4.0a0"]
FOR_CUDA = [*FOR_THE_CPU, "cudatoolkit >=11.8,<12"]


@pytest.fixture
def channel(index):
    made = Channel(index)
    made.add("python", "3.11.9", "0")
    made.add("python_abi", "3.11", "0")
    made.add("pip", "25.0", "0")
    made.add("cudnn", "8.9.7.29", "0")
    made.add("cudatoolkit", "11.8.0", "0")
    made.add("pytorch", "2.3.1", "cuda118_py311", ["python 3.11.*"])
    return made


@pytest.fixture
def bench(matrix, tmp_path, index, channel, monkeypatch):
    monkeypatch.setenv("ENVBUILD_HOME", str(tmp_path / "home"))
    index.publishes_hashes = True
    made = Bench(matrix, tmp_path, index, Network(f"{index.url}/simple", conda_channel=channel.url))
    made.publish("numpy", "1.26")
    index.add("/simple/torch-scatter", sdist("torch-scatter", "2.1.2"))
    return made


def lock(bench, packages):
    bench.want(f"frameworks: [torch==2.3.1]\nsources: [conda-forge]\ncuda: 11.8\npackages: [{packages}]")
    return new_lock(bench, {"default": RTX}, None, RATTLER_AND_UV)


def builds(locked):
    return {each.name: f"{each.version} {each.build}" for each in locked.environments[0].conda}


@pytest.mark.parametrize("packages", ["torch-scatter", "paper"])
def test_the_cuda_build_is_taken_whatever_else_the_channel_has(bench, channel, packages):
    channel.add("pytorch_scatter", "2.1.2", "py311_a", FOR_CUDA)
    channel.add("pytorch_scatter", "2.1.3", "py311_b", FOR_THE_CPU)
    channel.add("pytorch_scatter", "2.1.4", "cuda118_py311", ["python 3.11.*", "cudatoolkit >=11.8,<12"])
    bench.publish("paper", "1.0", requires=["torch-scatter"])
    locked = lock(bench, packages)
    (environment,) = locked.environments
    assert builds(locked)["pytorch_scatter"] == "2.1.2 py311_a"
    assert (environment.compiled, environment.requested) == ((), (packages,))
    assert not any("from source" in note for note in bench.notes if note.startswith("Warning"))
    assert why_stale(bench, locked, RTX) is None
    assert "torch-scatter" in {each.subject for each in judge_locked(bench.matrix, environment, host("H100")).findings}


@pytest.mark.parametrize("packages", ["torch-scatter<2.1.3", "torch-scatter, paper"])
def test_the_limits_on_its_release_hold(bench, channel, packages):
    for version in ("2.1.2", "2.1.3"):
        channel.add("pytorch_scatter", version, "cuda118_py311", FOR_CUDA)
    bench.publish("paper", "1.0", requires=["torch-scatter<2.1.3"])
    assert builds(lock(bench, packages))["pytorch_scatter"] == "2.1.2 cuda118_py311"


def test_what_its_recipe_forgets_comes_with_it(bench, channel):
    channel.add("mmcv", "2.2.0", "cuda118_py311", FOR_CUDA)
    channel.add("py-opencv", "4.10.0", "0")
    assert {"mmcv", "py-opencv"} <= builds(lock(bench, "mmcv")).keys()


def test_it_stands_in_for_a_wheel_of_the_other_abi(bench, channel):
    bench.publish("torchvision", "0.18.1", requires=["torch==2.3.1"])
    bench.publish("paper", "1.0", requires=["torchvision"])
    channel.add("torchvision", "0.18.1", "cuda118_py311", FOR_CUDA)
    locked = lock(bench, "paper")
    assert "torchvision" in builds(locked)
    assert "torchvision" not in {each.name for each in locked.environments[0].wheels}


def test_a_package_of_git_that_the_channel_lacks_is_refused_with_its_source(bench, channel):
    channel.add("pytorch", "2.3.1", "cuda120_py310", ["python 3.10.*"])
    channel.add("python", "3.10.9", "0")
    bench.want("frameworks: [torch==2.3.1]\npackages: [detectron2]")
    with pytest.raises(NoBuildError, match="conda-forge has no build of detectron2") as refused:
        new_lock(bench, {"default": RTX}, None, RATTLER_AND_UV)
    assert "git+https://github.com/facebookresearch/detectron2.git" in refused.value.fix


@pytest.mark.parametrize(
    ("framework", "flags", "chosen"),
    [
        ("torch", {"source": "conda-forge"}, "2.3.1 conda-forge 3.11 conda-forge"),
        ("torch==2.3.1", {}, "2.3.1 pypi 3.12 maker"),
        # Its build has only PTX for this card.
        ("torch==2.3.1", {"source": "conda-forge", "cuda": "11.8", "gpu": "H100", "allow": "jit"}, "3.11 source"),
    ],
)
def test_resolve_knows_the_builds_offline(tmp_path, monkeypatch, framework, flags, chosen):
    monkeypatch.chdir(tmp_path)
    result = api.resolve(framework, packages=["torch-scatter"], **FLAGS | flags)
    (build,), (offer,) = result.builds, result.to_json()["extensions"]
    assert f"{build.version} {build.source} {result.python} {offer['from']}".endswith(chosen)


def test_refresh_measures_a_build_for_each_torch_and_cuda(project, index, channel):
    files = {"lib/python3.11/site-packages/torch_scatter/_cuda.so": library("8.0 9.0", needed=["libc10.so"])}
    for python in ("310", "311"):
        channel.add("pytorch_scatter", "9.0", f"py{python}_a", FOR_CUDA, files)
    channel.add("pytorch_scatter", "9.0", "cpu_py311", FOR_THE_CPU)
    channel.add("pytorch_scatter", "9.1", "py311", ["pytorch <3"])
    project.configure(conda_channel=channel.url)
    project.run("matrix refresh torch-scatter --source conda-forge")
    rows = read_wheels(conda_builds_file(project.home / "measured", "torch-scatter"))
    found = [" ".join(map(str, (row.version, row.cuda, *row.python, "|", *row.machine_code))) for row in rows]
    assert found == ["9.0 11.8 3.10 3.11 | 8.0 9.0", "9.0 None 3.11 |"]
    assert all("2.3.1" in row.requires and "2.4.0" not in row.requires for row in rows)
    assert project.json("matrix refresh torch-scatter --source conda-forge")["changes"] == []
