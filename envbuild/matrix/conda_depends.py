"""What a conda package's dependencies say that it was built for. Its build string need not say, and may mislead."""

from __future__ import annotations

import re
from collections.abc import Iterable

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.matrix.types import Framework


def cuda_of(depends: Iterable[str]) -> Version | None:
    """Return the CUDA that a package was built with, or None if it is for the CPU."""
    found = (re.match(r"(?:cuda-version|cudatoolkit|cuda-cudart) (?:>=)?(\d+\.\d+)", text) for text in depends)
    return max((Version(match[1]) for match in found if match), default=None)


def releases_of(depends: Iterable[str], framework: Framework) -> SpecifierSet | None:
    """Return the framework's releases that a package takes, or None if it is not held to those it was built for."""
    names = {each.name for each in framework.distributions if each.source == "conda-forge"}
    limits = [words[1] for words in map(str.split, depends) if len(words) > 1 and words[0] in names]
    ranges = [re.fullmatch(r">=([\d.]*\d),<([\d.]*\d)(?:a0)?", each) for each in limits]
    # A wider range is a guess of the recipe's, and not the compiler's word.
    held = [each for each in ranges if each and Version(each[2]).release[:2] == _next_minor(Version(each[1]))]
    exact = [f"=={match[1]}" for each in limits if (match := re.fullmatch(r"(?:==)?(\d+\.\d+\.\d+)", each))]
    return SpecifierSet(exact[0] if exact else f">={held[0][1]},<{held[0][2]}") if held else None


def _next_minor(version: Version) -> tuple[int, int]:
    return version.major, version.minor + 1
