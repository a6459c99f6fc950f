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

_OPTION = re.compile(r"(--[\w-]+|-[A-Za-z])[\s=]*(.*)")
_SHORT = {"-r": "--requirement", "-c": "--constraint", "-e": "--editable", "-i": "--index-url", "-f": "--find-links"}
_ADDRESSES: dict[str, Kind] = {"--index-url": "index", "--extra-index-url": "index", "--find-links": "links"}
_MAX_DEPTH = 32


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
        text = re.sub(r"(^|\s)#.*", "", line.text).strip()
        held = replace(held, text=f"{held.text} {text}".strip()) if held else replace(line, text=text)
        if held.text.endswith("\\"):
            held = replace(held, text=held.text[:-1].strip())
            continue
        if held.text:
            yield held
        held = None
    if held and held.text:
        yield held


def _option(line: Line, name: str, value: str, place: Place, found: Found, kind: Kind) -> None:
    if name in ("--requirement", "--constraint"):
        include(line, value, place, found, "constraint" if name == "--constraint" else kind)
    elif name == "--editable":
        before = len(found.entries)
        add_package(line, value if "/" in value or value.startswith(".") else f"./{value}", place, found, kind)
        if len(found.entries) > before:
            found.change(line, "installed as a copy, which `envbuild up` renews")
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


def add_package(line: Line, text: str, place: Place, found: Found, kind: Kind = "wheel") -> None:
    """Add one package, with its path made to start from the project's folder, or replaced if it is not here."""
    try:
        origin = parse_origin(text)
        if origin and not origin.is_git:
            # pip starts from where it is run, which is usually, but not always, where the file is.
            folder = next((each for each in (place.folder, place.root) if (each / origin.place).exists()), None)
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
