"""An environment's wheels as a pylock.toml (PEP 751), and what such a file cannot carry."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import tomli_w
from packaging.markers import Marker
from packaging.pylock import Package, PackageWheel, Pylock
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from envbuild.plan.recipe import Recipe
from envbuild.project.lock import Environment, Wheel
from envbuild.project.values import conda_name

FILE = "pylock.toml"

_SYSTEMS = {"linux-64": ("linux", "x86_64"), "linux-aarch64": ("linux", "aarch64"), "win-64": ("win32", "AMD64")}
_NAMED = 8
_WRAPPER = textwrap.TextWrapper(110, "  ", "    ", break_long_words=False, break_on_hyphens=False)


@dataclass(frozen=True)
class LeftOut:
    """A part of the environment that pylock.toml does not have."""

    name: str
    kind: Literal["conda", "source", "apt", "variable"]
    version: str | None = None


def wheels_of(environment: Environment) -> list[Wheel]:
    """Return the packages that pylock.toml carries: those that need no build."""
    return sorted((each for each in environment.wheels if each not in environment.sources), key=lambda each: each.name)


def left_out(recipe: Recipe) -> tuple[LeftOut, ...]:
    """Return what the environment has beside its wheels, but for Python and pip with what those need."""
    environment = recipe.environment
    asked = {conda_name(text) for text in recipe.lock.request.get("conda", ())}
    with_python = _needed_by(environment, ("python", "pip", "python_abi")) - asked
    # Those that explain the others come first.
    needed = {conda_name(text) for each in environment.conda for text in each.depends} - asked
    conda = sorted(environment.conda, key=lambda each: (each.name in needed, each.name))
    return (
        *(LeftOut(each.name, "conda", each.version) for each in conda if each.name not in with_python),
        *(LeftOut(each.name, "source", each.version) for each in environment.sources),
        *(LeftOut(name, "apt") for name in recipe.lock.apt),
        *(LeftOut(name, "variable") for name in sorted(recipe.variables)),
    )


def _needed_by(environment: Environment, names: Iterable[str]) -> set[str]:
    depends = {each.name: [conda_name(text) for text in each.depends] for each in environment.conda}
    found, waiting = set(), list(names)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += depends.get(name, ())
    return found


def omissions(recipe: Recipe) -> list[str]:
    """Return a line for each kind of thing that an environment made from pylock.toml lacks."""
    environment, absent = recipe.environment, left_out(recipe)

    def some(kind: str) -> str:
        names = [each.name for each in absent if each.kind == kind]
        return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if names[_NAMED:] else "")

    kinds = {
        "the framework itself, which is conda-forge's build": ", ".join(
            build.framework for build in environment.builds if build.source == "conda-forge"
        ),
        "conda packages": some("conda"),
        "packages that are built from source": ", ".join(map(_source, environment.sources)),
        "apt packages": some("apt"),
        "variables": some("variable"),
        "envbuild's links to libraries, without which these may not load": ", ".join(
            build.framework for build in environment.builds if environment.libraries
        ),
    }
    return [f"{kind}: {names}" for kind, names in kinds.items() if names]


def _source(wheel: Wheel) -> str:
    return f"{wheel.name} ({'-e ' * wheel.editable}{wheel.origin or wheel.version})"


def render_pylock(recipe: Recipe, addresses: Mapping[str, str], project: str) -> str:
    """Return the text of pylock.toml.

    `addresses` are those of the wheels that are downloaded, by name. `project` is the path from the file's folder to
    the project's, for the wheels that are files in it.
    """
    environment = recipe.environment

    def package(wheel: Wheel) -> Package:
        path = f"{project}/{wheel.origin.removeprefix('./')}" if wheel.origin else None
        file = PackageWheel(name=wheel.file, url=addresses.get(wheel.name), path=path, hashes={"sha256": wheel.sha256})
        return Package(
            name=canonicalize_name(wheel.name), version=Version(wheel.version), index=wheel.index, wheels=[file]
        )

    python = f"{environment.python.major}.{environment.python.minor}"
    system, machine = _SYSTEMS[environment.platform]
    lock = Pylock(
        lock_version=Version("1.0"),
        environments=[Marker(f"sys_platform == '{system}' and platform_machine == '{machine}'")],
        requires_python=SpecifierSet(f"=={python}.*"),
        created_by="envbuild",
        packages=[package(wheel) for wheel in wheels_of(environment)],
    )
    lock.validate()
    lines = [
        f"The wheels of {environment}, for {environment.platform}.",
        "Written by `envbuild render pylock`. To install them:",
        f"  uv venv --python {python}",
        f"  uv pip sync {FILE}",
    ]
    if lacking := omissions(recipe):
        lines.append("It cannot carry:")
        lines += [part for line in lacking for part in _WRAPPER.wrap(line)]
    return "".join(f"# {line}\n" for line in lines) + "\n" + tomli_w.dumps(lock.to_dict())
