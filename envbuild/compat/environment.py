"""The judge of an inventory: every framework by `judge`, and every package's libraries by `PackageJudge`."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.binaries.coverage import package_of
from envbuild.binaries.nvidia import cuda_major_of, product_of
from envbuild.compat import kernels
from envbuild.compat.extensions import faults_of, other_cuda
from envbuild.compat.findings import Finding, Judgement, error, not_judged, unknown
from envbuild.compat.judge import Installation, judge, judge_without_card
from envbuild.compat.packages import PackageJudge, Surroundings, platform_of
from envbuild.compat.parts import needs_of
from envbuild.compat.subjects import ObservedBuild, Subject, matching_row
from envbuild.host.types import Host
from envbuild.inventory.types import Component, Inventory
from envbuild.matrix.types import CudnnRange, Framework, GpuCode, Matrix
from envbuild.versions import cuda_of_variant

_CUDNN_PACKAGES = re.compile(r"nvidia-cudnn-cu(\d+)|(?:lib)?cudnn")


@dataclass(frozen=True)
class Policy:
    """What the user, and the command that asks, have a say in."""

    # The packages whose errors and doubts are only warnings.
    accept: Collection[str] = ()
    # The frameworks that are there to be used. None: those built for a GPU, or else all. Others came with a package.
    frameworks: Collection[str] | None = None
    # False where the host has no GPU only because none was found, and the environment may be meant for another.
    knows_the_card: bool = True
    # Whether to add remarks that do not bear on this environment as it is, such as a fault with an absent package.
    remarks: bool = True


def judge_inventory(matrix: Matrix, inventory: Inventory, host: Host, policy: Policy = Policy()) -> Judgement:
    """Judge everything in an inventory for a host."""
    builds = installed_builds(matrix, inventory, host)
    around = Surroundings(matrix, inventory, host, builds)
    findings: list[Finding] = []
    for name in builds:
        parts = inventory.parts_of(matrix.frameworks[name])
        names = [name, *(part.name for part in parts if part.name)]
        findings += _about(names, _framework(around, matrix.frameworks[name], parts, policy), policy)
    for component in inventory.components:
        if not any(component.is_part_of(matrix.frameworks[name]) for name in builds):
            package = PackageJudge(around, component, search=around.dll_search([component]))
            bounds = undeclared_bounds(matrix, inventory, list(builds.values()), component)
            own = (*package.findings(), *bounds, *_as_extension(around, component))
            findings += _about([component.name] if component.name else [], own, policy)
    if inventory.unread:
        findings.append(unread_packages(inventory.unread))
    elif not builds and not any(each.coverage for component in inventory.components for each in component.libraries):
        findings.append(not_judged("It holds no framework and no GPU code, so there is nothing to judge for a GPU."))
    return Judgement(tuple(dict.fromkeys(findings)))


def unread_packages(names: Sequence[str]) -> Finding:
    """Return the note that these packages are outside a verdict, because their files have not been seen."""
    message = f"Not judged: {', '.join(names)}. Packages are judged from their files, once `envbuild up` has them."
    return not_judged(message, names[0] if len(names) == 1 else None)


def _about(names: Sequence[str], findings: Iterable[Finding], policy: Policy) -> Iterator[Finding]:
    """Findings about one package, which goes by any of these names."""
    is_accepted = not set(names).isdisjoint(policy.accept)
    for finding in findings:
        finding = replace(finding, subject=names[0] if names else None)
        yield replace(finding, severity="warning", accepted=True) if is_accepted and finding.blocks else finding


def _rivals(framework: Framework, inventory: Inventory) -> list[Component]:
    return [inventory.wheels[name] for name in framework.rivals if name in inventory.wheels]


def installed_builds(matrix: Matrix, inventory: Inventory, host: Host) -> dict[str, ObservedBuild]:
    """Return the build of each framework in an inventory. Its files say what they can, and its row the rest."""
    present = (each for each in matrix.frameworks.values() if any(r.release for r in _rivals(each, inventory)))
    return {each.name: _installed_build(matrix, each, inventory, host) for each in present}


def _installed_build(matrix: Matrix, framework: Framework, inventory: Inventory, host: Host) -> ObservedBuild:
    parts, rivals = inventory.parts_of(framework), _rivals(framework, inventory)
    version = [each.parsed_version for each in rivals if each.parsed_version][-1]
    release, package = Version(version.base_version), package_of(each for part in parts for each in part.libraries)
    platform = platform_of(package.main) if package.main else host.platform
    cuda = next(filter(None, (each.cuda or cuda_of_variant(each.version or "") for each in rivals)), None)
    major = max(filter(None, map(cuda_major_of, package.needed)), default=None)
    from_conda = any(part.kind == "conda" for part in parts)
    row = matching_row(
        framework,
        release,
        platform,
        for_gpu=bool(package.coverage),
        cuda=cuda,
        packages=[part.name for part in parts if part.name],
        signs=[
            lambda row: (row.source == "conda-forge") == from_conda,
            lambda row: bool(major and row.cuda and row.cuda.major == major.major),
            lambda row: f"{row.version}{row.variant}" == str(version),
        ],
    )
    build = ObservedBuild.predicted_by(row) if row else ObservedBuild(framework.name, release, platform, cuda)
    build = replace(build, evidence="measured", glibc=package.glibc)
    if not package.main:
        return replace(build, cuda=None, cudnn=None, code=GpuCode())
    code = GpuCode.measured(package.coverage)
    cudnn = build.cudnn or next(filter(None, (each.cudnn for each in rivals)), None)
    lowest = kernels.toolkits_that_make(code, matrix)[0]
    return replace(
        build, cuda=build.cuda or max(lowest, major or lowest), cudnn=cudnn, code=code, cite=package.main.name
    )


def _installed_cudnn(inventory: Inventory, build: ObservedBuild) -> tuple[Version | None, CudnnRange | None]:
    """The cuDNN that a build would load, and the GPUs that its files have code for."""
    candidates = [
        each
        for each in inventory.components
        if (match := _CUDNN_PACKAGES.fullmatch(each.name or "")) and build.cuda and each.release
        if match[1] in (None, str(build.cuda.major)) and (each.libraries or each.kind == "wheel")
    ]
    # conda's build links to conda's cuDNN, and any other prefers NVIDIA's wheel.
    package = min(candidates, key=lambda each: (each.kind == "conda") != (build.source == "conda-forge"), default=None)
    version = package and package.parsed_version
    loaded = inventory.loaded_cudnn
    if not (package and version and build.cuda) or (loaded and loaded.release[:2] != version.release[:2]):
        return loaded, None
    machine = package_of(each for each in package.libraries if product_of(each.name) == "cudnn").coverage.machine
    cite = f"{package.name} {package.version}"
    return version, CudnnRange.measured(version, build.cuda.major, machine, cite, build.platform) if machine else None


def opened_by_name(matrix: Matrix, build: ObservedBuild) -> list[str]:
    """Return the CUDA libraries that a build opens as it runs, which its files do not link to."""
    if not (build.cuda and build.cudnn) or build.runtime == "bundled":
        return []
    windows, unversioned = build.platform == "win-64", matrix.frameworks[build.framework].opens_unversioned
    if unversioned and build.version in unversioned and build.cuda.major < 12 and not windows:
        return [f"lib{stem}.so" for stem in ("cublas", "cudnn", "curand", "cusolver")]
    reached = [first for first in matrix.sonames if first <= build.cuda]
    known = matrix.sonames[max(reached)] if reached else {}
    suffixes = {"cudnn": str(build.cudnn.major)} | {
        k: v for k, v in known.items() if re.match("cublas|cudart|cufft", k)
    }
    return [f"{k}64_{v.replace('.', '')}.dll" if windows else f"lib{k}.so.{v}" for k, v in suffixes.items()]


def _framework(
    around: Surroundings, framework: Framework, parts: Sequence[Component], policy: Policy
) -> Iterator[Finding]:
    matrix, inventory, host, build = around.matrix, around.inventory, around.host, around.frameworks[framework.name]
    rivals = _rivals(framework, inventory)
    yield from two_builds(framework, rivals, build.platform)
    if not any(part.has_files for part in parts):
        yield unknown(f"No file of {framework.title} is where its record of files says.")
        return
    on_gpu = [name for name, each in around.frameworks.items() if each.cuda]
    is_wanted = framework.name in (policy.frameworks or on_gpu or around.frameworks)
    cudnn, cudnn_range = _installed_cudnn(inventory, build)
    installation = Installation("dl_sym.so" in inventory.library_names, cudnn_range, policy.remarks)
    packages = {name: SpecifierSet(f"=={each.release}") for name, each in inventory.wheels.items() if each.release}
    packages |= {name: SpecifierSet(f"=={each.version}") for name, each in around.frameworks.items()}
    declared = next(filter(None, (each.cuda for each in rivals)), None)
    if not build.cuda and host.gpus and declared:
        yield error("cpu-build", f"{framework.title} says that it is for CUDA {declared}, but holds no GPU code.")
    elif bool(build.cuda) == bool(host.gpus) or (is_wanted and (host.gpus or policy.knows_the_card)):
        yield from judge(matrix, build, host, cudnn, None, packages, installation).findings
    else:
        if not build.cuda:
            yield Finding("cpu-build", "warning", f"{framework.title} is a CPU build, and will not use the GPU.")
        elif is_wanted:
            yield unknown("This is a GPU build, and there is no working GPU here. --gpu judges it for another machine.")
        yield from judge_without_card(matrix, build, host, cudnn, packages, installation).findings
    joined = Component(
        "wheel",
        framework.title,
        libraries=tuple(each for part in parts for each in part.libraries),
        lost=tuple(name for part in parts for name in part.lost),
        damaged=tuple(sentence for part in parts for sentence in part.damaged),
        ruined=tuple(name for part in parts for name in part.ruined),
        not_found=tuple(name for part in parts for name in part.not_found),
    )
    search = around.dll_search(parts, build)
    opens = opened_by_name(matrix, build)
    if search and build.cuda and build.cudnn and not opens:
        # On Windows cuDNN is always a DLL of its own, whether the build carries it or pins NVIDIA's wheel.
        opens = [f"cudnn64_{build.cudnn.major}.dll"]
    yield from PackageJudge(around, joined, True, opens if is_wanted else (), search).findings()


def two_builds(framework: Framework, rivals: Sequence[Component], platform: str) -> Iterator[Finding]:
    """Yield an error if these wheels, each of which is the framework, are different builds of it."""
    builds = [build for build in framework.builds if build.platform == platform]
    # One with no rows may be the same files under another name, as tensorflow-gpu is.
    kinds = {any(b.cuda for b in rows) for each in rivals if (rows := [b for b in builds if b.package == each.name])}
    if len(kinds) > 1 or len({each.version for each in rivals}) > 1:
        names = " and ".join(f"{each.name} {each.version}" for each in rivals)
        yield error("two-builds", f"{names} are both installed, and have overwritten each other's files.")


def _as_extension(around: Surroundings, component: Component) -> Iterator[Finding]:
    """What the matrices know of an extension's release, and its libraries do not show: it checks some things itself."""
    extension, release = around.matrix.extensions.get(component.name or ""), component.release
    if not (extension and release and component.kind == "wheel" and extension.framework in around.frameworks):
        return
    build = around.frameworks[str(extension.framework)]
    if cause := other_cuda(extension, release, component.cuda, build.cuda):
        yield error("abi-mismatch", f"{cause}; this one is for CUDA {build.cuda}.", "its version file")
    if component.is_published:
        yield from faults_of(extension, release, build.version)


def undeclared_bounds(
    matrix: Matrix, inventory: Inventory, builds: Sequence[Subject], component: Component
) -> Iterator[Finding]:
    """Judge the limits that the matrices know a package to have, and that its metadata does not state."""
    if component.kind != "wheel" or not (component.name and component.release and builds):
        return
    versions = {component.name: str(component.version)}
    for need in needs_of(matrix, builds, versions):
        for name, limits in need.bounds.items():
            other = inventory.wheels[name].parsed_version if name in inventory.wheels else None
            if other and not limits.contains(other, prereleases=True):
                message = f"{component.name} {component.version} needs {name}{limits}, not {other}."
                yield Finding("package-conflict", "error", message, wants=(f"{name}{limits}",))
