"""The packages inside a repository: submodules, and folders with CUDA sources of their own."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from sys import stdlib_module_names

from envbuild.files import read_text
from envbuild.importing.code import Code
from envbuild.importing.imports import Import
from envbuild.importing.pasted import plain_lines
from envbuild.importing.requirements import CHECK_OUT, Place, add_package
from envbuild.importing.types import Found, Line

_BUILD_FILES = ("setup.py", "pyproject.toml")
# How PyTorch and Paddle compile an extension at run time.
_LOADS = re.compile(r"cpp_extension(\.load(_inline)?\(| import .*\bload(_inline)?\b)")


def read_folders(code: Code, place: Place, found: Found) -> None:
    """Add the packages inside the repository to `found`, and note whether its code compiles CUDA as it runs."""
    packages: dict[Path, Line] = {}
    for folder, line in _submodules(code.folder).items():
        if not folder.is_dir() or not any(folder.iterdir()):
            found.drop(line, f"the submodule is not checked out; if it is needed, run `{CHECK_OUT}` and start again")
        elif _build_file(folder):
            packages[folder] = line
        else:
            found.drop(line, "the submodule is not a Python package")
    sources = [path for path in code.files if path.suffix == ".cu"]
    for source in sources:
        above = (each for each in source.parents if each != code.folder and each.is_relative_to(code.folder))
        if file := next(filter(None, map(_build_file, above)), None):
            packages.setdefault(file.parent, Line(str(file), 1, f"{file.parent.name} has CUDA sources"))
    for folder, line in packages.items():
        # One inside another is that one's own business.
        if not packages.keys() & set(folder.parents):
            path = f"./{folder.relative_to(code.folder).as_posix()}"
            unused = _why_unused(folder, code)
            with found.marking(spare=unused and f"{unused}; if you need it, `envbuild add {path}`"):
                add_package(line, path, place, found)
    if any(not code.is_aside(path) and not packages.keys() & set(path.parents) for path in sources):
        _note_compiling(code, found)


def _submodules(folder: Path) -> dict[Path, Line]:
    path = folder / ".gitmodules"
    lines = plain_lines(read_text(path), str(path)) if path.is_file() else []
    matches = ((line, re.fullmatch(r"\s*path\s*=\s*\"?(.*?)\"?", line.text, re.IGNORECASE)) for line in lines)
    return {
        folder / match[1]: Line(line.file, line.number, match[1])
        for line, match in matches
        if match and (folder / match[1]).resolve().is_relative_to(folder.resolve())
    }


def _build_file(folder: Path) -> Path | None:
    files = (folder / name for name in _BUILD_FILES if (folder / name).is_file())
    return next((file for file in files if re.search(r"setup\(|\[build-system\]", read_text(file))), None)


def _why_unused(folder: Path, code: Code) -> str:
    """Return why the main code can do without a package, or nothing if it may need it."""
    if code.is_aside(folder):
        return "it is among the tests, examples or the like"
    texts = (read_text(folder / name) for name in _BUILD_FILES if (folder / name).is_file())
    declared = re.findall(r"""(?:\bname\s*=|Extension\()\s*["']([\w-]+)""", "\n".join(texts))
    inside = [path.parent.name for pattern in ("*", "src/*") for path in folder.glob(f"{pattern}/__init__.py")]
    # Files beside a package are its scripts, and are not installed.
    inside = inside or [path.stem for path in folder.glob("*.py") if path.stem not in ("setup", "__init__")]
    names = {name.lower().replace("-", "_") for name in (folder.name, *declared, *inside)}
    outside = [each for each in code.imports if not Path(each.line.file).is_relative_to(folder)]
    main = [each for each in outside if not code.is_aside(each.line.file) and each.top not in stdlib_module_names]

    def is_use(each: Import) -> bool:
        """It is imported under a name that it installs, or as a part of the repository, as `models.ops.modules` is."""
        return each.top in names or folder.name in (*each.module.split("."), *each.names)

    if main and not any(each.is_certain and is_use(each) for each in main):
        return "the main code runs without it"
    return ""


def _note_compiling(code: Code, found: Found) -> None:
    """The toolchain is large and limits the choice of CUDA, so one optional operator does not call for it."""
    lines = list(_compiling_lines(code))
    found.compiles = next((each for each in lines if not code.programs or Path(each.file) in code.run_at_start), None)
    for line in () if found.compiles else lines:
        found.drop(line, "it compiles CUDA, but not as the programs start; if you use it, set `toolchain: true`")


def _compiling_lines(code: Code) -> Iterator[Line]:
    uses = (each for each in code.imports if "cpp_extension" in each.line.text and not code.is_aside(each.line.file))
    for file in dict.fromkeys(each.line.file for each in uses):
        lines = plain_lines(read_text(Path(file)), file)
        if line := next((line for line in lines if _LOADS.search(line.text)), None):
            yield Line(file, line.number, line.text.strip())
