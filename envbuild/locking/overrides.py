"""Has a solver ignore what packages ask of the names under `overrides`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from envbuild.locking.solvers import PackageConflictError, Solution, WheelProblem
from envbuild.project.values import package_name

_Solve = Callable[[WheelProblem, Sequence[str]], Solution]


def solve_overriding(problem: WheelProblem, requirements: Sequence[str], solve: _Solve) -> Solution:
    """Solve with the problem's overrides, which leave the requirements themselves as they are.

    uv's own override would take a package from its vendor's page, and free torchvision from its torch. For a framework
    and for what has a page, the requirement on it is therefore struck from each other package instead.
    """
    tied = {*problem.pages, *problem.frameworks}.intersection(map(package_name, requirements))
    own = [text for text in problem.overrides if package_name(text) in tied]
    if not own:
        return solve(problem, requirements)
    names = sorted(set(map(package_name, own)))
    problem = replace(problem, overrides=[text for text in problem.overrides if text not in own])
    others = solve(replace(problem, excluded=[*problem.excluded, *names]), requirements).wheels
    askers = {wheel.name for wheel in others}
    while True:
        ignored = {
            asker: [name for name in names if not (asker in problem.companions and name in problem.frameworks)]
            for asker in sorted(askers - set(problem.frameworks))
        }
        try:
            return solve(replace(problem, ignored={**ignored, **problem.ignored}), [*requirements, *own])
        except PackageConflictError as conflict:
            # Beside the framework, another release of some package may bring one more that asks for it.
            if askers.issuperset(conflict.packages):
                raise
            askers.update(conflict.packages)
