"""Files from which conda, mamba or micromamba make the locked environment."""

from __future__ import annotations

import re
from collections.abc import Mapping

import rattler

from envbuild.installers import conda_packages
from envbuild.network.settings import Network
from envbuild.project.lock import CondaPackage, Environment
from envbuild.render.text import fill, post_install_script, requirement_lines


def render_conda(name: str, environment: Environment, variables: Mapping[str, str], network: Network) -> dict[str, str]:
    network = network.public()
    options = [f"--extra-index-url {index}" for index in network.extra_indexes]
    options += [f"--find-links {network.mirrored(page)}" for page in environment.pages]
    requirements = options + requirement_lines(environment.wheels, bool(network.extra_indexes))
    # conda pastes `variables` into shell lines, so a value with special characters is left to post_install.py.
    plain = {key: value for key, value in variables.items() if re.fullmatch(r"[\w.,:/=@+ -]*", value, re.ASCII)}
    values = {
        "name": name,
        "environment": environment,
        "requirements": requirements if environment.wheels else [],
        "variables": plain,
        "post_install": bool(environment.libraries or variables),
        "channel": (network.conda_channel or conda_packages.default_address()).rstrip("/"),
        "ordered": _in_install_order(environment),
    }
    files = {
        "environment.yml": fill("conda/environment.yml.j2", **values),
        "explicit.txt": fill("conda/explicit.txt.j2", **values),
        "requirements.txt": fill("conda/requirements.txt.j2", **values),
    }
    if values["post_install"]:
        files["post_install.py"] = post_install_script(environment, variables)
    return files


def _in_install_order(environment: Environment) -> list[CondaPackage]:
    by_name = {package.name: package for package in environment.conda}
    records = [conda_packages.record(vars(package)) for package in environment.conda]
    return [by_name[record.name.normalized] for record in rattler.PackageRecord.sort_topologically(list(records))]
