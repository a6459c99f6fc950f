"""Finishes an environment after its packages are in. Run it once, with the environment's own Python.

It gathers CUDA and cuDNN where the framework will find them, keeps the machine's own libraries from taking their
place, and makes activation set the project's variables.
It needs only the standard library of Python 3.6.
"""

import hashlib
import json
import os
import re
import shlex
import sys
import sysconfig
from pathlib import Path
from typing import Dict, List, Optional, Tuple

# Only this folder goes on the loader's path. All of lib/ there would break the system's own git, ssh and curl.
LINKS = "lib/envbuild"


def link_libraries(prefix: Path, site: Path, patterns: List[str]) -> None:
    """Link the matching libraries into one folder, also under the unversioned names that Paddle 2.x opens."""
    links = prefix / LINKS
    links.mkdir(parents=True, exist_ok=True)
    for folder in [prefix / "lib", *sorted(site.glob("nvidia/*/lib"))]:
        for library in sorted(path for pattern in patterns for path in folder.glob(pattern)):
            for name in (library.name, re.sub(r"\.so\..*", ".so", library.name)):
                if not os.path.lexists(str(links / name)):
                    (links / name).symlink_to(os.path.relpath(str(library), str(links)))


def sh_scripts(variables: Dict[str, str], search: Dict[str, str]) -> Tuple[str, str]:
    """Return the sh scripts that set the variables and restore them. Values in `search` go first on a path."""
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
    """Return the cmd scripts that set the variables and restore them.

    cmd reads a script in whichever code page its console has. So a value outside ASCII is unset instead, as cmd does
    with an empty one, and the start hook gives it to Python.
    """
    on, off = [], []
    for name, value in variables.items():
        text = re.sub(r'([\^&|<>()"])', r"^\1", value).replace("%", "%%") if re.fullmatch("[\t -~]*", value) else ""
        on += [f'@set "_ENVBUILD_OLD_{name}=%{name}%"', f"@set {name}={text}"]
        off += [f'@set "{name}=%_ENVBUILD_OLD_{name}%"', f"@set _ENVBUILD_OLD_{name}="]
    return "\n".join(on), "\n".join(off)


def ps1_scripts(variables: Dict[str, str]) -> Tuple[str, str]:
    """Return the PowerShell scripts that set the variables and restore them."""
    on, off = [], []
    for name, value in variables.items():
        # PowerShell takes typographic quotes for quotes too.
        text = re.sub("(['\u2018-\u201b])", r"\1\1", value)
        on += [f"$Env:_ENVBUILD_OLD_{name} = $Env:{name}", f"$Env:{name} = '{text}'"]
        off += [f"$Env:{name} = $Env:_ENVBUILD_OLD_{name}", f"$Env:_ENVBUILD_OLD_{name} = $null"]
    return "\n".join(on), "\n".join(off)


def write_scripts(prefix: Path, suffix: str, scripts: Tuple[str, str], encoding: str) -> None:
    """Write a pair of scripts where conda runs them on activation and deactivation."""
    for index, stage in enumerate(("activate.d", "deactivate.d")):
        folder = prefix / "etc" / "conda" / stage
        folder.mkdir(parents=True, exist_ok=True)
        # Scripts run in the order of their names, and the project's values must outlast those that packages set.
        (folder / ("~envbuild" + suffix)).write_text(scripts[index] + "\n", encoding=encoding, errors="replace")


def shipped_libraries(site: Path, owners: List[str]) -> Dict[str, str]:
    """Return the folder of each library that the frameworks and NVIDIA's wheels hold."""
    paths = sorted(path for owner in [*owners, "nvidia"] for path in site.glob(owner + "*/**/lib*.so*"))
    return {path.name: str(path.parent) for path in paths}


def modules_of(site: Path, distributions: List[str]) -> List[str]:
    """Return the top-level modules that these distributions have installed."""
    names = set()
    for record in site.glob("*.dist-info/RECORD"):
        if re.sub(r"[-_.]+", "-", record.parent.name.rsplit("-", 2)[0]).lower() in distributions:
            lines = record.read_text(encoding="utf-8", errors="replace").splitlines()
            names.update(re.findall(r"(?m)^(\w+)(?:/__init__)?\.py,", "\n".join(lines)))
    # Some wheels install these by mistake, and projects have their own.
    return sorted(names - {"test", "tests", "docs", "examples", "tools", "utils", "benchmarks", "scripts"})


def stand_in(site: Path, name: str, version: str) -> None:
    """Make pip take this distribution for installed, so that it never puts it over the chosen build."""
    folder = site / f"{name.replace('-', '_')}-{version}.dist-info"
    folder.mkdir(exist_ok=True)
    (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (folder / "INSTALLER").write_text("envbuild\n")
    (folder / "WHEEL").write_text("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    files = ("METADATA", "INSTALLER", "WHEEL", "RECORD")
    (folder / "RECORD").write_text("".join(f"{folder.name}/{file},,\n" for file in files))


def offer_compiler(prefix: Path, site: Path) -> Optional[str]:
    """Put ptxas on PATH, where some releases look for it, and return the folder in which XLA finds libdevice."""
    for ptxas in sorted(site.glob("nvidia/*/bin/ptxas*")):
        if os.name != "nt" and not os.path.lexists(str(prefix / "bin/ptxas")):
            (prefix / "bin/ptxas").symlink_to(os.path.relpath(str(ptxas), str(prefix / "bin")))
        return ptxas.parents[1].as_posix()
    return None


def add_container_hook(source: str) -> None:
    """Have every start of this Python run container_hook.py, which is `source`. It is for images."""
    site = Path(sysconfig.get_paths()["purelib"])
    (site / "_envbuild_container.py").write_text(source, encoding="ascii")
    line = "import _envbuild_container; _envbuild_container.prepare()\n"
    (site / "envbuild-container.pth").write_text(line, encoding="ascii")


def main(
    hook: str,
    libraries: List[str],
    variables: Dict[str, str],
    activation: bool,
    protected: List[str],
    frameworks: List[str],
    stands_in_for: Dict[str, str],
    dl_sym: str,
    driver_alias: str = "",
) -> None:
    """Link the libraries, and write the activation scripts and the start hook, in this Python's own prefix."""
    prefix, site = Path(sys.prefix).resolve(), Path(sysconfig.get_paths()["purelib"]).resolve()
    if not (prefix / "conda-meta").is_dir():
        sys.exit("Run this with the Python of the conda environment.")
    if os.name == "nt" and variables.get("CUDA_VISIBLE_DEVICES") == "":
        # An empty variable counts as unset there, and would hide no GPU.
        variables = {**variables, "CUDA_VISIBLE_DEVICES": "-1"}
    # A digest, because cmd's code page may lack some letters of the path.
    mark = hashlib.sha256(os.fsencode(str(prefix))).hexdigest()[:12] if variables else ""
    activated = {"PYTHONNOUSERSITE": "1", **variables, "_ENVBUILD_ACTIVE": mark}
    has_own_libraries = bool(libraries or driver_alias)
    if os.name == "nt":
        folders = [*site.glob("nvidia/*/bin"), *site.glob("nvidia/*/bin/x86_64"), prefix / "Library" / "bin"]
        write_scripts(prefix, ".bat", bat_scripts(activated), "ascii")
        write_scripts(prefix, ".ps1", ps1_scripts(activated), "utf-8-sig")
        # For `envbuild run`, which sets them without a shell.
        (prefix / "etc/conda/activate.d/~envbuild.json").write_text(json.dumps(activated), encoding="ascii")
    else:
        folders = [prefix / LINKS]
        if has_own_libraries:
            link_libraries(prefix, site, libraries)
        if driver_alias:
            (prefix / LINKS / "libcuda.so").write_bytes(bytes.fromhex(driver_alias))
        if activation:
            search = {"LD_LIBRARY_PATH": str(prefix / LINKS)} if has_own_libraries else {}
            write_scripts(prefix, ".sh", sh_scripts(activated, search), "utf-8")
    for name, version in stands_in_for.items():
        stand_in(site, name, version)
    preload = prefix / LINKS / "dl_sym.so"
    if dl_sym:
        preload.write_bytes(bytes.fromhex(dl_sym))
    settings = {
        "variables": variables,
        "mark": mark,
        "folders": [str(folder) for folder in folders] if has_own_libraries else [],
        "shipped": shipped_libraries(site, frameworks),
        "modules": sorted({*modules_of(site, protected), *frameworks}),
        "compiler": offer_compiler(prefix, site) if "xla" in libraries else None,
        "preload": str(preload) if dl_sym else None,
    }
    arguments = "".join(f"    {name}={value!a},\n" for name, value in settings.items())
    (site / "_envbuild_start.py").write_text(f"{hook}\n\nstart(\n{arguments})\n", encoding="ascii")
    (site / "envbuild.pth").write_text("import _envbuild_start\n", encoding="ascii")
