"""A prefix that lasts as long as one solve, for git and local packages whose setup.py does not run by itself."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from envbuild.installers.activation import python_of
from envbuild.installers.packages import PackageInstaller
from envbuild.installers.prefix import fill_prefix
from envbuild.installers.sources import SourceBuilder, scratch_folder
from envbuild.locking.inputs import LockInputs
from envbuild.locking.solvers import Reader
from envbuild.plan.recipe import Recipe
from envbuild.project.lock import Environment, Lock


@contextmanager
def scratch_python(inputs: LockInputs, environment: Environment) -> Iterator[Path]:
    """Install an environment into a temporary folder, and yield its interpreter."""
    recipe = Recipe(Lock({}, (environment,)), environment, inputs.project.spec.env, inputs.network)
    with scratch_folder() as folder:
        fill_prefix(recipe, folder / "env", inputs.progress)
        yield python_of(folder / "env")


@contextmanager
def scratch_reader(inputs: LockInputs, environment: Environment) -> Iterator[Reader]:
    """Install an environment but for its one source into a temporary folder, and set up that source's build."""
    (compiled,), spec = environment.compiled, inputs.project.spec
    own = {name: value for each in spec.build.values() for name, value in each.items()}
    recipe = Recipe(
        Lock({}, (environment,)), environment, spec.env, inputs.network, build_variables={compiled.name: own}
    )
    bare = replace(environment, wheels=tuple(each for each in environment.wheels if each.layer != "sources"))
    with scratch_python(inputs, bare) as python:
        prefix = next(folder for folder in python.parents if python_of(folder) == python)
        with SourceBuilder(PackageInstaller(recipe, prefix, inputs.progress)).variables(compiled) as variables:
            yield Reader(python, variables)
