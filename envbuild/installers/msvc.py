"""Microsoft's compiler, which cannot be locked or downloaded: finding the one on this machine that nvcc accepts."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from packaging.version import InvalidVersion, Version

from envbuild.errors import OutsideError
from envbuild.installers.activation import variables_after
from envbuild.matrix.building import Building
from envbuild.shipped import process

# The first toolset of each Visual Studio.
_STUDIOS = {"14.10": "2017", "14.20": "2019", "14.30": "2022", "14.50": "2026"}


def toolsets() -> dict[Version, Path]:
    """Return the installed toolsets, each with the folder of its Visual Studio."""
    finder = Path(os.environ.get("PROGRAMFILES(X86)", ""), "Microsoft Visual Studio/Installer/vswhere.exe")
    found = {}
    with suppress(OSError):
        listing = process.run([str(finder), "-products", "*", "-prerelease", "-utf8", "-property", "installationPath"])
        for studio in map(Path, filter(None, listing.output.splitlines())):
            for folder in studio.glob("VC/Tools/MSVC/*"):
                with suppress(InvalidVersion):
                    found[Version(folder.name)] = studio
    return found


def choose(building: Building, name: str, cuda: Version | None, installed: Mapping[Version, Path]) -> Version:
    """Return the newest toolset that can build a package, with this nvcc if any, or raise which one to install."""
    allowed = building.msvc_for(cuda)
    if fitting := [version for version in installed if version in allowed]:
        return max(fitting)
    has = f"only {', '.join(f'{each.major}.{each.minor}' for each in sorted(installed))}" if installed else "none"
    limit = next((Version(each.version) for each in allowed if each.operator == "<"), None)
    year = max(year for first, year in _STUDIOS.items() if Version(first) < (limit or Version("14.50")))
    which = f" {allowed}, as nvcc {cuda} demands" if allowed else ""
    older = f", and under its individual components a toolset before {limit}" if limit and installed else ""
    raise OutsideError(
        "no-compiler",
        f"{name} is compiled from source, which needs Microsoft's C++ toolset{which}. This machine has {has}.",
        f'Install the Build Tools of Visual Studio {year} with "Desktop development with C++"{older}.',
    )


def developer_variables(building: Building, name: str, cuda: Version | None, env: Mapping[str, str]) -> dict[str, str]:
    """Return the variables as that toolset's developer prompt has them."""
    installed = toolsets()
    version = choose(building, name, cuda, installed)
    script = installed[version] / "VC/Auxiliary/Build/vcvarsall.bat"
    return variables_after([script], env, f"x64 -vcvars_ver={version}")
