"""Small packages to be installed editable."""

MODULE = """
#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C", "first", -1};
PyMODINIT_FUNC PyInit__C(void) { return PyModule_Create(&module); }
int answer(void) { return 42; }
"""
# As a detection toolkit's: a compiled module, a generated one, data from elsewhere, and a package from elsewhere.
SETUP = """
import os, shutil
from setuptools import Extension, find_packages, setup

open("kit/version.py", "w").write("VERSION = '1.0'\\n")
open("kit/zoo/MODELS", "w").write("resnet")
if not os.path.exists("kit/zoo/configs"):
    os.symlink(os.path.abspath("configs"), "kit/zoo/configs")
setup(
    name="kit",
    version="1.0",
    packages=[*find_packages(), "kit.extra"],
    package_dir={"kit.extra": "projects/Extra/extra"},
    package_data={"kit.zoo": ["MODELS", "configs/*.yaml"]},
    ext_modules=[Extension("kit._C", ["kit/csrc/module.c"])],
    entry_points={"console_scripts": ["kit = kit.cli:main"]},
)
"""
BY_PATH = """
import ctypes, glob, os
ANSWER = ctypes.CDLL(glob.glob(os.path.join(os.path.dirname(__file__), "_C*.so"))[0]).answer()
"""
KIT = {
    "setup.py": SETUP,
    "kit/__init__.py": "from . import _C\nfrom .version import VERSION\nVALUE = 1\n",
    "kit/cli.py": "def main():\n    import kit\n    print(kit.VALUE)\n",
    "kit/by_path.py": BY_PATH,
    "kit/zoo/__init__.py": "",
    "kit/csrc/module.c": MODULE,
    "configs/base.yaml": "depth: 50",
    "projects/Extra/extra/__init__.py": "VALUE = 1\n",
}


def pure(name, backend="setuptools.build_meta", requires="setuptools", root="", more=""):
    """Return the files of a package of one module, with a command of its own name."""
    system = f"[build-system]\nrequires = ['{requires}']\nbuild-backend = '{backend}'\n"
    project = f"[project]\nname = '{name}'\nversion = '1.0'\ndescription = 'x'\nscripts.{name} = '{name}:main'\n{more}"
    return {
        "pyproject.toml": system + project,
        f"{root}{name}/__init__.py": "VALUE = 1\ndef main():\n    print(VALUE)\n",
    }


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def files_in(folder):
    """Return the paths in a folder, but for bytecode and the project's two files."""
    names = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir()}
    return {name for name in names if "__pycache__" not in name and not name.startswith("envbuild.")}
