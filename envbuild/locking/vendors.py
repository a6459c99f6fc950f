"""Finds out within seconds that a vendor's index is out of reach, and what can be had instead."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from envbuild import home
from envbuild.compat.nearest import landings
from envbuild.compat.request import Request, Wanted
from envbuild.compat.resolve import Plan, resolve
from envbuild.errors import NETWORK_FIX, OutsideError
from envbuild.host.types import Host
from envbuild.installers.uv import run_uv
from envbuild.locking.inputs import DEFAULT, LockInputs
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
            raise unreachable(page, address, cause, _WITHOUT_MAKER if is_makers else _alternatives(inputs, host))


def unreachable(page: str, address: str, cause: str, other: str | None = None) -> OutsideError:
    """Return the error for a vendor's page that does not answer at `address`, with any `other` way than a mirror."""
    parts = urlsplit(page)
    mirror = f"name a mirror of {parts.scheme}://{parts.netloc} under vendor_mirrors in {home.config_file()}"
    return OutsideError(
        "vendor-unreachable",
        f"The vendor's index {address} cannot be reached ({cause}).",
        f"{other}\nOr {mirror}." if other else f"{NETWORK_FIX} Or {mirror}.",
    )


def _alternatives(inputs: LockInputs, host: Host) -> str | None:
    sources: list[Source] = [source for source in SOURCES if source != "vendor"]
    found = [_best_that_answers(inputs, host, sources), _nearest_that_answers(inputs, host, sources)]
    return "\n".join(filter(None, found)) or None


def _nearest_that_answers(inputs: LockInputs, host: Host, sources: Sequence[Source]) -> str | None:
    asked, invocation = inputs.project.spec.request, inputs.invocation
    allowed = tuple(each for each in sources if each in (asked.sources or sources))
    if not sources or (allowed and invocation.is_nearest):
        return None
    request = replace(asked, sources=allowed or tuple(sources))
    if not (landing := next(landings(inputs.matrix, request, inputs.targets or {DEFAULT: host}), None)):
        return None
    command = invocation.with_nearest(asked, *(() if allowed else Request(sources=request.sources).to_arguments()))
    return f"The nearest from another source is {landing}. To move the pins that cannot stay: {command}"


def _best_that_answers(inputs: LockInputs, host: Host, sources: list[Source]) -> str | None:
    """Return the command for a build that the packages go with as they are. Drop the `sources` that do not answer."""
    asked = inputs.project.spec.request
    any_release = replace(asked, frameworks=tuple(Wanted(w.name) for w in asked.frameworks))
    # A project with pins was written for its release, and the newest is no stand-in for that.
    others = [] if inputs.invocation.moves_pins else [replace(any_release, cuda=None)]
    for request in (asked, replace(asked, cuda=None), *others):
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
            if not all(resolve(inputs.matrix, command, each) for each in inputs.targets.values()):
                break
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
