"""A framework's wheel on a vendor's page that gives no hashes.

uv would download it, gigabytes large, for every solve and once more to install it. So it is fetched once, and uv is
shown the folder that it is kept in.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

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


def _best(names: list[str], package: str, version: str, order: Mapping[Tag, int]) -> str | None:
    fitting = []
    for name in names:
        with suppress(InvalidWheelFilename):
            found, release, build, tags = parse_wheel_filename(name)
            if (found, str(release)) == (package, version) and (places := [order[tag] for tag in tags if tag in order]):
                fitting.append((-min(places), build, name))
    return max(fitting)[2] if fitting else None


def index_for(
    page: str, package: str, version: str, order: Mapping[Tag, int], network: Network, progress: Progress
) -> str:
    """Return the address at which uv should look for a version: the page, or a folder with its download."""
    address = network.mirrored(page)
    notes = home.cache_folder() / "files" / "pages" / digest(address)

    def noted(name: str) -> tuple[Path | None, object]:
        """Return the file if it is kept, and what the server said of it then."""
        try:
            sha256, marks = json.loads((notes / f"{name}.json").read_bytes())
            return packed(Wheel(package, version, name, sha256, "framework")), marks
        except (OSError, ValueError, TypeError):
            return None, None

    if network.offline:
        name = _best([path.stem for path in notes.glob("*.json")], package, version, order)
        kept = noted(name)[0] if name else None
        return kept.parent.as_uri() if kept else address
    from envbuild.network.fetch import TIMEOUT, network_errors, session_for
    from envbuild.network.locate import listing

    with session_for(network) as session:
        files = listing(session, address, package)
        name = _best(list(files), package, version, order)
        if name is None or files[name][1]:
            return address
        with network_errors(name):
            headers = session.head(files[name][0], timeout=TIMEOUT, allow_redirects=True).headers
        # Vendors do replace files.
        now = [headers.get(key) for key in ("Content-Length", "ETag", "Last-Modified")]
        with exclusive(home.lock_file(digest(address, name)), f"downloading {name}", progress):
            kept, marks = noted(name)
            if not (kept and marks == now):
                kept = keep(session, files[name][0], name, None, progress)
                write_atomically(notes / f"{name}.json", json.dumps([kept.parent.name, now]))
    return kept.parent.as_uri()
