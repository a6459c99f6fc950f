"""`smoke`: judges and tests the project's environment again."""

from __future__ import annotations

from dataclasses import replace

from envbuild.backends.built import Built, lock_of
from envbuild.matrix.load import load_matrix
from envbuild.progress import Progress
from envbuild.shipped.smoke.types import Limits, Report
from envbuild.smoke.prove import prove_environment
from envbuild.steps.installed import judge_installed


def smoke_project(built: Built, limits: Limits, progress: Progress) -> Report:
    with built.store.exclusive(progress):
        matrix, lock = load_matrix(), lock_of(built.state)
        environment = lock.environments[0]
        host, here = built.hosts(progress)
        # The card may have been swapped since.
        judged = here if here and host.detected else host
        binaries = judge_installed(matrix, built.state.readings, environment, [judged], lock.request.get("allow", ()))
        report = prove_environment(
            matrix, built.backend, built.state.location, environment, host, here, limits, progress
        )
        report = report.after(Report.of_binaries(binaries, environment.uses_gpu))
        proof = built.state.proof if report.status == built.state.status else {}
        if built.store.read() == built.state:
            built.store.write(replace(built.state, status=report.status, proof=proof))
    return report
