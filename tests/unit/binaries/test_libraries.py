"""One ELF or PE file: its GPU code and its needs."""

import io
import subprocess
import sys
import tarfile
import tempfile
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version

from envbuild.binaries import Coverage, is_library_name, read_library
from envbuild.errors import InputError, OutsideError
from tests.support.fatbins import container, elf, entry, fatbin, library, pe, targets

NAMES = st.sampled_from(["3.5", "5.2", "7.0", "7.5", "8.6", "9.0", "9.0a", "10.0f", "10.3a", "12.0", "12.1f"])
MODULES = st.tuples(st.frozensets(NAMES, min_size=1, max_size=4), st.frozensets(NAMES, max_size=2))


def read(data, name="libdemo.so"):
    return read_library(io.BytesIO(data), name)


@pytest.mark.parametrize("format", ["elf", "pe"])
@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_targets_and_needs(format, arch):
    data = library("8.6 9.0a 10.0f", "12.0", 3, isa="8.8", format=format, arch=arch, needed=["one", "two"])
    found = read(data)
    assert (found.format, found.arch, found.size, found.needed) == (format, arch, len(data), ("one", "two"))
    assert found.coverage == Coverage(targets("8.6 9.0a 10.0f"), targets("12.0"), Version("8.8"))
    assert [(group.modules, group.own) for group in found.groups] == [(3, True)]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(MODULES, st.integers(0, 600)), max_size=12), st.sampled_from([elf, pe]), st.booleans())
def test_every_module_is_counted_once(modules, make, dedicated):
    filler = b"\0" if dedicated else b"P"
    data = b"".join(fatbin(*module) + filler * padding for module, padding in modules)
    found = read(make({".nv_fatbin" if dedicated else ".rodata": data}))
    listed = [(group.machine, group.ptx) for group in found.groups for _ in range(group.modules)]
    assert sorted(listed) == sorted((targets(machine), targets(ptx)) for (machine, ptx), _ in modules)


@pytest.mark.parametrize("gap", range(246, 260))
def test_a_signature_across_two_reads_is_found(gap):
    assert read(elf({".rodata": b"x" * gap + fatbin("8.0")})).coverage.machine == targets("8.0")


def test_a_signature_among_ordinary_data_is_not_a_module():
    found = read(elf({".rodata": fatbin("7.0")[:8] + b"\xff" * 99 + fatbin("8.0")}))
    assert [group.machine for group in found.groups] == [targets("8.0")]


def test_a_group_has_its_newest_isa():
    data = fatbin(ptx="8.0", isa="8.10") + fatbin(ptx="8.0", isa="8.9")
    assert read(elf({".nv_fatbin": data})).coverage.ptx_isa == Version("8.10")


def test_link_time_ir_is_not_code():
    assert read(elf({".nv_fatbin": container(entry(8, *targets("9.0")))})).groups == ()


def test_an_elf_file_without_a_section_table():
    found = read(elf({".nv_fatbin": fatbin("7.5")}, needed=["libm.so.6"], section_table=False))
    assert (found.coverage.machine, found.needed) == (targets("7.5"), ("libm.so.6",))


def test_glibc_is_the_newest_version_asked_for():
    symbols = {"a": "GLIBC_2.9", "b": "GLIBC_2.17", "c": "GLIBCXX_3.4.21", "_dl_sym": "GLIBC_PRIVATE"}
    found = read(elf({}, symbols=symbols))
    assert (found.glibc, found.glibc_private) == (Version("2.17"), ("_dl_sym",))
    assert read(elf({}, symbols={"a": "GLIBC_2.17", "b": "GLIBC_ABI_DT_RELR"})).glibc == Version("2.36")


def test_delayed_imports_are_needed_too():
    assert read(pe({}, needed=["a.dll"], delayed=["b.dll"])).needed == ("a.dll", "b.dll")


def test_names_cannot_carry_terminal_escapes():
    assert read(library(needed=["\x1b[2Jlib"])).needed == ("?[2Jlib",)


def test_a_32_bit_library_has_no_gpu_code():
    found = read(b"\x7fELF\x01\x01\x01".ljust(18, b"\0") + b"\x03\0".ljust(34, b"\0"))
    assert (found.arch, found.groups) == ("i386", ())


@pytest.mark.parametrize("data", [b"", b"M", b"INPUT(libc.so.6)\n", b"MZ is how this text starts. " * 9])
def test_other_files_are_not_libraries(data):
    assert read(data, "notes.txt") is None


def test_library_names():
    assert all(map(is_library_name, ["a/libx.so", "libx.so.9", "libx-1a2b.so.10.2", "x.pyd", "X.DLL"]))
    assert not any(map(is_library_name, ["x.py", "x.a", "x.so.debug", "x.so/readme", "x.json"]))


def tar_member(data, keep=None):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        member = tarfile.TarInfo("libdemo.so")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    archive = tarfile.open(fileobj=io.BytesIO(buffer.getvalue()[:keep]), mode="r|")  # noqa: SIM115
    return archive.extractfile(archive.next())


def test_a_forward_only_stream():
    data = library("7.5", modules=200)
    assert read_library(tar_member(data), "libdemo.so") == read(data)
    with pytest.raises(InputError, match="archive is truncated"):
        read_library(tar_member(data, keep=20_000), "libdemo.so")


def test_a_large_stream_is_not_held_in_memory():
    stream = io.BytesIO(elf({".nv_fatbin": fatbin("8.0", size=1 << 20) * 64}))
    tracemalloc.start()
    try:
        assert read_library(stream, "libdemo.so").groups[0].modules == 64
        assert tracemalloc.get_traced_memory()[1] < 32 << 20
    finally:
        tracemalloc.stop()


def test_no_room_for_the_copy_is_not_the_files_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with pytest.raises(OutsideError, match="temporary file"):
        read(elf({".nv_fatbin": fatbin("8.0", size=17 << 20)}))


def test_it_needs_only_packaging():
    script = (
        "import sys; before = set(sys.modules); import envbuild.binaries;"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert set(output.split()) == {"envbuild", "packaging"}
