"""What the judge's rules for a framework are applied to: a matrix row, or a build that has been seen."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, fields

from packaging.version import Version

from envbuild.matrix.types import SOURCES, Build, Evidence, Framework, GpuCode, Runtime, Source


@dataclass(frozen=True)
class ObservedBuild:
    """A framework's build as its files, a log or a command line show it, whether or not a row describes it."""

    framework: str
    version: Version
    platform: str
    cuda: Version | None = None
    cudnn: Version | None = None
    code: GpuCode = field(default_factory=GpuCode)
    source: Source = "pypi"
    runtime: Runtime = "bundled"
    glibc: Version | None = None
    avx: bool = False
    # Empty where no row says which there are.
    pythons: tuple[Version, ...] = ()
    evidence: Evidence = "measured"
    cite: str = ""

    @classmethod
    def predicted_by(cls, row: Build) -> ObservedBuild:
        """Return what a row predicts, to be corrected with what was seen."""
        return cls(**{each.name: getattr(row, each.name) for each in fields(cls)})


Subject = Build | ObservedBuild


def matching_row(
    framework: Framework,
    release: Version,
    platform: str,
    *,
    for_gpu: bool,
    cuda: Version | None = None,
    packages: Collection[str] = (),
    signs: Sequence[Callable[[Build], bool]] = (),
) -> Build | None:
    """Return the row of a build that someone has, or None if there is none.

    `packages` are the distributions that are installed, and each of `signs` tells whether a row agrees with something
    else that was seen. Where nothing says which CUDA it is for, it is taken to be PyPI's build.
    """
    rows = [b for b in framework.builds if (b.version, b.platform, bool(b.cuda)) == (release, platform, for_gpu)]
    if cuda and for_gpu:
        rows = [row for row in rows if row.cuda == cuda]
    for sign in signs:
        rows = list(filter(sign, rows)) or rows
    if for_gpu and not cuda and not (signs and len({row.cuda for row in rows}) == 1):
        rows = [row for row in rows if row.source == "pypi"]
    return min(rows, key=lambda row: (row.package not in packages, SOURCES.index(row.source)), default=None)
