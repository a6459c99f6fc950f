"""Which releases of a package the indexes and the channel have, and which of them a Python can install."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import rattler
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version
from rattler.exceptions import GatewayError

from envbuild import home
from envbuild.errors import NETWORK_FIX, OutsideError
from envbuild.locking.solvers import WheelTarget
from envbuild.locking.waiting import answer_of
from envbuild.network.fetch import session_for
from envbuild.network.locate import files_of
from envbuild.network.settings import Network
from envbuild.project.values import conda_name
from envbuild.shipped.install import conda_packages

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage

_AT_ONCE = 8


@dataclass(frozen=True)
class Release:
    """One version of a package, as a target sees it."""

    version: str
    # Whether the target can install it with nothing to compile.
    is_ready: bool
    # Whether it has wheels, and yet none for the target, so that its source is for other Pythons or systems.
    is_for_others: bool = False
    # Whether it is a release to move to: not withdrawn, and no pre-release.
    is_offered: bool = True
    # Whether it has a wheel with nothing compiled in it.
    is_pure: bool = False


@dataclass
class Catalog:
    """Lists the releases of packages, and asks for each package only once. Offline it lists none from the indexes."""

    network: Network
    _files: dict[str, list[DistributionPackage]] = field(default_factory=dict)
    _records: dict[tuple[str, str], list[rattler.RepoDataRecord]] = field(default_factory=dict)

    def fetch(self, names: Iterable[str]) -> None:
        """Ask the indexes for several packages at once."""

        def files(name: str) -> list[DistributionPackage]:
            with session_for(self.network) as session:
                return files_of(session, self.network, name)

        new = [] if self.network.offline else sorted(set(names) - self._files.keys())
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            self._files.update(zip(new, pool.map(files, new), strict=True))

    def wheels(self, name: str, target: WheelTarget) -> list[Release]:
        """Return a package's releases on the indexes, oldest first."""
        self.fetch([name])
        by_version: dict[Version, list[DistributionPackage]] = {}
        for file in self._files.get(name, ()):
            with suppress(InvalidVersion):
                by_version.setdefault(Version(Version(file.version or "").public), []).append(file)
        return [_release(version, files, target) for version, files in sorted(by_version.items())]

    def conda(self, spec: str, target: WheelTarget) -> list[Release]:
        """Return the releases of a conda package that match a spec, oldest first."""
        key, wanted = (conda_name(spec), target.platform), rattler.MatchSpec(spec)
        if key not in self._records:
            self._records[key] = self._query(*key)
        ready: dict[str, bool] = {}
        for record in sorted(filter(wanted.matches, self._records[key]), key=lambda each: each.version):
            version = str(record.version)
            ready[version] = ready.get(version, False) or _takes_python(record.depends, target.python)
        return [Release(v, fits, not fits, not re.search("rc|dev|alpha|beta", v)) for v, fits in ready.items()]

    def _query(self, name: str, platform: str) -> list[rattler.RepoDataRecord]:
        settings = rattler.SourceConfig(cache_action="force-cache-only" if self.network.offline else "cache-or-fetch")
        subdirs = [rattler.Subdir(platform), rattler.Subdir("noarch")]
        try:
            with self.network.exported():
                client = conda_packages.client_for(self.network.conda_channel)
                gateway = rattler.Gateway(home.cache_folder() / "repodata", settings, client=client)
                found = answer_of(gateway.query([conda_packages.CHANNEL], subdirs, [name], recursive=False))
        except GatewayError as error:
            raise OutsideError(
                "network", f"Cannot read conda-forge's releases of {name}: {error}", NETWORK_FIX
            ) from error
        return [record for records in found for record in records]


def _release(version: Version, files: Sequence[DistributionPackage], target: WheelTarget) -> Release:
    usable = [file for file in files if _allows(file.requires_python, target.python)]
    has_wheels = any(file.filename.endswith(".whl") and _is_for_system(file.filename, target) for file in files)
    is_ready = any(_fits(file.filename, target) for file in usable)
    has_source = any(file.package_type == "sdist" for file in usable)
    is_offered = not (version.is_prerelease or all(file.is_yanked for file in files))
    is_pure = any(file.filename.endswith("-any.whl") for file in usable)
    return Release(str(version), is_ready, not is_ready and (has_wheels or not has_source), is_offered, is_pure)


def _allows(requires_python: str | None, python: Version) -> bool:
    """uv passes over upper limits on Python, and so does this."""
    with suppress(InvalidSpecifier):
        latest = python if len(python.release) > 2 else Version(f"{python}.99")
        return all(each.contains(latest) for each in SpecifierSet(requires_python or "") if each.operator[0] == ">")
    return True


def _fits(file: str, target: WheelTarget) -> bool:
    with suppress(InvalidWheelFilename, InvalidVersion):
        return not parse_wheel_filename(file)[3].isdisjoint(target.order)
    return False


def _is_for_system(file: str, target: WheelTarget) -> bool:
    system = "win_amd64" if target.platform == "win-64" else f"linux.*_{target.uv_platform.partition('-')[0]}"
    return bool(re.search(system, file))


def _takes_python(depends: Iterable[str], python: Version) -> bool:
    """Tell whether a conda package goes with some patch level of a Python."""
    limits = [text.split()[1] for text in depends if conda_name(text) in ("python", "python_abi") and " " in text]
    levels = [python] if len(python.release) > 2 else [f"{python}.{patch}" for patch in (0, 99)]
    return any(
        all(rattler.VersionSpec(each).matches(rattler.Version(str(level))) for each in limits) for level in levels
    )
