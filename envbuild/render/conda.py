"""Files from which conda, mamba or micromamba make the locked environment."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import rattler

from envbuild.network.settings import Network
from envbuild.plan import editable
from envbuild.plan.scripts import post_install_script
from envbuild.plan.steps import install_plan
from envbuild.project.lock import CondaPackage, Environment
from envbuild.render.builds import build_files
from envbuild.render.text import Files, behind_mirrors, fill, requirement_lines, source_files
from envbuild.shipped.install import conda_packages


def render_conda(
    name: str,
    environment: Environment,
    variables: Mapping[str, str],
    network: Network,
    archives: Mapping[str, Path] | None = None,
    build_variables: Mapping[str, Mapping[str, str]] | None = None,
    project: str = "..",
) -> Files:
    """Return environment.yml, explicit.txt and the files that finish either of them, by their names.

    `project` is the project's path from the folder that the files go to.
    """
    network = network.public()
    options = [f"--extra-index-url {index}" for index in network.extra_indexes]
    options += [f"--find-links {network.mirrored(page)}" for page in environment.pages]
    plan = install_plan(environment)
    # Both forms take the wheels as one list.
    wheels = [wheel for wheel in environment.wheels if wheel.layer != "sources"]
    requirements = options + requirement_lines(behind_mirrors(wheels, network), bool(network.extra_indexes))
    sources = source_files(environment, archives or {}, bool(network.extra_indexes))
    if sources:
        sources["sources.txt"] = "".join(f"{option}\n" for option in options) + str(sources["sources.txt"])
    # conda pastes `variables` into shell lines, so a value with special characters is left to post_install.py.
    plain = {key: value for key, value in variables.items() if re.fullmatch(r"[\w.,:/=@+ -]*", value, re.ASCII)}
    values = {
        "name": name,
        "environment": environment,
        "requirements": requirements if wheels else [],
        "variables": plain,
        "steps": [step.name for step in plan],
        # conda cannot be made to run pip with --no-deps, and pip would fetch what the framework stands in for.
        "pip_section": not environment.stands_in_for,
        "channel": (network.conda_channel or conda_packages.default_address()).rstrip("/"),
        "ordered": _in_install_order(environment.conda),
    }
    if environment.toolchain:
        sources |= build_files(environment, build_variables or {}, network, archives or {}, options)
        del sources["toolchain.json"]
        ordered = _in_install_order(environment.toolchain.conda)
        sources["toolchain.txt"] = fill("conda/toolchain.txt.j2", **values | {"ordered": ordered})
    return {
        "environment.yml": fill("conda/environment.yml.j2", **values),
        "explicit.txt": fill("conda/explicit.txt.j2", **values),
        "requirements.txt": fill("conda/requirements.txt.j2", **values),
        "post_install.py": post_install_script(environment, variables),
        **sources,
        **editable.rendered_files(environment, {w.name: f"{project}/{w.origin}" for w in environment.editables}),
    }


def _in_install_order(packages: Sequence[CondaPackage]) -> list[CondaPackage]:
    by_name = {package.name: package for package in packages}
    records = [conda_packages.record(vars(package)) for package in packages]
    return [by_name[record.name.normalized] for record in rattler.PackageRecord.sort_topologically(list(records))]
