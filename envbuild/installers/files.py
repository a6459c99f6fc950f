"""Artifacts that are kept as files, by their sha256: those of archives, and those that envbuild must look into."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from envbuild import home
from envbuild.files import sha256_of
from envbuild.installers.failures import offline_failure
from envbuild.network.settings import Network
from envbuild.progress import Progress
from envbuild.project.lock import CondaPackage, Wheel

if TYPE_CHECKING:
    import requests


def packed(artifact: CondaPackage | Wheel) -> Path | None:
    """Return the cached file of a locked package, or None if it is missing or fails its hash."""
    path = home.packed_file(artifact.sha256, artifact.file)
    return path if path.is_file() and _hash(path, path.stat().st_mtime_ns) == artifact.sha256 else None


@cache
def _hash(path: Path, _date: int) -> str:
    return sha256_of(path)


def fetched(artifact: CondaPackage | Wheel, network: Network, progress: Progress) -> Path:
    """Return the cached file of a locked package, downloading it first if need be."""
    if kept := packed(artifact):
        return kept
    if network.offline:
        raise offline_failure(f"The cache lacks {artifact.file}.")
    from envbuild.network.fetch import session_for
    from envbuild.network.locate import locate

    with session_for(network) as session:
        return keep(session, locate(session, network, artifact), artifact.file, artifact.sha256, progress)


def keep(session: requests.Session, url: str, name: str, sha256: str | None, progress: Progress) -> Path:
    """Download a file into the cache and return its path there. It is checked against `sha256`, if given."""
    from envbuild.network.fetch import downloaded

    with downloaded(session, url, name, sha256, progress) as (path, found):
        kept = home.packed_file(found, name)
        kept.parent.mkdir(parents=True, exist_ok=True)
        return path.replace(kept)
