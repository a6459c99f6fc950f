"""The cache of wheels that were built from source. All projects and both back ends share it."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from envbuild import home
from envbuild.digests import digest
from envbuild.files import sha256_of, write_atomically
from envbuild.installers.files import fetched
from envbuild.plan.builds import READ_BY_TOOLS, changes_the_wheel
from envbuild.plan.editable import build_digest, sources_in
from envbuild.plan.recipe import Recipe
from envbuild.plan.survey import survey
from envbuild.progress import Progress
from envbuild.project.lock import Compiled

FOLDER = "wheels"
_CHECKSUM = "sha256"
# Raise it when shipped/building comes to make other wheels of the same inputs, so that the cached ones are not used.
_REVISION = 1


@dataclass(frozen=True)
class Slot:
    """Where the wheel of one build is kept, with its log."""

    folder: Path
    source: Path
    # Its wheel serves for other sources too, which differ from the first only in what is not built.
    is_editable: bool = False

    @property
    def built_from(self) -> Path:
        """For an editable package, the list of the files that the wheel was built from."""
        return self.folder / "sources.json"

    @property
    def log(self) -> Path:
        """The whole output of its last build."""
        return self.folder / "build.log"

    @property
    def files(self) -> list[Path]:
        """Its wheel, that wheel's checksum and any list of its sources, or nothing unless all are there and agree."""
        checksum = self.folder / _CHECKSUM
        notes = [checksum, *[self.built_from] * self.is_editable]
        wheels = self.folder.glob("*.whl") if all(each.is_file() for each in notes) else ()
        return next(([each, *notes] for each in wheels if sha256_of(each).encode() == checksum.read_bytes()), [])

    def begin(self) -> None:
        """Make the place ready for a build."""
        self.folder.mkdir(parents=True, exist_ok=True)
        if self.is_editable:
            (self.folder / _CHECKSUM).unlink(missing_ok=True)
            write_atomically(self.built_from, json.dumps(sources_in(self.source).files))

    def keep(self, wheel: Path) -> Path:
        """Move a finished wheel here, and return its new path."""
        write_atomically(self.folder / _CHECKSUM, sha256_of(wheel))
        return wheel.replace(self.folder / wheel.name)


def folder_of(compiled: Compiled) -> Path:
    """Return the folder of all the builds with one key in a lock."""
    # Short, for Windows.
    return home.cache_folder() / FOLDER / f"{compiled.name}-{(compiled.key or '')[:20]}"


def slot_of(recipe: Recipe, compiled: Compiled, progress: Progress) -> Slot:
    """Return a build's place, named after its key and what a lock leaves out: a folder's files, and `env:`."""
    wheel = next(each for each in recipe.environment.wheels if each.name == compiled.name)
    source = recipe.archives.get(wheel.file) or fetched(wheel, recipe.network, progress)
    variables = {name: recipe.variables[name] for name in read_by(source, compiled, recipe.variables)}
    content = build_digest(wheel, source) if wheel.editable else sha256_of(source)
    return Slot(folder_of(compiled) / digest(_REVISION, compiled.key, content, variables), source, wheel.editable)


def read_by(source: Path, compiled: Compiled, variables: Collection[str]) -> list[str]:
    """Return those of the variables that can change the wheel of a source."""
    words = {*survey(source).words, *compiled.variables} if variables else set()
    # A script may put a name together, as from `OPS_BUILD_` and each operator's.
    starts = tuple(word for word in words if word.endswith("_"))
    named = (name for name in variables if name in words or name.startswith(starts) or READ_BY_TOOLS.fullmatch(name))
    return sorted(filter(changes_the_wheel, named))
