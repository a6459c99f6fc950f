"""Packages with GPU code of their own, which link to no framework, are judged before any download."""

import pytest

from envbuild import api
from envbuild.errors import NoBuildError
from envbuild.matrix.extension_files import read_wheels, wheels_file
from envbuild.network.settings import Network
from tests.support.fatbins import library
from tests.support.index import wheel
from tests.support.machines import host
from tests.unit.test_lock_policy import Bench

RTX = {"gpu": "3090", "driver": "595.45", "os": "linux", "arch": "x86_64"}
PASCAL = RTX | {"gpu": "GTX 1080", "driver": "550.90"}


@pytest.fixture(autouse=True)
def _no_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_card_without_code_is_refused_and_the_release_that_is_named_is_not():
    with pytest.raises(NoBuildError, match=r"no machine code for the GTX 1080.* faiss-gpu==1\.7\.2 would do"):
        api.resolve("torch==2.6.0", packages=["faiss-gpu"], **PASCAL)
    assert str(api.resolve("torch==2.6.0", packages=["faiss-gpu==1.7.2"], **PASCAL).builds[0].version) == "2.6.0"


@pytest.mark.parametrize(
    ("framework", "package", "chosen"),
    [
        ("torch", "bitsandbytes", "2.16.0 13.2"),
        # It has a library for each CUDA up to 12.2, and takes none but torch's own.
        ("torch", "bitsandbytes==0.41.1", "2.7.1 11.8"),
        # Its newest release has none for CUDA 11.7, but requires a later torch, and so would not be installed.
        ("torch==2.0.1", "bitsandbytes", "2.0.1 11.7"),
        ("torch", "ctranslate2", "2.16.0 13.2"),
    ],
)
def test_the_frameworks_cuda_is_one_that_it_has_a_library_for(framework, package, chosen):
    (build,) = api.resolve(framework, packages=[package], **RTX).builds
    assert f"{build.version} {build.cuda}" == chosen


def test_a_card_that_its_maker_does_not_support_is_a_warning():
    result = api.check("torch==2.16.0", packages=["transformer-engine"], **RTX | {"gpu": "T4"})
    assert result.verdict == "ok"
    assert any("is supported from compute capability 8.0" in each.message for each in result.findings)


def test_one_that_another_package_brings_is_refused_unless_it_is_accepted(matrix, tmp_path, index, monkeypatch):
    monkeypatch.setenv("ENVBUILD_HOME", str(tmp_path / "home"))
    index.publishes_hashes = True
    bench = Bench(matrix, tmp_path, index, Network(f"{index.url}/simple"))
    for name, version in (("torch", "2.6.0"), ("numpy", "2.0"), ("faiss-gpu", "1.15.1")):
        bench.publish(name, version)
    bench.publish("paper", "1.0", requires=["faiss-gpu"])
    text, pascal = "frameworks: [torch==2.6.0]\npython: 3.12\npackages: [paper]\n", host("GTX 1080", driver="550.90")
    with pytest.raises(NoBuildError, match=r"The packages bring faiss-gpu 1\.15\.1\. .* no machine code"):
        bench.lock(text, machine=pascal)
    (environment,) = bench.lock(text + "accept: [faiss-gpu]", machine=pascal).environments
    assert "faiss-gpu" in {each.name for each in environment.wheels}


def test_refresh_reads_the_cudas_and_the_code_of_all_the_alternatives(project, index):
    index.publishes_hashes = True
    project.configure(index=f"{index.url}/simple")
    files = {
        f"bitsandbytes/libbitsandbytes_cuda{cuda}.so": library(code) for cuda, code in ((118, "6.0"), (130, "8.0"))
    }
    index.add("/simple/bitsandbytes", wheel("bitsandbytes", "9.0", files, ["torch>=2.6"]))
    project.run("matrix refresh bitsandbytes>=9")
    (row,) = read_wheels(wheels_file(project.home / "measured", "bitsandbytes"))
    assert list(map(str, (row.requires, *row.for_cudas, *row.machine_code))) == [">=2.6", "11.8", "13.0", "6.0", "8.0"]
