"""The judge's rules for a framework: does this build, with this cuDNN, run on this machine?"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.codes import Code
from envbuild.compat import kernels
from envbuild.compat.findings import Finding, Judgement, error, unknown
from envbuild.compat.request import Asked
from envbuild.compat.subjects import Subject
from envbuild.host.types import Gpu, Host
from envbuild.matrix.types import Condition, CudnnRange, GpuCode, Matrix
from envbuild.versions import Driver, minor, satisfiable


@dataclass(frozen=True)
class Installation:
    """What is known of a build that is installed, and not merely proposed. Its packages are then all that there are."""

    # Whether envbuild's replacement for glibc's `_dl_sym` is there.
    has_dl_sym: bool
    # The GPUs that the installed cuDNN's files have code for.
    cudnn_range: CudnnRange | None
    # Whether to add remarks that do not bear on it as it is.
    remarks: bool


def judge(
    matrix: Matrix,
    build: Subject,
    host: Host,
    cudnn: Version | None = None,
    python: Version | None = None,
    packages: Asked | None = None,
    installation: Installation | None = None,
    *,
    as_notes: Collection[Code] = (),
) -> Judgement:
    """Judge a framework's build for a host. `cudnn` is the one in use, by default the one that it was made with.

    What would be a warning with one of the codes in `as_notes` is given as a note. The verdict is the same either way.
    """
    cudnn, remarks = cudnn or build.cudnn, installation is None or installation.remarks
    findings = list(_system(build, host, python))
    if build.cuda is None:
        if host.gpus:
            message = f"This is a CPU build: it holds no GPU code, and would not use the {host.gpus[0].name}."
            findings.append(error("cpu-build", message))
    elif not host.gpus:
        findings.append(error("no-gpu", "This is a GPU build, and the machine has no NVIDIA GPU."))
    else:
        for gpu in host.gpu_kinds:
            findings += _card_and_driver(matrix, host, gpu)
            findings += code_on_card(matrix, host, gpu, build.code, build.cuda, cite=build.cite)
            findings += _compiler(matrix, build, build.cuda, replace(host, gpus=(gpu,)), packages or {})
            if cudnn:
                measured = installation.cudnn_range if installation else None
                findings += _cudnn_on_card(matrix, build.platform, build.cuda, cudnn, gpu, measured)
        findings += toolkit_and_driver(matrix, build.cuda, host, remarks)
        findings += _cudnn_and_build(build, cudnn)
    findings += _release(matrix, build, host, cudnn, python, packages or {}, installation)
    return _about(build, findings, as_notes)


def judge_without_card(
    matrix: Matrix,
    build: Subject,
    host: Host,
    cudnn: Version | None = None,
    packages: Asked | None = None,
    installation: Installation | None = None,
    *,
    as_notes: Collection[Code] = (),
) -> Judgement:
    """Judge what can be judged of a build when the GPU is not known. That is never enough for an ok.

    The arguments are those of `judge`.
    """
    host = replace(host, gpus=())
    findings = list(_system(build, host, None))
    findings += _release(matrix, build, host, cudnn or build.cudnn, None, packages or {}, installation)
    if build.cuda and host.driver_cuda:
        findings += toolkit_and_driver(matrix, build.cuda, host, installation is None or installation.remarks)
    return _about(build, [*findings, *_cudnn_and_build(build, cudnn)], as_notes)


def _about(build: Subject, findings: Iterable[Finding], as_notes: Collection[Code]) -> Judgement:
    """Return the judgement that the findings make, each once and with the framework as its subject."""

    def stated(finding: Finding) -> Finding:
        is_note = finding.severity == "warning" and finding.code in as_notes
        return replace(finding, subject=build.framework or None, severity="info" if is_note else finding.severity)

    return Judgement(tuple(dict.fromkeys(map(stated, findings))))


def _release(
    matrix: Matrix,
    build: Subject,
    host: Host,
    cudnn: Version | None,
    python: Version | None,
    packages: Asked,
    installation: Installation | None,
) -> Iterator[Finding]:
    """Yield what the matrices know of the release, beyond its code."""
    holds = partial(applies, build=build, host=host, cudnn=cudnn, python=python, packages=packages)
    yield from _known_issues(matrix, build, holds, packages, installation)
    yield from _bounds(matrix, build, holds, packages, installation is not None)
    if build.evidence in ("reported", "inferred"):
        message = f"What is known of this build is {build.evidence}, not measured or published by its vendor."
        yield Finding("weak-evidence", "info", message, build.cite)


def applies(
    when: Condition,
    build: Subject,
    host: Host,
    cudnn: Version | None,
    python: Version | None,
    packages: Collection[str],
) -> bool:
    """Tell whether the condition of a need or a known issue holds for this build, host and packages."""

    def within(limit: SpecifierSet | None, version: Version | None) -> bool:
        return limit is None or (version is not None and version in limit)

    return (
        within(when.releases, build.version)
        and (not when.platforms or build.platform in when.platforms)
        and (not when.sources or build.source in when.sources)
        and when.device in (None, "gpu" if build.cuda else "cpu")
        and within(when.cuda, build.cuda)
        and within(when.cudnn, cudnn)
        and within(when.python, python)
        and within(when.glibc, host.glibc)
        and (not when.capabilities or not host.capabilities.isdisjoint(when.capabilities))
        and (not when.beside or any(name in packages for name in when.beside))
    )


def _listed(values: Iterable[object]) -> str:
    return ", ".join(map(str, values))


def _system(build: Subject, host: Host, python: Version | None) -> Iterator[Finding]:
    if build.platform != host.platform:
        yield error("wrong-platform", f"It is built for {build.platform}, not {host.platform}.")
    if python and minor(python) not in build.pythons:
        yield error("python-mismatch", f"It is built for Python {_listed(build.pythons)}, not {minor(python)}.")
    if build.glibc and host.glibc and host.glibc < build.glibc:
        yield error("glibc-too-old", f"It needs glibc {build.glibc}; the machine has {host.glibc}.")
    if build.avx and host.avx is False:
        yield error("no-avx", "It needs a processor with AVX, which this one lacks or a hypervisor hides.")


def _card_and_driver(matrix: Matrix, host: Host, gpu: Gpu) -> Iterator[Finding]:
    row = matrix.architectures.get(gpu.capability)
    # A detected card is proof that its driver drives it.
    if host.detected or row is None or host.driver_cuda is None:
        return
    toolkit = matrix.toolkit_up_to(host.driver_cuda)
    if row.last_driver and toolkit and toolkit.branch > row.last_driver:
        message = f"Drivers after branch {row.last_driver} do not support the {gpu}."
        yield error("driver-too-new", message, "gpus.yaml")
    first = matrix.toolkit_up_to(row.first_cuda)
    if first and host.driver_cuda < row.first_cuda:
        yield error("driver-too-old", f"The {gpu} needs a driver of branch {first.branch} or later.", "gpus.yaml")


def code_on_card(
    matrix: Matrix, host: Host, gpu: Gpu, code: GpuCode, cuda: Version, *, cite: str, who: str = "It"
) -> Iterator[Finding]:
    """Judge GPU code, compiled by this CUDA, for one card. `who` is what the messages call its owner."""
    capability = gpu.capability
    row = matrix.architectures.get(capability)
    if row and row.last_cuda and cuda > row.last_cuda:
        built = "" if who == "It" else f"{who} is built with CUDA {cuda} or later. "
        message = f"{built}CUDA {cuda} has dropped the {gpu}; the last CUDA for it is {row.last_cuda}."
        yield error("no-kernel-image", message, "gpus.yaml")
        return
    arm = host.platform == "linux-aarch64"
    if any(kernels.machine_code_runs(target, capability, matrix, cuda, arm) for target in code.machine):
        return
    possible = kernels.toolkit_can_serve(cuda, capability, matrix)
    if code.partial and possible and capability not in code.lacks:
        known = f" It is known to have {_listed(code.machine)}." if code.machine else ""
        yield unknown(f"Whether it has machine code for the {gpu} is not known.{known}", cite)
        return
    missing = f"{who} has no machine code for the {gpu}"
    if not code.partial:
        missing += f", only for {_listed(code.machine)}" if code.machine else ""
    elif not possible:
        missing += f", which CUDA {cuda} predates"
    if code.ptx is None:
        yield unknown(f"{missing}, and whether it has PTX is not known.", cite)
    elif not any(kernels.ptx_runs(target, capability, matrix) for target in code.ptx):
        yield error("no-kernel-image", f"{missing}, and no PTX that the driver could compile for it.", cite)
    elif not _driver_reads_ptx(matrix, cuda, code.ptx_isa, host):
        message = f"{missing}, and a driver for CUDA {host.driver_cuda} cannot compile PTX from CUDA {cuda}."
        yield error("ptx-too-new", message, "cuda.yaml")
    else:
        message = f"{missing}. The driver would compile its PTX at the first call, which can take many minutes."
        yield Finding("ptx-jit", "warning", message, cite)


def _driver_reads_ptx(matrix: Matrix, cuda: Version, isa: Version | None, host: Host) -> bool:
    if host.driver_cuda is None:
        return True
    driver, toolkit = matrix.toolkit_up_to(host.driver_cuda), matrix.toolkits.get(cuda)
    needed = isa or (toolkit.ptx_isa if toolkit else None)
    return driver.ptx_isa >= needed if driver and needed else host.driver_cuda >= cuda


def _compiler(matrix: Matrix, build: Subject, cuda: Version, host: Host, packages: Asked) -> Iterator[Finding]:
    """Judge whether the compiler that a build runs with knows the host's one GPU."""
    framework, (gpu,) = matrix.frameworks.get(build.framework), host.gpus
    if not (framework and framework.compiles_at_run_time):
        return
    for need in framework.needs:
        if need.compiler and applies(need.when, build, host, build.cudnn, None, packages):
            # A package that is asked for, or installed, can keep the later compiler out.
            can_be_met = all(satisfiable(need.bounds[name] & packages[name]) for name in need.bounds.keys() & packages)
            cuda = max(cuda, need.compiler) if can_be_met else cuda
    if not kernels.toolkit_can_serve(cuda, gpu.capability, matrix):
        message = f"It compiles its kernels as it runs, and its compiler, from CUDA {cuda}, predates the {gpu}."
        yield error("compiler-too-old", message, build.cite)


def lowest_driver(matrix: Matrix, cuda: Version, numbering: str) -> Driver | None:
    """Return the oldest driver that runs this CUDA, or None if that is not known. A card may need a later one."""
    toolkit = matrix.toolkits.get(cuda)
    return matrix.floors.get(cuda.major, {}).get(numbering) or (toolkit.driver_for(numbering) if toolkit else None)


def toolkit_and_driver(matrix: Matrix, cuda: Version, host: Host, notes: bool = True) -> Iterator[Finding]:
    """Judge whether the host's driver runs this CUDA. With `notes`, say so where it does only by compatibility."""
    if host.driver_cuda is None:
        yield unknown("The driver's version is not known.")
        return
    own = matrix.toolkit_up_to(host.driver_cuda)
    # With only the driver's CUDA version to go by, assume the first driver that had it.
    driver = host.driver or (own.driver_for(host.numbering) if own else None)
    floor = matrix.floors.get(cuda.major, {}).get(host.numbering)
    needed = lowest_driver(matrix, cuda, host.numbering)
    has = f"driver {host.driver}" if host.driver else f"a driver for CUDA {host.driver_cuda}"
    if host.driver_cuda >= cuda:
        # Within the toolkit's own branch, the earliest drivers can still be too old.
        if floor or not (host.driver and needed) or host.driver.at_least(needed):
            return
    elif floor and driver and driver.at_least(floor):
        message = (
            f"CUDA {cuda} runs on {has} through minor-version compatibility; "
            "anything that compiles PTX at run time may need a newer driver."
        )
        if notes:
            yield Finding("minor-version-compatibility", "info", message, "cuda.yaml")
        return
    wanted = f"driver {needed} or later" if needed else "a newer driver"
    yield error("driver-too-old", f"CUDA {cuda} needs {wanted}; the machine has {has}.", "cuda.yaml")


def _cudnn_on_card(
    matrix: Matrix, platform: str, cuda: Version, cudnn: Version, gpu: Gpu, installed: CudnnRange | None
) -> Iterator[Finding]:
    fitting = matrix.cudnn_ranges_for(cudnn, cuda)
    # Code for a card can linger after NVIDIA has dropped it, so the vendor's word counts beside the measurement.
    stated = [row for row in fitting if row.evidence != "measured"][:1]
    measured = [row for row in fitting if row.platform in (platform, "linux-64")]
    rows = ([installed] if installed else sorted(measured, key=lambda row: row.platform == platform)[-1:]) + stated
    if not rows:
        yield unknown(f"Which GPUs cuDNN {cudnn} for CUDA {cuda} supports is not known.", "cudnn.yaml")
    elif row := next((row for row in rows if gpu.capability < row.oldest), None):
        message = f"cuDNN {minor(cudnn)} has dropped the {gpu}; it needs {row.oldest} or later."
        yield error("cudnn-mismatch", message, row.cite)
    elif row := next((row for row in rows if gpu.capability.major > row.newest.major), None):
        message = f"cuDNN {minor(cudnn)} predates the {gpu}, so the driver would have to compile its PTX."
        yield Finding("ptx-jit", "warning", message, row.cite)


def _cudnn_and_build(build: Subject, cudnn: Version | None) -> Iterator[Finding]:
    if cudnn and build.cudnn and (cudnn.major != build.cudnn.major or cudnn.minor < build.cudnn.minor):
        message = f"It needs cuDNN {minor(build.cudnn)} or a later {build.cudnn.major}.x, not {cudnn}."
        yield error("cudnn-mismatch", message, "NVIDIA's cuDNN compatibility guide")


def _known_issues(
    matrix: Matrix,
    build: Subject,
    holds: Callable[[Condition], bool],
    packages: Collection[str],
    installation: Installation | None,
) -> Iterator[Finding]:
    for issue in matrix.issues:
        if issue.framework != build.framework or not holds(issue.when):
            continue
        strikes = any(package in packages for package in issue.packages)
        is_idle = bool(issue.packages) or issue.severity == "info"
        if issue.code == "dl-sym" and installation:
            strikes, is_idle = not installation.has_dl_sym, True
        if strikes or not is_idle or installation is None or installation.remarks:
            yield Finding(issue.code, "error" if strikes else issue.severity, issue.message, issue.cite, issue=issue)


def _bounds(
    matrix: Matrix, build: Subject, holds: Callable[[Condition], bool], packages: Asked, is_installed: bool
) -> Iterator[Finding]:
    framework = matrix.frameworks.get(build.framework)
    for name in sorted(packages.keys() - matrix.frameworks.keys()):
        allowed = packages[name]
        if name in matrix.last_on_pypi and satisfiable(published := allowed & f"<={matrix.last_on_pypi[name]}"):
            allowed = published
        for need in framework.needs if framework else ():
            if name in need.bounds and holds(need.when):
                allowed &= need.bounds[name]
                if not satisfiable(allowed):
                    message = f"This release needs {name}{need.bounds[name]}, not {name}{packages[name]}."
                    if not packages[name]:
                        message = f"This release needs {name}{need.bounds[name]}, which PyPI does not have."
                    conflict = replace(
                        error("package-conflict", message, need.cite), wants=(f"{name}{need.bounds[name]}",)
                    )
                    # A bound that is cheap to keep when choosing is too little ground to condemn what may work.
                    if is_installed and need.evidence != "vendor":
                        yield replace(conflict, severity="warning")
                        yield unknown(
                            "That pairing is known to fail for some, and may work for you; "
                            "`envbuild smoke --env` tries it."
                        )
                    else:
                        yield conflict
                    break
