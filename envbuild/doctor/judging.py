"""Hands what a text shows of an environment to the judge, and tells what rests on an assumption."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.codes import VERDICTS, Code
from envbuild.compat import kernels
from envbuild.compat.candidates import assess
from envbuild.compat.findings import Finding, Judgement
from envbuild.compat.judge import Installation, judge, judge_without_card
from envbuild.compat.listed import judge_listed
from envbuild.compat.request import Asked, Request, framework_named
from envbuild.compat.subjects import Subject
from envbuild.doctor.evidence import Sighting
from envbuild.doctor.mentions import Standing, is_same_release
from envbuild.doctor.paste import Paste
from envbuild.doctor.types import lacking
from envbuild.inventory.types import Component, Inventory
from envbuild.matrix.types import Build

# A framework that is seen at work on the GPU has none of these faults.
_BELIED_BY_A_START: tuple[Code, ...] = ("cpu-build", "driver-too-old", "no-gpu", "wrong-platform", "two-builds")
# A build that does not fit the machine shows as one of these.
_OF_A_MISFIT: tuple[Code, ...] = (
    *("no-kernel-image", "ptx-jit", "ptx-too-new", "compiler-too-old", "driver-too-old", "cpu-build", "no-gpu"),
    *("cudnn-error", "cudnn-mismatch", "cufft-error", "crash", "wrong-results", "glibc-too-new"),
)
_OF_A_CARD: tuple[Code, ...] = ("no-kernel-image", "ptx-jit", "cudnn-mismatch")
_OWN: tuple[Code, ...] = ("program-error", "out-of-memory")
# Nothing says that envbuild has not supplied what it does, and a bound that is only reported is only a doubt.
_AS_INSTALLED = Installation(has_dl_sym=True, cudnn_range=None, remarks=True)


@dataclass(frozen=True)
class Inquiry:
    """The judge's view of a text, beside the trouble that the text itself shows."""

    paste: Paste
    # What its lines show, less what is only a note.
    shown: Sequence[Finding]
    # Whether all that has gone wrong is known to be the program's own doing.
    is_own: bool = False

    def findings_on(self, seen: Sighting) -> list[Finding]:
        """Judge a framework. What was assumed is no ground for an error against what the text shows."""
        is_firm = (seen.cuda or seen.is_cpu_build) and (seen.is_exact or not seen.release)
        is_borne_out = any(each.code in _OF_A_MISFIT for each in self.shown)
        is_assumed = not (is_firm or is_borne_out) and bool(self.shown or seen.has_started)
        belied = _BELIED_BY_A_START if seen.has_started and not seen.is_cpu_build else ()

        # One card may only drive a monitor, or only be spoken of.
        is_of_one_card = not is_borne_out and self._runs_on_some_card(seen)

        def is_doubtful(finding: Finding) -> bool:
            if is_of_one_card and finding.code in _OF_A_CARD:
                return True
            if finding.code == "cudnn-mismatch" and not finding.issue and seen.has_started and not is_borne_out:
                # An older minor release is most often enough.
                return True
            return (self.is_own and _is_of_a_package(finding)) or (is_assumed and not finding.wants)

        findings = (each for each in (*self._framework(seen), *self._nvidias(seen)) if each.code not in belied)
        return [_doubted(each) if is_doubtful(each) else each for each in findings]

    def _runs_on_some_card(self, seen: Sighting) -> bool:
        host, build = self.paste.host, self.paste.build_of(seen)
        alone = (replace(host, gpus=(gpu,)) for gpu in host.gpu_kinds if build.cuda and host.gpu_kinds[1:])
        return any(judge(self.paste.matrix, build, each).verdict == "ok" for each in alone)

    def _nvidias(self, seen: Sighting) -> Iterator[Finding]:
        """Some builds carry their own copies, so NVIDIA's wheels that are too old are only a doubt."""
        build, versions = self.paste.build_of(seen), self.paste.installed.versions
        if not build.cuda or build.platform == "win-64" or seen.has_started or self.is_own:
            return
        for stem, needed in (("cudnn", build.cudnn and Version(str(build.cudnn.major))), ("nvjitlink", build.cuda)):
            name = f"nvidia-{stem}-cu{build.cuda.major}"
            if needed and name in versions and versions[name] < needed:
                message = f"{seen} needs {stem} {needed} or later, and {name} is {versions[name]}."
                remedy = f"Install {seen.framework} {seen.release} again, which puts back the {name} that it pins."
                yield Finding("library-too-old", "warning", message, subject=seen.framework, remedy=remedy)
                yield lacking("Whether it loads that copy is not known.")

    def findings_on_packages(self) -> list[Finding]:
        """Judge the other packages, and whether a framework is installed twice."""
        paste, matrix = self.paste, self.paste.matrix
        # People call any build of Paddle paddlepaddle, so only a tool's list shows which packages it is.
        sure = (each for each in paste.found.mentions.values() if each.is_sure)
        named = (each for each in sure if each.standing <= Standing.LISTED or not framework_named(each.name, matrix))
        inventory = Inventory(
            tuple(Component("wheel", each.name, str(each.version), has_files=False) for each in named)
        )
        builds = {name: paste.build_of(seen) for name, seen in paste.sightings.items() if seen.release and seen.is_sure}
        # A build's CUDA counts against an extension only where the text shows it.
        builds = {name: replace(build, cuda=paste.sightings[name].cuda) for name, build in builds.items()}
        started = {name for name, seen in paste.sightings.items() if seen.has_started}
        findings = judge_listed(matrix, inventory, builds, paste.host).findings
        return [_doubted(each) if self.is_own or each.subject in started else each for each in findings]

    @property
    def _as_notes(self) -> Collection[Code]:
        """Missing evidence is no alarm, and nor is a known issue in a log that shows no trouble of the environment."""
        idle: list[Code] = [] if self.shown and not self.is_own else ["known-issue", "dl-sym"]
        return ["unknown", *idle]

    @property
    def _packages(self) -> Asked:
        mentions = (each for each in self.paste.found.mentions.values() if each.is_sure)
        return {
            each.name: SpecifierSet(f"=={each.version.base_version}{'.*' * (len(each.version.release) < 3)}")
            for each in mentions
        }

    def _judge(self, build: Subject, seen: Sighting) -> Sequence[Finding]:
        matrix, host = self.paste.matrix, self.paste.host
        if build.cuda and not host.gpus:
            return judge_without_card(
                matrix, build, host, seen.cudnn, self._packages, _AS_INSTALLED, as_notes=self._as_notes
            ).findings
        # Where any cuDNN may have been installed and the log does not say which, it is taken to suit the card.
        cudnn = seen.cudnn or (assess(matrix, Request(), build, host).cudnn if isinstance(build, Build) else None)
        return judge(
            matrix,
            build,
            host,
            cudnn if build.cuda else None,
            None,
            self._packages,
            _AS_INSTALLED,
            as_notes=self._as_notes,
        ).findings

    def _framework(self, seen: Sighting) -> Iterator[Finding]:
        build, name = self.paste.build_of(seen), seen.framework
        if seen.is_foreign or self.paste.host.os == "macos":
            yield lacking(f"This {name} is not for NVIDIA's GPUs, or is someone's own build, so it is not judged.")
            return
        if seen.kind != "cpu" and not build.cuda:
            yield from self._any_build(seen, build)
            return
        made_with = {
            b.cudnn.major for b in self.paste.matrix.frameworks[name].builds if b.cudnn and b.cuda == build.cuda
        }
        if seen.cudnn and made_with and not build.cudnn and seen.cudnn.major < min(made_with):
            message = f"cuDNN {seen.cudnn} was loaded, and builds for CUDA {build.cuda} need cuDNN {min(made_with)}."
            yield Finding("cudnn-mismatch", "error", message, "the matrices", name)
        if seen.plain and not seen.is_cpu_build and seen.release:
            which = f"for CUDA {build.cuda}" if build.cuda else "for the CPU"
            message = (
                f"The text does not say which build of {name} {seen.release} this is. It is taken to be the usual one, "
                f"{which}."
            )
            yield Finding("weak-evidence", "info", message, subject=name)
        if not seen.release:
            yield lacking(f"The log does not show the release of {name}.")
        elif build.cuda and not build.pythons:
            yield lacking(f"This build of {name} is not in the matrices.")
        for gpu in self.paste.host.gpu_kinds if build.cuda and not build.pythons else ():
            if build.cuda and not kernels.toolkit_can_serve(build.cuda, gpu.capability, self.paste.matrix):
                message = (
                    f"A build for CUDA {build.cuda} predates the {gpu}. At best the driver compiles its PTX, which "
                    "takes many minutes."
                )
                yield Finding("ptx-jit", "warning", message, "gpus.yaml", name)
        if build.cuda and not self.paste.host.gpus:
            yield lacking("The log does not name the GPU.")
        yield from self._judge(build, seen)

    def _any_build(self, seen: Sighting, build: Subject) -> Iterator[Finding]:
        """Yield what holds for a release whichever build of it this is."""
        matrix, host = self.paste.matrix, self.paste.host
        rows = [
            b
            for b in matrix.frameworks[seen.framework].builds
            if b.platform == host.platform and (b.cuda or not seen.kind)
        ]
        rows = [b for b in rows if seen.release and is_same_release(b.version, seen.release)]
        judged = (
            [Judgement(tuple(self._judge(row, seen))) for row in sorted(rows, key=lambda row: not row.cuda)]
            if host.gpus
            else []
        )
        best = min(judged, key=lambda each: VERDICTS.index(each.verdict), default=None)
        if best and best.verdict == "fails":
            message = (
                f"The text does not say which build of {seen.framework} {seen.release} this is, and no known one works "
                "here."
            )
            yield from (*best.findings, Finding("weak-evidence", "info", message, subject=seen.framework))
            return
        yield lacking(f"The log does not show which CUDA its {seen.framework} was built for.")
        bare, bare_host = replace(build, evidence="vendor"), replace(host, driver=None, driver_cuda=None)
        yield from judge_without_card(
            matrix, bare, bare_host, seen.cudnn, self._packages, _AS_INSTALLED, as_notes=self._as_notes
        ).findings


def is_own(findings: Iterable[Finding]) -> bool:
    """Tell whether there is trouble, and all of it lies in the program's own code, data or use of memory."""
    findings = list(findings)
    return bool(findings) and all(each.code in _OWN for each in findings)


def _is_of_a_package(finding: Finding) -> bool:
    """Tell whether a finding on a framework turns on another package, whichever build the framework is."""
    return bool(finding.wants or (finding.issue and (finding.issue.packages or finding.issue.when.beside)))


def _doubted(finding: Finding) -> Finding:
    """Return an error or a warning as a doubt that calls for no repair, since the text points elsewhere."""
    if finding.severity == "info":
        return finding
    message = f"Going by the versions alone, and perhaps unrelated: {finding.message}"
    return Finding("unknown", "info", message, finding.source, finding.subject)
