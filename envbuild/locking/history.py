"""When the indexes' files were uploaded. Where they cannot be asked, nothing is known, and that stops nothing."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date

from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from envbuild.errors import EnvbuildError
from envbuild.locking.solvers import WheelTarget
from envbuild.network.fetch import session_for
from envbuild.network.locate import files_of
from envbuild.network.settings import Network

_AT_ONCE = 8


@dataclass(frozen=True)
class Upload:
    """One file of a package. A source archive has no tags."""

    version: Version
    day: date | None
    tags: frozenset[Tag]
    is_yanked: bool
    index: str | None = field(repr=False)


@dataclass(frozen=True)
class History:
    """Reads each package's list of files once, from every index."""

    network: Network
    _read: dict[str, list[Upload]] = field(default_factory=dict, compare=False)

    def read(self, names: Iterable[str]) -> None:
        """Fetch several lists at once."""
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            list(pool.map(self.uploads, set(names) - self._read.keys()))

    def uploads(self, name: str) -> list[Upload]:
        """Return a package's files."""
        if name not in self._read:
            self._read[name] = [] if self.network.offline else self._fetched(name)
        return self._read[name]

    def _fetched(self, name: str) -> list[Upload]:
        uploads = []
        with suppress(EnvbuildError), session_for(self.network) as session:
            for index in (*self.network.extra_indexes, self.network.index):
                for file in files_of(session, replace(self.network, index=index, extra_indexes=()), name):
                    with suppress(InvalidVersion, InvalidWheelFilename):
                        tags = parse_wheel_filename(file.filename)[3] if file.package_type == "wheel" else frozenset()
                        day = file.upload_time.date() if file.upload_time else None
                        uploads.append(Upload(Version(file.version or ""), day, tags, file.is_yanked, index))
        return uploads

    def lacks_dates(self, name: str) -> bool:
        """Tell whether some index lists files of a package, and dates none."""
        uploads = self.uploads(name)
        return bool({each.index for each in uploads} - {each.index for each in uploads if each.day})

    def day_of(self, name: str, version: Version) -> date | None:
        """Return the day on which a release came out."""
        return min((each.day for each in self.uploads(name) if each.day and each.version == version), default=None)

    def newest_on(self, name: str, day: date) -> Version | None:
        """Return the release that was the newest on a day."""
        out = (each for each in self.uploads(name) if each.day and each.day <= day and not each.is_yanked)
        return max((each.version for each in out if not each.version.is_prerelease), default=None)

    def predates(self, name: str, version: Version | None, target: WheelTarget) -> bool:
        """Tell whether a release has wheels only for older Pythons than the target's, and a later one has a wheel."""
        own = {tag for each in self.uploads(name) if each.version == version for tag in each.tags}
        pythons = {tag.interpreter for tag in own if tag.interpreter.startswith("cp3")}
        if not (version and pythons and own.isdisjoint(target.order)):
            return False
        is_older = all(Version(f"3.{each[3:] or 0}") < Version(f"3.{target.python.minor}") for each in pythons)
        return is_older and self.has_wheel_from(name, version, target.order)

    def has_wheel_from(self, name: str, version: Version, tags: Collection[Tag]) -> bool:
        """Tell whether this release or a later one has a wheel with one of these tags."""
        return any(each.version >= version and not each.tags.isdisjoint(tags) for each in self.uploads(name))
