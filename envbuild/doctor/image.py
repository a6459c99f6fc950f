"""Examines an image's files as `doctor` would from inside it. What is found holds for any host."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from packaging.version import Version

from envbuild.binaries.library import read_symbols
from envbuild.compat.environment import installed_builds
from envbuild.compat.findings import Finding, not_judged, unknown
from envbuild.doctor.loader import Loader, ask_loader
from envbuild.doctor.types import Diagnosis
from envbuild.errors import InputError
from envbuild.host.types import Host, text_or_none
from envbuild.inventory.image import pythons
from envbuild.inventory.image.files import ImageFiles, Link
from envbuild.inventory.image.loader import ImageLoader
from envbuild.inventory.image.pythons import Python
from envbuild.inventory.image.records import what_is_missing
from envbuild.inventory.image.settings import ImageSettings
from envbuild.inventory.interpreter import Interpreter
from envbuild.inventory.scan import scan_search_path
from envbuild.inventory.stored import dump_inventory, load_inventory
from envbuild.inventory.types import Inventory
from envbuild.matrix.types import Matrix

_FORWARD_COMPATIBILITY = "/usr/local/cuda/compat"


@dataclass(frozen=True)
class ImageScan:
    """What an image's files hold."""

    inventory: Inventory = field(default_factory=Inventory)
    # The path and the version of the Python whose packages those are. None where it has none.
    python: str | None = None
    python_version: str | None = None
    glibc: str | None = None
    # The version of the driver library that it carries for forward compatibility.
    compat_driver: str | None = None
    findings: tuple[Finding, ...] = ()

    def dump(self) -> str:
        """Return it as text that `load` reads."""
        findings = [each.to_json() | {"remedy": each.remedy} for each in self.findings]
        plain = asdict(replace(self, inventory=Inventory(), findings=()))
        return json.dumps(plain | {"inventory": dump_inventory(self.inventory), "findings": findings})

    @classmethod
    def load(cls, text: str) -> ImageScan | None:
        """Read what `dump` wrote, or return None if it is damaged."""
        try:
            data = json.loads(text)
            inventory, findings = load_inventory(data["inventory"]), tuple(Finding(**f) for f in data["findings"])
            return cls(**data | {"inventory": inventory, "findings": findings}) if inventory else None
        except (ValueError, TypeError, KeyError):
            return None


def scan_image(files: ImageFiles, settings: ImageSettings, matrix: Matrix, env: str | None = None) -> ImageScan:
    """Read the packages of the Python that a container would run, or of the one in `env`."""
    frameworks = pythons.folders_with_a_framework(files, matrix)
    python, findings = _named(files, settings, env) if env else _chosen(files, settings, list(frameworks))
    for folder, names in frameworks.items():
        if not (python and folder in python.folders):
            findings.append(
                not_judged(f"Not judged: {', '.join(names)} in {folder}. {_who_imports(files, settings, folder)}")
            )
    if not python:
        return ImageScan(findings=tuple(findings))

    loader = ImageLoader(files, settings.arch, python.library_path)
    tops = [*[python.prefix] * pythons.is_own_prefix(files, python.prefix), *python.folders]
    files.write_out(tops)
    folders = tuple(map(files.on_disk, python.folders))
    interpreter = Interpreter(files.on_disk(python.program), python.version, files.on_disk(python.prefix), folders, {})
    inventory = scan_search_path(interpreter.prefix, folders, matrix, files.root)
    inventory, asked = replace(inventory, system_libraries=loader.library_names()), Diagnosis()
    for build in installed_builds(matrix, inventory, Host("linux", settings.arch)).values():
        from_files = _FromFiles(interpreter, loader, python, inventory, asked)
        inventory = ask_loader(interpreter, inventory, matrix, build, asked, from_files)
    findings += [*asked.findings, *_driver_library(loader), *_unloadable(loader, python, inventory, matrix)]
    for name in (name for framework in matrix.frameworks.values() for name in framework.rivals):
        if name in inventory.wheels:
            findings += map(unknown, what_is_missing(files, python.folders, name))
    program = "".join((*settings.entrypoint, *settings.command)[:1])
    if (
        not env
        and pythons.PYTHON.fullmatch(posixpath.basename(program))
        and not pythons.on_path(files, settings, program)
    ):
        findings.append(unknown(f"The image's own command does not start: {program} is not found."))
    if unread := [path for path in files.unread if path.startswith(tuple(tops))]:
        findings.append(unknown(f"{unread[0]} could not be read: it is a hard link to a file of another kind."))
    carried = (re.fullmatch(r"libcuda\.so\.(\d{3}[.\d]+)", name) for name in files.names_in(_FORWARD_COMPATIBILITY))
    glibc, compat = loader.glibc(), next((match[1] for match in carried if match), None)
    return ImageScan(inventory, python.program, python.version, text_or_none(glibc), compat, tuple(findings))


def _named(files: ImageFiles, settings: ImageSettings, env: str) -> tuple[Python, list[Finding]]:
    place = posixpath.join(settings.workdir, env)
    program = pythons.in_prefix(files, place) or pythons.on_path(files, settings, env)
    if python := program and pythons.describe(files, settings, program):
        return python, []
    fix = "Name its program or its prefix by the path inside the image, such as /opt/conda/envs/train."
    raise InputError("bad-usage", f"--env: the image has no Python 3 at {env}.", fix)


def _chosen(files: ImageFiles, settings: ImageSettings, folders: list[str]) -> tuple[Python | None, list[Finding]]:
    """The Python that a container gets, if that has a framework, and else any that has. With doubts about it."""
    started = pythons.started_programs(files, settings)
    prefixes = filter(None, map(settings.variables.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    active = filter(None, (pythons.in_prefix(files, prefix) for prefix in prefixes))
    usual = list(filter(None, (pythons.describe(files, settings, program) for program in (*started, *active))))
    if python := next((each for each in usual if set(folders).intersection(each.folders)), None):
        if python.program in started:
            return python, []
        return python, [
            not_judged(f"{python.program} is judged as the active environment's, though not first on PATH.")
        ]
    if python := next(filter(None, (pythons.importer_of(files, settings, folder) for folder in folders)), None):
        first = "No Python is on the image's PATH"
        if started:
            first = f"{started[0]} has no framework" if usual else f"What {started[0]} starts cannot be told"
        message = f"{first}, so {python.program} is judged. If your job runs that one, say so with --env."
        return python, [unknown(message)]
    names = ", ".join(each.program for each in usual[:1])
    return next(iter(usual), None), [
        unknown(f"{names} has no framework." if names else "The image has no Python 3 on its PATH.")
    ]


def _who_imports(files: ImageFiles, settings: ImageSettings, folder: str) -> str:
    if python := pythons.importer_of(files, settings, folder):
        return f"`--env {python.program}` judges it."
    program = f"{folder.rpartition('/lib')[0]}/bin/python"
    if isinstance(files.entry(program), Link) and not files.is_file(program):
        return f"{program} is a link to a Python that the image does not have."
    return "No Python of the image imports from there."


@dataclass(frozen=True)
class _FromFiles(Loader):
    """Answers for an image's loader, with paths in the scratch folder."""

    image: ImageLoader
    python: Python
    inventory: Inventory
    diagnosis: Diagnosis

    @property
    def root(self) -> Path:
        return self.image.files.root

    def shown(self, path: Path) -> str:
        return self.image.files.in_image(path)

    def _written(self, path: str | None) -> Path | None:
        files = self.image.files
        if not (path and (real := files.resolve(path)) and (node := files.node(real))):
            return None
        files.write(real, node)
        return files.on_disk(real)

    def in_toolkit(self, name: str) -> Path | None:
        return self._written(f"/usr/local/cuda/lib64/{name}")

    def trace(self, library: Path, opened: Sequence[str], from_python: bool) -> dict[str, Path | None]:
        picked = self.image.trace(self.python.program if from_python else None, self.shown(library), opened)
        return {name: self._written(path) for name, path in picked.items()}

    def undefined(self, library: Path, from_python: bool) -> set[str]:
        loaded = [library, *filter(None, self.trace(library, (), from_python).values())]
        loaded = [path for path in loaded if self.image.layout(self.shown(path))]
        wanted = {symbol for path in loaded for symbol in read_symbols(path, defined=False)}
        for path in loaded:
            wanted.difference_update(read_symbols(path, defined=True))
        return wanted

    def cudnn_version(self, library: Path) -> Version | None:
        """It cannot be asked, so this goes by its file's name, or by that of the file that it is a copy of."""
        files, path = self.image.files, self.shown(library)
        for name in (library.name, *files.names_in(folder := posixpath.dirname(path))):
            match, other = re.fullmatch(r"libcudnn\.so\.(\d+\.\d+[.\d]*\d)", name), files.content(f"{folder}/{name}")
            if match and other and other.stat().st_size == library.stat().st_size:
                return Version(match[1])
        owned = (each.path for part in self.inventory.components if part.name for each in part.libraries)
        if path.removeprefix("/") not in owned:
            self.diagnosis.findings.append(unknown(f"Which release of cuDNN {path} is cannot be told from its name."))
        return None


def _driver_library(loader: ImageLoader) -> Iterator[Finding]:
    """The host's driver is mounted among the system's libraries, and LD_LIBRARY_PATH comes before those."""
    for folder in loader.library_path:
        # These are where it is mounted, over whatever the image has.
        if re.match(r"/usr/local/nvidia/|/usr/lib/wsl/", folder) or not loader.files.is_file(f"{folder}/libcuda.so.1"):
            continue
        real, remedy = loader.files.resolve(f"{folder}/libcuda.so.1") or "", f"Take {folder} off LD_LIBRARY_PATH."
        if "/stubs/" in real:
            message = f"LD_LIBRARY_PATH leads to {real}, a stub for linking, which is loaded in place of the driver."
            yield Finding("library-shadowed", "error", message, remedy=remedy)
        elif not re.fullmatch(r"(/usr)?/lib(64|/\w+-linux-gnu)/?", folder):
            message = (
                f"LD_LIBRARY_PATH leads to {real}, which is loaded in place of the host's driver, and may not suit it."
            )
            yield replace(unknown(message), remedy=remedy)
        return


def _unloadable(loader: ImageLoader, python: Python, inventory: Inventory, matrix: Matrix) -> Iterator[Finding]:
    """Packages that were copied from another stage may be for another Python, or another C library."""
    layout = loader.layout(python.program)
    uses_musl = layout is not None and any("musl" in name for name in layout.needed)
    for framework in matrix.frameworks.values():
        libraries = [each for part in inventory.parts_of(framework) for each in part.libraries]
        tags = {f"3.{match[1]}" for each in libraries if (match := re.search(r"\.cpython-3(\d+)", each.name))}
        if tags and python.version not in tags:
            message = f"{framework.title} is built for Python {min(tags)}, and {python.program} is {python.version}."
            remedy = f"Install it with Python {python.version}."
            yield Finding("python-mismatch", "error", message, subject=framework.name, remedy=remedy)
        if uses_musl and any(each.glibc for each in libraries):
            message = f"{framework.title} needs glibc, and {python.program} is built on musl, as Alpine's is."
            remedy = "Start from an image with glibc, such as Debian's or Ubuntu's."
            yield Finding("wrong-platform", "error", message, subject=framework.name, remedy=remedy)
