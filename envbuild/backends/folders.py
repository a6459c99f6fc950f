"""Notices that a local package's folder is no longer what was installed. `run` asks, so this mostly reads dates."""

from __future__ import annotations

import os
import re
import subprocess
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from envbuild.project.package_files import Scripts, is_code

# What jobs, editors and tools write beside the code.
_IDLE = re.compile(r"(^|/)(\.[^/]*|__pycache__|#[^/]*#)$|(~|\.(log|out|pyc|egg-info))$|^(build|dist)$|^envbuild[.-]")
# How many entries of a new folder are looked through for code.
_GLANCE = 500


@dataclass(frozen=True)
class Folder:
    """The folder of an installed local package, as it was then. state.json holds these fields."""

    name: str
    # As envbuild.yaml has it, and in full.
    place: str
    path: str
    editable: bool
    # The size, CRC-32 and date of each file that a new build would follow. The date is 0 if it is not to be trusted.
    files: Mapping[str, list[int]]
    # The date of each folder with code, and the names in it that might pass for new files of the package.
    folders: Mapping[str, tuple[int, list[str]]]
    # For an editable package, a pattern for the paths that its build follows.
    inputs: str | None = None

    @classmethod
    def installed(
        cls, name: str, place: str, path: Path, editable: bool, sources: Mapping[str, tuple[int, int]]
    ) -> Folder:
        """Note a folder from which these files were packed, each with its size and CRC-32 as it was then."""
        inputs = Scripts.of(path).build_inputs if editable else None
        files = {}
        for file, (size, checksum) in sources.items():
            if inputs.search(file) if inputs else not _IDLE.search(file):
                date = _date_of(path / file)
                files[file] = [size, checksum, date if _holds(path / file, size, checksum) else 0]
        folder = cls(name, place, str(path), editable, files, {}, inputs.pattern if inputs else None)
        above = {str(parent) for file in filter(is_code, sources) for parent in PurePosixPath(file).parents}
        starts = ["" if each == "." else f"{each}/" for each in sorted(above | {"."})]
        listed = {start: (_date_of(path / start), sorted(folder._candidates(start))) for start in starts}
        return replace(folder, folders=listed)

    @classmethod
    def read(cls, rows: list[dict[str, Any]]) -> list[Folder]:
        """Return the folders that a state has."""
        return [cls(**{key: row[key] for key in row.keys() & cls.__dataclass_fields__.keys()}) for row in rows]

    def warning(self, has_copy: bool) -> str | None:
        """Return what someone who runs a command should know. With `has_copy`, it imports without its folder."""
        if not Path(self.path).is_dir():
            if not self.editable:
                return None
            result = "the image's copy of it is used" if has_copy else "it cannot be imported"
            return f"Warning: {self.place}, the folder of {self.name}, is gone, so {result}."
        if (file := next(self._changes(), None)) is None:
            return None
        if not self.editable:
            return (
                f"Warning: {self.name} is a copy, and its folder has changed since it was installed ({file}). "
                f"`envbuild up` installs it again; with `-e {self.place}` under `packages:`, edits show at once."
            )
        part = "the compiled part" if is_code(file) and not file.endswith(".py") else "the build"
        return f"Warning: {part} of {self.name} is stale, since {file} has changed. `envbuild up` builds it again."

    def _changes(self) -> Iterator[str]:
        for file, (size, checksum, date) in self.files.items():
            path = f"{self.path}/{file}"
            if not ((date and _date_of(path) == date) or _holds(path, size, checksum)):
                yield file
        new = [
            file
            for start, (date, known) in self.folders.items()
            if _date_of(f"{self.path}/{start}") != date
            for name in sorted(set(self._candidates(start)).difference(known))
            for file in (self._glance(start + name) if name.endswith("/") else [start + name])
        ]
        yield from self._not_ignored(new) if new else ()

    def _counts(self, file: str, in_package: bool = False) -> bool:
        return bool(re.search(self.inputs, file)) if self.inputs else in_package or is_code(file)

    def _candidates(self, start: str) -> Iterator[str]:
        """Yield the names in a folder of the files that count, and of its folders with a slash."""
        in_package = bool(start) and Path(self.path, start, "__init__.py").exists()
        with suppress(OSError), os.scandir(f"{self.path}/{start}") as entries:
            for entry in (each for each in entries if not _IDLE.search(start + each.name)):
                if entry.is_dir(follow_symlinks=False):
                    yield f"{entry.name}/"
                elif self._counts(start + entry.name, in_package):
                    yield entry.name

    def _glance(self, start: str) -> list[str]:
        """Return a file that counts from a new folder, if one is soon found and the folder is no environment."""

        def files() -> Iterator[str]:
            for folder, below, names in os.walk(f"{self.path}/{start}"):
                if {"pyvenv.cfg", "conda-meta", ".envbuild-files"}.intersection([*names, *below]):
                    below.clear()
                    continue
                above = Path(folder).relative_to(self.path).as_posix()
                yield from (f"{above}/{name}" for name in ["", *names])

        return list(islice(filter(self._counts, islice(files(), _GLANCE)), 1))

    def _not_ignored(self, files: list[str]) -> list[str]:
        with suppress(OSError):
            given = b"\0".join(map(os.fsencode, [".", *files]))
            command = ["git", "check-ignore", "-z", "--stdin"]
            ignored = subprocess.run(command, cwd=self.path, input=given, capture_output=True).stdout.split(b"\0")
            # A package that git ignores as a whole is taken as a whole.
            return files if b"." in ignored else [file for file in files if os.fsencode(file) not in ignored]
        return files


def _date_of(path: str | Path) -> int:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return 0
    # A copy or an archive may put an old date of modification back.
    return max(status.st_mtime_ns, status.st_ctime_ns)


def _holds(path: str | Path, size: int, checksum: int) -> bool:
    with suppress(OSError):
        return Path(path).stat().st_size == size and zlib.crc32(Path(path).read_bytes()) == checksum
    return False
