"""What `up` notes and says of the packages that come from the user's own folders."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from envbuild.backends import BackendName
from envbuild.backends.choice import is_containerized
from envbuild.backends.folders import Folder
from envbuild.digests import digest
from envbuild.plan.editable import sources_in
from envbuild.plan.recipe import Recipe
from envbuild.progress import Progress


def folders_to_watch(recipe: Recipe) -> list[dict[str, Any]]:
    """Return the folders of the local packages, as `State.folders` holds them."""
    wheels = (wheel for wheel in recipe.environment.wheels if wheel.name in recipe.folders)
    return [
        vars(Folder.installed(w.name, w.origin or "", recipe.folders[w.name], w.editable, sources.files))
        for w, sources in ((wheel, sources_in(recipe.archives[wheel.file])) for wheel in wheels)
    ]


def live_folders(recipe: Recipe) -> dict[str, Path]:
    """Return the folders of the editable packages that are on this machine, by the packages' names."""
    return {w.name: recipe.folders[w.name] for w in recipe.environment.editables if w.name in recipe.folders}


def code_digest(recipe: Recipe) -> str:
    """Return a digest of the editable packages' files as they are now, or nothing if there are none."""
    contents = [sources_in(recipe.archives[wheel.file]).whole for wheel in recipe.environment.editables]
    return digest(contents) if contents else ""


def mention_copies(recipe: Recipe, backend: BackendName, progress: Progress) -> None:
    """Say where a new environment holds a copy of a package that is meant to be editable."""
    for wheel in recipe.environment.editables:
        if wheel.name not in recipe.folders:
            progress.note(f"There is no package at {wheel.origin} here, so {wheel.name} is the archive's copy of it.")
        elif is_containerized(backend):
            progress.note(
                f"`run` and `shell` mount the folder of {wheel.name}. Without that, the image has its code as it is "
                "now; `envbuild build` makes one with later edits."
            )
