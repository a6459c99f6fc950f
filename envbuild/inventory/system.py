"""The libraries that a system offers to the programs on it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from envbuild.binaries.library import is_library_name

LOADER_CACHE = "/etc/ld.so.cache"
# Paddle and CuPy look in the toolkit's usual folder by themselves. The loader tries the others without its cache.
_FOLDERS = ("/usr/local/cuda/lib64", "/lib64", "/usr/lib64", "/usr/lib")


def libraries_in_loader_cache(cache: bytes) -> frozenset[str] | None:
    """Return the library names in the bytes of an `ld.so.cache`, or None if it has none."""
    return frozenset(name.decode() for name in re.findall(rb"/([\w.+-]+\.so[\w.-]*)\0", cache)) or None


def libraries_on_this_machine(environ: Mapping[str, str]) -> frozenset[str] | None:
    """Return the names that the loader finds under these variables, or None where the system does not list them."""
    names: set[str] = set()
    if os.name == "nt":
        folders = environ.get("PATH", "").split(os.pathsep)
    else:
        folders = [*environ.get("LD_LIBRARY_PATH", "").split(":"), *_FOLDERS]
        with suppress(OSError):
            names.update(libraries_in_loader_cache(Path(LOADER_CACHE).read_bytes()) or ())
        if not names:
            return None
    for folder in filter(None, folders):
        with suppress(OSError):
            names.update(filter(is_library_name, os.listdir(folder)))  # noqa: PTH208
    return frozenset(names)
