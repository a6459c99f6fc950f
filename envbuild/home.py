"""The folders in which envbuild keeps its own things."""

import os
import sys
from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from platformdirs.unix import Unix


def _folder(kind: Literal["data", "cache", "config"]) -> Path:
    if home := os.environ.get("ENVBUILD_HOME"):
        root = Path(home).expanduser().absolute()
    elif sys.platform == "win32":
        # platformdirs asks the system, and would miss a LOCALAPPDATA that points to another disk.
        local = os.environ.get("LOCALAPPDATA")
        root = Path(local, "envbuild") if local else user_data_path("envbuild", appauthor=False)
    else:
        # On macOS too: conda's scripts break on the space in "Application Support".
        folders = Unix("envbuild")
        return {"data": folders.user_data_path, "cache": folders.user_cache_path, "config": folders.user_config_path}[
            kind
        ]
    return root / "cache" if kind == "cache" else root


def data_folder() -> Path:
    """Return the folder of the projects' environments and state."""
    return _folder("data")


def cache_folder() -> Path:
    """Return the folder of everything that can be downloaded or worked out again."""
    return _folder("cache")


def packed_file(sha256: str, name: str) -> Path:
    """Return where an artifact is kept that has come in an archive, or was downloaded whole."""
    return cache_folder() / "files" / sha256 / name


def config_file() -> Path:
    """Return the path of the user's config.yaml, which need not exist."""
    return _folder("config") / "config.yaml"


def measured_folder() -> Path:
    """Return the folder of the matrix rows that this user's own `matrix refresh` and `up` have measured."""
    return data_folder() / "measured"


def lock_file(name: str) -> Path:
    """Return the file to lock in order to take turns at something in the cache."""
    return cache_folder() / "locks" / name
