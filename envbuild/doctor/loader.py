"""Which file the dynamic loader would take for each library. Nothing of the framework is run."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from envbuild.shipped import process

_TRACED = re.compile(r"^\s*(\S+) => (?:not found|(.+) \(0x[0-9a-f]+\))$", re.MULTILINE)


def trace(program: Path, library: Path, opened: Sequence[str], env: Mapping[str, str]) -> dict[str, Path | None]:
    """What `library` is linked to, and the names that it opens later. None for one that is not found."""
    if os.name == "nt":
        folders = [library.parent, *map(Path, filter(None, env.get("PATH", "").split(os.pathsep)))]
        return {name: next((f / name for f in folders if (f / name).is_file()), None) for name in opened}
    # As ldd does, but from within this program, whose own search path counts too. LD_PRELOAD splits at spaces.
    preload = " ".join([env.get("LD_PRELOAD", ""), f"./{library.name}", *opened])
    variables = {**env, "LD_TRACE_LOADED_OBJECTS": "1", "LD_PRELOAD": preload}
    output = process.run([str(program), "--version"], variables, library.parent, 20).output
    found = {name: (library.parent / path).resolve() if path else None for name, path in _TRACED.findall(output)}
    return dict.fromkeys(opened) | found


def cudnn_number(python: Path, library: Path, env: Mapping[str, str]) -> int | None:
    """Asked of the library itself, since a copy's file name does not say."""
    source = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).cudnnGetVersion())"
    output = process.run([str(python), "-I", "-S", "-B", "-c", source, str(library)], env, timeout=20).output.strip()
    return int(output) if output.isdigit() else None
