"""A prefix that lasts as long as one solve, for git and local packages whose setup.py does not run by itself."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from envbuild.installers.activation import python_of
from envbuild.installers.packages import PackageInstaller
from envbuild.installers.prefix import fill_prefix
from envbuild.installers.sources import SourceBuilder, scratch_folder
from envbuild.locking.inputs import LockInputs
from envbuild.locking.solvers import Reader
from envbuild.plan.recipe import Recipe
from envbuild.project.lock import Environment, Lock


@contextmanager
def scratch_reader(inputs: LockInputs, environment: Environment) -> Iterator[Reader]:
    """Install an environment but for its one source into a temporary folder, and set up that source's build."""
    (compiled,), spec = environment.compiled, inputs.project.spec
    own = {name: value for each in spec.build.values() for name, value in each.items()}
    recipe = Recipe(
        Lock({}, (environment,)), environment, spec.env, inputs.network, build_variables={compiled.name: own}
    )
    bare = replace(environment, wheels=tuple(each for each in environment.wheels if each.layer != "sources"))
    with scratch_folder() as folder:
        fill_prefix(replace(recipe, environment=bare), folder / "env", inputs.progress)
        with SourceBuilder(PackageInstaller(recipe, folder / "env", inputs.progress)).variables(compiled) as variables:
            yield Reader(python_of(folder / "env"), variables)
