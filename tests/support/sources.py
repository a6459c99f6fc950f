"""Small packages with code to compile."""

import shutil
import tarfile

# As many a paper's: it imports torch without declaring it, and leaves its kernel out unless it sees a GPU.
SETUP = """
import os, subprocess, sys, torch
from setuptools import Extension, setup

home, objects = os.environ["CUDA_HOME"], []
if torch.cuda.is_available() and os.environ.get("WITH_KERNEL") != "0" and "bdist_wheel" in sys.argv:
    subprocess.check_call([home + "/bin/nvcc", "-Xcompiler", "-fPIC", "-c", "twice.cu", "-o", "kernel.o"])
    objects = ["kernel.o"]
macros = [("BUILT_FOR", '"%s %s"' % (torch.__version__, torch.cuda.get_device_capability()))]
module = Extension("twice", ["module.cpp"], extra_objects=objects, libraries=["cudart"], define_macros=macros)
setup(name="twice", version="1.0", ext_modules=[module])
"""
KERNEL = """
__global__ void twice(float *x) { x[threadIdx.x] *= 2; }
void launch(float *x) { twice<<<1, 4>>>(x); }
"""
MODULE = """
#include <Python.h>
#include <cuda_runtime_api.h>
#include <string>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "twice", nullptr, -1};
PyMODINIT_FUNC PyInit_twice() {
    int cuda = 0;
    cudaRuntimeGetVersion(&cuda);
    static std::string doc = std::string(BUILT_FOR) + " " + cudaGetErrorName(cudaSuccess);
    module.m_doc = doc.c_str();
    return PyModule_Create(&module);
}
"""


def write_tree(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def cuda_package(folder):
    return write_tree(folder, {"setup.py": SETUP, "twice.cu": KERNEL, "module.cpp": MODULE})


def sdist(folder, name, files, version="1.0"):
    """Write a source archive into a folder, and return its path."""
    stem = f"{name.replace('-', '_')}-{version}"
    tree = write_tree(
        folder / stem, {"PKG-INFO": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n", **files}
    )
    with tarfile.open(folder / f"{stem}.tar.gz", "w:gz") as archive:
        archive.add(tree, stem)
    shutil.rmtree(tree)
    return folder / f"{stem}.tar.gz"


def path_without_compilers(folder):
    """Return a PATH with a shell and the like, and no compiler."""
    folder.mkdir()
    for name in ("sh", "bash", "uname", "git"):
        (folder / name).symlink_to(shutil.which(name))
    return str(folder)


# It has `torch.ops.light.twice`. Without torch its setup.py goes on, and builds no operator.
_LIGHT_SETUP = """
from setuptools import setup
try:
    from torch.utils.cpp_extension import BuildExtension, CUDAExtension
    flags = {"cxx": ["-O0"], "nvcc": ["-O0"]}
    module = CUDAExtension("light", ["operator.cpp", "kernel.cu"], extra_compile_args=flags)
    more = {"ext_modules": [module], "cmdclass": {"build_ext": BuildExtension}}
except ImportError:
    more = {}
setup(name="light", version="1.0", **more)
"""
LIGHT_KERNEL = """
#include <cusparse.h>
#include <pybind11/pybind11.h>
__global__ void twice(float *x) { x[threadIdx.x] *= 2; }
void launch(float *x, int size) { twice<<<1, size>>>(x); }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {}
"""
LIGHT_OPERATOR = """
#include <ATen/core/Tensor.h>
#include <torch/library.h>
void launch(float *x, int size);
at::Tensor twice(const at::Tensor &given) {
    at::Tensor x = given.clone();
    if (!x.is_cuda()) return x.add_(given);
    launch(x.data_ptr<float>(), x.numel());
    return x;
}
TORCH_LIBRARY(light, m) { m.def("twice", twice); }
"""


def torch_extension(folder):
    """Write a CUDAExtension that takes half a minute to compile against the real torch."""
    system = "[build-system]\nrequires = ['setuptools', 'torch']\n"
    files = {"setup.py": _LIGHT_SETUP, "kernel.cu": LIGHT_KERNEL, "operator.cpp": LIGHT_OPERATOR}
    return write_tree(folder, files | {"pyproject.toml": system})
