"""Getting an artifact's bytes: a few of them by range request, or all, resumably."""

from __future__ import annotations

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter, Retry

from envbuild import home
from envbuild.errors import NETWORK_FIX, AccessDeniedError, OutsideError
from envbuild.filelocks import exclusive
from envbuild.files import sha256_of
from envbuild.network.settings import Network, patience
from envbuild.progress import Progress

TIMEOUT = patience()

_BLOCK = 1 << 18
_ATTEMPTS = 3
_UNENCODED = {"Accept-Encoding": "identity"}


@contextmanager
def network_errors(what: str) -> Iterator[None]:
    """Turn an error of requests into envbuild's own, which says that `what` cannot be read."""
    try:
        yield
    except requests.RequestException as error:
        if error.response is not None and error.response.status_code in (401, 403):
            raise AccessDeniedError(error.response.status_code, f"Cannot read {what}") from error
        # urllib3 quotes the path without its host, so that a token in it would not be recognized.
        cause = re.sub(r" with url: \S+", "", str(error))
        raise OutsideError("network", f"Cannot read {what}: {cause}", NETWORK_FIX) from error


class _Session(requests.Session):
    """Follows a `Network`, whose settings go before those that requests finds in the variables."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self._network = network

    def merge_environment_settings(self, url: Any, proxies: Any, stream: Any, verify: Any, cert: Any) -> Any:
        if verify in (None, True) and self._network.ca_bundle:
            verify = str(self._network.ca_bundle)
        return super().merge_environment_settings(url, proxies, stream, verify, cert)

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        url, proxies = request.url or "", self._network.proxies
        parts = urlsplit(url)
        if {parts.hostname, parts.netloc.rpartition("@")[2]} & set(self._network.trusted_hosts):
            options["verify"] = False
        if proxy := proxies.get(f"{parts.scheme}_proxy"):
            direct = requests.utils.should_bypass_proxies(url, proxies.get("no_proxy"))
            options["proxies"] = {} if direct else {parts.scheme: proxy}
        return super().send(request, **options)


def session_for(network: Network, retries: int = _ATTEMPTS) -> requests.Session:
    """Return a session that uses the network's proxies, CA bundle and trusted hosts, and retries a busy server."""
    session = _Session(network)
    if not retries:
        return session
    again = Retry(retries, backoff_factor=1, status_forcelist=(429, 500, 502, 503, 504))
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=again))
    return session


class _Ranges(io.RawIOBase):
    def __init__(self, session: requests.Session, url: str, size: int) -> None:
        self._session, self._url, self._size, self._position = session, url, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        end = min(self._position + len(buffer), self._size)
        if end <= self._position:
            return 0
        with network_errors(self._url):
            headers = {"Range": f"bytes={self._position}-{end - 1}", **_UNENCODED}
            response = self._session.get(self._url, headers=headers, timeout=TIMEOUT)
            response.raise_for_status()
        data = response.content[: end - self._position]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def open_remote(session: requests.Session, url: str) -> IO[bytes] | None:
    """Open a remote file that is read piece by piece; return None if the server takes no range requests."""
    headers = {"Range": "bytes=0-0", **_UNENCODED}
    with network_errors(url), session.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
        response.raise_for_status()
        size = response.headers.get("Content-Range", "").rpartition("/")[2]
    ranged = response.status_code == 206 and size.isdigit()
    return io.BufferedReader(_Ranges(session, url, int(size)), _BLOCK) if ranged else None


@contextmanager
def downloaded(
    session: requests.Session, url: str, name: str, sha256: str | None, progress: Progress
) -> Iterator[tuple[Path, str]]:
    """Download a file, yield it with its sha256, and delete it. A download that was cut short is continued."""
    folder = home.cache_folder() / "refresh"
    folder.mkdir(parents=True, exist_ok=True)
    key = hashlib.sha256(url.encode()).hexdigest()[:12]
    with exclusive(home.lock_file(key), f"downloading {name}", progress):
        yield from _download(session, url, folder / f"{key}-{name}", name, sha256, progress)


def _download(
    session: requests.Session, url: str, path: Path, name: str, sha256: str | None, progress: Progress
) -> Iterator[tuple[Path, str]]:
    with network_errors(name):
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                _continue(session, url, path, name, progress)
                break
            except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
                if attempt == _ATTEMPTS:
                    raise
    try:
        digest = sha256_of(path)
        if sha256 not in (None, digest):
            raise OutsideError("hash-mismatch", f"{name} does not have the sha256 that it should have.", "Try again.")
        yield path, digest
    finally:
        path.unlink(missing_ok=True)


def _continue(session: requests.Session, url: str, path: Path, name: str, progress: Progress) -> None:
    done = path.stat().st_size if path.exists() else 0
    headers = _UNENCODED | ({"Range": f"bytes={done}-"} if done else {})
    with session.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
        if done and response.status_code == 416:
            return
        response.raise_for_status()
        done = done if response.status_code == 206 else 0
        total = done + int(response.headers.get("Content-Length", 0))
        with path.open("ab" if done else "wb") as stream:
            for block in response.iter_content(_BLOCK):
                done += stream.write(block)
                progress.transfer(name, done, total or None)
