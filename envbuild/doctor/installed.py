"""What an interpreter has, read from its files."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from envbuild.binaries import is_library_name
from envbuild.binaries.paths import read_record
from envbuild.errors import InputError
from envbuild.shipped import process

# The variables as they are once its start-up hooks have run.
_ASK = """import json, os, sys
print()
print(json.dumps([sys.version.split()[0], sys.prefix, sys.path[1:], dict(os.environ)]))
"""


@dataclass(frozen=True)
class Distribution:
    name: str
    version: Version
    info: Path

    @property
    def site(self) -> Path:
        return self.info.parent

    @cached_property
    def libraries(self) -> list[Path]:
        if rows := read_record(self.info):
            files = [self.site / row[0] for row in rows if is_library_name(row[0])]
        else:
            # An egg-info lists no files.
            files = [path for path in (self.site / self.name).rglob("*") if is_library_name(path.name)]
        return [path for path in files if path.is_file()]


@dataclass(frozen=True)
class Interpreter:
    python: Path
    version: str
    prefix: Path
    variables: Mapping[str, str]
    # Of each name, the first on its path.
    distributions: Mapping[str, Distribution]

    @cached_property
    def nvidia_libraries(self) -> dict[str, Path]:
        """Those of NVIDIA's wheels, by file name."""
        wheels = (each for name, each in self.distributions.items() if name.startswith("nvidia-"))
        return {path.name: path for each in wheels for path in each.libraries}

    def conda_libraries(self, name: str) -> list[Path]:
        """Those of a conda package."""
        for record in self.prefix.glob(f"conda-meta/{name}-[0-9]*.json"):
            with suppress(OSError, ValueError, KeyError):
                files = [self.prefix / file for file in json.loads(record.read_bytes())["files"]]
                return [path for path in files if is_library_name(path.name) and path.is_file()]
        return []


def read_interpreter(python: Path) -> Interpreter:
    try:
        outcome = process.run([str(python), "-B", "-c", _ASK], os.environ, python.parent, 30)
        version, prefix, folders, variables = json.loads(outcome.output.splitlines()[-1])
    except (OSError, ValueError, IndexError, TypeError):
        raise InputError("bad-usage", f"{python} does not run as a Python 3.") from None
    found = [each for folder in folders for each in _distributions(Path(folder))]
    return Interpreter(python, version, Path(prefix).resolve(), variables, {d.name: d for d in reversed(found)})


def _distributions(folder: Path) -> Iterator[Distribution]:
    for info in sorted([*folder.glob("*.dist-info"), *folder.glob("*.egg-info")]):
        name, _, version = info.stem.partition("-")
        installer = info / "INSTALLER"
        # One of envbuild's stand-ins, which hold nothing.
        if not (installer.is_file() and installer.read_bytes().startswith(b"envbuild")):
            with suppress(InvalidVersion):
                yield Distribution(canonicalize_name(name), Version(version.partition("-")[0]), info)
