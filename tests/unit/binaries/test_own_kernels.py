"""Which kernels count. Most cases are real libraries in miniature."""

import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version

from envbuild.binaries import Coverage, package_of, read_library
from tests.support.fatbins import elf, fatbin, library, pe, targets


def read(name, *modules):
    return read_library(io.BytesIO(elf({".nv_fatbin": b"".join(modules)})), name)


@pytest.mark.parametrize("make", [elf, pe])
def test_linked_nvidia_code_is_not_own(make):
    sections = {
        ".nv_fatbin": fatbin("7.0 7.5 8.0 8.6") * 20 + fatbin("3.5 5.0 7.0 9.0"),
        "__nv_relfatbin": fatbin("7.0 7.5", "8.0") * 90,
    }
    found = read_library(io.BytesIO(make(sections)), "paddle")
    assert found.coverage == Coverage(targets("7.0 7.5 8.0 8.6"))
    assert {(group.modules, group.own) for group in found.groups} == {(20, True), (1, False), (90, False)}


@pytest.mark.parametrize(
    ("modules", "machine"),
    [
        pytest.param([fatbin("7.0 8.0", size=9000) * 9, fatbin("7.0") * 40], "7.0 8.0", id="many empty modules"),
        pytest.param([fatbin("7.0 8.0") * 40, fatbin("3.5 9.0", size=30000)], "7.0 8.0", id="one huge module"),
        pytest.param(
            [fatbin("9.0a", size=300) * 30, fatbin("7.5 8.0 9.0a") * 20], "7.5 8.0 9.0a", id="a heavy 9.0a path"
        ),
        pytest.param([fatbin("9.0a") * 30, fatbin("7.5 8.0 9.0a")], "9.0a", id="hardly anything but 9.0a"),
        pytest.param([fatbin("7.5 8.0 9.0") * 20, fatbin("8.0 9.0") * 15], "7.5 8.0 9.0", id="a path for newer GPUs"),
        pytest.param([fatbin("7.5 8.0 9.0") * 20, fatbin("7.5 8.0") * 15], "7.5 8.0", id="much stops short of 9.0"),
        pytest.param([fatbin("7.5 8.0 9.0") * 20, fatbin("7.5 8.0") * 2], "7.5 8.0 9.0", id="little stops short"),
        pytest.param([fatbin("7.5 8.0 8.6") * 20, fatbin("7.5 8.0") * 15], "7.5 8.0 8.6", id="8.0 code runs on 8.6"),
        pytest.param([fatbin("7.5 8.0") * 20, fatbin("7.5 8.0 9.0") * 5], "7.5 8.0", id="extra targets for some"),
    ],
)
def test_mixed_groups(modules, machine):
    assert read("libdemo.so", *modules).coverage.machine == targets(machine)


def test_ptx_fills_a_gap_and_the_newest_isa_counts():
    sections = {
        ".nv_fatbin": fatbin("7.0 8.0 9.0", "9.0", "8.3", size=900) * 10,
        ".rodata": fatbin("7.0 8.0", "9.0", "8.5") * 30,
    }
    found = read_library(io.BytesIO(elf(sections)), "libtensorflow_cc.so.2")
    assert found.coverage == Coverage(targets("7.0 8.0 9.0"), targets("9.0"), Version("8.5"))


def test_ptx_that_much_of_the_code_lacks_is_not_claimed():
    found = read("libdemo.so", fatbin("7.0 8.0", "8.0") * 10, fatbin("7.0 8.0") * 9)
    assert found.coverage == Coverage(targets("7.0 8.0"))


@pytest.mark.parametrize(
    "other", ["libcudnn_cnn_infer.so.8", "libcublasLt-1a2b3c4d.so.11", "cudnn_ops64_9.dll", "libtorch_cuda_cpp.so"]
)
def test_bundled_nvidia_code_never_decides(other):
    own = read("lib/libtorch_cuda_cu.so", fatbin("7.0 8.0") * 3)
    package = package_of([read(f"lib/{other}", fatbin("3.5 7.0 8.0 9.0") * 50), own])
    assert (package.main, package.coverage) == (own, own.coverage)


def test_a_side_library_does_not_decide():
    side = read("libflashattn.so", fatbin("8.0 8.6", size=3000) * 4)
    assert package_of([side, read("libphi.so", fatbin("6.1 7.0 8.0") * 60)]).main.name == "libphi.so"


def test_cudnn_is_judged_by_the_kernels_that_every_gpu_needs():
    engines = read(
        "libcudnn_engines_precompiled.so.9",
        fatbin("10.0", size=8) * 40,
        fatbin("9.0a", size=9000) * 20,
        fatbin("5.0 6.0 7.0 7.5 8.0 9.0 10.0") * 30,
        fatbin("7.5 8.0 9.0a 10.0f", size=2000) * 9,
    )
    assert engines.coverage.machine == targets("7.5 8.0 9.0a 10.0f")
    assert all(group.own for group in engines.groups)
    advanced = read("libcudnn_adv.so.9", fatbin("7.0 7.5 8.0 8.6 9.0 10.0f", size=3000) * 3)
    small = read("libcudnn_engines_runtime_compiled.so.9", fatbin("8.0 9.0a 10.0f"))
    assert package_of([engines, advanced, small]).coverage.machine == targets("7.5 8.0 8.6 9.0a 10.0f")


def test_an_nvidia_library_with_a_module_for_each_gpu():
    found = read("libcufft.so.11", fatbin("7.0") * 3, fatbin("8.0") * 5, fatbin(ptx="7.0", isa="8.8"))
    assert found.coverage == Coverage(targets("7.0 8.0"), targets("7.0"), Version("8.8"))


def test_what_a_package_needs_from_outside():
    files = {
        "a/core.so": library(needed=["libphi.so.2", "libssl.so.1.1"], glibc="2.9", glibc_private=["_dl_sym"]),
        "a/libphi.so.2.6": elf({}, soname="libphi.so.2", symbols={"memcpy": "GLIBC_2.14"}),
        "b/core.pyd": library(format="pe", needed=["MKLML.dll", "KERNEL32.dll"]),
        "b/mklml.dll": library(format="pe"),
    }
    package = package_of(read_library(io.BytesIO(data), name) for name, data in files.items())
    assert package.needed == ("kernel32.dll", "libssl.so.1.1")
    assert (package.glibc, package.glibc_private) == (Version("2.14"), ("_dl_sym",))
    assert (package.main, package.coverage) == (None, Coverage())


NAMES = st.sampled_from(["3.5", "7.0", "7.5", "8.0", "8.6", "9.0", "9.0a", "10.0f", "12.0"])
GROUPS = st.lists(
    st.tuples(st.frozensets(NAMES, min_size=1), st.frozensets(NAMES, max_size=1), st.integers(1, 6)),
    min_size=1,
    max_size=5,
)


@settings(derandomize=True, database=None, deadline=None)
@given(GROUPS, st.sampled_from(["libdemo.so", "libcudnn.so.9"]))
def test_coverage_is_really_there_whatever_the_order(groups, name):
    modules = [fatbin(machine, ptx) * count for machine, ptx, count in groups]
    found = read(name, *modules)
    own = [group for group in found.groups if group.own]
    assert found.coverage
    assert set(found.coverage.machine) <= {target for group in own for target in group.machine}
    assert set(found.coverage.ptx) <= {target for group in own for target in group.ptx}
    assert package_of([found]).coverage == found.coverage
    assert read(name, *reversed(modules)) == found
