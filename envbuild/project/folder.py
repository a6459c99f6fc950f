"""A project's two files, with the changes that a command has made to them and not yet saved."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from envbuild import document
from envbuild.errors import InputError
from envbuild.files import read_text, read_with_encoding, write_atomically
from envbuild.matrix.types import Matrix
from envbuild.progress import Progress
from envbuild.project.edit import edited, merged, new_text
from envbuild.project.origins import parse_origin
from envbuild.project.spec import Spec, read_spec
from envbuild.redaction import without_credentials

if TYPE_CHECKING:
    from envbuild.project.lock import Lock

SPEC_FILE = "envbuild.yaml"
LOCK_FILE = "envbuild.lock"


def find_root(start: Path) -> Path:
    """Return the nearest folder upwards that holds envbuild.yaml, or else `start`."""
    return next((folder for folder in (start, *start.parents) if (folder / SPEC_FILE).exists()), start)


def files_digest(root: Path) -> str:
    """Return one sha256 of a project's envbuild.yaml and envbuild.lock."""
    import hashlib

    paths = [root / SPEC_FILE, root / LOCK_FILE]
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths if path.is_file())).hexdigest()


def placed(package: str, root: Path, cwd: Path) -> str:
    """Return a package that was typed in `cwd`, with its path, if it has one, starting from the project's folder."""
    origin = parse_origin(package)
    try:
        return str(origin.seen_from(root, cwd)) if origin else package
    except ValueError as error:
        raise InputError("bad-usage", f"--with: {error}.") from error


@dataclass(frozen=True)
class Project:
    """A project's folder and spec, with envbuild.yaml's text as it is saved and as it will be."""

    root: Path
    spec: Spec
    saved_text: str | None
    text: str
    encoding: str
    saved_spec: Spec = field(default_factory=Spec)

    @classmethod
    def open(cls, cwd: Path, flags: Spec, matrix: Matrix) -> Project:
        """Read the project that `cwd` is in, and apply the flags to it without saving.

        Naming a framework means this very folder, so that a project further up is not changed by mistake.
        """
        root = cwd if flags.frameworks else find_root(cwd)
        path = root / SPEC_FILE
        saved, encoding = read_with_encoding(path) if path.exists() else (None, "utf-8")
        old = Spec() if saved is None else read_spec(document.parse(saved, str(path)), matrix)
        spec = merged(old, replace(flags, packages=tuple(placed(text, root, cwd) for text in flags.packages)))
        if not spec.frameworks:
            where = f"{path} names no framework" if saved is not None else f"There is no {SPEC_FILE} here"
            known = ", ".join(matrix.frameworks)
            raise InputError(
                "no-framework", f"{where}, and none was given.", f"Name one of {known}: `envbuild up paddle`."
            )
        text = new_text(spec) if saved is None else edited(saved, old, spec, matrix, str(path))
        return cls(root, spec, saved, text, encoding, old)

    def saying(self, spec: Spec, matrix: Matrix) -> Project:
        """Return the project with another spec, and with its text changed to match. Nothing is saved."""
        text = edited(self.text, self.spec, spec, matrix, str(self.root / SPEC_FILE))
        return replace(self, spec=spec, text=text)

    def read_lock(self) -> Lock | None:
        """Return the lock that is on disk, or None if there is none."""
        from envbuild.project.lockfile import parse_lock

        path = self.root / LOCK_FILE
        return parse_lock(read_text(path), str(path)) if path.exists() else None

    def save(self, lock: Lock, progress: Progress) -> None:
        """Write envbuild.yaml and envbuild.lock, each only if it has changed, and tell the user."""
        from envbuild.project.lockfile import dump_lock

        path = self.root / SPEC_FILE
        on_disk = read_with_encoding(path)[0] if path.exists() else None
        is_edited, old = self.text not in (self.saved_text, on_disk), self.read_lock()
        if is_edited:
            if on_disk != self.saved_text:
                raise InputError("file-changed", f"{path} was changed while envbuild ran.", "Run the command again.")
            write_atomically(path, self.text, self.encoding)
        try:
            if lock != old:
                write_atomically(self.root / LOCK_FILE, dump_lock(lock))
        except BaseException:
            # The two files change together or not at all.
            if is_edited and on_disk is not None:
                write_atomically(path, on_disk, self.encoding)
            raise
        if is_edited:
            progress.note(self._change())
        if lock != old:
            progress.note(f"Wrote {LOCK_FILE}")
            if new := sorted(lock.addresses - (old.addresses if old else set())):
                progress.note(f"It names {', '.join(new)}. If a part of that is secret, do not commit it.")
            if any(without_credentials(index) != index for index in self.spec.indexes):
                progress.note(
                    f"Warning: an index in {SPEC_FILE} has credentials, which would be committed with it. "
                    "Move them to .netrc, or the whole address to PIP_EXTRA_INDEX_URL."
                )

    @property
    def is_amended(self) -> bool:
        """Whether the command has changed an envbuild.yaml that was there before it."""
        return self.saved_text not in (None, self.text)

    def mention_unsaved(self, progress: Progress) -> None:
        """After a failure, show what the command would have changed in envbuild.yaml."""
        path = self.root / SPEC_FILE
        if self.is_amended and path.exists() and read_text(path) != self.text:
            progress.note("\n".join([f"Not saved in {SPEC_FILE}, because the command has failed:", *self._lines()]))

    def _change(self) -> str:
        if self.saved_text is None:
            return f"Wrote {SPEC_FILE}"
        return "\n".join([f"Updated {self.root / SPEC_FILE}:", *self._lines()])

    def _lines(self) -> list[str]:
        import difflib

        lines = difflib.unified_diff((self.saved_text or "").splitlines(), self.text.splitlines(), n=0, lineterm="")
        return [f"  {line[0]} {line[1:]}" for line in list(lines)[2:] if not line.startswith("@@")]
