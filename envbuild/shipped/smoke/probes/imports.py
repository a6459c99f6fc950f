"""Imports the packages that were asked for by name, and what a project's own packages depend on."""

import collections
import faulthandler
import importlib
import re
import sys
from pathlib import Path
from typing import List, Optional, Sequence

from .events import report, stage
from .linking import require_linked
from .operators import OPERATORS, OPERATORS_IF_NAMED

STRAYS = ("test", "tests", "testing", "docs", "examples", "benchmarks", "scripts", "tools", "setup")


def normal(name: str) -> str:
    """Return a package's name as PEP 503 spells it."""
    return re.sub(r"[-_.]+", "-", name).lower()


def info_of(package: str) -> Optional[Path]:
    """Return the dist-info folder of an installed package."""
    infos = (record.parent for folder in sys.path for record in Path(folder).glob("*.dist-info/RECORD"))
    return next((info for info in infos if normal(info.name.rsplit("-", 2)[0]) == normal(package)), None)


def module_of(package: str) -> Optional[str]:
    """Return the module that is named like it, or else its largest. None if it holds only programs or data."""
    info = info_of(package)
    if info is None:
        raise ImportError("it is not installed")
    record = (info / "RECORD").read_text("utf-8", "replace")
    found = re.findall(r"(?m)^([A-Za-z]\w*)(?:/[^,]*|\.[\w-]+)?\.(?:py|so|pyd),", record)
    sizes = collections.Counter(name for name in found if name not in STRAYS)
    return max(sizes, key=lambda name: (normal(name) == normal(package), sizes[name]), default=None)


def dependencies_of(package: str) -> List[str]:
    """Return the installed packages that this one names. Those of another system or of an idle extra are absent."""
    info = info_of(package)
    metadata = (info / "METADATA").read_text("utf-8", "replace") if info else ""
    names = map(normal, re.findall(r"(?m)^Requires-Dist: ([\w.-]+)", metadata))
    return [name for name in names if info_of(name)]


def main(packages: List[str], own_packages: List[str], left_out: Sequence[str] = ()) -> None:
    """Import each package in one process, as the project will, and report how that went."""
    faulthandler.enable()
    dependencies = [name for package in own_packages for name in dependencies_of(package)]
    for package in collections.OrderedDict.fromkeys(packages + dependencies + list(filter(info_of, OPERATORS))):
        if package in left_out:
            continue
        stage(package, "its import")
        imported = None
        try:
            module = module_of(package)
            imported = importlib.import_module(module) if module else None
            require_linked(info_of(package))
            operator = OPERATORS.get(package) or OPERATORS_IF_NAMED.get(package)
            stage(package, "its operator" if operator else "its import")
            report("package", name=package, module=module, ran=operator and operator(imported))
        except (Exception, SystemExit) as error:
            report("package", name=package, imports=bool(imported), error="{}: {}".format(type(error).__name__, error))
    stage("exit")
