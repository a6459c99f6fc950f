"""The steps of `up` that make an environment exist as its lock says, and make it the project's."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from envbuild.backends import BackendName
from envbuild.backends.base import Backend, remove_unused
from envbuild.backends.built import lock_of
from envbuild.backends.choice import is_containerized, open_backend
from envbuild.backends.state import State, Store
from envbuild.compat.findings import Finding
from envbuild.errors import OutsideError
from envbuild.filelocks import remove_abandoned_drafts
from envbuild.host.types import Host
from envbuild.plan.recipe import Recipe
from envbuild.project.lock import Environment
from envbuild.steps.context import Context
from envbuild.steps.decide import Setting
from envbuild.steps.local import mention_copies


@dataclass(frozen=True)
class Provided:
    """An environment that is as its lock says, and is not yet the project's."""

    location: str
    fingerprint: str
    # Warnings about the packages that were installed into it by hand.
    drift: tuple[Finding, ...]
    # It was there already, and has not been touched.
    reused: bool = False
    # The packages that were missing, replaced or edited.
    restored: tuple[str, ...] = ()
    # The damaged environment that it was restored from.
    restored_from: str | None = None


def build_checked(context: Context, backend: Backend, recipe: Recipe, location: str, host: Host) -> None:
    """Build the recipe, after finding out what would stop that halfway."""
    with checked_build(context, backend, recipe, host):
        backend.build(recipe, location, context.progress)


@contextmanager
def checked_build(context: Context, backend: Backend, recipe: Recipe, host: Host) -> Iterator[None]:
    """Find out what would stop the build in the block halfway, and name the index that refuses it."""
    # They load the HTTP libraries, which an `up` with nothing to build does not need.
    from envbuild.installers.sources import require_msvc
    from envbuild.locking.access import naming_refusals
    from envbuild.locking.vendors import require_pages
    from envbuild.steps.space import warn_of_a_full_disk

    require_pages(context, recipe.environment.pages, host)
    require_msvc(recipe, context.progress)
    warn_of_a_full_disk(recipe, backend, context.progress)
    with naming_refusals(recipe.network):
        yield
    mention_copies(recipe, backend.name, context.progress)


def provide(context: Context, setting: Setting) -> Provided:
    """Find the locked environment, restore it if it has been damaged, or else build it."""
    backend, recipe, progress = setting.chosen.backend, setting.recipe, context.progress
    remove_abandoned_drafts()
    backend.sweep()
    location = found_at = backend.location_of(recipe)
    found = backend.examine(location, recipe.environment)
    if found and not found.damage:
        progress.note("The environment is already built.")
        return Provided(location, found.fingerprint, found.drift, reused=True)
    if found:
        progress.note("\n  ".join(["The environment is not as locked:", *(each.message for each in found.damage)]))
        location = backend.restore(recipe, location, progress)
    else:
        build_checked(context, backend, recipe, location, setting.host)
    built = backend.examine(location, recipe.environment)
    if built is None:
        raise OutsideError("environment-missing", f"{location} is gone, just after its build.", "Run `envbuild up`.")
    if found is None:
        return Provided(location, built.fingerprint, built.drift)
    restored = tuple(str(each.subject) for each in found.damage)
    progress.note(f"Restored {', '.join(restored)}.")
    return Provided(location, built.fingerprint, built.drift, False, restored, found_at)


def replacing(context: Context, provided: Provided, environment: Environment, previous: State | None) -> Provided:
    """Add to `provided` what becomes of the changes that were made by hand in the environment before it."""
    if not previous or is_containerized(previous.backend):
        return provided
    if previous.location in (provided.location, provided.restored_from):
        return provided
    backend = open_backend(previous.backend, Store.of(context.project.root))
    drift = backend.leave(previous.location, lock_of(previous).environments[0], context.progress)
    present = {each.name for each in environment.conda} | {each.name for each in environment.wheels}
    present |= {str(each.subject) for each in provided.drift}
    dropped = [
        replace(each, message=f"{each.subject} is not in the new environment. {each.message}")
        for each in drift
        if each.severity != "error" and each.subject and each.subject not in present
    ]
    undone = [each for each in drift if each.severity == "error"]
    if undone:
        lines = ["The new environment is as locked, without these changes:", *(each.message for each in undone)]
        context.progress.note("\n  ".join(lines))
    restored = dict.fromkeys([*provided.restored, *(str(each.subject) for each in undone if each.subject in present)])
    return replace(provided, drift=(*provided.drift, *dropped), restored=tuple(restored))


def activate(context: Context, backend: Backend, state: State, previous: State | None) -> State:
    """Make an environment the project's, remove the earlier ones that are not in use, and return the saved state."""
    store = Store.of(context.project.root)
    # Written first, so that a crash in between cannot leave it naming an environment that has been removed.
    store.write(state)
    state = replace(state, interpreter=backend.activate(state.location, context.progress))
    # One that is in use stays, and is tried again each time. Asking a back end that has nothing would cost time.
    earlier = {*previous.leftovers_in, previous.backend} - {backend.name} if previous else set()
    state = replace(state, leftovers_in=[name for name in sorted(earlier) if not _emptied(context, store, name)])
    store.write(state)
    return state


def _emptied(context: Context, store: Store, name: BackendName) -> bool:
    try:
        return not open_backend(name, store).remove_all(context.progress)
    except (OSError, OutsideError) as error:
        context.progress.note(f"The earlier {name} environment could not be removed: {error}")
        # `down` and `prune` try again; every `up` would only repeat the note.
        return True


def reject(context: Context, backend: Backend, provided: Provided, previous: State | None) -> State | None:
    """Remove an environment that has failed, unless it is the project's own, and return the project's state."""
    if not previous or previous.location != provided.location:
        remove_unused(backend, [provided.location], context.progress)
    if previous and previous.location in (provided.location, provided.restored_from):
        previous = replace(previous, status="failed")
        Store.of(context.project.root).write(previous)
    return previous
