"""Frees a new wheel from the folders that it was built in, so that it loads in any environment like this one."""

import base64
import csv
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path
from typing import Dict, List

from .job import EXPECTS_GPU_CODE, NOTE, Job
from .paddle_stub import add_paddle_stubs
from .requirements import mend_metadata

# Every environment or system has these, and a process must have only one of each.
_SHARED = ("libstdc++.", "libgcc_s.", "libgomp.", "libz.")


def finish(wheel: Path, job: Job, variables: Dict[str, str], modules: List[str]) -> Path:
    """Return a copy of the wheel that says what it was built for, and whose libraries have only relative paths.

    `modules` are those that the build has begun to compile. A setup.py may go on after one of them has failed.
    """
    tree = job.folder / "unpacked"
    with zipfile.ZipFile(str(wheel)) as archive:
        for member in archive.infolist():
            path = Path(archive.extract(member, str(tree)))
            path.chmod(0o755 if member.external_attr >> 16 & 0o100 or path.is_dir() else 0o644)
    made = {path.name.partition(".")[0] for path in tree.rglob("*") if {".so", ".pyd"}.intersection(path.suffixes)}
    left_out = [name for name in modules if made.isdisjoint(_spellings(name))]
    add_paddle_stubs(tree, variables)
    libraries = list(filter(_is_elf, sorted(tree.rglob("*")))) if (job.toolchain / "bin/patchelf").exists() else []
    while libraries:
        libraries += _relocate(libraries.pop(), tree, job)
    info = next(tree.glob("*.dist-info"))
    mend_metadata(info / "METADATA")
    note = {"frameworks": job.frameworks, "expects_gpu_code": job.variables.get(EXPECTS_GPU_CODE) == "1"}
    note["left_out"] = ", ".join(left_out)
    (info / NOTE).write_bytes(json.dumps(note, sort_keys=True).encode())
    _pack(tree, info / "RECORD", job.folder / wheel.name)
    return job.folder / wheel.name


def _spellings(module: str) -> List[str]:
    """Return the names that a module's file may have, less their suffixes. Paddle renames its libraries."""
    last = re.split("[./]", module)[-1]
    return [last, "lib" + last, last + "_pd_", "lib" + last + "_pd_"]


def _is_elf(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(4) == b"\x7fELF"


def _relocate(library: Path, tree: Path, job: Job) -> List[Path]:
    """Rewrite a library's search path. Return what it needs that only the toolchain has, now copied into the wheel."""

    def patchelf(*arguments: str, check: bool = False) -> str:
        command = [str(job.toolchain / "bin/patchelf"), *arguments, str(library)]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, check=check)
        return os.fsdecode(done.stdout).strip()

    needed = patchelf("--print-needed").split()
    if not needed:
        return []
    prefix, site = Path(sys.prefix).resolve(), Path(sysconfig.get_paths()["purelib"]).resolve()
    own = [*sorted(site.glob("nvidia/*/lib")), *(site / name / "lib" for name in job.frameworks), prefix / "lib"]
    spare = [job.folder / "cuda/lib64", job.toolchain / "lib"]
    bundle = tree / "{}.libs".format(job.name.replace("-", "_"))
    folders, copied = [], []
    for name in needed:
        found = next((folder for folder in own + spare if (folder / name).exists()), None)
        if found in own:
            folders.append(str(found))
        elif found and not name.startswith(_SHARED):
            folders.append(str(site / bundle.name))
            if not (bundle / name).exists():
                bundle.mkdir(exist_ok=True)
                copied.append(Path(shutil.copy(str(found / name), str(bundle))))
    parts = library.relative_to(tree).parts[:-1]
    here = site.joinpath(*parts)
    if parts and parts[0].endswith(".data"):
        here = {"scripts": prefix / "bin", "data": prefix}.get(parts[1], site).joinpath(*parts[2:])
    entries: List[str] = []
    for entry in filter(None, [*folders, *patchelf("--print-rpath").split(":")]):
        above = Path(os.path.realpath(entry), "x").parents if entry.startswith("/") else ()
        if prefix in above:
            entry = "$ORIGIN/" + os.path.relpath(os.path.realpath(entry), str(here))
        if entry not in entries and (prefix in above or job.root.resolve() not in above):
            entries.append(entry)
    # An empty entry would mean the working directory.
    patchelf("--force-rpath", "--set-rpath", ":".join(entries) or "$ORIGIN", check=True)
    return copied


def _pack(tree: Path, record: Path, wheel: Path) -> None:
    files = [path for path in sorted(tree.rglob("*")) if path.is_file() and path != record]
    with record.open("w", newline="", encoding="utf-8") as stream:
        rows = csv.writer(stream, lineterminator="\n")
        for path in files:
            digest = base64.urlsafe_b64encode(hashlib.sha256(path.read_bytes()).digest()).decode().rstrip("=")
            rows.writerow([path.relative_to(tree).as_posix(), "sha256=" + digest, path.stat().st_size])
        rows.writerow([record.relative_to(tree).as_posix(), "", ""])
    with zipfile.ZipFile(str(wheel), "w") as archive:
        for path in [*files, record]:
            member = zipfile.ZipInfo(path.relative_to(tree).as_posix())
            member.external_attr = path.stat().st_mode << 16
            archive.writestr(member, path.read_bytes(), zipfile.ZIP_DEFLATED)
