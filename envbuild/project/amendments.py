"""What `add` and `remove` do to the content of envbuild.yaml."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from envbuild.compat.request import framework_named
from envbuild.matrix.types import Matrix
from envbuild.project import values
from envbuild.project.lock import Lock
from envbuild.project.origins import parse_origin
from envbuild.project.spec import Spec
from envbuild.versions import normal_name


def leading_name(text: str) -> str:
    """Return the normalized name with which a requirement, a conda spec or a framework's range starts."""
    return normal_name(re.split(r"[^\w.-]", text.strip().removeprefix("conda-forge::"))[0])


def is_framework(text: str, matrix: Matrix) -> bool:
    """Tell whether an argument names a framework, and not a path or an address that starts like one."""
    is_plain = not re.search(r"[@/\\]|\.(whl|zip|tar\.gz)$", text)
    return is_plain and framework_named(leading_name(text), matrix) is not None


def locked_names(lock: Lock | None) -> dict[str, str]:
    """Return the names that git and local packages have turned out to have, by their addresses."""
    wheels = (wheel for each in (lock.environments if lock else ()) for wheel in each.wheels)
    return {wheel.origin: wheel.name for wheel in wheels if wheel.origin}


def identities(entry: str, names: Mapping[str, str]) -> set[str]:
    """Return what an entry of `packages` is known by: its name if that is known, and its path or repository."""
    origin = parse_origin(entry)
    if origin is None:
        return {values.package_name(entry)}
    place = origin.place.removesuffix(".git") + (f"#{origin.subdirectory}" if origin.subdirectory else "")
    file = origin.place.rpartition("/")[2]
    name = origin.name or names.get(origin.address) or (file.endswith(".whl") and normal_name(file.partition("-")[0]))
    return {place, name} if name else {place}


def with_packages(spec: Spec, packages: Sequence[str], names: Mapping[str, str]) -> Spec:
    """Return the spec with these entries under `packages`, each in the place of those for the same package."""
    entries = list(spec.packages)
    for package in packages:
        same = [i for i, entry in enumerate(entries) if identities(entry, names) & identities(package, names)]
        marker = _marker(package)
        replaced = [i for i in same if marker is None or _marker(entries[i]) in (None, marker)]
        if not replaced:
            entries.append(package)
        elif _is_bare(package):
            for index in replaced:
                entries[index] = _with_extras(entries[index], _extras(package))
        else:
            extras = {extra for index in replaced for extra in _extras(entries[index])}
            entries[replaced[0]] = _with_extras(package, extras)
            entries = [entry for index, entry in enumerate(entries) if index not in replaced[1:]]
    return replace(spec, packages=tuple(entries))


def with_conda(spec: Spec, packages: Sequence[str]) -> Spec:
    """Return the spec with these entries under `conda`. A name with no version leaves a listed version alone."""
    entries = list(spec.conda)
    for package in packages:
        name = values.conda_name(package)
        same = [index for index, entry in enumerate(entries) if values.conda_name(entry) == name]
        if not same:
            entries.append(package)
        elif package.lower() != name:
            entries[same[0]] = package
            entries = [entry for index, entry in enumerate(entries) if index not in same[1:]]
    return replace(spec, conda=tuple(entries))


def without(spec: Spec, known_by: set[str], names: Mapping[str, str], matrix: Matrix, only_conda: bool) -> Spec:
    """Return the spec without the framework, packages and conda packages that are known by one of these."""
    conda = (e for e in spec.conda if not known_by & {leading_name(e), matrix.wheel_names.get(values.conda_name(e))})
    spec = replace(spec, conda=tuple(conda))
    if only_conda:
        return spec
    frameworks = {framework_named(name, matrix) for name in known_by}
    return replace(
        spec,
        frameworks=tuple(wanted for wanted in spec.frameworks if wanted.name not in frameworks),
        packages=tuple(entry for entry in spec.packages if not identities(entry, names) & known_by),
    )


def _marker(entry: str) -> str | None:
    marker = (parse_origin(entry) or values.parse_requirement(entry)).marker
    return str(marker) if marker else None


def _is_bare(entry: str) -> bool:
    """Such an entry asks for the package in whatever version, so one that is listed already meets it."""
    if parse_origin(entry):
        return False
    requirement = values.parse_requirement(entry)
    return not (requirement.specifier or requirement.url or requirement.marker)


def _extras(entry: str) -> set[str]:
    if origin := parse_origin(entry):
        return set(re.findall(r"[\w.-]+", origin.extras))
    return set(values.parse_requirement(entry).extras)


def _with_extras(entry: str, more: set[str]) -> str:
    if more <= _extras(entry):
        return entry
    extras = f"[{','.join(sorted(more | _extras(entry)))}]"
    if origin := parse_origin(entry):
        return str(replace(origin, extras=extras))
    return re.sub(r"^([\w.-]+)(\s*\[[^\]]*\])?", lambda found: found[1] + extras, entry)
