"""requirements.txt, and the output of `pip freeze`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from envbuild.errors import InputError
from envbuild.files import read_text
from envbuild.importing.pasted import lines_of
from envbuild.importing.types import Found, Kind, Line
from envbuild.project.origins import parse_origin
from envbuild.redaction import holds_credentials

_OPTION = re.compile(r"(--[\w-]+|-[A-Za-z])[\s=]*(.*)")
_SHORT = {"-r": "--requirement", "-c": "--constraint", "-e": "--editable", "-i": "--index-url", "-f": "--find-links"}
_ADDRESSES: dict[str, Kind] = {"--index-url": "index", "--extra-index-url": "index", "--find-links": "links"}
_MAX_DEPTH = 32
CHECK_OUT = "git submodule update --init --recursive"


@dataclass(frozen=True)
class Place:
    """Where a file stands, which its relative paths and included files depend on."""

    # The project's folder, and the one that the file's own paths start from.
    root: Path
    folder: Path
    # The files that have been read, and how deep this one is.
    seen: set[Path]
    depth: int = 0


def read_requirements(lines: Iterable[Line], place: Place, found: Found, kind: Kind = "wheel") -> None:
    """Add the entries of a requirements file to `found`, its packages as entries of this kind."""
    for line in _joined(lines):
        text = re.sub(r"\s+--hash[= ]\S+", "", line.text)
        if "${" in text:
            found.drop(line, "it holds a variable, and envbuild.yaml expands none")
        elif option := _OPTION.fullmatch(text):
            name = _SHORT.get(option[1].lower(), option[1].lower())
            _option(line, name, option[2].strip("\"'"), place, found, kind)
        else:
            add_package(line, text, place, found, kind)


def _joined(lines: Iterable[Line]) -> Iterator[Line]:
    held: Line | None = None
    for line in lines:
        text = re.sub(r"(^|\s)#.*", "", line.text).rstrip()
        # As in pip, a backslash joins two lines with nothing between them.
        held = replace(held or line, text=(held.text if held else "") + text.removesuffix("\\"))
        if not text.endswith("\\"):
            if held.text.strip():
                yield replace(held, text=held.text.strip())
            held = None
    if held and held.text.strip():
        yield replace(held, text=held.text.strip())


def _option(line: Line, name: str, value: str, place: Place, found: Found, kind: Kind) -> None:
    if name in ("--requirement", "--constraint"):
        include(line, value, place, found, "constraint" if name == "--constraint" else kind)
    elif name == "--editable":
        if re.search(r"(?<!file)://", value):
            found.change(line, "installed as a copy; to edit it, clone it and name its folder after -e")
            add_package(line, value, place, found, kind)
        else:
            add_package(line, f"-e {value}", place, found, kind)
    elif name in _ADDRESSES:
        address, *rest = value.split(None, 1) or [""]
        found.add(line, _ADDRESSES[name], address)
        read_requirements([replace(line, text=text) for text in rest], place, found, kind)
    else:
        found.drop(line, "envbuild.yaml has no such option; those of the network belong in pip's own settings")


def include(line: Line, name: str, place: Place, found: Found, kind: Kind = "wheel") -> None:
    """Read the file that a `-r` or `-c` line names, unless it has been read already."""
    if "://" in name:
        found.drop(line, "a list at an address is not fetched; download it and name the file")
        return
    path = place.folder / name.replace("\\", "/")
    if not path.is_file() or place.depth >= _MAX_DEPTH:
        cause = f"is included more than {_MAX_DEPTH} levels deep" if path.is_file() else "does not exist"
        raise InputError("bad-file", f"{line.file}:{line.number}: {path} {cause}.")
    if path.resolve() not in place.seen:
        place.seen.add(path.resolve())
        inner = replace(place, folder=path.parent, depth=place.depth + 1)
        read_requirements(lines_of(read_text(path), str(path)), inner, found, kind)


def _is_absent_submodule(folder: Path, path: str) -> bool:
    listing = folder / ".gitmodules"
    if not listing.is_file() or any((folder / path).glob("*")):
        return False
    return bool(re.search(rf"(?m)^\s*path\s*=\s*{re.escape(path.removeprefix('./'))}\s*$", read_text(listing)))


def add_package(line: Line, text: str, place: Place, found: Found, kind: Kind = "wheel") -> None:
    """Add one package, with its path made to start from the project's folder, or replaced if it is not here."""
    if (address := re.search(r"\w+://\S+", text)) and holds_credentials(address[0]):
        public = re.sub(r"(?<=://)[^/\s]*@", "", address[0])
        # One with a token elsewhere is dropped later.
        if not holds_credentials(public):
            text = text.replace(address[0], public)
            found.change(line, "kept without its login; put that in .netrc, or let git keep it")
    try:
        origin = parse_origin(text)
        if origin and not origin.is_git:
            # pip starts from where it is run, which is usually, but not always, where the file is.
            folder = next((each for each in (place.folder, place.root) if (each / origin.place).exists()), None)
            if _is_absent_submodule(place.folder, origin.place):
                cause = f"{line.file}:{line.number}: {origin.place} is a submodule that is not checked out."
                raise InputError("bad-package", cause, f"Run `{CHECK_OUT}`.")
            if folder:
                text = str(origin.seen_from(place.root, folder))
            elif wheel := re.search(r"([\w.]+)-(\d[^-/]*)-[^/]*\.whl$", origin.place):
                text = f"{wheel[1]}=={wheel[2]}"
                found.change(line, "that file is not here, so it is taken from the index")
            elif origin.name:
                text = origin.name
                found.change(line, "that path is not here and gives no version, so any is taken from the index")
            else:
                raise ValueError("that path is not on this machine")
    except ValueError as error:
        found.drop(line, str(error))
    else:
        found.add(line, kind, text)
