"""Installs locked conda packages into a prefix, checking each one's sha256.

    python conda_packages.py PACKAGES.json PREFIX CACHE [--progress STALL_SECONDS] [--for FINAL_PREFIX]

Both back ends run this file as a program of its own, so it needs py-rattler and nothing of envbuild.
"""

from __future__ import annotations

import asyncio
import base64
import json
import os
import re
import sys
import threading
import time
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import unquote, urlsplit, urlunsplit

import rattler
from rattler.exceptions import InstallerError
from rattler.networking import AuthenticationMiddleware, Client, MirrorMiddleware, RetryMiddleware
from rattler.networking.middleware import AddHeadersMiddleware

CHANNEL = "conda-forge"

# Exit codes, for the failures that the caller treats differently. Any other is 1.
BROKEN_OFF, STALLED, NOT_CACHED = 75, 76, 77

# The py-rattler for Debian 11's Python takes plain text here.
_build_string: Any = getattr(rattler, "BuildString", str)


def default_address() -> str:
    """Return the address of conda-forge itself."""
    return rattler.Channel(CHANNEL).base_url


def _bare(mirror: str) -> str:
    parts = urlsplit(mirror)
    return urlunsplit(parts._replace(netloc=parts.netloc.rpartition("@")[2])).rstrip("/") + "/"


def client_for(mirror: str | None) -> Client:
    """Return an HTTP client that sends requests for conda-forge to the mirror, with the login in its address."""
    if not mirror:
        return Client([RetryMiddleware(), AuthenticationMiddleware()])
    parts = urlsplit(mirror)
    login = parts.netloc.rpartition("@")[0]
    header = {"Authorization": f"Basic {base64.b64encode(unquote(login).encode()).decode()}"}
    return Client(
        [
            RetryMiddleware(),
            MirrorMiddleware({default_address(): [_bare(mirror)]}),
            AddHeadersMiddleware(lambda host, path: header if login and host == parts.hostname else None),
            AuthenticationMiddleware(),
        ]
    )


def address_of(package: dict[str, Any], mirror: str | None = None) -> str:
    """Return the address of a locked package's file, on the mirror if there is one."""
    return f"{_bare(mirror) if mirror else default_address()}{package['subdir']}/{package['file']}"


def record(package: dict[str, Any], mirror: str | None = None) -> rattler.RepoDataRecord:
    """Describe a locked package to rattler. One with a `url` is a file of a packed environment, taken from there."""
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
    url = package.get("url") or address_of(package, mirror)
    return rattler.RepoDataRecord(described, package["file"], url, default_address())


class Reporter(rattler.InstallerReporter):
    """Prints `progress NAME BYTES` as each download passes another megabyte, and when it ends."""

    def __init__(self, sizes: dict[str, int], local: set[str]) -> None:
        self.sizes, self.local = sizes, local
        self.names = list(sizes)
        self.shown = [0] * len(sizes)
        self.running: set[int] = set()
        self.last_news = time.monotonic()

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        """Give the package the number by which rattler's later calls name it."""
        return self.names.index(package_name)

    def on_download_start(self, cache_entry: int) -> int:
        """Start watching a download, or fail if the network is not to be used."""
        if self.names[cache_entry] not in self.local:
            if os.environ.get("UV_OFFLINE"):
                fail(f"{self.names[cache_entry]} is not in the cache, and the network is disabled", NOT_CACHED)
            self.last_news = time.monotonic()
            self.running.add(cache_entry)
        return cache_entry

    def on_download_progress(self, index: int, done: int, total: int | None) -> None:
        """Print a line for each megabyte."""
        self.last_news = time.monotonic()
        if done - self.shown[index] > 1 << 20:
            self.shown[index] = done
            os.write(1, f"progress {self.names[index]} {done}\n".encode())

    def on_download_completed(self, index: int) -> None:
        """Print the download's last line, and stop watching it."""
        self.running.discard(index)
        os.write(1, f"progress {self.names[index]} {self.sizes[self.names[index]]}\n".encode())

    def watch(self, patience: int) -> None:
        """Fail once the downloads have been silent for this many seconds, since rattler would wait for ever."""
        while not self.running or time.monotonic() - self.last_news < patience:
            time.sleep(0.2)
        names = ", ".join(sorted(self.names[index] for index in self.running.copy()))
        fail(f"the download of {names} timed out: nothing came for {patience} s", STALLED)


def fail(cause: object, code: int) -> NoReturn:
    """Print the cause and end the process."""
    os.write(1, f"error: {cause}\n".encode())
    # At once: rattler's threads are still writing to the prefix.
    os._exit(code)


def tidy(prefix: str, packages: list[dict[str, Any]]) -> None:
    """Rewrite the records in conda-meta so that they name no mirror, token or cache, and are the same every time."""
    for package in packages:
        path = Path(prefix, "conda-meta", "{name}-{version}-{build}.json".format(**package))
        data = json.loads(path.read_bytes())
        # A lock does not have it.
        data["license"] = json.loads(Path(data["extracted_package_dir"], "info/index.json").read_bytes()).get("license")
        for key in ("extracted_package_dir", "package_tarball_full_path", "link"):
            data.pop(key, None)
        data["url"] = address_of(package)
        data["files"].sort()
        data["paths_data"]["paths"].sort(key=lambda entry: entry["_path"])
        path.write_text(json.dumps(data))
        # The py-rattler for Debian 11's Python leaves them readable by their owner alone.
        path.chmod(0o644)


def main(listing: str, prefix: str, cache: str, *flags: str) -> None:
    """Install the packages of the listing into the prefix, and end the process."""
    packages = json.loads(Path(listing).read_text("utf-8"))
    sizes = {package["name"]: package["size"] for package in packages}
    print(f"Installing {len(sizes)} conda packages, {sum(sizes.values()) >> 20} MiB", flush=True)
    more: dict[str, Any] = {}
    if "--progress" in flags:
        more["reporter"] = Reporter(sizes, {each["name"] for each in packages if "url" in each})  # type: ignore[abstract]
        threading.Thread(
            target=more["reporter"].watch, args=[int(flags[flags.index("--progress") + 1])], daemon=True
        ).start()
    if "--for" in flags:
        more["alternative_target_prefix"] = flags[flags.index("--for") + 1]
    # It is asked directly: rattler gives up on a mirror at its first 429 or 503, and does not say why.
    mirror = os.environ.get("ENVBUILD_CONDA_CHANNEL")
    installing = rattler.install(
        [record(package, mirror) for package in packages],
        target_prefix=prefix,
        cache_dir=Path(cache),
        client=client_for(mirror),
        execute_link_scripts=True,
        show_progress=False,
        **more,
    )
    try:
        asyncio.run(installing)
    except InstallerError as error:
        fail(error, BROKEN_OFF if re.search("io error occurred|timed out", str(error)) else 1)
    tidy(prefix, packages)
    # One of rattler's threads may still call into Python, and would crash it while it shuts down.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
