"""Installs locked conda packages into a prefix, checking each one's sha256.

    python conda_packages.py PACKAGES.json PREFIX CACHE [--progress]

Both back ends run this file as a program of its own, so it needs py-rattler and nothing of envbuild.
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


class Reporter(rattler.InstallerReporter):
    """Prints `progress NAME BYTES` as each download passes another megabyte, and when it ends."""

    def __init__(self, sizes: dict[str, int]) -> None:
        self.sizes = sizes
        self.names = list(sizes)
        self.shown = [0] * len(sizes)

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return self.names.index(package_name)

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, index: int, done: int, total: int | None) -> None:
        if done - self.shown[index] > 1 << 20:
            self.shown[index] = done
            os.write(1, f"progress {self.names[index]} {done}\n".encode())

    def on_download_completed(self, index: int) -> None:
        os.write(1, f"progress {self.names[index]} {self.sizes[self.names[index]]}\n".encode())


def main(listing: str, prefix: str, cache: str, *flags: str) -> None:
    packages = json.loads(Path(listing).read_text("utf-8"))
    sizes = {package["name"]: package["size"] for package in packages}
    print(f"Installing {len(sizes)} conda packages, {sum(sizes.values()) >> 20} MiB", flush=True)
    installing = rattler.install(
        [record(package) for package in packages],
        target_prefix=prefix,
        cache_dir=Path(cache),
        client=client_for(os.environ.get("ENVBUILD_CONDA_CHANNEL")),
        execute_link_scripts=True,
        show_progress=False,
        reporter=Reporter(sizes) if "--progress" in flags else None,  # type: ignore[abstract]
    )
    try:
        asyncio.run(installing)
    except InstallerError as error:
        print(f"error: {error}", flush=True)
        # At once: rattler's threads are still writing to the prefix.
        os._exit(1)
    # The py-rattler for Debian 11's Python leaves these readable by their owner alone.
    for path in Path(prefix, "conda-meta").glob("*.json"):
        path.chmod(0o644)
    # One of rattler's threads may still call into Python, and would crash it while it shuts down.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
