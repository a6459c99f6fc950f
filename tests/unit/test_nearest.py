"""`--nearest`, with the real uv on a loopback index whose wheels are empty but for their requirements."""

from dataclasses import replace

import pytest
from packaging.version import Version

from envbuild.compat.advice import Invocation
from envbuild.compat.nearest import landings
from envbuild.compat.request import Wanted
from envbuild.errors import InputError, NoBuildError, OutsideError
from envbuild.locking.nearest.moves import request_moves
from envbuild.locking.nearest.offer import offering_nearest
from envbuild.locking.nearest.search import lock_nearest
from envbuild.locking.solvers import Solvers
from envbuild.locking.uv import Uv
from envbuild.project.pins import Pin
from envbuild.project.spec import Spec
from envbuild.shipped.smoke.types import Check, Report
from envbuild.steps.programs import fix_for_programs
from tests.support.machines import host
from tests.support.sources import cuda_package, write_tree
from tests.unit.test_lock_policy import bench, only_python, versions  # noqa: F401

RTX_4090, RTX_5090 = (host(card, driver="580.65", glibc="2.36") for card in ("4090", "5090"))
PYPI = "sources: [pypi]\n"


@pytest.fixture
def shop(bench):  # noqa: F811
    """Of these releases on PyPI, 2.8.0 is the first for an RTX 5090, and 2.1.0 the first for CUDA 12."""
    for torch, vision in (("1.13.1", "0.14.1"), ("2.1.0", "0.16.0"), ("2.8.0", "0.23.0"), ("2.9.1", "0.24.1")):
        bench.publish("torch", torch)
        bench.publish("torchvision", vision, requires=[f"torch=={torch}"])
    bench.publish("demo", "2.0")
    bench.publish("numpy", "1.26.4")
    return bench


def nearest(shop, text, machine=RTX_5090):
    shop.want(text)
    return lock_nearest(shop, {"default": machine}, None, Solvers(only_python, Uv()))


def moves(found):
    return list(map(str, found.moved))


def test_torchvision_and_python_move_with_torch_and_the_rest_stays(shop):
    text = "frameworks: [torch==1.13.1]  # as in the paper\npython: '3.8'\npackages: [torchvision==0.14.1, demo==1.0]\n"
    found = nearest(shop, PYPI + text)
    assert moves(found) == [
        "torch==1.13.1 -> torch==2.8.0",
        "python: 3.8 -> 3.9",
        "torchvision==0.14.1 -> torchvision==0.23.0",
    ]
    assert "no machine code for the RTX 5090" in found.moved[0].reason
    assert versions(found.lock).items() >= {"torch": "2.8.0", "torchvision": "0.23.0", "demo": "1.0"}.items()
    assert "# as in the paper" in found.project.text
    assert (shop.root / "envbuild.yaml").read_text() == PYPI + text
    assert versions(shop.lock(found.project.text, machine=RTX_5090)) == versions(found.lock)


def test_nothing_moves_where_the_pins_run(shop):
    text = PYPI + "frameworks: [torch==1.13.1]\npackages: [torchvision==0.14.1]\n"
    found = nearest(shop, text, RTX_4090)
    assert (found.moved, found.project.text) == ((), text)


def test_a_pin_that_cannot_stay_takes_the_closest_version_with_a_solution(shop):
    for version, needs in (("1.0", "torch<2"), ("1.1", "torch<2.5"), ("1.2", "torch"), ("3.0", "torch")):
        shop.publish("trainer", version, requires=[needs])
    found = nearest(shop, PYPI + "frameworks: [torch==1.13.1]\npython: '3.10'\npackages: [trainer==1.0, demo==1.0]")
    assert moves(found)[1:] == ["trainer==1.0 -> trainer==1.2"]
    assert "needs torch<2" in found.moved[1].reason


def test_a_pin_never_moves_to_a_pre_release(shop):
    needs = {"1.0": "torch<2", "1.1": "torch<2", "1.2": "torch<2", "1.3rc1": "torch", "1.3": "torch<2", "3.0": "torch"}
    for version, torch in needs.items():
        shop.publish("trainer", version, requires=[torch])
    found = nearest(shop, PYPI + "frameworks: [torch==1.13.1]\npython: '3.10'\npackages: [trainer==1.0]")
    assert moves(found)[1:] == ["trainer==1.0 -> trainer==3.0"]


def test_a_pin_with_no_wheel_for_the_new_python_moves_to_the_first_that_has_one(shop):
    for version, python in (("1.0", "cp38"), ("1.1", "cp39"), ("2.0", "cp39")):
        shop.publish("native", version, tag=f"{python}-{python}-manylinux_2_17_x86_64")
    found = nearest(shop, PYPI + "frameworks: [torch==1.13.1]\npython: '3.8'\npackages: [native==1.0]")
    assert (moves(found)[-1], found.moved[-1].reason) == (
        "native==1.0 -> native==1.1",
        "It has no wheel for Python 3.9.",
    )


def test_a_pin_inside_a_local_package_is_overridden(shop):
    (shop.root / "own").mkdir()
    (shop.root / "own" / "pyproject.toml").write_text(
        '[project]\nname = "own"\nversion = "1"\ndependencies = ["torch==1.13.1", "torchvision==0.14.1"]\n'
    )
    for name in ("setuptools", "wheel", "pip", "packaging"):
        shop.publish(name, "75.0")
    found = nearest(shop, PYPI + "frameworks: [torch<=2.9.1]\npython: '3.10'\npackages: [./own]")
    assert {"overrides: torch==2.8.0", "overrides: torchvision==0.23.0"} <= set(moves(found))


def test_a_toolchain_takes_the_closest_build_with_an_nvcc(shop):
    text = PYPI + "frameworks: [torch==1.13.1]\npython: '3.10'\ntoolchain: true\n"
    with pytest.raises(InputError, match=r"no nvcc for CUDA 11\.7") as caught:
        shop.lock(text, machine=RTX_4090)
    assert caught.value.code == "no-toolchain"
    assert "is torch 2.1.0 (CUDA 12.1, pypi). To move the pins" in caught.value.fix
    assert moves(nearest(shop, text, RTX_4090)) == ["torch==1.13.1 -> torch==2.1.0"]


def test_cuda_code_takes_the_closest_build_whose_nvcc_can_be_reached(shop):
    shop.network = replace(shop.network, vendor_mirrors={"https://developer.download.nvidia.com": shop.index.url})
    metadata = '[project]\nname = "own"\nversion = "1"\n'
    write_tree(cuda_package(shop.root / "own"), {"pyproject.toml": metadata})
    for name in ("setuptools", "wheel", "pip", "packaging", "ninja"):
        shop.publish(name, "75.0")
    text = PYPI + "frameworks: [torch==1.13.1]\npython: '3.10'\npackages: [./own]\n"
    found = nearest(shop, text, RTX_4090)
    assert moves(found) == ["torch==1.13.1 -> torch==2.1.0"]
    assert "the nvcc for CUDA 11.7 is on 127.0.0.1, which cannot be reached" in found.moved[0].reason


def test_a_vendor_that_does_not_answer_is_passed_over_and_named(shop):
    shop.index.faults["/whl/"] = [503] * 100
    found = nearest(shop, "frameworks: [torch==1.13.1]\npython: '3.10'\n")
    assert moves(found) == ["torch==1.13.1 -> torch==2.8.0"]
    assert "torch 2.7.0 (CUDA 12.8, vendor) is on 127.0.0.1, which cannot be reached" in found.moved[0].reason
    with pytest.raises(OutsideError, match="cannot be reached"):
        nearest(shop, "frameworks: [torch==1.13.1]\nsources: [vendor]\n")


def test_the_reason_for_another_python_names_the_extension_that_lacks_the_old_one(matrix):
    spec = Spec(frameworks=(Wanted("torch", "==1.11.0"),), python=Version("3.8"), packages=("torchvision==0.12.0",))
    landing = next(landings(matrix, replace(spec.request, sources=("conda-forge",)), {"default": RTX_4090}))
    new = replace(spec, python=landing.python)
    (move,) = request_moves(matrix, spec, new, landing, {"torch": "Its index cannot be reached."})
    assert move.reason == (
        "Its index cannot be reached. "
        "No torchvision that goes with torch 1.11.0 (CUDA 11.2, conda-forge) is known for Python 3.8."
    )


def test_a_package_that_no_index_has_is_not_searched_around(shop):
    with pytest.raises(NoBuildError, match="nosuch"):
        nearest(shop, PYPI + "frameworks: [torch==1.13.1]\npython: '3.10'\npackages: [nosuch==1.0]")
    assert sum(note.startswith("Trying") for note in shop.notes) <= 1


def test_a_solvers_conflict_on_a_pin_offers_the_flag(shop):
    shop.publish("trainer", "1.0", requires=["demo>=2"])
    shop.invocation = Invocation("lock", ("--gpu", "RTX 5090"), typed=())
    text = PYPI + "frameworks: [torch==2.8.0]\npython: '3.10'\npackages: [trainer, demo==1.0]"
    shop.want(text)
    with pytest.raises(NoBuildError) as caught, offering_nearest(shop):
        shop.lock(text, machine=RTX_5090)
    assert caught.value.fix.splitlines()[0].endswith(': envbuild lock --gpu "RTX 5090" --nearest')
    assert moves(nearest(shop, text)) == ["demo==1.0 -> demo==2.0"]


def test_a_requirement_with_the_label_of_pypis_own_build_is_met(shop):
    shop.publish("torch", "2.0.0")
    shop.publish("torchvision", "0.15.0", requires=["torch==2.0.0+cu117"])
    lock = shop.lock(PYPI + "frameworks: [torch==2.0.0]\npackages: [torchvision==0.15.0]", machine=RTX_4090)
    assert (versions(lock)["torch"], versions(lock)["torchvision"]) == ("2.0.0", "0.15.0")


@pytest.mark.parametrize(
    ("key", "before", "after"),
    [
        ("packages", "demo[all]==1.0; os_name == 'posix'", "demo[all]==2.5; os_name == 'posix'"),
        ("packages", "demo>=1,<2", "demo>=1,<=2.5"),
        ("packages", "demo~=1.0", "demo==2.5"),
        ("constraints", "demo>=3", "demo>=2.5"),
        ("conda", "demo=1.0", "demo=2.5"),
    ],
)
def test_a_moved_pin_keeps_its_form(key, before, after):
    assert Pin(key, "demo", before).moved_to("2.5") == after


def test_the_fix_for_a_missing_import_keeps_the_flags(matrix):
    typed = Invocation("up", ("--gpu", "RTX 5090"), typed=("--source", "pypi"), is_nearest=True, folder="..")
    report = Report("failed", "gpu", (Check("programs.train.py", False, "train.py:3: tqdm is not installed"),))
    fix = fix_for_programs(report, Spec(), matrix, typed.on_backend("conda"))
    command = 'cd .. && envbuild up --source pypi --gpu "RTX 5090" --backend conda --with tqdm --nearest'
    assert fix.splitlines()[0] == f"Add what is missing: {command}"
