"""`check --image`: judges any image by what it holds."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from packaging.version import Version

from envbuild.compat.advice import Invocation, working_request
from envbuild.compat.container import judge_variables, with_forward_compatibility
from envbuild.compat.environment import Policy, installed_builds, judge_inventory
from envbuild.compat.findings import Finding, Judgement, error, not_judged
from envbuild.compat.remedies import remedy_for
from envbuild.compat.request import Request, Wanted
from envbuild.doctor.installed import Installed
from envbuild.doctor.remedies import repairs
from envbuild.host.describe import in_container
from envbuild.host.types import Host
from envbuild.inventory.image.pythons import PYTHON
from envbuild.matrix.containers import load_containers
from envbuild.matrix.types import Matrix
from envbuild.progress import Progress
from envbuild.project.fit import judge_locked, policy_for
from envbuild.project.lock import Environment
from envbuild.steps.arguments import HostArguments
from envbuild.steps.check_targets import Verdicts, verdicts_json, worst_of
from envbuild.steps.image_contents import ImageContents, read_image
from envbuild.steps.results import CheckResult
from envbuild.versions import Driver

_OWN_IMAGES = "`envbuild ci matrix` shows which images the targets need, and `envbuild build --all` builds them."


@dataclass(frozen=True)
class ImageCheck(CheckResult):
    """The verdict on an image."""

    host: Host
    # Its Python and its frameworks. None where it has no Python, or is for another processor.
    environment: Environment | None
    # Where it was judged for a project's targets. `host` is then the one that fares worst.
    targets: Verdicts = field(default_factory=dict)
    # The path, in the image, of the Python whose files were read. None where no files were.
    interpreter: str | None = None
    # Whether envbuild has installed its frameworks, so that it is known where they are from.
    is_envbuilds: bool = False

    def to_json(self) -> dict[str, Any]:
        """Return the object that `check --image --json` prints."""
        summary = self.environment.summary_json() if self.environment else {"python": None, "builds": []}
        if not self.is_envbuilds:
            summary["builds"] = [each | {"source": None} for each in summary["builds"]]
        return summary | {"interpreter": self.interpreter} | verdicts_json(self.targets) | super().to_json()


def check_image(
    matrix: Matrix,
    image: str,
    host: Host,
    host_flags: HostArguments,
    *,
    env: str | None = None,
    progress: Progress | None = None,
) -> ImageCheck:
    """Judge an image, on this machine or in its registry. `env` names one of its Pythons."""
    return _judge(matrix, read_image(image, matrix, host.arch, env, progress), host, host_flags)


def check_image_on_targets(
    matrix: Matrix, image: str, hosts: Mapping[str, Host], *, env: str | None = None, progress: Progress | None = None
) -> ImageCheck:
    """Judge an image for each of a project's targets. It is read once for each of their processors."""
    found = {arch: read_image(image, matrix, arch, env, progress) for arch in sorted({h.arch for h in hosts.values()})}
    results = {name: _judge(matrix, found[host.arch], host, HostArguments(target=name)) for name, host in hosts.items()}
    worst, judgement, targets = worst_of(results, hosts)
    remedy = worst.remedy or (_OWN_IMAGES if worst.verdict != "ok" else None)
    shown = worst if worst.environment else next((each for each in results.values() if each.environment), worst)
    return replace(shown, host=worst.host, judgement=judgement, fix=None, remedy=remedy, targets=targets)


def _judge(matrix: Matrix, found: ImageContents, host: Host, host_flags: HostArguments) -> ImageCheck:
    settings, scan, environment = found.settings, found.scan, found.environment
    if (settings.os, settings.arch) != ("linux", host.arch):
        wrong = error("wrong-platform", f"The image is for {settings.os} on {settings.arch}, not linux on {host.arch}.")
        return ImageCheck(Judgement((wrong,)), None, f"Build it for linux on {host.arch} too.", host, None)
    inside, kinds = in_container(host, Version(scan.glibc) if scan and scan.glibc else None), load_containers().kinds
    judge = partial(_judge_packages, matrix, found, is_target=bool(host_flags.target))
    packages = with_forward_compatibility(matrix, kinds, inside, _carried_cuda(matrix, found), judge)
    starting = judge_variables(matrix, kinds, settings.variables, inside)
    judgement = Judgement(tuple(dict.fromkeys((*starting, *packages.findings, *found.notes, *_not_run(found)))))

    builds, fix = environment.builds if environment else (), None
    frameworks = {build.framework for build in builds}
    if builds and any(each.subject in frameworks for each in judgement.objections):
        wanted = tuple(Wanted(build.framework, f"=={build.version}") for build in builds)
        other = working_request(matrix, Request(wanted), host)
        fix = Invocation("resolve", host_flags.arguments()).for_request(other) if other else None
    remedy = _remedy(matrix, found, inside, judgement)
    return ImageCheck(judgement, fix, remedy, host, environment, {}, scan.python if scan else None, found.is_envbuilds)


def _judge_packages(matrix: Matrix, found: ImageContents, host: Host, is_target: bool) -> Judgement:
    if not (found.environment and found.environment.builds):
        return Judgement(()) if not found.environment else judge_inventory(matrix, found.inventory, host)
    if not found.scan:
        return judge_locked(matrix, found.environment, host, None, found.inventory, found.accept)
    # Any other image is judged as `doctor` would judge it.
    foreign = Policy(knows_the_card=is_target, remarks=False)
    policy = policy_for(found.environment, found.accept) if found.is_envbuilds else foreign
    return judge_inventory(matrix, found.inventory, host, policy)


def _carried_cuda(matrix: Matrix, found: ImageContents) -> Version | None:
    """The CUDA version of the driver library that an image carries for forward compatibility."""
    with suppress(ValueError):
        toolkit = matrix.toolkit_of(Driver.parse((found.scan and found.scan.compat_driver) or ""))
        return toolkit.version if toolkit else None
    return None


def _not_run(found: ImageContents) -> Iterator[Finding]:
    from envbuild.render.image import OWN

    words = found.settings.entrypoint
    is_plain = not words or PYTHON.fullmatch(posixpath.basename(words[0])) or any(OWN in word for word in words)
    if found.scan and found.scan.python:
        yield not_judged("Nothing was run, so a deleted module or a file that its user may not read does not show.")
    if found.environment and not is_plain:
        yield not_judged("The image's entry point was not run, so a variable that it sets or changes is not seen.")


def _remedy(matrix: Matrix, found: ImageContents, host: Host, judgement: Judgement) -> str | None:
    builds = installed_builds(matrix, found.inventory, host)
    if found.is_envbuilds or not found.environment:
        own = (each.remedy for each in judgement.objections)
        return " ".join(dict.fromkeys(filter(None, (*own, remedy_for(judgement, builds))))) or None
    versions = {name: version for name, each in found.inventory.wheels.items() if (version := each.parsed_version)}
    return remedy_in_place(judgement, Installed(matrix, host, builds, versions, found.environment.python))


def remedy_in_place(judgement: Judgement, installed: Installed) -> str | None:
    """Return what to change in an image that envbuild has not made."""
    own = dict.fromkeys(each.remedy for each in judgement.objections if each.remedy)
    others = [each for each in judgement.objections if each.code != "unknown" and not each.remedy]
    return " ".join(filter(None, (*own, repairs(others, installed)))) or None
