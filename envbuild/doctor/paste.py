"""A pasted text, with all that it shows of the machine and the environment that it comes from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import IO

from packaging.version import Version

from envbuild.compat.check import identify_installed
from envbuild.compat.request import framework_named
from envbuild.compat.subjects import ObservedBuild, Subject
from envbuild.doctor.evidence import Facts, Sighting, frameworks_of, host_of, sighting_of
from envbuild.doctor.frames import frames_in
from envbuild.doctor.installed import Installed
from envbuild.doctor.known_names import load_names
from envbuild.doctor.scan import Hit, Scan, scan
from envbuild.doctor.signatures import load_rules
from envbuild.host.types import Host
from envbuild.matrix.types import Matrix


@dataclass(frozen=True)
class Paste:
    """A log or a report that has been read."""

    matrix: Matrix
    found: Scan
    # The log's machine, where the user has named it.
    described: Host | None = None

    @cached_property
    def facts(self) -> Facts:
        """What its lines state."""
        return Facts(self.found.facts)

    @cached_property
    def host(self) -> Host:
        """The machine that it comes from."""
        return self.described or host_of(self.facts, self.matrix)

    @property
    def system_is_known(self) -> bool:
        """Whether the host's system is more than an assumption."""
        return bool(self.facts.system or self.described)

    @cached_property
    def sightings(self) -> dict[str, Sighting]:
        """What it shows of every framework, whether that has run or is only listed."""
        every = self.matrix.frameworks.values()
        return {each.name: sighting_of(each, self.facts, self.found, self.host) for each in every}

    @cached_property
    def in_use(self) -> list[Sighting]:
        """The frameworks that it is about."""
        seen = [self.sightings[each.name] for each in frameworks_of(self.found, self.matrix)]
        # One for the CPU has most often come with some package.
        has_gpu_build = any(each.kind == "gpu" for each in seen)
        return [each for each in seen if each.kind != "cpu" or each.has_run or not has_gpu_build]

    def sighting_for(self, hit: Hit) -> Sighting | None:
        """Return the framework whose message a hit is, or else the first that is in use."""
        return self.sightings[hit.rule.framework] if hit.rule.framework else next(iter(self.in_use), None)

    def build_of(self, seen: Sighting) -> Subject:
        """Return the row of a framework's build, or as much as is known of it."""
        if seen.release is None:
            # With no framework's name, so that no release's known issue is held against it.
            return ObservedBuild("", Version("0"), self.host.platform, seen.cuda, cite="the log")
        if not (seen.cuda or seen.plain or seen.kind == "cpu"):
            return ObservedBuild(seen.framework, seen.release, self.host.platform)
        for_gpu = seen.kind != "cpu"
        return identify_installed(self.matrix, seen.framework, seen.release, seen.cuda, for_gpu, self.host.platform)

    @cached_property
    def installed(self) -> Installed:
        """What its writer has."""
        python, toolkit = self.facts.first("python"), self.facts.first("toolkit")
        shown = {each.framework: each for each in (*self.in_use, *(s for s in self.sightings.values() if s.release))}
        return Installed(
            self.matrix,
            self.host,
            {name: self._installed_build(each) for name, each in shown.items()},
            {name: each.version for name, each in self.found.mentions.items() if each.is_alone},
            Version(f"3.{python}") if python else None,
            Version(toolkit) if toolkit else None,
            bool(self.facts.first("jetson")),
            self.system_is_known,
        )

    def _installed_build(self, seen: Sighting) -> Subject | None:
        if seen.prerelease:
            # No prebuilt extension is for it.
            return ObservedBuild(seen.framework, seen.prerelease, self.host.platform, seen.cuda)
        return self.build_of(seen) if seen.release else None

    @cached_property
    def being_built(self) -> str | None:
        """The package that an installer was compiling."""
        name = self.facts.first("building")
        return self.package_of(name) if name else None

    def package_of(self, module: str) -> str:
        """Return the package that provides a module. A framework goes by its own name."""
        name = load_names().package_of(module, self.found.mentions)
        return framework_named(name, self.matrix) or name

    def packages_behind(self, hit: Hit) -> list[str]:
        """Return the packages in the traceback that ends at a hit, innermost first."""
        return list(dict.fromkeys(self.package_of(each.module) for each in frames_in(hit.before) if each.module))

    def extension_behind(self, hit: Hit) -> str | None:
        """Return the innermost package in a hit's traceback that is no framework, if the user's code is not nearer."""
        # People often put the error first, and its traceback after it.
        for frame in frames_in(hit.before) or frames_in(hit.after):
            # A package that is installed editable, or run from its source, has its name in the path.
            named = (self.package_of(part) for part in frame.path.split("/")[-2:0:-1])
            name = frame.module or next((each for each in named if each in self.matrix.extensions), None)
            if not name or self.package_of(name) not in self.matrix.frameworks:
                return name and self.package_of(name)
        return None


def packages_of_interest(matrix: Matrix) -> list[str]:
    """Return the names under which the packages are written whose versions bear on some rule."""
    frameworks, known = matrix.frameworks.values(), load_names()
    names = {name for each in frameworks for name in (each.name, *each.wheels, *each.aliases)}
    names |= {name for each in frameworks for need in each.needs for name in need.bounds}
    names |= {name for need in matrix.package_needs for name in (*need.packages, *need.bounds) if need.bounds}
    names |= {name for issue in matrix.issues for name in (*issue.packages, *issue.when.beside)}
    names |= {row.package for row in (*known.drift, *(rule.drift for rule in load_rules().signatures if rule.drift))}
    names |= {name for packages in known.modules.values() for name in packages}
    names |= {f"nvidia-{stem}-cu{cuda.major}" for stem in ("cudnn", "nvjitlink") for cuda in matrix.sonames}
    # Python's version is a fact, and two or three letters stand for too many things.
    return sorted(
        name for name in {*names, *matrix.extensions, *known.spellings} if name not in ("python", "ort", "tf")
    )


def read_paste(stream: IO[bytes], matrix: Matrix, described: Host | None = None) -> Paste:
    """Read a log of any size."""
    return Paste(matrix, scan(stream, load_rules(), packages_of_interest(matrix)), described)
