"""A repository's Python code: its programs, and what they import through its other files. None of it is run."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from sys import stdlib_module_names

from packaging.version import Version

from envbuild.files import read_text
from envbuild.importing.imports import Import, imports_in, why_unreadable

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
_PLACES = ("*.py", "tools/*.py", "src/*.py", "scripts/*.py", "[!.]*/train.py", "[!.]*/train/train.py", "[!.]*/main.py")
_MOST_PROGRAMS = 4
_EXTENDS_PATH = re.compile(r"sys\.path(\.(insert|append|extend)\(| *\+?= )")


@dataclass(frozen=True)
class Code:
    """The source files in a repository's folder."""

    folder: Path
    _read: dict[tuple[Path, bool], list[Import]] = field(default_factory=dict, compare=False)
    _followed: dict[tuple[Path, ...], tuple[set[Path], list[Import]]] = field(default_factory=dict, compare=False)
    _parsed: dict[tuple[Path, tuple[int, int] | None], str | None] = field(default_factory=dict, compare=False)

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

    def _imports_in(self, path: Path, as_program: bool = False) -> list[Import]:
        if (path, as_program) not in self._read:
            self._read[path, as_program] = imports_in(path, as_program)
        return self._read[path, as_program]

    def why_unreadable(self, path: Path, python: tuple[int, int] | None = None) -> str | None:
        """Return why a file is not valid for a Python, or None. Programs share most files, so each is parsed once."""
        if (path, python) not in self._parsed:
            self._parsed[path, python] = why_unreadable(path, python)
        return self._parsed[path, python]

    @cached_property
    def imports(self) -> list[Import]:
        """All the imports of all its files."""
        return [each for path in self.files if path.suffix == ".py" for each in self._imports_in(path)]

    @cached_property
    def programs(self) -> list[Path]:
        """Its programs for training and inference, as far as their names show them."""
        files = [path for place in _PLACES for path in sorted(self.folder.glob(place)) if not self.is_aside(path)]
        tiers = ([path for path in files if re.fullmatch(pattern, path.stem)] for pattern in _PROGRAMS)
        *sure, likely = tiers
        chosen = (path for tier in (sure if any(sure) else [likely]) for path in tier)
        return list(dict.fromkeys(chosen))[:_MOST_PROGRAMS] or self._trainers()

    def _trainers(self) -> list[Path]:
        """Return the outermost files that train, however deep. A package is tested by its import instead."""
        if any((self.folder / name).is_file() for name in ("setup.py", "pyproject.toml")):
            return []
        named = (path for path in self.files if re.fullmatch(r"train(er|ing)?\.py", path.name))
        found = [path for path in named if not self.is_aside(path)]
        return [path for path in found if len(path.parts) == len(found[0].parts)][:_MOST_PROGRAMS]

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
        return list(self._follow_certain(*starts)[1])

    def files_needed_by(self, start: Path) -> list[Path]:
        """Return a file and the others in the folder that its certain imports lead to."""
        return sorted(self._follow_certain(start)[0])

    def _follow_certain(self, *starts: Path) -> tuple[set[Path], list[Import]]:
        if starts not in self._followed:
            self._followed[starts] = self._follow(starts, lambda each: each.is_certain)
        return self._followed[starts]

    @cached_property
    def lowest_python(self) -> tuple[Version, str] | None:
        """The first Python whose language its programs keep to, and a file that shows it, if that is after 3.8."""
        files = sorted({path for program in self.programs for path in self.files_needed_by(program)})
        for minor in (9, 8):
            too_new = (f for f in files if self.why_unreadable(f, (3, minor)) and not self.why_unreadable(f))
            if file := next(too_new, None):
                return Version(f"3.{minor + 1}"), self.name_of(file)
        return None

    @cached_property
    def run_at_start(self) -> set[Path]:
        """The files that its programs may run as they start, unlike those that only some function imports."""
        return self._follow(self.programs, lambda each: not each.is_lazy or Path(each.line.file) in self.programs)[0]

    def _follow(self, starts: Iterable[Path], counts: Callable[[Import], bool]) -> tuple[set[Path], list[Import]]:
        """Return the files that the imports which count lead to, and those imports that lead out of the folder."""
        queue = [(path, path.parent if path.name != "__init__.py" else self.folder) for path in starts]
        seen, found = {path for path, _ in queue}, []
        programs, extends_path = set(seen), False
        for path, beside in queue:
            imports = self._imports_in(path, path in programs and path.name != "__init__.py")
            extends_path = extends_path or bool(imports and _EXTENDS_PATH.search(read_text(path)))
            for each in filter(counts, imports):
                level = len(each.module) - len(each.module.lstrip("."))
                bases = path.parents[level - 1 : level] if level else (beside, self.folder, self.folder / "src")
                parts = each.module.lstrip(".").split(".") if each.module.strip(".") else []
                base = next((base for base in bases if level or _is_module(base / parts[0])), None)
                base = base or (self._only_home(parts[0]) if extends_path else None)
                if base is None:
                    found += [each] * bool(each.top)
                    continue
                new = [file for file in _files_run(base, parts, each.names) if file not in seen]
                seen.update(new)
                queue += [(file, beside) for file in new]
        return seen, found

    def _only_home(self, module: str) -> Path | None:
        """Return the one folder that has a module of this name and is no package, as `sys.path` may be led to."""
        homes = {path.parent for path in self.files if path.name == f"{module}.py"}
        homes |= {path.parents[1] for path in self.files if path.parts[-2:] == (module, "__init__.py")}
        inside = (each for each in homes if each.is_relative_to(self.folder))
        homes = {each for each in inside if not (each / "__init__.py").exists() and not self.is_aside(each)}
        return homes.pop() if len(homes) == 1 and module not in stdlib_module_names else None


def _is_module(path: Path) -> bool:
    """A folder of data, such as `datasets` or `wandb`, does not hide the package of that name."""
    return path.with_name(f"{path.name}.py").is_file() or any(path.glob("*.py")) or any(path.glob("*/*.py"))


def _files_run(base: Path, parts: list[str], names: Iterable[str]) -> Iterator[Path]:
    """Yield the files that importing a module, and these names from it, runs."""
    modules = [base.joinpath(*parts[: index + 1]) for index in range(len(parts))] or [base]
    for module in [*modules, *(modules[-1] / name for name in names if name != "*")]:
        candidates = (module / "__init__.py", module.parent / f"{module.name}.py")
        yield from islice((each for each in candidates if each.is_file()), 1)
