"""Finds the requested packages that are locked far behind their newest release, and says why."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from envbuild.compat.extensions import predicted
from envbuild.inventory.linking import releases_required
from envbuild.locking.inputs import LockInputs
from envbuild.locking.listed import Listings, metadata_in, remote_archive
from envbuild.locking.solvers import WheelTarget
from envbuild.project.fit import row_of
from envbuild.project.lock import Environment, Wheel

if TYPE_CHECKING:
    import requests
    from pypi_simple import DistributionPackage

_FAR = 3
_ANY_GLIBC = Version("2.99")


def is_far_behind(locked: Version, newest: Version) -> bool:
    """Tell whether a release is a major version behind another, or three minor ones. In 0.0.x the patch counts."""
    old, new = ((*each.release, 0, 0)[:3] for each in (locked, newest))
    place = 2 if new[:2] == (0, 0) else 1
    return newest > locked and (new[0] != old[0] or new[place] - old[place] >= _FAR)


def far_behind(
    inputs: LockInputs, listings: Listings, environment: Environment, earlier: Environment | None
) -> Iterator[str]:
    """Yield a sentence for each requested package that is newly locked far behind what was asked for."""
    asked, kept = inputs.project.spec.request.packages, {(w.name, w.version) for w in earlier.wheels} if earlier else ()
    wheels = [
        wheel
        for wheel in environment.wheels
        if wheel.name in asked and not (wheel.url or wheel.origin) and (wheel.name, wheel.version) not in kept
        if not any(each.operator in ("==", "===") and "*" not in each.version for each in asked[wheel.name])
    ]

    day = inputs.project.spec.exclude_newer

    def sentence(session: requests.Session, wheel: Wheel) -> str | None:
        files = listings.files(session, wheel)
        if day:
            files = [each for each in files if each.upload_time and each.upload_time.date() <= day]
        releases = by_release(files, asked[wheel.name])
        newest = max(releases, default=None)
        if not (newest and is_far_behind(Version(wheel.version), newest)):
            return None
        cause = (
            why_unfit(inputs, session, environment, wheel.name, newest, releases[newest])
            or "The requirements of the framework or of the other packages hold it back."
        )
        which = f"its newest release on {day}" if day else "its newest release"
        return f"{wheel.name} is locked at {wheel.version}, far behind {which}, {newest}. {cause}"

    return (text for _, text in listings.each(sentence, wheels) if text)


def why_unfit(
    inputs: LockInputs,
    session: requests.Session,
    environment: Environment,
    name: str,
    release: Version,
    files: Sequence[DistributionPackage],
) -> str | None:
    """Return why a release does not go with the environment's system or its frameworks, or None if it does."""
    return _for_another_system(environment, files) or _for_another_framework(
        inputs, session, environment, name, release, files
    )


def by_release(files: Sequence[DistributionPackage], asked: SpecifierSet) -> dict[Version, list[DistributionPackage]]:
    """Group the files of the releases that were asked for, leaving out withdrawn ones and pre-releases."""
    releases: dict[Version, list[DistributionPackage]] = {}
    for file in files:
        with suppress(InvalidVersion):
            version = Version(file.version or "")
            if not (file.is_yanked or version.is_prerelease) and version in asked:
                releases.setdefault(version, []).append(file)
    return releases


def _tags(file: DistributionPackage) -> frozenset[Tag]:
    with suppress(InvalidWheelFilename):
        return parse_wheel_filename(file.filename)[3]
    return frozenset()


def _for_another_system(environment: Environment, files: Sequence[DistributionPackage]) -> str | None:
    """Return why no file of a release can be installed with this Python, glibc and platform, or None if one can."""
    python = next((Version(each.version) for each in environment.conda if each.name == "python"), environment.python)
    with suppress(InvalidSpecifier):
        if all(python not in SpecifierSet(each.requires_python or "") for each in files):
            return f"That needs Python {files[0].requires_python}, and the lock has {environment.python}."
    target = WheelTarget(python, environment.platform, environment.glibc)
    tags = {tag for file in files for tag in _tags(file)}
    if any(each.package_type == "sdist" for each in files) or not tags.isdisjoint(target.order):
        return None
    newer = replace(target, glibc=target.glibc and _ANY_GLIBC).order
    if fitting := tags & newer.keys():
        needed = ".".join(max(fitting, key=newer.__getitem__).platform.split("_")[1:3])
        return f"That needs glibc {needed}, and the lock is for {environment.glibc}."
    if {tag.platform for tag in tags} & {tag.platform for tag in newer}:
        return f"That has no wheel for Python {environment.python}; --python chooses another."
    return f"That has no wheel for {environment.platform}."


def _for_another_framework(
    inputs: LockInputs,
    session: requests.Session,
    environment: Environment,
    name: str,
    release: Version,
    files: Sequence[DistributionPackage],
) -> str | None:
    """Return why a release does not go with the locked builds, by its row or else by its metadata, or None."""
    matrix, hosts = inputs.matrix, list(environment.hosts.values())
    for build in filter(None, (row_of(matrix, each, environment.platform) for each in environment.builds)):
        for offer in predicted(matrix, {name: SpecifierSet(f"=={release}")}, build, hosts, environment.python):
            if offer.judgement.objections:
                return offer.judgement.objections[0].message
    if not (wheel := next(filter(_tags, files), None)):
        return None
    with remote_archive(session, wheel.url) as archive:
        metadata = metadata_in(archive) if archive else ""
    for locked in environment.builds:
        required = releases_required(metadata, matrix.frameworks[locked.framework])
        if locked.version not in SpecifierSet(required):
            return f"That requires {locked.framework}{required}, and the lock has {locked.version}."
    return None
