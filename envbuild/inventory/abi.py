"""Tells which C++ ABI a wheel was compiled with, from the symbols that it takes from a framework."""

from __future__ import annotations

import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

from envbuild.binaries.library import read_symbols
from envbuild.binaries.types import Library
from envbuild.matrix.extensions import CxxAbi
from envbuild.matrix.types import Framework

# How a mangled name spells a reference to std::string in the old layout.
_OLD_STRING = "RKSs"


def abi_in(archive: zipfile.ZipFile, linked: Sequence[Library], framework: Framework) -> CxxAbi | None:
    """Return the layout of std::string in a wheel's `linked` libraries, or None if they pass the framework none."""
    for library in sorted((each for each in linked if each.format == "elf"), key=lambda each: each.size):
        with tempfile.TemporaryDirectory(prefix="envbuild-") as folder:
            symbols = read_symbols(Path(archive.extract(library.path, folder)), defined=False)
            taken = " ".join(filter(framework.owns_symbol, symbols))
        if "cxx11" in taken or _OLD_STRING in taken:
            return "cxx11" if "cxx11" in taken else "pre-cxx11"
    return None
