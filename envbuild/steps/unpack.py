"""`up --from`: takes an archive's project files into a folder, and its artifacts into the cache."""

from __future__ import annotations

import json
import re
import shutil
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

from envbuild import home
from envbuild.backends.choice import BuildOptions, is_containerized
from envbuild.errors import InputError
from envbuild.filelocks import drafted
from envbuild.files import read_text, write_atomically
from envbuild.progress import Progress
from envbuild.project.folder import LOCK_FILE
from envbuild.project.lockfile import parse_lock

FORMAT = 1
MANIFEST = "envbuild-pack.json"

_ARTIFACT = re.compile(r"(files/([0-9a-f]{64}|tools)|wheels/\w[\w.-]*/[0-9a-f]{12})/\w[\w.+!-]*")
_PROJECT_FILE = re.compile(r"project/((?!\.)[^/\\:]+/)*(?!\.)[^/\\:]+")


def unpack(path: Path, root: Path, options: BuildOptions, progress: Progress) -> BuildOptions:
    """Unpack an archive, and return the options with its own back end and base image where none were named."""
    if not path.is_file():
        raise InputError("unreadable-file", f"There is no file {path}.", "`envbuild pack` writes one.")
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] > FORMAT:
                raise InputError("newer-format", f"{path} is from a newer envbuild.", "Upgrade envbuild.")
            missing = _missing_files(archive, path, root)
            with progress.step(f"Unpacking {path.name}"):
                _artifacts(archive, progress)
            options = _with_base(archive, manifest["base_image"], options, progress)
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError, TypeError) as error:
        cause = f"{path} is damaged, or is not an archive from `envbuild pack` ({error})."
        raise InputError("bad-file", cause, "Copy it again.") from error
    for file, content in missing.items():
        write_atomically(file, content)
        progress.note(f"Wrote {file.relative_to(root)}")
    return options


def _missing_files(archive: zipfile.ZipFile, path: Path, root: Path) -> dict[Path, bytes]:
    """None of the user's files is replaced."""
    lock, own_lock = parse_lock(archive.read(f"project/{LOCK_FILE}").decode(), f"{path}: {LOCK_FILE}"), root / LOCK_FILE
    if own_lock.exists() and parse_lock(read_text(own_lock), str(own_lock)).environments != lock.environments:
        raise InputError(
            "would-overwrite",
            f"{path} was packed from another lock than {own_lock}.",
            "Pack it again, or use an empty folder.",
        )
    files = {root / name.removeprefix("project/"): name for name in filter(_PROJECT_FILE.fullmatch, archive.namelist())}
    return {file: archive.read(name) for file, name in files.items() if not file.exists()}


def _artifacts(archive: zipfile.ZipFile, progress: Progress) -> None:
    """Each is checked against the lock's sha256 when it is installed, and a built wheel against its own."""
    for member in (each for each in archive.infolist() if _ARTIFACT.fullmatch(each.filename)):
        kept = home.cache_folder() / member.filename
        if kept.is_file() and _checksum(kept) == member.CRC:
            continue
        with drafted(kept, progress) as draft, archive.open(member) as source, draft.open("wb") as copy:
            shutil.copyfileobj(source, copy, 1 << 20)


def _checksum(path: Path) -> int:
    value = 0
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            value = zlib.crc32(block, value)
    return value


def _with_base(archive: zipfile.ZipFile, image: str | None, options: BuildOptions, progress: Progress) -> BuildOptions:
    if options.base_image or not image or (options.backend and not is_containerized(options.backend)):
        return replace(options, backend=options.backend or ("docker" if options.base_image else "conda"))
    from envbuild.backends.docker.engine import Engine

    engine = Engine()
    if not engine.image(image):
        with progress.step("Loading the base image"), archive.open("base-image.tar") as stream:
            engine.load(iter(lambda: stream.read(1 << 20), b""))
    return replace(options, backend="docker", base_image=image)
