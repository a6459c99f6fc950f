"""A Dockerfile and its context, which build with or without envbuild, on either builder."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from envbuild import resources
from envbuild.network.settings import Network, ca_variables
from envbuild.plan import editable
from envbuild.plan.layers import layer_counts, own_packages
from envbuild.plan.recipe import Recipe
from envbuild.plan.scripts import installer_source, post_install_script
from envbuild.plan.steps import UV_INSTALL_FLAGS, install_plan
from envbuild.project.lock import Environment, Lock
from envbuild.render.builds import build_files
from envbuild.render.image import (
    ENTRYPOINT,
    HOME,
    OWN,
    PREFIX,
    PREFIX_CERTIFICATES,
    PROFILE,
    SYSTEM_CERTIFICATES,
    USER,
    WORKSPACE,
    own_files,
    own_variables,
    workspace_folders,
)
from envbuild.render.text import Files, behind_mirrors, conda_listing, fill, requirement_lines, source_files

__all__ = ["HOME", "PREFIX", "WORKSPACE", "render_context", "render_docker"]

_BASE_ARGUMENT = re.compile(r"^ARG BASE_IMAGE=(.*)$", re.MULTILINE)


_READS_SETTINGS = re.compile(r"^RUN (?=(touch|\.) /build/network/settings.sh)", re.MULTILINE)
_MOUNTS = "RUN --mount=type=secret,id=settings --mount=type=secret,id=netrc,target=/root/.netrc \\\n    "


def _base_stages(base_image: str, network: Network) -> str:
    base = _BASE_ARGUMENT.sub(lambda _: f"ARG BASE_IMAGE={base_image}", resources.BASE_DOCKERFILE.read_text("utf-8"))
    if network.apt_mirror:
        base = base.replace('ARG APT_MIRROR=""', f'ARG APT_MIRROR="{network.apt_mirror}"')
    return base[base.index("ARG BASE_IMAGE=") :].strip()


def render_system(lock: Lock, network: Network, base_image: str) -> str:
    """Return a Dockerfile for the base image with the project's apt packages."""
    stage = _base_stages(base_image, network).partition("\n\n# The installers.")[0]
    return f"{stage}\n{fill('docker/apt.j2', apt=lock.apt)}"


def render_docker(
    lock: Lock,
    environment: Environment,
    variables: Mapping[str, str],
    network: Network,
    base_image: str,
    archives: Mapping[str, Path] | None = None,
    labels: Mapping[str, str] | None = None,
    secrets: bool = False,
    build_variables: Mapping[str, Mapping[str, str]] | None = None,
) -> Files:
    """Return the Dockerfile and the context of an environment with no `image:` settings. See `render_context`."""
    recipe = Recipe(lock, environment, variables, network, archives or {}, labels or {})
    return render_context(replace(recipe, build_variables=build_variables or {}), base_image, secrets)


def render_context(recipe: Recipe, base_image: str, secrets: bool = False) -> Files:
    """Return a recipe's Dockerfile and its context, by their paths.

    Credentials in its network go to network/settings.sh, which no layer of the finished image holds.
    With `secrets` the Dockerfile is for BuildKit only, and also takes `settings` and `netrc` as build secrets.
    """
    lock, environment, variables, network = recipe.lock, recipe.environment, recipe.variables, recipe.network
    files: Files = {
        "Dockerfile": fill(
            "docker/Dockerfile.j2",
            base=_base_stages(base_image, network),
            environment=environment,
            steps=[step.name for step in install_plan(environment)],
            uv_flags=" ".join(UV_INSTALL_FLAGS),
            certificates=SYSTEM_CERTIFICATES,
            own_certificates=PREFIX_CERTIFICATES,
            archives=bool(recipe.archives),
            counts=layer_counts(environment, recipe.base_layers),
            own_packages=own_packages(environment),
            copies=bool(recipe.copies),
            profile=PROFILE,
            cmd=recipe.image.cmd,
            apt=lock.apt,
            variables=variables,
            prefix=PREFIX,
            workspace=WORKSPACE,
            home=HOME,
            own=OWN,
            user=USER,
            entrypoint=ENTRYPOINT,
            own_variables=own_variables(environment),
            labels={**recipe.labels, **recipe.image.labels},
        ),
        **{f"{name}.py": installer_source(name) for name in ("package_layers", "bytecode")},
        **copied_files(recipe),
        **{f"envbuild/{name}": text for name, text in own_files(lock, environment, variables).items()},
        **install_files(environment, network, recipe.archives, recipe.variables_by_build),
    }
    if secrets:
        files["Dockerfile"] = _READS_SETTINGS.sub(lambda _: _MOUNTS, str(files["Dockerfile"]))
    return files


def copied_files(recipe: Recipe) -> Files:
    """Return the files of `image.copy` under workspace/, and the list of the executable ones, which a context loses."""
    files: Files = {f"workspace/{name}": path.read_bytes() for name, path in recipe.copies.items()}
    return files | {"workspace.executables": executables_of(recipe)} if files else {}


def executables_of(recipe: Recipe) -> bytes:
    """Return the paths of the executable files of `image.copy`, for `xargs -0`."""
    return b"".join(os.fsencode(f"./{name}\0") for name, path in recipe.copies.items() if path.stat().st_mode & 0o111)


def install_files(
    environment: Environment,
    network: Network,
    archives: Mapping[str, Path],
    build_variables: Mapping[str, Mapping[str, str]] | None = None,
) -> Files:
    """Return the files that the steps of the install plan read in a container."""
    files: Files = {**_network_files(network, environment)}
    for step in install_plan(environment):
        match step.name:
            case "conda":
                files["conda_packages.py"] = installer_source("conda_packages")
                files["conda.json"] = conda_listing(environment)
            case "framework" | "packages":
                lines = requirement_lines(behind_mirrors(step.wheels, network), bool(network.extra_indexes))
                files[f"{step.name}.txt"] = "\n".join(lines) + "\n"
            case "post-install":
                files["post_install.py"] = post_install_script(environment, {}, activation=False)
            case "sources":
                files |= source_files(environment, archives, bool(network.extra_indexes))
                if environment.locks_its_builds:
                    files |= build_files(environment, build_variables or {}, network, archives)
                else:
                    files["source_packages.py"] = installer_source("source_packages")
            case "editable":
                files |= editable.rendered_files(environment, workspace_folders(environment))
    return files


def settings_script(network: Network, environment: Environment) -> str:
    """Return the shell script that names the indexes with their credentials, for the build secret `settings`."""
    variables = network.index_variables(environment.pages)
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())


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
