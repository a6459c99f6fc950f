"""Imports the packages that were asked for by name."""

import collections
import faulthandler
import importlib
import re
import sys
from pathlib import Path
from typing import List, Optional

from .events import report, stage

STRAYS = ("test", "tests", "testing", "docs", "examples", "benchmarks", "scripts", "tools", "setup")


def module_of(package: str) -> Optional[str]:
    """The one that is named like it, or else its largest. None for a package that holds only programs or data."""
    wanted = re.sub(r"[-_.]+", "_", package).lower()
    for record in (record for folder in sys.path for record in Path(folder).glob("*.dist-info/RECORD")):
        if re.sub(r"[-_.]+", "_", record.parent.name.rsplit("-", 2)[0]).lower() == wanted:
            found = re.findall(
                r"(?m)^([A-Za-z]\w*)(?:/[^,]*|\.[\w-]+)?\.(?:py|so|pyd),", record.read_text("utf-8", "replace")
            )
            sizes = collections.Counter(name for name in found if name not in STRAYS)
            return max(sizes, key=lambda name: (name.lower() == wanted, sizes[name]), default=None)
    raise ImportError("it is not installed")


def main(packages: List[str]) -> None:
    faulthandler.enable()
    for package in packages:
        stage(package, "its import")
        try:
            module = module_of(package)
            if module:
                importlib.import_module(module)
            report("package", name=package, module=module)
        except (Exception, SystemExit) as error:
            report("package", name=package, error="{}: {}".format(type(error).__name__, error))
    stage("exit")
