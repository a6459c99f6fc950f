"""Predicts, from the matrices, which release of a known extension goes with a framework's build."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.codes import VERDICTS, Severity
from envbuild.compat.findings import Finding, Judgement, error, unknown
from envbuild.compat.judge import code_on_card
from envbuild.compat.request import Asked
from envbuild.compat.standalone import Standalone
from envbuild.compat.tie_rules import abi_of
from envbuild.compat.unbuilt import in_git, source_finding, unserved_cards
from envbuild.host.types import Host
from envbuild.matrix.extensions import ANY_PLATFORM, Extension, Fact, Prebuilt
from envbuild.matrix.makers import CxxAbi, MakerRow
from envbuild.matrix.types import Build, GpuCode, Matrix
from envbuild.versions import minor, satisfiable, starts_with

# Where an extension comes from, best first: a wheel on PyPI, one that its maker publishes, conda-forge, or its source.
Route = Literal["pypi", "maker", "conda-forge", "source"]


@dataclass(frozen=True)
class Offer:
    """A release of an extension, and the judge's ruling on it beside one build of its framework."""

    name: str
    # None where the matrices do not list its releases, so that the solver picks one.
    version: Version | None
    judgement: Judgement
    # Whether it is for this release of the framework, whatever else is wrong.
    is_for_the_release: bool
    # What its wheel needs, where that is known.
    glibc: Version | None = None
    route: Route = "pypi"
    # Of a maker's wheel: its row, and the CUDA that it was built with.
    row: MakerRow | None = None
    cuda: Version | None = None

    @property
    def fit(self) -> tuple[bool, bool, int, int]:
        """The key that sorts offers by how well they fit, best first."""
        verdict = self.judgement.verdict
        return verdict == "fails", not self.is_for_the_release, VERDICTS.index(verdict), _order(self.route)

    def to_json(self) -> dict[str, str | None]:
        """Return the offer as `resolve --json` has it."""
        route = {} if self.route == "pypi" else {"from": self.route}
        return {"name": self.name, "version": str(self.version) if self.version else None, **route}

    def __str__(self) -> str:
        route = f", from {self.row.site if self.row else self.route}" * (self.route != "pypi")
        return f"{self.name} {self.version}{route}" if self.version else self.name + route


def _order(route: Route) -> int:
    return get_args(Route).index(route)


@dataclass(frozen=True)
class Pairing:
    """An extension beside a framework's build, on machines of one platform. With no `python`, any will do."""

    matrix: Matrix
    extension: Extension
    build: Build
    hosts: Sequence[Host]
    python: Version | None = None
    # A pair that is in a lock already is given up only if it is known to fail.
    is_locked: bool = False

    def offers(self, asked: SpecifierSet) -> list[Offer]:
        """Judge each known wheel that is asked for, and the source: best fit first, and then newest first."""
        return sorted([*map(self._offer, self._wheels(asked)), *self._off_pypi(asked)], key=lambda offer: offer.fit)

    def best(self, asked: SpecifierSet) -> Offer | None:
        """Return the offer that a lock would take, or the one that comes nearest. None if no release is known."""
        wheels = self._wheels(asked)
        # The rest cannot be installed beside this release of the framework.
        requires, release = self.extension.requires, self.build.version
        possible = [each for each in wheels if each.version not in requires or release in requires[each.version]]
        offers = list(map(self._offer, possible or wheels[:1]))
        if not self.is_locked and "+" not in str(asked):
            offers += [offer for offer in self.from_conda_forge(asked) if offer.judgement.verdict != "fails"]
        for offer in self._off_pypi(asked):
            offers.append(offer)
            # The rest are older, or its source.
            if offer.judgement.verdict == "ok":
                break
        best = min(offers, key=lambda offer: offer.fit, default=None)
        if best and best.judgement.verdict == "fails" and not best.is_for_the_release and len(wheels) > 1:
            message = f"No known release of {best.name}{asked} is for this release of {self.build.framework}."
            return replace(best, judgement=Judgement((replace(error("abi-mismatch", message), subject=best.name),)))
        return best

    @property
    def is_on_conda_forge(self) -> bool:
        """Whether conda-forge has both. Its builds of an extension go only with its own framework."""
        return self.build.source == "conda-forge" and bool(self.extension.conda_forge)

    def from_conda_forge(self, asked: SpecifierSet) -> Iterator[Offer]:
        """Yield conda-forge's known builds for this build, newest first."""
        name, build = self.extension.name, self.build
        for row in self.extension.conda_builds if self.is_on_conda_forge else ():
            is_for_it = row.platform == build.platform and build.version in (row.requires or ())
            if is_for_it and row.cuda == build.cuda and asked.contains(row.version, prereleases=True):
                findings = self.of_file(row, "conda-forge's")
                judgement = _about(name, findings)
                yield Offer(name, row.version, judgement, True, row.glibc, "conda-forge")

    def _off_pypi(self, asked: SpecifierSet) -> Iterator[Offer]:
        """Yield the maker's wheels that fit, newest first, and then the source where PyPI has no wheel."""
        # The data says nothing of a build that is named by its local version.
        if "+" in str(asked):
            return
        if self.is_locked and not (self.extension.is_compiled_on_install or self.extension.is_standalone):
            return
        if not self.is_locked:
            yield from (offer for offer in self._from_maker(asked) if offer.judgement.verdict != "fails")
        if not self._wheels(asked):
            yield from self._without_a_wheel(asked)

    def _maker_rows(self, asked: SpecifierSet) -> list[tuple[Version, MakerRow, Version | None]]:
        """Each release that its maker has compiled for this build, newest first, with its row and its CUDA."""
        build = self.build
        found = [
            (release, row, cuda)
            for row in self.extension.makers
            # conda-forge's framework is compiled otherwise than the one that makers build against.
            if build.platform in row.platforms and build.source in (row.sources or ("pypi", "vendor"))
            if any(starts_with(build.version, each) for each in row.beside) and (not row.abis or self.abi in row.abis)
            for cuda in row.cudas_for(build.cuda)
            for release in row.releases
            if release in asked
        ]
        return sorted(found, key=lambda each: each[0], reverse=True)

    def _from_maker(self, asked: SpecifierSet) -> Iterator[Offer]:
        name, build = self.extension.name, self.build
        for release, row, cuda in (each for each in self._maker_rows(asked) if not each[1].fault):
            # PyPI's wheel of the same release comes from the same workflow, so it has code for the same cards.
            twin = next((each for each in self.extension.wheels if each.key == (release, build.platform)), None)
            wheel = replace(
                twin or Prebuilt(release, build.platform, "", "", glibc=row.glibc, machine_code=row.machine_code),
                file=row.cite,
                python=row.python or build.pythons,
                python_from=None,
                abi=None,
                cuda=cuda,
            )
            findings = [*faults_of(self.extension, release, build.version), *self.of_file(wheel, "Its maker's")]
            judgement = _about(name, findings)
            yield Offer(name, release, judgement, True, wheel.glibc, "maker", row, cuda)

    def _without_a_wheel(self, asked: SpecifierSet) -> Iterator[Offer]:
        extension = self.extension
        findings = list(unserved_cards(extension, asked, self.hosts))
        if extension.is_standalone:
            findings += Standalone(self.matrix, extension, self.build, self.hosts, self.python).findings(asked)
        is_source = extension.is_compiled_on_install or in_git(extension, asked)
        if is_source and not self.is_locked and Judgement(tuple(findings)).verdict != "fails":
            findings.append(source_finding(extension, asked, self.build))
            # pip would install that wheel, and the source need not do better.
            findings += [
                unknown(f"Its maker's wheel of {release} {row.fault}. Its source has not been tried.", row.cite)
                for release, row, _ in self._maker_rows(asked)[:1]
                if row.fault
            ]
        if findings:
            judgement = _about(extension.name, findings)
            yield Offer(extension.name, None, judgement, True, route="source" if is_source else "pypi")

    @property
    def _is_from_vendor(self) -> bool:
        """A vendor's index has its own wheel for each build, of which only the release is known."""
        return bool(self.build.page) and self.extension.name in self.matrix.frameworks[self.build.framework].companions

    @property
    def _is_optional(self) -> bool:
        return self.matrix.library_rules_for(self.extension.name).all_optional

    def _wheels(self, asked: SpecifierSet) -> list[Prebuilt]:
        """One for each release, newest first. An installer prefers a platform's own wheel to one for any."""
        suits = (self.build.platform, ANY_PLATFORM)
        found: dict[Version, Prebuilt] = {}
        for wheel in () if self.extension.is_standalone else self.extension.wheels:
            is_better = wheel.version not in found or wheel.platform == self.build.platform
            if is_better and (wheel.platform in suits or self._is_from_vendor) and wheel.version in asked:
                found[wheel.version] = wheel
        return list(found.values())

    def _offer(self, wheel: Prebuilt) -> Offer:
        name, framework, version = self.extension.name, self.build.framework, self.build.version
        who, fact = f"{name} {wheel.version}", self.extension.built_for(wheel.version)
        requires = self.extension.requires.get(wheel.version)
        findings, releases = [], (fact and fact.built_for) or requires
        ruling_out: list[Finding] = []
        if requires and version not in requires:
            findings.append(error("package-conflict", f"{who} requires {framework}{requires}.", wheel.file))
        elif fact and fact.built_for and version not in fact.built_for:
            findings.append(for_another_release(self.extension, wheel.version, fact, self._is_optional))
            ruling_out = [] if self._is_optional or self.is_locked else findings[:]
        elif not releases and wheel.platform != ANY_PLATFORM:
            findings.append(unknown(f"Which release of {framework} {who} is compiled for is not known.", wheel.file))
        findings += faults_of(self.extension, wheel.version, version)
        findings += self._undeclared(who, wheel)
        if not self._is_from_vendor:
            findings += self.of_file(wheel, "PyPI's")
        # As after a build, a package's other doubts show in the verdict, and rule nothing out.
        about = (replace(each, subject=name, is_tolerated=each not in ruling_out) for each in dict.fromkeys(findings))
        is_for_the_release = bool(releases and version in releases and version in (requires or releases))
        glibc = None if self._is_from_vendor else wheel.glibc
        return Offer(name, wheel.version, Judgement(tuple(about)), is_for_the_release, glibc)

    def _broken(self, cause: str, cite: str) -> Finding:
        """The finding that its libraries do not load, which some packages survive."""
        severity: Severity = "warning" if self._is_optional else "error"
        effect = ", so it goes without its compiled operators" * self._is_optional
        return Finding("abi-mismatch", severity, f"{cause}{effect}.", cite)

    def _undeclared(self, who: str, wheel: Prebuilt) -> Iterator[Finding]:
        last = self.matrix.last_on_pypi
        for need in self.matrix.package_needs:
            if self.extension.name in need.packages and wheel.version in need.versions:
                for name in sorted(need.bounds.keys() & last.keys()):
                    if not satisfiable(need.bounds[name] & f"<={last[name]}"):
                        yield error("package-conflict", f"{who} needs {name}{need.bounds[name]}, which PyPI lacks.")

    def of_file(self, wheel: Prebuilt, whose: str) -> Iterator[Finding]:
        """Yield what follows from one wheel. `whose` says in the messages who has published it."""
        who = f"{self.extension.name} {wheel.version}"
        build, rules = self.build, self.matrix.library_rules_for(self.extension.name)
        if not any(map(wheel.runs_on, [self.python] if self.python else build.pythons)):
            which = f"Python {minor(self.python)}" if self.python else "any Python that this build is for"
            yield error("python-mismatch", f"{who} has no wheel for {which}.", wheel.file)
        if wheel.cuda and not build.cuda:
            yield self._broken(f"{whose} {who} loads only beside a GPU build of {build.framework}", wheel.file)
        elif cause := other_cuda(self.extension, wheel.version, wheel.cuda, build.cuda):
            yield self._broken(f"{whose} {cause}", wheel.file)
        elif build.cuda and (rules.gpu_code or self.extension.gpu_only) and not wheel.cuda:
            yield error("cpu-build", f"{whose} {who} has no GPU code, so its operators fail on the GPU.", wheel.file)
        if wheel.abi not in (None, self.abi):
            yield self._broken(f"{whose} {who} has the {wheel.abi} C++ ABI, and this build the other", wheel.file)
        code = GpuCode(wheel.machine_code, wheel.ptx, partial=False, ptx_isa=wheel.ptx_isa)
        for host in self.hosts:
            if wheel.glibc and host.glibc and host.glibc < wheel.glibc:
                yield error("glibc-too-old", f"{who} needs glibc {wheel.glibc}; the machine has {host.glibc}.")
            for gpu in host.gpu_kinds if wheel.cuda and (code.machine or code.ptx) else ():
                assert wheel.cuda
                yield from code_on_card(self.matrix, host, gpu, code, wheel.cuda, cite=wheel.file, who=who)

    @property
    def abi(self) -> CxxAbi:
        """The C++ ABI of the framework's build."""
        return abi_of(self.matrix, self.build, self.hosts[0])


def for_another_release(extension: Extension, version: Version, fact: Fact, is_optional: bool) -> Finding:
    """Return the doubt about a release beside another framework than its maker names. A few such pairs do work."""
    effect = (
        "it goes without its compiled operators, and may not import" if is_optional else "it may not load, or crash"
    )
    message = (
        f"{extension.name} {version} is compiled for {extension.framework}{fact.built_for}; beside another {effect}."
    )
    return unknown(message, fact.cite)


def other_cuda(extension: Extension, version: Version, own: Version | None, frameworks: Version | None) -> str | None:
    """Return why a release that was built with its `own` CUDA does not load beside the framework's, or None."""
    if not (own and frameworks):
        return None
    who = f"{extension.name} {version} is built for CUDA {own}"
    if own.major != frameworks.major:
        return f"{who}, and needs a {extension.framework} for CUDA {own.major}"
    is_strict = len(own.release) > 1 and any(fact.same_cuda for fact in extension.facts_of(version))
    return f"{who}, and refuses a {extension.framework} for any other" if is_strict and own != frameworks else None


def faults_of(extension: Extension, version: Version, framework: Version) -> Iterator[Finding]:
    """Yield the known ways in which a release fails beside a release of its framework."""
    for fact in extension.facts_of(version):
        if fact.fault and (fact.beside is None or framework in fact.beside):
            beside = f" beside {extension.framework}{fact.beside}" if fact.beside else ""
            yield error("known-issue", f"{extension.name} {version}{beside} {fact.fault}.", fact.cite)


def _about(name: str, findings: Iterable[Finding]) -> Judgement:
    """Return findings as an extension's own, whose doubts do not rule a build out."""
    return Judgement(tuple(replace(each, subject=name, is_tolerated=True) for each in findings))


def predicted(
    matrix: Matrix,
    packages: Asked,
    build: Build,
    hosts: Sequence[Host],
    python: Version | None,
    is_locked: bool = False,
) -> list[Offer]:
    """Return the best offer of each package that is a known extension of this build's framework, or of none."""
    known = (matrix.extensions[name] for name in sorted(packages.keys() & matrix.extensions.keys()))
    pairings = (
        Pairing(matrix, each, build, hosts, python, is_locked)
        for each in known
        if each.framework in (build.framework, None)
    )
    return list(filter(None, (pairing.best(packages[pairing.extension.name]) for pairing in pairings)))
