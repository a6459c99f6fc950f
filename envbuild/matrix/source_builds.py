"""How a package is built from source, where its own files do not say so."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

# What a variable's value may name, for cards of 8.6 and 9.0: `8.6;9.0`, `86;90` and `80;90`.
PLACEHOLDERS = ("capabilities", "sm", "sm_majors")


@dataclass(frozen=True)
class SourceBuild:
    """What one package's build needs, beside what every build gets."""

    # They are set only for a build with CUDA.
    variables: Mapping[str, str] = field(default_factory=dict)
    # The build requirements that it does not declare.
    requires: tuple[str, ...] = ()
    # The GiB that one compiler job takes.
    memory: float | None = None
    # It compiles its CUDA code when that is first used, so the environment keeps nvcc.
    at_first_use: bool = False
