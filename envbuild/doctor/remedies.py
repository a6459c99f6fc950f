"""The smallest repair in place, for those who keep their environment."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from packaging.requirements import Requirement
from packaging.version import Version

from envbuild.codes import Code
from envbuild.compat.findings import Finding
from envbuild.compat.judge import lowest_driver
from envbuild.compat.request import framework_named
from envbuild.doctor.fixes import first_release_without
from envbuild.doctor.installed import Installed
from envbuild.doctor.pip_lines import extension_line, framework_line, other_build, pip, row_of
from envbuild.matrix.types import Build

_MOST = 3
# Another build of the framework cures these.
_OF_THE_BUILD: tuple[Code, ...] = (
    *("no-kernel-image", "ptx-jit", "ptx-too-new", "compiler-too-old", "cpu-build", "driver-too-old", "two-builds"),
    *("wrong-platform", "python-mismatch", "glibc-too-old", "glibc-too-new"),
    *("known-issue", "cudnn-mismatch", "cufft-error"),
)
# What can be done about these is less than what can be about any cause of theirs.
_SYMPTOMS: tuple[Code, ...] = ("crash", "cudnn-error", "cufft-error", "wrong-results")
_AGAIN = "Install {} again, with `pip install --force-reinstall --no-deps` and the same version."
_IN_WORDS: dict[Code, str] = {
    "compiler-too-old": "Install a build for a newer CUDA. `envbuild resolve` on that machine names one.",
    "cpu-build": "Install a GPU build of {}. `envbuild resolve` on that machine names the one for its card and driver.",
    "crash": (
        "Run it with `python -X faulthandler` to see in which package it crashes, and `envbuild doctor` in that "
        "environment."
    ),
    "cudnn-error": (
        "See with `nvidia-smi` that the card has memory free, and take other copies of cuDNN off the library path."
    ),
    "cudnn-mismatch": (
        "Install the cuDNN that the build was made with, and put it before any other on the library path."
    ),
    "cufft-error": "Install a build for CUDA 11.8 or later.",
    "damaged-library": _AGAIN,
    "dl-sym": "Install Paddle 2.4 or later.",
    "driver-too-new": "Install a driver of a branch that still supports the card.",
    "driver-too-old": "Update the NVIDIA driver, or install a build for an older CUDA.",
    "library-missing": "Install what {} lacks, and put its folder on the library path.",
    "no-avx": "Use a processor with AVX; in a virtual machine, pass the host's processor through.",
    "no-gpu": (
        "See that `nvidia-smi` lists the card, and that CUDA_VISIBLE_DEVICES does not hide it. With no GPU, install "
        "the CPU build."
    ),
    "no-kernel-image": (
        "Install a build of {} that has code for the card. `envbuild resolve` on that machine names one."
    ),
    "ptx-jit": (
        "Install a build that has machine code for the card. Until then, CUDA_CACHE_MAXSIZE=4294967296 keeps the wait "
        "to the first start."
    ),
    "ptx-too-new": "Update the NVIDIA driver, or install a build for the driver's own CUDA.",
    "slow-storage": (
        "`envbuild doctor --data FOLDER` tells whether to move the data to a faster disk or to add workers."
    ),
    "small-shm": "Start the container with `--shm-size 8g` or `--ipc=host`.",
    "wrong-results": (
        "`envbuild smoke --env PYTHON` compares the GPU's numbers with the CPU's, and `envbuild doctor` reads which "
        "cards the build is for."
    ),
    "two-builds": "Uninstall every build of {}, and then install the one that you want.",
}
_JETSON = (
    "On a Jetson, install NVIDIA's own wheel of {} for your JetPack release, or use NVIDIA's container for it. The "
    "usual wheels for Arm have no code for its GPU."
)


def repairs(findings: Iterable[Finding], installed: Installed) -> str | None:
    """Return what to do about the first few of these findings, or None if nothing is known."""
    repairer, texts = _Repairer(installed), dict[str, None]()
    for finding in sorted(findings, key=lambda each: each.code in _SYMPTOMS):
        if len(texts) < _MOST and (text := " ".join(repairer.repair(finding))):
            texts[text] = None
    return " ".join(texts) or None


@dataclass
class _Repairer:
    """Goes through findings, and knows what the earlier repairs have changed."""

    installed: Installed
    # The frameworks and packages that have been dealt with.
    done: set[str] = field(default_factory=set)
    # The faults of the frameworks that have been.
    codes: set[Code] = field(default_factory=set)

    def repair(self, finding: Finding) -> Iterator[str]:
        """Yield the sentences that a finding adds to the remedy."""
        installed, wants = self.installed, [Requirement(text) for text in finding.wants]
        subject = finding.subject or next(iter(installed.builds), None)
        is_of_package = finding.subject is not None and finding.subject not in installed.matrix.frameworks
        names = {each.name for each in wants}
        if subject in self.done or names & self.done or (not (is_of_package or wants) and finding.code in self.codes):
            return
        if wants or finding.remedy:
            yield from (*map(self._wanted, wants), *filter(None, [finding.remedy]))
        elif is_of_package:
            yield _of_package(finding.code, str(subject), installed)
        else:
            yield from self._of_framework(finding, subject)
        self.done |= names | ({str(subject)} if is_of_package else set())
        self.codes |= set() if is_of_package or wants else {finding.code}

    def _replacing(self, build: Build) -> str:
        """What is compiled against the framework has to suit the new build from here on."""
        line = framework_line(self.installed, build)
        self.installed = replace(self.installed, builds={**self.installed.builds, build.framework: build})
        self.done |= {build.framework, *self.installed.matrix.frameworks[build.framework].companions}
        return line

    def _wanted(self, requirement: Requirement) -> str:
        name, limits, matrix = requirement.name, str(requirement.specifier), self.installed.matrix
        if name == "python":
            return f"Make the environment with a Python{limits}."
        if framework := framework_named(name, matrix):
            own = self.installed.builds.get(framework)
            if not (self.installed.host.gpus or (own and own.cuda)):
                rivals = matrix.frameworks[framework].rivals
                package = next((each for each in rivals[::-1] if each in self.installed.versions), rivals[0])
                return (
                    f"Run {pip('install', package + limits)}. For a GPU build, use its package and its vendor's index."
                )
            build = other_build(self.installed, framework, limits)
            return self._replacing(build) if build else f"No known build of {name}{limits} suits this machine."
        if name in matrix.extensions and not limits and not matrix.extensions[name].is_standalone:
            return extension_line(self.installed, name)
        return f"Run {pip('install', str(requirement))}."

    def _of_framework(self, finding: Finding, name: str | None) -> Iterator[str]:
        installed, host, code = self.installed, self.installed.host, finding.code
        if installed.is_jetson and code in ("cpu-build", "no-kernel-image", "wrong-platform"):
            yield _JETSON.format(name or "the framework")
            return
        own, build = installed.builds.get(name or ""), None
        # Which build has code for a card cannot be said without the card.
        can_tell = (
            host.gpus or code in ("cpu-build", "two-builds") or (code == "driver-too-old" and host.driver_cuda and own)
        )
        if own and (later := first_release_without(installed.matrix, own, [finding])):
            build = other_build(installed, own.framework, f">={later}")
        elif own and own.cudnn and code == "cudnn-mismatch":
            yield (
                f"Install cuDNN {own.cudnn}, which this build was made with, and take other copies off "
                f"{installed.path_variable}. If another framework has pinned its own, give each an environment."
            )
            return
        elif name and can_tell and code in _OF_THE_BUILD:
            faulty = row_of(installed, name) if own and own.cuda and code != "two-builds" else None
            lowest = self._first_cuda if code in ("compiler-too-old", "cufft-error") else Version("0")
            build = other_build(installed, name, suits=lambda each: each != faulty and (each.cuda or lowest) >= lowest)
        if code == "driver-too-old":
            driver = lowest_driver(installed.matrix, own.cuda, host.numbering) if own and own.cuda else None
            yield f"Update the NVIDIA driver{f' to {driver} or later' if driver else ''}."
            yield f"Or keep the driver. {self._replacing(build)}" if build else "Or install a build for an older CUDA."
        elif build:
            yield self._replacing(build)
            if own and host.os == "windows" and code == "cpu-build" and build.version < own.version:
                yield "For a later release, use WSL."
        elif name and host.gpus and code == "no-kernel-image":
            yield (
                f"No known wheel of {name} runs on this card and driver. Use NVIDIA's container for it, or compile it."
            )
        elif code in _IN_WORDS or code in _OF_THE_BUILD:
            yield _IN_WORDS.get(code, "Install another release of {}.").format(name or "the framework")

    @property
    def _first_cuda(self) -> Version:
        """The first CUDA whose compilers know all the cards."""
        rows = (self.installed.matrix.architectures.get(each) for each in self.installed.host.capabilities)
        return max((row.first_cuda for row in rows if row), default=Version("0"))


def _of_package(code: Code, name: str, installed: Installed) -> str:
    extension = installed.matrix.extensions.get(name)
    if name.startswith("nvidia-") or code == "damaged-library":
        return _AGAIN.format(name)
    if code in ("driver-too-old", "ptx-too-new") or (
        code == "library-missing" and (not extension or extension.is_standalone)
    ):
        return _IN_WORDS[code].format(name)
    return extension_line(installed, name)
