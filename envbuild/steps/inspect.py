"""`inspect`: reads a wheel, a library or a folder, and with a host judges it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from envbuild.backends.inventories import project_around
from envbuild.binaries.coverage import package_of
from envbuild.binaries.types import Package
from envbuild.compat.environment import Policy, installed_builds, judge_inventory
from envbuild.compat.findings import Judgement
from envbuild.compat.remedies import remedy_for
from envbuild.errors import InputError
from envbuild.host.types import Host
from envbuild.inventory.scan import scan
from envbuild.inventory.types import Inventory
from envbuild.matrix.types import Matrix
from envbuild.steps.results import CheckResult


@dataclass(frozen=True)
class Inspection:
    """The GPU code that a path holds, and if a host was given, the verdict on it."""

    path: Path
    # Those with GPU code, or else the one that the path is.
    packages: tuple[Package, ...]
    # The framework, or else the package with the largest GPU library.
    leading: Package
    host: Host | None = None
    result: CheckResult | None = None

    @property
    def verdict(self) -> str | None:
        """`ok`, `jit`, `unknown` or `fails`; None where no host was given."""
        return self.result.verdict if self.result else None

    def to_json(self) -> dict[str, Any]:
        """Return the object that `inspect --json` prints."""
        data = self.leading.to_json() | {"packages": [package.to_json() for package in self.packages]}
        return data | self.result.to_json() if self.result else data


def inspect(matrix: Matrix, path: Path, host: Host | None) -> Inspection:
    """Read a path without running anything in it, and judge it if there is a host."""
    inventory = scan(path, matrix)
    packages = _packages(inventory)
    frameworks = {d.name for framework in matrix.frameworks.values() for d in framework.distributions}
    leading = max(packages, key=lambda p: (bool(p.coverage), p.name in frameworks, p.main.size if p.main else 0))
    if host is None:
        for sentence in (sentence for each in inventory.components for sentence in each.damaged):
            raise InputError("bad-binary", sentence, "Check the path, or download or install it again.")
        return Inspection(path, packages, leading)
    policy, drift = project_around(path, matrix) or (Policy(), ())
    judgement = Judgement((*judge_inventory(matrix, inventory, host, policy).findings, *drift))
    remedy = remedy_for(judgement, installed_builds(matrix, inventory, host)) if inventory.whole else None
    return Inspection(path, packages, leading, host, CheckResult(judgement, None, remedy))


def _packages(inventory: Inventory) -> tuple[Package, ...]:
    every = [package_of(each.libraries, each.name, each.version) for each in inventory.components]
    with_code = [package for package in every if any(library.groups for library in package.libraries)]
    if with_code or len(every) == 1:
        return tuple(sorted(with_code or every, key=lambda package: (package.name is None, package.name or "")))
    return (next((package for package in every if package.name is None), package_of(())),)
