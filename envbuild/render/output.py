"""Writes rendered files, and never over one that envbuild did not write or that someone has edited since."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path

from envbuild.errors import InputError
from envbuild.files import read_text, write_atomically

MANIFEST = ".envbuild-files"


def _digest(data: bytes) -> str:
    # git may have changed the line endings.
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def write_files(folder: Path, files: Mapping[str, str | bytes], keep: Callable[[str], bool] = lambda _: False) -> None:
    """Write the files into a folder, and remove those of an earlier rendering unless `keep` holds for their names."""
    if folder.exists() and not folder.is_dir():
        raise InputError("would-overwrite", f"{folder} is a file.", "Choose another folder with --output.")
    manifest = folder / MANIFEST
    lines = read_text(manifest).splitlines() if manifest.exists() else []
    written = {name: digest for digest, _, name in (line.partition("  ") for line in lines)}
    wanted = {name: _digest(text.encode() if isinstance(text, str) else text) for name, text in files.items()}

    def is_ours(name: str) -> bool:
        path = folder / name
        inside = folder.resolve() in path.resolve().parents
        return inside and path.is_file() and _digest(path.read_bytes()) in (written.get(name), wanted.get(name))

    foreign = [name for name in files if (folder / name).exists() or (folder / name).is_symlink()]
    if foreign := [name for name in foreign if not is_ours(name)]:
        raise InputError(
            "would-overwrite",
            f"{folder} already holds {', '.join(foreign)}, which envbuild did not write or someone has edited.",
            "Move that away, or choose another folder with --output.",
        )
    wanted = {name: written[name] for name in filter(keep, written)} | wanted
    for name in filter(is_ours, written.keys() - wanted.keys()):
        (folder / name).unlink()
    for name, text in files.items():
        write_atomically(folder / name, text)
    write_atomically(manifest, "".join(f"{digest}  {name}\n" for name, digest in sorted(wanted.items())))


def write_signed(path: Path, text: str) -> None:
    """Write a YAML file in a folder that is not envbuild's, under a line that shows whether it has been edited."""

    def heading(body: str) -> str:
        return (
            f"# Written by `envbuild ci workflow`, which replaces it until you edit it ({_digest(body.encode())[:8]})."
        )

    if path.exists():
        first, _, rest = read_text(path).partition("\n")
        if first.strip() != heading(rest):
            cause = f"{path} is there already, and envbuild did not write it or someone has edited it."
            raise InputError("would-overwrite", cause, "Choose another file with --output, or print it with `-o -`.")
    write_atomically(path, f"{heading(text)}\n{text}")


def write_scratch(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Write the files into a temporary folder of envbuild's own."""
    for name, text in files.items():
        write_atomically(folder / name, text)
