"""Judges a built environment by its files. It must get through this gate before anything is run in it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from envbuild.backends.base import Backend
from envbuild.backends.inventories import read_inventory, recall, remember
from envbuild.backends.state import Store
from envbuild.codes import Doubt
from envbuild.compat.findings import Finding, Judgement
from envbuild.compat.remedies import remedy_for
from envbuild.host.types import Host
from envbuild.inventory.types import Inventory
from envbuild.matrix.types import Matrix
from envbuild.progress import Progress
from envbuild.project.contents import amend_matrices
from envbuild.project.fit import judge_locked
from envbuild.project.lock import Environment
from envbuild.shipped.smoke.types import Report
from envbuild.smoke.binaries import report_of_binaries


@dataclass(frozen=True)
class Judged:
    """What the judge says of a built environment, for all the hosts that it is to serve."""

    judgement: Judgement
    # `built`, or `failed` with the reasons.
    report: Report
    # The ways out, where a package other than the frameworks fails.
    remedy: str | None


@dataclass(frozen=True)
class Gate:
    """Reads and judges one locked environment."""

    matrix: Matrix
    backend: Backend
    store: Store
    environment: Environment
    # What envbuild.yaml has under these keys.
    allow: Collection[Doubt]
    accept: Collection[str]

    def read(self, location: str) -> Inventory:
        """Return what is at a location, as it is."""
        return read_inventory(self.backend, self.store, location, self.environment, self.matrix)

    def read_unchanged(self, location: str) -> Inventory:
        """Return what is at a location whose files are known to be as they were when they were last remembered."""
        known = recall(self.store, self.environment, self.matrix)
        return known if known and known.whole else self.read(location)

    def read_new(self, location: str, progress: Progress) -> tuple[Inventory, bool]:
        """Read and remember what has just been built. Return it, and whether it has corrected a row of the matrices."""
        with progress.step("Reading the installed binaries"):
            inventory = self.read(location)
        remember(self.store, self.environment, inventory)
        return inventory, amend_matrices(self.matrix, inventory, self.environment)

    def judge(self, inventory: Inventory, hosts: Sequence[Host], drift: Sequence[Finding] = ()) -> Judged:
        """Judge an inventory for each host. `drift` is how the environment differs from its lock."""
        matrix, environment = self.matrix, self.environment
        judged = (judge_locked(matrix, environment, host, None, inventory, self.accept) for host in hosts)
        judgement = Judgement((*dict.fromkeys(finding for each in judged for finding in each.findings), *drift))
        frameworks = {build.framework: bool(build.cuda) for build in environment.builds}
        report = report_of_binaries(matrix, inventory, frameworks, judgement.findings, self.allow)
        return Judged(judgement, report, remedy_for(judgement, frameworks))
