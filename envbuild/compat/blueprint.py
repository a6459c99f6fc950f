"""What a Dockerfile shows of its image, and which build of a framework each of its install lines gets."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from envbuild.compat.subjects import ObservedBuild, Subject
from envbuild.matrix.containers import ImageFamily
from envbuild.matrix.types import SOURCES, Build, Framework
from envbuild.redaction import redact
from envbuild.versions import cuda_of_variant, minor


@dataclass(frozen=True)
class BaseImage:
    """What an image's name says. What is None, it does not."""

    name: str
    family: ImageFamily | None = None
    # Of the framework in it.
    release: Version | None = None
    cuda: Version | None = None
    cudnn: Version | None = None
    python: Version | None = None
    # One of NVIDIA's monthly images, whose frameworks it compiles itself.
    is_monthly: bool = False
    glibc: Version | None = None


@dataclass(frozen=True)
class Wish:
    """A package that a Dockerfile installs, or that its base image holds."""

    name: str
    limits: SpecifierSet
    # The file and the line that ask for it.
    place: str
    extras: frozenset[str] = frozenset()
    # The indexes and pages of links that pip is given beside its default.
    indexes: tuple[str, ...] = ()
    # The wheel or the source that it is installed from, if one is named.
    address: str = ""
    origin: Literal["pip", "conda", "base"] = "pip"
    # The package that makes pip install it, where the Dockerfile does not name it there.
    brought_by: str = ""

    @property
    def version(self) -> Version | None:
        """The one version that it can be, if it is pinned."""
        with suppress(InvalidVersion):
            pins = [Version(e.version) for e in self.limits if e.operator in ("==", "===") and "*" not in e.version]
            return max(pins, default=None)
        return None

    @property
    def public_limits(self) -> SpecifierSet:
        """Its limits, without the suffixes that pick a variant."""
        return SpecifierSet(re.sub(r"\+[\w.]+|\.post\d{2,}", "", str(self.limits)))


@dataclass(frozen=True)
class Blueprint:
    """All that was read from a Dockerfile."""

    base: BaseImage
    # The processor that FROM names, if it does.
    arch: str | None
    variables: Mapping[str, str]
    python: Version | None
    wishes: Mapping[str, Wish]
    # The limits that constraints files set on packages which no line names.
    constraints: Mapping[str, SpecifierSet]
    # Whether it installs some of CUDA's libraries by other means than pip.
    adds_cuda: bool
    # A sentence, without its full stop, for each line that may change the framework in a way that cannot be told.
    doubts: tuple[str, ...]
    # The folders and repositories that it installs.
    sources: tuple[str, ...]
    files: tuple[Path, ...]


@dataclass(frozen=True)
class Expected:
    """The build that a wish is expected to get."""

    wish: Wish
    # None where not even its release can be told.
    build: Subject | None
    # Why that is not sure.
    doubt: str | None = None
    # True if it is only the likeliest of several releases, so that its faults may not be the image's.
    is_a_guess: bool = False


def expected_build(framework: Framework, wish: Wish, blueprint: Blueprint, platform: str) -> Expected:
    """Return the build of a framework that one of its packages comes as."""
    base, version = blueprint.base, wish.version
    if wish.origin == "base" and base.is_monthly:
        own = ObservedBuild(framework.name, base.release or Version("0"), platform, base.cuda) if base.cuda else None
        return Expected(wish, own, f"NVIDIA compiles the {framework.title} in {base.name} itself.")
    rows = _rows_of(framework, wish, platform)
    vendors = [each for each in wish.indexes if framework.name in each.lower()]
    suffix = re.search(r"\+.*|\.post\d{2,}", str(version or ""))
    folders = [match[1] for each in vendors if (match := re.search(r"/(cu\d{2,3}|cpu)(/[\w.-]+)?/*$", each))]
    folders = [] if any(re.search(r"/(nightly|test)/", each) for each in vendors) else folders
    variant = suffix[0] if suffix else f"+{max(folders)}" if folders else ""
    cuda = base.cuda if wish.origin == "base" else cuda_of_variant(variant)
    if cuda:
        rows = [row for row in rows if row.cuda == cuda]
    elif variant == "+cpu":
        rows = [row for row in rows if not row.cuda]
    elif variant:
        rows = [row for row in rows if row.variant == variant]
    elif not (vendors and wish.extras):
        rows = [row for row in rows if row.source == "pypi"]
    rows = [row for row in rows if wish.public_limits.contains(row.version)]
    if not version:
        rows = [row for row in rows if not blueprint.python or blueprint.python in row.pythons] or rows
    prefers = "vendor" if variant else "pypi"
    best = max(
        rows, key=lambda b: (b.version, b.source == prefers, -SOURCES.index(b.source), b.cuda or 0), default=None
    )

    asked = f"{wish.name}{wish.limits} at {wish.place}"
    if not best:
        release = version and Version(version.base_version)
        stranger = ObservedBuild(framework.name, release, platform, cuda) if release and cuda else None
        kind = f" for CUDA {cuda}" if cuda else " for the CPU" if variant == "+cpu" else ""
        return Expected(wish, stranger, f"The matrices have no build of {asked}{kind} on {platform}.")
    if wish.address and not (variant and version):
        return Expected(wish, best, f"{wish.name} at {wish.place} is from a file or a source, and not read.", True)
    if vendors and not variant and not wish.extras:
        return Expected(wish, best, f"Which build {asked} gets from {redact(vendors[0])} cannot be told.", True)
    if wish.origin == "conda":
        doubt = f"conda chooses the build of {asked}. It is judged as the wheel, {best}."
        return Expected(wish, best, doubt, not (variant and _is_settled(wish, rows, framework)))
    if not _is_settled(wish, rows, framework):
        doubt = f"{asked} is not pinned. It is judged as the newest that is known, {best}."
        return Expected(wish, best, doubt, True)
    return Expected(wish, best)


def _rows_of(framework: Framework, wish: Wish, platform: str) -> list[Build]:
    """The rows that a package's name, with its extras, can stand for."""
    rows = [row for row in framework.builds if row.platform == platform and row.source != "conda-forge"]
    if any(row.package == wish.name for row in framework.builds):
        return [row for row in rows if row.package == wish.name]
    if wish.name.endswith("-gpu"):
        return [row for row in rows if row.cuda]
    rows = [row for row in rows if any(each.partition("[")[0] == wish.name for each in row.install)]
    extra = re.search(r"cuda(\d*)", " ".join(wish.extras))
    if not extra:
        return [row for row in rows if not row.cuda]
    on_gpu = [row for row in rows if row.cuda]
    # A plain `cuda` is taken for the oldest that a release has.
    oldest = {
        row.version: row.cuda.major for row in sorted(on_gpu, key=lambda b: b.cuda or 0, reverse=True) if row.cuda
    }
    return [row for row in on_gpu if row.cuda and row.cuda.major == int(extra[1] or oldest[row.version])]


def _is_settled(wish: Wish, rows: Sequence[Build], framework: Framework) -> bool:
    """Limits such as ==2.5.* leave pip no choice that matters, once a later release has come out."""
    newest = max(row.version for row in framework.builds)
    is_closed = len({minor(row.version) for row in rows}) == 1 and not wish.public_limits.contains(newest)
    return bool(wish.version) or is_closed
