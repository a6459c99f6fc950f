"""Checks on the text that users give, made once, before it can reach a solver or a rendered file."""

from __future__ import annotations

import re
from urllib.parse import urlsplit, urlunsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from envbuild.compat.request import framework_named
from envbuild.matrix.types import Matrix

# envbuild sets these itself; another value would switch the environment off.
_RESERVED = ("PATH", "LD_LIBRARY_PATH", "PYTHONHOME", "CONDA_PREFIX")


def matching(pattern: str, what: str, text: str) -> str:
    if not re.fullmatch(pattern, text, re.ASCII):
        raise ValueError(f"{text!r} is not {what}")
    return text


def one_line(text: str) -> str:
    if re.search("[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]", text):
        raise ValueError(f"{text!r} holds a line break or a control character")
    return text


def without_credentials(url: str) -> str:
    """Drops user:password@ and conda's /t/TOKEN."""
    parts = urlsplit(url)
    path = re.sub(r"^/t/[^/]+", "", parts.path)
    return urlunsplit(parts._replace(netloc=parts.netloc.rpartition("@")[2], path=path))


def web_address(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s\"<>\\`/]+[^\s\"<>\\`]*", one_line(text)):
        shown = re.sub(r"[^/]*@", "", text)
        raise ValueError(f"{shown!r} is not an http or https address")
    return text


def package_name(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def package(text: str, matrix: Matrix) -> str:
    """A PEP 508 requirement that can be locked by sha256."""
    try:
        requirement = Requirement(one_line(text))
    except InvalidRequirement as error:
        cause = str(error).splitlines()[0]
        raise ValueError(f"{text!r} is not a requirement such as paddleseg==2.8.0 ({cause})") from None
    if name := framework_named(requirement.name, matrix):
        raise ValueError(f"{requirement.name} is a framework. Ask for {name} under frameworks, so that it is judged")
    url = requirement.url
    if url and (not url.startswith(("https://", "http://")) or without_credentials(url) != url):
        raise ValueError(
            f"{requirement.name} must come from an index, or from an http(s) address without credentials; "
            "git and local packages cannot be locked by sha256"
        )
    return text.strip()


def conda_package(text: str, matrix: Matrix) -> str:
    spec = text.strip().removeprefix("conda-forge::")
    if "::" in spec:
        raise ValueError(f"{text!r} names a channel; conda packages come from conda-forge only")
    matching(r"\w[\w.+-]*([ =<>!~][\w.*+,|=<>!~ -]*)?", "a conda package such as ffmpeg or ffmpeg=6", spec)
    if conda_name(spec) == "python" or framework_named(conda_name(spec), matrix):
        raise ValueError(f"{conda_name(spec)} is chosen by envbuild. Ask for it under python or frameworks")
    return spec


def conda_name(spec: str) -> str:
    return re.split(r"[ =<>!~]", spec)[0].lower()


def apt_package(text: str) -> str:
    return matching(r"[a-z0-9][a-z0-9+.-]+(:[a-z0-9]+)?(=[\w.+:~-]+)?", "a Debian package name", text)


def variable_name(text: str) -> str:
    if text.upper() in _RESERVED:
        raise ValueError(f"{text} is set by envbuild and cannot be replaced")
    return matching(r"[A-Za-z_]\w*", "a variable name", text)


def target_name(text: str) -> str:
    return matching(r"[A-Za-z0-9][\w.-]{0,62}", "a name made of letters, digits, '.', '_' and '-'", text)
