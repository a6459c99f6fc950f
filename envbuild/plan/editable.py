"""What the step that links editable packages to their folders is given."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from packaging.version import Version

from envbuild import resources
from envbuild.digests import digest
from envbuild.plan.survey import members
from envbuild.project.lock import Environment, Wheel
from envbuild.project.package_files import SCRIPTS, Scripts

PROGRAM = "envbuild_editable"


@dataclass(frozen=True)
class Sources:
    """What the archive of a local package holds."""

    # The size and CRC-32 of each file, by its path.
    files: Mapping[str, tuple[int, int]]
    # Digests of the files whose change calls for a new build of an editable package, and of all of them.
    build: str
    whole: str


def sources_in(archive: Path) -> Sources:
    """Read the archive of a local package."""
    return _sources_in(archive, archive.stat().st_mtime_ns)


@lru_cache(maxsize=32)
def _sources_in(archive: Path, _date: int) -> Sources:
    files, hashes, scripts = {}, {}, {}
    for name, content in members(archive, re.compile("")):
        files[name], hashes[name] = (len(content), zlib.crc32(content)), sha256(content).hexdigest()
        if name in SCRIPTS:
            scripts[name] = content
    inputs = Scripts.made_of(scripts.values()).build_inputs
    return Sources(files, digest([item for item in hashes.items() if inputs.search(item[0])]), digest(hashes))


def build_digest(wheel: Wheel, archive: Path) -> str:
    """Return a name for what goes into the wheel of an editable package, which no edit to its Python changes."""
    sources, version = sources_in(archive), Version(wheel.version)
    # A version that is made from git's history is another after every commit.
    release = "" if version.is_devrelease or version.local else wheel.version
    # Build tools find a package by themselves, so it can be moved with no change to their settings.
    own = re.compile(rf"(src/)?{wheel.name.replace('-', '_')}(/__init__)?\.py", re.IGNORECASE)
    places = sorted(filter(own.fullmatch, sources.files))
    places = places or sorted({"src" for name in sources.files if re.fullmatch(r"src/\w+/__init__\.py", name)})
    return digest(sources.build, release, places)


def program_files() -> dict[str, str]:
    """Return the files of shipped/editable, under the name that it is run by."""
    paths = sorted((resources.PACKAGE / "shipped/editable").glob("*.py"))
    return {f"{PROGRAM}/{path.name}": path.read_text("utf-8") for path in paths if path.name != "probe.py"}


def place_within(wheel: Wheel, project: str) -> str | None:
    """Return where a package's folder is if the project's is at that POSIX path, or None if it is outside it."""
    place = wheel.origin or ""
    return None if place.startswith("..") or not place.startswith(".") else project + place[1:]


def listing(
    environment: Environment,
    folders: Mapping[str, str | None],
    copies: Mapping[str, str],
    built_from: Mapping[str, str] | None = None,
) -> str:
    """Return editable.json. Each argument goes by a package's name.

    `folders` are where the packages are imported from. `copies` are the archives to unpack for when those are not
    there, and `built_from` the lists of the files from which the wheels were built, where that is not those archives.
    """
    rows = [
        {
            "name": name,
            "folder": folders.get(name),
            "copy": copies.get(name),
            "built_from": (built_from or {}).get(name),
        }
        for name in (wheel.name for wheel in environment.editables)
    ]
    return json.dumps(rows, indent=1) + "\n"


def rendered_files(environment: Environment, folders: Mapping[str, str | None]) -> dict[str, str]:
    """Return what links the editable packages on another machine, beside the folder `sources`."""
    copies = {wheel.name: f"sources/{wheel.file}" for wheel in environment.editables}
    return {"editable.json": listing(environment, folders, copies), **program_files()} if copies else {}
