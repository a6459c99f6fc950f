"""What is known of containers: the brands of cards, and the images that Dockerfiles start from."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from packaging.version import Version

from envbuild import document, resources
from envbuild.document import Fields, boolean
from envbuild.errors import one_of
from envbuild.matrix import cells


@dataclass(frozen=True)
class CardKind:
    """Cards that NVIDIA's container toolkit treats alike."""

    # For their names in gpus.yaml.
    pattern: re.Pattern[str]
    # The driver reports one of these for such a card.
    brands: tuple[str, ...]
    # Whether a driver library in the image can stand in for an older one on the host.
    forward_compatible: bool


@dataclass(frozen=True)
class ImageFamily:
    """Images whose names and tags follow one pattern."""

    # Its named groups are among `release`, `cuda`, `cudnn`, `python` and `month`.
    pattern: re.Pattern[str]
    # The framework's wheel that they hold, if any.
    package: str | None
    # Which of CUDA's libraries the system has: none, the runtime alone, the toolkit's, or those and cuDNN.
    libraries: str
    # Their cuDNN, where the tag has no number for it.
    cudnn: Version | None
    # Whether they are built on nvidia/cuda, and so have its NVIDIA_REQUIRE_CUDA.
    on_nvidia_cuda: bool
    musl: bool
    cite: str


@dataclass(frozen=True)
class Containers:
    """The files in matrices/containers."""

    kinds: tuple[CardKind, ...]
    families: tuple[ImageFamily, ...]
    # By CUDA version, nvidia/cuda's NVIDIA_REQUIRE_CUDA.
    requirements: Mapping[Version, str]
    # By NVIDIA's monthly release, such as 24.01: its CUDA, and the release that its PyTorch leads up to.
    months: Mapping[str, tuple[Version, Version]]
    # By a pattern for a part of an image's name, the glibc of the system that it names.
    glibcs: Mapping[str, Version]


@cache
def load_containers() -> Containers:
    """Return the facts about containers that come with envbuild."""

    def rows(file: str, key: str, *keys: str) -> list[Fields]:
        path = resources.MATRICES / "containers" / file
        top = document.parse(path.read_text("utf-8"), str(path), trusted=True).fields()
        found = list(cells.variants(top.items(key), (*keys, *cells.PROVENANCE)))
        for row in found:
            cells.provenance(row)
        return found

    kinds = rows("cards.yaml", "kinds", "names", "brands", "forward_compatible")
    families = rows("bases.yaml", "families", "name", "package", "libraries", "cudnn", "on_nvidia_cuda", "musl")
    requirements = rows("bases.yaml", "requirements", "cuda", "branches", "brands")
    months = rows("bases.yaml", "months", "month", "cuda", "torch")
    return Containers(
        tuple(
            CardKind(re.compile(row["names"].text()), row.each("brands", str), row["forward_compatible"].parse(boolean))
            for row in kinds
        ),
        tuple(map(_family, families)),
        {row["cuda"].parse(Version): _requirement(row) for row in requirements},
        {row["month"].text(): (row["cuda"].parse(Version), row["torch"].parse(Version)) for row in months},
        {row["name"].text(): row["glibc"].parse(Version) for row in rows("bases.yaml", "systems", "name", "glibc")},
    )


def _family(row: Fields) -> ImageFamily:
    libraries = row.optional("libraries", lambda text: one_of(text, ("none", "cudart", "cuda", "all"), "libraries"))
    return ImageFamily(
        re.compile(row["name"].text()),
        row.optional("package", str),
        libraries or "none",
        row.optional("cudnn", Version),
        bool(row.optional("on_nvidia_cuda", boolean)),
        bool(row.optional("musl", boolean)),
        row["cite"].text(),
    )


def _requirement(row: Fields) -> str:
    branches, brands = row.each("branches", int), row.each("brands", str)
    older = (f"brand={brand},driver>={branch},driver<{branch + 1}" for branch in branches for brand in brands)
    return " ".join([f"cuda>={row['cuda'].text()}", *older])
