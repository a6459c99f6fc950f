"""Reads the GPU code in wheels, libraries and folders, without running them and without a CUDA toolkit."""

from envbuild.binaries.coverage import package_of
from envbuild.binaries.library import is_library_name, read_library
from envbuild.binaries.paths import inspect_path
from envbuild.binaries.types import Coverage, Group, Library, Package
from envbuild.binaries.wheel import inspect_wheel

__all__ = [
    "Coverage",
    "Group",
    "Library",
    "Package",
    "inspect_path",
    "inspect_wheel",
    "is_library_name",
    "package_of",
    "read_library",
]
