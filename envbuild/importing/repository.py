"""Reads a whole repository. This is the one merge, and the order of its steps is the order of precedence."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from envbuild.errors import InputError
from envbuild.files import read_text
from envbuild.importing.code import Code
from envbuild.importing.folders import read_folders
from envbuild.importing.imports import Import
from envbuild.importing.layout import Layout, layout_of
from envbuild.importing.names import (
    PACKAGE_KINDS,
    framework_of,
    implied_by,
    modules_of,
    name_of,
    well_known,
)
from envbuild.importing.own_package import install_itself, take_asked
from envbuild.importing.pasted import lines_of
from envbuild.importing.pyproject import read_pyproject
from envbuild.importing.read import read_packages
from envbuild.importing.readme import LATER
from envbuild.importing.recipes import fill_gaps, read_recipes
from envbuild.importing.requirements import Place
from envbuild.importing.setups import is_setup_cfg, read_setup_cfg, read_setup_py
from envbuild.importing.types import Entry, Found, Line
from envbuild.matrix.types import Matrix

OTHER_LIST = "it is not the repository's main list; to take it too, name it with another --from"


def read_repository(folder: Path, root: Path, flags: Collection[str], matrix: Matrix) -> Found:
    """Return all that a folder says of what it needs. `flags` ask for extras and groups. None of its code is run."""
    layout, code, place = layout_of(folder), Code(folder), Place(root, folder, set())
    found = _metadata(layout, place)
    take_asked(found, flags)
    install_itself(found, root, flags, carries=True)
    for path in (*layout.lists, *layout.lock):
        # setup.py may have read it already.
        if not any(each.line.file == str(path) and not each.spare for each in found.entries):
            found.absorb(_one_file(path, place))
    take_asked(found, flags)
    frameworks, listed = _frameworks_named(found, matrix), _modules_present(found, matrix)
    imported = {} if frameworks else _frameworks_imported(code, matrix)
    fill_gaps(found, folder, read_recipes(layout, place), frameworks or imported.keys(), matrix)
    read_folders(code, place, found)
    _other_lists(layout, place, found)
    _complete(found, code, imported, listed, matrix)
    if code.files and not (code.programs or found.package):
        found.warnings.append("No training script was recognized. To test its imports, list it under `programs`.")
    found.lowest_python = code.lowest_python
    inside = (path for path in code.programs if path.is_relative_to(root.absolute()))
    found.programs += [Line(str(path), 1, path.relative_to(root.absolute()).as_posix()) for path in inside]
    return found


def _metadata(layout: Layout, place: Place) -> Found:
    found = Found()
    for path in layout.metadata:
        lines, each = lines_of(read_text(path), str(path)), Found()
        if path.suffix.lower() == ".toml":
            read_pyproject(lines, place, each)
        elif path.suffix.lower() == ".py":
            read_setup_py(lines, place, each)
        elif is_setup_cfg(lines):
            read_setup_cfg(lines, place, each)
        if each.entries or each.package or each.dropped:
            found.absorb(each)
        found.package = found.package or each.package
    return found


def _one_file(path: Path, place: Place) -> Found:
    return read_packages(read_text(path), path, place.root)


def _other_lists(layout: Layout, place: Place, found: Found) -> None:
    """Add the lists that nothing has led to, as spare entries."""
    read = {each.line.file for each in found.entries}
    for path in (path for path in layout.others if str(path) not in read):
        try:
            entries = _one_file(path, place).entries if path.suffix == ".txt" else []
        except InputError:
            entries = []
        found.entries += [replace(each, spare=OTHER_LIST) for each in entries if each.line.file == str(path)]
        if not entries:
            found.drop(Line(str(path), 1, path.name), OTHER_LIST)


def _required(found: Found) -> list[Entry]:
    return [each for each in found.entries if each.kind in PACKAGE_KINDS and not each.spare]


def _modules_present(found: Found, matrix: Matrix) -> set[str]:
    return {module for each in _required(found) for module in modules_of(name_of(each, matrix), matrix)}


def _frameworks_named(found: Found, matrix: Matrix) -> set[str]:
    names = {name_of(each, matrix) for each in _required(found)}.difference(matrix.importing["cpu_only"])
    return set(filter(None, (framework_of(name, matrix) or implied_by(name, matrix) for name in names)))


def _frameworks_imported(code: Code, matrix: Matrix) -> dict[str, Import]:
    """Return the framework that the programs cannot start without, or else the one that most files import."""
    for imports in (code.needed, (each for each in code.imports if not code.is_aside(each.line.file)), code.imports):
        uses = [each for each in imports if each.top in matrix.frameworks]
        for name, _ in Counter(each.top for each in uses).most_common(1):
            return {name: next(each for each in uses if each.top == name)}
    return {}


def _complete(found: Found, code: Code, imported: dict[str, Import], listed: set[str], matrix: Matrix) -> None:
    """Take what the code cannot start without: a spare entry if there is one, or else a framework or its companion.

    Where no file names any other package, the well-known ones are taken too. No other is guessed from an import, since
    anybody may own that name on an index. `listed` are the modules that the lists, and not only a recipe, provide.
    """
    present = _modules_present(found, matrix)
    frameworks = {*imported, *_frameworks_named(found, matrix)}
    companions = {name for each in frameworks for name in matrix.frameworks[each].companions}
    names = {name_of(each, matrix) for each in _required(found) if not each.value.startswith(("-e ", "."))}
    has_list = any(not framework_of(name, matrix) for name in names - companions)
    guessed = {name: name for name in frameworks | companions} | ({} if has_list else well_known(matrix))
    needed = [*imported.values(), *code.needed]
    needed += [e for e in code.imports if e.top in companions and e.is_certain and not code.is_aside(e.line.file)]
    spare = [(i, each) for i, each in enumerate(found.entries) if each.spare and each.kind in PACKAGE_KINDS]
    first_uses = {each.top: each for each in reversed(needed) if each.top not in listed}
    for use in (first_uses[top] for top in sorted(first_uses)):
        # A companion's version belongs to a release of the framework that was not taken.
        offers = [(i, e) for i, e in spare if use.top in modules_of(name_of(e, matrix), matrix) - companions]
        if use.top in present:
            # A recipe may lack the limits that the package itself sets in an extra.
            offers = [(i, each) for i, each in offers if each.flag and use.top not in frameworks]
        if offers:
            _promote(found, offers[0][0], use, matrix)
        elif use.top in guessed and use.top not in present:
            found.add(use.line, "wheel", guessed[use.top])
            found.absorb(Found("code"))


def _promote(found: Found, index: int, use: Import, matrix: Matrix) -> None:
    entry = found.entries[index]
    if entry.spare == LATER and entry.kind == "wheel" and "/" not in entry.value:
        # Its version was meant for some other way of installing.
        entry = replace(entry, value=name_of(entry, matrix))
    found.entries[index] = replace(entry, spare="", kind="wheel" if entry.kind == "carried" else entry.kind)
    found.change(entry.line, f"taken because {use.line.place} imports it")
