"""Lists and measures an extension's builds on conda-forge."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import rattler
import requests
from packaging.version import InvalidVersion, Version

from envbuild.locking.measuring import needed_alternatives, with_code_of
from envbuild.matrix.conda_depends import cuda_of, releases_of
from envbuild.matrix.extensions import Extension, Prebuilt
from envbuild.matrix.types import Framework, Matrix
from envbuild.network.settings import Network
from envbuild.progress import Progress
from envbuild.refresh.conda import address_of, floor_of, libraries_in, records_of


def listed_conda_builds(
    matrix: Matrix, extension: Extension, network: Network, platforms: Iterable[str]
) -> Iterator[tuple[Prebuilt, str]]:
    """Yield a row for each release, framework and CUDA, newest first, with the address of a file to read."""
    assert extension.framework and extension.conda_forge
    groups = defaultdict(list)
    for platform in platforms:
        for record in records_of(network, extension.conda_forge, platform):
            if row := _row(record, matrix.frameworks[extension.framework]):
                groups[row.build_key].append((row, record))
    for _, members in sorted(groups.items(), reverse=True):
        row, record = max(members, key=lambda each: (each[1].build_number, each[0].python, each[0].file))
        pythons = {python for each, _ in members for python in each.python}
        yield replace(row, python=tuple(sorted(pythons))), address_of(network, record)


def _row(record: rattler.RepoDataRecord, framework: Framework) -> Prebuilt | None:
    python, requires = re.search(r"py3(\d+)", str(record.build)), releases_of(record.depends, framework)
    try:
        version = Version(str(record.version))
    except InvalidVersion:
        return None
    if not (python and requires):
        return None
    return Prebuilt(
        version,
        str(record.subdir),
        record.file_name,
        (record.sha256 or b"").hex(),
        python=(Version(f"3.{python[1]}"),),
        glibc=floor_of(record, "__glibc"),
        requires=requires,
        cuda=cuda_of(record.depends),
    )


def measure_conda_build(
    matrix: Matrix, extension: Extension, listed: Prebuilt, url: str, session: requests.Session, progress: Progress
) -> Prebuilt:
    """Download a build, and return its row with its GPU code. A CPU build is not fetched."""
    if not listed.cuda:
        return listed
    libraries = libraries_in(session, url, listed.file, listed.sha256, progress)
    return with_code_of(listed, next(iter(needed_alternatives(matrix, extension, libraries)), None))
