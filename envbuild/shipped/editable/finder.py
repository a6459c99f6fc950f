"""Imports an editable package: its Python from its folder, and what its build has made from the environment.

Python runs this at every start, so it imports next to nothing. The call of `start` is added to its end.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any, Dict, Optional, Sequence

SITE = os.path.dirname(os.path.realpath(__file__))


def read(path: str) -> bytes:
    """Return a file's content, or nothing if it cannot be read."""
    try:
        with open(path, "rb") as stream:
            return stream.read()
    except OSError:
        return b""


def is_in_the_environment(path: "Optional[str]") -> bool:
    """Tell whether a module's file is in this site-packages, by whichever links that was reached."""
    return (os.path.realpath(os.path.dirname(path or "")) + os.sep).startswith(SITE + os.sep)


class BesideBuiltFiles(SourceFileLoader):
    """Runs a module's code from the folder, with a `__file__` in the environment, where it looks for built files."""

    stands_at = ""

    def exec_module(self, module: "ModuleType") -> None:
        """Run the module."""
        module.__file__ = self.stands_at
        if module.__spec__:
            module.__spec__.origin = self.stands_at
        super().exec_module(module)

    def get_resource_reader(self, name: "Any" = None) -> "Any":
        """Return what importlib.resources reads the package's files with."""
        return SourceFileLoader(self.name, self.stands_at).get_resource_reader(self.name)


class Finder:
    """Finds the modules of one editable package."""

    def __init__(self, folder: "Optional[str]", settings: "Dict[str, Any]") -> None:
        self.folder, self.settings = folder, settings

    def find_spec(self, name: str, path: "Optional[Sequence[str]]" = None, target: "Any" = None) -> "Any":
        """Return how to load one of its modules, and None for any other."""
        settings = self.settings
        if name.partition(".")[0] not in settings["tops"]:
            return None
        spec = PathFinder.find_spec(name, path)
        if self.folder is None:
            # Without this, the built files alone would import as an empty package.
            if spec and spec.has_location and not is_in_the_environment(spec.origin):
                return None
            if name in settings["shared"]:
                return None
            raise ModuleNotFoundError(settings["gone"], name=name)
        if name in settings["modules"]:
            return self._built(self.folder, name)
        above = settings["places"].get(name.rpartition(".")[0])
        if above is not None and not (spec and spec.has_location):
            # Another distribution may have set up the package above it, with a path that lacks the folder.
            own = PathFinder.find_spec(name, [os.path.normpath(os.path.join(self.folder, above))])
            spec = own if own and (own.has_location or not spec) else spec
        is_found = spec and spec.has_location
        if spec and is_found and name in settings["left_out"] and not (spec.origin or "").endswith(".py"):
            raise ModuleNotFoundError(f"{name} did not compile, and {spec.origin} is from another build", name=name)
        place = settings["places"].get(name)
        if name in settings["displaced"] and not is_found:
            spec = self._package(name, os.path.join(self.folder, place)) or spec
        if spec and spec.has_location:
            self._join(self.folder, spec, place)
        return spec

    def _built(self, folder: str, name: str) -> "Optional[ModuleSpec]":
        """A library that an earlier build has left in the folder is never looked at. An edited Python file is."""
        import zlib
        from importlib.util import spec_from_file_location

        file, twin, checksum = self.settings["modules"][name]
        content = read(os.path.join(folder, twin)) if twin else b""
        is_edited = content and zlib.crc32(content) != checksum
        return spec_from_file_location(name, os.path.normpath(f"{folder}/{twin}" if is_edited else f"{SITE}/{file}"))

    def _package(self, name: str, place: str) -> "Optional[ModuleSpec]":
        from importlib.util import spec_from_file_location

        place = os.path.normpath(place)
        if os.path.isfile(os.path.join(place, "__init__.py")):
            return spec_from_file_location(name, os.path.join(place, "__init__.py"))
        if not os.path.isdir(place):
            return None
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [place, *filter(os.path.isdir, [os.path.join(SITE, *name.split("."))])]
        return spec

    def _join(self, folder: str, spec: ModuleSpec, place: "Optional[str]") -> None:
        """Let a module see the built files as if they were beside it."""
        here, origin, search = (
            os.path.join(SITE, *spec.name.split(".")),
            spec.origin or "",
            spec.submodule_search_locations,
        )
        if is_in_the_environment(origin):
            # A package whose __init__.py is generated.
            if search is not None and place is not None:
                search.insert(0, os.path.normpath(os.path.join(folder, place)))
            return
        if search is not None and os.path.isdir(here):
            search.append(here)
        if type(spec.loader) is not SourceFileLoader:
            return
        stands_at = here + ".py" if search is None else os.path.join(here, "__init__.py")
        if spec.name in self.settings["holders"] or self._looks_for_built_files(origin):
            spec.loader = BesideBuiltFiles(spec.name, origin)
            spec.loader.stands_at = stands_at

    def _looks_for_built_files(self, path: str) -> bool:
        content = read(path) if self.settings["signs"] else b""
        if b"__file__" not in content:
            return False
        import re

        return bool(re.search(self.settings["signs"].encode(), content))


def start(settings: "Dict[str, Any]") -> None:
    """Make the package importable from the first of its folders that holds it."""
    folders = [os.path.normpath(os.path.join(SITE, each)) for each in settings["folders"]]
    marks = settings["marks"]
    found = [each for each in folders[:-1] if all(os.path.exists(os.path.join(each, mark)) for mark in marks)]
    folder = next(iter(found + list(filter(os.path.isdir, folders[-1:]))), None)
    for root in settings["roots"] if folder else ():
        entry = os.path.normpath(os.path.join(folder or "", root))
        if entry not in sys.path:
            sys.path.append(entry)
    finders: "Any" = sys.meta_path
    finders.insert(finders.index(PathFinder) if PathFinder in finders else len(finders), Finder(folder, settings))
