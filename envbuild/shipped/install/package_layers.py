"""Splits the files of a prefix into the layers of an image: one for each large package, and one for the rest.

    python package_layers.py FOLDER FINAL_PREFIX STEP COUNT [OWN_PACKAGE...]

That compiles the bytecode of what is installed in FOLDER, and links it into /layers/1 to /layers/COUNT, /layers/small
and /layers/own, each laid out as in the image. A package's layer is then the same in every image that has it.
It needs only the standard library of Python 3.6, and bytecode.py beside it.
"""

import csv
import json
import os
import posixpath
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path
from typing import Callable, Collection, Dict, Iterable, List, NamedTuple, Set

# A package with this many bytes is worth a layer.
LARGE = 16 << 20
# Of every file. Before 1980, Python's zipfile would refuse them.
DATE = 315619200
# The image's user, who owns the prefix and so can install into it.
OWNER = 1000
BYTECODE_VARIABLES = {"SOURCE_DATE_EPOCH": str(DATE), "PYTHONHASHSEED": "0", "LC_ALL": "C.UTF-8"}

# Nobody imports these, and they are a third of some packages.
_NOT_COMPILED = re.compile(r"/(tests?|idlelib|lib2to3)/")


class Split(NamedTuple):
    """The paths in each layer, without the folders above them."""

    # By the package's name. NVIDIA's come first: they change least, and Docker keeps only what is below a change.
    large: Dict[str, List[str]]
    small: List[str]
    # The project's own packages.
    own: List[str]


def files_by_package(root: Path, names: Set[str]) -> Dict[str, Set[str]]:
    """Return those of these paths that each package lists, for the packages whose records are among them."""
    packages = {}
    for name in names:
        if re.fullmatch(r"conda-meta/[^/]+\.json", name):
            record = json.loads((root / name).read_bytes())
            packages[record["name"]] = names & {name, *record["files"]}
    from_conda = {name for files in packages.values() for name in files}
    for name in sorted(names - from_conda):
        match = re.fullmatch(r"(lib/python[^/]+/site-packages)/([^/]+)-[^/-]+\.dist-info/RECORD", name)
        if match:
            rows = csv.reader((root / name).read_text("utf-8", "surrogateescape").splitlines())
            listed = {posixpath.normpath(match[1] + "/" + row[0]) for row in rows if row}
            packages[re.sub(r"[-_.]+", "-", match[2]).lower()] = names & listed
    return packages


def split(root: Path, names: Iterable[str], count: int, own: Collection[str] = ()) -> Split:
    """Split paths of a prefix into at most `count` layers of large packages, and the rest.

    A file that several packages list is in the layer of each. One that none lists goes with `own`, if there is any.
    """
    every = set(names)
    every -= folders_above(every)
    packages = files_by_package(root, every)
    others = {name: files for name, files in packages.items() if name not in own}
    sizes = {name: sum((root / file).lstat().st_size for file in files) for name, files in others.items()}
    largest = sorted((name for name in sizes if sizes[name] >= LARGE), key=lambda name: (-sizes[name], name))[:count]
    large = {name: sorted(others.pop(name)) for name in sorted(largest, key=lambda n: (not n.startswith("nvidia"), n))}
    small = {file for files in others.values() for file in files}
    rest = every.difference(small, *large.values())
    return Split(large, sorted(small), sorted(rest)) if own else Split(large, sorted(small | rest), [])


def folders_above(names: Iterable[str]) -> Set[str]:
    """Return every folder that holds one of these relative paths."""
    found: Set[str] = set()
    for name in names:
        folder = posixpath.dirname(name)
        while folder and folder not in found:
            found.add(folder)
            folder = posixpath.dirname(folder)
    return found


def modules_among(names: Iterable[str]) -> List[str]:
    """Return the paths whose bytecode is worth having."""
    return [n for n in names if n.startswith("lib/python") and n.endswith(".py") and not _NOT_COMPILED.search(n)]


def with_bytecode(root: Path, names: List[str], tag: str, compile_files: Callable[[List[str]], None]) -> List[str]:
    """Have the modules among these paths compiled, and return the paths with those of their bytecode.

    `tag` is such as cpython-312. Each layer is compiled apart, as what is compiled together shows in the output.
    """
    sources = modules_among(names)
    if sources:
        compile_files(sources)
    compiled = (re.sub(r"([^/]*)\.py$", r"__pycache__/\1." + tag + ".pyc", name) for name in sources)
    return sorted({*names, *(name for name in compiled if (root / name).exists())})


def lay_out(root: Path, names: List[str], layer: Path, final: str) -> None:
    """Link these paths into a layer's folder, with the owner, the modes and the date that they have in any image."""
    prefix = layer / final.lstrip("/")
    prefix.mkdir(parents=True)
    every = sorted(folders_above(names).union(names))
    for name in every:
        mode = (root / name).lstat().st_mode
        if stat.S_ISDIR(mode):
            (prefix / name).mkdir()
        else:
            os.link(root / name, prefix / name, follow_symlinks=False)
        if not stat.S_ISLNK(mode):
            (prefix / name).chmod(0o755 if mode & 0o111 else 0o644)
    for path in (prefix, *(prefix / name for name in every)):
        os.lchown(path, OWNER, OWNER)
        os.utime(path, (DATE, DATE), follow_symlinks=False)
    for path in (prefix.parent, layer):
        os.utime(path, (DATE, DATE))


def mark_unused(layer: Path, name: str) -> None:
    """Put one empty file in a layer's folder: Docker's classic builder fails after a COPY that changes nothing."""
    mark = layer / "opt/.unused-layers" / name
    mark.parent.mkdir(parents=True)
    mark.touch()
    for path in (mark, mark.parent, layer / "opt", layer):
        os.utime(path, (DATE, DATE))


def main(folder: str, final: str, step: str, count: str, *own: str) -> None:
    """Do what the command line says."""
    root, listing = Path(folder), Path("/tmp/modules.json")

    def compile_files(sources: List[str]) -> None:
        listing.write_text(json.dumps(sources))
        program = str(Path(__file__).with_name("bytecode.py"))
        command = [sys.executable, "-B", "-S", program, final, str(DATE), str(listing), folder]
        subprocess.run(command, env=BYTECODE_VARIABLES, check=True)

    names = [
        os.path.relpath(Path(above, name), root) for above, folders, files in os.walk(root) for name in folders + files
    ]
    # uv leaves its lock behind.
    parts = split(root, set(names) - {".lock"}, int(count), own)
    # Those of the stage that this one is built on.
    shutil.rmtree("/layers", ignore_errors=True)
    layers: Dict[str, List[str]] = {str(number): [] for number in range(1, int(count) + 1)}
    layers.update(zip(list(layers), parts.large.values()), small=parts.small, own=parts.own)
    for name, files in layers.items():
        if files:
            compiled = with_bytecode(root, files, str(sys.implementation.cache_tag), compile_files)
            lay_out(root, compiled, Path("/layers", name), final)
        else:
            mark_unused(Path("/layers", name), step + "-" + name)


if __name__ == "__main__":
    main(*sys.argv[1:])
