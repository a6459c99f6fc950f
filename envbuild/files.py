"""Reading text however it was saved, and writing it so that a crash leaves the old file whole."""

from __future__ import annotations

import glob
import hashlib
import math
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from envbuild.errors import InputError
from envbuild.longpaths import unlimited

MAX_BYTES = 8 * 1024 * 1024

# In order of preference. Chinese Windows editors write GBK, Western ones cp1252, and PowerShell UTF-16.
_ENCODINGS = ["utf_8", "gb18030", "cp1252", "utf_16", "utf_32", "utf_16_le", "utf_16_be"]
# No write takes this many seconds.
_DRAFT_LIFE = 3600


@lru_cache(maxsize=4)
def encoding_of(data: bytes) -> str | None:
    """Return the codec that reads these bytes and writes them back, or None if they are not text."""
    from charset_normalizer import CharsetMatch, from_bytes

    def rank(match: CharsetMatch) -> tuple[bool, bool, int]:
        # The library's own order suits prose: it takes a few lines of valid UTF-8 for GBK or UTF-16.
        start = str(match)[:4096]
        # UTF-16 shows zeros where it is read byte by byte, and no ASCII where it is read in the wrong byte order.
        misread = 4 * start.count("\0") > len(start) or not start.encode("ascii", "ignore")
        return not match.bom, misread, _ENCODINGS.index(match.encoding)

    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    best = min(matches, key=rank, default=None)
    return None if best is None else "utf_8_sig" if best.bom and best.encoding == "utf_8" else best.encoding


def read_with_encoding(path: Path) -> tuple[str, str]:
    """Return the text of a user's file, and the encoding to write it back in."""
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError("unreadable-file", f"Cannot read {path}: {error.strerror}.") from error
    return decoded(data, path)


def decoded(data: bytes, path: object) -> tuple[str, str]:
    """Return the text in these bytes and its encoding. `path` names their source in errors."""
    if len(data) > MAX_BYTES:
        raise InputError("bad-file", f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB.")
    encoding = encoding_of(data)
    if encoding is None:
        raise InputError("bad-file", f"{path} is not UTF-8, UTF-16, GBK or cp1252 text.", "Save it as UTF-8.")
    return data.decode(encoding), encoding


def read_text(path: Path) -> str:
    """Return the text of a user's file, in whichever encoding it was saved."""
    return read_with_encoding(path)[0]


def read_stdin() -> str:
    """Return the text on standard input, which is read as a user's file is."""
    return decoded(sys.stdin.buffer.read(MAX_BYTES + 1), "stdin")[0]


def write_atomically(path: Path, content: str | bytes, encoding: str = "utf-8") -> None:
    """Replace a file's content in one step, and remove the drafts that killed writers of it have left."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_old_drafts(path)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except UnicodeEncodeError as error:
        cause = f"{path} is saved as {encoding}, which cannot hold {error.object[error.start : error.end]!r}."
        raise InputError("bad-file", cause, "Save it as UTF-8.") from error
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def _remove_old_drafts(path: Path) -> None:
    for draft in path.parent.glob(f".{glob.escape(path.name)}.[0-9]*.tmp"):
        with suppress(OSError, ValueError, OverflowError):
            writer = int(draft.name.split(".")[-2])
            if _has_ended(writer) or time.time() - draft.stat().st_mtime > _DRAFT_LIFE:
                draft.unlink()


def _has_ended(pid: int) -> bool:
    # On Windows there is no signal that only asks.
    if os.name != "nt":
        try:
            os.kill(pid, 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
    return False


def sha256_of(path: Path) -> str:
    """Return the sha256 of a file, in hexadecimal."""
    digest = hashlib.sha256()
    with open(unlimited(path), "rb") as stream:  # noqa: PTH123
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def walk(folder: Path | str, above: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """Yield everything in a folder by its relative path, sorted, each folder before its content, following no link."""
    with os.scandir(unlimited(folder)) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        # On Windows the entry's own `stat` has no inode and no count of links.
        yield above + entry.name, os.lstat(entry.path)
        if entry.is_dir(follow_symlinks=False):
            yield from walk(entry.path, f"{above}{entry.name}/")


def remove_folder(folder: Path) -> None:
    """Delete a folder if it exists, with whatever is read-only in it. If a file has to stay, the others still go.

    Its subfolders go side by side, deepest first: on a network or a cloud's disk, deleting is mostly waiting.
    """
    from concurrent.futures import ThreadPoolExecutor

    failures: list[OSError] = []

    def again(function: Callable[[str], object], path: str, _: object) -> None:
        try:
            Path(path).parent.chmod(stat.S_IRWXU)
            if os.name == "nt":
                Path(path).chmod(stat.S_IRWXU)
            function(path)
        except OSError as error:
            failures.append(error)

    if not folder.exists():
        return
    levels = [[unlimited(folder)]]
    while below := [path for above in levels[-1] for path in _folders_in(above)]:
        levels.append(below)
    with ThreadPoolExecutor(16) as pool:
        for level in reversed(levels):
            list(pool.map(partial(shutil.rmtree, onerror=again), level))
    if failures and os.path.lexists(folder):
        raise failures[0]


def _folders_in(folder: str) -> list[str]:
    """Return a folder's subfolders. Nothing counts as in a link or a Windows junction, nor does either as a folder."""

    def is_plain(seen: os.stat_result) -> bool:
        return stat.S_ISDIR(seen.st_mode) and not getattr(seen, "st_reparse_tag", 0)

    with suppress(OSError), os.scandir(folder) as entries:
        if is_plain(os.lstat(folder)):
            return [each.path for each in entries if each.is_dir() and is_plain(each.stat(follow_symlinks=False))]
    return []
