"""A framework's wheel on a vendor's page that gives no hashes.

uv would download it, gigabytes large, for every solve and once more to install it. So it is fetched once, and uv is
shown the folder that it is kept in.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from envbuild import home
from envbuild.digests import digest
from envbuild.filelocks import exclusive
from envbuild.files import write_atomically
from envbuild.installers.files import keep, packed
from envbuild.network.settings import Network
from envbuild.progress import Progress
from envbuild.project.lock import Wheel

if TYPE_CHECKING:
    import requests


def best_wheel(
    names: Iterable[str], package: str, version: str, order: Mapping[Tag, int], any_variant: bool = False
) -> str | None:
    """Return the file of this version that suits a target best. With `any_variant`, a local version is ignored."""
    fitting = []
    for name in names:
        with suppress(InvalidWheelFilename):
            found, release, build, tags = parse_wheel_filename(name)
            places = [order[tag] for tag in tags if tag in order]
            if found == package and version in (str(release), release.public * any_variant) and places:
                fitting.append((-min(places), build, name))
    return max(fitting)[2] if fitting else None


@dataclass(frozen=True)
class Downloads:
    """The files that have been fetched through one address, each with what the server said of it then."""

    address: str

    @property
    def _notes(self) -> Path:
        return home.cache_folder() / "files" / "pages" / digest(self.address)

    def _noted(self, name: str) -> tuple[Path | None, object]:
        try:
            sha256, marks = json.loads((self._notes / f"{name}.json").read_bytes())
            return packed(Wheel("", "", name, sha256, "framework")), marks
        except (OSError, ValueError, TypeError):
            return None, None

    def names(self) -> list[str]:
        """Return the names of the files."""
        return [path.stem for path in self._notes.glob("*.json")]

    def kept(self, name: str | None) -> Path | None:
        """Return a file if the cache still has it."""
        return self._noted(name)[0] if name else None

    def fetch(
        self, session: requests.Session, url: str, name: str, progress: Progress, sha256: str | None = None
    ) -> Path:
        """Return a file in the cache, downloading it unless the server has the same one as before."""
        from envbuild.network.fetch import TIMEOUT, network_errors

        with network_errors(name):
            headers = session.head(url, timeout=TIMEOUT, allow_redirects=True).headers
        # Vendors do replace files.
        now = [headers.get(key) for key in ("Content-Length", "ETag", "Last-Modified")]
        with exclusive(home.lock_file(digest(self.address, name)), f"downloading {name}", progress):
            kept, marks = self._noted(name)
            if not (kept and marks == now and sha256 in (None, kept.parent.name)):
                kept = keep(session, url, name, sha256, progress)
                write_atomically(self._notes / f"{name}.json", json.dumps([kept.parent.name, now]))
        return kept


def index_for(
    page: str, package: str, version: str, order: Mapping[Tag, int], network: Network, progress: Progress
) -> str:
    """Return the address at which uv should look for a version: the page, or a folder with its download."""
    address = network.mirrored(page)
    downloads = Downloads(address)
    if network.offline:
        kept = downloads.kept(best_wheel(downloads.names(), package, version, order))
        return kept.parent.as_uri() if kept else address
    from envbuild.network.fetch import session_for
    from envbuild.network.locate import listing

    with session_for(network) as session:
        files = listing(session, address, package)
        name = best_wheel(files, package, version, order)
        if name is None or files[name][1]:
            return address
        return downloads.fetch(session, files[name][0], name, progress).parent.as_uri()
