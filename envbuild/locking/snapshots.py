"""Packs a git or local package into one archive, from which it is locked and installed.

So git runs here, with the user's own credentials, and no build writes into the user's folder.
"""

from __future__ import annotations

import gzip
import hashlib
import io
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from envbuild import home
from envbuild.errors import InputError, OutsideError
from envbuild.installers.failures import offline_failure
from envbuild.project.lock import Wheel
from envbuild.project.origins import ARCHIVES, Origin, parse_origin
from envbuild.shipped.process import last_lines

MAX_BYTES = 256 << 20

# Where a package says what it requires. A change to any other file needs no new lock.
_METADATA = ("pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt")
_LEFT_OUT = (
    ".git",
    "__pycache__",
    "*.egg-info",
    "envbuild.yaml",
    "envbuild.lock",
    "*.envbuild.zip",
    ".*_cache",
    ".nox",
    ".tox",
)
# Files that mark a folder as an environment or as rendered.
_NOT_SOURCE = ("pyvenv.cfg", "conda-meta", ".envbuild-files")


@dataclass(frozen=True)
class Snapshot:
    """A git or local package, packed into one archive."""

    origin: Origin
    archive: Path
    # Of a file, of all the files of a commit, or of the files in which a folder names its requirements.
    sha256: str
    commit: str | None = None


def _digest(files: Iterable[tuple[str, bytes]]) -> str:
    total = hashlib.sha256()
    for name, content in files:
        total.update(os.fsencode(name) + b"\0" + hashlib.sha256(content).digest())
    return total.hexdigest()


def local_digest(origin: Origin, root: Path) -> str:
    """Return the sha256 of a local archive, or of the files in which a local package names its requirements."""
    path = root / origin.place
    if path.is_file() and path.name.endswith(ARCHIVES):
        return hashlib.sha256(path.read_bytes()).hexdigest()
    if not any((path / name).is_file() for name in _METADATA[:2]):
        cause = "has no pyproject.toml or setup.py" if path.exists() else "does not exist"
        raise InputError("bad-package", f"The package {origin.place} {cause}.", f"Its path starts from {root}.")
    files = sorted(file for pattern in _METADATA for file in path.glob(pattern))
    return _digest((file.name, file.read_bytes().replace(b"\r\n", b"\n")) for file in files)


def take(
    origin: Origin,
    root: Path,
    commit: str | None = None,
    offline: bool = False,
    variables: Mapping[str, str] | None = None,
) -> Snapshot:
    """Pack a git or local package. git checks out `commit`, if that is given, and gets `variables`."""
    if origin.is_git:
        return _of_git(origin, commit, offline, variables)
    path, sha256 = (root / origin.place).resolve(), local_digest(origin, root)
    if path.is_file():
        return Snapshot(origin, path, sha256)
    files = _files(path, origin)
    extra = _version_note(path)
    content = _digest([*((name, file.read_bytes()) for name, file in files.items()), *extra.items()])
    folder = _folder(str(path))
    if not (folder / content[:16]).exists():
        shutil.rmtree(folder, ignore_errors=True)
    return Snapshot(origin, _pack(folder / content[:16], files, extra), sha256)


def unpacked_archive(wheel: Wheel, root: Path) -> Path | None:
    """Return a package's archive from `envbuild pack`, unless it is a local package that is here itself."""
    origin, path = parse_origin(wheel.origin or ""), home.packed_file(wheel.sha256, wheel.file)
    return path if origin and path.is_file() and (origin.is_git or not (root / origin.place).exists()) else None


def archives_of(
    wheels: Iterable[Wheel], root: Path, offline: bool = False, variables: Mapping[str, str] | None = None
) -> dict[str, Path]:
    """Return the archives of the locked git and local packages by file name, checked against the lock."""
    found = {}
    for wheel in wheels:
        if wheel.origin and (path := unpacked_archive(wheel, root)):
            found[wheel.file] = path
        elif wheel.origin and (origin := parse_origin(wheel.origin)):
            snapshot = take(origin, root, wheel.commit, offline, variables)
            if snapshot.sha256 != wheel.sha256:
                message = f"The files of {wheel.origin} do not have the sha256 in envbuild.lock."
                raise OutsideError("hash-mismatch", message, "If they were meant to change: `envbuild lock --upgrade`.")
            found[wheel.file] = snapshot.archive
    return found


def _folder(key: str) -> Path:
    return home.cache_folder() / "sources" / hashlib.sha256(os.fsencode(key)).hexdigest()[:16]


def _git(folder: Path, *arguments: str, variables: Mapping[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    settings = ("-c", "core.autocrlf=false", "-c", "core.eol=lf")
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    return subprocess.run(
        ["git", *settings, *arguments],
        cwd=folder,
        env=env | dict(variables or {}) | {"GIT_TERMINAL_PROMPT": "0"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
    )


def _of_git(origin: Origin, commit: str | None, offline: bool, variables: Mapping[str, str] | None) -> Snapshot:
    def kept(commit: str) -> Path:
        return _folder(f"{origin.place}@{commit}#{origin.subdirectory}")

    if commit and (done := next(kept(commit).glob("*/source.tar.gz"), None)):
        return Snapshot(origin, done, done.parent.name, commit)
    if offline:
        raise offline_failure(f"The cache lacks {origin.address}.")
    with tempfile.TemporaryDirectory(prefix="envbuild-", ignore_cleanup_errors=True) as name:
        commit = _check_out(origin, commit or origin.ref, Path(name), variables)
        package = Path(name, origin.subdirectory or "")
        if not any((package / file).is_file() for file in _METADATA[:2]):
            fix = "If it is in a folder of the repository, add #subdirectory=FOLDER."
            raise InputError("bad-package", f"{origin.address} has no pyproject.toml or setup.py.", fix)
        files = _limited(package, _git(package, "ls-files", "-z", "--recurse-submodules").stdout.split("\0"), origin)
        sha256 = _digest((name, file.read_bytes()) for name, file in files.items())
        return Snapshot(origin, _pack(kept(commit) / sha256, files, _version_note(package)), sha256, commit)


def _check_out(origin: Origin, ref: str | None, folder: Path, variables: Mapping[str, str] | None) -> str:
    if not shutil.which("git"):
        raise OutsideError("git-missing", f"{origin.address} needs git, which is not installed.", "Install git.")

    def run(*arguments: str) -> str:
        done = _git(folder, *arguments, variables=variables)
        if done.returncode:
            fix = "Check the address, and that `git clone` of it works here without asking for a password."
            raise OutsideError("git", f"git cannot fetch {origin.address}:\n{last_lines(done.stderr, 5)}", fix)
        return done.stdout.strip()

    run("clone", "--quiet", "--no-checkout", "--filter=blob:none", "--", origin.place.removeprefix("git+"), ".")
    for name in (f"origin/{ref}", ref, "FETCH_HEAD") if ref else ("HEAD",):
        if (
            ref
            and name == "FETCH_HEAD"
            and _git(folder, "fetch", "--quiet", "origin", ref, variables=variables).returncode
        ):
            break
        if commit := _git(folder, "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}").stdout.strip():
            run("checkout", "--quiet", "--detach", commit)
            run("submodule", "--quiet", "update", "--init", "--recursive")
            return commit
    raise InputError("bad-package", f"{origin.place} has no branch, tag or commit '{ref or 'HEAD'}'.")


def _version_note(folder: Path) -> dict[str, bytes]:
    """Without .git, setuptools-scm and hatch-vcs read the version from this file."""
    texts = [path.read_bytes() for name in _METADATA[:3] if (path := folder / name).is_file()]
    if not shutil.which("git") or not any(re.search(rb"[_-]scm|hatch-vcs", text) for text in texts):
        return {}
    commit = _git(folder, "rev-parse", "HEAD").stdout.strip()
    described = _git(folder, "describe", "--tags", "--long", "--match", "*[0-9]*").stdout.strip()
    return {".git_archival.txt": f"node: {commit}\ndescribe-name: {described or f'0.0-1-g{commit[:7]}'}\n".encode()}


def _files(folder: Path, origin: Origin) -> dict[str, Path]:
    names = list(_walk(folder, ""))
    if shutil.which("git") and _git(folder, "check-ignore", "--quiet", ".").returncode == 1:
        ignored = _git(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        skipped = set(ignored.stdout.split("\0"))
        folders = tuple(name for name in skipped if name.endswith("/"))
        names = [name for name in names if name not in skipped and not name.startswith(folders)]
    return _limited(folder, names, origin)


def _walk(folder: Path, above: str) -> Iterator[str]:
    for path in folder.iterdir():
        if any(fnmatch(path.name, pattern) for pattern in _LEFT_OUT):
            continue
        if not path.is_dir():
            yield above + path.name
        elif not above and path.name in ("build", "dist"):
            # What an earlier build has left there would end up in the wheel.
            continue
        elif not (path.is_symlink() or any((path / mark).exists() for mark in _NOT_SOURCE)):
            yield from _walk(path, f"{above}{path.name}/")


def _limited(folder: Path, names: Iterable[str], origin: Origin) -> dict[str, Path]:
    files = {name: folder / name for name in sorted(names) if (folder / name).is_file()}
    sizes: dict[str, int] = {}
    for name, file in files.items():
        top = name.partition("/")[0]
        sizes[top] = sizes.get(top, 0) + file.stat().st_size
    if sum(sizes.values()) > MAX_BYTES:
        largest = max(sizes, key=lambda name: sizes[name])
        raise InputError(
            "bad-package",
            f"The package {origin.address} holds more than {MAX_BYTES >> 20} MiB, most of it in {largest}.",
            "Move data out of it, have git ignore it, or build a wheel and name that file.",
        )
    return files


def _pack(folder: Path, files: Mapping[str, Path], extra: Mapping[str, bytes]) -> Path:
    """Write the files into a tar archive, which has the same bytes for the same files."""
    archive = folder / "source.tar.gz"
    if archive.exists():
        return archive
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f"{os.getpid()}.tmp"
    with (
        draft.open("wb") as raw,
        gzip.GzipFile("", "wb", 1, raw, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w|") as tar,
    ):
        for name in sorted({*files, *extra}):
            content = extra[name] if name in extra else files[name].read_bytes()
            member = tarfile.TarInfo(f"source/{name}")
            # A wheel cannot hold a date before 1980.
            member.size, member.mtime = len(content), 315619200
            member.mode = 0o755 if name in files and files[name].stat().st_mode & 0o100 else 0o644
            tar.addfile(member, io.BytesIO(content))
    return draft.replace(archive)
