"""What ties a package to some builds of a framework, as its name, its version or its wheel shows it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from packaging.version import Version

from envbuild.matrix.extensions import CxxAbi
from envbuild.versions import normal_name

_IN_NAME = re.compile(r"-cu(?:da)?(9|1\d)(\d)?x?(?:-|$)")
_CUDA_LABEL = re.compile(r"(?<![a-z])cu(?:da)?\.?(9|1\d)(?:\.?(\d))?(?!\d)")
_TORCH_LABEL = re.compile(r"(?<![a-z])(pt|pyt|(?:py)?torch)[.-]?([12])(\.\d+|\d+)")
_ABI_LABEL = re.compile(r"cxx11\.?abi\.?(true|false)")
# Some makers give every wheel the same name, and keep them in folders such as cu121/torch2.4.0.
_FOLDER = re.compile(r"cu\d{3}|torch-?\d[\d.]+")


@dataclass(frozen=True)
class Tie:
    """What one package was built for. What is None or empty is not known."""

    name: str
    # What messages call it, such as `torch-scatter 2.1.2+pt21cu121`.
    who: str
    # Only a major version where no more is shown.
    cuda: Version | None = None
    # The framework that it is compiled against, and the minor releases that its label can stand for.
    framework: str | None = None
    releases: tuple[Version, ...] = ()
    abi: CxxAbi | None = None
    python: Version | None = None
    # Whether it takes CUDA's libraries from the framework. None until its wheel has been read.
    borrows_cuda: bool | None = None
    # Whether its CUDA is in its version. Such wheels are made for each minor version, to go with the framework's.
    is_variant: bool = False
    # Whether a build for its CUDA, and no later than `latest`, is preferred where another would not be refused.
    steers: bool = True
    # The newest minor release that it can be compiled for, going by its date. Only where its label names none.
    latest: Version | None = None


def tie_of(name: str, label: str = "", python: Version | None = None, version: str = "") -> Tie | None:
    """Return what a package's name and a `label` such as `pt21cu121` show, or None if they show nothing."""
    text = label.lower()
    variant, torch, abi = _CUDA_LABEL.search(text), _TORCH_LABEL.search(text), _ABI_LABEL.search(text)
    cuda = variant or _IN_NAME.search(name)
    if not (cuda or torch):
        return None
    return Tie(
        name,
        f"{name} {version}".strip(),
        cuda=Version(".".join(filter(None, cuda.groups()))) if cuda else None,
        framework="torch" if torch else None,
        releases=_releases(*torch.groups()) if torch else (),
        abi=("cxx11" if abi[1] == "true" else "pre-cxx11") if abi else None,
        python=python,
        is_variant=bool(variant),
    )


def _releases(word: str, major: str, rest: str) -> tuple[Version, ...]:
    """`pt210` is 2.10. After another word the last digit may be a patch's, so that `torch210` can also be 2.1.0."""
    may_have_patch = word != "pt" and rest.isdigit() and len(rest) > 1
    minors = [rest.lstrip("."), *[rest[:-1]] * may_have_patch]
    return tuple(Version(f"{major}.{each}") for each in minors if len(each) < 3)


def tie_of_version(name: str, versions: Sequence[str]) -> Tie | None:
    """Return the tie of a package that is asked for at exactly these versions, which may be none."""
    version = next((each for each in versions if "+" in each), "")
    return tie_of(name, version.partition("+")[2], version=version)


def tie_of_file(address: str) -> Tie | None:
    """Return the tie of a wheel at a path or a web address, or None if it is no wheel or shows none."""
    is_remote = "://" in address
    *folders, file = (unquote(urlsplit(address).path) if is_remote else address).split("/")
    match = re.fullmatch(r"([^-]+)-([^-]+)-(?:\d[^-]*-)?[^-]+-(?:cp3(\d+)m?|[^-]+)-[^-]+\.whl", file)
    if not match:
        return None
    label = match[2].partition("+")[2] or ".".join(filter(_FOLDER.fullmatch, folders if is_remote else ()))
    return tie_of(normal_name(match[1]), label, Version(f"3.{match[3]}") if match[3] else None, match[2])
