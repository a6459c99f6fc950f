"""Runs the import statements by which a project's programs reach what is installed. No program is run."""

import faulthandler
import re
from typing import Collection, Sequence, Set, Tuple

from .events import report, stage
from .imports import info_of


def modules_in(packages: Sequence[str]) -> Set[str]:
    """Return the modules that these packages install."""
    records = ((info / "RECORD").read_text("utf-8", "replace") for info in map(info_of, packages) if info)
    paths = re.findall(r"(?m)^([\w/]+?)(?:/__init__)?\.py,", "\n".join(records))
    return {path.replace("/", ".") for path in paths}


def try_statements(
    statements: Sequence[Tuple[str, Sequence[str]]], own: Collection[str] = (), editables: Sequence[str] = ()
) -> None:
    """Import each module and take these names from it, in one process. Report those that fail, by their position.

    The project's `own` modules are tried only if one of the `editables` installs them, and so means them for import.
    """
    faulthandler.enable()
    scripts = set(own) - modules_in(editables)
    for index, (module, names) in enumerate(statements):
        if module in scripts:
            continue
        stage(str(index), "its import")
        try:
            imported = __import__(module, fromlist=list(names))
            for name in names:
                if name != "*" and not hasattr(imported, name):
                    raise ImportError("cannot import name {!r} from {!r}".format(name, module))
        except (Exception, SystemExit) as error:
            if module in own and isinstance(error, SystemExit):
                # It reads its arguments as it is imported.
                continue
            missing = error.name if isinstance(error, ModuleNotFoundError) else None
            report("statement", index=index, missing=missing, error="{}: {}".format(type(error).__name__, error))
    stage("exit")
