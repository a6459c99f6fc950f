"""The requests closest to one that has no answer, as far as the matrices can tell. Offline and deterministic."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.compat.candidates import assess, candidates, releases_for
from envbuild.compat.closeness import numbers, releases_by_distance, version_distance
from envbuild.compat.dates import default_python, is_late
from envbuild.compat.extensions import Offer, Pairing
from envbuild.compat.fleet import Group, cover
from envbuild.compat.request import Request, Wanted
from envbuild.compat.resolve import Earlier, Plan, resolve, servable
from envbuild.host.types import Host
from envbuild.matrix.types import SOURCES, Build, Matrix, Source
from envbuild.versions import minor, starts_with


@dataclass(frozen=True)
class Landing:
    """Builds that serve every host, with the request that has them as its one answer, and no package pinned."""

    request: Request
    groups: tuple[Group, ...]

    @property
    def builds(self) -> list[Build]:
        """The builds of all its environments."""
        return [choice.build for group in self.groups for choice in group.plan.choices]

    @property
    def releases(self) -> dict[str, Version]:
        """Each framework's release."""
        return {build.framework: build.version for build in self.builds}

    @property
    def python(self) -> Version:
        """The Python of all its environments."""
        return self.groups[0].plan.python

    def __str__(self) -> str:
        return " and ".join(dict.fromkeys(map(str, self.builds)))


def unpinned(request: Request) -> Request:
    """Return the request with any version allowed of each of its packages. A file that it names stays as it is."""
    return replace(
        request,
        packages=dict.fromkeys(request.packages, SpecifierSet()),
        published=dict.fromkeys(request.published, SpecifierSet()),
        constraints={},
        overrides={},
        ties=tuple(tie for tie in request.ties if "+" not in str(request.packages.get(tie.name, ""))),
    )


def written_for(matrix: Matrix, request: Request, wanted: Wanted) -> Version:
    """Return the release that a project was written for: the newest that its pins, Python and date allow."""
    builds = [build for build in matrix.frameworks[wanted.name].builds if build.version in wanted.specifier]
    if not builds:
        return Version(".".join(map(str, numbers(wanted.releases)[:3])))
    for name, limits in sorted(request.packages.items()):
        extension = matrix.extensions.get(name)
        if limits and extension and extension.framework == wanted.name:
            ranges = [releases for version, releases in extension.requires.items() if version in limits]
            builds = [build for build in builds if any(build.version in each for each in ranges)] or builds
    if request.python:
        builds = [build for build in builds if minor(request.python) in build.pythons] or builds
    if request.cuda:
        builds = [build for build in builds if build.cuda and starts_with(build.cuda, request.cuda)] or builds
    if request.exclude_newer:
        on_time = [build.version for build in builds if not is_late(matrix, build, request.exclude_newer)]
        return max(on_time, default=min(build.version for build in builds))
    return max(build.version for build in builds)


def why_not_as_written(matrix: Matrix, request: Request, wanted: Wanted, hosts: Mapping[str, Host]) -> str | None:
    """Return why the release that a project was written for does not serve one of the hosts, or None if it does."""
    release = written_for(matrix, request, wanted)
    exact = Wanted(wanted.name, f"=={release}")
    free = replace(unpinned(request), frameworks=(exact,), python=None, cuda=None).indifferent()
    for host in hosts.values():
        judged = [each.judgement for each in candidates(matrix, free, exact, servable(matrix, free, host))]
        if not judged:
            return f"No build of {wanted.name} {release} is known for {host}."
        if not any(each.acceptable(request.allow) for each in judged):
            closest = min(judged, key=lambda j: (any(f.code == "not-requested" for f in j.findings), len(j.objections)))
            return f"{wanted.name} {release}: {closest.objections[0].message}"
    return None


def why_not_with(matrix: Matrix, landing: Landing, python: Version) -> str | None:
    """Return what the matrices have against a landing's builds with another Python, or None."""
    request = replace(landing.request, python=python)
    for group in landing.groups:
        for choice, host in product(group.plan.choices, group.hosts.values()):
            if minor(python) not in choice.build.pythons:
                return f"There is no {choice.build} for Python {minor(python)}."
            judgement = assess(matrix, request, choice.build, host).judgement
            if not judgement.acceptable(request.allow):
                first = judgement.objections[0]
                if first.subject not in request.published:
                    return first.message
                return f"No {first.subject} that goes with {choice.build} is known for Python {minor(python)}."
    return None


def landings(matrix: Matrix, request: Request, hosts: Mapping[str, Host], with_pins: bool = False) -> Iterator[Landing]:
    """Yield the ways to serve the hosts, closest first: by release, then by Python, then by CUDA.

    The request's `sources` and `allow` hold throughout, and `with_pins`, so do its packages' versions.
    """
    free = replace(request if with_pins else unpinned(request), python=None, cuda=None).indifferent()
    starts = [written_for(matrix, request, wanted) for wanted in request.frameworks]
    series = [_releases(matrix, free, w, start, hosts) for w, start in zip(request.frameworks, starts, strict=True)]
    python = request.python or _python_of(matrix, request, starts[0])
    for places in sorted(product(*(range(len(each)) for each in series)), key=sum):
        exact = (Wanted(w.name, f"=={each[i]}") for w, each, i in zip(request.frameworks, series, places, strict=True))
        yield from _of_releases(matrix, replace(free, frameworks=tuple(exact)), hosts, python, request.cuda)


def _releases(
    matrix: Matrix, free: Request, wanted: Wanted, start: Version, hosts: Mapping[str, Host]
) -> list[Version]:
    """Return the releases that have a build for each of the hosts, those that were asked for first."""
    alone = replace(free, frameworks=(Wanted(wanted.name),))
    served = [servable(matrix, replace(alone, frameworks=(wanted,)), host) for host in hosts.values()]
    usable = (
        {
            build.version
            for build in releases_for(matrix, alone.frameworks[0], host)
            if not free.sources or build.source in free.sources
            if assess(matrix, alone, build, host).judgement.acceptable(free.allow)
        }
        for host in served
    )
    return sorted(releases_by_distance(set.intersection(*usable), start), key=lambda each: each not in wanted.specifier)


def _python_of(matrix: Matrix, request: Request, release: Version) -> Version:
    """Return the Python that a release would be given."""
    builds = matrix.frameworks[request.frameworks[0].name].builds
    pythons = {each for build in builds if build.version == release for each in build.pythons}
    return default_python(matrix, pythons or [matrix.preferred_python], request.exclude_newer)


def nearest_python(matrix: Matrix, request: Request, host: Host, python: Version) -> Plan | None:
    """Return the plan for a request with the Python closest to this one that has any."""
    pythons = {each for build in releases_for(matrix, request.frameworks[0], host) for each in build.pythons}
    ordered = releases_by_distance(pythons, minor(python))
    return next(filter(None, (resolve(matrix, replace(request, python=each), host) for each in ordered)), None)


def _of_releases(
    matrix: Matrix, exact: Request, hosts: Mapping[str, Host], python: Version, cuda: Version | None
) -> Iterator[Landing]:
    served = {name: servable(matrix, exact, host) for name, host in hosts.items()}
    if not cover(matrix, exact, served):
        return
    builds = [b for host in served.values() for b in releases_for(matrix, exact.frameworks[0], host)]
    pythons = releases_by_distance({each for build in builds for each in build.pythons}, minor(python))
    own = sorted({build.cuda for build in builds if build.cuda}, key=lambda each: version_distance(each, cuda))
    majors = [Version(str(each.major)) for each in own]
    cudas: list[Version | None] = [cuda, *own, *majors] if cuda else [None]
    asked = exact.sources or SOURCES
    sources = [exact.sources, _without(asked, "vendor"), _without(asked, "conda-forge"), *((each,) for each in asked)]
    seen = set()
    for each in pythons:
        # A patch level that was asked for is kept, unless it cannot be had.
        for patched in dict.fromkeys([python, each] if minor(python) == each else [each]):
            for limits in product(dict.fromkeys(cudas), dict.fromkeys(sources)):
                request = replace(exact, python=patched, cuda=limits[0], sources=limits[1])
                groups = cover(matrix, request, served) if limits[1] or not exact.sources else None
                if groups and (key := _identity(groups)) not in seen:
                    seen.add(key)
                    yield Landing(request, tuple(groups))


def _without(sources: Sequence[Source], source: Source) -> tuple[Source, ...]:
    return tuple(each for each in sources if each != source)


def _identity(groups: Sequence[Group]) -> frozenset[object]:
    return frozenset(
        (name, group.plan.python, choice.build.key)
        for group in groups
        for name in group.hosts
        for choice in group.plan.choices
    )


def least_changed(matrix: Matrix, request: Request, landing: Landing, earlier: Earlier | None = None) -> Request:
    """Return the request with as few of the landing's limits as lead to its builds and its Python.

    The request's packages must fit those builds already.
    """
    hosts = {name: host for group in landing.groups for name, host in group.hosts.items()}
    sources = tuple(dict.fromkeys(build.source for build in landing.builds))
    cudas = {build.cuda for build in landing.builds if build.cuda}
    cuda = landing.request.cuda or (cudas.pop() if len(cudas) == 1 else None)
    found = replace(request, frameworks=landing.request.frameworks, python=landing.python, cuda=cuda, sources=sources)

    def or_as_before(changed: Request, before: Request) -> Request:
        groups = cover(matrix, before, hosts, earlier)
        return before if groups and _identity(groups) == _identity(landing.groups) else changed

    found = or_as_before(found, replace(found, cuda=request.cuda))
    found = or_as_before(found, replace(found, sources=request.sources))
    found = or_as_before(found, replace(found, python=request.python))
    for old, new in zip(request.frameworks, found.frameworks, strict=True):
        found = or_as_before(found, replace(found, frameworks=tuple(old if w == new else w for w in found.frameworks)))
    return found


def fitting_release(
    matrix: Matrix, name: str, limits: SpecifierSet, groups: Sequence[Group]
) -> tuple[Version, str] | None:
    """Return the closest release of a known extension that fits these plans, and why those in `limits` do not.

    Return None if one in `limits` fits, or none that is known. A prebuilt release is taken before a closer source.
    """
    if not (extension := matrix.extensions.get(name)):
        return None
    pairings = [
        Pairing(matrix, extension, choice.build, list(group.hosts.values()), group.plan.python)
        for group in groups
        for choice in group.plan.choices
        if extension.framework in (choice.build.framework, None)
    ]

    def offers(asked: SpecifierSet) -> list[Offer]:
        return list(filter(None, (pairing.best(asked) for pairing in pairings)))

    known = {wheel.version for wheel in (*extension.wheels, *extension.conda_builds)}
    known |= {release for row in extension.makers for release in row.releases}
    public = SpecifierSet(",".join(str(each).partition("+")[0] for each in limits))
    start = max(public.filter(known), default=str(limits))
    if extension.wheels and isinstance(start, str) and numbers(start) < numbers(max(known)):
        # It has been withdrawn, or is older than any wheel, so the closest release that is known speaks for it.
        public = SpecifierSet(f"=={min(known, key=lambda each: version_distance(each, start))}")
    if not (cause := next(filter(None, map(_misfit, offers(public))), None)):
        return None
    fitting = (
        (any(each.route == "source" for each in found), version_distance(version, start), version)
        for version in known
        if (found := offers(SpecifierSet(f"=={version}"))) or extension.is_standalone
        if not any(map(_misfit, found))
    )
    best = min(fitting, default=None)
    return (best[2], cause) if best else None


def _misfit(offer: Offer) -> str | None:
    """Return why a release does not do beside a build, or None. One that is compiled for another release does not."""
    findings = offer.judgement.findings
    errors = [each for each in findings if each.severity == "error" or each.code == "abi-mismatch"]
    doubts = [each for each in findings if each.code == "unknown" and not offer.is_for_the_release]
    return next((each.message for each in (*errors, *offer.judgement.objections, *doubts)), None)
