"""The cache of wheels that were built from source. All projects and both back ends share it."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from envbuild import home
from envbuild.digests import digest
from envbuild.files import sha256_of, write_atomically
from envbuild.installers.files import fetched
from envbuild.plan.builds import READ_BY_TOOLS, changes_the_wheel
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

    @property
    def log(self) -> Path:
        """The whole output of its last build."""
        return self.folder / "build.log"

    @property
    def files(self) -> list[Path]:
        """Its wheel and that wheel's checksum, or nothing unless both are there and agree."""
        checksum = self.folder / _CHECKSUM
        wheels = self.folder.glob("*.whl") if checksum.is_file() else ()
        return next(([each, checksum] for each in wheels if sha256_of(each).encode() == checksum.read_bytes()), [])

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
    return Slot(folder_of(compiled) / digest(_REVISION, compiled.key, sha256_of(source), variables), source)


def read_by(source: Path, compiled: Compiled, variables: Collection[str]) -> list[str]:
    """Return those of the variables that can change the wheel of a source."""
    words = {*survey(source).words, *compiled.variables} if variables else set()
    # A script may put a name together, as from `OPS_BUILD_` and each operator's.
    starts = tuple(word for word in words if word.endswith("_"))
    named = (name for name in variables if name in words or name.startswith(starts) or READ_BY_TOOLS.fullmatch(name))
    return sorted(filter(changes_the_wheel, named))
