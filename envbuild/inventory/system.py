"""The libraries that a system offers to the programs on it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from envbuild.binaries.library import is_library_name

LOADER_CACHE = "/etc/ld.so.cache"
# Paddle and CuPy look in the toolkit's usual folder by themselves. The loader tries the others without its cache.
USUAL_FOLDERS = ("/usr/local/cuda/lib64", "/lib64", "/usr/lib64", "/usr/lib")


def libraries_in_loader_cache(cache: bytes) -> frozenset[str] | None:
    """Return the library names in the bytes of an `ld.so.cache`, or None if it has none."""
    return frozenset(name.decode() for name in re.findall(rb"/([\w.+-]+\.so[\w.-]*)\0", cache)) or None


def libraries_on_this_machine(environ: Mapping[str, str]) -> frozenset[str] | None:
    """Return the names that the loader finds under these variables, or None where the system does not list them."""
    names: set[str] = set()
    if os.name != "nt":
        with suppress(OSError):
            names.update(libraries_in_loader_cache(Path(LOADER_CACHE).read_bytes()) or ())
        if not names:
            return None
    return frozenset(names) | libraries_in(search_path(environ))


def search_path(environ: Mapping[str, str]) -> list[str]:
    """Return the folders outside an environment in which libraries are looked for, in order."""
    if os.name != "nt":
        return [*filter(None, environ.get("LD_LIBRARY_PATH", "").split(":")), *USUAL_FOLDERS]
    # PyTorch and CuPy add the toolkit's folder by themselves.
    toolkit = [f"{environ['CUDA_PATH']}/bin"] if "CUDA_PATH" in environ else []
    return [*filter(None, environ.get("PATH", "").split(os.pathsep)), *toolkit]


def libraries_in(folders: Iterable[str | Path]) -> frozenset[str]:
    """Return the names of the libraries in those of these folders that can be read."""
    names: set[str] = set()
    for folder in folders:
        with suppress(OSError):
            names.update(filter(is_library_name, os.listdir(folder)))  # noqa: PTH208
    return frozenset(names)
