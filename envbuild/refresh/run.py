"""`matrix refresh`: measures what is new, and saves after each artifact, so that it can be stopped at any time."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from typing import Generic, TypeVar

import requests
from packaging.specifiers import SpecifierSet

from envbuild import resources
from envbuild.errors import EnvbuildError, OutsideError
from envbuild.matrix.extension_files import (
    conda_builds_file,
    read_wheels,
    wheels_file,
    write_conda_builds,
    write_wheels,
)
from envbuild.matrix.extensions import ANY_PLATFORM, Prebuilt
from envbuild.matrix.measured import Measurement, read_measured, write_measured
from envbuild.matrix.pins import save_measured_pins
from envbuild.matrix.types import PLATFORMS, Distribution, Matrix, Source
from envbuild.network.fetch import session_for
from envbuild.network.settings import Network
from envbuild.progress import Progress
from envbuild.refresh import listing
from envbuild.refresh.conda import measure_conda, on_conda_forge
from envbuild.refresh.conda_extensions import listed_conda_builds, measure_conda_build
from envbuild.refresh.extensions import listed_wheels, measure_extension
from envbuild.refresh.listing import Artifact
from envbuild.refresh.wheels import measure_wheel

CUDNN = "cudnn"

_SHIPPED = resources.MATRICES / "measured"

Row = TypeVar("Row", bound=Measurement | Prebuilt)
_Job = tuple[Measurement, Callable[[], Measurement]]


@dataclass(frozen=True)
class Scope:
    """Which of a framework's builds to measure. With `again`, those measured before are read too."""

    releases: SpecifierSet = field(default_factory=SpecifierSet)
    sources: Sequence[Source] = ("pypi",)
    platforms: Sequence[str] = ()
    # Vendor pages beyond those that the matrices name.
    pages: Sequence[str] = ()
    last_patch_only: bool = False
    again: bool = False


@dataclass
class Changes:
    """The rows that a refresh has written, and the errors for what it could not read."""

    # Each as (before, after).
    rows: list[tuple[Measurement | None, Measurement]] = field(default_factory=list)
    failures: list[EnvbuildError] = field(default_factory=list)
    # The same for an extension's wheels.
    wheels: list[tuple[Prebuilt | None, Prebuilt]] = field(default_factory=list)


@dataclass(frozen=True)
class _Table(Generic[Row]):
    """One file of measured rows, and how its kind of row is kept."""

    path: Path
    shipped: Path
    read: Callable[[Path], list[Row]]
    write: Callable[[Path, Iterable[Row]], None]
    key: Callable[[Row], Hashable]
    # A row that need not be measured again, with what the listing now says of it.
    relisted: Callable[[Row, Row], Row]

    def update(
        self, jobs: Iterable[tuple[Row, Callable[[], Row]]], again: bool, progress: Progress, changes: Changes
    ) -> Iterator[tuple[Row | None, Row]]:
        """Measure what is new or has changed, and yield each row as (before, after) once it is saved."""
        own = self.read(self.path)
        known = {self.key(row): row for row in (*self.read(self.shipped), *own)}
        for listed, measure in jobs:
            old = known.get(self.key(listed))
            is_same = old and (listed.sha256 == old.sha256 or (not listed.sha256 and listed.file == old.file))
            try:
                if old and is_same and not again:
                    row = self.relisted(old, listed)
                else:
                    with progress.step(f"Reading {listed.file}"):
                        row = measure()
            except EnvbuildError as error:
                changes.failures.append(error)
                continue
            if row != old:
                own.append(row)
                self.write(self.path, own)
                yield old, row


def refresh(matrix: Matrix, name: str, scope: Scope, folder: Path, network: Network, progress: Progress) -> Changes:
    """Measure the builds of a framework, or of 'cudnn', that are new or have changed.

    Only `name`.yaml is written: in `folder`, and for the requirements of a vendor's wheels in its `pins`.
    """

    def relisted(old: Measurement, listed: Measurement) -> Measurement:
        return replace(old, python=listed.python, uploaded=listed.uploaded or old.uploaded)

    file, changes = f"{name}.yaml", Changes()
    table = _Table(folder / file, _SHIPPED / file, read_measured, write_measured, attrgetter("key"), relisted)
    with session_for(network) as session:
        jobs = _jobs(matrix, name, scope, folder, session, network, progress, changes)
        changes.rows += table.update(jobs, scope.again, progress, changes)
    return changes


def refresh_extension(
    matrix: Matrix, name: str, scope: Scope, folder: Path, network: Network, progress: Progress
) -> Changes:
    """Measure an extension's wheels on PyPI, and its builds on conda-forge, that are new or have changed.

    Every patch is read, since the judge takes a release that it does not know for one that does not exist.
    """

    def relisted(old: Prebuilt, listed: Prebuilt) -> Prebuilt:
        return replace(old, python=listed.python, python_from=listed.python_from)

    extension, changes, platforms = matrix.extensions[name], Changes(), scope.platforms or PLATFORMS
    with session_for(network) as session:
        if "pypi" in scope.sources and extension.releases is not None:
            jobs = [
                (row, partial(measure_extension, matrix, extension, row, url, session, progress))
                for row, url in listed_wheels(listing.files_on_pypi(session, network, name))
                if row.version in extension.releases & scope.releases and row.platform in (ANY_PLATFORM, *platforms)
            ]
            paths = wheels_file(folder, name), wheels_file(_SHIPPED, name)
            table = _Table(*paths, read_wheels, write_wheels, attrgetter("key"), relisted)
            changes.wheels += table.update(jobs, scope.again, progress, changes)
        if "conda-forge" in scope.sources and extension.conda_forge:
            jobs = [
                (row, partial(measure_conda_build, matrix, extension, row, url, session, progress))
                for row, url in listed_conda_builds(matrix, extension, network, platforms)
                if scope.releases.contains(row.version, prereleases=True)
            ]
            paths = conda_builds_file(folder, name), conda_builds_file(_SHIPPED, name)
            table = _Table(*paths, read_wheels, write_conda_builds, attrgetter("build_key"), relisted)
            changes.wheels += table.update(jobs, scope.again, progress, changes)
    return changes


def _jobs(
    matrix: Matrix,
    name: str,
    scope: Scope,
    folder: Path,
    session: requests.Session,
    network: Network,
    progress: Progress,
    changes: Changes,
) -> Iterator[_Job]:
    framework = matrix.frameworks.get(name)
    version_files = framework.version_files if framework else ()
    on_pypi = cache(partial(listing.on_pypi, session, network))

    def keep_pins(row: Measurement, requires: Sequence[str]) -> None:
        if row.source == "vendor":
            save_measured_pins(folder, name, row, requires)

    def wheels(distribution: Distribution, artifacts: Sequence[Artifact]) -> list[_Job]:
        def parts(row: Measurement) -> list[Artifact]:
            found = [a for part in distribution.parts for a in on_pypi(part) if a.row.key[1:3] == row.key[1:3]]
            if len(found) < len(distribution.parts):
                raise OutsideError("incomplete", f"{row.file} has no {' or '.join(distribution.parts)} to go with it.")
            return found

        jobs = [
            (a.row, partial(measure_wheel, session, a, version_files, partial(parts, a.row), progress, keep_pins))
            for a in artifacts
        ]
        return _within(scope, distribution, jobs)

    for distribution in framework.distributions if framework else matrix.cudnn_distributions:
        if distribution.source == "pypi" and "pypi" in scope.sources:
            yield from wheels(distribution, on_pypi(distribution.name))
        if distribution.source == "conda-forge" and "conda-forge" in scope.sources:
            listed = on_conda_forge(network, distribution)
            jobs: list[_Job] = [(a.row, partial(measure_conda, session, a, parts, progress)) for a, parts in listed]
            yield from _within(scope, distribution, jobs)
    if framework and "vendor" in scope.sources:
        named = {(build.package, build.page) for build in framework.builds if build.page}
        given = {(package, page) for package, _ in named for page in scope.pages}
        for package, page in sorted(given or named):
            try:
                artifacts = listing.on_page(session, network, package, page)
            except OutsideError as error:
                changes.failures.append(error)
                continue
            oldest = min(build.version for build in framework.builds)
            yield from wheels(Distribution(package, "vendor", SpecifierSet(f">={oldest}")), artifacts)


def _within(scope: Scope, distribution: Distribution, jobs: Sequence[_Job]) -> list[_Job]:
    """Return the jobs that the scope and the distribution ask for, newest release first."""

    def wanted(row: Measurement) -> bool:
        platforms = all(not limit or row.platform in limit for limit in (scope.platforms, distribution.platforms))
        return platforms and row.release in scope.releases and row.release in distribution.releases

    chosen = sorted((job for job in jobs if wanted(job[0])), key=lambda job: job[0].key, reverse=True)
    if scope.last_patch_only:
        series = {(job[0].release.release[:2], *job[0].key[2:]): job for job in reversed(chosen)}
        return list(reversed(series.values()))
    return chosen
