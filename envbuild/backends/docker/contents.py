"""The inventory of an image: from its label where it was assembled here, and else from its files."""

from __future__ import annotations

import shutil
import tarfile
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from envbuild import home
from envbuild.backends.docker.containers import open_file, open_folder
from envbuild.backends.docker.engine import Engine
from envbuild.binaries.library import is_library_name
from envbuild.files import write_atomically
from envbuild.inventory.scan import scan_tree
from envbuild.inventory.stored import dump_inventory, load_inventory
from envbuild.inventory.system import LOADER_CACHE, libraries_in_loader_cache
from envbuild.inventory.types import Inventory
from envbuild.matrix.types import Matrix
from envbuild.plan.recipe import Recipe
from envbuild.project.contents import with_artifacts
from envbuild.project.labels import labelled_inventory, labels_of_inventory
from envbuild.render.image import PREFIX


def labels_of_prefix(engine: Engine, base: str, recipe: Recipe, matrix: Matrix, prefix: Path) -> dict[str, str]:
    """Scan a prefix that is about to be put on the image `base`, and return the labels that describe it."""
    inventory = replace(scan_tree(prefix, matrix), system_libraries=_system_libraries(engine, base))
    return labels_of_inventory(matrix, recipe.lock, recipe.environment, with_artifacts(inventory, recipe.environment))


def inventory_of_image(engine: Engine, name: str, matrix: Matrix) -> Inventory:
    """Return what an image's environment holds. Its files are read once, and nothing in it is run."""
    image = engine.image(name) or {}
    labels, layers = image.get("Config", {}).get("Labels") or {}, image.get("RootFS", {}).get("Layers") or ()
    # A base image that envbuild has built hands its labels down.
    if labelled := labelled_inventory(labels, layers):
        return labelled
    kept = home.cache_folder() / "images" / f"{str(image.get('Id')).rpartition(':')[2]}.inventory"
    with suppress(OSError):
        if known := load_inventory(kept.read_text("ascii", "replace")):
            return known
    kept.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="scan-", dir=kept.parent, ignore_cleanup_errors=True) as folder:
        with open_folder(engine, name, PREFIX) as tar:
            _unpack_for_scanning(tar, Path(folder), matrix)
        inventory = scan_tree(Path(folder, PurePosixPath(PREFIX).name), matrix)
    inventory = replace(inventory, system_libraries=_system_libraries(engine, name))
    write_atomically(kept, dump_inventory(inventory))
    return inventory


def _system_libraries(engine: Engine, image: str) -> frozenset[str] | None:
    with open_file(engine, image, LOADER_CACHE, missing_ok=True) as stream:
        return libraries_in_loader_cache(stream.read())


def _unpack_for_scanning(tar: tarfile.TarFile, folder: Path, matrix: Matrix) -> None:
    """Write the libraries and the packages' records. A link becomes an empty file: its name is all that counts."""
    version_files = tuple(name for framework in matrix.frameworks.values() for name in framework.version_files)
    for member in tar:
        path = PurePosixPath(member.name)
        is_record = path.parent.name.endswith(("conda-meta", ".dist-info", ".egg-info"))
        is_read = is_record or is_library_name(path.name) or member.name.endswith(version_files)
        if member.isdir() or ".." in path.parts or path.is_absolute() or not (is_read or path.name == "__init__.py"):
            continue
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        with (folder / path).open("wb") as copy:
            if is_read and member.isfile() and (content := tar.extractfile(member)):
                shutil.copyfileobj(content, copy, 1 << 20)
