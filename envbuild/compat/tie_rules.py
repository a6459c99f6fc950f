"""The judge's rules for a package that is tied to a CUDA, a release of a framework or a C++ ABI."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from packaging.version import Version

from envbuild.compat.findings import Finding, error, unknown
from envbuild.compat.judge import applies, code_on_card, toolkit_and_driver
from envbuild.compat.ties import Tie
from envbuild.host.types import Host
from envbuild.matrix.extensions import CxxAbi
from envbuild.matrix.types import Build, GpuCode, Matrix
from envbuild.versions import minor


def judge_ties(matrix: Matrix, ties: Iterable[Tie], build: Build, host: Host, python: Version | None) -> list[Finding]:
    """Judge packages beside a framework's build on a host. With no `python`, any of the build's will do."""
    return [
        replace(finding, subject=tie.name)
        for tie in ties
        for finding in (
            *_on_machine(matrix, tie, host),
            *_release(matrix, tie, build, host),
            *_cuda(matrix, tie, build),
            *_python(tie, build, python),
        )
    ]


def _on_machine(matrix: Matrix, tie: Tie, host: Host) -> Iterator[Finding]:
    """Yield why the driver or a card cannot run the package's CUDA, whichever build it is beside."""
    if not (tie.cuda and host.gpus):
        return
    cuda = minor(tie.cuda)
    findings = list(toolkit_and_driver(matrix, cuda, host, notes=False))
    findings += [f for gpu in host.gpu_kinds for f in code_on_card(matrix, host, gpu, GpuCode(), cuda, cite="")]
    for each in findings:
        if each.severity == "error":
            message = f"{tie.who} is built for CUDA {tie.cuda}; ask for its build for an older one. {each.message}"
            yield replace(each, message=message)


def _release(matrix: Matrix, tie: Tie, build: Build, host: Host) -> Iterator[Finding]:
    if tie.framework != build.framework:
        return
    if is_for_another_release([tie], build):
        newest = minor(max(matrix.frameworks[build.framework].released, default=build.version))
        meant = " or ".join(map(str, [each for each in tie.releases if each <= newest] or tie.releases[-1:]))
        # As for a known extension: a few such pairs do work.
        yield unknown(f"{tie.who} is compiled for {build.framework} {meant}; beside another it may not load, or crash.")
    # The matrices do not give every framework's ABI.
    is_known = build.platform != "win-64" and matrix.frameworks[build.framework].cxx11_abi
    if tie.abi and is_known and tie.abi != abi_of(matrix, build, host):
        yield error("abi-mismatch", f"{tie.who} has the {tie.abi} C++ ABI, and this build the other.")


def is_for_another_release(ties: Iterable[Tie], build: Build) -> bool:
    """Tell whether one of the packages names a release of this build's framework, and not this one."""
    return any(t.framework == build.framework and t.releases and minor(build.version) not in t.releases for t in ties)


def abi_of(matrix: Matrix, build: Build, host: Host) -> CxxAbi:
    """Return the C++ ABI of a framework's build for Linux."""
    conditions = matrix.frameworks[build.framework].cxx11_abi
    return "cxx11" if any(applies(when, build, host, None, None, ()) for when in conditions) else "pre-cxx11"


def _cuda(matrix: Matrix, tie: Tie, build: Build) -> Iterator[Finding]:
    if not tie.cuda or (build.cuda and build.cuda.major == tie.cuda.major):
        return
    extension, built = matrix.extensions.get(tie.name), f"{tie.who} is built for CUDA {tie.cuda}"
    is_linked = build.framework in (tie.framework, extension and extension.framework)
    if not build.cuda:
        if is_linked:
            yield error("abi-mismatch", f"{built}, and loads only beside a GPU build of {build.framework}.")
    elif tie.borrows_cuda or (is_linked and tie.borrows_cuda is None):
        yield error("abi-mismatch", f"{built}, and needs a {build.framework} for CUDA {tie.cuda.major}.")
    elif tie.borrows_cuda is None:
        doubt = unknown(f"{built}. Beside CUDA {build.cuda} it works only if it brings its own CUDA libraries.")
        yield replace(doubt, is_tolerated=True)


def _python(tie: Tie, build: Build, python: Version | None) -> Iterator[Finding]:
    if tie.python and tie.python not in ([minor(python)] if python else build.pythons):
        yield error("python-mismatch", f"{tie.who} is built for Python {tie.python}.")


def outdated_by(ties: Iterable[Tie], build: Build) -> list[Tie]:
    """Return the ties of the packages that were compiled before this release of their framework existed."""
    return [
        t for t in ties if t.steers and t.framework == build.framework and t.latest and t.latest < minor(build.version)
    ]


def describe_age(tie: Tie) -> str:
    """Return the sentence that says why a package wants a release no later than its `latest`."""
    return (
        f"{tie.who} was compiled when {tie.framework} {tie.latest} was the newest, against a C++ interface that "
        "changes with each release."
    )


def for_other_cuda(ties: Iterable[Tie], build: Build) -> tuple[list[Tie], list[Tie]]:
    """Return the ties that ask for another major version of CUDA than a build's, and those for another minor one."""
    majors, minors = [], []
    for tie in ties:
        if tie.steers and tie.cuda and build.cuda:
            if tie.cuda.major != build.cuda.major:
                majors.append(tie)
            elif tie.is_variant and len(tie.cuda.release) > 1 and tie.cuda != build.cuda:
                minors.append(tie)
    return majors, minors
