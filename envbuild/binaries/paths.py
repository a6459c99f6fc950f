"""Inspects whatever a path names: a wheel, a library or a folder."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from envbuild.binaries.coverage import package_of
from envbuild.binaries.library import read_file, read_seekable
from envbuild.binaries.owners import Listing
from envbuild.binaries.source import bad_binary, printable
from envbuild.binaries.types import Library, Package
from envbuild.binaries.wheel import inspect_wheel

_ZIP_MAGIC = b"PK"


def inspect_path(path: Path) -> tuple[Package, ...]:
    """Read a wheel, a library or a folder, and return at least one package.

    For a folder, those with GPU code come first, by name, and then the libraries that no package lists.
    """
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            return _folder(path)
        if not stat.S_ISREG(mode):
            raise bad_binary(str(path), "it is neither a regular file nor a folder")
        with path.open("rb", buffering=0) as file:
            if file.read(len(_ZIP_MAGIC)) == _ZIP_MAGIC:
                return (inspect_wheel(file, str(path)),)
            library = read_seekable(file, path.as_posix())
    except OSError as error:
        raise bad_binary(str(error.filename or path), (error.strerror or str(error)).lower()) from error
    if not library:
        raise bad_binary(str(path), "it is not a wheel, nor an ELF or PE library")
    return (package_of([library]),)


def _folder(root: Path) -> tuple[Package, ...]:
    seen: set[tuple[int, int]] = set()
    packages = []
    listing = Listing()
    listing.add_tree(root)
    for owner in listing.owners():
        package = package_of(_unseen(owner.libraries, root, seen), owner.name, owner.version)
        if any(library.groups for library in package.libraries):
            packages.append(package)
    packages.sort(key=lambda package: (package.name is None, package.name or ""))
    # The last owner is the unnamed one.
    return tuple(packages) or (package,)


def _unseen(files: Sequence[Path], root: Path, seen: set[tuple[int, int]]) -> Iterator[Library]:
    # A library goes by its real name rather than by a link to it.
    for path in sorted(files, key=lambda path: (path.is_symlink(), path)):
        status = path.stat()
        # Some file systems number every file 0.
        if status.st_ino and (status.st_dev, status.st_ino) in seen:
            continue
        seen.add((status.st_dev, status.st_ino))
        if library := read_file(path, printable(os.fsencode(os.path.relpath(path, root).replace(os.sep, "/")))):
            yield library
