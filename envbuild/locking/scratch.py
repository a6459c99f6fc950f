"""A prefix that lasts as long as one solve, for packages whose setup.py imports the framework."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from envbuild import home
from envbuild.installers.activation import python_of
from envbuild.installers.prefix import fill_prefix
from envbuild.locking.inputs import LockInputs
from envbuild.plan.recipe import Recipe
from envbuild.project.lock import Environment, Lock


@contextmanager
def scratch_python(inputs: LockInputs, environment: Environment) -> Iterator[Path]:
    """Install an environment into a temporary folder, and yield its interpreter."""
    home.cache_folder().mkdir(parents=True, exist_ok=True)
    recipe = Recipe(Lock({}, (environment,)), environment, inputs.project.spec.env, inputs.network)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=home.cache_folder(), ignore_cleanup_errors=True) as folder:
        prefix = Path(folder, "env")
        fill_prefix(recipe, prefix, inputs.progress)
        yield python_of(prefix)
