"""`pack`: the project's two files and every artifact in one zip archive. docs/how-to/work-offline.md describes it."""

from __future__ import annotations

import json
import re
import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from envbuild import home
from envbuild.backends.choice import BuildOptions, base_image_for, is_containerized
from envbuild.backends.state import Store, short_name
from envbuild.errors import InputError
from envbuild.filelocks import drafted
from envbuild.installers.built_wheels import slot_of
from envbuild.installers.files import fetched
from envbuild.locking.solvers import WheelTarget
from envbuild.locking.wheels import WheelSolver
from envbuild.plan.builds import uses_system_compiler
from envbuild.plan.recipe import Recipe
from envbuild.progress import Progress
from envbuild.project.fit import base_of
from envbuild.project.folder import LOCK_FILE, SPEC_FILE
from envbuild.project.lock import CondaPackage, Environment, Wheel
from envbuild.project.lockfile import dump_lock
from envbuild.redaction import without_credentials
from envbuild.steps.context import Context
from envbuild.steps.lock import current_lock, mention_apt, pick_environment, recipe_of
from envbuild.steps.render import host_to_lock
from envbuild.steps.unpack import FORMAT, MANIFEST
from envbuild.toml import tomllib


@dataclass(frozen=True)
class Packed:
    """An archive that `pack` has written, its size in bytes, and the environments that are in it."""

    path: Path
    size: int
    environments: list[Environment]

    def to_json(self) -> dict[str, Any]:
        """Return the object that `pack --json` prints."""
        names = [environment.name for environment in self.environments]
        return {"file": str(self.path.absolute()), "bytes": self.size, "environments": names}


def pack(context: Context, path: Path | None, options: BuildOptions, locked: bool) -> Packed:
    """Write the archive at `path`, by default PROJECT.envbuild.zip in the project."""
    path = path or context.project.root / f"{short_name(context.project.root)}.envbuild.zip"
    if path.exists() and not _is_ours(path):
        raise InputError("would-overwrite", f"{path} is not an archive of envbuild's.", "Choose another with --output.")
    host = host_to_lock(context, options.backend, follow_lock=True)
    lock = current_lock(context, host, locked)
    environments = [pick_environment(context, lock, host)[0]] if context.host_was_named else list(lock.environments)
    recipes = [recipe_of(context, lock, environment) for environment in environments]
    members: dict[str, Path] = {}
    for recipe in recipes:
        members |= _artifacts(context, recipe)
    if not is_containerized(options.backend):
        mention_apt(context, lock)
    spec = context.project.text
    for index in context.project.spec.indexes:
        spec = spec.replace(index, without_credentials(index))
    hosts = {
        _inside(description.file, context.project.root): description.file
        for description in context.project.spec.targets.values()
        if description.file
    }

    # Stored, not deflated: nearly all of it is compressed already.
    with drafted(path, context.progress) as draft, zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:
        image = _add_base(context, archive, recipes, options) if is_containerized(options.backend) else None
        with context.progress.step(f"Writing {path.name}"):
            archive.writestr(MANIFEST, json.dumps({"format": FORMAT, "base_image": image}))
            archive.writestr(f"project/{SPEC_FILE}", spec)
            archive.writestr(f"project/{LOCK_FILE}", dump_lock(lock))
            for name, file in sorted((members | {f"project/{name}": file for name, file in hosts.items()}).items()):
                archive.write(file, name)
    context.project.save(lock, context.progress)
    return Packed(path, path.stat().st_size, environments)


def _is_ours(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return MANIFEST in archive.namelist()


def _inside(file: Path, root: Path) -> str:
    if not file.resolve().is_relative_to(root.resolve()):
        raise InputError("bad-usage", f"The host file {file} is outside the project.", "Move it into the project.")
    return file.resolve().relative_to(root.resolve()).as_posix()


class _Stoppable(Progress):
    """Ends the other downloads after Ctrl-C or an error. They go on next time from where they were."""

    def __init__(self, shown: Progress) -> None:
        self.shown, self.stopped = shown, False

    def transfer(self, name: str, done: int, total: int | None) -> None:
        """Show a download's progress, or end the download if the others have been stopped."""
        if self.stopped:
            raise KeyboardInterrupt
        self.shown.transfer(name, done, total)


def _fetch(context: Context, artifacts: Sequence[CondaPackage | Wheel]) -> list[Path]:
    """Into the cache, so that nothing finished is fetched twice."""
    progress = _Stoppable(context.progress)
    with context.progress.step(f"Fetching {len(artifacts)} files"), ThreadPoolExecutor(4) as pool:
        try:
            return list(pool.map(partial(fetched, network=context.network, progress=progress), artifacts))
        finally:
            progress.stopped = True


def _artifacts(context: Context, recipe: Recipe) -> dict[str, Path]:
    environment = recipe.environment
    remote: list[CondaPackage | Wheel] = [*environment.conda, *(w for w in environment.wheels if not w.origin)]
    files = dict(zip((each.file for each in remote), _fetch(context, remote), strict=True)) | dict(recipe.archives)
    every: list[CondaPackage | Wheel] = [*environment.conda, *environment.wheels]
    members = {f"files/{each.sha256}/{each.file}": files[each.file] for each in every}
    if environment.locks_its_builds:
        return members | _builds(context, recipe)
    solver = WheelSolver(WheelTarget(environment.python, environment.platform, environment.glibc), context.network)
    sources = [files[wheel.file] for wheel in environment.wheels if not wheel.file.endswith(".whl")]
    for requirements in dict.fromkeys(map(_build_requirements, sources)):
        tools = _fetch(context, solver.solve(requirements, "tools", wheels_only=[":all:"]).wheels)
        members |= {f"files/tools/{path.name}": path for path in tools}
    return members


def _builds(context: Context, recipe: Recipe) -> dict[str, Path]:
    """The wheels that have been built here, and for any other source, the tools that build it."""
    environment = recipe.environment
    members: dict[str, Path] = {}
    tools: list[CondaPackage | Wheel] = []
    for compiled in environment.compiled:
        is_portable = not uses_system_compiler(compiled, recipe.variables_by_build[compiled.name])
        built = slot_of(recipe, compiled, context.progress).files if is_portable else []
        members |= {path.relative_to(home.cache_folder()).as_posix(): path for path in built}
        if not built:
            context.progress.note(
                f"{compiled.name} has not been built here, so the archive gets the tools to build it."
            )
            tools += compiled.requires
    if tools and environment.toolchain:
        tools += environment.toolchain.conda
        tools += [replace(each, url=context.network.mirrored(each.url or "")) for each in environment.toolchain.wheels]
    tools = list(dict.fromkeys(tools))
    paths = _fetch(context, tools) if tools else []
    return members | {f"files/{each.sha256}/{each.file}": path for each, path in zip(tools, paths, strict=True)}


def _pyprojects(archive: Path) -> Iterator[bytes]:
    top = re.compile(r"[^/]+/pyproject\.toml")
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            yield from map(zipped.read, filter(top.fullmatch, zipped.namelist()))
        return
    with tarfile.open(archive) as tar:
        streams = (tar.extractfile(member) for member in tar if top.fullmatch(member.name))
        yield from (stream.read() for stream in streams if stream)


def _build_requirements(archive: Path) -> tuple[str, ...]:
    """For a lock that does not name them, so these are today's."""
    system = tomllib.loads(next(_pyprojects(archive), b"").decode()).get("build-system", {})
    return (*system.get("requires", ["setuptools"]), "wheel")


def _add_base(context: Context, archive: zipfile.ZipFile, recipes: Sequence[Recipe], options: BuildOptions) -> str:
    """With the apt packages in it, and under a name that survives `docker load`, as a digest does not."""
    from envbuild.backends.docker.assembly import why_not
    from envbuild.backends.docker.backend import DockerBackend
    from envbuild.backends.docker.engine import engine_errors

    bases = {(base_of(context.matrix, each.environment), each.environment.platform) for each in recipes}
    if len(bases) > 1:
        raise InputError("bad-usage", "The targets need different base images.", "Pack each alone, with --target.")
    for reason in filter(None, (why_not(recipe, context.progress) for recipe in recipes)):
        context.progress.note(f"Warning: {reason}, so without a network only --backend conda can build it.")
    docker = DockerBackend(Store.of(context.project.root).folder, options.network)
    base = base_image_for(recipes[0].lock, bases.pop()[0], context.network, options.base_image or recipes[0].image.base)
    docker.prepare(base, False, context.progress)
    docker.check_fit(recipes[0].environment)
    system = docker.system_image(recipes[0], context.progress)
    name = f"envbuild/packed-base:{docker.fingerprint(system)[-12:]}"
    had_it = docker.exists(name)
    docker.name_image(system, name)
    try:
        with engine_errors(), archive.open("base-image.tar", "w", force_zip64=True) as stream:
            stream.writelines(docker.engine.client.api.get_image(name))
    finally:
        if not had_it:
            docker.remove(name)
    return name
