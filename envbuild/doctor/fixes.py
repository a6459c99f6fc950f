"""The one command that mends what was found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from envbuild.codes import Code
from envbuild.compat.advice import Invocation, nearest_working
from envbuild.compat.findings import Finding
from envbuild.compat.request import Request, Wanted
from envbuild.compat.resolve import resolve, servable
from envbuild.compat.subjects import Subject
from envbuild.host.types import Host
from envbuild.matrix.types import Matrix

# No other environment mends these.
_NOT_THE_BUILD: tuple[Code, ...] = (
    "unknown",
    "slow-storage",
    "slow-start",
    "out-of-memory",
    "exception",
    "driver-mismatch",
    "no-gpu",
)


def fix_for(
    matrix: Matrix, framework: str, build: Subject | None, host: Host, findings: Sequence[Finding], flags: Sequence[str]
) -> str | None:
    """Return the `envbuild up` command that mends these findings, or None if no other environment would.

    `build` is None where its release is unknown or not to be trusted. `flags` describe the host.
    """
    troubles = [finding for finding in findings if finding.severity != "info" and finding.code not in _NOT_THE_BUILD]
    if not troubles:
        return None
    if host.gpus and not host.driver_cuda:
        # As `up` does for a card that is named without its driver.
        host = replace(host, driver_cuda=matrix.newest_toolkit_for(host.capabilities).version)
    any_release = Request((Wanted(framework),))
    request: Request | None = any_release
    if build and (later := _first_release_without(matrix, build, troubles)):
        request = Request((Wanted(framework, f">={later}"),))
    elif build:
        request = Request((Wanted(framework, f"=={build.version}"),))
        if host.gpus:
            request = replace(request, cuda=build.cuda)
            request = nearest_working(matrix, request, servable(matrix, request, host))
    # Where the GPU is not known, `up` finds out by itself whether this release can be had.
    if host.gpus and not (request and resolve(matrix, request, servable(matrix, request, host))):
        request = any_release if resolve(matrix, any_release, host) else None
    return Invocation("up", tuple(flags)).for_request(request) if request else None


def _first_release_without(matrix: Matrix, build: Subject, troubles: Sequence[Finding]) -> Version | None:
    """Return the first later release that is free of the known issues found, or None.

    Only issues that come with the release itself count, whatever its CUDA and cuDNN.
    """
    found = {finding.issue for finding in troubles if finding.code == "known-issue"}
    issues = [each for each in matrix.issues if each in found and not (each.when.cuda or each.when.cudnn)]
    ranges = [issue.when.releases for issue in issues if issue.when.releases]
    later = (each.version for each in matrix.frameworks[build.framework].builds if each.version > build.version)
    return min((version for version in later if ranges and not any(version in r for r in ranges)), default=None)
