"""Tells apart the files of a local package: its code, what says how it is built, and what its build compiles."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

# The first two make a folder a package.
SCRIPTS = ("pyproject.toml", "setup.py", "setup.cfg")

_NATIVE = re.compile(
    r"\.(c|cc|cpp|cxx|c\+\+|cu|cuh|h|hh|hpp|hxx|inl|inc|ipp|tpp|ptx|pyx|pxd|pxi|rs|f|f90|pyf|i|proto|\w+\.in|cmake|mk|a)$"
    r"|(^|/)(CMakeLists\.txt|Makefile|meson\.build|meson_options\.txt|Cargo\.(toml|lock)|lib[^/]+\.so[\d.]*)$",
    re.IGNORECASE,
)
# Signs that a build does more than copy Python files.
_COMPILES = re.compile(
    r"ext[_-]modules(?!\s*=\s*\[\s*\])|Extension|cmdclass|cffi_modules|rust_extensions|scikit.build|skbuild|mesonpy"
    r"|maturin|cmake|\bmake\b['\"]|nvcc|protoc|\.hooks\.(?!vcs)|backend-path|poetry\.build\]|\nbuild *=|pdm\.backend"
    r"|setup\(\s*\*\*"
)
_BUILD_HOOKS = ("MANIFEST.in", "hatch.toml", "hatch_build.py", "pdm_build.py", "build.py")


def is_package(folder: Path) -> bool:
    """Tell whether a folder has a pyproject.toml or a setup.py."""
    return any((folder / name).is_file() for name in SCRIPTS[:2])


def is_code(name: str) -> bool:
    """Tell whether a path names Python, or something that a build may compile."""
    return name.endswith((".py", ".pyi")) or bool(_NATIVE.search(name))


@dataclass(frozen=True)
class Scripts:
    """The text of a package's pyproject.toml, setup.py and setup.cfg, and what follows from it."""

    text: str

    @classmethod
    def of(cls, folder: Path) -> Scripts:
        """Read them from a folder."""
        return cls.made_of(path.read_bytes() for name in SCRIPTS if (path := folder / name).is_file())

    @classmethod
    def made_of(cls, contents: Iterable[bytes]) -> Scripts:
        """Join their contents, without the comments."""
        return cls(re.sub(r"(?m)(^|\s)#.*", "", b"\n".join(contents).decode(errors="replace")))

    @property
    def requirement_files(self) -> list[str]:
        """Patterns for the files from which they may read requirements, beside requirements*.txt."""
        named = re.findall(r"""["' ](?:\./)?((?:\w[\w.-]*/)*[\w.-]*(?:req|dep)[\w./-]*\.(?:txt|in))\b""", self.text)
        folders = ["requirements/**/*.txt", "requirements/**/*.in"] if "requirements" in self.text else []
        return [*folders, *sorted({name for name in named if ".." not in name})]

    @property
    def _copied_programs(self) -> list[str]:
        """Patterns for the files that setuptools copies into `bin`, as `scripts=["tools/train"]` asks."""
        lists = re.findall(
            r"(?<![\w.])(?:scripts|script-files) *=((?: *[\w.(]*[\[(][^\])]*)|(?:\n[ \t]+\S+)+)", self.text
        )
        paths = (path for each in lists for path in re.findall(r"""(?:["']|\n[ \t]+)(?:\./)?([\w*][\w./*-]*)""", each))
        return sorted({re.escape(path).replace(r"\*", "[^/]*") for path in paths})

    @property
    def build_inputs(self) -> re.Pattern[str]:
        """Matches the path of each file whose change calls for a new build of an editable package.

        The package's own Python is not among them, even where setup.py imports it for its version.
        """
        names = [*SCRIPTS, *_BUILD_HOOKS, *(name for name in self.requirement_files if "*" not in name)]
        names += re.findall(r"[\w/]*build\w*\.py\b", self.text)
        patterns = [*map(re.escape, names), *self._copied_programs]
        if "requirements" in self.text:
            patterns += [r"requirements[^/]*\.txt", r"requirements/.*\.(txt|in)"]
        helpers = re.findall(r"(?m)^\s*(?:from|import) +((?:\w+\.)*?\w*(?:build|setup)\w*)", self.text)
        helpers = [name for name in helpers if not name.startswith(("setuptools", "distutils"))]
        patterns += [rf"{name.replace('.', '/')}(/.*)?\.py" for name in helpers]
        own = f"^({'|'.join(patterns)})$"
        return re.compile(f"{own}|(?i:{_NATIVE.pattern})" if helpers or _COMPILES.search(self.text) else own)
