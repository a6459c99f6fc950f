"""What follows from a log of any machine."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from statistics import median
from typing import IO

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.codes import Code
from envbuild.compat import kernels
from envbuild.compat.candidates import assess
from envbuild.compat.check import identify_installed
from envbuild.compat.findings import Finding, Judgement
from envbuild.compat.judge import judge, judge_without_card
from envbuild.compat.request import Asked, Request
from envbuild.compat.subjects import ObservedBuild, Subject
from envbuild.doctor.evidence import Facts, Sighting, frameworks_of, host_of, sighting_of
from envbuild.doctor.fixes import fix_for
from envbuild.doctor.scan import Hit, Scan, scan
from envbuild.doctor.signatures import load_rules
from envbuild.doctor.types import Diagnosis, lacking
from envbuild.host.types import Host
from envbuild.matrix.types import Build, Matrix
from envbuild.versions import Capability

STALL_SECONDS = 120
STARVED = 0.5
_BELYING: tuple[Code, ...] = ("no-kernel-image", "ptx-jit", "ptx-too-new", "compiler-too-old")

_PASTE = "Paste the output of `nvidia-smi` and `pip list` with the log, and the lines that the program prints first."


def diagnose_log(stream: IO[bytes], matrix: Matrix, described: Host | None = None) -> Diagnosis:
    """Explain a log from its known messages and the builds that it shows.

    `described` is the log's machine, where the user has named it.
    """
    names = {name for each in matrix.frameworks.values() for name in (*each.wheels, *each.aliases)}
    names |= {name for issue in matrix.issues for name in issue.packages}
    found = scan(stream, load_rules(), sorted(names))
    facts, diagnosis = Facts(found.facts), Diagnosis()
    host = described or host_of(facts, matrix)
    sightings = [sighting_of(each, facts, found, host) for each in frameworks_of(found, matrix)]
    hits = [hit for hit in found.signatures if _applies(hit, host)]
    if sightings and all(_build(matrix, each, host).pythons and each.cuda for each in sightings):
        # Paddle also says this of correct installs, and here the judge can tell them apart.
        hits = [hit for hit in hits if (hit.rule.code, hit.rule.severity) != ("cudnn-mismatch", "warning")]
    # An exception is worth a word only where nothing else is.
    hits = [hit for hit in hits if hit.rule.code != "exception"] or hits
    system_is_known = bool(facts.system or described)
    _show(host, system_is_known, sightings, hits, diagnosis)

    seen: dict[str, Finding] = {}
    for rule, line in ((hit.rule, hit.line) for hit in hits):
        seen.setdefault(rule.message, Finding(rule.code, rule.severity, rule.message, f"line {line}"))
    packages = {name: SpecifierSet() for name in found.packages if name not in matrix.frameworks}
    # Missing evidence is no alarm, and nor is a known issue in a log that shows no trouble.
    as_notes: tuple[Code, ...] = ("unknown",) if hits else ("unknown", "known-issue", "dl-sym")
    judged = {each: list(_judge(matrix, each, host, packages, as_notes)) for each in sightings}
    inferred = [finding for findings in judged.values() for finding in findings]
    if not sightings:
        inferred.append(lacking("The log names no framework."))
    shown = [*seen.values(), *_stall(found, inferred, sightings, host, matrix, diagnosis)]
    if any(finding.code == "ptx-jit" or finding.severity == "error" for finding in shown):
        # What happened is known, whatever else is not.
        inferred = [finding for finding in inferred if finding.code != "unknown"]
    diagnosis.findings = [*inferred, *shown, *_starvation(found, diagnosis)]
    if diagnosis.verdict == "unknown":
        diagnosis.findings.append(lacking(_PASTE))
    elif diagnosis.verdict == "ok" and any(hit.rule.symptom for hit in hits):
        diagnosis.findings.append(lacking("The build fits the machine, so the cause of this failure is not known."))

    blamed = {hit.rule.framework for hit in hits}
    for each in sorted(
        sightings, key=lambda s: (Judgement(tuple(judged[s])).verdict != "fails", s.framework not in blamed)
    ):
        # Where the log belies the matrices, the same build is no fix.
        belied = Judgement(tuple(judged[each])).verdict == "ok" and any(f.code in _BELYING for f in shown)
        build = _build(matrix, each, host) if each.release and not belied else None
        fix = fix_for(matrix, each.framework, build, host, [*judged[each], *shown], _flags(host, system_is_known))
        diagnosis.fix = diagnosis.fix or fix
    return diagnosis


def _show(host: Host, system_is_known: bool, sightings: list[Sighting], hits: list[Hit], diagnosis: Diagnosis) -> None:
    diagnosis.observe("System", host.os if system_is_known else "not shown; Linux is assumed")
    diagnosis.observe("GPU", ", ".join(map(str, host.gpus)) or "not named")
    if host.driver_cuda:
        diagnosis.observe("Driver", f"{host.driver or ''} for CUDA up to {host.driver_cuda}".strip())
    for each in sightings:
        diagnosis.observe("Build", f"{each}, with cuDNN {each.cudnn} loaded" if each.cudnn else each)
    for hit in hits:
        diagnosis.observe(f"Line {hit.line}", hit.text)


def _flags(host: Host, system_is_known: bool) -> list[str]:
    if not host.gpus:
        return []
    flags = [word for gpu in host.gpus for word in ("--gpu", gpu.name)]
    if host.driver or host.driver_cuda:
        flags += ["--driver", str(host.driver)] if host.driver else ["--driver-cuda", str(host.driver_cuda)]
    return [*flags, "--os", host.os] if system_is_known else flags


def _applies(hit: Hit, host: Host) -> bool:
    if "oldest" not in hit.groups:
        return True
    oldest, newest = (Capability.parse(hit.groups[end]) for end in ("oldest", "newest"))
    return not host.gpus or any(each < oldest or each.major > newest.major for each in host.capabilities)


def _build(matrix: Matrix, seen: Sighting, host: Host) -> Subject:
    if seen.release is None:
        # With no framework's name, so that no release's known issue is held against it.
        return ObservedBuild("", Version("0"), host.platform, seen.cuda, cite="the log")
    return identify_installed(matrix, seen.framework, seen.release, seen.cuda, seen.kind != "cpu", host.platform)


def _judge(
    matrix: Matrix, seen: Sighting, host: Host, packages: Asked, as_notes: Collection[Code]
) -> Iterator[Finding]:
    """Yield the judge's findings on as much of a build as the log shows, and a note on what it does not show."""
    build = _build(matrix, seen, host)
    if seen.kind == "cpu":
        yield from judge(matrix, build, host, None, None, packages, as_notes=as_notes).findings
        if not seen.release:
            yield lacking(f"The log does not show the release of {seen.framework}.")
        return
    if not (build.cuda and (seen.cuda or seen.plain)):
        yield lacking(f"The log does not show which CUDA its {seen.framework} was built for.")
        # What holds for the release, whichever build of it this is.
        bare = replace(build, cuda=build.cuda if seen.kind else None, cudnn=None, evidence="vendor")
        bare_host = replace(host, driver=None, driver_cuda=None)
        yield from judge_without_card(matrix, bare, bare_host, seen.cudnn, packages, as_notes=as_notes).findings
        return
    if not build.pythons:
        yield lacking(f"This build of {seen.framework} is not in the matrices, or its release is not shown.")
    if not host.gpus:
        yield lacking("The log does not name the GPU.")
        yield from judge_without_card(matrix, build, host, seen.cudnn, packages, as_notes=as_notes).findings
        return
    # Where any cuDNN may have been installed and the log does not say which, it is taken to suit the card.
    cudnn = seen.cudnn or (assess(matrix, Request(), build, host).cudnn if isinstance(build, Build) else None)
    yield from judge(matrix, build, host, cudnn, None, packages, as_notes=as_notes).findings


def _stall(
    found: Scan, inferred: list[Finding], sightings: list[Sighting], host: Host, matrix: Matrix, diagnosis: Diagnosis
) -> Iterator[Finding]:
    if found.silence < STALL_SECONDS:
        return
    gap = f"{found.silence / 60:.0f} minutes"
    diagnosis.observe("Start", f"{gap} of silence after the GPU was opened")
    diagnosis.measured["silence_seconds"] = round(found.silence)
    predates = any(
        build.cuda and not kernels.toolkit_can_serve(build.cuda, capability, matrix)
        for build in sightings
        for capability in host.capabilities
    )
    if predates or any(finding.code == "ptx-jit" for finding in inferred):
        yield Finding("ptx-jit", "warning", f"The wait of {gap} confirms that the driver compiled PTX.", "the log")
    elif Judgement(tuple(inferred)).verdict == "ok":
        message = f"The build has code for this GPU, so the wait of {gap} is more likely a download or a data scan."
        yield Finding("slow-start", "info", message, "the log")
    else:
        yield Finding("slow-start", "warning", f"A wait of {gap} here is typical of a driver compiling PTX.", "the log")


def _starvation(found: Scan, diagnosis: Diagnosis) -> Iterator[Finding]:
    # The first step always waits for the workers to start.
    steps, waits = found.step_times[1:], found.data_times[1:]
    if not steps or not waits or not median(steps):
        return
    share = min(median(waits) / median(steps), 1)
    diagnosis.observe("Steps", f"{median(steps):.3g} s each, of which {median(waits):.3g} s waits for data")
    diagnosis.measured["data_share"] = round(share, 3)
    if share > STARVED:
        message = (
            f"{share:.0%} of each step waits for data while the GPU idles. The disk is slow or the workers are too "
            "few; `envbuild doctor --data FOLDER` tells which."
        )
        yield Finding("slow-storage", "warning", message, "the log")
