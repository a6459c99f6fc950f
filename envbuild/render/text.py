"""What the Docker and conda renderers share: templates, quoting, requirement lines and scripts."""

from __future__ import annotations

import hashlib
import json
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from envbuild import resources
from envbuild.network.settings import Network
from envbuild.project.lock import Environment, Wheel

if TYPE_CHECKING:
    import jinja2

Files = dict[str, str | bytes]


def _dockerfile_string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("$", "\\$") + '"'


def _hcl_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("${", "$${").replace("%{", "%%{")


@cache
def _templates() -> jinja2.Environment:
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resources.TEMPLATES),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"sh": shlex.quote, "dockerfile": _dockerfile_string, "yaml": json.dumps, "hcl": _hcl_string}
    return templates


def fill(template: str, **values: object) -> str:
    """Render one of the files in templates/."""
    return _templates().get_template(template).render(values)


def requirement_lines(wheels: Iterable[Wheel], other_indexes: bool = False) -> list[str]:
    """Return a line of a requirements file for each wheel, pinned and with its hash."""
    # With ==, another index's torch 2.9.1+cpu would be picked for 2.9.1, and then fail its hash.
    pin = "===" if other_indexes else "=="
    return [
        f"{wheel.name}{f' @ {wheel.url}' if wheel.url else pin + wheel.version} --hash=sha256:{wheel.sha256}"
        for wheel in wheels
    ]


def behind_mirrors(wheels: Iterable[Wheel], network: Network) -> list[Wheel]:
    """Return the wheels, those that are locked by address with that of the user's mirror, less its login."""
    return [replace(wheel, url=wheel.url and network.public().mirrored(wheel.url)) for wheel in wheels]


def source_files(environment: Environment, archives: Mapping[str, Path], other_indexes: bool) -> Files:
    """Return sources.txt, with a line for each source package, and the archives that it names."""
    files: Files = {f"sources/{name}": path.read_bytes() for name, path in archives.items()}
    lines = [
        f"./sources/{wheel.file} --hash=sha256:{hashlib.sha256(archives[wheel.file].read_bytes()).hexdigest()}"
        if wheel.file in archives
        else requirement_lines([wheel], other_indexes)[0]
        for wheel in environment.layer("sources")
    ]
    return files | {"sources.txt": "\n".join(lines) + "\n"} if lines else {}


def conda_listing(environment: Environment) -> str:
    """Return the JSON list of conda packages that shipped/install/conda_packages.py reads."""
    return json.dumps([vars(package) for package in environment.conda], indent=1) + "\n"
