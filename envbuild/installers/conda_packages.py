"""Installs locked conda packages into a prefix, checking each one's sha256.

    python conda_packages.py PACKAGES.json PREFIX

Image builds run this file on its own, so it needs py-rattler and nothing of envbuild.
"""

from __future__ import annotations

import asyncio
import base64
import json
import os
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit, urlunsplit

import rattler
from rattler.exceptions import InstallerError
from rattler.networking import AuthenticationMiddleware, Client, MirrorMiddleware, RetryMiddleware
from rattler.networking.middleware import AddHeadersMiddleware

CHANNEL = "conda-forge"

# The py-rattler for Debian 11's Python takes plain text here.
_build_string: Any = getattr(rattler, "BuildString", str)


def default_address() -> str:
    return rattler.Channel(CHANNEL).base_url


def client_for(mirror: str | None) -> Client:
    """Records always name conda-forge itself, so a mirror's credentials are never written into a prefix."""
    if not mirror:
        return Client([RetryMiddleware(), AuthenticationMiddleware()])
    parts = urlsplit(mirror)
    login, _, address = parts.netloc.rpartition("@")
    header = {"Authorization": f"Basic {base64.b64encode(unquote(login).encode()).decode()}"}
    bare = urlunsplit(parts._replace(netloc=address)).rstrip("/") + "/"
    return Client(
        [
            RetryMiddleware(),
            MirrorMiddleware({default_address(): [bare]}),
            AddHeadersMiddleware(lambda host, path: header if login and host == parts.hostname else None),
            AuthenticationMiddleware(),
        ]
    )


def record(package: dict[str, Any]) -> rattler.RepoDataRecord:
    channel = default_address()
    described = rattler.PackageRecord(
        name=package["name"],
        version=package["version"],
        build=_build_string(package["build"]),
        build_number=package["build_number"],
        subdir=package["subdir"],
        noarch=package["noarch"],
        depends=list(package["depends"]),
        sha256=bytes.fromhex(package["sha256"]),
        size=package["size"],
    )
    return rattler.RepoDataRecord(
        described, package["file"], f"{channel}{package['subdir']}/{package['file']}", channel
    )


def install(packages: list[dict[str, Any]], prefix: Path, cache: Path, mirror: str | None, **options: Any) -> None:
    asyncio.run(
        rattler.install(
            [record(package) for package in packages],
            target_prefix=prefix,
            cache_dir=cache,
            client=client_for(mirror),
            execute_link_scripts=True,
            show_progress=False,
            **options,
        )
    )


if __name__ == "__main__":
    locked = json.loads(Path(sys.argv[1]).read_text("utf-8"))
    print(f"Installing {len(locked)} conda packages, {sum(p['size'] for p in locked) >> 20} MiB", flush=True)
    try:
        install(locked, Path(sys.argv[2]), Path("/tmp/conda-cache"), os.environ.get("ENVBUILD_CONDA_CHANNEL"))
    except InstallerError as error:
        sys.exit(f"error: {error}")
