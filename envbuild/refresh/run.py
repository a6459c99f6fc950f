"""`matrix refresh`: measures what is new, and saves after each artifact, so that it can be stopped at any time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import requests
from packaging.specifiers import SpecifierSet

from envbuild import resources
from envbuild.errors import EnvbuildError, OutsideError
from envbuild.matrix.extension_files import read_wheels, wheels_file, write_wheels
from envbuild.matrix.extensions import ANY_PLATFORM, Prebuilt
from envbuild.matrix.measured import Measurement, read_measured, write_measured
from envbuild.matrix.pins import save_measured_pins
from envbuild.matrix.types import PLATFORMS, Distribution, Matrix, Source
from envbuild.network.fetch import session_for
from envbuild.network.settings import Network
from envbuild.progress import Progress
from envbuild.refresh import listing
from envbuild.refresh.conda import measure_conda, on_conda_forge
from envbuild.refresh.extensions import listed_wheels, measure_extension
from envbuild.refresh.listing import Artifact
from envbuild.refresh.wheels import measure_wheel

CUDNN = "cudnn"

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


def refresh(matrix: Matrix, name: str, scope: Scope, folder: Path, network: Network, progress: Progress) -> Changes:
    """Measure the builds of a framework, or of 'cudnn', that are new or have changed.

    Only `name`.yaml is written: in `folder`, and for the requirements of a vendor's wheels in its `pins`.
    """
    path = folder / f"{name}.yaml"
    own = read_measured(path)
    known = {row.key: row for row in (*read_measured(resources.MATRICES / "measured" / path.name), *own)}
    changes = Changes()
    with session_for(network) as session:
        for listed, measure in _jobs(matrix, name, scope, folder, session, network, progress, changes):
            old = known.get(listed.key)
            unchanged = old and (listed.sha256 == old.sha256 or (not listed.sha256 and listed.file == old.file))
            try:
                if old and unchanged and not scope.again:
                    row = replace(old, python=listed.python, uploaded=listed.uploaded or old.uploaded)
                else:
                    with progress.step(f"Reading {listed.file}"):
                        row = measure()
            except EnvbuildError as error:
                changes.failures.append(error)
                continue
            if row != old:
                own.append(row)
                write_measured(path, own)
                changes.rows.append((old, row))
    return changes


def refresh_extension(
    matrix: Matrix, name: str, scope: Scope, folder: Path, network: Network, progress: Progress
) -> Changes:
    """Measure an extension's wheels on PyPI that are new or have changed.

    Every patch is read, since the judge takes a release that it does not know for one that does not exist.
    """
    extension, path, changes = matrix.extensions[name], wheels_file(folder, name), Changes()
    if extension.releases is None:
        return changes
    own = read_wheels(path)
    known = {row.key: row for row in (*read_wheels(wheels_file(resources.MATRICES / "measured", name)), *own)}
    with session_for(network) as session:
        for listed, url in listed_wheels(listing.files_on_pypi(session, network, name)):
            old = known.get(listed.key)
            is_wanted = listed.version in extension.releases & scope.releases
            if not is_wanted or listed.platform not in (ANY_PLATFORM, *(scope.platforms or PLATFORMS)):
                continue
            try:
                if old and listed.file == old.file and listed.sha256 in ("", old.sha256) and not scope.again:
                    row = replace(old, python=listed.python, python_from=listed.python_from)
                else:
                    with progress.step(f"Reading {listed.file}"):
                        row = measure_extension(matrix, extension, listed, url, session, progress)
            except EnvbuildError as error:
                changes.failures.append(error)
                continue
            if row != old:
                own.append(row)
                write_wheels(path, own)
                changes.wheels.append((old, row))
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
