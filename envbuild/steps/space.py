"""Warns before a build that the disk will not hold it."""

from __future__ import annotations

import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from envbuild import home
from envbuild.backends.base import Backend
from envbuild.errors import OutsideError
from envbuild.installers.integrity import was_installed
from envbuild.plan.recipe import Recipe
from envbuild.progress import Progress
from envbuild.project.lock import Wheel

# Paddle's CPU build with Python unpacks to four times its downloads, and GPU builds to less.
_UNPACKED = 4
# With this much room, the indexes are not asked for the sizes of the wheels, which a lock does not have.
_PLENTY = {False: 6 << 30, True: 40 << 30}


def _existing(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if folder.exists())


def _wheel_sizes(recipe: Recipe) -> dict[str, int]:
    import requests

    from envbuild.network.fetch import session_for
    from envbuild.network.locate import locate

    session = session_for(recipe.network, retries=0)

    def size(wheel: Wheel) -> int:
        try:
            answer = session.head(locate(session, recipe.network, wheel), timeout=5, allow_redirects=True)
            return int(answer.headers.get("Content-Length", 0))
        except (OutsideError, requests.RequestException, ValueError):
            return 0

    wheels = [wheel for wheel in recipe.environment.wheels if not wheel.origin]
    with ThreadPoolExecutor(8) as pool:
        return dict(zip((wheel.sha256 for wheel in wheels), pool.map(size, wheels), strict=True))


def warn_of_a_full_disk(recipe: Recipe, backend: Backend, progress: Progress) -> None:
    """Warn if the build may need more room than the disks of the caches, the prefixes or the images have."""
    cache, data = _existing(home.cache_folder()), _existing(home.data_folder())
    images = backend.image_folder
    places = {folder.stat().st_dev: folder for folder in (images, data, cache) if folder}
    free = {device: shutil.disk_usage(folder).free for device, folder in places.items()}
    if min(free.values()) >= _PLENTY[recipe.environment.uses_gpu]:
        return
    sizes = {package.sha256: package.size for package in recipe.environment.conda}
    sizes |= {} if recipe.network.offline else _wheel_sizes(recipe)
    whole = _UNPACKED * sum(sizes.values())
    need = Counter(
        {cache.stat().st_dev: _UNPACKED * sum(size for key, size in sizes.items() if not was_installed(key))}
    )
    # On the cache's disk a prefix is mostly hard links. An engine keeps an archive until it has unpacked it.
    need[data.stat().st_dev] += whole // 10 if data.stat().st_dev == cache.stat().st_dev else whole
    if images:
        need[images.stat().st_dev] += 2 * whole
    for device, size in need.items():
        if size > free[device]:
            progress.note(
                f"Warning: this needs up to {size >> 20:,} MiB on the disk of {places[device]}, "
                f"which has {free[device] >> 20:,} MiB free. `envbuild prune` frees what envbuild no longer uses."
            )
