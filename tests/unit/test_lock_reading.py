"""`lock` reads the wheels that the matrices do not know, and says when a package is far behind."""

import io
import os
import zipfile
from dataclasses import replace
from datetime import date

import pytest
from packaging.version import Version

from envbuild.compat.tie_rules import judge_ties
from envbuild.compat.ties import Tie
from envbuild.errors import NoBuildError
from envbuild.inventory.types import Inventory
from envbuild.locking.behind import is_far_behind
from envbuild.locking.learning import latest_release
from envbuild.locking.readings import Reading
from tests.support.fatbins import library
from tests.support.index import wheel
from tests.support.machines import host
from tests.support.tools import shared_library
from tests.unit.test_lock_policy import TORCH, bench, versions  # noqa: F401

GPU = host("3090", driver="595.45", glibc="2.36")
NATIVE = "py3-none-manylinux_2_17_x86_64"
FROM_PYPI = "sources: [pypi]\nframeworks: ['torch{}']\npackages: [{}]\n"
ON_CUDA_12 = ["libtorch_cuda.so", "libcudart.so.12"]


@pytest.fixture
def shop(bench):  # noqa: F811
    """PyPI's torch 2.6.0 has the old C++ ABI; 2.10.0 is for CUDA 12, and 2.11.0 for CUDA 13."""
    bench.index.takes_ranges = True
    for release in ("2.6.0", "2.10.0", "2.11.0"):
        bench.publish("torch", release)
    return bench


def publish(shop, needed, machine="8.0", name="ext", more=None, **options):
    files = {"ext/_C.abi3.so": library(machine, needed=needed), **(more or {})}
    shop.publish(name, "1.0", files=files, tag=NATIVE, **options)


def lock(shop, packages="ext", releases="<=2.11.0", more="", old=None):
    return shop.lock(FROM_PYPI.format(releases, packages) + more, old, GPU)


def warnings(shop):
    return [note for note in shop.notes if note.startswith("Warning") and "upload dates" not in note]


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_the_framework_steps_down_to_the_wheels_cuda(shop, takes_ranges):
    shop.index.takes_ranges = takes_ranges
    publish(shop, ON_CUDA_12)
    assert versions(lock(shop))["torch"] == "2.10.0"
    (note,) = (each for each in shop.notes if "instead" in each)
    assert note.startswith("ext 1.0 is built for CUDA 12, and needs a torch for CUDA 12. Taking torch 2.10.0 ")
    shop.index.served.clear()
    shop.network = replace(shop.network, offline=True)
    assert versions(lock(shop))["torch"] == "2.10.0"
    assert shop.index.served == []


def test_a_wheel_that_no_build_mends_is_refused_until_it_is_accepted(shop):
    publish(shop, ON_CUDA_12)
    with pytest.raises(NoBuildError, match="needs a torch for CUDA 12") as caught:
        lock(shop, releases="==2.11.0")
    assert "envbuild up torch==2.10.0 --source pypi" in caught.value.fix
    assert versions(lock(shop, more="accept: [ext]"))["torch"] == "2.11.0"


@pytest.mark.parametrize("way", ["carries", "pulls", "picks"])
def test_a_package_with_its_own_cuda_moves_nothing(shop, way):
    shop.publish("nvidia-cuda-runtime-cu12", "12.8.90")
    more = {
        "carries": {"ext/libcudart.so.12": library()},
        "picks": {"ext/cu13/_C.abi3.so": library("8.0", needed=["libcudart.so.13"])},
    }
    publish(shop, ["libcudart.so.12"], more=more.get(way), requires=["nvidia-cuda-runtime-cu12"] * (way == "pulls"))
    assert versions(lock(shop))["torch"] == "2.11.0"
    assert warnings(shop) == []


@pytest.mark.parametrize("name", ["ext", "ext-cu13"])
def test_what_no_framework_mends_is_a_warning(shop, name):
    publish(shop, ["libcudart.so.13"], machine="9.0", name=name)
    assert versions(lock(shop, name))["torch"] == "2.11.0"
    assert ["no machine code for the RTX 3090" in each for each in warnings(shop)] == [True]


def test_the_files_overrule_a_name_that_lies_about_the_abi(shop, tmp_path):
    source = "void _ZN3c104failERKSs(); void call() { _ZN3c104failERKSs(); }"
    files = {"ext/_C.so": shared_library(tmp_path / "_C.so", source, needs="libc10.so").read_bytes()}
    name, content = wheel("ext", "1.0+cxx11abitrue.cu12", files, tag=NATIVE)
    (shop.root / name).write_bytes(content)
    with pytest.raises(NoBuildError, match="whatever its name says, has the pre-cxx11 C"):
        lock(shop, f"./{name}", "==2.10.0")
    assert versions(lock(shop, f"./{name}"))["torch"] == "2.6.0"


@pytest.fixture
def compiled(shop, tmp_path):
    """Publishes a wheel that takes one symbol from torch, by default of its C++ interface."""

    def publish(built, symbol="_ZN3c104failERKNSt7__cxx1112basic_stringE", **options):
        source = f"void {symbol}(); void call() {{ {symbol}(); }}"
        files = {"ext/_C.so": shared_library(tmp_path / "_C.so", source, needs="libc10.so").read_bytes()}
        shop.publish("ext", "1.0", files=files, tag=NATIVE, built=built, **options)

    return publish


def test_a_wheel_gets_the_release_of_its_day_and_a_new_lock_keeps_that(shop, compiled):
    compiled((2026, 2, 1))
    old = lock(shop)
    assert versions(old)["torch"] == "2.10.0"
    assert any(each.startswith("ext 1.0 was compiled when torch 2.10 was the newest") for each in shop.notes)
    assert versions(lock(shop, "ext, demo", old=old))["torch"] == "2.10.0"
    assert warnings(shop) == []


def test_a_pin_or_another_package_overrules_the_date_with_a_warning(shop, compiled):
    compiled((2026, 2, 1))
    shop.publish("demo", "2.0", requires=["torch>=2.11"])
    for packages, releases in (("ext", "==2.11.0"), ("ext, demo==2.0", "<=2.11.0")):
        shop.notes.clear()
        assert versions(lock(shop, packages, releases))["torch"] == "2.11.0"
        assert [each.endswith("it may not load, or crash.") for each in warnings(shop)] == [True]


def test_a_refusal_leads_to_the_release_of_the_wheels_day(shop, compiled):
    compiled((2024, 4, 11), "_ZN3c104failERKSs", requires=["torch>=2.3"])
    with pytest.raises(NoBuildError, match="has the pre-cxx11 C") as caught:
        lock(shop, releases="==2.11.0")
    assert "envbuild up torch==2.3.1 --source pypi" in caught.value.fix


def test_a_small_library_speaks_for_a_large_one_whose_names_are_out_of_reach(shop):
    publish(shop, ON_CUDA_12, more={"ext/libkernels.so": library() + os.urandom(1 << 20)})
    assert versions(lock(shop))["torch"] == "2.10.0"


def test_the_stable_interface_has_no_day(shop, compiled):
    compiled((2026, 2, 1), "aoti_torch_abi_version")
    assert versions(lock(shop))["torch"] == "2.11.0"
    assert warnings(shop) == []


def test_no_abi_is_held_against_a_framework_whose_own_is_not_known(matrix):
    tie = Tie("tensorflow-addons", "tensorflow-addons 0.23.0", framework="tensorflow", abi="cxx11")
    build = next(each for each in matrix.frameworks["tensorflow"].builds if each.platform == "linux-64")
    assert judge_ties(matrix, [tie], build, GPU, None) == []


@pytest.mark.parametrize(
    ("built", "allows", "latest"),
    [
        # As in torchtext 0.18.0, autoawq-kernels 0.0.9, fbgemm-gpu 1.3.0 and torchvision 0.23.0.
        ("2024-04-11", ">=2.3.0", "2.3"),
        ("2024-11-16", ">=2.5.1", "2.5"),
        ("2025-08-20", "", "2.8"),
        ("2025-08-03", "", "2.8"),
        ("2025-08-20", "<2.7", "2.6"),
        ("1980-01-01", "", None),
        ("2022-11-09", ">=2.6", None),
    ],
)
def test_the_release_of_a_wheels_day(matrix, built, allows, latest):
    reading = Reading(Inventory(), allows={"torch": allows}, built=date.fromisoformat(built))
    assert latest_release(matrix.frameworks["torch"], reading) == (latest and Version(latest))


def test_a_plain_wheel_is_not_downloaded_and_is_looked_at_once(shop):
    name, content = wheel(
        "plain", "1.0", {"plain/_C.so": library(needed=["libm.so.6"]) + os.urandom(8 << 20)}, tag=NATIVE
    )
    assert zipfile.ZipFile(io.BytesIO(content)).getinfo("plain/_C.so").compress_size > 8 << 20
    shop.index.add("/simple/plain", (name, content))
    lock(shop, "plain==1.0")
    assert shop.index.sent < 2 << 20
    shop.index.sent = 0
    lock(shop, "plain==1.0")
    # That leaves what the solver reads.
    assert shop.index.sent < 1 << 18


def test_a_preferred_cuda_gives_way_to_the_packages_and_to_the_lock(shop):
    shop.publish("tool-cu12", "1.0")
    shop.publish("demo", "2.0", requires=["torch>=2.11"])
    assert versions(lock(shop, "tool-cu12"))["torch"] == "2.10.0"
    old = lock(shop, "tool-cu12, demo==2.0")
    assert versions(old)["torch"] == "2.11.0"
    assert versions(lock(shop, "tool-cu12", old=old))["torch"] == "2.11.0"


@pytest.mark.parametrize(
    ("newest", "cause"),
    [
        ({"requires": ["torch>=2.10"]}, "That requires torch>=2.10, and the lock has 2.9.1."),
        ({"tag": "cp313-cp313-manylinux_2_17_x86_64"}, "That has no wheel for Python 3.12; --python chooses another."),
        ({"tag": "py3-none-manylinux_2_39_x86_64"}, "That needs glibc 2.39, and the lock is for 2.28."),
        ({"tag": "py3-none-win_amd64"}, "That has no wheel for linux-64."),
        ({"requires": ["numpy<2"]}, "The requirements of the framework or of the other packages hold it back."),
    ],
)
def test_a_release_far_behind_is_named_with_the_cause(shop, newest, cause):
    shop.publish("demo", "4.0", **newest)
    shop.lock(TORCH + "packages: [demo]")
    assert warnings(shop) == [f"Warning: demo is locked at 1.0, far behind its newest release, 4.0. {cause}"]


def test_nothing_is_said_of_a_release_that_was_asked_for_or_kept(shop):
    old = shop.lock(TORCH + "packages: [demo]")
    shop.publish("demo", "4.0")
    shop.lock(TORCH + "packages: [demo, numpy]", old)
    shop.lock(TORCH + "packages: [demo<4]")
    assert warnings(shop) == []


@pytest.mark.parametrize(
    ("locked", "newest", "is_far"),
    [("0.2.5", "0.35.0", True), ("1.26", "2.0", True), ("2.1", "2.3.9", False), ("0.0.30", "0.0.35", True)],
)
def test_what_is_far_behind(locked, newest, is_far):
    assert is_far_behind(Version(locked), Version(newest)) == is_far
