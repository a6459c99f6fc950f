"""builds.json, and the files beside it with which an environment's sources are built."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from envbuild.files import sha256_of
from envbuild.network.settings import Network
from envbuild.plan.builds import program_files
from envbuild.project.lock import Environment, Wheel
from envbuild.render.text import Files, requirement_lines


def builds_listing(
    environment: Environment,
    variables: Mapping[str, Mapping[str, str]],
    network: Network,
    files: Mapping[str, str],
    options: Sequence[str] = (),
) -> str:
    """Return builds.json. `variables` are the user's, by package, and `files` has the lines of sources at hand."""
    sources = {wheel.name: wheel for wheel in environment.wheels}
    other_indexes = bool(network.extra_indexes)

    def source(wheel: Wheel) -> str:
        return files.get(wheel.file) or requirement_lines([wheel], other_indexes)[0]

    builds = [
        {
            "name": each.name,
            "source": source(sources[each.name]),
            "requires": requirement_lines(each.requires, other_indexes),
            "options": list(options),
            "variables": {**each.variables, **variables.get(each.name, {})},
            "shown": sorted(each.variables.keys() - variables.get(each.name, {}).keys()),
            "frameworks": {build.framework: str(build.version) for build in environment.builds},
        }
        for each in environment.compiled
    ]
    archives = [
        {"file": each.file, "url": files.get(each.file) or network.mirrored(each.url or ""), "sha256": each.sha256}
        for each in (environment.toolchain.wheels if environment.toolchain else ())
    ]
    ready = [
        files[each.file]
        for each in environment.layer("sources")
        if each.file in files and each not in environment.sources
    ]
    return json.dumps({"wheels": ready, "builds": builds, "archives": archives}, indent=1) + "\n"


def build_files(
    environment: Environment,
    variables: Mapping[str, Mapping[str, str]],
    network: Network,
    archives: Mapping[str, Path],
    options: Sequence[str] = (),
) -> Files:
    """Return what builds the sources on another machine, beside the `sources` folder that `source_files` gives."""
    lines = {name: f"./sources/{name} --hash=sha256:{sha256_of(path)}" for name, path in archives.items()}
    listing = builds_listing(environment, variables, network, lines, options)
    files: Files = {"builds.json": listing, **program_files()}
    if environment.toolchain:
        files["toolchain.json"] = json.dumps([vars(each) for each in environment.toolchain.conda], indent=1) + "\n"
    return files
