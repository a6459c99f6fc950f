"""`ci bake` and `ci workflow`: files with which others build the images."""

from __future__ import annotations

import importlib.metadata
import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from envbuild.backends.choice import BuildOptions, base_image_for
from envbuild.backends.state import short_name
from envbuild.compat.advice import command_line
from envbuild.errors import InputError
from envbuild.fleet.outcomes import Image
from envbuild.project.fit import base_of
from envbuild.project.labels import labels_of
from envbuild.redaction import holds_credentials, without_credentials
from envbuild.render.containers import render_context
from envbuild.render.output import write_files
from envbuild.render.text import Files, fill
from envbuild.steps.context import Context
from envbuild.steps.fleet import images_of, require_targets
from envbuild.steps.lock import current_lock, mention_addresses, recipe_of

_PLACES = {"github": ".github/workflows/envbuild.yml", "gitlab": ".gitlab-ci.yml"}


@dataclass(frozen=True)
class BakeFile:
    """A docker-bake.hcl that has been written, and the images that it builds."""

    file: Path
    # What builds them, when it is run in the file's folder.
    command: str
    images: Sequence[Image]

    def to_json(self) -> dict[str, Any]:
        """Return the object that `ci bake --json` prints."""
        file, images = self.file.absolute(), [image.to_json() for image in self.images]
        return {"folder": str(file.parent), "file": str(file), "command": self.command, "images": images}


def write_bake(
    context: Context, folder: Path | None, registry: str | None, options: BuildOptions, locked: bool
) -> BakeFile:
    """Write a docker-bake.hcl and a build context for each of the project's images, by default to envbuild-bake."""
    folder, network = folder or context.project.root / "envbuild-bake", options.network
    base_image = options.base_image or context.project.spec.image.base
    lock = current_lock(context, None, locked)
    targets: dict[str, Image] = {}
    files: Files = {}
    for image in images_of(context, lock, registry, base_image):
        name, environment = image.name.replace(".", "_"), image.environment
        while name in (*targets, "default"):
            name += "_"
        targets[name] = image
        recipe = recipe_of(context, lock, environment)
        labels = labels_of(context.matrix, lock, environment, recipe.variables)
        labels["org.opencontainers.image.version"] = image.tag
        recipe = replace(recipe, network=context.network.public(), labels=labels)
        base = base_image_for(lock, base_of(context.matrix, environment), context.network, base_image)
        files |= {f"{name}/{path}": text for path, text in render_context(recipe, base, secrets=True).items()}
    repository = registry or short_name(context.project.root)
    files["docker-bake.hcl"] = fill("ci/docker-bake.hcl.j2", registry=repository, targets=targets, network=network)
    write_files(folder, files)
    mention_addresses(context, lock.environments)
    context.project.save(lock, context.progress)
    words = ["docker", "buildx", "bake", *(["--builder", options.builder] if options.builder else [])]
    command = command_line([*words, *(["--allow", "network.host"] if network == "host" else [])])
    return BakeFile(folder / "docker-bake.hcl", command, list(targets.values()))


@dataclass(frozen=True)
class Provers:
    """The runners on which a pipeline proves the images that it has pushed, by their labels."""

    with_gpus: Sequence[str] = ()
    # One that reaches a cluster, and the flags of `ci prove` for that.
    for_cluster: str | None = None
    cluster_flags: Sequence[str] = ()


def own_requirement() -> str | None:
    """Return the address from which pip gets this very envbuild elsewhere, or None if it has not come from one.

    Which index a copy has come from is not recorded, and on another the name may be a stranger's.
    """
    try:
        text = importlib.metadata.distribution("envbuild").read_text("direct_url.json")
    except importlib.metadata.PackageNotFoundError:
        return None
    origin = json.loads(text or "{}")
    if not origin.get("url", "").startswith("http"):
        return None
    url, repository = without_credentials(origin["url"]), origin.get("vcs_info")
    url = f"{repository['vcs']}+{url}@{repository['commit_id']}" if repository else url
    extras = {
        "sha256": origin.get("archive_info", {}).get("hashes", {}).get("sha256"),
        "subdirectory": origin.get("subdirectory"),
    }
    fragment = "&".join(f"{key}={value}" for key, value in extras.items() if value)
    return f"envbuild @ {url}#{fragment}" if fragment else f"envbuild @ {url}"


def workflow_of(
    context: Context,
    system: str,
    runners: Provers | Sequence[str],
    requirement: str | None,
    registry: str | None,
    base_image: str | None,
) -> tuple[Path, str]:
    """Return the path and the text of a CI workflow that builds the project's images.

    Labels alone as `runners` are those of runners with GPUs.
    """
    require_targets(context)
    provers = runners if isinstance(runners, Provers) else Provers(runners)
    root = context.project.root
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    folder = root.relative_to(top).as_posix()
    if re.search(r"[$\x00-\x1f]", folder):
        raise InputError("bad-usage", f"CI would expand or split the folder's name, {folder!r}.", "Rename it.")
    if requirement and any(map(holds_credentials, re.findall(r"\S+://\S+", requirement))):
        fix = "Leave out --install, and put the address in the CI variable ENVBUILD_PACKAGE."
        raise InputError("bad-usage", "The address after --install has credentials, which would be committed.", fix)
    requirement = requirement or own_requirement()
    if requirement is None:
        context.progress.note(
            "This envbuild has not come from an address that CI can install it from. Pass --install, or set the CI "
            "variable ENVBUILD_PACKAGE, to a git address or a wheel's address."
        )
    linux = [each for each in context.targets.values() if each.os != "windows"]
    if any(each.gpus for each in linux) and not (provers.with_gpus or provers.for_cluster):
        context.progress.note(
            "Nothing in this pipeline has a GPU, so it moves no GPU target's tag. Add --gpu-runner, or --on and "
            "--cluster-runner."
        )
    own_registry = not registry or registry.startswith("ghcr.io/")
    if registry and not (own_registry and system == "github"):
        context.progress.note("Set the CI secrets REGISTRY_USERNAME and REGISTRY_PASSWORD.")
    host = (registry or "").partition("/")[0]
    text = fill(
        f"ci/{system}.yml.j2",
        folder=folder,
        requirement=requirement,
        registry=registry,
        own_registry=own_registry,
        login_host='"${ENVBUILD_REGISTRY%%/*}"' if not host or re.search("[.:]|^localhost$", host) else "docker.io",
        runners=provers.with_gpus,
        cluster_runner=provers.for_cluster,
        cluster_flags=shlex.join(provers.cluster_flags),
        architectures=sorted({each.arch for each in linux}),
        # A cluster proves the CPU targets too.
        cpu_architectures=sorted({each.arch for each in linux if not (each.gpus or provers.for_cluster)}),
        more=f" --base-image {base_image}" if base_image else "",
    )
    return top / _PLACES[system], text
