"""`check --dockerfile`: judges an image that is not built yet, by its base image's name and its install lines."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from envbuild.compat.blueprint_rules import expected_builds, judge_blueprint
from envbuild.compat.findings import Judgement
from envbuild.doctor.installed import Installed
from envbuild.errors import InputError
from envbuild.host.describe import in_container
from envbuild.host.types import Host, text_or_none
from envbuild.importing.blueprint import Dockerfile, read_blueprint
from envbuild.matrix.containers import load_containers
from envbuild.matrix.types import Build, Matrix
from envbuild.project.lock import LockedBuild
from envbuild.steps.check_image import remedy_in_place
from envbuild.steps.check_targets import Verdicts, verdicts_json, worst_of
from envbuild.steps.results import CheckResult


@dataclass(frozen=True)
class DockerfileCheck(CheckResult):
    """The verdict on a Dockerfile."""

    host: Host
    base: str
    # The builds that it was judged by, where the matrices have them.
    builds: tuple[LockedBuild, ...]
    # The Dockerfile, and the requirements files that were read with it.
    files: tuple[Path, ...]
    python: str | None
    # Where it was judged for a project's targets. The rest is then that of the one that fares worst.
    targets: Verdicts = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        """Return the object that `check --dockerfile --json` prints."""
        builds, files = [each.to_json() for each in self.builds], list(map(str, self.files))
        read = {"base": self.base, "python": self.python, "builds": builds, "files": files}
        return read | verdicts_json(self.targets) | super().to_json()


def dockerfile_named(path: Path, build_args: Sequence[str], stage: str | None, context: Path | None) -> Dockerfile:
    """Read the flags. A folder stands for the Dockerfile in it."""
    for text in build_args:
        if "=" not in text[1:]:
            raise InputError("bad-usage", f"--build-arg takes NAME=VALUE, and not '{text}'.")
    arguments = dict(text.partition("=")[::2] for text in build_args)
    return Dockerfile(path / "Dockerfile" if path.is_dir() else path, arguments, stage, context and context.resolve())


def check_dockerfile(matrix: Matrix, dockerfile: Dockerfile, host: Host, is_target: bool = False) -> DockerfileCheck:
    """Judge a Dockerfile for one host. Nothing is built, pulled or asked of a registry."""
    blueprint = read_blueprint(dockerfile, matrix, host.arch)
    inside = in_container(host, blueprint.base.glibc)
    judgement = judge_blueprint(matrix, load_containers(), blueprint, inside, knows_the_card=is_target)
    expected = expected_builds(matrix, blueprint, inside.platform)
    subjects = {name: each.build for name, each in expected.items()}
    rows = (each for each in subjects.values() if isinstance(each, Build))
    builds = tuple(LockedBuild(row.framework, row.version, row.cuda, row.cudnn, row.source) for row in rows)
    versions = {name: each.version for name, each in blueprint.wishes.items() if each.version}
    # Until a release is pinned, there is none to replace.
    guessed = {name for name, each in expected.items() if each.is_a_guess}
    curable = Judgement(tuple(each for each in judgement.findings if each.remedy or each.subject not in guessed))
    remedy = remedy_in_place(curable, Installed(matrix, inside, subjects, versions, blueprint.python))
    python = text_or_none(blueprint.python)
    return DockerfileCheck(judgement, None, remedy, host, blueprint.base.name, builds, blueprint.files, python)


def check_dockerfile_on_targets(matrix: Matrix, dockerfile: Dockerfile, hosts: Mapping[str, Host]) -> DockerfileCheck:
    """Judge a Dockerfile for each of a project's targets."""
    results = {name: check_dockerfile(matrix, dockerfile, host, is_target=True) for name, host in hosts.items()}
    worst, judgement, targets = worst_of(results, hosts)
    return replace(worst, judgement=judgement, targets=targets)
