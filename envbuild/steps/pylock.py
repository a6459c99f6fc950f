"""The step of `render pylock` that needs the network: the lock names files, and pylock.toml needs their addresses."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

from envbuild.errors import InputError
from envbuild.locking.access import naming_refusals
from envbuild.network.fetch import session_for
from envbuild.network.locate import locate
from envbuild.plan.recipe import Recipe
from envbuild.progress import Progress
from envbuild.project.lock import Wheel
from envbuild.redaction import file_without_credentials
from envbuild.render.pylock import FILE, render_pylock, wheels_of
from envbuild.render.text import Files

_AT_ONCE = 8


def pylock_files(recipe: Recipe, project: str, progress: Progress) -> Files:
    """Return pylock.toml by its name. `project` is the project's path from the folder that it goes to."""
    network, wheels = recipe.network, wheels_of(recipe.environment)
    if not wheels:
        cause = f"{recipe.environment} has no wheels, and {FILE} can hold nothing else."
        raise InputError("no-wheels", cause, "`envbuild render conda` writes the whole environment.")
    configured = network.addresses(recipe.environment.mirrorable)

    def found_at(wheel: Wheel) -> str:
        with session_for(network) as session:
            return locate(session, network, wheel).partition("#")[0]

    listed = [wheel for wheel in wheels if not (wheel.origin or wheel.url)]
    with (
        progress.step("Looking up the wheels' addresses"),
        naming_refusals(network),
        ThreadPoolExecutor(_AT_ONCE) as pool,
    ):
        private = dict(zip((wheel.name for wheel in listed), pool.map(found_at, listed), strict=True))
    addresses = {name: file_without_credentials(url, configured) for name, url in private.items()}
    if cut := [name for name in private if addresses[name] != private[name]]:
        progress.note(
            f"A login, a token or a query was left out of the address of {', '.join(cut)}. "
            "uv takes a login from .netrc; an address that needs the others will not work."
        )
    addresses |= {wheel.name: network.public().mirrored(wheel.url) for wheel in wheels if wheel.url}
    return {FILE: render_pylock(recipe, addresses, project)}
