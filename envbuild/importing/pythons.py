"""The Python that a project's files ask for."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.compat.request import Wanted
from envbuild.matrix.types import Matrix

_EVERY = tuple(Version(f"3.{minor}") for minor in range(6, 30))


@dataclass
class Pythons:
    """The minor versions that all the files allow so far."""

    matrix: Matrix
    limits: SpecifierSet = field(default_factory=SpecifierSet)

    def narrow(self, text: str) -> None:
        """Add a limit, or raise ValueError if no Python would be left. Patch numbers are not kept."""
        limits = self.limits & _of_minors(text)
        if not any(python in limits for python in _EVERY):
            raise ValueError(f"Python {self.limits} was named before" if self.limits else "no Python 3.6 or later fits")
        self.limits = limits

    @property
    def settled(self) -> list[Version]:
        """Those that are allowed, up to the one that envbuild prefers."""
        return [python for python in _EVERY if python in self.limits and python <= self.matrix.preferred_python]

    def choice(self, frameworks: Iterable[Wanted]) -> Version | None:
        """Return the Python to ask for, or None where envbuild's own choice is within what the files allow."""
        offered = set(_EVERY)
        for wanted in frameworks:
            builds = [b for b in self.matrix.frameworks[wanted.name].builds if b.version in wanted.specifier]
            offered &= {python for build in builds for python in build.pythons} or offered
        allowed = [python for python in offered if python in self.limits]
        settled = [python for python in offered if python <= self.matrix.preferred_python]
        if not allowed:
            return next(python for python in _EVERY if python in self.limits)
        if len(self.settled) > 1 and max(settled, default=None) in allowed:
            return None
        return max(set(allowed) & set(settled), default=min(allowed))


def ends_before(text: str, python: Version) -> bool:
    """Tell whether a limit allows some Python, but only earlier ones than this."""
    allowed = [each for each in _EVERY if each in _of_minors(text)]
    return bool(allowed) and max(allowed) < python


def _of_minors(text: str) -> SpecifierSet:
    return SpecifierSet(re.sub(r"(==|>=|~=|>)\s*(3\.\d+)\.[\w*.]+", _to_minor, text))


def _to_minor(match: re.Match[str]) -> str:
    return f">={match[2]}" if match[1].startswith(">") else f"=={match[2]}.*"
