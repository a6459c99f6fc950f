"""Names for images that say what is inside, and change when that does."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from packaging.version import Version

from envbuild.digests import digest
from envbuild.files import sha256_of
from envbuild.network.settings import Network
from envbuild.plan.editable import build_digest
from envbuild.plan.recipe import Recipe
from envbuild.project.lock import Lock, LockedBuild
from envbuild.render.docker import executables_of, render_context


def content_digest(recipe: Recipe, base: str) -> str:
    """Return a short name for what an image of this recipe on this base holds."""
    # Mirrors change where the bytes come from, not what they are.
    # The lock has all there is to know of a git package, and sources.txt has the hashes of the local ones.
    environment = recipe.environment
    local = {each.file: recipe.archives[each.file] for each in environment.wheels if each.origin and not each.commit}
    mounted = [each for each in environment.editables if recipe.has_its_folders and each.name in recipe.folders]
    builds = [build_digest(each, local.pop(each.file)) for each in mounted]
    bare = Recipe(recipe.lock, environment, recipe.variables, Network(), local, image=recipe.image)
    texts = sorted(item for item in render_context(bare, base).items() if isinstance(item[1], str))
    copies = [(name, sha256_of(path)) for name, path in recipe.copies.items()]
    return digest(texts, *builds, copies, executables_of(recipe))


def environment_digest(recipe: Recipe, base: str) -> str:
    """Return the same for a fleet's image, whose name must not depend on the targets or on the other environments.

    The image does hold the whole lock, as a record of what it was built from.
    """
    environment = replace(recipe.environment, name="", hosts={})
    lock = Lock({"apt": recipe.lock.apt, "accept": recipe.lock.accept}, (environment,))
    return content_digest(replace(recipe, environment=environment, lock=lock), base)


def readable_tag(builds: Iterable[LockedBuild], python: Version, platform: str) -> str:
    """Return the part of a tag that people read, such as torch2.9.1-cu126-py3.12."""
    builds = list(builds)
    cuda = max((build.cuda for build in builds if build.cuda), default=None)
    words = [f"{build.framework}{build.version}" for build in builds]
    words += [f"cu{cuda.major}{cuda.minor}" if cuda else "cpu", f"py{python}"]
    return "-".join(words + ["arm64"] * (platform == "linux-aarch64"))
