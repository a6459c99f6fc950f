"""A damaged file gives an answer or an InputError, and nothing else."""

import io
import random
import struct
import tracemalloc
import zipfile

import pytest

from envbuild.binaries import inspect_path, inspect_wheel, read_library
from envbuild.errors import InputError
from tests.support.fatbins import elf, fatbin, library, pe, wheel

MODULE = fatbin("7.0 9.0a", "8.0", size=8)
SECTIONS = {".nv_fatbin": MODULE * 2, "__nv_relfatbin": MODULE, ".rodata": b"text" + MODULE}
ELF = elf(SECTIONS, needed=["libm.so.6"], soname="libx.so", symbols={"a": "GLIBC_2.17", "_dl_sym": "GLIBC_PRIVATE"})
PE = pe(SECTIONS, needed=["a.dll"], delayed=["b.dll"])
SAMPLES = [
    pytest.param(ELF, read_library, id="elf"),
    pytest.param(PE, read_library, id="pe"),
    pytest.param(wheel({"a/x.so": ELF, "a/x.pyd": PE}), inspect_wheel, id="wheel"),
]


def patched(data, offset, layout, value):
    copy = bytearray(data)
    struct.pack_into(layout, copy, offset, value)
    return bytes(copy)


@pytest.mark.parametrize(("data", "read"), SAMPLES)
def test_every_truncation_is_refused(data, read):
    for length in range(4, len(data)):
        with pytest.raises(InputError, match=r"sample\.so") as caught:
            read(io.BytesIO(data[:length]), "sample.so")
        assert caught.value.code == "bad-binary"


@pytest.mark.parametrize(("data", "read"), SAMPLES)
def test_changed_bytes(data, read):
    chance = random.Random(1)
    refused = 0
    tracemalloc.start()
    try:
        for _ in range(1000):
            copy = bytearray(data)
            for _ in range(chance.choice([1, 2, 8])):
                width = chance.choice([1, 1, 4, 8])
                at = chance.randrange(len(data) - width)
                copy[at : at + width] = chance.choice([chance.randbytes(width), b"\xff" * width, bytes(width)])
            try:
                read(io.BytesIO(copy), "sample.so")
            except InputError as error:
                assert error.code == "bad-binary"
                assert "sample.so" in error.message
                refused += 1
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()
    assert 0 < refused < 1000


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (elf({".nv_fatbin": patched(MODULE, 8, "<Q", 1 << 62)}), "runs past the end of its section"),
        (elf({".nv_fatbin": patched(MODULE, 20, "<I", 0)}), "an entry whose size does not fit"),
        (elf({".nv_fatbin": patched(MODULE, 44, "<I", 70000)}), "impossible architecture 70000"),
        (pe({".nv_fatbin": MODULE + b"junk" + MODULE}), "no fat binary where one should start"),
        (elf({".rodata": MODULE[:8] * 999}), "runs past the end of its section"),
        (patched(ELF, 62, "<H", 999), "section names is missing"),
        (patched(PE, 64, "<I", 0), "PE header is missing"),
        (b"<html>Not found</html>", "not a wheel, nor an ELF or PE library"),
        (b"", "not a wheel, nor an ELF or PE library"),
        (wheel({"a/x.so": ELF[:900]}), r"Cannot read a/x\.so: it is truncated"),
        (wheel({"a/x.so": library("7.0")}, compression=zipfile.ZIP_BZIP2), "other than deflate"),
        (wheel({"a/x.so": ELF}, compression=zipfile.ZIP_STORED).replace(b"text", b"test"), "Bad CRC"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_error_names_the_file_and_the_cause(tmp_path, data, cause):
    (tmp_path / "sample.so").write_bytes(data)
    with pytest.raises(InputError, match=rf"sample\.so.*{cause}"):
        inspect_path(tmp_path / "sample.so")


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"gone\.whl"):
        inspect_path(tmp_path / "gone.whl")
