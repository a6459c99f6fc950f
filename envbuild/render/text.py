"""What the Docker and conda renderers share: templates, quoting, requirement lines and scripts."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterable, Mapping
from functools import cache

import jinja2

from envbuild import resources
from envbuild.project.lock import Environment, Wheel


def _dockerfile_string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("$", "\\$") + '"'


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resources.TEMPLATES),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"sh": shlex.quote, "dockerfile": _dockerfile_string, "yaml": json.dumps}
    return templates


def fill(template: str, **values: object) -> str:
    return _templates().get_template(template).render(values)


def requirement_lines(wheels: Iterable[Wheel], other_indexes: bool = False) -> list[str]:
    # With ==, another index's torch 2.9.1+cpu would be picked for 2.9.1, and then fail its hash.
    pin = "===" if other_indexes else "=="
    return [
        f"{wheel.name}{f' @ {wheel.url}' if wheel.url else pin + wheel.version} --hash=sha256:{wheel.sha256}"
        for wheel in wheels
    ]


def conda_listing(environment: Environment) -> str:
    """What installers/conda_packages.py reads."""
    return json.dumps([vars(package) for package in environment.conda], indent=1) + "\n"


def installer_source(name: str) -> str:
    return (resources.PACKAGE / "installers" / f"{name}.py").read_text("utf-8")


def post_install_script(environment: Environment, variables: Mapping[str, str], activation: bool = True) -> str:
    settings = {
        "libraries": list(environment.libraries),
        "variables": dict(variables),
        "activation": activation,
    }
    arguments = "".join(f"    {name}={value!a},\n" for name, value in settings.items())
    return f"{installer_source('post_install')}\n\nmain(\n{arguments})\n"
