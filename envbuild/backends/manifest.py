"""What a prefix held when it was built: its packages, and the hash of each file."""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_version

from envbuild.backends.usage import MARK
from envbuild.files import sha256_of, write_atomically
from envbuild.installers.records import Installed, Listed, files_of, packages_among
from envbuild.longpaths import unlimited
from envbuild.project.lock import Environment
from envbuild.project.values import conda_name

# The owner of the files that no package lists, such as the start hook.
NO_PACKAGE = "envbuild"

# The installers write these whenever they are asked anything.
_BOOKKEEPING = (MARK, ".lock", "conda-meta/history")

_READ_AND_RUN = stat.S_IRUSR | stat.S_IXUSR

# The files and links of a prefix, by their paths in it.
Listing = dict[str, os.stat_result]


def list_files(prefix: Path) -> Listing:
    """Walk a prefix. Bytecode is left out, since Python writes it as it goes."""
    files, folders = {}, [""]
    while folders:
        above = folders.pop()
        # A job that is running may be writing there.
        with suppress(FileNotFoundError), os.scandir(unlimited(f"{prefix}/{above}")) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    try:
                        # On Windows the entry's own `stat` misses an edit that was made through another hard link.
                        files[above + entry.name] = os.lstat(entry.path)
                    except FileNotFoundError:
                        continue
                elif entry.name != "__pycache__":
                    folders.append(f"{above}{entry.name}/")
    for name in _BOOKKEEPING:
        files.pop(name, None)
    return files


def content_of(path: Path) -> str:
    """Return a file's sha256, or where a link leads."""
    path = Path(unlimited(path))
    return f"-> {path.readlink()}" if path.is_symlink() else sha256_of(path)


class Entry(NamedTuple):
    """One file as it was built. While its size and dates hold, it need not be read."""

    owner: str
    # As `content_of` gives it.
    content: str
    size: int
    modified: int
    # The date of its inode, which no program can set back. 0 for a shared file, where every new hard link moves it.
    changed: int
    # Those of its owner's rights to read and run it that it had. An earlier manifest has none.
    rights: int = 0

    @classmethod
    def of(cls, owner: str, content: str, seen: os.stat_result) -> Entry:
        """Return the entry of a file that has this content now."""
        changed = seen.st_ctime_ns if seen.st_nlink == 1 else 0
        return cls(owner, content, seen.st_size, seen.st_mtime_ns, changed, seen.st_mode & _READ_AND_RUN)

    def has_lost_rights(self, seen: os.stat_result) -> bool:
        """Return whether the file can no longer be read or run."""
        return bool(self.rights & ~seen.st_mode)

    def is_untouched(self, seen: os.stat_result) -> bool:
        """Return whether the file's size and dates are as they were."""
        return self.size == seen.st_size and self.modified == seen.st_mtime_ns and self.changed in (0, seen.st_ctime_ns)


@dataclass(frozen=True)
class Manifest:
    """The packages and files that a prefix should have."""

    packages: list[Installed]
    entries: dict[str, Entry]

    @classmethod
    def of_new(cls, prefix: Path, files: Listing) -> Manifest:
        """Describe a prefix that has just been built. Only files whose packages list no hash for them are read."""
        packages = packages_among(files)
        claims, entries = _claims(prefix, packages), {}
        for name, seen in files.items():
            owner, listed = claims.get(name, (NO_PACKAGE, None))
            if listed and listed.size == seen.st_size and stat.S_ISREG(seen.st_mode):
                entries[name] = Entry.of(owner, listed.sha256, seen)
            else:
                entries[name] = Entry.of(owner, content_of(prefix / name), seen)
        return cls(packages, entries)

    @classmethod
    def inferred(cls, prefix: Path, files: Listing, environment: Environment) -> Manifest:
        """Work out the manifest of a prefix that has none, from its lock and its packages' own lists."""
        packages = _locked_among(prefix, packages_among(files), environment)
        built, entries = (prefix / MARK).stat().st_mtime_ns, {}
        editable = {wheel.name for wheel in environment.editables}
        for name, (owner, listed) in _claims(prefix, packages).items():
            if "__pycache__/" in name or (name not in files and (prefix / name).is_dir()):
                continue
            if owner in editable and not listed and name not in files:
                # It is in the package's own folder.
                continue
            content = listed.sha256 if listed else ""
            if name in files and files[name].st_mtime_ns <= built:
                entries[name] = Entry.of(owner, content, files[name])
            else:
                entries[name] = Entry(owner, content, -1, 0, 0)
        for name in files.keys() - entries.keys():
            if files[name].st_ctime_ns <= built:
                entries[name] = Entry.of(NO_PACKAGE, "", files[name])
        return cls(packages, entries)

    @classmethod
    def read(cls, path: Path) -> Manifest | None:
        """Read a saved manifest, or return None if it is missing or damaged."""
        try:
            data = json.loads(path.read_bytes())
            entries = {name: Entry(*row) for name, row in data["entries"].items()}
            return cls([Installed(*row) for row in data["packages"]], entries)
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return None

    def write(self, path: Path) -> None:
        """Save the manifest."""
        write_atomically(path, json.dumps(vars(self)))


def _claims(prefix: Path, packages: Iterable[Installed]) -> dict[str, tuple[str, Listed | None]]:
    """Return each listed file's owner and hash. Where two lists disagree, there is no telling whose file it is."""
    claims: dict[str, tuple[str, Listed | None]] = {}
    for package in sorted(packages):
        files = files_of(prefix, package)
        if package.record in claims:
            # It has come from conda, and pip's list of it names files of the machine that it was built on.
            files = {name: claims[name][1] for name in files if name in claims}
        for name, listed in files.items():
            claims[name] = package.name, listed if name not in claims or claims[name][1] == listed else None
    return claims


def _locked_among(prefix: Path, found: list[Installed], environment: Environment) -> list[Installed]:
    """Return the packages that the lock names, whether the prefix has them or not."""
    wheels = {wheel.name for wheel in environment.wheels}
    conda = [
        Installed("conda", each.name, each.version, f"conda-meta/{each.name}-{each.version}-{each.build}.json")
        for each in environment.conda
    ]
    from_conda = _claims(prefix, conda)
    python = [each for each in found if each.kind == "python"]
    # uv has removed the files of a Python package from conda that a wheel replaces. conda's tzdata is no such package.
    for_python = {each.name for each in environment.conda if "python" in map(conda_name, each.depends)}
    packages = [each for each in conda if each.name not in wheels & for_python]
    packages += [each for each in python if each.record in from_conda and each.name not in wheels]
    packages += [each for each in python if environment.stands_in_for.get(each.name) == each.version]
    for wheel in environment.wheels:
        # A package that is built here may give itself another version than its source has.
        fitting = (
            each
            for each in python
            if each.name == wheel.name
            and (not wheel.file.endswith(".whl") or _release(each.version) == _release(wheel.version))
        )
        packages.append(next(fitting, Installed("python", wheel.name, wheel.version, f"{wheel.name}.dist-info")))
    return packages


def _release(version: str) -> str:
    """Some vendors add a local version to a wheel's file name only."""
    return canonicalize_version(version.partition("+")[0])
