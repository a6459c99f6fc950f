"""`init`: a new envbuild.yaml."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from envbuild.errors import InputError
from envbuild.files import write_atomically
from envbuild.importing.convert import convert
from envbuild.importing.types import Found
from envbuild.matrix.types import Matrix
from envbuild.project.edit import merged, new_text
from envbuild.project.folder import SPEC_FILE, placed
from envbuild.project.spec import Spec


def start_project(root: Path, found: Found | None, flags: Spec, matrix: Matrix) -> tuple[Path, Spec, list[str]]:
    """Write a new envbuild.yaml, and return its path, its content and warnings about that."""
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
    return path, spec, warnings
