"""A library that the loader does not find, or finds in too old a release."""

from __future__ import annotations

import re

from packaging.version import Version

from envbuild.binaries.nvidia import cuda_major_of, is_driver_library, product_of
from envbuild.compat.findings import Finding
from envbuild.doctor.kinds.symbols import mismatch, only_warned
from envbuild.doctor.known_names import load_names, row_for
from envbuild.doctor.paste import Paste
from envbuild.doctor.pip_lines import build_for_toolkit, framework_line, pip
from envbuild.doctor.scan import Hit

# Where NVIDIA's wheel is not named as the library is.
_WHEELS = {"cudart": "cuda-runtime", "cupti": "cuda-cupti", "nvrtc": "cuda-nvrtc"}
_TORCHS = re.compile(r"(lib)?(torch|c10|caffe2)(_\w+)?\.")
_TITLES = {"cudnn": "cuDNN", "nccl": "NCCL", "nvinfer": "TensorRT", "cusparselt": "cuSPARSELt", "nvshmem": "NVSHMEM"}


def library(hit: Hit, paste: Paste) -> Finding:
    """Explain a library that is not found, by whose it is."""
    name = hit.groups.get("library") or f"lib{hit.groups['stem']}"
    if is_driver_library(name):
        finding = _of_driver(name)
    elif product := product_of(name):
        finding = _of_nvidia(name, product, hit, paste)
    elif row := row_for(name, load_names().libraries):
        message = f"The loader does not find {name}, {row.what}."
        finding = Finding("library-missing", "error", message, row.cite, remedy=row.remedy)
    elif _TORCHS.match(name):
        package, other = paste.extension_behind(hit), "a torch for ROCm" if "hip" in name else "another build of torch"
        finding = mismatch(
            f"{package or 'A package'} was compiled against {other}: the installed one has no {name}.", package, paste
        )
    elif (owner := re.split(r"[_.]", name.removeprefix("lib"))[0]) in paste.matrix.extensions:
        message = (
            f"{paste.installed.named(owner)} lacks its own library {name}: it was not compiled, or not for this CUDA."
        )
        finding = Finding(
            "library-missing",
            "error",
            message,
            subject=owner,
            remedy=f"Install a released wheel of {owner}, or compile it.",
        )
    else:
        remedy = f"Install the package that has {name}, or put its folder on {paste.installed.path_variable}."
        message = f"The loader does not find {name}{', or a DLL that it needs' * ('module' in hit.text)}."
        finding = Finding("library-missing", "error", message, remedy=remedy, in_place=True)
    return only_warned(finding, hit)


def _of_driver(name: str) -> Finding:
    if name == "libcuda.so":
        message = (
            "libcuda.so, which cuDNN opens by that very name, is off the loader's path. Under WSL it is in "
            "/usr/lib/wsl/lib."
        )
        remedy = (
            "Under WSL, `export LD_LIBRARY_PATH=/usr/lib/wsl/lib:$LD_LIBRARY_PATH`. Elsewhere, link libcuda.so to the "
            "driver's libcuda.so.1."
        )
        return Finding("library-missing", "error", message, remedy=remedy)
    message = (
        f"{name} comes with the NVIDIA driver, and is not there: the machine has no driver, or a container was not "
        "given it."
    )
    remedy = (
        "Install the NVIDIA driver, or start the container with `--gpus all`. On a machine with no GPU, install the "
        "CPU build."
    )
    return Finding("driver-missing", "error", message, remedy=remedy)


def _release_in(name: str, product: str, paste: Paste) -> tuple[str, int | None]:
    """Return what a library is part of, such as `cuDNN 8`, and the major version of CUDA that its name shows."""
    number = re.search(r"(?:\.so\.|64_)(\d+)", name)
    if product in _TITLES:
        title = _TITLES[product] + (f" {number[1]}" if number and product == "cudnn" else "")
        # cuDNN 7 was not made for CUDA 11.
        return title, 10 if title == "cuDNN 7" else None
    # Up to 10.0, every library had the number of its CUDA.
    if early := re.search(r"\.so\.(8|9|10)\.\d$|64_(8|9|10)\d\.dll", name):
        return f"CUDA {early[1] or early[2]}", int(early[1] or early[2])
    major = cuda_major_of(name)
    majors = {cuda.major for cuda, names in paste.matrix.sonames.items() if number and names.get(product) == number[1]}
    found = major.major if major else majors.pop() if len(majors) == 1 else None
    return f"CUDA {found or ''}".strip(), found


def _of_nvidia(name: str, product: str, hit: Hit, paste: Paste) -> Finding:
    installed, (whole, major) = paste.installed, _release_in(name, product, paste)
    seen = paste.sighting_for(hit)
    package = paste.extension_behind(hit)
    package = package if package in paste.matrix.extensions else None
    message = f"The loader does not find {name}, a part of {whole}."
    if installed.is_jetson:
        remedy = "On a Jetson, install the wheel that NVIDIA has built for your very JetPack release."
        return Finding("library-missing", "error", f"{message} The wheel is for another JetPack.", remedy=remedy)
    if seen and major and seen.kind == "cpu":
        message += f" {installed.named(seen.framework)} is a CPU build, and brings no CUDA."
        return Finding("cpu-build", "error", message, subject=seen.framework)
    if seen and major and seen.cuda and seen.cuda.major != major:
        who = installed.named(package) if package else "The package that needs it"
        message += f" {who} is built for CUDA {major}, and {seen.framework} for CUDA {seen.cuda}."
        remedy = f"Install its build for CUDA {seen.cuda.major}, or a {seen.framework} for CUDA {major}."
        return Finding("library-missing", "error", message, subject=package, remedy=remedy, in_place=not package)
    own = installed.builds.get(seen.framework) if seen else None
    if (
        own
        and own.cudnn
        and own.runtime == "bundled"
        and whole.startswith("cuDNN ")
        and int(whole[-1]) != own.cudnn.major
    ):
        who = package or "the package that needs it"
        message += f" {installed.named(own.framework)} brings cuDNN {own.cudnn.major}, and {who} is for {whole}."
        remedy = (
            f"Install the release of {who} that is for cuDNN {own.cudnn.major}. Another cuDNN would break "
            f"{own.framework}."
        )
        return Finding("library-missing", "error", message, subject=package, remedy=remedy, in_place=not package)
    cuda = major or (seen and seen.cuda and seen.cuda.major) or (installed.toolkit and installed.toolkit.major)
    remedy = _supply(name, product, whole, cuda or (12 if whole == "cuDNN 9" else None), paste)
    other = build_for_toolkit(installed, seen.framework, major) if seen and major and not package else None
    if other and seen:
        has = f", and the machine has CUDA {installed.toolkit}" if installed.toolkit else ""
        message += f" This build of {seen.framework} is for CUDA {major}{has}."
        remedy = f"{framework_line(installed, other)} Or keep this build. {remedy}"
    return Finding("library-missing", "error", message, subject=package, remedy=remedy)


def _supply(name: str, product: str, whole: str, cuda: int | None, paste: Paste) -> str:
    """Return how to get one of NVIDIA's libraries, and have it found."""
    variable, folder = paste.installed.path_variable, "bin" if name.endswith(".dll") else "lib"
    link = f" Link {name} there to the file that has a number after its name." if name.endswith(".so") else ""
    if cuda not in (11, 12) or product == "nvinfer":
        return f"Install {whole}, and put its `{folder}` folder on {variable}.{link}"
    stem = _WHEELS.get(product, product)
    wheel = f"nvidia-{stem}-cu{cuda}" + (f"=={whole[-1]}.*" if whole.startswith("cuDNN ") else "")
    # In a folder of its own, it cannot replace the release that a framework has pinned.
    line, place = pip("install", "--no-deps", "--target", "cuda-libs", wheel), f"nvidia/{stem.replace('-', '_')}"
    return f"Install {whole}, as with {line}, and put the full path of cuda-libs/{place}/{folder} on {variable}.{link}"


def provider(hit: Hit, paste: Paste) -> Finding:
    """Explain that ONNX Runtime's CUDA provider did not load, where the text names no library."""
    stated = re.search(r"Require cuDNN (\d+)\.\* and CUDA (\d+)", hit.before + hit.after)
    build = paste.installed.builds.get("onnxruntime")
    known = (build.cudnn.major, build.cuda.major) if build and build.cuda and build.cudnn else None
    needs = stated.groups() if stated else known
    what = "cuDNN {} and CUDA {}".format(*needs) if needs else "the cuDNN and the CUDA that it is built for"
    message = f"ONNX Runtime does not find {what}, and runs on the CPU."
    remedy = (
        f"Install those, and put their folders on {paste.installed.path_variable}; or install the release of "
        "onnxruntime-gpu that is for the ones that you have."
    )
    return Finding("library-missing", "error", message, remedy=remedy)


def cudnn(hit: Hit, paste: Paste) -> Finding:
    """Explain the word of TensorFlow or JAX that the cuDNN which was loaded does not fit."""
    loaded, needed = hit.groups["loaded"], Version(hit.groups["needed"])
    message = f"cuDNN {loaded} was loaded, and the build needs {needed} or a later {needed.major}.x."
    remedy = (
        f"Install cuDNN {needed} or a later {needed.major}.x, and take older copies off "
        f"{paste.installed.path_variable}. If "
        "another framework has pinned the older one, give each an environment of its own."
    )
    return Finding("cudnn-mismatch", "error", message, remedy=remedy)
