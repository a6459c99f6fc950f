"""A CycloneDX bill of materials for an image."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from envbuild import __version__
from envbuild.project.lock import Environment, Wheel
from envbuild.project.values import conda_name

# By the kind of package (conda, wheels, system), then by its name.
Licences = Mapping[str, Mapping[str, Sequence[str]]]


def system_packages(status: str) -> list[tuple[str, str, str]]:
    """Return the installed packages in dpkg's status file, each as (name, version, architecture)."""
    entries = [dict(re.findall(r"(?m)^([\w-]+): (.*)$", text)) for text in status.split("\n\n")]
    installed = [each for each in entries if each.get("Status", "").endswith(" installed")]
    return [(each["Package"], each["Version"], each["Architecture"]) for each in installed]


def _component(kind: str, name: str, version: str, sha256: str | None, **qualifiers: str) -> dict[str, Any]:
    purl = f"pkg:{kind}/{quote(name)}@{quote(version)}?{urlencode(sorted(qualifiers.items()), quote_via=quote)}"
    hashes = {"hashes": [{"alg": "SHA-256", "content": sha256}]} if sha256 else {}
    return {"type": "library", "bom-ref": purl, "name": name, "version": version, "purl": purl, **hashes}


def _wheel(wheel: Wheel) -> dict[str, Any]:
    if not wheel.origin:
        return _component("pypi", wheel.name, wheel.version, wheel.sha256, file_name=wheel.file)
    # It is not the package of that name on PyPI, and its sha256 in the lock is not that of one file.
    where = (
        {"vcs_url": f"{wheel.origin.partition('#')[0]}#{wheel.commit}"} if wheel.commit else {"file_name": wheel.file}
    )
    return _component("generic", wheel.name, wheel.version, None, **where)


def _licences(declared: Sequence[str]) -> dict[str, Any]:
    """One licence that is an SPDX expression is given as that, and any others by their names."""
    if len(declared) == 1:
        with suppress(InvalidLicenseExpression):
            return {"licenses": [{"expression": canonicalize_license_expression(declared[0])}]}
    return {"licenses": [{"license": {"name": name}} for name in declared]} if declared else {}


def cyclonedx(
    environment: Environment,
    name: str,
    tag: str,
    system: Iterable[tuple[str, str, str]],
    licences: Licences | None = None,
) -> str:
    """Return the bill of materials, as JSON, for an image with this environment and these system packages."""
    conda = {
        each.name: _component(
            "conda", each.name, each.version, each.sha256, build=each.build, channel="conda-forge", subdir=each.subdir
        )
        for each in environment.conda
    }
    system = list(system)
    vendor = "ubuntu" if any("ubuntu" in version for _, version, _ in system) else "debian"
    debs = [_component(f"deb/{vendor}", package, version, None, arch=arch) for package, version, arch in system]
    needs = {each.name: sorted({*map(conda_name, each.depends)} & conda.keys()) for each in environment.conda}
    kinds = {"conda": list(conda.values()), "wheels": list(map(_wheel, environment.wheels)), "system": debs}
    components = [
        each | _licences((licences or {}).get(kind, {}).get(each["name"], ())) for kind in kinds for each in kinds[kind]
    ]
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {
            "tools": {"components": [{"type": "application", "name": "envbuild", "version": __version__}]},
            "component": {"type": "container", "name": name, "version": tag, "description": str(environment)},
        },
        "components": components,
        "dependencies": [
            {"ref": conda[name]["bom-ref"], "dependsOn": [conda[other]["bom-ref"] for other in others]}
            for name, others in needs.items()
        ],
    }
    return json.dumps(document, indent=1) + "\n"
