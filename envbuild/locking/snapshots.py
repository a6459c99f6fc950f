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
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timezone
from fnmatch import translate
from pathlib import Path

from envbuild import home
from envbuild.errors import InputError, OutsideError
from envbuild.installers.failures import offline_failure
from envbuild.locking.working_folder import files_to_build_from
from envbuild.project.lock import Wheel
from envbuild.project.origins import ARCHIVES, Origin, parse_origin
from envbuild.project.package_files import SCRIPTS, Scripts, is_package
from envbuild.shipped.process import last_lines

MAX_BYTES = 256 << 20

# Where a package says what it requires. A change to any other file needs no new lock.
_METADATA = (*SCRIPTS, "requirements*.txt")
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
_IS_LEFT_OUT = re.compile("|".join(map(translate, _LEFT_OUT))).match
# What an earlier build has left in these would end up in the wheel.
_BUILD_OUTPUT = ("build", "dist")
# Files that mark a folder as an environment or as rendered.
_NOT_SOURCE = ("pyvenv.cfg", "conda-meta", ".envbuild-files")
# For how many seconds an editable package's earlier archive is kept, since a command may still be working with it.
_KEPT_FOR = 3600


@dataclass(frozen=True)
class Snapshot:
    """A git or local package, packed into one archive."""

    origin: Origin
    archive: Path
    # Of a file, of all the files of a commit, or of the files in which a folder names its requirements.
    sha256: str
    commit: str | None = None
    # The commit's, if it has just been fetched.
    day: date | None = None


def _digest(files: Iterable[tuple[str, bytes]]) -> str:
    total = hashlib.sha256()
    for name, content in files:
        total.update(os.fsencode(name) + b"\0" + hashlib.sha256(content).digest())
    return total.hexdigest()


def local_digest(origin: Origin, root: Path) -> str:
    """Return the sha256 of a local archive, or of the files in which a local package names its requirements."""
    return local_digests(origin, root)[0]


def local_digests(origin: Origin, root: Path) -> list[str]:
    """Return each sha256 that a current lock may have for a local package, of which a new lock gets the first."""
    path = root / origin.place
    if path.is_file() and path.name.endswith(ARCHIVES):
        return [hashlib.sha256(path.read_bytes()).hexdigest()]
    if not is_package(path):
        cause = "has no pyproject.toml or setup.py" if path.exists() else "does not exist"
        raise InputError("bad-package", f"The package {origin.place} {cause}.", f"Its path starts from {root}.")

    def of(patterns: Iterable[str]) -> str:
        files = sorted({file for pattern in patterns for file in path.glob(pattern) if file.is_file()})
        return _digest((file.relative_to(path).as_posix(), file.read_bytes().replace(b"\r\n", b"\n")) for file in files)

    # An earlier envbuild looked at the top of the folder only.
    return [of([*_METADATA, *Scripts.of(path).requirement_files]), *([] if origin.editable else [of(_METADATA)])]


def take(
    origin: Origin,
    root: Path,
    commit: str | None = None,
    offline: bool = False,
    variables: Mapping[str, str] | None = None,
    until: date | None = None,
) -> Snapshot:
    """Pack a git or local package.

    git gets `variables`. It checks out `commit` if that is given, and otherwise a branch as it was on the day `until`.
    """
    if origin.is_git:
        return _of_git(origin, commit, offline, variables, until)
    path, sha256 = (root / origin.place).resolve(), local_digest(origin, root)
    if path.is_file():
        return Snapshot(origin, path, sha256)
    if origin.editable:
        return Snapshot(origin, _pack_editable(path, origin), sha256)
    files = _limited(path, _walk(path, "", _what_is_left_out(path)), origin)
    extra = _version_note(path)
    content = _digest([*((name, file.read_bytes()) for name, file in files.items()), *extra.items()])
    folder = _folder(str(path))
    if not (folder / content[:16]).exists():
        shutil.rmtree(folder, ignore_errors=True)
    return Snapshot(origin, _pack(folder / content[:16], files, extra), sha256)


def _pack_editable(path: Path, origin: Origin) -> Path:
    """Pack a folder without its data. Each file is read once, because jobs may be writing there."""
    files = _limited(path, files_to_build_from(path, _what_is_left_out(path)), origin)
    contents = {}
    for name, file in files.items():
        with suppress(FileNotFoundError, PermissionError):
            contents[name] = file.read_bytes()
    contents |= _version_note(path)
    folder = _folder(f"-e {path}")
    files = {name: file for name, file in files.items() if name in contents}
    archive = _pack(folder / _digest(contents.items())[:16], files, contents)
    os.utime(archive.parent)
    for earlier in folder.iterdir():
        with suppress(OSError):
            if earlier.stat().st_mtime < time.time() - _KEPT_FOR:
                shutil.rmtree(earlier)
    return archive


def folder_of(wheel: Wheel, root: Path) -> Path | None:
    """Return the folder of a local package, or None if it is from anywhere else or its folder is not here."""
    origin = parse_origin(wheel.origin or "")
    return (root / origin.place).resolve() if origin and not origin.is_git and is_package(root / origin.place) else None


def unpacked_archive(wheel: Wheel, root: Path) -> Path | None:
    """Return a package's archive from `envbuild pack`, unless it is a local package that is here itself."""
    origin, path = parse_origin(wheel.origin or ""), home.packed_file(wheel.sha256, wheel.file)
    if not (origin and path.is_file()):
        return None
    return path if origin.is_git or not ((root / origin.place).is_file() or folder_of(wheel, root)) else None


def archives_of(
    wheels: Iterable[Wheel], root: Path, offline: bool = False, variables: Mapping[str, str] | None = None
) -> dict[str, Path]:
    """Return the archives of the locked git and local packages by file name, checked against the lock."""
    found = {}
    for wheel in wheels:
        if wheel.origin and (path := unpacked_archive(wheel, root)):
            found[wheel.file] = path
        elif wheel.origin and (origin := parse_origin(wheel.origin)):
            snapshot = take(replace(origin, editable=wheel.editable), root, wheel.commit, offline, variables)
            if snapshot.sha256 != wheel.sha256 and (origin.is_git or wheel.sha256 not in local_digests(origin, root)):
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


def _of_git(
    origin: Origin, commit: str | None, offline: bool, variables: Mapping[str, str] | None, until: date | None
) -> Snapshot:
    def kept(commit: str) -> Path:
        return _folder(f"{origin.place}@{commit}#{origin.subdirectory}")

    if commit and (done := next(kept(commit).glob("*/source.tar.gz"), None)):
        return Snapshot(origin, done, done.parent.name, commit)
    if offline:
        raise offline_failure(f"The cache lacks {origin.address}.")
    with tempfile.TemporaryDirectory(prefix="envbuild-", ignore_cleanup_errors=True) as name:
        commit = _check_out(origin, commit or origin.ref, Path(name), variables, until)
        seconds = int(_git(Path(name), "log", "-1", "--no-show-signature", "--format=%ct").stdout)
        day = datetime.fromtimestamp(seconds, timezone.utc).date()
        package = Path(name, origin.subdirectory or "")
        if not is_package(package):
            fix = "If it is in a folder of the repository, add #subdirectory=FOLDER."
            raise InputError("bad-package", f"{origin.address} has no pyproject.toml or setup.py.", fix)
        files = _limited(package, _git(package, "ls-files", "-z", "--recurse-submodules").stdout.split("\0"), origin)
        sha256 = _digest((name, file.read_bytes()) for name, file in files.items())
        return Snapshot(origin, _pack(kept(commit) / sha256, files, _version_note(package)), sha256, commit, day)


def _check_out(
    origin: Origin, ref: str | None, folder: Path, variables: Mapping[str, str] | None, until: date | None
) -> str:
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
            if until and name in ("HEAD", f"origin/{ref}"):
                commit = _as_on(until, commit, origin, folder) or commit
            run("checkout", "--quiet", "--detach", commit)
            run("submodule", "--quiet", "update", "--init", "--recursive")
            return commit
    raise InputError("bad-package", f"{origin.place} has no branch, tag or commit '{ref or 'HEAD'}'.")


def _as_on(day: date, tip: str, origin: Origin, folder: Path) -> str | None:
    """Return the commit that a branch was at when a day ended, or None if it did not hold the package yet."""
    commit = _git(folder, "rev-list", "-1", "--first-parent", f"--before={day}T23:59:59Z", tip).stdout.strip()
    scripts = (f"{origin.subdirectory or '.'}/{name}" for name in ("setup.py", "pyproject.toml"))
    return commit if commit and _git(folder, "ls-tree", "--name-only", commit, "--", *scripts).stdout else None


def _version_note(folder: Path) -> dict[str, bytes]:
    """Without .git, setuptools-scm and hatch-vcs read the version from this file."""
    texts = [path.read_bytes() for name in SCRIPTS if (path := folder / name).is_file()]
    if not shutil.which("git") or not any(re.search(rb"[_-]scm|hatch-vcs", text) for text in texts):
        return {}
    commit = _git(folder, "rev-parse", "HEAD").stdout.strip()
    described = _git(folder, "describe", "--tags", "--long", "--match", "*[0-9]*").stdout.strip()
    return {".git_archival.txt": f"node: {commit}\ndescribe-name: {described or f'0.0-1-g{commit[:7]}'}\n".encode()}


def files_in(folder: Path) -> Iterator[str]:
    """Yield the paths of a folder's files, less caches, environments, envbuild's own files and what git ignores."""
    return _walk(folder, "", _what_is_left_out(folder, build_output=()))


def _what_is_left_out(folder: Path, build_output: Collection[str] = _BUILD_OUTPUT) -> Callable[[str, bool], bool]:
    """Return a function that tells whether a path in the folder, which may be a folder itself, is no source."""
    ignored: set[str] = set()
    if shutil.which("git") and _git(folder, "check-ignore", "--quiet", ".").returncode == 1:
        listing = _git(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        ignored = {name.rstrip("/") for name in listing.stdout.split("\0")}

    # As where CI keeps its caches in the checkout.
    own = (each.resolve() for each in (home.cache_folder(), home.data_folder() / "projects"))
    ignored |= {each.relative_to(folder).as_posix() for each in own if each.is_relative_to(folder)}

    def is_left_out(name: str, is_folder: bool) -> bool:
        if name in ignored or _IS_LEFT_OUT(name.rpartition("/")[2]):
            return True
        return is_folder and (
            name in build_output
            or (folder / name).is_symlink()
            or any(os.path.exists(folder / name / mark) for mark in _NOT_SOURCE)  # noqa: PTH110
        )

    return is_left_out


def _walk(folder: Path, above: str, is_left_out: Callable[[str, bool], bool]) -> Iterator[str]:
    for path in folder.iterdir():
        name, is_folder = above + path.name, path.is_dir()
        if not is_left_out(name, is_folder):
            yield from _walk(path, f"{name}/", is_left_out) if is_folder else [name]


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
            "Move data out of it, have git ignore it, or build a wheel and name that file."
            + ("" if origin.is_git or origin.editable else f" As `-e {origin.place}`, its data is not read."),
        )
    return files


def _is_program(file: Path) -> bool:
    with suppress(FileNotFoundError):
        return bool(file.stat().st_mode & 0o100)
    return False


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
            member.mode = 0o755 if name in files and _is_program(files[name]) else 0o644
            tar.addfile(member, io.BytesIO(content))
    return draft.replace(archive)
