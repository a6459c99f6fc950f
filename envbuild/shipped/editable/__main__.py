"""python -m envbuild_editable: links the installed packages of editable.json, in the folder that holds that file."""

import argparse
import csv
import json
import os
import posixpath
import re
import shutil
import sys
import sysconfig
import tarfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, Dict, List, Optional

from . import COPIES
from .layout import Files, Layout, lay_out

# In the source of a module that loads a library by its path.
_LOADS = r"load_library|LoadLibrary|CDLL|dlopen|ExtensionFileLoader|EXTENSION_SUFFIXES|\.(so|pyd|dll)[\"']"


def fingerprints(folder: Path, names: List[str]) -> Files:
    """Return the size and CRC-32 of these files of a folder."""
    contents = ((name, (folder / name).read_bytes()) for name in names if (folder / name).is_file())
    return {name: (len(content), zlib.crc32(content)) for name, content in contents}


def unpack(archive: str, target: Path) -> List[str]:
    """Unpack the files below an archive's top folder, and return their paths."""
    names = []
    with tarfile.open(archive) as tar:
        for member in tar:
            name = posixpath.normpath(member.name).partition("/")[2]
            stream = tar.extractfile(member) if member.isfile() else None
            if stream and target.resolve() in (target.resolve() / name).resolve().parents:
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                (target / name).write_bytes(stream.read())
                (target / name).chmod(0o755 if member.mode & 0o100 else 0o644)
                names.append(name)
    return names


def write(path: Path, text: str) -> None:
    """Write a new file, since the old one may be a hard link into the installer's cache."""
    with suppress(FileNotFoundError):
        path.unlink()
    path.write_bytes(text.encode())


def signs_of(layout: Layout) -> str:
    """Return a pattern for the source of a module that may look for one of the built files beside itself."""
    names = {posixpath.basename(name) for name in layout.built if not name.endswith((".py", ".pyi", ".pth"))}
    libraries = {name for name in names if re.search(r"\.(so|pyd|dll)\b", name)}
    signs = [r"[\"'/]" + re.escape(name) + r"[\"']" for name in sorted(names - libraries)]
    return "|".join(signs + [_LOADS] * bool(libraries))


def drop_copies(site: Path, layout: Layout, folder: str) -> None:
    """Remove the files that the folder has. Links stay for those that a module may seek beside the built files."""
    signs = signs_of(layout)
    # What setuptools writes for `namespace_packages` fails at each start of Python if its folder is missing.
    needed = set(layout.places if any(name.endswith("-nspkg.pth") for name in layout.built) else ())
    holders = tuple(name.replace(".", "/") + "/" for name in layout.holders)
    for name, place in layout.live.items():
        path = site / name
        if name.endswith((".py", ".pyi")):
            content = path.read_bytes()
            # Its `__file__` is to lead here, also after links are resolved.
            seeks = bool(signs) and b"__file__" in content and bool(re.search(signs.encode(), content))
            needed |= {posixpath.dirname(name)} if seeks else set()
            is_linked = name.startswith(holders) and not seeks and path.name != "__init__.py"
        else:
            is_linked = bool(holders or signs)
        if is_linked:
            target = os.path.join(folder, place)
            draft = path.with_name(path.name + ".link")
            try:
                draft.symlink_to(target if os.path.isabs(target) else "../" * name.count("/") + target)
                draft.replace(path)
            except OSError:
                # Windows may allow no links. A copy of data serves then, and one of a module might be imported.
                is_linked = path.suffix != ".py"
        if not is_linked:
            path.unlink()
        for compiled in path.parent.glob("__pycache__/{}.*.pyc".format(path.stem)):
            compiled.unlink()
        with suppress(OSError):
            (path.parent / "__pycache__").rmdir()
    for name in sorted(layout.places.keys() - needed, reverse=True):
        with suppress(OSError):
            (site / name).rmdir()


def modules_on_path(layout: Layout, source: Files) -> List[str]:
    """Return the Python files in the folders under a root, for a wheel that has none. A script there is not one."""
    start = layout.roots[0] + "/" * bool(layout.roots[0])
    return [name[len(start) :] for name in source if re.fullmatch(re.escape(start) + r"(\w+/)+\w+\.py", name)]


def link(prefix: Path, name: str, folder: Optional[str], copy: Optional[str], built_from: Optional[str]) -> None:
    """Make one installed package import from its folder, or from a copy of that wherever the folder is not."""
    site = prefix / Path(sysconfig.get_paths()["purelib"]).relative_to(sys.prefix)
    info = next(
        each for each in site.glob("*.dist-info") if re.sub(r"[-_.]+", "-", each.name.rsplit("-", 2)[0]).lower() == name
    )
    folders, source = [os.path.abspath(folder)] if folder else [], {}
    if copy:
        shutil.rmtree(str(prefix / COPIES / name), ignore_errors=True)
        source = fingerprints(prefix / COPIES / name, unpack(copy, prefix / COPIES / name))
        folders.append(os.path.relpath(str(prefix / COPIES / name), str(site)))
    if built_from:
        source = {path: (size, crc) for path, (size, crc) in json.loads(Path(built_from).read_bytes()).items()}
    rows = [row for row in csv.reader((info / "RECORD").read_text("utf-8").splitlines()) if row]
    own = [row[0] for row in rows if not re.match(r"\.\./|[^/]+\.dist-info/|(.*/)?__pycache__/", row[0])]
    layout = lay_out(fingerprints(site, own), source)
    marks = sorted({"setup.py", "pyproject.toml"}.intersection(source))[:1]
    marks += [place for entry, place in sorted(layout.places.items()) if "/" not in entry][:1]
    # A relative path is for this machine, and an image's is for when it runs.
    if copy and folder and not posixpath.isabs(folder):
        if all(Path(folder, mark).exists() for mark in marks):
            shutil.rmtree(str(prefix / COPIES / name))
            folders, copy = folders[:1], None
        else:
            print("{} is installed as a copy, since {} does not hold it.".format(name, folders.pop(0)))
    drop_copies(site, layout, folders[-1])

    python = [each for each in own if re.search(r"\.(py|so|pyd)$", each)]
    found = [] if python else modules_on_path(layout, source)
    tops = sorted({re.split("[./]", each)[0] for each in python})
    note = info / "envbuild-build.json"
    left_out = json.loads(note.read_bytes())["left_out"] if note.exists() else ""
    settings: Dict[str, Any] = {
        "folders": folders,
        "marks": marks,
        "roots": layout.roots,
        "tops": tops,
        # Namespace packages, of which other distributions may have parts.
        "shared": [top for top in tops if top + "/__init__.py" not in own and top not in layout.modules],
        "places": {entry.replace("/", "."): place for entry, place in layout.places.items()},
        "displaced": sorted(layout.displaced),
        "modules": layout.modules,
        "left_out": [each for each in left_out.split(", ") if each],
        "holders": layout.holders,
        "signs": signs_of(layout),
        "gone": "{} is installed editable, and its folder {} is gone".format(name, folders[0]),
    }
    stem = "_envbuild_editable_" + name.replace("-", "_")
    finder = Path(__file__).with_name("finder.py").read_text("utf-8")
    write(site / (stem + ".py"), "{}\n\nstart({!a})\n".format(finder, settings))
    # For editors, which run no finder. Python reads the file in the locale's encoding.
    roots = [] if copy else [os.path.normpath(os.path.join(folders[0], root)) for root in layout.roots]
    lines = [root for root in roots if re.fullmatch(r"[ -~]*[!-~]", root)]
    write(site / (stem + ".pth"), "\n".join([*lines, "import " + stem, ""]))

    # The folder's modules stay listed, without hashes, since tools learn from this list what a package imports as.
    rows = [[row[0], "", ""] if row[0] in layout.live else row for row in rows]
    rows += [[each, "", ""] for each in (*found, stem + ".py", stem + ".pth")]
    (info / "RECORD").unlink()
    with (info / "RECORD").open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, lineterminator="\n").writerows(rows)


def main() -> None:
    """Do what the command line says."""
    parser = argparse.ArgumentParser(prog="python -m envbuild_editable", description=__doc__)
    parser.add_argument("--layer", help="the prefix that has the packages; by default this Python's own")
    prefix = Path(parser.parse_args().layer or sys.prefix)
    for package in json.loads(Path("editable.json").read_bytes()):
        link(prefix, **package)


if __name__ == "__main__":
    main()
