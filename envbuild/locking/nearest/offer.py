"""Offers `--nearest` where a solver has failed on a pin that it could move."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from envbuild.errors import NoBuildError
from envbuild.locking.build_tools import NvccUnreachableError, UncompilableError
from envbuild.locking.inputs import LockInputs
from envbuild.locking.nearest.trials import blamed_in
from envbuild.locking.solvers import PackageConflictError, UnreadableSourceError
from envbuild.project.pins import pins_of


@contextmanager
def offering_nearest(inputs: LockInputs) -> Iterator[None]:
    """Put the command with --nearest before the fix of a solver's error that names one of the project's pins."""
    try:
        yield
    except (NoBuildError, NvccUnreachableError) as error:
        spec = inputs.project.spec
        if isinstance(error, UncompilableError | NvccUnreachableError):
            offer = f"To move to the closest build that has one: {inputs.invocation.with_nearest(spec.request)}"
            error.fix = "\n".join(filter(None, (offer, error.fix)))
        is_conflict = isinstance(error, PackageConflictError) and not error.missing
        is_unsolved = is_conflict or isinstance(error, UnreadableSourceError) or error.code == "conda-conflict"
        if isinstance(error, NoBuildError) and is_unsolved:
            names = {name for pin in pins_of(spec, inputs.matrix) for name in pin.names}
            frameworks = (inputs.matrix.frameworks[each.name] for each in spec.frameworks if each.releases)
            names |= {name for framework in frameworks for name in framework.wheels}
            if names & blamed_in(error):
                offer = f"To move the pins that cannot stay: {inputs.invocation.with_nearest(spec.request)}"
                error.fix = "\n".join(filter(None, (offer, error.fix)))
        raise
