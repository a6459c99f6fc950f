"""Whose code a traceback was in when an error was raised."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

# Python's form, IPython's two, and that of a warning.
_FRAME = re.compile(
    r'File "([^"\n]+)", line|File (\S+\.py):\d|(\S+\.py) in \w+\(|(\S+\.py):\d+: \w*Warning|Cell In ?\['
)
_PACKAGES = re.compile(r"(?:site|dist)-packages/(?:[^/]+\.egg/)?(\w+)", re.IGNORECASE)
_PYTHON = re.compile(
    r"^<(?!stdin|ipython)|(?:^|/)(?:ctypes|importlib)/|/lib(?:64)?/python\d|/(?:python\w*|\w*conda\d?|envs/[^/]+)/lib/",
    re.IGNORECASE,
)
_BUILD = re.compile(r"/pip-(?:install|req-build)-\w+/(?:([a-z][\w-]*?)_[0-9a-f]{32}/)?|setup\.py$")
_EARLIER = re.compile(r"Traceback \(most recent call last\)|During handling of|The above exception was")


@dataclass(frozen=True)
class Frame:
    """One file in a traceback."""

    # With forward slashes.
    path: str
    # `package` is an installed one, and `build` a package's set-up script.
    owner: Literal["package", "python", "build", "user"]
    # The top-level module of an installed package, or the name of one that is being built.
    module: str | None = None


def module_in(path: str) -> str | None:
    """Return the top-level module that a path in site-packages belongs to, or None if it is elsewhere."""
    path = path.replace("\\", "/")
    # torch/lib/../../nvidia is NVIDIA's.
    while (shorter := re.sub(r"/(?!\.\./)[^/]+/\.\./", "/", path)) != path:
        path = shorter
    return found[-1] if (found := _PACKAGES.findall(path)) else None


def _frame(path: str) -> Frame:
    if build := _BUILD.search(path):
        return Frame(path, "build", build[1])
    if module := module_in(path):
        return Frame(path, "package", module)
    return Frame(path, "python" if _PYTHON.search(path) else "user")


def frames_in(text: str) -> list[Frame]:
    """Return the frames of the last traceback in a text, innermost first, less those of Python's own library."""
    paths = ("".join(groups) or "a notebook cell" for groups in _FRAME.findall(_EARLIER.split(text)[-1]))
    frames = (_frame(re.sub(r"\\+", "/", path)) for path in paths)
    return [frame for frame in frames if frame.owner != "python"][::-1]
