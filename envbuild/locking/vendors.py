"""Finds out within seconds that a vendor's index is out of reach, and what can be had instead."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from envbuild import home
from envbuild.compat.request import Wanted
from envbuild.compat.resolve import Plan, resolve
from envbuild.errors import NETWORK_FIX, OutsideError
from envbuild.host.types import Host
from envbuild.installers.uv import run_uv
from envbuild.locking.inputs import LockInputs
from envbuild.locking.unhashed import Downloads
from envbuild.matrix.types import SOURCES, Source
from envbuild.network.reach import why_unreachable
from envbuild.shipped.install.conda_packages import default_address

_WITHOUT_MAKER = "To have its packages compiled from source, lock again: envbuild lock --upgrade"


def require_pages(inputs: LockInputs, pages: Iterable[str], host: Host) -> None:
    """Raise, with a build that can be had instead, if one of the vendors' pages does not answer."""
    for page in () if inputs.network.offline else pages:
        address = inputs.network.mirrored(page)
        # The page of a package's maker has no part in the choice of a framework, and its wheel may be in the cache.
        is_makers = any(each.is_makers(page) and not each.wheels for each in inputs.matrix.extensions.values())
        downloads = Downloads(address)
        if is_makers and any(map(downloads.kept, downloads.names())):
            continue
        if cause := why_unreachable(address, inputs.network):
            parts = urlsplit(page)
            mirror = f"name a mirror of {parts.scheme}://{parts.netloc} under vendor_mirrors in {home.config_file()}"
            other = _WITHOUT_MAKER if is_makers else _alternative(inputs, host)
            raise OutsideError(
                "vendor-unreachable",
                f"The vendor's index {address} cannot be reached ({cause}).",
                f"{other}\nOr {mirror}." if other else f"{NETWORK_FIX} Or {mirror}.",
            )


def _alternative(inputs: LockInputs, host: Host) -> str | None:
    asked = inputs.project.spec.request
    any_release = replace(asked, frameworks=tuple(Wanted(w.name) for w in asked.frameworks))
    sources: list[Source] = [source for source in SOURCES if source != "vendor"]
    for request in (asked, replace(asked, cuda=None), replace(any_release, cuda=None)):
        while sources and (plan := resolve(inputs.matrix, replace(request, sources=tuple(sources)), host)):
            builds = [choice.build for choice in plan.choices]
            if down := _unreachable_source(inputs, plan):
                sources.remove(down)
                continue
            command = replace(
                asked,
                frameworks=tuple(Wanted(build.framework, f"=={build.version}") for build in builds),
                cuda=asked.cuda and builds[0].cuda,
                sources=tuple(dict.fromkeys(build.source for build in builds)),
            )
            best = " and ".join(map(str, builds))
            return f"The best build from a source that answers is {best}: {inputs.invocation.for_request(command)}"
    return None


def _unreachable_source(inputs: LockInputs, plan: Plan) -> Source | None:
    for build in (choice.build for choice in plan.choices):
        if build.source == "conda-forge":
            channel = (inputs.network.conda_channel or default_address()).rstrip("/")
            if why_unreachable(f"{channel}/noarch/repodata.json", inputs.network):
                return build.source
        elif not _index_answers(inputs):
            return build.source
    return None


def _index_answers(inputs: LockInputs) -> bool:
    """Tell whether the default index answers. It is asked through uv, which knows its address."""
    with tempfile.TemporaryDirectory(prefix="envbuild-") as folder:
        Path(folder, "in.txt").write_text("pip", "utf-8")
        arguments = ["pip", "compile", "in.txt", "--no-deps", "--refresh", "--python", sys.executable]
        impatient = {"UV_HTTP_TIMEOUT": "5", "UV_HTTP_CONNECT_TIMEOUT": "5", "UV_HTTP_RETRIES": "0"}
        return run_uv(arguments, inputs.network, Path(folder), variables=impatient).code == 0
