"""Follows the libraries that a library needs through an inventory, as the dynamic loader would."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from envbuild.binaries.nvidia import is_driver_library
from envbuild.binaries.types import Library
from envbuild.inventory.types import Inventory

# The interpreter and the C library are there wherever Python runs.
_ALWAYS_THERE = re.compile(r"libpython|ld-linux|lib(c|m|dl|rt|pthread|util)\.so\.\d")


def _key(name: str) -> str:
    """Windows ignores case."""
    return name.lower() if name.lower().endswith((".dll", ".pyd")) else name


class Loader:
    """Knows every library that an environment and its system have."""

    def __init__(self, inventory: Inventory) -> None:
        self._libraries = _by_name(library for each in inventory.components for library in each.libraries)
        self._present = set(map(_key, (*inventory.library_names, *(inventory.system_libraries or ()))))

    def is_missing(self, name: str) -> bool:
        """Tell whether no file has this name. The driver's libraries belong to the machine, and are never missing."""
        return not (_key(name) in self._present or is_driver_library(name) or _ALWAYS_THERE.match(name))

    def loaded_with(self, library: Library, siblings: Sequence[Library]) -> list[Library]:
        """Return a library, and those of its own package that are loaded with it."""
        own = _by_name(siblings)
        return [library, *(own[key] for key in sorted(map(_key, self.needs(library, siblings))) if key in own)]

    def needs(self, library: Library, siblings: Sequence[Library]) -> set[str]:
        """Return the names of all that is loaded with a library. Those of its own package, `siblings`, come first."""
        own, names, waiting = _by_name(siblings), set[str](), [library]
        while waiting:
            for name in set(waiting.pop().needed) - names:
                names.add(name)
                if found := own.get(_key(name)) or self._libraries.get(_key(name)):
                    waiting.append(found)
        return names


def _by_name(libraries: Iterable[Library]) -> dict[str, Library]:
    return {_key(name): library for library in libraries for name in (library.soname, library.name) if name}
