"""Says why a package that was to be upgraded is not at its newest release."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.compat.reasons import why_chosen
from envbuild.compat.request import framework_named
from envbuild.locking.behind import by_release, why_unfit
from envbuild.locking.dependents import dependents, published_requirements
from envbuild.locking.inputs import LockInputs
from envbuild.locking.listed import Listings
from envbuild.project.lock import CondaPackage, Environment, LockedBuild, Wheel
from envbuild.project.origins import parse_origin
from envbuild.project.spec import Spec
from envbuild.project.values import conda_name, package_name, parse_requirement

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage

    _Releases = Mapping[Version, Sequence[DistributionPackage]]


def newest_allowed(inputs: LockInputs, listings: Listings, wheel: Wheel) -> Version | None:
    """Return the newest release of a wheel that envbuild.yaml allows, or None if its index does not tell."""
    releases = _releases(listings, wheel)
    for _, versions in _limits(inputs.project.spec, wheel.name):
        releases = {version: files for version, files in releases.items() if version in versions}
    return max(releases, default=None)


def why_held(
    inputs: LockInputs, listings: Listings, environment: Environment, package: CondaPackage | Wheel, moved: bool
) -> str | None:
    """Return a sentence on what keeps a package from a newer version. One that has `moved` all the way needs none."""
    framework = framework_named(inputs.matrix.wheel_names.get(package.name, package.name), inputs.matrix)
    build = next((each for each in environment.builds if each.framework == framework), None)
    if build:
        name, version, cause = build.framework, str(build.version), _of_framework(inputs, environment, build)
    elif isinstance(package, CondaPackage):
        name, version, cause = package.name, package.version, _of_conda(inputs.project.spec, environment, package)
    else:
        name, version, cause = package.name, package.version, _of_wheel(inputs, listings, environment, package)
    if moved:
        has_address = isinstance(package, Wheel) and package.origin
        return f"{name} goes no further than {version}. {cause}" if cause and not has_address else None
    return f"{name} stays at {version}. {cause or 'Nothing newer fits.'}"


def _of_framework(inputs: LockInputs, environment: Environment, build: LockedBuild) -> str | None:
    matrix, spec = inputs.matrix, inputs.project.spec
    newer = {each.version for each in matrix.frameworks[build.framework].builds if each.version > build.version}
    wanted = next(each for each in spec.frameworks if each.name == build.framework)
    if not newer:
        return None
    limits = [(f"envbuild.yaml asks for {wanted}", wanted.specifier), *_limits(spec, build.framework)]
    for text, versions in limits:
        if not (newer := set(versions.filter(newer))):
            return f"{text}."
    host = next(iter(environment.hosts.values()))
    reasons = why_chosen(matrix, spec.request, host, {build.framework: build.version})
    return "\n  ".join([f"No newer build fits the machine and the other packages{_as_of(spec)}.", *reasons])


def _of_conda(spec: Spec, environment: Environment, package: CondaPackage) -> str | None:
    if package.name == "python":
        return f"It keeps to Python {environment.python}{_as_of(spec)}; --python chooses another."
    pins = [text for text in spec.conda if conda_name(text) == package.name and re.search(r"[ =<~]", text)]
    limits = [f"envbuild.yaml asks for {text}" for text in pins if not re.fullmatch(r"[\w.+-]+ *>=?[\w.]+", text)]
    limits += [text for text, _ in _limits(spec, package.name)]
    if limits:
        return f"{limits[0]}."
    return f"Nothing newer fits{_as_of(spec)}." if spec.exclude_newer else None


def _of_wheel(inputs: LockInputs, listings: Listings, environment: Environment, wheel: Wheel) -> str | None:
    spec = inputs.project.spec
    if wheel.origin or wheel.url:
        return _of_address(wheel)
    releases = _releases(listings, wheel)
    if not releases:
        return " ".join(f"{text}." for text, _ in _limits(spec, wheel.name)) or "Its index gave no list of releases."
    locked = Version(Version(wheel.version).public)
    newer = {version: files for version, files in releases.items() if Version(version.public) > locked}
    if not newer:
        return None
    latest = f"The newest is {max(newer).public}"
    for text, versions in _limits(spec, wheel.name):
        if not (newer := {version: files for version, files in newer.items() if version in versions}):
            return f"{latest}, but {text}."
    if day := spec.exclude_newer:
        newer = {v: fs for v, fs in newer.items() if any(f.upload_time and f.upload_time.date() <= day for f in fs)}
        if not newer:
            return f"{latest}, but `exclude_newer` allows nothing after {day}."
    for build in environment.builds:
        if wheel.name in inputs.matrix.frameworks[build.framework].companions:
            return f"{latest}, but it goes with {build.framework} {build.version}. Upgrade that, and it follows."
    best = max(newer)
    ((_, unfit),) = listings.each(
        lambda s, _: why_unfit(inputs, s, environment, wheel.name, best, newer[best]), [wheel]
    )
    if unfit:
        return f"The next candidate is {best.public}. {unfit}"
    users = dependents(environment, wheel.name, published_requirements(environment, inputs.network))
    wheels = {each.name for each in environment.wheels}
    caps = {name: text for name, text in users.items() if name in wheels and best not in SpecifierSet(text)}
    if caps:
        named = " and ".join(f"{name} requires {wheel.name}{text}" for name, text in caps.items())
        return f"{latest}, but {named}. Name {' and '.join(caps)} too, to let that move."
    return f"{latest}, but the requirements of the framework or of the other packages hold it back."


def _of_address(wheel: Wheel) -> str:
    origin = parse_origin(wheel.origin or "")
    if not (origin and wheel.commit):
        return f"It is locked as it is at {wheel.origin or wheel.url}."
    if origin.ref and wheel.commit.startswith(origin.ref):
        return f"Its address pins the commit {origin.ref}."
    return f"{origin.ref or 'Its default branch'} is still at the commit {wheel.commit[:10]}."


def _as_of(spec: Spec) -> str:
    return f", as of {spec.exclude_newer} (`exclude_newer`)" if spec.exclude_newer else ""


def _releases(listings: Listings, wheel: Wheel) -> _Releases:
    ((_, files),) = listings.each(listings.files, [wheel])
    return by_release(files or (), SpecifierSet())


def _limits(spec: Spec, name: str) -> Iterator[tuple[str, SpecifierSet]]:
    """Yield each limit that envbuild.yaml sets on a package, in words and as versions."""
    entries = {
        "asks for": spec.requirements,
        "has the constraint": spec.constraints,
        "has the override": spec.overrides,
    }
    for words, texts in entries.items():
        for text in texts:
            requirement = parse_requirement(text)
            if package_name(text) == name and requirement.specifier and not requirement.marker:
                yield f"envbuild.yaml {words} {text}", requirement.specifier
