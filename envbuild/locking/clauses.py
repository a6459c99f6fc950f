"""The requirements that a wheel solver names when it explains a conflict."""

from __future__ import annotations

import re
from dataclasses import dataclass

from envbuild.errors import NoBuildError


@dataclass(frozen=True)
class Clause:
    """One requirement that a wheel solver's explanation names: `who`, in some `versions`, needs another package."""

    who: str
    versions: str
    name: str
    limits: str

    def __str__(self) -> str:
        return f"{self.who}{self.versions} needs {self.name}{self.limits}"


def clauses_in(error: NoBuildError) -> list[Clause]:
    """Return the requirements of packages, with their versions, that an explanation names."""
    one = r"([\w.-]+)(?:\[[^]]*\])?(?:\{[^}]*\})?((?:(?:===?|[<>]=?|[!~]=)[\w.+!*]*[\w*],?)*)"
    found = re.findall(rf"(?={one} depends? on {one})(?<![\w.+=<>,-])", " ".join(error.message.split()))
    clauses = (Clause(who, versions, name, limits.rstrip(",")) for who, versions, name, limits in found)
    return [each for each in clauses if each.limits and each.who not in ("project", "your-project")]
