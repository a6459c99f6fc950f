"""What an image holds: by envbuild's labels where those were written for it, and else by its files."""

from __future__ import annotations

import hashlib
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from envbuild import __version__, home
from envbuild.compat.environment import installed_builds
from envbuild.compat.findings import Finding, not_judged
from envbuild.doctor.image import ImageScan, scan_image
from envbuild.errors import InputError
from envbuild.files import write_atomically
from envbuild.host.types import Host
from envbuild.inventory.image.files import ImageFiles
from envbuild.inventory.image.layers import Unpacker
from envbuild.inventory.image.pythons import PYTHON, command_words
from envbuild.inventory.image.settings import ImageSettings
from envbuild.inventory.types import Inventory
from envbuild.matrix.types import Matrix
from envbuild.progress import Progress
from envbuild.project.labels import ACCEPT, labelled_inventory, read_labels
from envbuild.project.lock import Environment, LockedBuild

if TYPE_CHECKING:
    from envbuild.backends.docker.images import FoundImage


@dataclass(frozen=True)
class ImageContents:
    """What is known of an image, for whichever host."""

    # Its Python and its frameworks. None where it has no Python.
    environment: Environment | None
    inventory: Inventory
    accept: tuple[str, ...]
    # What is wrong with it on any host, and what could not be found out.
    notes: tuple[Finding, ...] = ()
    settings: ImageSettings = field(default_factory=ImageSettings)
    # None where its labels were enough.
    scan: ImageScan | None = None
    # Whether its frameworks are those that envbuild has put in it.
    is_envbuilds: bool = False


def read_image(
    image: str, matrix: Matrix, arch: str | None = None, env: str | None = None, progress: Progress | None = None
) -> ImageContents:
    """Return the contents of an image for a processor. `env` names one of its Pythons, by its path in the image."""
    from envbuild.backends.docker.images import find_image

    found = find_image(image, arch)
    settings, labelled = found.settings, None
    if settings.os != "linux" or arch not in (None, settings.arch):
        return ImageContents(None, Inventory(), (), settings=settings)
    with suppress(InputError):
        labelled = read_labels(settings.labels, image)
    accept = tuple(filter(None, settings.labels.get(ACCEPT, "").split(",")))
    is_as_built = not env and _starts_as_built(settings)
    if labelled and is_as_built and (inventory := labelled_inventory(settings.labels, found.diff_ids)):
        return ImageContents(labelled, inventory, accept, settings=settings, is_envbuilds=True)

    scan = _scan(found, image, matrix, env, progress or Progress())
    seen, notes = _environment_of(scan, settings, matrix), scan.findings
    if labelled and seen and _frameworks(labelled) <= _frameworks(seen):
        others = tuple(each for each in seen.builds if each.framework not in {b.framework for b in labelled.builds})
        seen = replace(labelled, python=labelled.python if not env else seen.python, builds=(*labelled.builds, *others))
        return ImageContents(seen, scan.inventory, accept, notes, settings, scan, is_envbuilds=True)
    if labelled:
        named = " and ".join(map(str, labelled.builds))
        notes += (not_judged(f"Its labels name {named}, which its files do not hold. The files are judged."),)
    return ImageContents(seen, scan.inventory, (), notes, settings, scan)


def _starts_as_built(settings: ImageSettings) -> bool:
    """An image that adds no layer can still lead to another Python, or to other packages."""
    from envbuild.render.image import PREFIX

    variables, programs = settings.variables, f"{PREFIX}/bin"
    others = (word.rpartition("/") for word in command_words(settings) if "/" in word)
    return (
        settings.folders_in("PATH")[:1] == [programs]
        and not any(map(variables.get, ("PYTHONHOME", "PYTHONPATH")))
        and all(each.startswith(f"{PREFIX}/") for each in settings.folders_in("LD_LIBRARY_PATH"))
        and not any(PYTHON.fullmatch(name) and folder != programs for folder, _, name in others)
    )


def _frameworks(environment: Environment) -> set[tuple[str, Version, Version | None]]:
    return {(each.framework, each.version, each.cuda) for each in environment.builds}


def _environment_of(scan: ImageScan, settings: ImageSettings, matrix: Matrix) -> Environment | None:
    host = Host("linux", settings.arch)
    builds = tuple(
        LockedBuild(
            name, each.version, each.cuda, each.cuda and (scan.inventory.loaded_cudnn or each.cudnn), each.source
        )
        for name, each in installed_builds(matrix, scan.inventory, host).items()
    )
    if not scan.python_version:
        return None
    return Environment("image", host.platform, Version(scan.python_version), None, {"image": host}, builds, (), (), ())


def _scan(found: FoundImage, name: str, matrix: Matrix, env: str | None, progress: Progress) -> ImageScan:
    """Read an image's files, once."""
    key = repr((__version__, found.identity, replace(found.settings, labels={}), env))
    kept = home.cache_folder() / "images" / f"{hashlib.sha256(key.encode()).hexdigest()}.scan"
    with suppress(OSError):
        if known := ImageScan.load(kept.read_text("ascii", "replace")):
            return known
    kept.parent.mkdir(parents=True, exist_ok=True)
    with (
        progress.step(f"Reading the files of {name}"),
        tempfile.TemporaryDirectory(prefix="scan-", dir=kept.parent, ignore_cleanup_errors=True) as folder,
    ):
        files = ImageFiles(Path(folder))
        found.unpack(Unpacker(files, matrix), progress)
        scan = scan_image(files, found.settings, matrix, env)
    write_atomically(kept, scan.dump())
    return scan
