"""Loads each module of a package that envbuild has compiled. The package may import it late, or swallow the error."""

import ctypes
import os
import re
import signal
import sys
from pathlib import Path
from typing import Optional


def require_linked(info: Optional[Path]) -> None:
    """Raise if a module in this dist-info's package has an undefined symbol, now that the package is imported."""
    if sys.platform != "linux" or info is None or not (info / "envbuild-build.json").exists():
        return
    record = (info / "RECORD").read_text("utf-8", "replace")
    for path in re.findall(r"(?m)^([^,\n]*\.(?:cpython-[\w-]+|abi3)\.so),", record):
        error = _error_of_loading(info.parent / path)
        if "undefined symbol" in error:
            raise ImportError(error)


def _error_of_loading(library: Path) -> str:
    """In a child, since two modules may be alternatives, and end a process that has both."""
    import resource

    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            signal.alarm(30)
            ctypes.CDLL(str(library))
        except OSError as error:
            os.write(writing, os.fsencode(str(error)))
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as stream:
        said = stream.read()
    os.waitpid(child, 0)
    return os.fsdecode(said)
