"""Reads from a source archive what its build will need. It runs nothing."""

from __future__ import annotations

import ast
import re
import sys
import tarfile
import zipfile
from collections.abc import Collection, Iterator, Mapping
from configparser import ConfigParser
from configparser import Error as ConfigError
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path, PurePosixPath

from envbuild.errors import InputError
from envbuild.plan.switches import cuda_switches
from envbuild.toml import tomllib
from envbuild.versions import normal_name

_C_FAMILY = (".c", ".cc", ".cpp", ".cxx", ".pyx", ".cu")
_LANGUAGES = {**dict.fromkeys(_C_FAMILY, "c"), ".f": "fortran", ".f90": "fortran"}
_BY_FILE = {"Cargo.toml": "rust", "CMakeLists.txt": "cmake"}
# Such a file counts only if the build names one of these.
_NAMED_BY = {"rust": "rust|maturin", "cmake": "cmake|scikit.build|skbuild"}
_SCRIPTS = re.compile(
    r"setup\.(py|cfg)|pyproject\.toml|CMakeLists\.txt|.*\.cmake|meson\.build|Makefile|\w*build\w*\.py"
)
_EXTENSION = re.compile(r"ext[_-]modules|cffi_modules|rust_extensions|scikit.build|skbuild|mesonpy|maturin")
_CUDA = re.compile(
    r"CUDAExtension|CUDA_(HOME|PATH|ROOT)|(?<!nvidia-cuda-)\bnvcc\b|CUDAToolkit"
    r"|(?i:enable_language|find_package|project)\s*\([^)]*\bCUDA\b"
)
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from +(\w+)[\w.]* +import|import +([\w., ]+))")
_INCLUDE = re.compile(rb'# *include *[<"]([\w./-]+)')


@dataclass(frozen=True)
class Survey:
    """What a source's files show of its build."""

    # Those of `c`, `fortran`, `rust` and `cmake` that it may compile with.
    languages: frozenset[str] = frozenset()
    # Its scripts name a compiled module, so it needs a compiler for certain.
    has_extension: bool = False
    # Its scripts look for CUDA, and whether it has kernels for them to compile.
    uses_cuda: bool = False
    has_kernels: bool = False
    # It has kernels that its scripts leave alone, as does a package that compiles at first use.
    ships_kernels: bool = False
    # The build requirements that it declares, and the normalized names of what its setup.py imports.
    requires: tuple[str, ...] = ()
    imports: frozenset[str] = frozenset()
    # The headers that its code includes.
    includes: frozenset[str] = frozenset()
    # The words in capitals in its scripts, among which are the variables that they read.
    words: frozenset[str] = frozenset()
    # Its pyproject.toml describes it, which setuptools has understood only since 61.
    has_project_table: bool = False
    # The variables of which one must be set for it to compile its CUDA code.
    switches: frozenset[str] = frozenset()

    @property
    def tools(self) -> set[str]:
        """The names of all that its build imports or requires."""
        return {*self.imports, *self._required}

    @property
    def _required(self) -> set[str]:
        return {normal_name(re.split(r"[^\w.-]", text.strip())[0]) for text in self.requires}

    def needs_surroundings(self, frameworks: Collection[str]) -> bool:
        """Tell whether its setup.py may need what a build is given: CUDA, a framework, or an undeclared module."""
        undeclared = self.imports - self._required - set(map(normal_name, sys.stdlib_module_names)) - {"distutils"}
        # Old compiled code that asks for this is better had as a wheel for an older Python.
        undeclared -= {"pkg-resources"} if self.languages else set()
        return self.uses_cuda or bool(undeclared) or not self.tools.isdisjoint(frameworks)

    def __or__(self, other: Survey) -> Survey:
        """Return the survey of a source that needs all that these two do."""
        pairs = ((getattr(self, each.name), getattr(other, each.name)) for each in fields(self))
        return Survey(*(a + b if isinstance(a, tuple) else a | b for a, b in pairs))


def members(archive: Path, wanted: re.Pattern[str]) -> Iterator[tuple[str, bytes]]:
    """Yield the path of each file below an archive's top folder, with its content if the path is `wanted`."""
    try:
        if zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                for name in zipped.namelist():
                    yield name.partition("/")[2], zipped.read(name) if wanted.search(name) else b""
            return
        with tarfile.open(archive) as tar:
            for member in tar:
                stream = tar.extractfile(member) if member.isfile() and wanted.search(member.name) else None
                yield member.name.removeprefix("./").partition("/")[2], stream.read() if stream else b""
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise InputError("bad-package", f"{archive.name} is not a whole source archive: {error}.") from error


def survey(archive: Path) -> Survey:
    """Read a source archive."""
    return _survey(archive, archive.stat().st_mtime_ns)


@lru_cache(maxsize=32)
def _survey(archive: Path, _date: int) -> Survey:
    paths, scripts, includes = [], {}, set()
    for name, content in members(archive, re.compile(rf"/({_SCRIPTS.pattern})$|\.(c|cc|cpp|cxx|cu|cuh|h|hpp)$")):
        paths.append(path := PurePosixPath(name))
        if _SCRIPTS.fullmatch(path.name):
            scripts[path] = content.decode("utf-8-sig", errors="replace")
        else:
            includes |= {each.decode() for each in _INCLUDE.findall(content)}
    # A repository often holds other packages, which are built by themselves or not at all.
    nested = {path.parent for path in scripts if path.name in ("setup.py", "pyproject.toml") and path.parent.name}
    own = [path for path in paths if nested.isdisjoint(path.parents)]
    top = {path.name: text for path, text in scripts.items() if not path.parent.name}
    entry = "\n".join(text for name, text in top.items() if name != "Makefile" and "cmake" not in name.lower())
    has_extension = bool(_EXTENSION.search(entry))
    may_compile = has_extension or any(name.endswith(".py") for name in top)
    # Its other scripts count only if the build may lead to them.
    leads_on = has_extension or "cmdclass" in entry
    text = "\n".join(scripts[path] for path in own if path in scripts) if leads_on else entry
    languages = {_BY_FILE.get(path.name) or _LANGUAGES.get(path.suffix.lower()) for path in own if may_compile}
    languages -= {name for name, sign in _NAMED_BY.items() if not re.search(sign, entry.lower())}
    imported = _imported(top.get("setup.py", ""))
    own_modules = imported & {path.parts[0].removesuffix(".py") for path in paths if path.parts}
    helpers = _helpers(archive, own_modules)
    uses_cuda, has_cu_files = bool(_CUDA.search(text)), any(path.suffix == ".cu" for path in own)
    return Survey(
        languages=frozenset(filter(None, [*languages, "c" * (has_extension or uses_cuda or any(languages))])),
        has_extension=has_extension,
        uses_cuda=uses_cuda,
        has_kernels=has_cu_files and uses_cuda,
        ships_kernels=has_cu_files and not uses_cuda,
        requires=tuple(_declared(top, archive)),
        imports=frozenset(map(normal_name, imported - own_modules)),
        includes=frozenset(includes),
        words=frozenset(re.findall(r"\b[A-Z][A-Z0-9_]+\b", "\n".join([text, *helpers]))),
        has_project_table=bool(re.search(r"(?m)^\s*\[project\]", top.get("pyproject.toml", ""))),
        switches=cuda_switches(top.get("setup.py", "")) if uses_cuda else frozenset(),
    )


def _imported(script: str) -> set[str]:
    return {name for parts in _IMPORT.findall(script) for name in re.findall(r"(?:^|,) *(\w+)", "".join(parts))}


def _helpers(archive: Path, modules: Collection[str]) -> list[str]:
    """Return the text of the source's own modules that its setup.py imports, since they may read variables for it."""
    wanted = re.compile(rf"^(\./)?[^/]+/({'|'.join(modules)})(/.*)?\.py$")
    return [content.decode("latin-1") for _, content in members(archive, wanted)] if modules else []


def _declared(top: Mapping[str, str], archive: Path) -> Iterator[str]:
    try:
        project = tomllib.loads(top.get("pyproject.toml", ""))
    except tomllib.TOMLDecodeError as error:
        raise InputError("bad-package", f"The pyproject.toml in {archive.name} is not valid: {error}.") from error
    system, hatch = project.get("build-system", {}), project.get("tool", {}).get("hatch", {}).get("build", {})
    yield from system.get("requires", ())
    for table in (hatch, hatch.get("targets", {}).get("wheel", {})):
        for part in (table, *table.get("hooks", {}).values()):
            yield from part.get("dependencies", ()) if part.get("enable-by-default", True) else ()
    if system.get("build-backend", "setuptools").startswith("setuptools"):
        yield from ("setuptools", "wheel")
    with suppress(ConfigError):
        settings = ConfigParser(interpolation=None)
        settings.read_string(top.get("setup.cfg", ""))
        yield from filter(None, settings.get("options", "setup_requires").splitlines())
    with suppress(SyntaxError, ValueError):
        yield from _setup_requires(ast.parse(top.get("setup.py", "")))


def _setup_requires(tree: ast.AST) -> Iterator[str]:
    """Yield what is written out as a list, there or in a variable. setuptools itself fetches what is computed."""
    nodes = list(ast.walk(tree))
    assigned = {ast.unparse(each.targets[0]): each.value for each in nodes if isinstance(each, ast.Assign)}
    for keyword in (each for each in nodes if isinstance(each, ast.keyword) and each.arg == "setup_requires"):
        value = assigned.get(ast.unparse(keyword.value), keyword.value)
        for item in value.elts if isinstance(value, ast.List | ast.Tuple) else [value]:
            if isinstance(item, ast.Constant) and isinstance(item.value, str):
                yield item.value
