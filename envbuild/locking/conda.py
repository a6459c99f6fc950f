"""The native layer, solved by rattler against conda-forge."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timezone
from pathlib import Path

import rattler
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from rattler.exceptions import GatewayError, InvalidMatchSpecError, SolverError

from envbuild import home
from envbuild.errors import NETWORK_FIX, InputError, NoBuildError, OutsideError
from envbuild.files import walk
from envbuild.installers.failures import offline_failure
from envbuild.locking.waiting import answer_of
from envbuild.network.settings import Network, patience
from envbuild.project.lock import CondaPackage
from envbuild.project.values import conda_name
from envbuild.shipped.install import conda_packages
from envbuild.shipped.process import last_lines


def _virtual(platform: str, glibc: Version | None, cuda: Version | None) -> list[rattler.GenericVirtualPackage]:
    """Return the virtual packages of the target, so that every machine gets the same answer."""
    versions = {"__win": "10"} if platform == "win-64" else {"__unix": "0", "__linux": "4.18", "__glibc": glibc}
    packages = [(name, str(version), "0") for name, version in (versions | {"__cuda": cuda}).items() if version]
    packages.append(("__archspec", "1", "aarch64" if platform == "linux-aarch64" else "x86_64"))
    return [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString(build))
        for name, version, build in packages
    ]


def _match_spec(text: str) -> rattler.MatchSpec:
    try:
        return rattler.MatchSpec(text)
    except InvalidMatchSpecError as error:
        raise InputError("bad-package", f"'{text}' is not a conda package: {error}.") from error


def solve_conda(
    specs: Sequence[str],
    platform: str,
    glibc: Version | None,
    cuda: Version | None,
    network: Network,
    earlier: Iterable[CondaPackage] = (),
    constraints: Sequence[str] = (),
    until: date | None = None,
) -> tuple[CondaPackage, ...]:
    """Solve conda specs for a platform, keeping the `earlier` packages wherever they still fit.

    Any other is from no later day than `until`.
    """
    # Left free, the solver would give a Pascal card the newest CUDA that its driver accepts.
    pins = [f"cuda-version {cuda}.*", f"cudatoolkit {cuda}.*"] if cuda else []
    locked = [conda_packages.record(vars(package)) for package in earlier]
    cache = home.cache_folder() / "repodata"
    settings = rattler.SourceConfig(cache_action="force-cache-only" if network.offline else "cache-or-fetch")

    @network.exported()
    def solve(*channels: str) -> tuple[CondaPackage, ...]:
        solving = rattler.solve(
            channels,
            [_match_spec(spec) for spec in specs],
            gateway=rattler.Gateway(cache, settings, client=conda_packages.client_for(network.conda_channel)),
            platforms=[rattler.Subdir(platform), rattler.Subdir("noarch")],
            virtual_packages=_virtual(platform, glibc, cuda),
            locked_packages=locked,
            constraints=[_match_spec(spec) for spec in (*pins, *constraints)],
            channel_relations="disabled",
            exclude_newer=datetime(until.year, until.month, until.day, 23, 59, 59, 999999, timezone.utc)
            if until
            else None,
            # Only the channel's oldest packages have no date, and the earlier ones are given without theirs.
            timestamp_policy="allow-missing",
        )
        return tuple(sorted(map(_package, answer_of(_watched(solving, cache))), key=lambda package: package.name))

    if locked:
        # Where what was locked will do, the channel is not asked.
        with suppress(SolverError):
            return solve()
    try:
        return solve(conda_packages.CHANNEL)
    except SolverError as error:
        raise NoBuildError(
            "conda-conflict",
            f"conda-forge has no solution for {platform}:\n{last_lines(str(error)[:3000], 30)}",
            "Loosen or remove what the message names. If you use a mirror, it may lack these packages.",
        ) from error
    except (GatewayError, TimeoutError) as error:
        if network.offline:
            raise offline_failure("The cache lacks conda-forge's package list.") from error
        where = network.conda_channel or "conda-forge"
        raise OutsideError("network", f"Cannot read the package list of {where}: {error}", NETWORK_FIX) from error


async def _watched(work: Awaitable[list[rattler.RepoDataRecord]], cache: Path) -> list[rattler.RepoDataRecord]:
    """rattler would wait for ever for a silent mirror: then nothing reaches the cache, and nothing is computed."""
    task, size = asyncio.ensure_future(work), 0
    while True:
        before = size, time.process_time()
        if (await asyncio.wait([task], timeout=patience()))[0]:
            return task.result()
        size = sum(seen.st_size for _, seen in walk(cache)) if cache.exists() else 0
        if size == before[0] and time.process_time() - before[1] < patience() / 10:
            raise TimeoutError(f"it timed out: nothing came for {patience()} s")


def _package(record: rattler.RepoDataRecord) -> CondaPackage:
    if record.sha256 is None:
        raise OutsideError(
            "no-hash", f"The channel gives no sha256 for {record.file_name}.", "Use a mirror that keeps them."
        )
    return CondaPackage(
        name=record.name.normalized,
        version=str(record.version),
        build=str(record.build),
        build_number=record.build_number,
        subdir=str(record.subdir),
        file=record.file_name,
        sha256=record.sha256.hex(),
        size=record.size or 0,
        noarch="python" if record.noarch.python else "generic" if record.noarch.generic else None,
        depends=tuple(record.depends),
    )


def python_packages(packages: Iterable[CondaPackage], wheel_names: Mapping[str, str]) -> dict[str, CondaPackage]:
    """Return the conda packages that put a Python distribution in the prefix, by its wheel name."""
    found = {}
    for package in packages:
        # Some recipes name only Python's ABI, as does Python itself.
        needs_python = package.name != "python" and {"python", "python_abi"} & set(map(conda_name, package.depends))
        if package.noarch == "python" or needs_python:
            try:
                Version(package.version)
                found[str(canonicalize_name(wheel_names.get(package.name, package.name), validate=True))] = package
            except (InvalidVersion, ValueError):
                continue
    return found
