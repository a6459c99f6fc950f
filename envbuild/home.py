"""The folders in which envbuild keeps its own things."""

import os
from pathlib import Path


def _folder(kind: str) -> Path:
    if home := os.environ.get("ENVBUILD_HOME"):
        root = Path(home).expanduser().absolute()
        return root / "cache" if kind == "cache" else root
    import platformdirs

    return Path(getattr(platformdirs.PlatformDirs("envbuild", appauthor=False), f"user_{kind}_path"))


def data_folder() -> Path:
    return _folder("data")


def cache_folder() -> Path:
    return _folder("cache")


def config_file() -> Path:
    return _folder("config") / "config.yaml"
