import io
import json
import os
import zipfile

import pytest

from envbuild.binaries import Coverage, inspect_path, inspect_wheel
from envbuild.errors import InputError, OutsideError
from tests.support.fatbins import library, targets, wheel

SITE = "lib/python3.11/site-packages"
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs symbolic links and pipes")


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def install(site, name, files):
    zipfile.ZipFile(io.BytesIO(wheel(files, name))).extractall(site)


def summary(packages):
    return [(package.name, [library.name for library in package.libraries]) for package in packages]


def test_a_wheel(tmp_path):
    files = {"a/libx.so.9": library("8.0", modules=2), "a/y.pyd": library("7.0", format="pe"), "a/z.so": b"INPUT(x)"}
    (package,) = inspect_path(write(tmp_path / "renamed.zip", wheel(files, "Demo-gpu", "2.0+cu118")))
    assert (package.name, package.version, package.coverage.machine) == ("demo-gpu", "2.0+cu118", targets("8.0"))
    assert [library.path for library in package.libraries] == ["a/libx.so.9", "a/y.pyd"]


def test_a_single_library_of_any_name(tmp_path):
    (package,) = inspect_path(write(tmp_path / "program", library("9.0a")))
    assert (package.name, package.main.name, package.coverage.machine) == (None, "program", targets("9.0a"))


def test_other_members_are_not_read():
    class Counting(io.BytesIO):
        total = 0

        def read(self, size=-1):
            data = super().read(size)
            self.total += len(data)
            return data

    file = Counting(wheel({"a/weights.bin": bytes(1 << 20), "a/x.so": library("8.0")}, compression=zipfile.ZIP_STORED))
    assert inspect_wheel(file, "demo.whl").coverage.machine == targets("8.0")
    assert file.total < 1 << 17


def test_a_failed_download_is_not_a_bad_wheel():
    class Dropped(io.BytesIO):
        def read(self, size=-1):
            raise ConnectionError("connection reset")

    with pytest.raises(OutsideError, match=r"demo\.whl failed: connection reset"):
        inspect_wheel(Dropped(wheel({})), "demo.whl")


@pytest.mark.parametrize("start", ["", SITE])
def test_an_environment_is_sorted_into_packages(tmp_path, start):
    install(tmp_path / SITE, "torch", {"torch/libtorch_cuda.so": library("8.0"), "torch/libc10.so": library()})
    install(tmp_path / SITE, "numpy", {"numpy/core.so": library()})
    write(tmp_path / SITE / "built_here.so", library("8.6"))
    expected = [("torch", ["libc10.so", "libtorch_cuda.so"]), (None, ["built_here.so"])]
    assert summary(inspect_path(tmp_path / start)) == expected


def test_conda_packages(tmp_path):
    write(tmp_path / "lib/libcudnn.so.8.6", library("7.0"))
    install(tmp_path / SITE, "torch", {"torch/x.so": library("8.0")})
    for name, files in {"cudnn": ["lib/libcudnn.so.8.6", "lib/gone.so"], "pytorch": [f"{SITE}/torch/x.so"]}.items():
        write(tmp_path / f"conda-meta/{name}.json", json.dumps({"name": name, "version": "8", "files": files}).encode())
    assert summary(inspect_path(tmp_path)) == [("cudnn", ["libcudnn.so.8.6"]), ("torch", ["x.so"])]


@pytest.mark.parametrize("record", [b"", b"[]", b'{"files": [1]}', b"\xff"])
def test_a_damaged_file_list_loses_only_the_name(tmp_path, record):
    write(tmp_path / "lib/libx.so", library("7.0"))
    write(tmp_path / "conda-meta/x.json", record)
    write(tmp_path / "x-1.dist-info/RECORD", record)
    assert summary(inspect_path(tmp_path)) == [(None, ["libx.so"])]


@posix_only
def test_links_and_pipes(tmp_path):
    real = write(tmp_path / "lib/libx.so.1.2", library("7.0"))
    (tmp_path / "lib/libx.so").symlink_to(real)
    (tmp_path / "lib/broken.so").symlink_to("nowhere")
    (tmp_path / "lib/loop").symlink_to(tmp_path)
    os.link(real, tmp_path / "lib/liby.so")
    os.mkfifo(tmp_path / "lib/pipe.so")
    assert summary(inspect_path(tmp_path)) == [(None, ["libx.so.1.2"])]
    with pytest.raises(InputError, match="neither a regular file nor a folder"):
        inspect_path(tmp_path / "lib/pipe.so")


def test_a_folder_without_gpu_code(tmp_path):
    (package,) = inspect_path(tmp_path)
    assert (package.libraries, package.coverage, package.main) == ((), Coverage(), None)
