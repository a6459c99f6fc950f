"""Decides which of a package's libraries it cannot do without, and which stand in for one another."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import Literal

from packaging.version import Version

from envbuild.binaries.coverage import is_specialised, package_of
from envbuild.binaries.nvidia import product_of
from envbuild.binaries.types import Library
from envbuild.matrix.types import LibraryRules

# `needed`: the package does not work without it. `optional`: the matrices say that it does. `other`: not known.
Role = Literal["needed", "optional", "other"]

_CUDA_IN_NAME = re.compile(r"cu(?:da)?_?(9|1\d)(\d)(?!\d)")


@dataclass(frozen=True)
class Unit:
    """Libraries of which the package loads one: a lone one, or its builds for several CUDAs, GPUs or FFmpegs."""

    alternatives: tuple[Library, ...]
    role: Role


def cuda_in_name(text: str) -> Version | None:
    """Return the CUDA version in a name such as `libbitsandbytes_cuda124.so` or `spconv-cu118`."""
    match = _CUDA_IN_NAME.search(text)
    return Version(f"{match[1]}.{match[2]}") if match else None


def units_of(libraries: Sequence[Library], rules: LibraryRules, is_framework: bool = False) -> list[Unit]:
    """Group a package's own libraries, leaving out the copies of NVIDIA's that it carries."""
    own = [each for each in libraries if not product_of(each.soname or each.path)]
    families: dict[object, list[Library]] = {}
    for library in own:
        families.setdefault(_family(library), []).append(library)

    def matches(library: Library, patterns: Sequence[str]) -> bool:
        return any(fnmatch(f"/{library.path}", f"*/{pattern}") for pattern in patterns)

    deciding = _deciding([each for each in own if not matches(each, rules.optional)], is_framework)

    def role(members: list[Library]) -> Role:
        if any(each is deciding or matches(each, rules.needed) for each in members):
            return "needed"
        return "optional" if all(matches(each, rules.optional) for each in members) else "other"

    groups = [group for members in families.values() for group in _split_unless_alternatives(members)]
    return [Unit(tuple(members), role(members)) for members in groups]


def _split_unless_alternatives(members: list[Library]) -> list[list[Library]]:
    """A number in a name may only count the parts. It tells builds apart if it names a target or what they link to."""
    names_a_target = all(_CUDA_IN_NAME.search(each.name) or re.search(r"sm_?\d\d", each.name) for each in members)
    is_linked_apart = len({each.needed for each in members}) == len(members)
    is_alike = len({(each.coverage.machine, each.coverage.ptx) for each in members}) == 1
    return [members] if names_a_target or (is_linked_apart and is_alike) else [[each] for each in members]


def _family(library: Library) -> object:
    """The same for libraries in one folder whose names differ only in a number, or in what follows a CUDA version."""
    path = PurePosixPath(library.path)
    stem, _, ending = path.name.partition(".")
    if match := _CUDA_IN_NAME.search(stem):
        return path.parent, stem[: match.start()], "for a CUDA"
    return path.parent, re.sub(r"\d+[af]?(?![a-z])", "#", stem), ending


def _deciding(libraries: Sequence[Library], is_framework: bool) -> Library | None:
    """The one with most of the kernels. Code for `a` and `f` targets alone is a fast path, unless there is no other."""
    general = [each for each in libraries if each.coverage and not is_specialised(each.coverage)]
    main = package_of(general or libraries).main
    return main or (max(libraries, key=lambda each: each.size, default=None) if is_framework else None)


def picked_by_cuda(unit: Unit, cuda: Version, exactly: bool) -> list[Library] | None:
    """Return the alternatives that are loaded beside a framework built for `cuda`, or None if no name shows a CUDA.

    Failing an exact match, that is the nearest earlier one of the same major version, and then the nearest later one.
    """
    versions = {each: version for each in unit.alternatives if (version := cuda_in_name(each.name))}
    if len(set(versions.values())) < 2:
        return None
    usable = [each for each in versions.values() if each == cuda or (each.major == cuda.major and not exactly)]
    best = min(usable, key=lambda each: (each > cuda, abs(each.minor - cuda.minor)), default=None)
    return [library for library, version in versions.items() if version == best]
