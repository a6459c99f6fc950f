"""Environments of synthetic packages, for tests that judge files and run nothing."""

import base64
import hashlib
import sys

import pytest

from tests.support.fatbins import library
from tests.support.tools import sh

EVERY_CARD = "5.0 6.0 7.0 7.5 8.0 8.6 9.0"


def _hash(content):
    return f"sha256={base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip('=')}"


class Prefix:
    def __init__(self, path):
        self.path = path
        sh(sys.executable, "-m", "venv", "--without-pip", path)
        self.site = next(path.glob("[Ll]ib/**/site-packages"))

    def install(self, name, version, files, requires=()):
        info = self.site / f"{name.replace('-', '_')}-{version}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text("".join(f"Requires-Dist: {each}\n" for each in requires))
        (info / "RECORD").write_text("".join(f"{path},{_hash(content)},\n" for path, content in files.items()))
        for path, content in files.items():
            (self.site / path).parent.mkdir(parents=True, exist_ok=True)
            (self.site / path).write_bytes(content)

    def torch(self, version="2.6.0", cuda="12.4", more=None):
        files = {"torch/version.py": f"cuda = {cuda!r}".encode(), "torch/lib/libtorch_cpu.so": library()}
        if cuda:
            files["torch/lib/libtorch_cuda.so"] = library(EVERY_CARD, modules=9)
            names = ("libcudart.so.12", "libcublas.so.12")
            self.install("nvidia-cublas-cu12", "12.4", {f"nvidia/lib/{name}": library() for name in names})
        self.install("torch", version, files | (more or {}))


@pytest.fixture
def prefix(tmp_path):
    return Prefix(tmp_path / "my env")
