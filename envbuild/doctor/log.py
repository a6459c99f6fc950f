"""What follows from a log of any machine."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import IO

from envbuild.codes import Code
from envbuild.compat.findings import Finding
from envbuild.compat.request import framework_named
from envbuild.doctor.causes import Cause, causes_in
from envbuild.doctor.evidence import Sighting
from envbuild.doctor.fixes import Fix, find_fix
from envbuild.doctor.judging import Inquiry, is_own
from envbuild.doctor.paste import Paste, read_paste
from envbuild.doctor.remedies import repairs
from envbuild.doctor.scan import Hit
from envbuild.doctor.timing import stall, starvation
from envbuild.doctor.types import Diagnosis, lacking
from envbuild.doctor.unexplained import not_explained, own_error, unexplained_errors
from envbuild.host.types import Host
from envbuild.matrix.types import Matrix

_BELYING: tuple[Code, ...] = ("no-kernel-image", "ptx-jit", "ptx-too-new", "compiler-too-old")
_MOST_QUOTED = 6

_PASTE = "Paste the output of `nvidia-smi` and `pip list` with the log, and the lines that the program prints first."
_FITS = "The build fits the machine, so the cause of this failure is not known."
_NOT_PROVEN = "No upgrade cures that. Whether all else is sound is not known, since the program has not run to its end."
_LOOK_INSIDE = (
    "Run `envbuild doctor` in that environment, which reads its files, and `envbuild smoke --env PYTHON`, which tries "
    "it."
)


def diagnose_log(stream: IO[bytes], matrix: Matrix, described: Host | None = None) -> Diagnosis:
    """Explain a log from its errors and the versions that it shows.

    `described` is the log's machine, where the user has named it.
    """
    paste, diagnosis = read_paste(stream, matrix, described), Diagnosis()
    causes, explained = causes_in(paste)
    errors = unexplained_errors(paste, explained)
    _show(paste, causes, errors, diagnosis)
    shown = _shown([each.finding for each in causes], errors)
    troubles = [each for each in shown if each.severity != "info"]

    inquiry = Inquiry(paste, troubles, is_own(troubles))
    judged = {each: inquiry.findings_on(each) for each in paste.in_use}
    inferred = [finding for findings in judged.values() for finding in findings] + inquiry.findings_on_packages()
    inferred += [] if judged else [lacking("The log names no framework.")]
    shown += stall(paste.found, inferred, paste.in_use, paste.host, matrix, diagnosis)
    if any(finding.code == "ptx-jit" or finding.severity == "error" for finding in shown):
        # What happened is known, whatever else is not.
        inferred = [finding for finding in inferred if finding.code != "unknown"]
    diagnosis.findings = [*shown, *inferred, *starvation(paste.found, diagnosis)]
    _earn_the_verdict(diagnosis, inquiry)

    # A complaint is answered only where nothing is at fault.
    to_repair = _telling([each for each in diagnosis.ordered if each.severity != "info"] or diagnosis.findings)
    diagnosis.remedy = repairs(to_repair, paste.installed) or (_LOOK_INSIDE if troubles else None)
    if fix := _fix(paste, judged, shown, to_repair):
        diagnosis.fix, diagnosis.fix_changes = fix.command, fix.changes
    return diagnosis


def _shown(findings: list[Finding], errors: Sequence[Hit]) -> list[Finding]:
    """Add a finding for the errors that are left, unless a proven fault accounts for them."""
    if not errors or any(each.severity == "error" for each in findings):
        return findings
    # A program reports its own mistake in several ways as it ends.
    exceptions = [hit for hit in errors if hit.text == "Error"] if is_own(findings) else errors
    return [*findings, *([own_error(exceptions) or not_explained(exceptions)] if exceptions else [])]


def _earn_the_verdict(diagnosis: Diagnosis, inquiry: Inquiry) -> None:
    """Versions that fit are not enough for `ok` beside any trouble."""
    has_failed = any(each.code != "ptx-jit" for each in inquiry.shown)
    if inquiry.is_own and diagnosis.verdict != "fails":
        # More evidence would not change what there is to do.
        kept = [each for each in diagnosis.findings if each.code != "unknown" or each.subject]
        diagnosis.findings = [*kept, lacking(_NOT_PROVEN)]
    elif diagnosis.verdict == "unknown":
        diagnosis.findings.append(lacking(_PASTE))
    elif diagnosis.verdict == "ok" and has_failed:
        diagnosis.findings.append(lacking(_FITS))


def _telling(findings: Sequence[Finding]) -> list[Finding]:
    """Return the errors and a build that predates the card, or where there is no error, all that can be mended."""
    if any(each.severity == "error" for each in findings):
        return [each for each in findings if each.severity == "error" or each.code == "ptx-jit"]
    return [each for each in findings if each.severity != "info" or each.remedy]


def _fix(
    paste: Paste, judged: Mapping[Sighting, list[Finding]], shown: Sequence[Finding], findings: Sequence[Finding]
) -> Fix | None:
    extensions = (paste.matrix.extensions.get(each.subject or "") for each in findings)
    blamed = [each.subject for each in findings] + [each.framework for each in extensions if each]
    blamed += [hit.rule.framework for hit in paste.found.signatures] + [each.framework for each in judged]
    for seen in (paste.sightings[name] for name in dict.fromkeys(blamed) if name in paste.sightings):
        # Where the log belies the matrices, the same build is no fix.
        is_sound = not any(each.code in _BELYING for each in judged.get(seen, ()))
        is_belied = is_sound and any(each.code in _BELYING and each.subject in (None, seen.framework) for each in shown)
        build = paste.build_of(seen) if seen.release and not is_belied else None
        if fix := find_fix(paste.matrix, seen.framework, build, paste.host, findings, _flags(paste)):
            # NVIDIA's own wheels for a Jetson are not among the builds.
            return None if paste.installed.is_jetson else fix
    return None


def _show(paste: Paste, causes: Sequence[Cause], errors: Sequence[Hit], diagnosis: Diagnosis) -> None:
    host = paste.host
    diagnosis.observe("System", host.os if paste.system_is_known else "not shown; Linux is assumed")
    diagnosis.observe("GPU", ", ".join(map(str, host.gpus)) or "not named")
    if host.driver_cuda:
        diagnosis.observe("Driver", f"{host.driver or ''} for CUDA up to {host.driver_cuda}".strip())
    for each in paste.in_use:
        diagnosis.observe("Build", f"{each}, with cuDNN {each.cudnn} loaded" if each.cudnn else each)
    if others := [
        f"{name} {version}"
        for name, version in paste.installed.versions.items()
        if not framework_named(name, paste.matrix)
    ]:
        diagnosis.observe("Packages", ", ".join(sorted(others)))
    # The first errors are often the cause, and the last what has ended the program.
    some = errors if len(errors) <= _MOST_QUOTED else [*errors[: _MOST_QUOTED // 2], *errors[-_MOST_QUOTED // 2 :]]
    lines = [*((each.hit.line, each.hit.text) for each in causes), *((hit.line, hit.quote) for hit in some)]
    for line, text in sorted(lines):
        diagnosis.observe(f"Line {line}", text)


def _flags(paste: Paste) -> list[str]:
    host = paste.host
    if not host.gpus:
        return []
    flags = [word for gpu in host.gpus for word in ("--gpu", gpu.name)]
    if host.driver or host.driver_cuda:
        flags += ["--driver", str(host.driver)] if host.driver else ["--driver-cuda", str(host.driver_cuda)]
    flags += ["--os", host.os] if paste.system_is_known else []
    return [*flags, "--arch", host.arch] if host.arch != "x86_64" else flags
