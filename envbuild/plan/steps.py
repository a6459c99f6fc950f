"""The steps that fill a prefix, in order. Every way of building an environment follows this one list."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from envbuild.digests import digest
from envbuild.files import sha256_of
from envbuild.plan.recipe import Recipe
from envbuild.plan.scripts import post_install_script
from envbuild.project.lock import Environment, Wheel

StepName = Literal["conda", "framework", "packages", "post-install", "sources", "editable"]

# Only what the lock lists, checked against its hashes, and with no record of where the files came from.
UV_INSTALL_FLAGS = ("--no-deps", "--require-hashes", "--no-installer-metadata")


@dataclass(frozen=True)
class Step:
    """One stage of filling a prefix."""

    name: StepName
    # Empty for `conda` and `post-install`.
    wheels: tuple[Wheel, ...] = ()


def install_plan(environment: Environment) -> tuple[Step, ...]:
    """Return the steps that fill a prefix with this environment, without those that have nothing to install.

    The framework has a step of its own so that its layer of an image outlasts a change to the other packages. Source
    packages come after the post-install script, because a setup.py that imports the framework needs the libraries that
    the script has made loadable.
    """

    def layer(name: StepName) -> list[Step]:
        wheels = tuple(environment.layer(name))
        return [Step(name, wheels)] if wheels else []

    links = [Step("editable", tuple(environment.editables))] if environment.editables else []
    return (Step("conda"), *layer("framework"), *layer("packages"), Step("post-install"), *layer("sources"), *links)


def prefix_digest(recipe: Recipe) -> str:
    """Return a short name for what a prefix of this recipe holds, which ignores mirrors and the hosts it is for."""
    environment = replace(recipe.environment, name="", hosts={})
    script = post_install_script(environment, dict(sorted(recipe.variables.items())))
    archives = {name: sha256_of(path) for name, path in sorted(recipe.archives.items())}
    return digest(environment, script, archives, *environment.build_keys)
