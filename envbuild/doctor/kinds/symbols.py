"""A library that asks for a symbol which nothing that is loaded has."""

from __future__ import annotations

import re
from dataclasses import replace

from envbuild.binaries.nvidia import product_of
from envbuild.compat.findings import Finding
from envbuild.compat.tie_rules import abi_of
from envbuild.doctor.frames import module_in
from envbuild.doctor.paste import Paste
from envbuild.doctor.pip_lines import extension_line
from envbuild.doctor.scan import Hit
from envbuild.matrix.extensions import CxxAbi
from envbuild.matrix.types import Framework
from envbuild.versions import cuda_of_variant

_LIBRARY = re.compile(r"""([^\s'"`(]*\.so[\d.]*)""")
_NVIDIAS = re.compile(r"_*(?:Z[A-Z]*\d+)?(nvJitLink|nccl|cublas|cudnn|cusparse|cusolver|cufft|cupti|nvrtc|nvshmem)")
_DRIVERS = re.compile(r"cu[A-Z]|nvml[A-Z]")
_TENSORFLOWS = re.compile(r"_Z[A-Z]*N[A-Z]*(?:10tensorflow|3tsl|4absl)")
# How a mangled name spells std::string in each layout.
_STRINGS: dict[CxxAbi, re.Pattern[str]] = {
    "cxx11": re.compile("cxx11"),
    "pre-cxx11": re.compile(r"(?:[EK]|\d)Ss(?![a-z]{3})"),
}


def only_warned(finding: Finding, hit: Hit) -> Finding:
    """Return a finding as a warning if the program has only warned of the failure, and has gone on."""
    is_warning = re.search(r"[a-z]Warning\b|\bwarn\(|Could not load dynamic", hit.line_start[-600:] + hit.text)
    return replace(finding, severity="warning", in_place=True) if is_warning else finding


def mismatch(message: str, package: str | None, paste: Paste) -> Finding:
    """Return the finding that a package, whose name may not be known, was compiled for another framework."""
    remedy = None if package else extension_line(paste.installed, "that package")
    return Finding("abi-mismatch", "error", message, subject=package, remedy=remedy, in_place=not package)


def owner_of(path: str, hit: Hit, paste: Paste) -> str | None:
    """Return the package that a library belongs to, by its path or else by the traceback."""
    *folders, file = re.split(r"[/\\]", path)
    stem = file.partition(".")[0]
    # _C and libfoo say nothing, but the folder that they are in may.
    own = stem if re.match(r"(?!lib|_)\w", stem) else None
    known = (name for name in map(paste.package_of, [stem, *folders[::-1]]) if name in paste.matrix.extensions)
    if module := module_in(path):
        return paste.package_of(module)
    return next(known, None) or paste.extension_behind(hit) or (own and paste.package_of(own))


def symbol(hit: Hit, paste: Paste) -> Finding | None:
    """Tell from an undefined symbol whether the cause is another release, the other C++ ABI or a shadowed library."""
    name, path = hit.groups["symbol"], "".join(_LIBRARY.findall(hit.line_start)[-1:])
    owner = owner_of(path, hit, paste)
    frameworks = paste.matrix.frameworks
    framework = next((each for each in frameworks.values() if each.owns_symbol(name)), None)
    framework = framework or (frameworks.get("tensorflow") if _TENSORFLOWS.match(name) else None)
    provider = hit.groups.get("provider", "")
    nvidias = _NVIDIAS.match(name)
    who = paste.installed.named(owner) if owner else path.rpartition("/")[2] or "A compiled package"
    if name in ("_dl_sym", "iJIT_NotifyEvent", "iJIT_IsProfilingActive"):
        # These have signatures of their own.
        return None
    if framework:
        finding = _of_framework(name, path, owner, framework, paste)
    elif product := product_of(provider) or (nvidias and nvidias[1]):
        finding = _shadowed(provider if product_of(provider) else f"lib{product}", name, hit, paste)
    elif _DRIVERS.match(name):
        message = f"{who} calls {name}, which the driver's library that was loaded does not have."
        remedy = "Update the NVIDIA driver, and take any `stubs` or `compat` folder off LD_LIBRARY_PATH."
        finding = Finding("driver-too-old", "error", message, remedy=remedy, in_place=True)
    elif re.match("_*cuda[A-Z]", name):
        message = f"{who} was compiled with a newer CUDA than the one that the framework loads, which lacks {name}."
        finding = mismatch(message, owner, paste)
    elif re.match("_?Py", name):
        finding = Finding("python-mismatch", "error", f"{who} was compiled for another Python.", subject=owner)
    elif re.match(r"_Z[A-Z]*(?:N?K?St|N[A-Z]*St|N?10__cxxabi)|__cxa_", name):
        finding = _old_cxx_library(who)
    else:
        source = f"the {provider} library" if provider else "a library"
        message = f"{who} needs {name}, and the copy of {source} that was loaded is another release, which lacks it."
        remedy = "Try it after `unset LD_LIBRARY_PATH LD_PRELOAD`; `ldd` on that file shows which copies are taken."
        remedy += f" If that does not help, install {owner} again." if owner else ""
        finding = Finding("library-shadowed", "error", message, subject=owner, remedy=remedy)
    return only_warned(finding, hit)


def _of_framework(name: str, path: str, owner: str | None, framework: Framework, paste: Paste) -> Finding:
    build, title = paste.installed.builds.get(framework.name), framework.name
    if owner == framework.name:
        message = (
            f"The libraries of two builds of {title} are mixed: another copy is on the library path, or was left "
            "behind."
        )
        remedy = (
            f"Take any other lib{title} off LD_LIBRARY_PATH. If there is none, uninstall {title} until it is gone, and "
            "install it again."
        )
        return Finding("library-shadowed", "error", message, subject=title, remedy=remedy)
    who = paste.installed.named(owner) if owner else "A compiled package"
    theirs = next((abi for abi, spelling in _STRINGS.items() if spelling.search(name)), None)
    # One release has builds with either ABI, so a bare version may not tell.
    rows = [b for b in framework.builds if build and b.version == build.version and b.source != "conda-forge"]
    rows = [b for b in rows if b.platform == paste.host.platform and build and build.cuda in (None, b.cuda)]
    own = {abi_of(paste.matrix, row, paste.host) for row in rows} if framework.cxx11_abi else set()
    installed = paste.installed.named(title) if build else f"the installed {title}"
    if theirs and own and theirs not in own:
        message = f"{who} was compiled with the {theirs} C++ ABI, and {installed} has the other."
    else:
        either = ", or with the other C++ ABI" if theirs and own != {theirs} else ""
        message = (
            f"{who} was compiled against another release than {installed}{either}, and asks for a function that it "
            "lacks."
        )
    if "torch_extensions" in path:
        remedy = "It is left from an earlier torch: delete ~/.cache/torch_extensions, so that it is compiled again."
        return Finding("abi-mismatch", "error", message, subject=owner, remedy=remedy, in_place=True)
    return mismatch(message, owner, paste)


def _shadowed(library: str, name: str, hit: Hit, paste: Paste) -> Finding:
    """NVIDIA's libraries only gain functions, so one that lacks a function is an older copy."""
    picked = re.search(rf"{re.escape(library)}\S* => (/[\w./+-]+)/lib", hit.before + hit.after)
    folder = picked[1] if picked and "-packages" not in picked[1] else None
    copy = f"The {library} in {folder}" if folder else f"An older {library}"
    message = f"{copy} is loaded in place of the one that the build needs, and lacks {name}."
    remedy = (
        f"Take {folder or 'the folders of other copies of CUDA'} off LD_LIBRARY_PATH, as with `unset LD_LIBRARY_PATH`. "
        "If it is "
        "not there, another package has replaced NVIDIA's wheel: install the framework again, which puts its own back."
    )
    if len(paste.installed.builds) > 1:
        both = " and ".join(paste.installed.builds)
        remedy = f"{both} each pin their own copy. Give each an environment, or use the CPU build of one. {remedy}"
    return Finding("library-shadowed", "error", message, remedy=remedy, in_place=len(paste.installed.builds) > 1)


def _old_cxx_library(who: str) -> Finding:
    remedy = (
        "Run `conda install -c conda-forge libstdcxx-ng`, and put the environment's `lib` first on LD_LIBRARY_PATH. "
        "Outside conda, update the system's libstdc++."
    )
    message = f"The libstdc++ that was loaded is older than the one that {who} was compiled against."
    return Finding("library-too-old", "error", message, remedy=remedy)


def system_version(hit: Hit, paste: Paste) -> Finding:
    """Explain a version of glibc or libstdc++ that the loader does not find."""
    needing = re.search(r"required by ([^)\n]+)", hit.line_end)
    owner = owner_of(needing[1], hit, paste) if needing else paste.extension_behind(hit)
    who, version = paste.installed.named(owner) if owner else "a package", hit.groups["version"]
    if hit.groups["family"] != "GLIBC":
        return only_warned(_old_cxx_library(who), hit)
    message = f"This build of {who} needs glibc {version}, and the system's is older."
    remedy = (
        f"Use a system or an image with glibc {version} or later. Or install an earlier release, or compile it here."
    )
    return only_warned(Finding("glibc-too-old", "error", message, subject=owner, remedy=remedy, in_place=True), hit)


def built_for(hit: Hit, paste: Paste) -> Finding:
    """Explain an extension's own comparison of the torch that it was built for with the installed one."""
    built, installed = hit.groups["built"], hit.groups["installed"]
    cuda = cuda_of_variant(built)
    if installed.endswith("+cpu") and cuda:
        message = f"torch {installed} is a CPU build, and {hit.rule.subject} was built for torch {built}."
        return Finding("cpu-build", "error", message, subject="torch")
    message = f"{hit.rule.subject} was compiled for torch {built}, and torch {installed} is installed."
    return Finding("abi-mismatch", "error", message, subject=hit.rule.subject)
