"""Compute capabilities, driver numbers and dotted versions, as values that compare properly."""

from __future__ import annotations

import re
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import VERSION_PATTERN, Version

from envbuild.shipped.smoke.checks import cudnn_text


@dataclass(frozen=True, order=True)
class Capability:
    """A GPU's compute capability."""

    major: int
    minor: int

    @classmethod
    def parse(cls, text: str) -> Capability:
        """Reads `8.6`, `sm_86`, `sm86` or `compute_86`."""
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
        match = re.fullmatch(r"[rR]?([1-9]\d{2,3}(?:\.\d{1,3}){0,2})", text.strip())
        if not match:
            raise ValueError(f"'{text}' is not a driver version such as 535.104 or 536.67")
        return cls(match[1])

    @property
    def parts(self) -> tuple[int, ...]:
        return tuple(int(part) for part in self.text.split("."))

    @property
    def major(self) -> int:
        return self.parts[0]

    def at_least(self, other: Driver) -> bool:
        """Compares as far as this number goes, so `525` stands for a current driver of that branch."""
        return self.parts >= other.parts[: len(self.parts)]

    def __str__(self) -> str:
        return self.text


def dotted(text: str, example: str, least: int = 1, most: int = 4) -> Version:
    """A version made of `least` to `most` plain numbers."""
    if not re.fullmatch(rf"[0-9]{{1,6}}(\.[0-9]{{1,6}}){{{least - 1},{most - 1}}}", text.strip()):
        raise ValueError(f"'{text}' is not a version such as {example}")
    return Version(text)


def normal_name(name: str) -> str:
    """A package's, by PEP 503. packaging has this only in a module that is slow to import."""
    return re.sub(r"[-_.]+", "-", name).lower()


def minor(version: Version) -> Version:
    """8.6.0.163 gives 8.6."""
    return Version(f"{version.major}.{version.minor}")


def starts_with(version: Version, prefix: Version) -> bool:
    return version.release[: len(prefix.release)] == prefix.release


def satisfiable(limits: SpecifierSet) -> bool:
    """Whether any version could be within them. If one is, so is one that they name or one just past it."""
    named = [each.version.removesuffix(".*") for each in limits]
    past = [f"{text}{more}" for text in named if re.fullmatch(r"[\d.]+", text) for more in (".0.0.0.1", ".999")]
    return any(limits.contains(text, prereleases=True) for text in ("0", *named, *past) if _is_version(text))


def _is_version(text: str) -> bool:
    return re.fullmatch(VERSION_PATTERN, text, re.VERBOSE | re.IGNORECASE) is not None


def cuda_of_variant(version: str) -> Version | None:
    """From a package's version: 2.1.0+cu118, 2.5.1.post112. Paddle's post97 and post107 name cuDNN 7 instead."""
    match = re.search(r"(?:\+cu|\.post)(9|1\d)(\d)\b", version)
    return Version(f"{match[1]}.{0 if match[1] in ('9', '10') and match[2] == '7' else match[2]}") if match else None


def cudnn_of_number(number: int) -> Version:
    """As cudnnGetVersion gives it."""
    return Version(cudnn_text(number))
