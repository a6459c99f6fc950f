"""Wheels are locked from stand-ins for their makers' sites, with the real uv."""

import hashlib
from dataclasses import replace

import pytest

from envbuild.errors import NoBuildError, OutsideError
from envbuild.installers.files import fetched
from envbuild.locking.staleness import why_stale
from envbuild.locking.vendors import require_pages
from envbuild.network.settings import Network
from envbuild.project.fit import judge_locked
from envbuild.render.conda import render_conda
from envbuild.render.docker import install_files
from tests.support.index import Index, wheel
from tests.support.machines import host
from tests.support.makers import SITES, compiled, list_on_page, release_flash_attn, sdist
from tests.unit.test_lock_policy import Bench

RTX = host("3090", driver="570.86", glibc="2.36")
PYG = "/whl/torch-2.6.0+cu124.html"


@pytest.fixture
def site():
    served = Index()
    yield served
    served.close()


@pytest.fixture
def bench(matrix, tmp_path, index, site, monkeypatch):
    monkeypatch.setenv("ENVBUILD_HOME", str(tmp_path / "home"))
    index.publishes_hashes = True
    network = Network(f"{index.url}/simple", vendor_mirrors=dict.fromkeys(SITES, site.url))
    made = Bench(matrix, tmp_path, index, network)
    for release in ("2.4.1", "2.6.0", "2.8.0", "2.10.0"):
        made.publish("torch", release)
    for name, version in (("numpy", "1.26"), ("setuptools", "80"), ("wheel", "1"), ("ninja", "1"), ("psutil", "7")):
        made.publish(name, version)
    made.publish("packaging", "25")
    for name, version in (("flash-attn", "2.8.3"), ("torch-scatter", "2.1.2"), ("apex", "0.9")):
        index.add(f"/simple/{name}", sdist(name, version))
    return made


def lock(bench, torch, packages, old=None, machine=RTX):
    return bench.lock(f"frameworks: ['{torch}']\npackages: [{packages}]", old, machine)


def entry(locked, name):
    return next(each for each in locked.environments[0].wheels if each.name == name)


def warnings(bench):
    return " ".join(note for note in bench.notes if note.startswith("Warning: ") and "upload dates" not in note)


def test_flash_attn_steers_torch_and_is_locked_by_its_address_and_hash(bench, site):
    right = release_flash_attn(site, "2.8.3", "cu12torch2.8cxx11abiTRUE", "cxx11", glibc="2.32")
    release_flash_attn(site, "2.8.3", "cu12torch2.8cxx11abiFALSE", "pre-cxx11")
    release_flash_attn(site, "2.8.3", "cu12torch2.7cxx11abiTRUE", "cxx11")
    release_flash_attn(site, "2.8.3", "cu12torch2.8cxx11abiTRUE", "cxx11", python="311")
    locked = lock(bench, "torch", "flash-attn==2.8.3")
    (environment,), found = locked.environments, entry(locked, "flash-attn")
    assert (str(environment.builds[0]), str(environment.glibc)) == ("torch 2.8.0 (CUDA 12.8, pypi)", "2.34")
    assert (found.version, found.page, found.layer) == ("2.8.3", None, "packages")
    assert found.url == "https://github.com" + right.replace("+", "%2B")
    assert found.sha256 == hashlib.sha256(site.files[right]).hexdigest()
    assert not environment.compiled
    assert not any(".tar.gz" in path for path in bench.index.requests)
    assert any("To have it compiled from source, pin the release of torch" in note for note in bench.notes)
    assert why_stale(bench, locked, RTX) is None
    assert "compute capability 8.0" in judge_locked(bench.matrix, environment, host("T4")).objections[0].message


def test_a_mirror_serves_a_wheel_that_has_no_page(bench, site, tmp_path, monkeypatch):
    path = release_flash_attn(site, "2.7.4.post1", "cu12torch2.6cxx11abiFALSE", "pre-cxx11")
    site.login = "me:S3cret"
    bench.network = replace(bench.network, vendor_mirrors=dict.fromkeys(SITES, site.url))
    locked = lock(bench, "torch==2.6.0", "flash-attn")
    monkeypatch.setenv("ENVBUILD_HOME", str(tmp_path / "elsewhere"))
    assert fetched(entry(locked, "flash-attn"), bench.network, bench).read_bytes() == site.files[path]
    environment, line = locked.environments[0], f"flash-attn @ {site.url.replace('me:S3cret@', '')}/Dao-AILab/"
    assert line in install_files(environment, bench.network, {})["packages.txt"]
    assert line in "".join(map(str, render_conda("demo", environment, {}, bench.network).values()))


def test_mmcv_and_torch_scatter_come_from_the_pages_for_this_torch_and_cuda(bench, site):
    for page, label in (("cu121/torch2.4", "pt24cu121"), ("cu118/torch2.4", "pt24cu118")):
        options = {"abi": "pre-cxx11", "cuda": int(label[-3:-1])}
        mmcv = [compiled("mmcv", v, python=p, **options) for v in ("2.1.0", "2.2.0") for p in ("311", "312")]
        list_on_page(site, f"/mmcv/dist/{page}/index.html", *mmcv)
        scatter = [compiled("torch-scatter", f"2.1.2+{label}", python=p, **options) for p in ("311", "312")]
        list_on_page(site, f"/whl/torch-2.4.0+{label[-5:]}.html", *scatter)
    locked = lock(bench, "torch", "mmcv, torch-scatter")
    mmcv, scatter = entry(locked, "mmcv"), entry(locked, "torch-scatter")
    assert str(locked.environments[0].builds[0]) == "torch 2.4.1 (CUDA 12.1, pypi)"
    assert mmcv.page == "https://download.openmmlab.com/mmcv/dist/cu121/torch2.4/index.html"
    assert mmcv.file == "mmcv-2.2.0-cp312-cp312-linux_x86_64.whl"
    assert mmcv.sha256 == hashlib.sha256(site.files[f"/mmcv/dist/cu121/torch2.4/index/{mmcv.file}"]).hexdigest()
    assert (scatter.version, scatter.page) == ("2.1.2+pt24cu121", "https://data.pyg.org/whl/torch-2.4.0+cu121.html")
    assert "cp312" in scatter.file
    assert not warnings(bench)
    assert why_stale(bench, locked, RTX) is None


def test_a_wheel_whose_name_lies_about_its_abi_is_passed_over(bench, site):
    release_flash_attn(site, "2.7.4.post1", "cu12torch2.4cxx11abiFALSE", "cxx11")
    release_flash_attn(site, "2.7.3", "cu12torch2.4cxx11abiFALSE", "pre-cxx11")
    assert entry(lock(bench, "torch==2.4.1", "flash-attn"), "flash-attn").version == "2.7.3"
    assert "flash-attn 2.7.4.post1 has the cxx11 C++ ABI, and this build the other" in warnings(bench)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"abi": "cxx11"}, "has the cxx11 C++ ABI"),
        ({"cuda": 11}, "is built for CUDA 11"),
        ({"cuda": None}, "has no GPU code"),
        ({"machine": "7.5"}, "no machine code for the RTX 3090"),
        ({"glibc": "2.38"}, "needs glibc 2.38"),
        ({"python": "311"}, "lists no torch-scatter 2.1.2 for Python 3.12"),
        (None, "cannot be read"),
    ],
)
def test_the_source_takes_the_place_of_a_wheel_that_does_not_fit_and_that_is_said(bench, site, options, cause):
    name, content = compiled("torch-scatter", "2.1.2+pt26cu124", **{"abi": "pre-cxx11", **(options or {})})
    list_on_page(site, PYG, (name, content if options else b"<html>Sign in</html>"))
    assert entry(lock(bench, "torch==2.6.0", "torch-scatter"), "torch-scatter").file.endswith(".tar.gz")
    assert cause in warnings(bench)
    assert warnings(bench).count("It is compiled from source instead.") == 1


def test_glibc_is_raised_for_a_wheel_whose_tag_names_none(bench, site):
    list_on_page(site, PYG, compiled("torch-scatter", "2.1.2+pt26cu124", "pre-cxx11", glibc="2.32"))
    (environment,) = lock(bench, "torch==2.6.0", "torch-scatter").environments
    assert (str(environment.glibc), environment.compiled) == ("2.36", ())


def test_a_site_that_is_down_leads_to_the_source_with_a_warning(bench, site):
    site.close()
    assert entry(lock(bench, "torch==2.6.0", "torch-scatter"), "torch-scatter").file.endswith(".tar.gz")
    assert "cannot be reached" in warnings(bench)
    assert "compiled from source instead. For the wheel, name a mirror of https://data.pyg.org" in warnings(bench)
    with pytest.raises(OutsideError, match="cannot be reached") as refused:
        lock(bench, "torch==2.6.0", "pyg-lib")
    assert "git+https://github.com/pyg-team/pyg-lib.git" in refused.value.fix


def test_the_source_of_an_absent_wheel_is_of_its_release_where_the_newest_lacks_the_card(bench):
    for release in ("1.6.1", "1.7.0"):
        bench.index.add("/simple/causal-conv1d", sdist("causal-conv1d", release))
    locked = lock(bench, "torch==2.8.0", "causal-conv1d", machine=host("V100", driver="570.86"))
    assert entry(locked, "causal-conv1d").file.endswith("1.6.1.tar.gz")


def test_a_locked_wheel_stays_while_its_site_is_down(bench, site, tmp_path, monkeypatch):
    list_on_page(site, PYG, compiled("torch-scatter", "2.1.2+pt26cu124", "pre-cxx11"))
    first = lock(bench, "torch==2.6.0", "torch-scatter")
    site.close()
    second = lock(bench, "torch==2.6.0", "torch-scatter, psutil", first)
    assert entry(second, "torch-scatter") == entry(first, "torch-scatter")
    require_pages(bench, first.environments[0].pages, RTX)
    monkeypatch.setenv("ENVBUILD_HOME", str(tmp_path / "elsewhere"))
    with pytest.raises(OutsideError) as refused:
        require_pages(bench, first.environments[0].pages, RTX)
    assert "envbuild lock --upgrade" in refused.value.fix


def test_a_torch_without_a_wheel_has_it_compiled_and_asks_no_site(bench, site):
    assert entry(lock(bench, "torch==2.10.0", "flash-attn"), "flash-attn").file.endswith(".tar.gz")
    assert "no prebuilt wheel that is known to fit this torch" in warnings(bench)
    assert site.requests == []


def test_another_package_brings_it_and_limits_its_release(bench, site):
    bench.index.add("/simple/flash-attn", sdist("flash-attn", "2.7.4.post1"))
    bench.publish("paper", "1.0", requires=["flash-attn<2.8"])
    release_flash_attn(site, "2.7.4.post1", "cu12torch2.6cxx11abiFALSE", "pre-cxx11")
    locked = lock(bench, "torch", "paper")
    assert (entry(locked, "torch").version, entry(locked, "flash-attn").file[-4:]) == ("2.6.0", ".whl")


@pytest.mark.parametrize("packages", ["paper", "paper, flash-attn"])
def test_a_package_that_needs_a_later_torch_outweighs_a_prebuilt_wheel(bench, packages):
    bench.publish("paper", "1.0", requires=["flash-attn", "torch==2.10.0"])
    locked = lock(bench, "torch", packages)
    assert (entry(locked, "torch").version, entry(locked, "flash-attn").file[-7:]) == ("2.10.0", ".tar.gz")


@pytest.mark.parametrize(
    ("needed", "card", "cause"), [("flash-attn", "T4", "compute capability 8.0"), ("apex", "3090", "unrelated package")]
)
def test_what_another_package_brings_is_refused_too(bench, needed, card, cause):
    bench.publish("paper", "1.0", requires=[needed])
    with pytest.raises(NoBuildError, match=cause):
        lock(bench, "torch==2.6.0", "paper", machine=host(card, driver="570.86"))


def test_xformers_comes_from_pytorchs_index_where_pypis_wheel_has_the_other_abi(bench, site):
    site.add("/whl/cu126/torch", wheel("torch", "2.6.0+cu126"))
    site.add("/whl/cu126/xformers", compiled("xformers", "0.0.29.post3", "cxx11"))
    locked = bench.lock("frameworks: [torch==2.6.0]\ncuda: 12.6\npackages: [xformers]", machine=RTX)
    assert entry(locked, "xformers").page == "https://download.pytorch.org/whl/cu126/xformers/"
    assert why_stale(bench, locked, RTX) is None
