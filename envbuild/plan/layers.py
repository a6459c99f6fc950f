"""How many layers each step of the install plan may give to its large packages."""

from __future__ import annotations

from envbuild.plan.steps import StepName
from envbuild.project.lock import Environment

# Docker refuses an image of more than 125 layers. The rest are for the images that people build on this one.
_MOST = 100
# The small packages of each step, the links, apt, the user, envbuild's own files and the project's.
_OTHERS = 14
# A conda package with a smaller download is seldom large once it is unpacked.
_CONDA_DOWNLOAD = 3 << 20


def own_packages(environment: Environment) -> list[str]:
    """Return the packages that are built from the project's folders, and so change with every edit."""
    return [wheel.name for wheel in environment.layer("sources") if wheel.origin and not wheel.commit]


def layer_counts(environment: Environment, base_layers: int = 1) -> dict[StepName, int]:
    """Return the most large packages that get a layer of their own in each step, on a base of so many layers.

    A Dockerfile has to name its layers before any size is known, so this goes by the lock alone.
    """
    wanted: dict[StepName, int] = {
        "conda": min(30, sum(package.size >= _CONDA_DOWNLOAD for package in environment.conda)),
        "framework": min(24, len(environment.layer("framework"))),
        "packages": min(20, len(environment.layer("packages"))),
        "sources": min(6, len(environment.layer("sources")) - len(own_packages(environment))),
    }
    room, total = max(0, _MOST - _OTHERS - base_layers), sum(wanted.values())
    return wanted if total <= room else {step: count * room // total for step, count in wanted.items()}
