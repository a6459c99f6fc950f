"""Finds an image's Pythons, and works out from their files where each imports from, as `site` would."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from envbuild.binaries.wheel import distribution
from envbuild.inventory.image.files import ImageFiles
from envbuild.inventory.image.settings import ImageSettings
from envbuild.matrix.types import Matrix

PYTHON = re.compile(r"python(3(\.\d+t?)?)?")
_VERSIONED = re.compile(r"python(3\.\d+t?)m?")
# Where installers keep unpacked packages that nothing imports.
_CACHE = re.compile(r"/(pkgs|\.cache|archive-v\d+)/")


@dataclass(frozen=True)
class Python:
    """One Python of an image."""

    program: str
    # Such as 3.12.
    version: str
    prefix: str
    # The folders of its `sys.path` that may hold packages, in order, and with no link in them.
    folders: tuple[str, ...]
    # LD_LIBRARY_PATH, once it has started.
    library_path: tuple[str, ...]


def on_path(files: ImageFiles, settings: ImageSettings, name: str) -> str | None:
    """Return the program that a shell would start for this name."""
    places = [settings.workdir] if "/" in name else settings.folders_in("PATH")
    return next(filter(files.is_file, (posixpath.normpath(posixpath.join(each, name)) for each in places)), None)


def in_prefix(files: ImageFiles, prefix: str) -> str | None:
    """Return the Python of a virtual environment, a conda environment or another prefix."""
    programs = (
        f"{prefix.rstrip('/')}/bin/{name}" for name in files.names_in(f"{prefix}/bin") if PYTHON.fullmatch(name)
    )
    return next(filter(files.is_file, programs), None)


def command_words(settings: ImageSettings) -> list[str]:
    """Return the words of the entry point and the command, with those of a shell's script among them."""
    return re.findall(r"""[^\s"';&|]+""", " ".join((*settings.entrypoint, *settings.command)))


def started_programs(files: ImageFiles, settings: ImageSettings) -> list[str]:
    """Return the Pythons that a container gets without being told: its command's first, and then that on PATH."""
    command = " ".join(words := command_words(settings))
    named: list[str | None] = []
    for name in re.findall(r"(?:conda|mamba) (?:activate|run(?: -\S+)*? (?:-n|--name|-p|--prefix))[ =](\S+)", command):
        environments = (path for path, _ in files.folders() if path.endswith(f"/envs/{name}"))
        named.append(in_prefix(files, next(environments, name)))
    for word in words:
        folder, name = posixpath.split(posixpath.join(settings.workdir, word))
        if PYTHON.fullmatch(name):
            named.append(on_path(files, settings, word))
        elif "/" in word and folder.endswith("/bin") and is_own_prefix(files, posixpath.dirname(folder)):
            # `activate`, or a program such as torchrun.
            named.append(in_prefix(files, posixpath.dirname(folder)))
    if programs := list(filter(None, named)):
        return programs[:1]
    return list(filter(None, (on_path(files, settings, name) for name in ("python", "python3"))))


def is_own_prefix(files: ImageFiles, prefix: str) -> bool:
    """Tell whether a folder is a virtual environment or a conda environment."""
    return files.is_file(f"{prefix}/pyvenv.cfg") or files.is_folder(f"{prefix}/conda-meta")


def folders_with_a_framework(files: ImageFiles, matrix: Matrix) -> dict[str, list[str]]:
    """Return each folder that has a framework's record, with the names and versions of those in it."""
    rivals = {name for each in matrix.frameworks.values() for name in each.rivals}
    found: dict[str, list[str]] = {}
    for path, _ in files.folders():
        above, name = posixpath.split(path)
        if name.endswith((".dist-info", ".egg-info")) and (record := distribution(name))[0] in rivals:
            is_stand_in = files.text(f"{path}/INSTALLER").startswith("envbuild")
            if not is_stand_in and ("/site-packages/" in path or not _CACHE.search(path)) and "/pkgs/" not in path:
                found.setdefault(above, []).append(" ".join(filter(None, record)))
    return found


def importer_of(files: ImageFiles, settings: ImageSettings, folder: str) -> Python | None:
    """Return the Python that a folder of packages belongs to, or None if it has none that works."""
    prefixes = [str(each).rstrip("/") for each in PurePosixPath(folder).parents]
    for prefix in (*prefixes, "/usr/local", "/usr"):
        for name in filter(PYTHON.fullmatch, files.names_in(f"{prefix}/bin")):
            if (python := describe(files, settings, f"{prefix}/bin/{name}")) and folder in python.folders:
                return python
    return None


def describe(files: ImageFiles, settings: ImageSettings, program: str) -> Python | None:
    """Return the Python 3 that a program is, or None if it is none: a wrapper script, Python 2 or a broken link."""
    real, folder = files.resolve(program), files.resolve(posixpath.dirname(program))
    if not (real and folder and files.content(real)) or re.match(r"python2", posixpath.basename(real)):
        return None
    # A virtual environment is known by the place of the link, and not by where that leads.
    config = next(filter(files.is_file, (f"{folder}/pyvenv.cfg", f"{folder}/../pyvenv.cfg")), None)
    options = {
        key.lower(): value for key, value in re.findall(r"(?m)^([\w-]+) *= *(.*?)\s*$", files.text(config or ""))
    }
    virtual = files.resolve(f"{folder}/..") if config else None
    versions = _versions(files, real, virtual)
    starts = [posixpath.dirname(real), *filter(None, [options.get("home")])]
    bases = settings.folders_in("PYTHONHOME")[:1] or [str(up) for each in starts for up in PurePosixPath(each).parents]
    found = next((each for base in bases for each in _standard_libraries(files, base, versions)), None)
    if not found:
        return None
    base, version, standard = found
    sees_system = not virtual or options.get("include-system-site-packages", "true").lower() == "true"
    site = files.text(f"{standard}/site.py")
    own = _sites(virtual, version, site) if virtual else []
    system = _sites(base, version, site) if sees_system else []
    hook = _start_hook(files, [*own, *system])
    has_user_site = sees_system and not hook and not settings.variables.get("PYTHONNOUSERSITE")
    user = [f"{_user_base(files, settings)}/lib/python{version}/site-packages"] * has_user_site
    sites = [each for site in (*own, *user, *system) for each in (site, *_added_by_pth(files, site))]
    # envbuild's start hook moves other packages and libraries behind the environment's own.
    extra = settings.folders_in("PYTHONPATH")
    folders = map(files.resolve, [*sites, *extra] if hook else [*extra, *sites])
    first = [*hook.get("folders", ()), *sorted(set(hook.get("shipped", {}).values()))]
    return Python(
        program,
        version.removesuffix("t"),
        virtual or base,
        tuple(dict.fromkeys(each for each in folders if each and files.is_folder(each))),
        (*first, *settings.folders_in("LD_LIBRARY_PATH")),
    )


def _versions(files: ImageFiles, real: str, virtual: str | None) -> list[str]:
    """What a program's name shows of its version. A copy in a virtual environment goes by that one's folders."""
    for names in ([posixpath.basename(real)], files.names_in(f"{virtual}/lib") if virtual else []):
        if versions := [match[1] for name in names if (match := _VERSIONED.fullmatch(name))]:
            return versions
    return []


def _standard_libraries(files: ImageFiles, base: str, versions: list[str]) -> Iterator[tuple[str, str, str]]:
    """Yield the resolved prefix, the version and the folder of each standard library in a prefix."""
    for folder in (f"{base}/lib64", f"{base}/lib"):
        for match in filter(None, map(_VERSIONED.fullmatch, files.names_in(folder))):
            standard = f"{folder}/{match[0]}"
            if match[1] in (versions or [match[1]]) and {"os.py", "os.pyc"} & set(files.names_in(standard)):
                yield files.resolve(base) or base, match[1], standard


def _sites(prefix: str, version: str, site: str) -> list[str]:
    """Debian and Fedora each change `site`, whose source this is given, to look in /usr/local too."""
    usual = [f"{prefix}/{lib}/python{version}/site-packages" for lib in ("lib64", "lib")]
    if "dist-packages" in site:
        debian = [f"{prefix}/{each}/dist-packages" for each in (f"local/lib/python{version}", "lib/python3")]
        return [*usual * (prefix != "/usr"), *debian, f"{prefix}/lib/python{version}/dist-packages"]
    return [*_sites("/usr/local", version, ""), *usual] if prefix == "/usr" and "RPM_BUILD_ROOT" in site else usual


def _added_by_pth(files: ImageFiles, site: str) -> Iterator[str]:
    for name in (name for name in files.names_in(site) if name.endswith(".pth")):
        for line in files.text(f"{site}/{name}").splitlines():
            if line.strip() and not line.startswith(("#", "import ", "import\t")):
                yield posixpath.join(site, line.rstrip())


def _user_base(files: ImageFiles, settings: ImageSettings) -> str:
    user = settings.user.partition(":")[0] or "0"
    rows = (line.split(":") for line in files.text("/etc/passwd").splitlines())
    listed = next((row[5] for row in rows if len(row) > 5 and user in (row[0], row[2])), "/")
    return settings.variables.get("PYTHONUSERBASE") or f"{settings.variables.get('HOME') or listed}/.local"


def _start_hook(files: ImageFiles, sites: list[str]) -> Mapping[str, Any]:
    """The folders that envbuild's start hook puts on the loader's path. It is empty where there is no hook."""
    for site in (each for each in sites if files.is_file(f"{each}/envbuild.pth")):
        with suppress(ValueError, SyntaxError, TypeError, AttributeError, KeyError):
            found = dict(re.findall(r"(?m)^    (folders|shipped)=(.*),$", files.text(f"{site}/_envbuild_start.py")))
            shipped = {name: str(folder) for name, folder in ast.literal_eval(found["shipped"]).items()}
            return {"folders": list(map(str, ast.literal_eval(found["folders"]))), "shipped": shipped}
    return {}
