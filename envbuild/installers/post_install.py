"""Finishes an environment after its packages are in. Run it once, with the environment's own Python.

It gathers CUDA and cuDNN where the framework will find them, and makes activation set the project's variables.
It needs only the standard library of Python 3.6.
"""

import os
import re
import shlex
import sys
import sysconfig
from pathlib import Path
from typing import Dict, List, Tuple

# Only this folder goes on the loader's path. All of lib/ there would break the system's own git, ssh and curl.
LINKS = "lib/envbuild"

# Python runs this at every start, so that an IDE or a Jupyter kernel works without activation.
START_HOOK = """
import os
import sys

# Paddle 2 exports a zlib of its own, which corrupts Python's if Paddle is loaded first.
import zlib

for name, value in VARIABLES.items():
    os.environ.setdefault(name, value)

search = "PATH" if os.name == "nt" else "LD_LIBRARY_PATH"
present = [folder for folder in os.environ.get(search, "").split(os.pathsep) if folder]
if FOLDERS and present[: len(FOLDERS)] != FOLDERS:
    os.environ[search] = os.pathsep.join(FOLDERS + present)
    # Linux's loader reads its path once, so start over: but only once, and not in a program that embeds Python.
    own = os.path.realpath("/proc/self/exe") == os.path.realpath(sys.executable)
    if own and os.environ.get("_ENVBUILD_RESTARTED") != str(os.getpid()):
        os.environ["_ENVBUILD_RESTARTED"] = str(os.getpid())
        with open("/proc/self/cmdline", "rb") as stream:
            os.execv(sys.executable, stream.read().split(bytes(1))[:-1])
"""


def link_libraries(prefix: Path, site: Path, patterns: List[str]) -> None:
    """Paddle 2.x opens libcudnn.so and libcublas.so, names that the packages do not always have."""
    links = prefix / LINKS
    links.mkdir(parents=True, exist_ok=True)
    for folder in [prefix / "lib", *sorted(site.glob("nvidia/*/lib"))]:
        for library in sorted(path for pattern in patterns for path in folder.glob(pattern)):
            for name in (library.name, re.sub(r"\.so\..*", ".so", library.name)):
                if not os.path.lexists(str(links / name)):
                    (links / name).symlink_to(os.path.relpath(str(library), str(links)))


def sh_scripts(variables: Dict[str, str], search: Dict[str, str]) -> Tuple[str, str]:
    on, off = [], []
    for name in [*variables, *search]:
        saved = "_ENVBUILD_OLD_" + name
        on.append(f'if [ -n "${{{name}+set}}" ]; then export {saved}="${name}"; fi')
        off.append(f'if [ -n "${{{saved}+set}}" ]; then export {name}="${saved}"; else unset {name}; fi')
        off.append(f"unset {saved}")
    on += [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
    on += [f'export {name}={shlex.quote(value)}"${{{name}:+:${name}}}"' for name, value in search.items()]
    return "\n".join(on), "\n".join(off)


def bat_scripts(variables: Dict[str, str]) -> Tuple[str, str]:
    on, off = [], []
    for name, value in variables.items():
        text = re.sub(r'([\^&|<>()"])', r"^\1", value).replace("%", "%%")
        on += [f'@set "_ENVBUILD_OLD_{name}=%{name}%"', f"@set {name}={text}"]
        off += [f'@set "{name}=%_ENVBUILD_OLD_{name}%"', f"@set _ENVBUILD_OLD_{name}="]
    return "\n".join(on), "\n".join(off)


def ps1_scripts(variables: Dict[str, str]) -> Tuple[str, str]:
    on, off = [], []
    for name, value in variables.items():
        # PowerShell takes typographic quotes for quotes too.
        text = re.sub("(['\u2018-\u201b])", r"\1\1", value)
        on += [f"$Env:_ENVBUILD_OLD_{name} = $Env:{name}", f"$Env:{name} = '{text}'"]
        off += [f"$Env:{name} = $Env:_ENVBUILD_OLD_{name}", f"$Env:_ENVBUILD_OLD_{name} = $null"]
    return "\n".join(on), "\n".join(off)


def write_scripts(prefix: Path, suffix: str, scripts: Tuple[str, str], encoding: str) -> None:
    for index, stage in enumerate(("activate.d", "deactivate.d")):
        folder = prefix / "etc" / "conda" / stage
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ("envbuild" + suffix)).write_text(scripts[index] + "\n", encoding=encoding, errors="replace")


def write_start_hook(site: Path, variables: Dict[str, str], folders: List[str]) -> None:
    settings = f"VARIABLES = {variables!a}\nFOLDERS = {folders!a}\n"
    (site / "_envbuild_start.py").write_text(settings + START_HOOK, encoding="ascii")
    (site / "envbuild.pth").write_text("import _envbuild_start\n", encoding="ascii")


def main(libraries: List[str], variables: Dict[str, str], activation: bool) -> None:
    prefix, site = Path(sys.prefix).resolve(), Path(sysconfig.get_paths()["purelib"]).resolve()
    if not (prefix / "conda-meta").is_dir():
        sys.exit("Run this with the Python of the conda environment.")
    if os.name == "nt":
        folders = (
            [*site.glob("nvidia/*/bin"), *site.glob("nvidia/*/bin/x86_64"), prefix / "Library" / "bin"]
            if libraries
            else []
        )
        write_scripts(prefix, ".bat", bat_scripts(variables), "oem")
        write_scripts(prefix, ".ps1", ps1_scripts(variables), "utf-8-sig")
    else:
        folders = [prefix / LINKS] if libraries else []
        if libraries:
            link_libraries(prefix, site, libraries)
        if activation:
            search = {"LD_LIBRARY_PATH": str(prefix / LINKS)} if libraries else {}
            write_scripts(prefix, ".sh", sh_scripts(variables, search), "utf-8")
    if folders or variables:
        write_start_hook(site, variables, [str(folder) for folder in folders])
