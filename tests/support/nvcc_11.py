"""Stands in for NVIDIA's archives of CUDA 11.8: the real nvcc from Debian, and the headers of NVIDIA's wheels."""

import hashlib
import io
import shutil
import sys
import tarfile
import zipfile
from urllib.parse import urlsplit

import pytest

from envbuild import resources
from tests.support.tools import program, sh

SITE = "https://developer.download.nvidia.com"
_FETCH = (
    "sed -i -E 's/ main$/ non-free/' $(find /etc/apt -name '*.list' -o -name '*.sources') && apt-get update -qq"
    " && cd /tmp && apt-get download -qq nvidia-cuda-toolkit"
    " && dpkg-deb -x *.deb /out && chown -R --reference /out /out"
)
# Debian's own has absolute paths.
_PROFILE = """TOP = $(_HERE_)/..
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $(TOP)/nvvm/bin:$(_HERE_):
INCLUDES += "-I$(TOP)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib64"
"""


@pytest.fixture(scope="session")
def nvcc_archives(base_image, tmp_path_factory):
    """The bytes of each archive, by its name in the matrices."""
    folder = tmp_path_factory.mktemp("nvcc")
    debian, nvcc = folder / "debian", folder / "nvidia/cuda_nvcc"
    debian.mkdir()
    sh(program("docker"), "run", "--rm", "--network=host", "-v", f"{debian}:/out", base_image, "sh", "-c", _FETCH)
    wheels = [f"nvidia-cuda-{part}-cu11==11.8.89" for part in ("nvcc", "runtime", "cccl")]
    sh(sys.executable, "-m", "pip", "download", "--no-deps", "-d", folder, *wheels)
    for wheel in folder.glob("*.whl"):
        zipfile.ZipFile(wheel).extractall(folder)
    shutil.rmtree(nvcc / "bin")
    own = debian / "usr/lib/nvidia-cuda-toolkit/bin"
    shutil.copytree(own, nvcc / "bin", ignore=shutil.ignore_patterns("g??", "cicc", "nvcc.profile"))
    (nvcc / "bin/nvcc.profile").write_text(_PROFILE)
    (nvcc / "nvvm/bin").mkdir()
    shutil.copy(own / "cicc", nvcc / "nvvm/bin")
    for name in ("bin2c", "cudafe++", "fatbinary", "nvlink", "ptxas"):
        shutil.copy(debian / "usr/bin" / name, nvcc / "bin")
    archives = {}
    for name, part in (("cuda-nvcc", "cuda_nvcc"), ("cuda-cudart", "cuda_runtime"), ("cuda-cccl", "cuda_cccl")):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            archive.add(folder / "nvidia" / part, f"{part}-archive")
        archives[name] = packed.getvalue()
    shutil.rmtree(folder)
    return archives


@pytest.fixture
def nvcc_11(project, index, matrix, nvcc_archives, tmp_path):
    """The project gets those archives from a mirror, and has matrices with their hashes."""
    facts = shutil.copytree(resources.MATRICES, tmp_path / "matrices") / "packages.yaml"
    for archive in matrix.building.archives["linux-64"]:
        content = index.files[urlsplit(archive.url).path] = nvcc_archives[archive.name]
        facts.write_text(facts.read_text().replace(archive.sha256, hashlib.sha256(content).hexdigest()))
    project.configure(vendor_mirrors={SITE: index.url})
    start = f"import envbuild.resources as r, runpy; r.MATRICES = r.Path({str(facts.parent)!r})"
    project.program = [sys.executable, "-c", f"{start}; runpy.run_module('envbuild', None, '__main__')"]
