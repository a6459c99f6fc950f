"""Finds out whether an index refuses the user's login.

uv goes on to the next index after a 401 or 403, in silence. So a private package seems not to exist, or a public one
of the same name is taken in its place. The indexes are asked through uv, so that they get the same credentials.
"""

from __future__ import annotations

import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from envbuild.errors import AccessDeniedError
from envbuild.installers.failures import PackageNotFoundError, refusal_in
from envbuild.installers.uv import run_uv
from envbuild.locking.solvers import PackageConflictError
from envbuild.network.settings import Network
from envbuild.progress import Progress
from envbuild.redaction import without_credentials


def refusal(network: Network, index: str, package: str) -> int | None:
    """Return 401 or 403 if the index refuses to list this package."""
    alone = replace(network, index=index, extra_indexes=())
    variables = {"UV_INDEX_STRATEGY": "first-index", "UV_HTTP_RETRIES": "0"}
    with tempfile.TemporaryDirectory(prefix="envbuild-") as folder:
        # No such version exists, so nothing is downloaded, and uv says what the index has answered.
        Path(folder, "in.txt").write_text(f"{package}==0.0.0.0.0.1", "utf-8")
        arguments = ["pip", "compile", "in.txt", "--no-deps", "--refresh", "--python", sys.executable]
        output = run_uv(arguments, alone, Path(folder), variables=variables).output
    status = refusal_in(re.sub(r"\s+", " ", output))
    # Public indexes on S3, such as PyTorch's, answer 403 for every package that they lack.
    return status if status == 401 or (status and _has_login(index)) else None


def _has_login(index: str) -> bool:
    from requests.utils import get_netrc_auth

    return without_credentials(index) != index or get_netrc_auth(index) is not None


def require_logins(network: Network, project_indexes: Iterable[str], progress: Progress) -> None:
    """Raise if one of the project's indexes answers 401, and warn of any other extra index that refuses."""
    own = set(map(without_credentials, project_indexes))
    for index in () if network.offline else network.extra_indexes:
        if status := refusal(network, index, "pip"):
            error = AccessDeniedError(status, f"Cannot read the index {index}")
            if status == 401 and without_credentials(index) in own:
                raise error
            progress.note(f"Warning: {error.message} Packages may come from another index instead.")


@contextmanager
def naming_refusals(network: Network) -> Iterator[None]:
    """Turn a solver's or an installer's "not found" into the 401 or 403 that is behind it, if one is."""
    try:
        yield
    except (PackageConflictError, PackageNotFoundError) as error:
        for package in () if network.offline else error.missing:
            for index in filter(None, (*network.extra_indexes, network.index)):
                if status := refusal(network, index, package):
                    raise AccessDeniedError(status, f"Cannot look up {package} in the index {index}") from error
        raise
