"""`matrix list` and `matrix validate`: what the matrices hold, and whether it is sound."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from envbuild import home, resources
from envbuild.compat.request import parse_wanted
from envbuild.compat.support import SupportRow, generations, support
from envbuild.errors import EnvbuildError
from envbuild.host.describe import parse_arch, parse_os
from envbuild.matrix.load import load_matrix
from envbuild.matrix.read import read_matrix
from envbuild.matrix.types import EVIDENCE, Evidence
from envbuild.matrix.validate import problems
from envbuild.steps import arguments
from envbuild.versions import Capability


@dataclass(frozen=True)
class SupportTables:
    """How each framework's releases fare on each generation of GPU, for one system and processor."""

    os: str
    arch: str
    # Each generation's name, by its compute capability.
    columns: Mapping[Capability, str]
    frameworks: Mapping[str, Sequence[SupportRow]]

    def to_json(self) -> dict[str, Any]:
        """Return the object that `matrix list --json` prints."""
        tables = {name: {str(row.release): _cells_json(row) for row in rows} for name, rows in self.frameworks.items()}
        return {"os": self.os, "arch": self.arch, "frameworks": tables}


def _cells_json(row: SupportRow) -> dict[str, Any]:
    return {str(gpu): {"verdict": verdict, "cuda": list(map(str, cuda))} for gpu, (verdict, cuda) in row.cells.items()}


def support_tables(frameworks: Sequence[str] | None, system: str, arch: str, every_patch: bool) -> SupportTables:
    """Judge the releases of the named frameworks, or of all, on each generation of GPU. The arguments are as typed."""
    matrix = load_matrix()
    system, arch = arguments.checked("--os", system, parse_os), arguments.checked("--arch", arch, parse_arch)
    wanted = arguments.each("FRAMEWORK", frameworks or matrix.frameworks, lambda text: parse_wanted(text, matrix))
    tables = {each.name: support(matrix, each, system, arch, every_patch) for each in wanted}
    return SupportTables(system, arch, generations(matrix), tables)


@dataclass(frozen=True)
class Validation:
    """How many builds some valid matrices have at each level of evidence, best first."""

    builds: Mapping[Evidence, int]

    def to_json(self) -> dict[str, Any]:
        """Return the object that `matrix validate --json` prints."""
        return {"rows": dict(self.builds)}


def validate_matrices(folder: Path | None) -> Validation:
    """Raise unless the matrices in a folder, or those in use, are well formed and agree with each other."""
    matrix = read_matrix(folder) if folder else load_matrix()
    measured = [folder / "measured"] if folder else [resources.MATRICES / "measured", home.measured_folder()]
    if found := list(problems(matrix, measured)):
        raise EnvbuildError("bad-matrix", "\n".join(["The matrices disagree:", *found]))
    counts = Counter(build.evidence for framework in matrix.frameworks.values() for build in framework.builds)
    return Validation({level: counts[level] for level in EVIDENCE})
