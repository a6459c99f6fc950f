"""The user's constraints and overrides, for the Python packages that conda supplies."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from packaging.requirements import Requirement

from envbuild.locking.solvers import WheelTarget
from envbuild.project.lock import CondaPackage
from envbuild.versions import normal_name


def broken_limits(limits: Iterable[str], provided: Mapping[str, CondaPackage], target: WheelTarget) -> list[str]:
    """Return, as conda's constraints, all limits on each of these packages that is outside one of them.

    Only a package that has turned out to be a Python distribution is limited: conda's `cmake` is not PyPI's.
    """
    holding = [each for each in map(Requirement, limits) if not each.marker or each.marker.evaluate(target.markers)]
    pairs = [(provided[name], each.specifier) for each in holding if (name := normal_name(each.name)) in provided]
    broken = {package.name for package, versions in pairs if not versions.contains(package.version, prereleases=True)}
    return [
        f"{package.name} {str(clause).replace('===', '==').partition('+')[0]}"
        for package, versions in pairs
        if package.name in broken
        for clause in sorted(versions, key=str)
    ]
