"""Runs the import statements by which a project's programs reach what is installed. None of the project's code runs."""

import faulthandler
from typing import Sequence, Tuple

from .events import report, stage


def try_statements(statements: Sequence[Tuple[str, Sequence[str]]]) -> None:
    """Import each module and take these names from it, in one process. Report those that fail, by their position."""
    faulthandler.enable()
    for index, (module, names) in enumerate(statements):
        stage(str(index), "its import")
        try:
            imported = __import__(module, fromlist=list(names))
            for name in names:
                if name != "*" and not hasattr(imported, name):
                    raise ImportError("cannot import name {!r} from {!r}".format(name, module))
        except (Exception, SystemExit) as error:
            missing = error.name if isinstance(error, ModuleNotFoundError) else None
            report("statement", index=index, missing=missing, error="{}: {}".format(type(error).__name__, error))
    stage("exit")
