"""`constraints` and `overrides`, with the real uv and an index on loopback."""

import pytest

from envbuild.errors import InputError, NoBuildError
from tests.support.index import wheel
from tests.unit.test_lock_policy import TORCH, bench, versions  # noqa: F401


@pytest.fixture
def shelf(bench):  # noqa: F811
    bench.index.add("/whl/cpu/torch", wheel("torch", "2.9.1+cpu", requires=["sympy"]))
    for release, torch in (("0.23.0", "2.8.0"), ("0.24.1", "2.9.1"), ("0.25.0", "2.10.0")):
        bench.index.add("/whl/cpu/torchvision", wheel("torchvision", f"{release}+cpu", requires=[f"torch=={torch}"]))
    for release in ("1.0", "2.0", "3.0"):
        bench.publish("sympy", release, requires=['demo; extra == "more"\nProvides-Extra: more'])
    bench.publish("old", "1.0", requires=["torch==1.11.0", "torchvision==0.12.0", "sympy==1.0"])
    return bench


def test_a_constraint_limits_what_a_framework_brings_and_installs_nothing(shelf):
    locked = versions(shelf.lock(TORCH + "constraints: [sympy<3, demo==1.0]"))
    assert locked["sympy"] == "2.0"
    assert "demo" not in locked


@pytest.mark.parametrize("line", ["constraints: [torch<2.9]", "overrides: [torch==2.8.0+cpu]"])
def test_a_limit_on_a_framework_limits_its_release(shelf, line):
    assert versions(shelf.lock(f"frameworks: [torch]\nsources: [vendor]\n{line}"))["torch"] == "2.8.0+cpu"


@pytest.mark.parametrize("names", ["torch, torchvision", "torch==2.7.0, torchvision>=0.24"])
def test_an_overridden_framework_keeps_its_build_and_its_companion(shelf, names):
    locked = versions(shelf.lock(TORCH + f"packages: [old]\noverrides: [{names}, sympy==2.0]"))
    assert locked.items() >= {"torch": "2.9.1+cpu", "torchvision": "0.24.1+cpu", "sympy": "2.0", "old": "1.0"}.items()


def test_an_override_does_not_put_a_companion_beside_another_release(shelf):
    with pytest.raises(NoBuildError, match="torchvision"):
        shelf.lock(TORCH + "python: 3.12\npackages: [torchvision==0.23.0]\noverrides: [torch]")


def test_an_override_replaces_the_versions_of_an_entry_and_keeps_its_extras(shelf):
    locked = versions(shelf.lock(TORCH + 'packages: ["sympy[more]==1.0"]\noverrides: [sympy==2.0]'))
    assert (locked["sympy"], locked["demo"]) == ("2.0", "1.0")


def test_an_override_holds_for_a_local_package(shelf):
    name, content = wheel("mine", "1.0", requires=["torch==1.11.0", "sympy==1.0", "absent"])
    (shelf.root / name).write_bytes(content)
    overrides = "[torch, sympy>=2, \"absent; sys_platform == 'never'\"]"
    locked = versions(shelf.lock(TORCH + f"packages: [./{name}]\noverrides: {overrides}"))
    assert locked.items() >= {"torch": "2.9.1+cpu", "sympy": "3.0", "mine": "1.0"}.items()


def test_a_constraint_does_not_lift_what_a_package_asks(shelf):
    shelf.publish("strict", "1.0", requires=["sympy==1.0"])
    with pytest.raises(NoBuildError, match="sympy>=2"):
        shelf.lock(TORCH + "python: 3.12\npackages: [strict]\nconstraints: [sympy>=2]")


@pytest.mark.parametrize("key", ["constraints", "overrides"])
@pytest.mark.parametrize("entry", ["./mine", "sympy @ https://example.org/sympy-1.0.tar.gz", "sympy=1"])
def test_a_limit_is_a_name_with_versions(shelf, key, entry):
    with pytest.raises(InputError, match=key):
        shelf.want(TORCH + f"{key}: ['{entry}']")


def test_an_override_that_a_constraint_rules_out_is_an_error(shelf):
    with pytest.raises(InputError, match="sympy>=2 under overrides and sympy<2 under constraints"):
        shelf.lock(TORCH + "constraints: [sympy<2]\noverrides: [sympy>=2]")


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        ("packages: [sympy>=3]\noverrides: [sympy==2.0]", "sympy is 2.0, not >=3, because"),
        ("overrides: [\"sympy<2; sys_platform == 'win32'\"]", "leaves sympy out on linux-64"),
    ],
)
def test_an_override_that_undoes_something_says_so(shelf, lines, warning):
    shelf.lock(TORCH + lines)
    assert warning in "\n".join(shelf.notes)
