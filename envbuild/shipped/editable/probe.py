"""Imports editable packages and their commands, as their folders are now. It is joined to the smoke test's probes."""

import ast
import importlib
import importlib.util
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Dict, Iterator, List, Optional

from ..smoke.probes.events import report, stage
from ..smoke.probes.imports import info_of, module_of, normal
from ..smoke.probes.linking import require_linked


def commands_of(info: Path) -> Dict[str, str]:
    """Return the module of each of a package's commands, but for those that name an extra."""
    listing = info / "entry_points.txt"
    text = listing.read_text("utf-8", "replace") if listing.exists() else ""
    section = "".join(re.findall(r"(?s)\[console_scripts\](.*?)(?:\n\[|\Z)", text))
    return dict(re.findall(r"(?m)^\s*(\S+?)\s*=\s*([\w.]+)[^[\n]*$", section))


def own_module(package: str) -> Optional[str]:
    """Return the module to import. In a namespace, which imports whatever its parts do, that is the package's part."""
    module, info = module_of(package), info_of(package)
    record = (info / "RECORD").read_text("utf-8", "replace") if info else ""
    paths = re.findall(r"(?m)^([\w/]+)(?:\.[\w-]+)?\.(?:py|so|pyd),", record)
    names = {re.sub(r"/__init__$", "", path).replace("/", ".") for path in paths}
    named = sorted(name for name in names if normal(name) == normal(package))
    while module and module not in names and not named:
        parts = {name[len(module) + 1 :].partition(".")[0] for name in names if name.startswith(module + ".")}
        # A lone file may be a script, which is not to be run.
        inner = "{}.{}".format(module, min(parts, default=""))
        if len(parts) != 1 or inner.replace(".", "/") in paths:
            break
        module = inner
    return named[0] if named else module


def doubts_of_commands(info: Path, top: str) -> Iterator[str]:
    """Import each command's module. Yield what fails for lack of an extra, or of the module itself; raise the rest."""
    has_extras = b"\nProvides-Extra:" in (info / "METADATA").read_bytes()
    for command, module in commands_of(info).items():
        try:
            importlib.import_module(module)
        except SystemExit:
            # It reads its arguments as it is imported.
            continue
        except ModuleNotFoundError as error:
            missing = error.name or ""
            if not ((module + ".").startswith(missing + ".") or (has_extras and missing.partition(".")[0] != top)):
                raise
            yield "its command {} does not start: {}".format(command, error)


def faults_of(file: Path) -> Iterator[str]:
    """Yield what would stop the import of a file, as far as its text shows."""
    try:
        body = ast.parse(file.read_bytes()).body
    except (SyntaxError, ValueError):
        yield "valid syntax"
        return
    for node in body:
        names = [each.name for each in node.names] if isinstance(node, ast.Import) else []
        names += [node.module or ""] if isinstance(node, ast.ImportFrom) and not node.level else []
        for name in (each.partition(".")[0] for each in names):
            # A script finds what is beside it.
            is_beside = (file.parent / name).exists() or (file.parent / (name + ".py")).exists()
            if not (name in sys.modules or is_beside or importlib.util.find_spec(name)):
                yield name


def doubts_of_files(package: ModuleType) -> Iterator[str]:
    """Read a package whose import has run none of its modules. Raise if not one of them could be imported."""
    if any(name.startswith(package.__name__ + ".") for name in list(sys.modules)):
        return
    files = {
        file: file.relative_to(Path(folder).parent).as_posix()
        for folder in getattr(package, "__path__", ())
        for file in sorted(Path(folder).rglob("*.py"))
        if file.is_file() and re.search(rb"(?m)^(import|from|def|class) ", file.read_bytes())
    }
    faults = {name: sorted(set(faults_of(file))) for file, name in files.items()}
    first = {fault: name for name in sorted(faults, reverse=True) for fault in faults[name]}
    text = ", ".join("{} ({})".format(*each) for each in sorted(first.items())[:12])
    if first and all(faults.values()):
        raise ImportError("each of its modules lacks something: " + text)
    if first:
        yield "{} of its {} modules lack something: {}".format(sum(map(bool, faults.values())), len(faults), text)


def try_editables(packages: List[str]) -> None:
    """Import each package, and report how that went and what may not work all the same."""
    for package in packages:
        stage(package, "its import")
        try:
            module, info = own_module(package), info_of(package)
            doubts = list(doubts_of_files(importlib.import_module(module))) if module else []
            require_linked(info)
            doubts += doubts_of_commands(info, (module or "").partition(".")[0]) if info else ()
            report("package", name=package, module=module, doubts=doubts)
        except (Exception, SystemExit) as error:
            report("package", name=package, error="{}: {}".format(type(error).__name__, error))
    stage("exit")
