"""Reads a prefix, a folder, a wheel or a library into an inventory. It runs nothing."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from envbuild.binaries.library import read_file
from envbuild.binaries.owners import Listing, Owner
from envbuild.binaries.paths import inspect_path
from envbuild.binaries.types import Library
from envbuild.digests import digest
from envbuild.errors import InputError
from envbuild.inventory.linking import with_links_checked
from envbuild.inventory.system import libraries_on_this_machine
from envbuild.inventory.types import Component, Inventory
from envbuild.inventory.windows import with_machine_dlls, with_windows_search
from envbuild.matrix.declared import declared_cuda, declared_cudnn, declared_extension_cuda
from envbuild.matrix.types import Matrix
from envbuild.shipped.building.job import NOTE


def scan(path: Path, matrix: Matrix, earlier: Inventory | None = None) -> Inventory:
    """Read whatever a path names on this machine. Libraries that are as in `earlier` are not read again."""
    if not path.is_dir():
        return _scan_file(path, matrix)
    inventory = scan_tree(path, matrix, earlier)
    return on_this_machine(inventory, os.environ) if inventory.whole else inventory


def on_this_machine(inventory: Inventory, environ: Mapping[str, str]) -> Inventory:
    """Add the libraries that this machine offers to a program with these variables."""
    return with_machine_dlls(replace(inventory, system_libraries=libraries_on_this_machine(environ)), environ)


def scan_tree(root: Path, matrix: Matrix, earlier: Inventory | None = None) -> Inventory:
    """Read a folder, and nothing of the system around it."""
    listing = Listing()
    listing.add_tree(root)
    return replace(_inventory(listing, root, matrix, earlier), whole=_is_whole_environment(root))


def is_own_prefix(prefix: Path) -> bool:
    """Tell whether a prefix is a conda environment or a virtual one, and so holds nothing of the system's."""
    return (prefix / "conda-meta").is_dir() or (prefix / "pyvenv.cfg").is_file()


def scan_search_path(prefix: Path, folders: Sequence[Path], matrix: Matrix, root: Path | None = None) -> Inventory:
    """Read what an interpreter can import: its prefix if that is an environment of its own, and its `sys.path`.

    For an image's files, `root` is the folder that they are in. The libraries' paths then start from there.
    """
    listing, own_prefix = Listing(root=root), is_own_prefix(prefix)
    if own_prefix:
        listing.add_tree(prefix)
    for folder in (each for each in folders if each.is_dir() and not (own_prefix and each.is_relative_to(prefix))):
        # Any other entry may be a project's folder, with all its data.
        (listing.add_tree if folder.name.endswith("-packages") else listing.add_records)(folder)
    places = {folder: place for place, folder in reversed(list(enumerate(folders)))}
    listing.infos = sorted((info for info in listing.infos if info.parent in places), key=lambda i: places[i.parent])
    return replace(_inventory(listing, root or prefix, matrix, None), whole=True)


def _is_whole_environment(root: Path) -> bool:
    settings = root / "pyvenv.cfg"
    if settings.is_file():
        return not re.search(rb"(?i)include-system-site-packages *= *true", settings.read_bytes())
    return (root / "conda-meta").is_dir()


def _inventory(listing: Listing, root: Path, matrix: Matrix, earlier: Inventory | None) -> Inventory:
    known = {each.stamp: each for each in earlier.components if _is_complete(each, earlier)} if earlier else {}
    owners: dict[tuple[str, str | None], Owner] = {}
    for owner in listing.owners():
        # Of two with one name, Python imports the first.
        if (owner.name or owner.libraries) and not _is_stand_in(owner):
            owners.setdefault((owner.kind, owner.name), owner)
    real = {os.path.realpath(path) for owner in owners.values() for path in owner.libraries if not path.is_symlink()}
    components = [_component(owner, root, real, matrix, known) for owner in owners.values()]
    infos = {owner.name: owner.info for owner in owners.values() if owner.name and owner.info}
    names = {path.name for owner in owners.values() for path in owner.libraries}
    names |= {library.soname for each in components for library in each.libraries if library.soname}
    inventory = Inventory(tuple(components), library_names=frozenset(names))
    return with_windows_search(with_links_checked(inventory, root, infos, matrix), root, infos)


def _is_complete(component: Component, inventory: Inventory) -> bool:
    """An earlier envbuild did not record which of a DLL's imports are delayed."""
    return bool(inventory.windows) or all(each.format == "elf" for each in component.libraries)


def _note(owner: Owner, name: str) -> bytes:
    """A file in a wheel's dist-info folder, which is empty if it is not there."""
    return path.read_bytes() if owner.info and (path := owner.info / name).is_file() else b""


def _is_stand_in(owner: Owner) -> bool:
    """An empty record by which envbuild keeps pip from installing a second build of the framework."""
    return _note(owner, "INSTALLER").startswith(b"envbuild")


def _is_self_built(owner: Owner) -> bool:
    """It was installed from a source, or from a wheel that no index would take. Its own tag does not tell."""
    origin = _note(owner, "direct_url.json")
    return bool(origin) and not re.search(rb"(manylinux[\w.]+|win_amd64|-any)\.whl", origin)


def _component(owner: Owner, root: Path, real: set[str], matrix: Matrix, known: dict[str, Component]) -> Component:
    """`real` has the files that are read under their own names, and so not through a link to them."""
    files = {
        (path.relative_to(root) if path.is_relative_to(root) else path).as_posix(): path
        for path in sorted(owner.libraries)
        if not (path.is_symlink() and os.path.realpath(path) in real)
    }
    stamp = digest([(name, (seen := path.stat()).st_size, seen.st_mtime_ns) for name, path in files.items()])
    libraries, damaged = (known[stamp].libraries, known[stamp].damaged) if stamp in known else _read(files.items())
    read = {each.path for each in libraries}
    build_note = _note(owner, NOTE)
    component = Component(
        kind=owner.kind,
        name=owner.name,
        version=owner.version,
        libraries=libraries,
        lost=tuple(path.name for path in owner.lost),
        damaged=damaged,
        ruined=tuple(path.name for name, path in files.items() if name not in read and owner.has_changed(path)),
        has_files=owner.has_files,
        is_editable=bool(re.search(rb'"editable": *true', _note(owner, "direct_url.json"))),
        stamp=stamp,
        is_self_built=bool(build_note) or _is_self_built(owner),
        expects_gpu_code=b'"expects_gpu_code": true' in build_note,
        left_out=b"".join(re.findall(rb'"left_out": "(.*?)"', build_note)).decode(),
    )

    def beside_its_record(name: str) -> bytes:
        return path.read_bytes() if owner.info and (path := owner.info.parent / name).is_file() else b""

    return _with_declared_cuda(component, matrix, beside_its_record)


def _read(files: Iterable[tuple[str, Path]]) -> tuple[tuple[Library, ...], tuple[str, ...]]:
    libraries, damaged = [], []
    for name, path in files:
        try:
            libraries.append(read_file(path, name))
        except InputError as error:
            damaged.append(error.message)
    return tuple(filter(None, libraries)), tuple(damaged)


def _with_declared_cuda(component: Component, matrix: Matrix, read: Callable[[str], bytes]) -> Component:
    for framework in matrix.frameworks.values():
        if component.kind == "wheel" and component.name in framework.rivals:
            text = b"\n".join(map(read, framework.version_files)).decode(errors="replace")
            return replace(component, cuda=declared_cuda(text), cudnn=declared_cudnn(text))
    if component.kind == "wheel" and (extension := matrix.extensions.get(component.name or "")):
        text = b"\n".join(map(read, extension.version_files)).decode(errors="replace")
        return replace(component, cuda=declared_extension_cuda(text))
    return component


def _scan_file(path: Path, matrix: Matrix) -> Inventory:
    (package,) = inspect_path(path)
    component = Component("wheel" if package.name else "files", package.name, package.version, package.libraries)

    def member(name: str) -> bytes:
        with zipfile.ZipFile(path) as archive:
            return archive.read(name) if name in archive.namelist() else b""

    names = frozenset(name for each in package.libraries for name in (each.name, each.soname) if name)
    return Inventory((_with_declared_cuda(component, matrix, member),), library_names=names)
