"""What the indexes have of the locked wheels. It only adds to what a lock says, so a failure here stops nothing."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from envbuild.errors import EnvbuildError
from envbuild.network.settings import Network
from envbuild.project.lock import Wheel

if TYPE_CHECKING:
    import requests
    from pypi_simple import DistributionPackage

_AT_ONCE = 8
# What a server that is down, or that sends something else than was asked for, leads to.
_NO_ANSWER = (EnvbuildError, zipfile.BadZipFile, zlib.error, EOFError)
_Answer = TypeVar("_Answer")


@dataclass
class Listings:
    """Asks the indexes about wheels, and for each package's list of files only once."""

    network: Network
    _files: dict[str, list[DistributionPackage]] = field(default_factory=dict)

    def session(self) -> requests.Session:
        """Return a session that does not wait for a busy server."""
        from envbuild.network.fetch import session_for

        return session_for(self.network, retries=0)

    def files(self, session: requests.Session, wheel: Wheel) -> list[DistributionPackage]:
        """Return all files of the package on the index that has this one."""
        from envbuild.network.locate import files_beside

        if wheel.file not in self._files:
            self._files[wheel.file] = files_beside(session, self.network, wheel)
        return self._files[wheel.file]

    def address(self, session: requests.Session, wheel: Wheel) -> str:
        """Return where a wheel can be downloaded."""
        from envbuild.network.locate import file_name

        if wheel.url:
            return self.network.mirrored(wheel.url)
        return next(each.url for each in self.files(session, wheel) if file_name(each) == wheel.file)

    def each(
        self, ask: Callable[[requests.Session, Wheel], _Answer], wheels: Sequence[Wheel]
    ) -> list[tuple[Wheel, _Answer | None]]:
        """Ask about several wheels at once. The answer is None where the index gives none, and offline."""

        def answer(wheel: Wheel) -> _Answer | None:
            if not self.network.offline:
                with suppress(*_NO_ANSWER), self.session() as session:
                    return ask(session, wheel)
            return None

        with ThreadPoolExecutor(_AT_ONCE) as pool:
            return list(zip(wheels, pool.map(answer, wheels), strict=True))


@contextmanager
def remote_archive(session: requests.Session, url: str) -> Iterator[zipfile.ZipFile | None]:
    """Open a wheel that is read piece by piece. It is None if the server takes no range requests."""
    from envbuild.network.fetch import open_remote

    if (file := open_remote(session, url)) is None:
        yield None
        return
    with file, zipfile.ZipFile(file) as archive:
        yield archive


def metadata_in(archive: zipfile.ZipFile) -> str:
    """Return the text of a wheel's METADATA."""
    names = (name for name in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
    return b"\n".join(map(archive.read, names)).decode("utf-8", "replace")
