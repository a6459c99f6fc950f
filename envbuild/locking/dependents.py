"""Finds the locked packages that require another. The lock has that for conda's packages, and not for wheels."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from email.parser import HeaderParser
from typing import TYPE_CHECKING

from packaging.requirements import InvalidRequirement, Requirement

from envbuild.installers.files import fetched
from envbuild.locking.listed import Listings, metadata_in, remote_archive
from envbuild.locking.solvers import WheelTarget
from envbuild.network.settings import Network
from envbuild.progress import Progress
from envbuild.project.lock import Environment, Wheel
from envbuild.project.values import conda_name
from envbuild.versions import normal_name

if TYPE_CHECKING:
    import requests

# The values of `Requires-Dist`, by a wheel's name.
Requires = Mapping[str, Sequence[str]]
# No more than this is downloaded to read a wheel's requirements, where its server takes no range requests.
_SMALL = 20 << 20


def published_requirements(environment: Environment, network: Network) -> Requires:
    """Read the locked wheels' requirements from their indexes. Sources, and what cannot be read, are left out."""
    listings = Listings(network)

    def read(session: requests.Session, wheel: Wheel) -> list[str]:
        address = listings.address(session, wheel)
        with remote_archive(session, address) as archive:
            text = metadata_in(archive) if archive else ""
        if not text and 0 < _size(session, address) <= _SMALL:
            with zipfile.ZipFile(fetched(wheel, network, Progress())) as archive:
                text = metadata_in(archive)
        return HeaderParser().parsestr(text).get_all("Requires-Dist", [])

    wheels = [wheel for wheel in environment.wheels if wheel.file.endswith(".whl") and not wheel.origin]
    return {wheel.name: found for wheel, found in listings.each(read, wheels) if found}


def _size(session: requests.Session, address: str) -> int:
    from envbuild.network.fetch import TIMEOUT, network_errors

    with network_errors(address), session.get(address, stream=True, timeout=TIMEOUT) as response:
        length = response.headers.get("Content-Length", "")
    return int(length) if length.isdigit() else 0


def dependents(environment: Environment, name: str, requires: Requires) -> dict[str, str]:
    """Return the packages that require one, each with the versions that it takes, which may be empty."""
    found = {
        package.name: text[len(conda_name(text)) :].strip()
        for package in environment.conda
        for text in package.depends
        if normal_name(conda_name(text)) == name
    }
    markers = WheelTarget(environment.python, environment.platform, environment.glibc).markers
    present = {wheel.name for wheel in environment.wheels}
    parsed = {owner: list(_parsed(texts)) for owner, texts in requires.items() if owner in present and owner != name}
    naming = [(owner, each) for owner, every in parsed.items() for each in every if normal_name(each.name) == name]
    always = [(o, each) for o, each in naming if not each.marker or each.marker.evaluate({**markers, "extra": ""})]
    # The lock does not say which extras are in use, so they count only where nothing else explains the package.
    optional = [] if always or found else [(o, each) for o, each in naming if "extra" in str(each.marker)]
    return dict(sorted((found | {owner: str(each.specifier) for owner, each in always or optional}).items()))


def _parsed(texts: Sequence[str]) -> Iterator[Requirement]:
    for text in texts:
        with suppress(InvalidRequirement):
            yield Requirement(text)
