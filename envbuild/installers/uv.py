"""Runs uv with the user's network settings and none of their uv settings that could change a result."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from packaging.version import Version

from envbuild import home
from envbuild.network.settings import Network
from envbuild.progress import Progress
from envbuild.shipped import process
from envbuild.shipped.process import Outcome

_HARMLESS = re.compile(r"UV_(HTTP_\w+|CONCURRENT_\w+|KEYRING_PROVIDER|LINK_MODE)")

# An index is searched in full before the next is tried: a private package that fits cannot be outbid from a public
# index, and an extra index that holds one old copy of a public package does not hide the rest.
INDEX_STRATEGY = "unsafe-first-match"


def uv_platform(platform: str, glibc: Version | None) -> str:
    """Return uv's name for a conda platform with this glibc, or for Windows if there is none."""
    arch = "aarch64" if platform == "linux-aarch64" else "x86_64"
    return f"{arch}-manylinux_2_{glibc.minor}" if glibc else "x86_64-pc-windows-msvc"


def uv_variables(
    network: Network, pages: Iterable[str] = (), environ: Mapping[str, str] = os.environ
) -> dict[str, str]:
    """Return the variables to run uv with: those of `environ` that cannot change a result, and envbuild's own."""
    env = {k: v for k, v in environ.items() if not k.startswith("UV_") or _HARMLESS.fullmatch(k)}
    # A package's setup.py would import from there.
    env.pop("PYTHONPATH", None)
    # The environment would then break when the cache is deleted.
    if env.get("UV_LINK_MODE") == "symlink":
        del env["UV_LINK_MODE"]
    return (
        env
        | network.variables()
        | network.index_variables(pages)
        | {
            "UV_CACHE_DIR": str(home.cache_folder() / "uv"),
            "UV_INDEX_STRATEGY": INDEX_STRATEGY,
            "UV_NO_CONFIG": "1",
            "UV_PYTHON_DOWNLOADS": "never",
            "UV_SYSTEM_CERTS": "1",
        }
    )


def run_uv(
    arguments: Sequence[str],
    network: Network,
    cwd: Path,
    pages: Iterable[str] = (),
    progress: Progress | None = None,
    variables: Mapping[str, str] | None = None,
) -> Outcome:
    """Run uv to its end. `pages` are lists of links to search, and `progress` is shown uv's output."""
    from uv import find_uv_bin

    env = uv_variables(network, pages) | dict(variables or {})
    command = [find_uv_bin(), *arguments]
    if not (progress and progress.interactive):
        return process.run([*command, "--color", "never"], env, cwd, on_line=progress.detail if progress else None)
    # On a terminal uv draws a bar for each download, and its errors are then on the screen.
    with ExitStack() as stack:
        with process.signals_held():
            child = subprocess.Popen(command, env=env, cwd=cwd, stdout=2, preexec_fn=process.tied_to_parent())
            stack.enter_context(child)
            stack.callback(child.kill)
        return Outcome(child.wait(), "")
