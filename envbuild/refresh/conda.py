"""Lists and measures a framework's builds on conda-forge."""

from __future__ import annotations

import re
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import rattler
import requests
from packaging.version import Version
from rattler import package_streaming
from rattler.exceptions import GatewayError

from envbuild import home
from envbuild.binaries import Library, inspect_path, package_of
from envbuild.errors import NETWORK_FIX, OutsideError
from envbuild.locking.waiting import answer_of
from envbuild.matrix.measured import Measurement, with_code
from envbuild.matrix.types import PLATFORMS, Distribution
from envbuild.network.fetch import downloaded
from envbuild.network.settings import Network
from envbuild.progress import Progress
from envbuild.refresh.listing import Artifact
from envbuild.shipped.install import conda_packages


def records_of(network: Network, name: str, platform: str) -> list[rattler.RepoDataRecord]:
    """List every file of a package for one platform."""
    try:
        with network.exported():
            client = conda_packages.client_for(network.conda_channel)
            gateway = rattler.Gateway(home.cache_folder() / "repodata", client=client)
            found = answer_of(gateway.query([conda_packages.CHANNEL], [rattler.Subdir(platform)], [name], False))
    except GatewayError as error:
        raise OutsideError("network", f"Cannot read conda-forge's list of {name}: {error}", NETWORK_FIX) from error
    return [record for records in found for record in records if record.sha256]


def floor_of(record: rattler.RepoDataRecord, name: str) -> Version | None:
    """Return the lowest version of a dependency that a package takes."""
    found = (re.match(rf"{name} >=(\d+(\.\d+)*)", text) for text in record.depends)
    return max((Version(match[1]) for match in found if match), default=None)


def _artifact(network: Network, record: rattler.RepoDataRecord, variant: str = "") -> Artifact:
    row = Measurement(
        package=record.name.normalized,
        release=Version(str(record.version)),
        platform=str(record.subdir),
        source="conda-forge",
        file=record.file_name,
        sha256=(record.sha256 or b"").hex(),
        variant=variant,
        glibc=floor_of(record, "__glibc"),
    )
    return Artifact(row, address_of(network, record))


def address_of(network: Network, record: rattler.RepoDataRecord) -> str:
    """Return where a package is downloaded from."""
    channel = (network.conda_channel or conda_packages.default_address()).rstrip("/")
    return f"{channel}/{record.subdir}/{record.file_name}"


def on_conda_forge(network: Network, distribution: Distribution) -> list[tuple[Artifact, list[Artifact]]]:
    """List a distribution's builds, each with the other packages of the same build that hold its libraries."""
    listed = []
    for platform in distribution.platforms or PLATFORMS:
        parts = [record for name in distribution.parts for record in records_of(network, name, platform)]
        groups = defaultdict(list)
        for record in records_of(network, distribution.name, platform):
            match = re.match(r"(cpu|cuda(\d+)(\d)).*?py3(\d+)", str(record.build))
            if match and re.fullmatch(r"[\d.]+", str(record.version)):
                cuda = Version(f"{match[2]}.{match[3]}") if match[2] else None
                groups[str(record.version), match[1], cuda].append((Version(f"3.{match[4]}"), record))
        for (_, kind, cuda), members in groups.items():
            record = max(members, key=lambda member: (member[1].build_number, member[0], member[1].file_name))[1]
            artifact = _artifact(network, record, f"{kind}*")
            cudnn = (floor_of(record, "cudnn") or floor_of(record, "libcudnn")) if cuda else None
            pythons = tuple(sorted({python for python, _ in members}))
            row = replace(artifact.row, python=pythons, cuda=cuda, cudnn=cudnn, runtime="open" if cuda else None)
            specs = [rattler.MatchSpec(text) for text in record.depends if text.split()[0] in distribution.parts]
            # Some releases depend on their parts by version alone, which any CUDA variant of them would match.
            siblings = [part for part in parts if str(part.build).startswith(kind)]
            own = [max((part for part in siblings if part.matches(spec)), default=None) for spec in specs if cuda]
            if None not in own:
                listed.append((Artifact(row, artifact.url), [_artifact(network, part) for part in own if part]))
    return listed


def measure_conda(
    session: requests.Session, artifact: Artifact, parts: list[Artifact], progress: Progress
) -> Measurement:
    """Download a conda build and its parts, and return its row with their GPU code. A CPU build is not fetched."""
    if artifact.row.cuda is None:
        return artifact.row
    files = [(each.url, each.row.file, each.row.sha256) for each in (artifact, *parts)]
    libraries = [library for file in files for library in libraries_in(session, *file, progress)]
    return with_code(artifact.row, package_of(libraries, artifact.row.package))


def libraries_in(session: requests.Session, url: str, file: str, sha256: str, progress: Progress) -> list[Library]:
    """Download a conda package, and read its libraries."""
    with (
        downloaded(session, url, file, sha256, progress) as (path, _),
        tempfile.TemporaryDirectory(prefix="envbuild-", ignore_cleanup_errors=True) as folder,
    ):
        package_streaming.extract(path, Path(folder))
        return [library for package in inspect_path(Path(folder)) for library in package.libraries]
