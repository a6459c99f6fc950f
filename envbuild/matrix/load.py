"""Reads and validates a folder of matrices."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild import document, resources
from envbuild.document import Fields, Node, boolean
from envbuild.errors import one_of
from envbuild.matrix import rows
from envbuild.matrix.types import (
    SEVERITIES,
    Architecture,
    Card,
    CudnnRange,
    KnownIssue,
    Matrix,
    Supply,
    Toolkit,
)
from envbuild.versions import Capability, Driver

_SHARED_FILES = ("gpus", "cuda", "cudnn", "python", "known-issues")


@cache
def load_matrix(folder: Path = resources.MATRICES) -> Matrix:
    """Any file in the folder other than the shared ones describes a framework."""
    files = {
        path.stem: document.parse(path.read_text("utf-8"), str(path), trusted=True)
        for path in sorted(folder.glob("*.yaml"))
    }
    gpus = files["gpus"].fields(("cite", "architectures", "cards"))
    cuda = files["cuda"].fields(("cite", "toolkits", "floors", "libraries", "supplies"))
    cudnn = files["cudnn"].fields(("ranges", "supplies"))
    python = files["python"].fields(("preferred", "wheel_names"))
    toolkits = {t.version: t for t in sorted(map(_toolkit, cuda.items("toolkits")), key=lambda t: t.version)}
    frameworks = {
        name: rows.framework(name, node, toolkits) for name, node in files.items() if name not in _SHARED_FILES
    }
    return Matrix(
        architectures={a.capability: a for a in map(_architecture, gpus.items("architectures"))},
        cards=tuple(
            Card(name.text(), capability.parse(Capability.parse))
            for capability, names in gpus.pairs("cards")
            for name in names.items()
        ),
        toolkits=toolkits,
        floors={major.parse(int): _drivers(row.fields()) for major, row in cuda.pairs("floors")},
        cuda_supplies=tuple(map(_supply, cuda.items("supplies"))),
        cuda_libraries=cuda.each("libraries", str),
        cudnn_ranges=tuple(map(_cudnn_range, cudnn.items("ranges"))),
        cudnn_supplies=tuple(map(_supply, cudnn.items("supplies"))),
        frameworks=frameworks,
        issues=tuple(
            _issue(name.parse(lambda text: one_of(text, frameworks, "framework")), node)
            for name, nodes in files["known-issues"].pairs()
            for node in nodes.items()
        ),
        preferred_python=python["preferred"].parse(Version),
        wheel_names={conda.text(): wheel.text() for conda, wheel in python.pairs("wheel_names")},
    )


def _architecture(node: Node) -> Architecture:
    row = node.fields(
        ("capability", "name", "first_cuda", "last_cuda", "last_driver", "integrated", "shares_code_from")
    )
    return Architecture(
        capability=row["capability"].parse(Capability.parse),
        name=row["name"].text(),
        first_cuda=row["first_cuda"].parse(Version),
        last_cuda=row.optional("last_cuda", Version),
        last_driver=row.optional("last_driver", int),
        integrated=bool(row.optional("integrated", boolean)),
        shares_code_from=row.optional("shares_code_from", Version),
    )


def _drivers(row: Fields) -> dict[str, Driver]:
    return {system: row[system].parse(Driver.parse) for system in ("linux", "windows") if system in row}


def _toolkit(node: Node) -> Toolkit:
    row = node.fields(("cuda", "branch", "linux", "windows", "ptx_isa"))
    return Toolkit(
        version=row["cuda"].parse(Version),
        branch=row["branch"].parse(int),
        drivers=_drivers(row),
        ptx_isa=row["ptx_isa"].parse(Version),
    )


def _supply(node: Node) -> Supply:
    row = node.fields(("cudnn", "cuda", "platforms", "conda", "wheels", *rows.PROVENANCE))
    rows.provenance(row)
    return Supply(
        cuda=row.each("cuda", Version),
        platforms=row.each("platforms", rows.platform),
        conda=row.each("conda", str),
        wheels=row.each("wheels", str),
        cudnn=row.optional("cudnn", Version),
    )


def _cudnn_range(node: Node) -> CudnnRange:
    row = node.fields(("versions", "cuda", "oldest", "newest", *rows.PROVENANCE))
    return CudnnRange(
        row["versions"].parse(SpecifierSet),
        row["cuda"].parse(SpecifierSet),
        row["oldest"].parse(Capability.parse),
        row["newest"].parse(Capability.parse),
        *rows.provenance(row),
    )


def _issue(framework: str, node: Node) -> KnownIssue:
    row = node.fields(("when", "code", "severity", "message", "packages", *rows.PROVENANCE))
    return KnownIssue(
        framework=framework,
        when=rows.condition(row["when"]),
        code=row.optional("code", str) or "known-issue",
        severity=row["severity"].parse(lambda text: one_of(text, SEVERITIES, "severity")),
        message=row["message"].text(),
        packages=row.each("packages", str),
        cite=rows.provenance(row)[1],
    )
