"""Ties an inventory to the locked environment that it was read from, by the sha256 of each artifact."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from envbuild import home
from envbuild.binaries.coverage import package_of
from envbuild.inventory.types import Component, Inventory
from envbuild.matrix.load import load_matrix
from envbuild.matrix.measured import Measurement, read_measured, with_code, write_measured
from envbuild.matrix.types import Build, Matrix
from envbuild.project.fit import row_of
from envbuild.project.lock import CondaPackage, Environment, LockedBuild, Wheel


def _artifacts(environment: Environment) -> Mapping[tuple[str, str | None], CondaPackage | Wheel]:
    conda: dict[tuple[str, str | None], CondaPackage | Wheel] = {("conda", e.name): e for e in environment.conda}
    return conda | {("wheel", each.name): each for each in environment.wheels}


def with_artifacts(inventory: Inventory, environment: Environment) -> Inventory:
    """Give each component the sha256 of its locked artifact, if it has that one's version."""
    artifacts = _artifacts(environment)

    def traced(component: Component) -> Component:
        artifact = artifacts.get((component.kind, component.name))
        # A package from git or a folder has the version that its build gives it.
        is_locked = artifact and (artifact.version == component.version or getattr(artifact, "origin", None))
        return replace(component, sha256=artifact.sha256 if artifact and is_locked else None)

    return replace(inventory, components=tuple(map(traced, inventory.components)))


def what_holds_for(inventory: Inventory, environment: Environment, matrix: Matrix) -> Inventory | None:
    """Return what an inventory of another build says of this environment, or None if its frameworks are others."""
    locked = {artifact.sha256: key for key, artifact in _artifacts(environment).items()}
    read = {each.sha256 for each in inventory.components if each.sha256}
    if read == locked.keys():
        return inventory
    for build in environment.builds:
        parts = {each.sha256 for each in inventory.parts_of(matrix.frameworks[build.framework]) if each.sha256}
        if not parts or not parts <= locked.keys():
            return None
    kept = tuple(each for each in inventory.components if each.sha256 in locked)
    unread = sorted({str(name) for sha256, (_, name) in locked.items() if sha256 not in read})
    names = frozenset(
        name for each in kept for library in each.libraries for name in (library.name, library.soname) if name
    )
    return Inventory(kept, library_names=names | (inventory.library_names & {"dl_sym.so"}), unread=tuple(unread))


def measurement_of(matrix: Matrix, inventory: Inventory, environment: Environment, locked: LockedBuild) -> Measurement:
    """Return what the installed files show of a locked framework, in the form of a measured row."""
    framework, row = matrix.frameworks[locked.framework], row_of(matrix, locked, environment.platform)
    artifact = _artifact_of(environment, row) if row else None
    file, sha256 = (artifact.file, artifact.sha256) if artifact else ("none", "none")
    found = Measurement(framework.rivals[0], locked.version, environment.platform, locked.source, file, sha256)
    if row:
        found = replace(found, package=row.package, python=row.pythons, variant=row.variant, page=row.page)
        found = replace(found, glibc=row.glibc, cudnn=row.cudnn, runtime=row.runtime)
    libraries = [each for part in inventory.parts_of(framework) for each in part.libraries]
    return with_code(replace(found, cuda=locked.cuda), package_of(libraries))


def _artifact_of(environment: Environment, row: Build) -> CondaPackage | Wheel | None:
    return _artifacts(environment).get(("conda" if row.source == "conda-forge" else "wheel", row.package))


def _is_from_its_own_index(environment: Environment, row: Build) -> bool:
    """PyPI's rows are never amended: any index can serve a private build under the same name, and they are measured."""
    artifact = _artifact_of(environment, row)
    if isinstance(artifact, Wheel):
        page = row.page and row.page.replace("{package}", row.package)
        return bool(page) and artifact.page == page and not (artifact.url or artifact.origin)
    return artifact is not None


def amend_matrices(matrix: Matrix, inventory: Inventory, environment: Environment) -> bool:
    """Save what a fresh build shows of a public framework and its row does not. Return whether there was any."""
    amended = False
    for locked in (build for build in environment.builds if build.cuda):
        row = row_of(matrix, locked, environment.platform)
        if not (row and _is_from_its_own_index(environment, row)):
            continue
        read = measurement_of(matrix, inventory, environment, locked)
        is_known = row.evidence == "measured" and (row.code.machine, row.code.ptx) == (read.machine_code, read.ptx)
        if read.for_gpu and not is_known:
            path = home.measured_folder() / f"{locked.framework}.yaml"
            write_measured(path, [*read_measured(path), read])
            load_matrix.cache_clear()
            amended = True
    return amended
