"""The images that a project's targets need, by name. Nothing here needs an engine or the network."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from envbuild.backends.choice import base_image_for
from envbuild.digests import digest
from envbuild.errors import InputError
from envbuild.fleet.outcomes import Image
from envbuild.host.describe import Description
from envbuild.locking.groups import mention_assumed_drivers, plan_groups, sketch, why_apart
from envbuild.locking.staleness import why_stale
from envbuild.network.settings import Network
from envbuild.project.fit import base_of
from envbuild.project.lock import Environment, Lock
from envbuild.render.tags import environment_digest, readable_tag
from envbuild.steps.context import Context
from envbuild.steps.lock import current_lock, recipe_of


def require_targets(context: Context) -> None:
    """Raise, with an example, unless envbuild.yaml has targets."""
    if not context.project.spec.targets:
        example = 'targets: {lab: {gpu: RTX 3090, driver: "535.104"}, cloud: g5.xlarge}'
        raise InputError(
            "no-targets", "envbuild.yaml has no targets.", f"List your machines there, such as:\n{example}"
        )


def selected(context: Context, environments: Sequence[Environment]) -> list[Environment]:
    """Return the environments that --target and --arch leave, and that can be images."""
    if replace(context.host_flags, arch=None) != Description():
        raise InputError("bad-usage", "These images are for the targets in envbuild.yaml.", "Drop the host flags.")
    chosen = []
    for environment in environments:
        arch = next(iter(environment.hosts.values())).arch
        if context.target not in (None, *environment.hosts) or context.host_flags.arch not in (None, arch):
            continue
        if environment.platform == "win-64":
            names = ", ".join(environment.hosts)
            context.progress.note(f"No image for {names}: images are Linux. For Docker on Windows, say `os: wsl`.")
        else:
            chosen.append(environment)
    if not chosen:
        raise InputError("no-targets", "No target is left to make an image for.", "Add one for Linux or WSL.")
    return chosen


def images_of(context: Context, lock: Lock, registry: str | None, base_image: str | None) -> list[Image]:
    """Return an image for each selected environment of the lock, with a tag that ends in a digest of its content."""
    images, base_image = [], base_image or context.project.spec.image.base
    for environment in selected(context, lock.environments):
        # The same behind any mirror.
        base = base_image_for(lock, base_of(context.matrix, environment), Network(), base_image)
        recipe = recipe_of(context, lock, environment, with_git=False)
        content = environment_digest(recipe, base)
        # A tag in the registry stands for a test that has passed, and these are part of that test.
        if programs := [name for name in context.project.spec.programs if name in recipe.copies]:
            content = digest(content, programs)
        tag = f"{readable_tag(environment.builds, environment.python, environment.platform)}-{content}"
        images.append(Image(environment, tag, registry and f"{registry}:{tag}"))
    return images


def planned_images(
    context: Context, registry: str | None, base_image: str | None, locked: bool
) -> tuple[list[Image], list[Environment], bool]:
    """Return the images, all the environments, and whether they are the lock's.

    Without a current lock, they are planned from the matrices.
    """
    require_targets(context)
    old = context.project.read_lock()
    if locked or not (reason := why_stale(context, old, None)):
        lock = current_lock(context, None, locked=True)
        mention_assumed_drivers(context)
        return images_of(context, lock, registry, base_image), list(lock.environments), True
    context.progress.note(f"A plan only, as {reason}. After `envbuild lock` each tag ends in a digest of its content.")
    every = [sketch(group) for group in plan_groups(context, context.targets, old)]
    images = [
        Image(each, readable_tag(each.builds, each.python, each.platform), None) for each in selected(context, every)
    ]
    return images, every, False


@dataclass(frozen=True)
class ImagePlan:
    """The fewest images that serve a project's targets."""

    # Each image, with why no other can serve its targets.
    images: Sequence[tuple[Image, Sequence[str]]]
    # False where there is no current lock, and the images are planned from the matrices.
    from_lock: bool

    def to_json(self) -> dict[str, Any]:
        """Return the object that `ci matrix --json` prints."""
        rows = [
            image.to_json()
            | {"image": image.reference, "platform": image.environment.platform}
            | {"locked": self.from_lock, "reasons": list(reasons)}
            | image.environment.summary_json()
            for image, reasons in self.images
        ]
        # GitHub would take any other key for an axis of the matrix.
        return {"include": rows}


def image_plan(context: Context, registry: str | None, base_image: str | None, locked: bool) -> ImagePlan:
    """Return the images that the targets need, each with why it is apart from the others."""
    images, every, from_lock = planned_images(context, registry, base_image, locked)
    return ImagePlan([(image, why_apart(context, image.environment, every)) for image in images], from_lock)
