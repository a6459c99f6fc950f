"""Finds the cause in the log of a build that has failed."""

from __future__ import annotations

import re
import textwrap
from pathlib import Path

from envbuild.errors import DISK_FIX, OutsideError
from envbuild.shipped.process import last_lines

# Of gcc, nvcc, Microsoft's compiler, the linkers, rustc and CMake.
_COMPILER_ERROR = re.compile(
    r"\S+(:\d+(:\d+)?|\(\d+(,\d+)?\)) ?: (fatal |catastrophic )?error\b|(nvcc|ptxas|nvlink) (fatal|error)"
    r"|\S*: fatal error|\S*ld(\.\w+)?: (cannot|error)|.*undefined reference to"
    r"|LINK : fatal|error\[E\d+\]|CMake Error|Killed$"
)
_PYTHON_ERROR = re.compile(r"[\w.]*(Error|Exception)(: |$)|error: (?!subprocess-exited|metadata-gen|failed-wheel)")
_MODULE = re.compile(r"building '\S+' extension")
_HEADER = re.compile(r"error: ([\w./+-]+): No such file")


def first_error(log: str) -> str:
    """Return a compiler's first error with the lines that explain it, or else the script's last, or else the end."""
    lines = log.splitlines()
    # Before the first module, a build may try out the compiler with code that is expected to fail.
    start = next((number for number, line in enumerate(lines) if _MODULE.search(line)), 0)
    for number, line in enumerate(lines[start:], start):
        if _COMPILER_ERROR.match(line.strip()):
            shown = [textwrap.shorten(each, 400) if each[400:] else each for each in lines[number : number + 4]]
            return textwrap.indent(textwrap.dedent("\n".join(shown)), "  ").rstrip()
    found = [number for number, line in enumerate(lines) if _PYTHON_ERROR.match(line.strip())]
    if not found:
        return last_lines(log)
    return textwrap.indent(textwrap.dedent("\n".join(lines[max(0, found[-1] - 2) : found[-1] + 3])), "  ").rstrip()


def build_failure(name: str, log: str, path: Path) -> OutsideError:
    """Return the error for a package that has not built, whose whole log is at `path`."""
    cause = first_error(log)
    message, own = f"{name} does not build:\n{cause}\nThe whole log is {path}", f"`build: {{{name}: {{env: {{%s}}}}}}`"
    if re.search(r"(?i)no space left|not enough space|quota exceeded", log):
        return OutsideError("disk-full", message, DISK_FIX)
    if re.search(r"Killed|signal 9|out of memory", cause):
        fix = f"A compiler was ended, most likely for lack of memory. In envbuild.yaml: {own % 'MAX_JOBS: 1'}."
    elif "longintrepr.h" in cause:
        fix = "Its C code is for Python 3.10 or earlier. Ask for a later release of it, or pass `--python 3.10`."
    elif "No module named 'distutils" in cause:
        fix = "It needs the old distutils. Add `setuptools<60` to `packages:`, with Python 3.11 or earlier."
    elif (header := _HEADER.search(cause)) and re.search(r"^\.\./|\.(c|cc|cpp|cxx|cu)$", header[1]):
        fix = f"A source is built from a copy of its own folder, less what git ignores, and that has no {header[1]}."
    elif header:
        fix = (
            f"Add the library that has {header[1]} under `conda:` in envbuild.yaml. "
            f"To use this machine's own libraries and compiler instead: {own % 'CC: /usr/bin/gcc, CXX: /usr/bin/g++'}."
        )
    elif module := re.search(r"No module named '(\w+)", cause):
        fix = f"Its build imports {module[1]} without declaring it. Add the package that has that to `packages:`."
    else:
        fix = (
            f"Ask for another release of it or of the framework, or give it a variable: {own % 'NAME: VALUE'}. "
            "An old source may need older tools, such as `numpy<2`, `cython<3` or `setuptools<60` in `packages:`."
        )
    return OutsideError("build-failed", message, fix)
