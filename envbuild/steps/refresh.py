"""`matrix refresh`: measures the published builds that the matrices lack."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from envbuild import home, resources
from envbuild.compat.request import parse_wanted
from envbuild.errors import EnvbuildError
from envbuild.matrix import cells
from envbuild.matrix.extensions import Prebuilt
from envbuild.matrix.load import load_matrix
from envbuild.matrix.measured import Measurement
from envbuild.matrix.read import read_matrix
from envbuild.matrix.validate import problems
from envbuild.network.settings import load_network
from envbuild.progress import Progress
from envbuild.project.values import web_address
from envbuild.redaction import redact
from envbuild.refresh import run
from envbuild.steps import arguments


@dataclass(frozen=True)
class Refreshed:
    """The rows that a refresh has written into a folder, and the errors for what it could not read."""

    folder: Path
    # Each as (before, after).
    rows: Sequence[tuple[Measurement | None, Measurement]]
    failures: Sequence[EnvbuildError]
    # The same for extensions' wheels.
    wheels: Sequence[tuple[Prebuilt | None, Prebuilt]] = ()

    @property
    def summaries(self) -> list[tuple[str | None, str]]:
        """Each row in one line, after the row that it replaces, if there was one."""
        builds = [(_summary(old) if old else None, _summary(new)) for old, new in self.rows]
        return builds + [(_wheel_summary(old) if old else None, _wheel_summary(new)) for old, new in self.wheels]

    def disagreements(self) -> list[str]:
        """Read the matrices again with the folder's rows, and return a line for each thing that does not fit."""
        return list(problems(read_matrix(resources.MATRICES, self.folder), [self.folder]))

    def to_json(self) -> dict[str, Any]:
        """Return the object that `matrix refresh --json` prints."""
        return {
            "folder": str(self.folder),
            "changes": [{"before": before, "after": after} for before, after in self.summaries],
            "failures": [redact(failure.message) for failure in self.failures],
        }


def _summary(row: Measurement) -> str:
    parts = [f"{row.package} {row.release}{row.variant} {row.platform} {row.source}:"]
    if row.for_gpu:
        parts += [f"CUDA {row.cuda},"] if row.cuda else []
        parts += [f"machine code {' '.join(map(str, row.machine_code)) or 'none'},"]
        parts += [f"PTX {' '.join(map(str, row.ptx)) or 'none'},"]
    pythons = f"Python {' '.join(map(str, row.python))}," if row.python else ""
    return " ".join(filter(None, [*parts, "" if row.for_gpu else "CPU,", pythons, f"sha256 {row.sha256[:12]}"]))


def _wheel_summary(row: Prebuilt) -> str:
    code = " ".join(map(str, row.machine_code))
    parts = {"requires": row.requires, "CUDA": row.cuda, "machine code": code, "sha256": row.sha256[:12]}
    return f"{row.file}: " + ", ".join(f"{title} {value}" for title, value in parts.items() if value)


def refresh_matrices(
    frameworks: Sequence[str] | None,
    progress: Progress,
    *,
    source: Sequence[str] | None,
    platform: Sequence[str] | None,
    page: Sequence[str] | None,
    last_patch: bool,
    again: bool,
    into: Path | None,
) -> Refreshed:
    """Measure what is new of the named frameworks, cuDNN or extensions, or of all. The keywords are the flags."""
    matrix, network = load_matrix(), load_network()
    pages = arguments.each("--page", page, web_address)
    sources = arguments.each("--source", source, cells.source) or (("vendor",) if pages else ("pypi",))
    platforms = arguments.each("--platform", platform, cells.platform)
    others = [run.CUDNN, *matrix.extensions]
    texts = frameworks or [*matrix.frameworks, *others]
    folder = into or home.measured_folder()
    rows, failures, wheels = [], [], []
    for wanted in arguments.each("FRAMEWORK", texts, lambda text: parse_wanted(text, matrix, also=others)):
        # Every patch of cuDNN is some 700 MB, and the last one speaks for its minor version.
        scope = run.Scope(wanted.specifier, sources, platforms, pages, last_patch or wanted.name == run.CUDNN, again)
        measure = run.refresh_extension if wanted.name in matrix.extensions else run.refresh
        changes = measure(matrix, wanted.name, scope, folder, network, progress)
        rows += changes.rows
        wheels += changes.wheels
        failures += changes.failures
    return Refreshed(folder, rows, failures, wheels)
