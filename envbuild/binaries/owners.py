"""Sorts the libraries under some folders into the packages that installed them, by pip's and conda's records."""

from __future__ import annotations

import base64
import csv
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from envbuild.binaries.library import is_library_name
from envbuild.binaries.wheel import distribution
from envbuild.files import sha256_of
from envbuild.shipped.editable import COPIES

OwnerKind = Literal["wheel", "conda", "files"]

_SHA256 = re.compile(r"sha256=[\w-]{43}=?", re.ASCII)
_INFO_FOLDERS = (".dist-info", ".egg-info")
# Link-time stand-ins carry the names of real libraries, and no program loads them.
_NEVER_LOADED = ("__pycache__", "stubs")
# In conda's base environment, these hold the package cache and the other environments.
_NOT_OF_THIS_PREFIX = ("pkgs", "envs")


@dataclass(frozen=True)
class Owner:
    """An installed package with its library files. The libraries that no package lists have an owner with no name."""

    kind: OwnerKind
    name: str | None
    version: str | None
    libraries: tuple[Path, ...] = ()
    # The libraries that its record lists and that are not there.
    lost: tuple[Path, ...] = ()
    # A wheel's dist-info folder.
    info: Path | None = None
    # False where its record lists no file that exists.
    has_files: bool = True

    def has_changed(self, path: Path) -> bool:
        """Tell whether a file differs from what its wheel's record says. False where no record has its hash."""
        with suppress(OSError):
            return self._library_hashes.get(path) is not None and self._library_hashes[path] != sha256_of(path)
        return False

    @cached_property
    def _library_hashes(self) -> dict[Path, str | None]:
        if not self.info:
            return {}
        rows = (row for row in read_record(self.info) if len(row) > 1 and is_library_name(row[0]))
        return {self.info.parent / name: recorded_sha256(hashed) for name, hashed, *_ in rows}


@dataclass
class Listing:
    """The libraries and the package records that were found."""

    libraries: dict[str, Path] = field(default_factory=dict)
    infos: list[Path] = field(default_factory=list)
    conda_records: list[Path] = field(default_factory=list)
    # For an image's files, the folder that they are in. Whatever a record lists outside it is passed over.
    root: Path | None = None

    def _is_inside(self, path: Path) -> bool:
        return not self.root or ("\0" not in str(path) and Path(os.path.realpath(path)).is_relative_to(self.root))

    def add_tree(self, root: Path) -> None:
        """Add everything under a folder. Links to folders are not followed."""
        sites: tuple[str, ...] = ()
        for folder, subfolders, names in os.walk(root):
            skipped = (*_NEVER_LOADED, *(_NOT_OF_THIS_PREFIX if "conda-meta" in subfolders else ()))
            # An image's copy of an editable package's folder stands for that folder, which is no part of a prefix.
            is_copies = folder.endswith(f"/{COPIES}")
            subfolders[:] = sorted(name for name in subfolders if name not in skipped and not is_copies)
            for path in (Path(folder, name) for name in names if is_library_name(name)):
                self.libraries[_key(path)] = path
            if folder.endswith(f"{os.sep}conda-meta"):
                self.conda_records += [Path(folder, name) for name in sorted(names) if name.endswith(".json")]
            # The records inside a package are those of the copies that it carries for its own use.
            infos = [Path(folder, name) for name in subfolders if name.endswith(_INFO_FOLDERS)]
            if infos and (folder.endswith("-packages") or not folder.startswith(sites)):
                self.infos += infos
                sites += (os.path.join(folder, ""),)  # noqa: PTH118

    def add_records(self, folder: Path) -> None:
        """Add the packages whose records are in a folder, without going through all else that it holds."""
        self.infos += sorted(path for suffix in _INFO_FOLDERS for path in folder.glob(f"*{suffix}"))

    def owners(self) -> Iterator[Owner]:
        """Yield the wheels, then the conda packages, then the nameless owner of what is left.

        conda lists the files of the Python packages that it installs too, so the wheels have the first claim.
        """
        unclaimed, claimed = dict(self.libraries), set()
        conda = [found for record in self.conda_records if (found := _read_conda_record(record))]
        by_conda = {_key(path) for _, _, files in conda for path in files if path.name == "RECORD"}

        def claim(listed: Iterable[Path]) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
            present, lost = [], []
            for path in filter(self._is_inside, listed):
                if not path.is_file():
                    lost.append(path)
                elif (key := _key(path)) not in claimed:
                    claimed.add(key)
                    present.append(unclaimed.pop(key, path))
            return tuple(present), tuple(lost)

        for info in dict.fromkeys(self.infos):
            name, version = distribution(info.name)
            if (info / "RECORD").exists():
                names = [row[0] for row in read_record(info)]
                present, lost = claim(info.parent / each for each in names if is_library_name(each))
                files = (info.parent / each for each in names if not each.startswith(info.name))
                has_files = any(path.exists() and self._is_inside(path) for path in files)
                # A conda recipe moves libraries after pip has listed them.
                yield Owner(
                    "wheel", name, version, present, () if _key(info / "RECORD") in by_conda else lost, info, has_files
                )
            else:
                folder = os.path.join(_key(info.parent / name.replace("-", "_")), "")  # noqa: PTH118
                present, _ = claim([path for key, path in unclaimed.items() if key.startswith(folder)])
                yield Owner("wheel", name, version, present, (), info)
        for name, version, paths in conda:
            present, lost = claim(
                path for path in paths if is_library_name(path.name) and "stubs" not in path.parts[-2:]
            )
            # pip replaces the Python packages that conda has installed, and does not tell it.
            lost = tuple(path for path in lost if "site-packages" not in path.parts and not _is_packaged_link(path))
            yield Owner("conda", name, version, present, lost)
        yield Owner("files", None, None, tuple(path for path in unclaimed.values() if path.is_file()))


def _is_packaged_link(path: Path) -> bool:
    """Tell whether this is a package's own link, which may lead nowhere from the start, as gcc's to Fortran's library.

    If its target is lost, the target's package has lost that. An installer's links into its cache are absolute.
    """
    return path.is_symlink() and not path.readlink().is_absolute()


def _key(path: Path) -> str:
    return os.path.normcase(os.path.normpath(path))


def read_record(info: Path) -> list[list[str]]:
    """Return the path, hash and size of each file of an installed wheel, or nothing if its list cannot be read."""
    try:
        with (info / "RECORD").open(encoding="utf-8", errors="replace", newline="") as file:
            return [row for row in csv.reader(file) if row]
    except (OSError, csv.Error):
        return []


def recorded_sha256(cell: str) -> str | None:
    """Return in hexadecimal the sha256 that a row of a wheel's list has, or None if it has none."""
    return base64.urlsafe_b64decode(f"{cell[7:50]}=").hex() if _SHA256.fullmatch(cell) else None


def _read_conda_record(record: Path) -> tuple[str, str, Sequence[Path]] | None:
    """Return a conda package's name, its version, and the libraries and RECORD files that it lists.

    A record that cannot be read claims nothing, so its libraries are still reported, without a name.
    """
    try:
        data = json.loads(record.read_bytes())
        files = [name for name in data["files"] if is_library_name(name) or name.endswith("/RECORD")]
        return str(data["name"]), str(data["version"]), [record.parent.parent / name for name in files]
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
