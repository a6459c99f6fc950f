"""The machine that a project is for already, which a command that only changes its packages keeps to."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from packaging.version import Version

from envbuild.backends.built import host_of
from envbuild.backends.state import State
from envbuild.errors import InputError, OutsideError
from envbuild.host.describe import Description, describe
from envbuild.host.types import Host
from envbuild.locking.inputs import DEFAULT
from envbuild.project.lock import recorded
from envbuild.steps.context import Context

_USUAL_GLIBC = Version("2.28")


def kept_host(context: Context, state: State | None) -> Host | None:
    """Return the host that was named, or else the project's own. None stands for the one in the lock.

    The lock has less of a host than the environment's state or this machine has, so those are used where they agree.
    """
    if context.host_was_named:
        return context.host
    built, lock = host_of(state) if state else None, context.project.read_lock()
    locked = lock.environments[0].hosts.get(DEFAULT) if lock and not context.project.spec.targets else None
    wanted = locked or built
    if wanted is None:
        return context.host
    if (built is None or built.detected) and (here := _this_machine(context)):
        known = recorded(built or wanted)
        same_cards = (recorded(here).gpus, here.platform) == (known.gpus, known.platform)
        if recorded(here) == recorded(wanted) or (built and same_cards and known == recorded(wanted)):
            return here
    if built and recorded(built) == recorded(wanted):
        return replace(built, detected=False)
    # A lock that was made for an old system stays fit for it.
    glibc = lock.environments[0].glibc if lock else None
    return replace(wanted, glibc=glibc) if glibc and glibc < _USUAL_GLIBC else None


def has_gpus_here(context: Context) -> bool:
    """Tell whether this machine has a GPU that works."""
    here = _this_machine(context)
    return bool(here and here.gpus)


def _this_machine(context: Context) -> Host | None:
    """Unlike `context.host`, it does not announce a CPU build, nor fail for a driver that has broken."""
    with suppress(InputError, OutsideError):
        return describe(Description(), context.matrix)
    return None
