"""What a repository's Python code imports, from its syntax trees. None of it is run."""

from __future__ import annotations

import ast
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from sys import stdlib_module_names

from envbuild.errors import InputError
from envbuild.files import read_text
from envbuild.importing.types import Line

# The folder may be a home folder, or hold a data set.
_MAX_FOLDERS, _MAX_DEPTH = 3000, 8
_NOT_CODE = re.compile(r"\..*|__pycache__|node_modules|site-packages|build|dist|.*\.egg-info")
# Files that mark a folder as an environment or as rendered.
_MARKS = {"pyvenv.cfg", "conda-meta", ".envbuild-files"}
_SIDE = re.compile(r"(tests?|docs?|examples?|demos?|deploy|benchmarks?|evals?|notebooks?|runtime)([_-].*)?", re.I)
# In the order of how surely the name marks a program for training or inference.
_PROGRAMS = (
    r"train",
    r"main",
    r"infer(ence)?|predict|detect|generate|sample",
    r"(?!test)\w*train(_\w+)?|infer(ence)?_\w+|run(?!\w*test)(_\w+)?",
)
_PLACES = ("*.py", "tools/*.py", "src/*.py", "scripts/*.py", "[!.]*/train.py", "[!.]*/train/train.py")
_MOST_PROGRAMS = 4


@dataclass(frozen=True)
class Import:
    """One module that a statement imports."""

    line: Line
    # Absolute, unless it starts with a dot.
    module: str
    # What `from` takes out of it.
    names: tuple[str, ...]
    # It stands at the top level, and not in a `try`, an `if` or a function.
    is_certain: bool
    # It stands in a function.
    is_lazy: bool = False

    @property
    def top(self) -> str:
        """The module's outermost package, in lower case."""
        return self.module.partition(".")[0].lower()


def syntax_tree(text: str) -> ast.Module:
    """Parse Python code without printing its warnings, or raise SyntaxError."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(text)
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error)) from error


def imports_in(path: Path) -> list[Import]:
    """Return a file's imports. A file that is not Python 3 has none."""
    try:
        tree = syntax_tree(read_text(path))
    except (InputError, SyntaxError):
        return []
    found = []
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    lazy = {line for node in functions for line in range(node.lineno, (node.end_lineno or 0) + 1)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            line, names = Line(str(path), node.lineno, ast.unparse(node)), tuple(each.name for each in node.names)
            where = node in tree.body, node.lineno in lazy
            if isinstance(node, ast.Import):
                found += [Import(line, name, (), *where) for name in names]
            else:
                found.append(Import(line, "." * node.level + (node.module or ""), names, *where))
    return [each for each in found if not each.module.startswith("__")]


@dataclass(frozen=True)
class Code:
    """The source files in a repository's folder."""

    folder: Path

    @cached_property
    def files(self) -> list[Path]:
        """Its Python and CUDA files, the outermost first."""
        found: list[Path] = []
        for parent, folders, names in islice(os.walk(self.folder), _MAX_FOLDERS):
            here = Path(parent)
            is_foreign = here != self.folder and _MARKS.intersection([*folders, *names])
            is_last = is_foreign or len(here.relative_to(self.folder).parts) >= _MAX_DEPTH or len(folders) > 200
            folders[:] = [] if is_last else sorted(name for name in folders if not _NOT_CODE.fullmatch(name))
            found += [] if is_foreign else [here / name for name in names if name.endswith((".py", ".cu"))]
        return sorted(filter(Path.is_file, found), key=lambda path: (len(path.parts), path))

    def is_aside(self, path: Path | str) -> bool:
        """Tell whether a path is among the tests, examples or the like, which the main code does without."""
        return any(_SIDE.fullmatch(part) for part in Path(path).relative_to(self.folder).parts)

    @cached_property
    def imports(self) -> list[Import]:
        """All the imports of all its files."""
        return [each for path in self.files if path.suffix == ".py" for each in imports_in(path)]

    @cached_property
    def programs(self) -> list[Path]:
        """Its programs for training and inference, as far as their names show them."""
        files = [path for place in _PLACES for path in sorted(self.folder.glob(place)) if not self.is_aside(path)]
        tiers = ([path for path in files if re.fullmatch(pattern, path.stem)] for pattern in _PROGRAMS)
        *sure, likely = tiers
        chosen = (path for tier in (sure if any(sure) else [likely]) for path in tier)
        return list(dict.fromkeys(chosen))[:_MOST_PROGRAMS]

    @cached_property
    def modules(self) -> set[str]:
        """The names of all the modules and packages in it, however deep."""
        return {part for path in self.files for part in path.relative_to(self.folder).with_suffix("").parts}

    def name_of(self, path: Path | str) -> str:
        """Return a file's path from the folder."""
        return Path(os.path.relpath(path, self.folder)).as_posix()

    @cached_property
    def needed(self) -> list[Import]:
        """What its programs and packages cannot be imported without, of all that is not in the folder."""
        packages = (path for each in (self.folder, self.folder / "src") for path in each.glob("*/__init__.py"))
        needed = self.needed_by([*self.programs, *sorted(path for path in packages if not self.is_aside(path))])
        return [each for each in needed if each.module.partition(".")[0] not in stdlib_module_names]

    def needed_by(self, starts: Iterable[Path]) -> list[Import]:
        """Follow the certain imports of these files through the folder, and return those that lead out of it."""
        return self._follow(starts, lambda each: each.is_certain)[1]

    @cached_property
    def run_at_start(self) -> set[Path]:
        """The files that its programs may run as they start, unlike those that only some function imports."""
        return self._follow(self.programs, lambda each: not each.is_lazy or Path(each.line.file) in self.programs)[0]

    def _follow(self, starts: Iterable[Path], counts: Callable[[Import], bool]) -> tuple[set[Path], list[Import]]:
        """Return the files that the imports which count lead to, and those imports that lead out of the folder."""
        queue = [(path, path.parent if path.name != "__init__.py" else self.folder) for path in starts]
        seen, found = {path for path, _ in queue}, []
        for path, beside in queue:
            for each in filter(counts, imports_in(path)):
                level = len(each.module) - len(each.module.lstrip("."))
                bases = path.parents[level - 1 : level] if level else (beside, self.folder, self.folder / "src")
                parts = each.module.lstrip(".").split(".") if each.module.strip(".") else []
                base = next((base for base in bases if level or _is_module(base / parts[0])), None)
                if base is None:
                    found += [each] * bool(each.top)
                    continue
                new = [file for file in _files_run(base, parts, each.names) if file not in seen]
                seen.update(new)
                queue += [(file, beside) for file in new]
        return seen, found


def _is_module(path: Path) -> bool:
    """A folder of data, such as `datasets` or `wandb`, does not hide the package of that name."""
    return path.with_name(f"{path.name}.py").is_file() or any(path.glob("*.py")) or any(path.glob("*/*.py"))


def _files_run(base: Path, parts: list[str], names: Iterable[str]) -> Iterator[Path]:
    """Yield the files that importing a module, and these names from it, runs."""
    modules = [base.joinpath(*parts[: index + 1]) for index in range(len(parts))] or [base]
    for module in [*modules, *(modules[-1] / name for name in names if name != "*")]:
        candidates = (module / "__init__.py", module.parent / f"{module.name}.py")
        yield from islice((each for each in candidates if each.is_file()), 1)
