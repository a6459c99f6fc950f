"""Where the files of a lock are, behind the user's mirrors. The installers find them by themselves."""

from __future__ import annotations

from dataclasses import replace
from urllib.parse import unquote, urlsplit

import pypi_simple
import requests

from envbuild.errors import OutsideError
from envbuild.network.fetch import TIMEOUT, network_errors
from envbuild.network.settings import Network
from envbuild.project.lock import CondaPackage, Wheel
from envbuild.shipped.install.conda_packages import default_address

_JSON = "application/vnd.pypi.simple.v1+json"


def locate(session: requests.Session, network: Network, artifact: CondaPackage | Wheel) -> str:
    """Return the address from which a locked file can be downloaded."""
    if isinstance(artifact, CondaPackage):
        return f"{(network.conda_channel or default_address()).rstrip('/')}/{artifact.subdir}/{artifact.file}"
    if artifact.url:
        return network.mirrored(artifact.url)
    return next(each.url for each in files_beside(session, network, artifact) if file_name(each) == artifact.file)


def files_beside(session: requests.Session, network: Network, artifact: Wheel) -> list[pypi_simple.DistributionPackage]:
    """Return all of a package's files on the index or the page that has its locked file."""
    indexes = [*network.extra_indexes, network.index or pypi_simple.PYPI_SIMPLE_ENDPOINT]
    pages = [network.mirrored(artifact.page)] if artifact.page else [_page_of(i, artifact.name) for i in indexes]
    for page in pages:
        files = _files_on(session, page, artifact.name)
        if artifact.file in map(file_name, files):
            return files
    raise OutsideError(
        "network", f"No index lists {artifact.file}.", "Check your mirrors, or run `envbuild lock --upgrade`."
    )


def files_of(session: requests.Session, network: Network, package: str) -> list[pypi_simple.DistributionPackage]:
    """Return a package's files on all the indexes."""
    indexes = [*network.extra_indexes, network.index or pypi_simple.PYPI_SIMPLE_ENDPOINT]
    return [file for index in indexes for file in _files_on(session, _page_of(index, package), package)]


def _page_of(index: str, package: str) -> str:
    parts = urlsplit(index)
    return parts._replace(path=f"{parts.path.rstrip('/')}/{package}/").geturl()


def listing(session: requests.Session, page: str, package: str) -> dict[str, tuple[str, str | None]]:
    """Return the files on an index's page by name, each with its address and its sha256 if the page gives that."""
    return {file_name(file): (file.url, file.digests.get("sha256")) for file in _files_on(session, page, package)}


def file_name(file: pypi_simple.DistributionPackage) -> str:
    """Return a listed file's name as its address has it. Some vendors' pages give another text."""
    return unquote(urlsplit(file.url).path).rpartition("/")[2]


def _files_on(
    session: requests.Session, page: str, package: str, accept: str = f"{_JSON}, text/html;q=0.5, */*;q=0.1"
) -> list[pypi_simple.DistributionPackage]:
    with network_errors(page):
        # A long list is read many times faster from JSON.
        response = session.get(page, timeout=TIMEOUT, headers={"Accept": accept})
        if response.status_code in (403, 404):
            return []
        response.raise_for_status()
    if _JSON in accept and response.headers.get("Content-Type", "").startswith(_JSON):
        try:
            files = pypi_simple.ProjectPage.from_json_data(response.json(), response.url).packages
        except (ValueError, pypi_simple.UnsupportedRepoVersionError):
            # A mirror's JSON can stray from the standard, which the reader of HTML forgives.
            return _files_on(session, page, package, "text/html")
    else:
        files = pypi_simple.ProjectPage.from_html(package, response.content, response.url).packages
    return [replace(file, url=_with_login(file.url, page)) for file in files]


def _with_login(url: str, page: str) -> str:
    """Give a file's address the credentials of its page, if both are on the same host."""
    file, listing = urlsplit(url), urlsplit(page)
    same = (file.scheme, file.netloc) == (listing.scheme, listing.netloc.rpartition("@")[2])
    return file._replace(netloc=listing.netloc).geturl() if same else url
