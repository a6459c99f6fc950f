"""Checks on the text that users give, made once, before it can reach a solver or a rendered file."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import date
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from envbuild.compat.request import framework_named
from envbuild.matrix.types import Matrix
from envbuild.project.origins import parse_origin
from envbuild.redaction import holds_credentials, redact
from envbuild.versions import normal_name

if TYPE_CHECKING:
    from packaging.requirements import Requirement

# envbuild sets these itself; another value would switch the environment off.
_RESERVED = ("PATH", "LD_LIBRARY_PATH", "PYTHONHOME", "CONDA_PREFIX")


def matching(pattern: str, what: str, text: str) -> str:
    """Return the text if all of it matches the pattern; raise ValueError, saying it is not `what`, if not."""
    if not re.fullmatch(pattern, text, re.ASCII):
        raise ValueError(f"{text!r} is not {what}")
    return text


def one_line(text: str) -> str:
    """Return the text, or raise ValueError if it holds a line break or a control character."""
    if re.search("[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]", text):
        raise ValueError(f"{text!r} holds a line break or a control character")
    return text


def web_address(text: str) -> str:
    """Return the text, or raise ValueError if it is not an http or https address."""
    if not re.fullmatch(r"https?://[^\s\"<>\\`/]+[^\s\"<>\\`]*", one_line(text)):
        shown = redact(text) if "://" in text else text.rpartition("@")[2].partition("?")[0]
        raise ValueError(f"{shown!r} is not an http or https address")
    return text


def package_name(requirement: str) -> str:
    """Return the normalized name of the package that a requirement is for."""
    return normal_name(parse_requirement(requirement).name)


def bare_name(text: str) -> str:
    """Return the normalized form of a package's name; raise ValueError if the text is more than a name."""
    return normal_name(matching(r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?", "a package's name, with no version", text.strip()))


def package_key(text: str) -> str:
    """Return a key that is the same for two entries of which one should replace the other."""
    origin = parse_origin(text)
    return (origin.name or origin.place + (origin.subdirectory or "")) if origin else package_name(text)


def package(text: str, matrix: Matrix) -> str:
    """Check an entry of `packages`: a PEP 508 requirement, a git address or a path, and not a framework.

    A framework's CPU-only distribution may be one, to read data or run a small model beside the one that has the GPU.
    """
    if origin := parse_origin(one_line(text)):
        name = origin.name or (Path(origin.place).name.partition("-")[0] if origin.place.endswith(".whl") else "")
        text = str(origin)
    else:
        requirement = parse_requirement(text)
        name, url = requirement.name, requirement.url
        if url and (not url.startswith(("https://", "http://")) or holds_credentials(url)):
            raise ValueError(f"{name} must come from an index, git, a path, or an http(s) address without credentials")
    if (framework := framework_named(name, matrix)) and normal_name(name) not in matrix.importing["cpu_only"]:
        raise ValueError(f"{name} is a framework. Ask for {framework} under frameworks, so that it is judged")
    return text.strip()


def parse_requirement(text: str) -> Requirement:
    """Parse a PEP 508 requirement, or raise ValueError with an example."""
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        return Requirement(text)
    except InvalidRequirement as error:
        if text.strip().startswith(("http://", "https://")):
            raise ValueError("give the package's name before its address: NAME @ https://...") from None
        cause = str(error).splitlines()[0]
        raise ValueError(f"{text!r} is not a requirement such as paddleseg==2.8.0 ({cause})") from None


def pinned_names(requirements: Iterable[str]) -> set[str]:
    """Return the packages of which these requirements allow one version only."""
    return {
        package_name(text)
        for text in requirements
        if any(each.operator in ("==", "===") and "*" not in each.version for each in parse_requirement(text).specifier)
    }


def limit(text: str) -> str:
    """Check an entry of `constraints` or `overrides`: a package's name with its versions, and perhaps a marker."""
    if parse_origin(one_line(text)) or parse_requirement(text).url:
        raise ValueError(f"{redact(text)!r} is an address or a path; name it under packages instead")
    return text.strip()


def script(text: str) -> str:
    """Check an entry of `programs`: the path of a Python file inside the project's folder."""
    path = PurePosixPath(one_line(text).strip().replace("\\", "/"))
    if path.suffix != ".py" or path.is_absolute() or ".." in path.parts or ":" in text:
        raise ValueError(f"{text!r} is not the path of a Python file in this folder, such as tools/train.py")
    return str(path)


def day(text: str) -> date:
    """Read a date that is written as year, month and day."""
    try:
        return date(*map(int, matching(r"\d{4}-\d\d?-\d\d?", "a date", text.strip()).split("-")))
    except ValueError:
        raise ValueError(f"{text!r} is not a date such as 2023-06-30") from None


def conda_package(text: str, matrix: Matrix) -> str:
    """Check an entry of `conda`, and return it without its channel."""
    spec = text.strip().removeprefix("conda-forge::")
    if "::" in spec:
        raise ValueError(f"{text!r} names a channel; conda packages come from conda-forge only")
    matching(r"\w[\w.+-]*([ =<>!~][\w.*+,|=<>!~ -]*)?", "a conda package such as ffmpeg or ffmpeg=6", spec)
    if conda_name(spec) == "python" or framework_named(conda_name(spec), matrix):
        raise ValueError(f"{conda_name(spec)} is chosen by envbuild. Ask for it under python or frameworks")
    return spec


def conda_name(spec: str) -> str:
    """Return the name of the package in a conda spec."""
    return re.split(r"[ =<>!~]", spec)[0].lower()


def apt_package(text: str) -> str:
    """Check the name of a Debian package, with an optional architecture and version."""
    return matching(r"[a-z0-9][a-z0-9+.-]+(:[a-z0-9]+)?(=[\w.+:~-]+)?", "a Debian package name", text)


def variable_name(text: str) -> str:
    """Check the name of a variable, which may not be one that envbuild sets itself."""
    if text.upper() in _RESERVED:
        raise ValueError(f"{text} is set by envbuild and cannot be replaced")
    return matching(r"[A-Za-z_]\w*", "a variable name", text)


def target_name(text: str) -> str:
    """Check the name of a target, which becomes a part of file names and image tags."""
    return matching(r"[A-Za-z0-9][\w.-]{0,62}", "a name made of letters, digits, '.', '_' and '-'", text)


def image_name(text: str) -> str:
    """Return an image's name, or raise ValueError if it is none."""
    return matching(r"\w[\w./:@-]*", "an image name", text)


def repository(text: str) -> str:
    """Check the name of an image repository, and return it without a scheme."""
    pattern = r"[a-zA-Z0-9][a-zA-Z0-9.-]*(:[0-9]+)?(/[a-z0-9]+([._-]+[a-z0-9]+)*)+"
    what = "a repository in lower case and without a tag, such as registry.example.org/team/train"
    return matching(pattern, what, re.sub(r"^https?://", "", text).rstrip("/"))
