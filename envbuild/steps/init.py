"""`init`: a new envbuild.yaml."""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from envbuild.errors import InputError
from envbuild.files import MAX_BYTES, decoded, read_text, write_atomically
from envbuild.importing.convert import convert
from envbuild.importing.read import read_packages
from envbuild.importing.types import Found, Remark
from envbuild.matrix.types import Matrix
from envbuild.project.edit import merged, new_text
from envbuild.project.folder import SPEC_FILE, placed
from envbuild.project.spec import Spec
from envbuild.redaction import redact


@dataclass(frozen=True)
class NewProject:
    """An envbuild.yaml that has been written, and what became of the file that it was made from."""

    path: Path
    spec: Spec
    warnings: list[str]
    # None where it was made from the arguments alone.
    found: Found | None

    @property
    def remarks(self) -> dict[str, list[Remark]]:
        """The lines of that file that were `dropped` and those that were `changed`, each in the file's order."""
        found = self.found or Found()
        return {
            kind: sorted(remarks, key=lambda remark: (remark.line.file, remark.line.number))
            for kind, remarks in (("dropped", found.dropped), ("changed", found.changed))
        }

    def to_json(self) -> dict[str, Any]:
        """Return the object that `init --json` prints."""
        return {
            "file": str(self.path),
            "format": self.found and self.found.format,
            "frameworks": list(map(str, self.spec.frameworks)),
            "python": self.spec.python and str(self.spec.python),
            "packages": list(self.spec.packages),
            "conda": list(self.spec.conda),
            "indexes": list(self.spec.indexes),
            "warnings": self.warnings,
            **{kind: list(map(_remark_json, remarks)) for kind, remarks in self.remarks.items()},
        }


def _remark_json(remark: Remark) -> dict[str, object]:
    line = remark.line
    return {"file": line.file, "line": line.number, "text": redact(line.text), "reason": redact(remark.reason)}


def read_package_list(file: str, root: Path) -> Found:
    """Read the packages in the file that --from names, where `-` is standard input."""
    if file == "-":
        return read_packages(decoded(sys.stdin.buffer.read(MAX_BYTES + 1), "stdin")[0], None, root)
    return read_packages(read_text(Path(file)), Path(file), root)


def start_project(root: Path, found: Found | None, flags: Spec, matrix: Matrix) -> NewProject:
    """Write a new envbuild.yaml from the packages that were found and the flags, which override them."""
    path = root / SPEC_FILE
    if path.exists() or path.is_symlink():
        raise InputError("would-overwrite", f"{path} exists already.", "Move it away, or change it with `envbuild up`.")
    flags = replace(flags, packages=tuple(placed(text, root, root) for text in flags.packages))
    spec = merged(convert(found, matrix) if found else Spec(), flags)
    if not spec.frameworks:
        cause = "No framework was given."
        if found:
            cause = f"The file, read as {found.format}, names {'no framework' if found.entries else 'no package'}."
        example = "envbuild init paddle" + (" --from FILE" if found else "")
        raise InputError("no-framework", cause, f"Name one of {', '.join(matrix.frameworks)}: `{example}`.")
    write_atomically(path, new_text(spec))
    unknown = [
        w for w in spec.frameworks if not any(b.version in w.specifier for b in matrix.frameworks[w.name].builds)
    ]
    warnings = [f"No known release matches {wanted}; `envbuild resolve` names the nearest." for wanted in unknown]
    addresses = [*spec.indexes, *(text for text in spec.packages if "://" in text)]
    warnings += [f"{SPEC_FILE} names {each}. If a part of it is secret, do not commit it." for each in addresses]
    return NewProject(path, spec, warnings, found)
