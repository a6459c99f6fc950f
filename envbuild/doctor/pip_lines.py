"""The pip commands that put a fitting build of a framework or an extension into someone's own environment."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.compat.advice import command_line
from envbuild.compat.candidates import usable
from envbuild.compat.extensions import Offer, Pairing
from envbuild.compat.request import Request, Wanted
from envbuild.compat.subjects import matching_row
from envbuild.compat.unbuilt import in_git
from envbuild.doctor.installed import Installed
from envbuild.host.types import Host
from envbuild.matrix.extensions import Extension
from envbuild.matrix.types import Build, Matrix
from envbuild.versions import minor

# These versions of CUDA run on the most cards and drivers.
_WIDEST = [Version(f"12.{each}") for each in range(9)]


def pip(*words: str) -> str:
    """Return a pip command in backticks."""
    return f"`{command_line(['pip', *words])}`"


def with_a_driver(matrix: Matrix, host: Host) -> Host:
    """Return a host whose driver is not known with the newest one for its cards, as `up` takes it."""
    if host.gpus and not host.driver_cuda:
        return replace(host, driver_cuda=matrix.newest_toolkit_for(host.capabilities).version)
    return host


def _wheels(installed: Installed, framework: str, releases: str = "") -> list[Build]:
    """Return the GPU builds that pip can install and that run on the host, as far as that is known. Best first."""
    matrix, host, wanted = (
        installed.matrix,
        with_a_driver(installed.matrix, installed.host),
        Wanted(framework, releases),
    )
    if host.gpus:
        return [each.build for each in usable(matrix, Request((wanted,), sources=("pypi", "vendor")), wanted, host)]
    builds = (
        b for b in matrix.frameworks[framework].builds if b.platform == host.platform and b.source != "conda-forge"
    )
    ceiling = host.driver_cuda or Version("99")
    fitting = [b for b in builds if b.cuda and b.cuda <= ceiling and b.version in wanted.specifier]
    return sorted(fitting, key=lambda b: (b.cuda in _WIDEST, b.version, b.cuda), reverse=True)


def _nearest(installed: Installed, builds: Iterable[Build], otherwise: Version | None = None) -> Build | None:
    """Return the build that changes least: the same release, or else the next one, for the machine's own CUDA.

    `otherwise` stands for the installed release where that is not known.
    """
    builds, toolkit = list(builds), installed.toolkit
    if not builds:
        return None
    builds = [b for b in builds if installed.python in b.pythons] or builds
    own = installed.version_of(builds[0].framework) or otherwise
    later = [b.version for b in builds if own and b.version >= own]
    release = min(later) if later else max(b.version for b in builds) if own else builds[0].version
    same = [b for b in builds if b.version == release]
    suited = [b for b in same if toolkit and b.cuda and b.cuda.major == toolkit.major and b.cuda <= toolkit]
    return max(suited, key=lambda b: b.cuda or toolkit or b.version, default=next(iter(same), None))


def other_build(
    installed: Installed, framework: str, releases: str = "", suits: Callable[[Build], bool] = bool
) -> Build | None:
    """Return the nearest GPU build within `releases` that runs on the machine and `suits`, or None."""
    lowest = Version(releases.removeprefix(">=")) if re.fullmatch(r">=[\d.]+", releases) else None
    return _nearest(installed, (b for b in _wheels(installed, framework, releases) if suits(b)), lowest)


def build_for_toolkit(installed: Installed, framework: str, major: int) -> Build | None:
    """For a build that expects this major version of CUDA on the machine, return one for the CUDA that it has."""
    wanted = installed.toolkit.major if installed.toolkit else max(major, 12)
    builds = [b for b in _wheels(installed, framework) if b.cuda and b.cuda.major == wanted != major]
    if not installed.version_of(framework):
        builds = [b for b in builds if b.source == "pypi"] or builds
    return _nearest(installed, builds)


def _index(build: Build) -> list[str]:
    if not build.page:
        return []
    index, is_an_index, _ = build.page.partition("{package}")
    return ["--index-url", index] if is_an_index else ["--find-links", build.page]


def _pin(installed: Installed, offer: Offer, build: Build) -> str:
    """From a page with all of a companion's variants, pip would take ROCm's. torchaudio had none before 0.10."""
    companions = installed.matrix.frameworks[build.framework].companions
    is_on_page = "--find-links" in _index(build) and offer.name in companions
    has_variants = offer.name != "torchaudio" or build.version >= Version("1.10")
    return f"{offer.name}=={offer.version}{build.variant * (is_on_page and has_variants)}"


def framework_line(installed: Installed, build: Build) -> str:
    """Return the sentences that replace a framework with this build, along with its companions."""
    framework = installed.matrix.frameworks[build.framework]
    if not (installed.system_is_known or build.page):
        # The vendor's index serves every system, and PyPI's build for Windows may be one for the CPU.
        twins = (b for b in framework.builds if b.page and b.platform == "win-64" and b.variant.startswith("+"))
        build = next((b for b in twins if (b.version, b.cuda) == (build.version, build.cuda)), build)
    rivals = [
        name
        for name in framework.rivals
        if name in installed.versions or any(b.package == name for b in framework.builds)
    ]
    companions = [name for name in framework.companions if name in installed.versions]
    offers = (_offer(installed, installed.matrix.extensions[name], build) for name in companions)
    # Such an extra only adds NVIDIA's libraries, over any that another framework has pinned.
    extras = [name for name in build.install if name.startswith(f"{build.package}[")]
    pins = [f"{name}=={build.version}" for name in build.install if name not in extras] or [
        f"{build.package}=={build.version}{build.variant}"
    ]
    pins += [_pin(installed, offer, build) for offer in offers if offer]
    what = f"{build.framework} {build.version} for {f'CUDA {build.cuda}' if build.cuda else 'the CPU'}"
    text = (
        f"Install {what}: {pip('uninstall', '-y', *rivals, *companions)}, then {pip('install', *pins, *_index(build))}."
    )
    if others := [name for name in framework.companions if name not in companions]:
        text += f" Add {' and '.join(others)} to both if you have {'them' if others[1:] else 'it'}."
    if extras:
        text += f" If no other framework is installed, {extras[0]} brings its CUDA and cuDNN too."
    if installed.python and installed.python not in build.pythons:
        text += f" It is for Python {min(build.pythons)} to {max(build.pythons)}."
    if build.runtime == "supplied" and build.cuda and build.cudnn:
        text += (
            f" It needs CUDA {build.cuda.major} and cuDNN "
            f"{minor(build.cudnn) if build.cudnn.release[1:] else build.cudnn} on the machine."
        )
    if build.cuda and not installed.host.gpus:
        text += (
            f" The card is not known here; `envbuild resolve {build.framework}` on that machine names the CUDA for it."
        )
    return text


def row_of(installed: Installed, framework: str) -> Build | None:
    """Return the row of the framework's build, or where only its release is known, that of PyPI's."""
    build = installed.builds.get(framework)
    if build is None or isinstance(build, Build):
        return build
    rows = installed.matrix.frameworks[framework]
    found = (matching_row(rows, build.version, build.platform, for_gpu=gpu, cuda=build.cuda) for gpu in (True, False))
    return next(filter(None, found), None)


def _offer(installed: Installed, extension: Extension, build: Build) -> Offer | None:
    """Return the prebuilt release of an extension that goes with a build, the nearest to the installed one."""
    host = with_a_driver(installed.matrix, installed.host)
    python = installed.python if installed.python in build.pythons else None
    offers = Pairing(installed.matrix, extension, build, [host], python).offers(SpecifierSet())
    fitting = {
        each.version: each
        for each in offers[::-1]
        if each.version and each.is_for_the_release and each.judgement.verdict == "ok"
    }
    own = installed.versions.get(extension.name)
    later = [version for version in fitting if own and version >= Version(own.public)]
    release = min(later) if later else max(fitting, default=None)
    return fitting[release] if release else None


def extension_line(installed: Installed, name: str) -> str:
    """Return the sentences that install an extension again, so that it goes with the framework."""
    extension = installed.matrix.extensions.get(name)
    framework = extension.framework if extension else None
    own = installed.builds.get(framework or "")
    if installed.is_jetson:
        # The published wheels are not for NVIDIA's builds of a framework.
        return _from_source(installed, name, extension)
    if extension and extension.conda_forge and own and own.source == "conda-forge":
        return (
            f"Install conda-forge's {name}, which goes with its {framework}: `conda install -c conda-forge "
            f"{extension.conda_forge}`."
        )
    build = row_of(installed, framework) if framework else None
    offer = _offer(installed, extension, build) if extension and build else None
    again = ["install", "--no-deps", "--force-reinstall"]
    if extension and build and offer and offer.version:
        words = [_pin(installed, offer, build)]
        if offer.row:
            python = installed.python or max(set(offer.row.python or build.pythons) & set(build.pythons))
            abi = Pairing(installed.matrix, extension, build, [installed.host]).abi
            address = offer.row.address_for(
                offer.version, framework=build.version, cuda=offer.cuda, abi=abi, python=python, platform=build.platform
            )
            words = [address] if offer.row.is_file else [*words, "--no-index", "--find-links", address]
        elif name in installed.matrix.frameworks[build.framework].companions:
            words += _index(build)
        other = " For another Python, change both `cp` tags." * bool(
            offer.row and offer.row.is_file and not installed.python
        )
        return f"Install the {name} that goes with {build.framework} {build.version}: {pip(*again, *words)}.{other}"
    if extension and extension.requires and not own:
        line = pip("install", "--upgrade", name, f"{framework}==X")
        return (
            f"Install the {name} that goes with your {framework}: {line}, where X is the version that `pip show "
            f"{framework}` gives."
        )
    return _from_source(installed, name, extension)


def _from_source(installed: Installed, name: str, extension: Extension | None) -> str:
    rules = extension or installed.matrix.extensions.get(name.partition("-")[0])
    variables = {"FORCE_CUDA": "1", **(rules.build.variables if rules else {})}
    if installed.host.gpus:
        variables["TORCH_CUDA_ARCH_LIST"] = ";".join(map(str, sorted(installed.host.capabilities)))
    setting = ", ".join(f"{key}={value}" for key, value in variables.items() if "{" not in value)
    fact = in_git(extension, SpecifierSet()) if extension else None
    words = ["install", "--no-build-isolation", "--no-deps", "--force-reinstall", "--no-cache-dir"]
    if fact and fact.git:
        how = pip(*words, fact.git)
    elif extension and extension.is_compiled_on_install:
        how = pip(*words, "--no-binary", name, name)
    else:
        how = f"{pip(*words, '.')} in the folder of its source, with no old `build` folder there"
    return (
        f"Compile {name} against the installed framework: with the nvcc of its CUDA on PATH and {setting} set, run "
        f"{how}."
    )
