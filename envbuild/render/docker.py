"""A Dockerfile and its context, which build with or without envbuild, on either builder."""

from __future__ import annotations

import re
from collections.abc import Mapping

from envbuild import resources
from envbuild.network.settings import Network, ca_variables
from envbuild.project.lock import LAYERS, Environment, Lock
from envbuild.render.text import conda_listing, fill, installer_source, post_install_script, requirement_lines

PREFIX = "/opt/env"
WORKSPACE = "/workspace"
HOME = "/home/user"

_BASE_ARGUMENT = re.compile(r"^ARG BASE_IMAGE=(.*)$", re.MULTILINE)


def _base_stages() -> str:
    return resources.BASE_DOCKERFILE.read_text("utf-8")


def default_base_image() -> str:
    return str(_BASE_ARGUMENT.findall(_base_stages())[0])


def render_docker(
    lock: Lock, environment: Environment, variables: Mapping[str, str], network: Network, base_image: str
) -> dict[str, str]:
    """Credentials in `network` go to network/settings.sh, which no layer of the finished image holds."""
    base = _BASE_ARGUMENT.sub(lambda _: f"ARG BASE_IMAGE={base_image}", _base_stages())
    if network.apt_mirror:
        base = base.replace('ARG APT_MIRROR=""', f'ARG APT_MIRROR="{network.apt_mirror}"')
    layers = {name: [wheel for wheel in environment.wheels if wheel.layer == name] for name in LAYERS}
    layers = {name: wheels for name, wheels in layers.items() if wheels}
    files = {
        "Dockerfile": fill(
            "docker/Dockerfile.j2",
            base=base[base.index("ARG BASE_IMAGE=") :].strip(),
            environment=environment,
            layers=list(layers),
            apt=lock.apt,
            variables=variables,
            prefix=PREFIX,
            workspace=WORKSPACE,
            home=HOME,
        ),
        "entrypoint.sh": fill("docker/entrypoint.sh.j2"),
        "conda_packages.py": installer_source("conda_packages"),
        "conda.json": conda_listing(environment),
        **_network_files(network, environment),
    }
    for name, wheels in layers.items():
        files[f"{name}.txt"] = "\n".join(requirement_lines(wheels, bool(network.extra_indexes))) + "\n"
    if environment.libraries:
        files["post_install.py"] = post_install_script(environment, {}, activation=False)
    return files


def _network_files(network: Network, environment: Environment) -> dict[str, str]:
    variables = network.index_variables(environment.pages)
    files = {}
    if network.ca_bundle:
        # Certificates only: people keep private keys in such bundles too.
        pattern = r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----"
        certificates = re.findall(pattern, network.ca_bundle.read_text("ascii", "ignore"))
        files["network/ca.crt"] = "\n".join(certificates) + "\n"
        variables |= ca_variables("/build/network/ca.crt")
    return files | {"network/settings.sh": fill("docker/settings.sh.j2", variables=variables)}
