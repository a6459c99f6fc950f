"""What the `programs` of envbuild.yaml need, and what to do where they lack it."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from platform import python_version

from packaging.version import Version

from envbuild.compat.advice import Invocation
from envbuild.importing.code import Code
from envbuild.importing.names import modules_of, well_known
from envbuild.matrix.types import Matrix
from envbuild.project.lock import Environment
from envbuild.project.spec import Spec
from envbuild.shipped.smoke.runner import RunScript
from envbuild.shipped.smoke.types import Limits, Report
from envbuild.smoke.programs import GROUP, Programs, Statement, absent_modules, with_programs
from envbuild.versions import minor


@dataclass(frozen=True)
class ProgramsTest:
    """The test of a project's programs in one of its environments."""

    matrix: Matrix
    root: Path
    programs: Sequence[str]
    environment: Environment
    # The packages whose errors are only warnings.
    accept: Iterable[str]

    def added_to(self, report: Report, run: RunScript, limits: Limits) -> Report:
        """Return a smoke test's report with a check for each program."""
        needs = needs_of(self.root, self.programs, self.matrix, self.environment.python)
        editables = [each.name for each in self.environment.editables]
        return with_programs(report, run, needs, limits, accepted_modules(self.accept, self.matrix), editables)


def needs_of(
    root: Path, programs: Iterable[str], matrix: Matrix | None = None, python: Version | None = None
) -> Programs:
    """Return what each program imports as it starts, directly or through the project's other files.

    With the environment's `python`, the files whose syntax it does not know are among them.
    """
    code = Code(root)
    known = {*well_known(matrix), *matrix.frameworks} if matrix else set()

    def statements(path: Path) -> list[Statement] | str:
        unparsed = list(_unparsed(code, path, python)) if python else []
        if not unparsed and (cause := code.why_unreadable(path)):
            return f"its imports were not tried, since it cannot be read as Python {python_version()}: {cause}"
        # Any folder of the project may be on sys.path, but a file such as utils/yaml.py is not what `yaml` means.
        outside = (e for e in code.needed_by([path]) if e.top in known or e.module.split(".")[0] not in code.modules)
        found = [Statement(e.module, e.names, f"{code.name_of(e.line.file)}:{e.line.number}") for e in outside]
        own = (code.name_of(file) for file in code.files_needed_by(path) if file != path)
        modules = ((re.sub(r"^src/|(/__init__)?\.py$", "", file).replace("/", "."), file) for file in own)
        return [*unparsed, *found, *(Statement(module, (), file, is_own=True) for module, file in modules)]

    return {name: statements(root / name) if (root / name).is_file() else None for name in programs}


def stamp_of(root: Path, programs: Sequence[str]) -> list[object]:
    """Return what changes whenever the programs' needs may, and is quicker to get than they are."""
    files = [path for path in (*Code(root).files, *(root / name for name in programs)) if path.is_file()]
    return [*programs, *((str(path), path.stat().st_mtime_ns) for path in files)]


def _unparsed(code: Code, program: Path, python: Version) -> Iterator[Statement]:
    """envbuild's own Python can tell for an earlier one, but not for a later."""
    release = python.major, python.minor
    for path in code.files_needed_by(program) if release <= sys.version_info[:2] else ():
        if cause := code.why_unreadable(path, release):
            yield Statement("", (), code.name_of(path), f"it is not valid Python {minor(python)}: {cause}")


def accepted_modules(accept: Iterable[str], matrix: Matrix) -> set[str]:
    """Return the modules of the packages whose errors are only warnings."""
    return {module for name in accept for module in modules_of(name, matrix)}


def fix_for_programs(report: Report, spec: Spec, matrix: Matrix, invocation: Invocation) -> str | None:
    """Return what to do if only the programs have failed the test."""
    failed = [check for check in report.checks if not check.passed]
    if not failed or not all(check.name.startswith(GROUP) for check in failed):
        return None
    absent = absent_modules(report)
    known = well_known(matrix)
    fixes = []
    if packages := [known[name.lower()] for name in absent if name.lower() in known]:
        fixes.append(f"Add what is missing: {invocation.up_with(packages, spec.request)}")
    if unknown := [name for name in absent if name.lower() not in known]:
        fixes.append(f"Find the package that provides {', '.join(unknown)}, and add it with --with.")
    if not absent:
        fixes.append("The code is written for another release of what fails. Mend the code, or pin that release.")
    return "\n".join([*fixes, "If you do not use that program, take it out of `programs` in envbuild.yaml."])
