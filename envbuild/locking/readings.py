"""Reads the locked wheels that may be tied to a framework or to CUDA. Most are told apart without a download."""

from __future__ import annotations

import json
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from envbuild import home
from envbuild.binaries.library import is_library_name
from envbuild.binaries.nvidia import cuda_major_of
from envbuild.compat.ties import tie_of_file
from envbuild.errors import EnvbuildError
from envbuild.files import write_atomically
from envbuild.installers.files import keep, packed
from envbuild.inventory.abi import abi_in
from envbuild.inventory.linking import releases_required
from envbuild.inventory.scan import scan
from envbuild.inventory.stored import dump_inventory, load_inventory
from envbuild.inventory.types import Inventory
from envbuild.locking.inputs import LockInputs
from envbuild.locking.listed import Listings, metadata_in, remote_archive
from envbuild.matrix.extensions import CxxAbi
from envbuild.matrix.types import Matrix
from envbuild.project.lock import Wheel
from envbuild.project.origins import parse_origin
from envbuild.versions import normal_name

if TYPE_CHECKING:
    import requests

# A linker puts the names of the needed libraries near the start of a file.
_START = 1 << 19
# The largest wheel that is downloaded only to find out, from a server that takes no range requests.
_SMALL = 32 << 20

# What a first look makes of a wheel. `small`: it could not be looked into, and is cheap to download.
_Look = Literal["plain", "tied", "small"]


@dataclass(frozen=True)
class Reading:
    """What a wheel's files show. For a wheel that is tied to nothing, the inventory may be empty."""

    inventory: Inventory
    abi: CxxAbi | None = None
    # Whether its metadata asks for any of NVIDIA's wheels.
    requires_nvidia: bool = False
    # The releases of each framework that its metadata allows.
    allows: Mapping[str, str] = field(default_factory=dict)
    # The date that the archive gives its newest library.
    built: date | None = None


def readings_of(inputs: LockInputs, listings: Listings, wheels: Sequence[Wheel]) -> Iterator[tuple[Wheel, Reading]]:
    """Yield each wheel that can be read, with its reading. One is kept by the file's sha256, and made only once."""
    kept = {wheel: _kept(wheel) for wheel in wheels}
    remote = [wheel for wheel in wheels if not (kept[wheel] or _on_disk(inputs, wheel))]
    looks = dict(listings.each(lambda session, wheel: _look(inputs.matrix, listings, session, wheel), remote))
    for wheel in wheels:
        try:
            reading = kept[wheel] or _make(inputs, listings, wheel, looks.get(wheel))
        except EnvbuildError as error:
            inputs.progress.note(f"Warning: {wheel.name} is judged only once it is installed. {error.message}")
        else:
            yield from [(wheel, reading)] if reading else []


def _make(inputs: LockInputs, listings: Listings, wheel: Wheel, look: _Look | None) -> Reading | None:
    if path := _on_disk(inputs, wheel):
        reading = _read(inputs.matrix, path)
    elif look is None:
        return None
    elif look == "plain":
        reading = Reading(Inventory())
    else:
        from envbuild.network.fetch import downloaded, session_for

        with inputs.progress.step(f"Reading {wheel.file}"), session_for(inputs.network) as session:
            download = (session, listings.address(session, wheel), wheel.file, wheel.sha256, inputs.progress)
            if look == "tied":
                # These are large, and the installer takes them from the cache.
                reading = _read(inputs.matrix, keep(*download))
            else:
                with downloaded(*download) as (path, _):
                    reading = _read(inputs.matrix, path)
    with suppress(OSError):
        day = reading.built and reading.built.isoformat()
        fields = [dump_inventory(reading.inventory), reading.abi, reading.requires_nvidia, reading.allows, day]
        write_atomically(_place(wheel), json.dumps(fields))
    return reading


def _on_disk(inputs: LockInputs, wheel: Wheel) -> Path | None:
    origin = parse_origin(wheel.origin or "")
    return path if origin and (path := inputs.project.root / origin.place).is_file() else packed(wheel)


def _place(wheel: Wheel) -> Path:
    return home.cache_folder() / "readings" / f"{wheel.sha256}.json"


def _kept(wheel: Wheel) -> Reading | None:
    with suppress(OSError, ValueError, TypeError):
        text, abi, requires_nvidia, allows, day = json.loads(_place(wheel).read_bytes())
        if inventory := load_inventory(text):
            return Reading(inventory, abi, requires_nvidia, allows, day and date.fromisoformat(day))
    return None


def _look(matrix: Matrix, listings: Listings, session: requests.Session, wheel: Wheel) -> _Look | None:
    from envbuild.network.fetch import TIMEOUT, network_errors

    url = listings.address(session, wheel)
    if tie_of_file(wheel.file):
        return "tied"
    with remote_archive(session, url) as archive:
        if archive:
            return "tied" if _seems_tied(matrix, archive) else "plain"
    with network_errors(wheel.file):
        size = session.head(url, timeout=TIMEOUT, allow_redirects=True).headers.get("Content-Length", "")
    return "small" if size.isdigit() and int(size) <= _SMALL else None


def _seems_tied(matrix: Matrix, archive: zipfile.ZipFile) -> bool:
    """Tell whether a wheel has libraries, and requires a framework or has one that names it or CUDA."""
    own = [each for each in archive.infolist() if is_library_name(each.filename) and ".libs/" not in each.filename]
    if not own:
        return False
    frameworks = [each for each in matrix.frameworks.values() if each.linked_libraries]
    if any(name in each.rivals for name in _required(archive) for each in frameworks):
        return True
    largest = max(own, key=lambda each: each.file_size)
    names = _strings(archive, largest, _START)
    if "libc.so.6" not in names:
        # auditwheel moves the names to the end of a file, which only a small one can be read to.
        small = [each for each in own if each.compress_size <= _START]
        if other := max(small, key=lambda each: each.file_size, default=None):
            names += _strings(archive, other, _SMALL)
    libraries = list(filter(is_library_name, names))
    is_linked = any(each.is_linked_by(libraries) for each in frameworks)
    # In a large library the symbols come first, and push those names out of reach.
    takes_symbols = any(name.startswith("_Z") and each.owns_symbol(name) for name in names for each in frameworks)
    return is_linked or takes_symbols or any(map(cuda_major_of, libraries))


def _strings(archive: zipfile.ZipFile, member: zipfile.ZipInfo, length: int) -> list[str]:
    with archive.open(member) as library:
        return [each.decode() for each in re.findall(rb"(?<=\0)[!-~]{7,255}(?=\0)", library.read(length))]


def _required(archive: zipfile.ZipFile) -> list[str]:
    """Return the names of the packages that a wheel requires without an extra."""
    return list(map(normal_name, re.findall(r"(?m)^Requires-Dist: ([\w.-]+)(?!.*\bextra\b)", metadata_in(archive))))


def _read(matrix: Matrix, path: Path) -> Reading:
    inventory = scan(path, matrix)
    libraries = [library for component in inventory.components for library in component.libraries]
    with zipfile.ZipFile(path) as archive:
        abis = (
            abi_in(archive, [each for each in libraries if framework.is_linked_by(each.needed)], framework)
            for framework in matrix.frameworks.values()
        )
        requires_nvidia = any(name.startswith(("nvidia-", "cuda-toolkit")) for name in _required(archive))
        metadata = metadata_in(archive)
        allows = {name: releases_required(metadata, framework) for name, framework in matrix.frameworks.items()}
        return Reading(inventory, next(filter(None, abis), None), requires_nvidia, allows, _date_of(archive))


def _date_of(archive: zipfile.ZipFile) -> date | None:
    with suppress(ValueError):
        return date(*max(each.date_time[:3] for each in archive.infolist() if is_library_name(each.filename)))
    return None
