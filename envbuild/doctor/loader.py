"""Which file the dynamic loader would take for each library. Nothing of the framework is run."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from envbuild.binaries.coverage import package_of
from envbuild.binaries.library import read_symbols
from envbuild.binaries.nvidia import is_driver_library, product_of
from envbuild.compat.environment import opened_by_name
from envbuild.compat.findings import Finding
from envbuild.compat.subjects import ObservedBuild
from envbuild.doctor.types import Diagnosis
from envbuild.inventory.interpreter import Interpreter
from envbuild.inventory.scan import is_own_prefix
from envbuild.inventory.types import Inventory
from envbuild.inventory.windows import system_folders
from envbuild.matrix.types import Matrix
from envbuild.shipped import process
from envbuild.versions import cudnn_of_number

_TRACED = re.compile(r"^\s*(\S+) => (?:not found|(.+) \(0x[0-9a-f]+\))$", re.MULTILINE)


_TOOLKIT = Path("/usr/local/cuda/lib64")


@dataclass(frozen=True)
class Loader:
    """Asks this machine's loader, for one Python. A subclass answers for an image, from its files."""

    interpreter: Interpreter

    @property
    def root(self) -> Path:
        """The folder that the paths in the inventory start from."""
        return self.interpreter.prefix

    def shown(self, path: Path) -> str:
        """Return a path as the user knows it."""
        return str(path)

    def in_toolkit(self, name: str) -> Path | None:
        """Return the library of this name in the CUDA toolkit's usual folder, if it is there."""
        return _TOOLKIT / name if (_TOOLKIT / name).exists() else None

    def trace(self, library: Path, opened: Sequence[str], from_python: bool) -> dict[str, Path | None]:
        """Return the file for each name that a library links to or opens. Python's own search path may count too."""
        return trace(self._program(from_python), library, opened, self.interpreter.variables)

    def undefined(self, library: Path, from_python: bool) -> set[str]:
        """Return the symbols that would not be found for a library, or for those that it needs."""
        return _undefined(self._program(from_python), library, self.interpreter.variables)

    def cudnn_version(self, library: Path) -> Version | None:
        """Return the version of a cuDNN library, or None if it cannot be found out."""
        number = cudnn_number(self.interpreter.python, library, self.interpreter.variables)
        return cudnn_of_number(number) if number else None

    def _program(self, from_python: bool) -> Path:
        return self.interpreter.python if from_python else Path("/bin/sh")


def ask_loader(
    interpreter: Interpreter,
    inventory: Inventory,
    matrix: Matrix,
    build: ObservedBuild,
    diagnosis: Diagnosis,
    loader: Loader | None = None,
) -> Inventory:
    """Return the inventory with the cuDNN that a framework would load, and the libraries that it would not find.

    The files that would be picked, and any that shadow the environment's own, are added to `diagnosis`.
    """
    loader = loader or Loader(interpreter)
    parts, root = inventory.parts_of(matrix.frameworks[build.framework]), loader.root
    libraries = [each for part in parts for each in part.libraries]
    main = package_of(libraries).main or max(libraries, key=lambda each: each.size, default=None)
    if main is None:
        return inventory
    own, opened = {each.name: root / each.path for each in libraries}, opened_by_name(matrix, build)
    wheels = (each for name, each in inventory.wheels.items() if name.startswith("nvidia-"))
    nvidia = {library.name: root / library.path for each in wheels for library in each.libraries}
    # A framework loads its own files by their paths, and those of NVIDIA's wheels too if it depends on them.
    shipped = own | (nvidia if build.runtime != "supplied" else {})
    # Paddle also tries the toolkit's usual folder.
    shipped |= {name: path for name in opened if name.endswith(".so") and (path := loader.in_toolkit(name))}
    # conda's Python searches its own lib/, but not for a library that has a RUNPATH, as Paddle's has.
    traced = loader.trace(root / main.path, opened, not main.has_runpath)
    picked = {name: path or shipped.get(name) for name, path in traced.items() if not is_driver_library(name)}
    shadows: dict[Path, Path] = {}
    for name, path in picked.items():
        if path and product_of(name):
            cudnn = loader.cudnn_version(path) if re.match(r"libcudnn\.so|cudnn64_", name) else None
            inventory = replace(inventory, loaded_cudnn=cudnn or inventory.loaded_cudnn)
            if cudnn or re.search("cublas(?!Lt)|cudart", name):
                diagnosis.observe(name, f"{loader.shown(path)}{f' ({cudnn})' if cudnn else ''}")
            if hidden := _shadowed_by(name, path, interpreter.prefix, [*own.values(), *nvidia.values()]):
                shadows[path] = hidden
    lacking = loader.undefined(root / main.path, not main.has_runpath) if shadows else set()
    if _loads_its_own(build, shadows):
        lacking = {each for each in lacking if not re.match("_*(nvJitLink|nvrtc)", each)}
    for path, hidden in shadows.items():
        diagnosis.findings += _shadowing(loader, path, hidden, lacking, build.framework)
    first = replace(parts[0], not_found=tuple(name for name, path in picked.items() if path is None))
    return replace(inventory, components=tuple(first if each is parts[0] else each for each in inventory.components))


def _loads_its_own(build: ObservedBuild, shadows: Iterable[Path]) -> bool:
    """From 2.6, torch opens its own nvJitLink and NVRTC by their paths, unless its CUDA runtime is shadowed too."""
    is_recent = build.framework == "torch" and build.version >= Version("2.6")
    return is_recent and all(product_of(each.name) != "cudart" for each in shadows)


def _shadowed_by(name: str, path: Path, prefix: Path, files: Sequence[Path]) -> Path | None:
    """Return the environment's own copy of a library, if the loader picks one from elsewhere."""
    # The prefix of the system's own Python is /usr, which holds the CUDA toolkit too.
    is_system = os.name != "nt" and not is_own_prefix(prefix)
    # The environment may have it only with a version in its name.
    places = (*files, *(() if is_system else prefix.glob(f"lib/{name}*")))
    own = next((each for each in places if each.name.startswith(name) and each.exists()), None)
    is_own = (
        any(each.resolve() == path.resolve() for each in files) if is_system else path.resolve().is_relative_to(prefix)
    )
    return None if not own or is_own or own.samefile(path) else own


def _shadowing(loader: Loader, path: Path, own: Path, lacking: Set[str], framework: str) -> Iterator[Finding]:
    variable = "PATH" if os.name == "nt" else "LD_LIBRARY_PATH"
    message = (
        f"{loader.shown(path)} would be loaded in place of the environment's {loader.shown(own)}. Look at {variable}."
    )
    remedy = f"Take {loader.shown(path.parent)} off {variable}."
    if symbols := lacking and lacking & set(read_symbols(own, defined=True)):
        message += f" That copy lacks {min(symbols)}, which the framework's libraries call."
        yield Finding("library-shadowed", "error", message, subject=framework, remedy=remedy)
    else:
        yield Finding("library-shadowed", "warning", message, subject=framework, remedy=remedy)


def _undefined(program: Path, library: Path, env: Mapping[str, str]) -> set[str]:
    """Return the symbols that the loader would not find for a library or for those that it needs, as `ldd -r` does."""
    if os.name == "nt":
        return set()
    output = _traced(program, library, (), {**env, "LD_BIND_NOW": "1", "LD_WARN": "1"})
    return set(re.findall(r"(?:undefined symbol:|: symbol) (\w+)", output))


def _traced(program: Path, library: Path, opened: Sequence[str], env: Mapping[str, str]) -> str:
    """As ldd does, but from within this program, whose own search path counts too. LD_PRELOAD splits at spaces."""
    preload = " ".join([env.get("LD_PRELOAD", ""), f"./{library.name}", *opened])
    variables = {**env, "LD_TRACE_LOADED_OBJECTS": "1", "LD_PRELOAD": preload}
    return process.run([str(program), "--version"], variables, library.parent, 20).output


def trace(program: Path, library: Path, opened: Sequence[str], env: Mapping[str, str]) -> dict[str, Path | None]:
    """Return the file that the loader picks for each name that `library` links to or opens, or None for none."""
    if os.name == "nt":
        path = map(Path, filter(None, env.get("PATH", "").split(os.pathsep)))
        folders = [library.parent, program.parent, *system_folders(env), *path]
        return {name: next((f / name for f in folders if (f / name).is_file()), None) for name in opened}
    output = _traced(program, library, opened, env)
    found = {name: (library.parent / path).resolve() if path else None for name, path in _TRACED.findall(output)}
    return dict.fromkeys(opened) | found


def cudnn_number(python: Path, library: Path, env: Mapping[str, str]) -> int | None:
    """Ask a cuDNN library for its version number, since a copy's file name does not say."""
    source = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).cudnnGetVersion())"
    output = process.run([str(python), "-I", "-S", "-B", "-c", source, str(library)], env, timeout=20).output.strip()
    return int(output) if output.isdigit() else None
