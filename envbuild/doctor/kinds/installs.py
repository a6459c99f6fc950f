"""pip's and uv's refusals: requirements that exclude each other, and files that are not for this Python."""

from __future__ import annotations

import re
from contextlib import suppress
from urllib.parse import unquote

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from envbuild.compat.findings import Finding
from envbuild.compat.request import framework_named
from envbuild.doctor.paste import Paste
from envbuild.doctor.pip_lines import framework_line
from envbuild.doctor.scan import Hit
from envbuild.matrix.types import Framework
from envbuild.versions import normal_name

_DEMAND = re.compile(
    r"(?:The user requested|[\w.-]+ \d[\w.+]* depends on) [\w.\[\]-]+[\w.,<>=!~*+]*(?: and [<>=!][\w.,<>=!]+)?"
)


def conflict(hit: Hit, paste: Paste) -> Finding:
    """Explain requirements that have no solution, with those that pip names."""
    around = hit.before + hit.after if "Impossible" in hit.text else hit.after
    demands = list(dict.fromkeys(_DEMAND.findall(around)))[:4]
    message = "The requirements exclude each other" + (f": {'; '.join(demands)}." if demands else ".")
    remedy = (
        "Loosen one of those pins, most often that of a package which is tied to the framework. `envbuild up "
        "--nearest` in the project's folder moves the pins that cannot stay."
    )
    return Finding("package-conflict", "error", message, remedy=remedy, in_place=True)


def distribution(hit: Hit, paste: Paste) -> Finding:
    """Explain why an installer finds no file for a requirement."""
    name, text = normal_name(hit.groups["name"]), hit.groups.get("version")
    asked = f"{name}=={text}" if text else name
    if paste.facts.first("bits"):
        message = f"This Python is a 32-bit one, for which {name} has no wheel."
        return Finding(
            "wrong-platform",
            "error",
            message,
            remedy="Install a 64-bit Python, and make the environment again with it.",
        )
    with suppress(InvalidVersion):
        framework = paste.matrix.frameworks.get(framework_named(name, paste.matrix) or "")
        if framework and text and (finding := _of_framework(framework, name, Version(text), paste)):
            return finding
    python = f"Python {paste.installed.python}" if paste.installed.python else "this Python"
    message = (
        f"The index has no file of {asked} for {python} on this system: it is for other Pythons or systems, or on "
        "another index."
    )
    remedy = (
        "Use a Python of that release's time, or a release of this Python's time. A version with `+cu` needs its "
        "vendor's index."
    )
    return Finding("unobtainable", "error", message, remedy=remedy, in_place=True)


def _of_framework(framework: Framework, package: str, version: Version, paste: Paste) -> Finding | None:
    installed, host = paste.installed, paste.host
    wheels = [
        b
        for b in framework.builds
        if b.source != "conda-forge" and b.package == package and b.version.release == version.release
    ]
    wheels = [b for b in wheels if not (version.local or version.post) or f"{b.version}{b.variant}" == str(version)]
    here = [b for b in wheels if b.platform == host.platform]
    asked = f"{package} {version}"
    if wheels and not here:
        message = f"{asked} has no known wheel for {host.os} on {host.arch}."
        return Finding("wrong-platform", "error", message, subject=framework.name)
    pythons = sorted({python for b in here for python in b.pythons})
    span = f"Python {pythons[0]} to {pythons[-1]}" if pythons else ""
    if pythons and installed.python and installed.python not in pythons:
        remedy = f"Make the environment with {span}, or ask for a later release."
        return Finding(
            "python-mismatch", "error", f"{asked} has wheels for {span}, not {installed.python}.", remedy=remedy
        )
    if here and all(b.page for b in here):
        message = f"{asked} is only on its vendor's own index, and there for {span}."
        return Finding("unobtainable", "error", message, remedy=framework_line(installed, here[-1]))
    if pythons:
        remedy = f"Make the environment with a 64-bit {span}, or ask for a later release."
        return Finding(
            "python-mismatch", "error", f"{asked} has wheels only for {span}, on 64-bit systems.", remedy=remedy
        )
    return None


def wheel(hit: Hit, paste: Paste) -> Finding | None:
    """Explain a wheel that pip refuses, from the tags in its name."""
    try:
        name, _, _, tags = parse_wheel_filename(unquote(hit.groups["file"]))
    except (InvalidWheelFilename, InvalidVersion):
        return None
    tag = min(tags, key=str)
    python = f"Python 3.{tag.interpreter[3:]}" if tag.interpreter.startswith("cp3") else "any Python"
    has = f" This Python is {paste.installed.python}." if paste.installed.python else ""
    message = f"That wheel of {name} is for {python} on {tag.platform}, and one of those is not what pip runs on.{has}"
    remedy = "Take the wheel whose name has this Python's and this system's tags, which `pip debug --verbose` lists."
    return Finding(
        "python-mismatch", "error", message, subject=framework_named(name, paste.matrix) or name, remedy=remedy
    )
