"""`smoke`: judges and tests the project's environment, or any interpreter."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from envbuild.backends.built import Built, accepted_in, lock_of, programs_in
from envbuild.backends.folder_findings import stale_packages
from envbuild.codes import Status, Verdict
from envbuild.compat.environment import Policy, judge_inventory
from envbuild.compat.findings import Finding, Judgement, busy_cards
from envbuild.files import write_atomically
from envbuild.host.detect import detect
from envbuild.host.system import this_system
from envbuild.inventory.interpreter import read_interpreter
from envbuild.matrix.types import Matrix
from envbuild.progress import Progress
from envbuild.shipped.smoke.junit import junit_xml
from envbuild.shipped.smoke.types import Check, Report
from envbuild.smoke.binaries import failed_checks
from envbuild.smoke.gate import Gate
from envbuild.smoke.interpreter import find_python
from envbuild.smoke.prove import prove_environment, prove_interpreter
from envbuild.steps.arguments import SmokeArguments
from envbuild.steps.programs import ProgramsTest


@dataclass(frozen=True)
class SmokeResult:
    """How an environment has fared with the judge and in the smoke test."""

    report: Report
    judgement: Judgement
    require_gpu: bool

    @property
    def status(self) -> Status:
        """`passed`, `unproven`, `built` or `failed`."""
        return self.report.status

    @property
    def verdict(self) -> Verdict:
        """What the judge says of its files: `ok`, `jit`, `unknown` or `fails`."""
        return self.judgement.verdict

    @property
    def findings(self) -> tuple[Finding, ...]:
        """All that the judge has to say, and a warning for each card that the test has had to leave out."""
        return (*self.judgement.findings, *busy_cards(self.report.busy))

    @property
    def checks(self) -> tuple[Check, ...]:
        """Each thing that was checked."""
        return self.report.checks

    @property
    def succeeded(self) -> bool:
        """Whether the command exits with 0: nothing failed, and it ran on a GPU if that was required."""
        return self.status != "failed" and not (self.require_gpu and self.report.device != "gpu")

    def to_json(self) -> dict[str, Any]:
        """Return the object that `smoke --json` prints."""
        findings = [each.to_json() for each in self.findings]
        return self.report.to_json() | {"verdict": self.judgement.verdict, "findings": findings}

    def write_junit(self, path: Path | None) -> None:
        """Write the checks as JUnit XML, if there is a path."""
        if path:
            write_atomically(path, junit_xml({"envbuild smoke": self.report}, self.require_gpu))


def smoke_project(matrix: Matrix, built: Built, test: SmokeArguments, progress: Progress) -> SmokeResult:
    """Judge and test a project's environment as it is now, and record its status."""
    with built.store.exclusive(progress):
        lock, location = lock_of(built.state), built.state.location
        environment, (host, local_host) = lock.environments[0], built.hosts(progress)
        accept = accepted_in(built.state, matrix)
        gate = Gate(matrix, built.backend, built.store, environment, lock.allow, accept)
        # The card may have been swapped since.
        judged_for = local_host if local_host and host.detected else host
        drift = [*built.backend.drift(location, environment), *stale_packages(built.state)]
        judged = gate.judge(gate.read(location), [judged_for], drift)
        report = prove_environment(
            matrix,
            built.backend,
            location,
            environment,
            host,
            local_host,
            test.limits,
            progress,
            accept,
            built.live_folders,
        )
        programs = ProgramsTest(
            matrix, Path(built.state.project), programs_in(built.state, matrix), environment, accept
        )
        run = partial(built.backend.run_script, location, folders=built.live_folders)
        report = programs.added_to(report, run, test.limits).after(judged.report)
        proof = built.state.proof if report.status == built.state.status and not report.busy else {}
        if built.store.read() == built.state:
            built.store.write(replace(built.state, status=report.status, proof=proof))
    return SmokeResult(report, judged.judgement, test.require_gpu)


def smoke_interpreter(matrix: Matrix, name: str, on_cpu: bool, test: SmokeArguments, progress: Progress) -> SmokeResult:
    """Judge and test an environment that envbuild need not have made."""
    interpreter = read_interpreter(find_python(name))
    report = prove_interpreter(matrix, name, on_cpu, test.limits, progress)
    host = this_system() if on_cpu else detect(matrix)
    judgement = judge_inventory(matrix, interpreter.scan(matrix), host, Policy(knows_the_card=False, remarks=False))
    # A stall on PTX shows in the test itself.
    binaries = Report.of_binaries(failed_checks(judgement.findings, stalling=()), bool(host.gpus))
    return SmokeResult(report.after(binaries), judgement, test.require_gpu)
