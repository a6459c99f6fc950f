"""Measures an extension's wheels on PyPI: what each was built for, and its GPU code."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import pypi_simple
import requests
from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from envbuild.locking.measuring import measure_wheel
from envbuild.matrix.extensions import ANY_PLATFORM, Extension, Prebuilt
from envbuild.matrix.types import Matrix
from envbuild.network.fetch import downloaded
from envbuild.progress import Progress
from envbuild.refresh.listing import glibc_of_tag, platform_of_tag


def listed_wheels(files: Iterable[pypi_simple.DistributionPackage]) -> Iterator[tuple[Prebuilt, str]]:
    """Yield what a listing tells of each release and platform, newest first, with the address of a wheel to read."""
    found = defaultdict(list)
    for file in files:
        try:
            _, version, build, tags = parse_wheel_filename(file.filename)
        except InvalidWheelFilename:
            continue
        tag = min(tags, key=str)
        platform = ANY_PLATFORM if tag.platform == "any" else platform_of_tag(tag.platform)
        if platform and (python := _python(tag)) and not (file.is_yanked or version.is_prerelease):
            found[version, platform].append((python, build, file.filename, tags, file))
    for (version, platform), wheels in sorted(found.items(), reverse=True):
        *_, tags, file = max(wheels, key=lambda wheel: wheel[:3])
        pythons = {wheel[0] for wheel in wheels}
        shared = min((python for python, is_shared in pythons if is_shared), default=None)
        required = re.search(r">=\s*(3\.\d+)", file.requires_python or "")
        row = Prebuilt(
            version,
            platform,
            file.filename,
            file.digests.get("sha256", ""),
            python=tuple(sorted(python for python, is_shared in pythons if not is_shared)),
            python_from=max(shared, Version(required[1])) if shared and required else shared,
            glibc=min(filter(None, (glibc_of_tag(tag.platform) for tag in tags)), default=None),
        )
        yield row, file.url


def _python(tag: Tag) -> tuple[Version, bool] | None:
    """The Python that a wheel is for, and whether later ones share it. None for a free-threaded one, or another."""
    match = re.fullmatch(r"(?:cp|py)3(\d*)", tag.interpreter)
    if not (match and re.fullmatch(r"cp3\d+m?|abi3|none", tag.abi)):
        return None
    return Version(f"3.{match[1] or 0}"), tag.abi == "abi3" or tag.interpreter.startswith("py")


def measure_extension(
    matrix: Matrix, extension: Extension, listed: Prebuilt, url: str, session: requests.Session, progress: Progress
) -> Prebuilt:
    """Download a wheel, and return its row completed from its files."""
    with downloaded(session, url, listed.file, listed.sha256 or None, progress) as (path, sha256):
        return measure_wheel(matrix, extension, replace(listed, sha256=sha256), path)
