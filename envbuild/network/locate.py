"""Where the files of a lock are, behind the user's mirrors. The installers find them by themselves."""

from __future__ import annotations

from urllib.parse import unquote, urlsplit

import pypi_simple
import requests

from envbuild.errors import OutsideError
from envbuild.network.fetch import TIMEOUT, network_errors
from envbuild.network.settings import Network
from envbuild.project.lock import CondaPackage, Wheel
from envbuild.shipped.install.conda_packages import default_address


def locate(session: requests.Session, network: Network, artifact: CondaPackage | Wheel) -> str:
    """Return the address from which a locked file can be downloaded."""
    if isinstance(artifact, CondaPackage):
        return f"{(network.conda_channel or default_address()).rstrip('/')}/{artifact.subdir}/{artifact.file}"
    if artifact.url:
        return network.mirrored(artifact.url)
    indexes = [*network.extra_indexes, network.index or pypi_simple.PYPI_SIMPLE_ENDPOINT]
    pages = [network.mirrored(artifact.page)] if artifact.page else [_page_of(i, artifact.name) for i in indexes]
    for page in pages:
        if found := listing(session, page, artifact.name).get(artifact.file):
            return found[0]
    raise OutsideError(
        "network", f"No index lists {artifact.file}.", "Check your mirrors, or run `envbuild lock --upgrade`."
    )


def _page_of(index: str, package: str) -> str:
    parts = urlsplit(index)
    return parts._replace(path=f"{parts.path.rstrip('/')}/{package}/").geturl()


def listing(session: requests.Session, page: str, package: str) -> dict[str, tuple[str, str | None]]:
    """Return the files on an index's page by name, each with its address and its sha256 if the page gives that."""
    with network_errors(page):
        response = session.get(page, timeout=TIMEOUT)
        if response.status_code in (403, 404):
            return {}
        response.raise_for_status()
    files = pypi_simple.ProjectPage.from_html(package, response.content, response.url).packages
    return {
        unquote(urlsplit(file.url).path).rpartition("/")[2]: (_with_login(file.url, page), file.digests.get("sha256"))
        for file in files
    }


def _with_login(url: str, page: str) -> str:
    """Give a file's address the credentials of its page, if both are on the same host."""
    file, listing = urlsplit(url), urlsplit(page)
    same = (file.scheme, file.netloc) == (listing.scheme, listing.netloc.rpartition("@")[2])
    return file._replace(netloc=listing.netloc).geturl() if same else url
