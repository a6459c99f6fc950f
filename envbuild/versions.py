"""Compute capabilities, driver numbers and dotted versions, as values that compare properly."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.shipped.smoke.types import cudnn_text


@dataclass(frozen=True, order=True)
class Capability:
    """A GPU's compute capability."""

    major: int
    minor: int

    @classmethod
    def parse(cls, text: str) -> Capability:
        """Parse `8.6`, `sm_86`, `sm86` or `compute_86`."""
        text = text.strip().lower()
        match = re.fullmatch(r"(\d{1,2})\.(\d)", text) or re.fullmatch(r"(?:sm|compute)[_ -]?(\d{1,2})\.?(\d)", text)
        if not match:
            raise ValueError(f"'{text}' is not a compute capability such as 8.6 or sm_86")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


@dataclass(frozen=True, order=True)
class CodeTarget:
    """What a piece of GPU code was compiled for. The suffix is '', 'a' (exact) or 'f' (family)."""

    capability: Capability
    suffix: str = ""

    @classmethod
    def parse(cls, text: str) -> CodeTarget:
        """Parse a compute capability with an optional suffix, such as `9.0a`."""
        suffix = text[-1] if text.endswith(("a", "f")) else ""
        return cls(Capability.parse(text.removesuffix(suffix)), suffix)

    def __str__(self) -> str:
        return f"{self.capability}{self.suffix}"


@dataclass(frozen=True)
class Driver:
    """A driver number as NVIDIA writes it, leading zeros kept: 535.104.05."""

    text: str

    @classmethod
    def parse(cls, text: str) -> Driver:
        """Parse a driver's number, such as `535.104.05` or `R550`."""
        match = re.fullmatch(r"[rR]?([1-9]\d{2,3}(?:\.\d{1,3}){0,2})", text.strip())
        if not match:
            raise ValueError(f"'{text}' is not a driver version such as 535.104 or 536.67")
        return cls(match[1])

    @property
    def parts(self) -> tuple[int, ...]:
        """Return the numbers between its dots."""
        return tuple(int(part) for part in self.text.split("."))

    @property
    def major(self) -> int:
        """Return the number of its branch, such as 535."""
        return self.parts[0]

    def at_least(self, other: Driver) -> bool:
        """Tell whether it is as new as another, as far as its number goes: `525` is any current 525."""
        return self.parts >= other.parts[: len(self.parts)]

    def __str__(self) -> str:
        return self.text


def dotted(text: str, example: str, least: int = 1, most: int = 4) -> Version:
    """Parse a version made of `least` to `most` plain numbers. An error shows `example`."""
    if not re.fullmatch(rf"[0-9]{{1,6}}(\.[0-9]{{1,6}}){{{least - 1},{most - 1}}}", text.strip()):
        raise ValueError(f"'{text}' is not a version such as {example}")
    return Version(text)


def normal_name(name: str) -> str:
    """Return a package's name as PEP 503 normalizes it. packaging's own function is slow to import."""
    return re.sub(r"[-_.]+", "-", name).lower()


@cache
def minor(version: Version) -> Version:
    """Return the first two numbers of a version: 8.6.0.163 gives 8.6."""
    return Version(f"{version.major}.{version.minor}")


def starts_with(version: Version, prefix: Version) -> bool:
    """Tell whether a version's first numbers are those of `prefix`."""
    return version.release[: len(prefix.release)] == prefix.release


def satisfiable(limits: SpecifierSet) -> bool:
    """Tell whether any version could be within the limits."""
    return not limits.is_unsatisfiable()


def cuda_of_variant(version: str) -> Version | None:
    """Return the CUDA that a package's version names, as 2.1.0+cu118 and 2.5.1.post112 do.

    The 7 in Paddle's post97 and post107 is cuDNN's, and not a minor version.
    """
    match = re.search(r"(?:\+cu|\.post)(9|1\d)(\d)\b", version)
    return Version(f"{match[1]}.{0 if match[1] in ('9', '10') and match[2] == '7' else match[2]}") if match else None


def cudnn_of_number(number: int) -> Version:
    """Return the version that a number from cudnnGetVersion stands for."""
    return Version(cudnn_text(number))
