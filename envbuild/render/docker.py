"""A Dockerfile and its context, which build with or without envbuild, on either builder."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from envbuild import resources
from envbuild.network.settings import Network, ca_variables
from envbuild.project.lock import LAYERS, Environment, Lock
from envbuild.render.text import (
    Files,
    conda_listing,
    fill,
    installer_source,
    post_install_script,
    requirement_lines,
    source_files,
)

PREFIX = "/opt/env"
WORKSPACE = "/workspace"
HOME = "/home/user"

_BASE_ARGUMENT = re.compile(r"^ARG BASE_IMAGE=(.*)$", re.MULTILINE)


def _base_stages() -> str:
    return resources.BASE_DOCKERFILE.read_text("utf-8")


def render_docker(
    lock: Lock,
    environment: Environment,
    variables: Mapping[str, str],
    network: Network,
    base_image: str,
    archives: Mapping[str, Path] | None = None,
) -> Files:
    """Credentials in `network` go to network/settings.sh, which no layer of the finished image holds."""
    base = _BASE_ARGUMENT.sub(lambda _: f"ARG BASE_IMAGE={base_image}", _base_stages())
    if network.apt_mirror:
        base = base.replace('ARG APT_MIRROR=""', f'ARG APT_MIRROR="{network.apt_mirror}"')
    layers = [name for name in LAYERS if environment.layer(name)]
    files: Files = {
        "Dockerfile": fill(
            "docker/Dockerfile.j2",
            base=base[base.index("ARG BASE_IMAGE=") :].strip(),
            environment=environment,
            layers=layers,
            archives=bool(archives),
            apt=lock.apt,
            variables=variables,
            prefix=PREFIX,
            workspace=WORKSPACE,
            home=HOME,
        ),
        "entrypoint.sh": fill("docker/entrypoint.sh.j2"),
        "conda_packages.py": installer_source("conda_packages"),
        "conda.json": conda_listing(environment),
        "post_install.py": post_install_script(environment, {}, activation=False),
        **_network_files(network, environment),
    }
    for name in layers:
        if name == "sources":
            files |= source_files(environment, archives or {}, bool(network.extra_indexes))
            files["source_packages.py"] = installer_source("source_packages")
        else:
            lines = requirement_lines(environment.layer(name), bool(network.extra_indexes))
            files[f"{name}.txt"] = "\n".join(lines) + "\n"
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
