"""Picks the files that an editable package is built from, out of a folder that may also hold data and outputs."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from envbuild.project.package_files import Scripts, is_code

# A folder is data once this many files have been seen in it, and no code. Nothing more of it is read.
_PATIENCE = 3000
# What a folder of data takes from the patience for the one above it, which may hold code beside a few such.
_COST_OF_DATA = 150
# Among many folders, after this many in a row without code, only Python packages are looked into.
_MANY, _IN_A_ROW = 300, 50
# The most bytes in one file that is not code, and in all: inside the Python packages, and outside them.
_LIMITS = {True: (32 << 20, 96 << 20), False: (1 << 20, 16 << 20)}
_LEAST_BYTES = 4096

# What trackers write, among which are copies of the code.
_OUTPUTS = re.compile(r"\.[^/]*|(.*/)?(wandb|mlruns|lightning_logs|node_modules|\.ipynb_checkpoints)")
_WEIGHTS = re.compile(r"\.(ckpt|pth|pt|safetensors|pdparams|pdopt|gguf|h5|log|out)$|tfevents", re.IGNORECASE)
_DATA = re.compile(
    r"\.(jpe?g|png|gif|bmp|tiff?|webp|mp[34]|avi|mov|mkv|wav|flac|ogg|np[yz]|pkl|bin|onnx|ply|parquet|arrow|jsonl"
    r"|csv|zip|tar|t?gz|pdf|ipynb)$",
    re.IGNORECASE,
)
# What a build in place has left, as `pip install -e` does.
_COMPILED = re.compile(r"\.(pyd|o|pyc)$|(^|/)(?!lib)[^/]*\.so$|\.(cpython-[\w-]+|abi3)\.so$")


@dataclass(frozen=True)
class _File:
    name: str
    in_package: bool


def files_to_build_from(folder: Path, is_left_out: Callable[[str, bool], bool]) -> list[str]:
    """Return the paths of all the code in a folder, and of as many of its other files as are not data.

    `is_left_out` is given a path in the folder, and whether that is itself a folder.
    """
    scripts, kept, others = Scripts.of(folder), [], []
    inputs, named = scripts.build_inputs, set(re.findall(r"[\w.-]+", scripts.text))
    for file in _look(folder, "", False, is_left_out)[0]:
        name = file.name
        if _COMPILED.search(name):
            continue
        if is_code(name) or inputs.search(name):
            kept.append(name)
            continue
        is_named = name.rpartition("/")[2] in named
        if is_named or file.in_package or not (_WEIGHTS.search(name) or _DATA.search(name)):
            with suppress(OSError):
                size = (folder / name).stat().st_size
                if is_named or size < 1 << 20 or not _WEIGHTS.search(name):
                    others.append((not is_named, name.count("/"), size, name, is_named or file.in_package))
    room = {kind: total for kind, (_, total) in _LIMITS.items()}
    for *_, size, name, kind in sorted(others):
        if size <= min(_LIMITS[kind][0], room[kind]):
            room[kind] -= max(size, _LEAST_BYTES)
            kept.append(name)
    return kept


def _look(
    root: Path, above: str, in_package: bool, is_left_out: Callable[[str, bool], bool]
) -> tuple[list[_File], bool, int]:
    """Return a folder's files unless it is data, whether it has code, and how much patience it has taken."""
    names, folders, has_code = [], [], not above
    # A job may be removing it, or it may be another user's.
    with suppress(OSError), os.scandir(root / above) as entries:
        for entry in entries:
            if entry.is_dir():
                folders.append(entry.name)
            elif entry.is_file():
                names.append(entry.name)
                has_code = has_code or is_code(entry.name)
            if not has_code and len(names) + len(folders) > _PATIENCE:
                if not (root / above / "__init__.py").exists():
                    return [], False, _COST_OF_DATA
                has_code = True
    in_package = in_package or (bool(above) and "__init__.py" in names)
    if len(names) > _PATIENCE:
        # Data with a script or two beside it.
        names = [name for name in names if is_code(name) or not above]
    files = [_File(above + name, in_package) for name in names if not is_left_out(above + name, False)]
    taken, without_code = len(names) + len(folders), 0
    for name in sorted(folders):
        is_unlikely = (len(folders) > _MANY and without_code > _IN_A_ROW) or _OUTPUTS.fullmatch(above + name)
        if is_unlikely and not os.path.exists(f"{root}/{above}{name}/__init__.py"):  # noqa: PTH110
            continue
        if is_left_out(above + name, True):
            continue
        inside, found_code, cost = _look(root, f"{above}{name}/", in_package, is_left_out)
        files += inside
        has_code, taken, without_code = has_code or found_code, taken + cost, 0 if found_code else without_code + 1
        if not has_code and taken > _PATIENCE:
            return [], False, _COST_OF_DATA
    return files, has_code, taken
