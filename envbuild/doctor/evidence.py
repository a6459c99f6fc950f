"""The machine and the builds that a log shows."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from envbuild.doctor.mentions import Mention, Standing, is_same_release
from envbuild.doctor.scan import Hit, Scan
from envbuild.host.cards import find_gpu, is_arm_only
from envbuild.host.types import Gpu, Host
from envbuild.matrix.types import Device, Framework, Matrix
from envbuild.versions import Capability, Driver, cuda_of_variant, cudnn_of_number


@dataclass(frozen=True)
class Facts:
    """The lines of a log that state something, such as a driver's version, in the order of the rules."""

    hits: list[Hit]

    def all(self, name: str, framework: str | None = None) -> list[str]:
        """Return each value that the log gives for a fact. With `framework`, leave out other frameworks' lines."""
        about = (hit for hit in self.hits if framework is None or hit.rule.framework in (framework, None))
        return [hit.groups[name] for hit in about if name in hit.groups]

    def first(self, name: str, framework: str | None = None) -> str | None:
        """Return the value of a fact by the first rule that gives one, or None."""
        return next(iter(self.all(name, framework)), None)

    @property
    def system(self) -> str | None:
        """The operating system that the log shows, or None."""
        return next((hit.rule.os for hit in self.hits if hit.rule.os), None)


def _dotted(text: str) -> Version:
    """Read a version that a log writes as 8.6, 86 or '8 minor: 6'."""
    numbers = re.findall(r"\d+", text)
    return Version(".".join(numbers) if len(numbers) > 1 else f"{text[:-1] or 0}.{text[-1]}")


def _card(text: str, matrix: Matrix) -> Gpu | None:
    """Return the card that the longest start of the text names.

    nvidia-smi cuts names short, and A10... may be an A100.
    """
    words = re.sub(r"\S*\.\.\..*", "", re.split(r"\s{2,}|\n", text)[0]).rstrip(".").split()[:7]
    for count in range(len(words), 0, -1):
        name = " ".join(words[:count])
        if re.search(r"[A-Za-z] ?\d|^\d{3,4}|(?i:TITAN|DGX|Jetson) \w", name):
            with suppress(ValueError):
                return find_gpu(name, matrix)
    return None


def host_of(facts: Facts, matrix: Matrix) -> Host:
    """Piece together the machine that a log comes from. It is Linux on x86_64 unless shown otherwise."""
    cards = {gpu.capability: gpu for text in reversed(facts.all("gpu")) if (gpu := _card(text, matrix))}
    stated = dict.fromkeys(Capability(*_dotted(text).release[:2]) for text in facts.all("capability"))
    # The framework's own word beats a name, which may be that of a card that someone only mentions.
    gpus = [cards.get(each, Gpu(str(each), each)) for each in stated if each in matrix.architectures]
    if not gpus:
        best = next((hit.rule for hit in facts.hits if _card(hit.groups.get("gpu", ""), matrix)), None)
        named = (_card(hit.groups["gpu"], matrix) for hit in facts.hits if hit.rule == best)
        gpus = list({gpu.capability: gpu for gpu in named if gpu}.values())
    driver = None
    with suppress(ValueError):
        driver = Driver.parse(facts.first("driver") or "")
    cuda, toolkit, glibc = facts.first("driver_cuda"), driver and matrix.toolkit_of(driver), facts.first("glibc")
    if cuda and cuda.isdigit():
        cuda = f"{int(cuda) // 1000}.{int(cuda) % 1000 // 10}"
    driver_cuda = Version(cuda) if cuda else toolkit.version if toolkit else None
    is_arm = facts.first("arch") or facts.first("jetson") or any(is_arm_only(gpu, matrix) for gpu in gpus)
    # Where a framework has seen the card, its driver drives it.
    return Host(
        facts.system or "linux",
        "aarch64" if is_arm else "x86_64",
        tuple(gpus),
        driver,
        driver_cuda,
        Version(glibc) if glibc else None,
        None,
        True,
    )


def frameworks_of(found: Scan, matrix: Matrix) -> list[Framework]:
    """Return the frameworks that ran in a log, or failing that, those that it lists as installed."""
    every = matrix.frameworks.values()
    return [each for each in every if _has_run(each, found)] or [each for each in every if _mentions(each, found)]


def _has_run(framework: Framework, found: Scan) -> bool:
    return any(hit.rule.framework == framework.name for hit in (*found.facts, *found.signatures))


def _mentions(framework: Framework, found: Scan) -> list[Mention]:
    """Return the surest first, and of a list's rows, the GPU build's."""
    own = (
        each for name, each in found.mentions.items() if name in (framework.name, *framework.wheels, *framework.aliases)
    )
    return sorted(own, key=lambda each: (each.standing, not each.name.endswith("-gpu"), -len(str(each.version))))


@dataclass(frozen=True)
class Sighting:
    """What a log shows of one framework's build."""

    framework: str
    # Both None where the log does not show them.
    release: Version | None
    cuda: Version | None
    cudnn: Version | None
    # None unless the log tells which kind of build it is.
    kind: Device | None
    # A package list gives the release with no variant after it, as PyPI's build has; or there is no other.
    plain: bool
    # Its whole version is shown, is that of a final release, and has no rival in the text.
    is_exact: bool = True
    # Its own messages are in the log.
    has_run: bool = False
    # The log shows it at work on the GPU.
    has_started: bool = False
    # The text says that it is a CPU build, which is more than that PyPI's build of its name is one.
    is_cpu_build: bool = False
    # Its minor release is that of an installed, final build.
    is_sure: bool = True
    # Its whole version, if that is a nightly's or another pre-release's.
    prerelease: Version | None = None
    # Its label, such as ROCm's or a commit's, names no build that the matrices have, and its CUDA is not shown.
    is_foreign: bool = False

    def __str__(self) -> str:
        variant = f"for the {self.kind.upper()}" if self.kind else "of an unknown kind"
        release = self.release or "of an unknown release,"
        return f"{self.framework} {release} {f'for CUDA {self.cuda}' if self.cuda else variant}"


def _versions(framework: Framework, facts: Facts, found: Scan) -> list[Version]:
    """Return the versions that a log gives for one release of a framework, the surest first."""
    versions = []
    for text in facts.all("version", framework.name):
        with suppress(InvalidVersion):
            versions.append(Version(text.rstrip(".")))
    versions += [each.version for each in _mentions(framework, found)]
    # A development build calls itself 0.0.0, and what it is a build of is then not known.
    return [each for each in versions if versions[0] >= Version("0.1") and is_same_release(each, versions[0])]


def _kind_on_pypi(framework: Framework, release: Version | None, names: Collection[str], host: Host) -> Device | None:
    """Return the kind of build that PyPI has under these names."""
    on_pypi = [b for b in framework.builds if names and (b.platform, b.source) == (host.platform, "pypi")]
    same = [row for row in on_pypi if row.version == release]
    named = [row for row in on_pypi if row.package in names]
    rows = (
        [row for row in same if row in named]
        or [row for row in same if not row.cuda and row.package.startswith(tuple(names))]
        or named
    )
    return ("gpu" if any(row.cuda for row in rows) else "cpu") if rows else None


def sighting_of(framework: Framework, facts: Facts, found: Scan, host: Host) -> Sighting:
    """Work out a framework's release, CUDA and cuDNN from a log's lines and the versions that it gives."""
    name, versions, mentions = framework.name, _versions(framework, facts, found), _mentions(framework, found)
    stated, loaded = facts.first("cuda", name), facts.first("cudnn", name)
    cuda = _dotted(stated) if stated else next(filter(None, map(cuda_of_variant, map(str, versions))), None)
    cudnn = None if loaded is None else cudnn_of_number(int(loaded)) if loaded.isdigit() else _dotted(loaded)
    fullest = max(versions, key=lambda each: len(each.release), default=None)
    release = Version(fullest.base_version) if fullest else None
    labels = [each.local for each in versions if each.local]
    # JAX's label has only the major version of CUDA, and the release's row has the rest.
    major = re.match(r"cuda(1\d)\b", labels[0]) if labels else None
    rows = (
        b.cuda for b in framework.builds if major and b.cuda and (b.version, b.cuda.major) == (release, int(major[1]))
    )
    cuda = cuda or next(rows, None)
    # Someone who writes "paddle 2.6" or "torch 2.3.0" does not say which package or variant that is.
    names = [each.name for each in mentions if each.standing <= Standing.LISTED or each.name.endswith("-gpu")]
    on_pypi = _kind_on_pypi(framework, release, names, host)
    # conda's builds have bare versions too, and so only PyPI's GPU build in a list of pip's own is taken for granted.
    is_also_for_gpu = any(
        b.cuda and b.package in names and b.platform == host.platform and b.version == release for b in framework.builds
    )
    if (on_pypi == "cpu" and is_also_for_gpu) or (name == "torch" and facts.first("conda")):
        on_pypi = None
    has_started = bool(facts.first("started", name))
    has_run = _has_run(framework, found)
    kind = on_pypi
    if is_cpu_build := bool(facts.first("cpu_build", name) or labels[:1] == ["cpu"]):
        kind, cuda = "cpu", None
    elif cuda or major or (cudnn and has_run) or has_started or facts.first("gpu_build", name):
        kind = "gpu"
    variants = {b.cuda for b in framework.builds if b.cuda and (b.version, b.platform) == (release, host.platform)}
    plain = not cuda and (bool(on_pypi and on_pypi == kind) or (kind == "gpu" and len(variants) == 1))
    is_sure = bool(facts.first("version", name)) or any(each.is_sure for each in mentions[:1])
    prerelease = next((Version(each.public) for each in versions if each.is_prerelease), None)
    is_sure = is_sure and not prerelease
    is_foreign = bool(labels) and not (cuda or major or is_cpu_build)
    is_sure = is_sure and not is_foreign
    is_exact = bool(fullest and len(fullest.release) > 2 and is_sure)
    return Sighting(
        name,
        release,
        cuda,
        cudnn,
        kind,
        plain,
        is_exact=is_exact,
        has_run=has_run,
        has_started=has_started,
        is_cpu_build=is_cpu_build,
        is_sure=is_sure,
        prerelease=prerelease,
        is_foreign=is_foreign,
    )
