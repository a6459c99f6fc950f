"""Locks how each source of an environment becomes a wheel: its tools, its variables, and the key of the result."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter

from packaging.requirements import InvalidRequirement, Requirement

from envbuild.compat.architectures import Architectures
from envbuild.compat.dates import first_tools_day
from envbuild.compat.request import Asked
from envbuild.errors import NoBuildError
from envbuild.locking.build_tools import Needs, lock_toolchain, needs_of_source, with_dependencies
from envbuild.locking.dated_wheels import AsOf, DatedWheels
from envbuild.locking.old_tools import Age, limits_for
from envbuild.locking.solvers import SolvesConda, SolvesWheels
from envbuild.locking.wheels import WheelSolver
from envbuild.matrix.building import Break
from envbuild.matrix.source_builds import SourceBuild
from envbuild.matrix.types import Matrix
from envbuild.plan.builds import changes_the_wheel
from envbuild.plan.survey import Survey
from envbuild.project.lock import Compiled, Environment, Wheel
from envbuild.project.values import conda_name, package_name
from envbuild.shipped.building.job import EXPECTS_GPU_CODE, GIB_PER_JOB
from envbuild.versions import minor, normal_name, satisfiable

# The switches by which a setup.py is told to compile for a GPU that it cannot see, and not to download a wheel.
_FORCED = {re.compile(r"(\w+_)?FORCE_CUDA"): "1", re.compile(r"\w+_FORCE_BUILD"): "TRUE"}


@dataclass(frozen=True)
class BuildLocker:
    """Completes an environment whose packages are locked."""

    matrix: Matrix
    environment: Environment
    # It has the environment's target, and none of its constraints.
    solver: WheelSolver
    solve_conda: SolvesConda
    # From envbuild.yaml: the variables under `build`, and what is under `packages`, `conda` and `apt`.
    own_variables: Mapping[str, Mapping[str, str]]
    asked: Asked
    conda: Sequence[str]
    apt: Sequence[str]
    earlier: Environment | None
    # The project's date, and each source's age.
    as_of: AsOf | None = None
    ages: Mapping[str, Age] = field(default_factory=dict)

    def locked(self, surveys: Mapping[str, Survey]) -> Environment:
        """Return the environment with a build for each of these sources, in the order in which they must run."""
        environment, earlier = self.environment, self.earlier
        for name, found in surveys.items():
            self._require_kernels(name, found)
        needs = {name: self._needs(name, found) for name, found in surveys.items()}
        before = earlier.toolchain if earlier and earlier.platform == environment.platform else None
        network = self.solver.network
        toolchain = lock_toolchain(self.matrix, environment, list(needs.values()), network, self.solve_conda, before)
        libraries = set(environment.libraries)
        if environment.glibc and any(found.languages for found in surveys.values()):
            # The machine's own may be older than the compiler, and the first that a process loads is the one it keeps.
            libraries.add("libstdc++.so.6")
        locker = replace(
            self, environment=replace(environment, toolchain=toolchain, libraries=tuple(sorted(libraries)))
        )
        compiled = (locker._compiled(name, surveys[name], needs[name]) for name in _in_order(surveys, self._frameworks))
        return replace(locker.environment, compiled=tuple(compiled))

    def _require_kernels(self, name: str, found: Survey) -> None:
        """Some makers publish an archive whose setup.py can only download their wheel."""
        extension = self.matrix.extensions.get(name)
        if not (extension and extension.gpu_only and found.uses_cuda) or found.has_kernels:
            return
        version = next(each.version for each in self.environment.wheels if each.name == name)
        repositories = [row.address.partition("/releases/")[0] for row in extension.makers if row.is_file]
        instead = f"`--with git+{repositories[0]}@v{version}`" if repositories else "its repository"
        cause = f"The source archive of {name} {version} has no .cu file, so it cannot be compiled."
        raise NoBuildError("source-package", cause, f"Ask for a later release, or for {instead} in its place.")

    def _data(self, name: str) -> SourceBuild:
        return self.matrix.extensions[name].build if name in self.matrix.extensions else SourceBuild()

    def _age(self, name: str) -> Age:
        return self.ages.get(name, Age())

    def _for_gpu(self, name: str, found: Survey) -> bool:
        return self.environment.uses_gpu and (found.uses_cuda or bool(self._data(name).variables))

    def _needs(self, name: str, found: Survey) -> Needs:
        gets_nvcc = self._for_gpu(name, found) and "CUDA_HOME" not in self.own_variables.get(name, {})
        return needs_of_source(self.matrix, self.environment, found, name if gets_nvcc else None)

    def _compiled(self, name: str, found: Survey, needs: Needs) -> Compiled:
        environment, variables = self.environment, self._variables(name, found)
        requirements = self._requirements(name, found, needs)
        requires = self._solved(name, requirements, found.imports)
        seen = {name, *found.imports, *map(package_name, requirements)} - {each.name for each in requires}
        seen |= self._frameworks
        seen_conda = {*map(conda_name, self.conda if found.languages else ()), *seen}
        seen_conda -= {"python", "pip", "setuptools", "wheel"}
        tools = environment.toolchain
        own = {key: value for key, value in self.own_variables.get(name, {}).items() if changes_the_wheel(key)}
        inputs = {
            "python": [environment.platform, str(minor(environment.python))],
            "wheels": [
                each.sha256
                for each in environment.wheels
                if each.name in seen or (needs.nvcc_for and each.layer == "framework" and "nvidia-" in each.name)
            ],
            "conda": [each.sha256 for each in environment.conda if each.name in seen_conda],
            "compilers": [each.sha256 for each in with_dependencies(needs.conda, tools.conda if tools else ())],
            "nvcc": [each.sha256 for each in (tools.wheels if tools and needs.nvcc_for else ())],
            "requires": [each.sha256 for each in requires],
            "variables": {key: value for key, value in variables.items() if changes_the_wheel(key)} | own,
        }
        key = hashlib.sha256(json.dumps([name, inputs], sort_keys=True).encode()).hexdigest()
        return Compiled(name, key, requires, dict(sorted(variables.items())))

    @property
    def _frameworks(self) -> set[str]:
        """The names of the chosen frameworks' wheels and conda packages."""
        chosen = [self.matrix.frameworks[build.framework] for build in self.environment.builds]
        return {name for framework in chosen for name in framework.wheels | framework.conda_packages}

    def _variables(self, name: str, found: Survey) -> dict[str, str]:
        environment, data, for_gpu = self.environment, self._data(name), self._for_gpu(name, found)
        variables = {}
        if environment.glibc and found.languages:
            # Debian's headers and libraries are for Debian's compiler.
            folder = "/usr/bin/" if any(each.endswith("-dev") for each in self.apt) and not for_gpu else ""
            variables = {"CC": f"{folder}gcc", "CXX": f"{folder}g++"}
        elif found.has_extension or for_gpu:
            variables = {"DISTUTILS_USE_SDK": "1"}
        if not (for_gpu and environment.cuda):
            return variables
        cards = {gpu.capability for host in environment.hosts.values() for gpu in host.gpus}
        nvcc = environment.toolchain and environment.toolchain.cuda
        # A framework may refuse an architecture that is newer than its own CUDA, though a later nvcc knows it.
        targets = Architectures.for_cards(self.matrix, cards, min(nvcc or environment.cuda, environment.cuda))
        for pattern, value in _FORCED.items():
            variables |= dict.fromkeys(filter(pattern.fullmatch, (*found.words, "FORCE_CUDA")), value)
        variables |= targets.variables | {key: targets.fill(value) for key, value in data.variables.items()}
        variables[GIB_PER_JOB] = f"{data.memory or self.matrix.building.memory:g}"
        return variables | ({EXPECTS_GPU_CODE: "1"} if found.has_kernels and not data.at_first_use else {})

    def _requirements(self, name: str, found: Survey, needs: Needs) -> list[str]:
        building = self.matrix.building
        texts = [*found.requires, *self._data(name).requires, *needs.wheels]
        texts += building.lax if self._age(name).is_lax else ()
        texts += [each for each in building.undeclared if each in found.imports]
        requirements = []
        for text in texts:
            with suppress(InvalidRequirement):
                requirements.append(building.replaced.get(package_name(text), str(Requirement(text))))
        return sorted(set(requirements)) or ["wheel"]

    def _solved(self, name: str, requirements: Sequence[str], imports: Collection[str]) -> tuple[Wheel, ...]:
        """Lock the build requirements, but for the frameworks and the compiled packages that the environment has."""
        environment = self.environment
        compiled = {each.name: each.version for each in environment.wheels if not each.file.endswith("-none-any.whl")}
        compiled |= {each.name: each.version for each in environment.conda if each.name == "numpy"}
        misfits = {
            normal_name(each.name)
            for each in map(Requirement, requirements)
            if not each.specifier.contains(compiled.get(normal_name(each.name), "0"), prereleases=True)
        }
        # What another project has beside it must not change which tools it gets.
        shared = {each for each in compiled.keys() - misfits if each == "numpy" or self._is_tied(each)}
        # A source that only a tool needs, as hatchling needs pluggy, may not have been built yet.
        used = {*imports, *map(package_name, requirements), *self.matrix.extensions, "numpy"} - {name}
        shared -= {each.name for each in environment.wheels if not each.file.endswith(".whl")} - used
        before = self._earlier_tools(name)
        releases = {build.framework: build.version for build in environment.builds}
        limits = [c for f, among, c in self.matrix.building.constraints if f in releases and releases[f] in among]
        # The user's limits hold for a build's tools too, such as an old Cython.
        named = [f"{package}{versions}" for package, versions in self.asked.items() if versions]
        solver = replace(
            self.solver,
            excluded=sorted(shared | self._frameworks),
            preferred={each.name: each.version for each in before},
            engine=self._engine(name),
        )
        limits += self.matrix.held_back
        numpy = {"numpy": compiled["numpy"]} if "numpy" in shared else {}
        old = [] if before else self._old_tools(name, requirements, numpy, named)
        for constraints in dict.fromkeys(map(tuple, ([*named, *limits, *old], [*named, *limits], named, limits, []))):
            try:
                solution = solver.constrained(constraints).solve_framework(requirements)
            except NoBuildError as error:
                failure = error
            else:
                wheels = solver.with_indexes([replace(each, layer="packages") for each in solution.wheels])
                return tuple(sorted(wheels, key=lambda each: each.name))
        raise NoBuildError("source-package", f"What {name} needs to be built cannot be had. {failure}")

    def _earlier_tools(self, name: str) -> tuple[Wheel, ...]:
        """Return the tools that were locked before, if that was for the same Python and release."""
        earlier, environment = self.earlier, self.environment
        if not earlier or minor(earlier.python) != minor(environment.python):
            return ()
        files = {
            each.file for env in (earlier, environment) for each in env.wheels if each.name == name and not each.origin
        }
        return next((each.requires for each in earlier.compiled if each.name == name and len(files) < 2), ())

    def _engine(self, name: str) -> SolvesWheels:
        """Return the solver of a source's tools. Under a date, they are as old as the source and the Python allow."""
        if not (self.as_of and (written := self._age(name).day)):
            return self.solver.engine
        day = max(self.as_of.day, written, first_tools_day(self.matrix, self.environment.python))
        return DatedWheels(self.solver.engine, AsOf(day, self.matrix, self.as_of.history))

    def _old_tools(
        self, name: str, requirements: Sequence[str], shared: Mapping[str, str], named: Sequence[str]
    ) -> list[str]:
        """Return the limits for a source of its age, less those that the source or the user rules out."""
        tools, asked = set(map(package_name, requirements)), [*map(Requirement, (*requirements, *named))]

        def holds(each: Break) -> bool:
            limit, other = Requirement(each.constraint), each.unless
            if other and other.name in tools and shared.get(other.name, "0") in other.specifier:
                return False
            return all(satisfiable(r.specifier & limit.specifier) for r in asked if normal_name(r.name) == limit.name)

        return [each.constraint for each in filter(holds, limits_for(self.matrix.building.breaks, self._age(name).day))]

    def _is_tied(self, name: str) -> bool:
        """Tell whether a package of the environment has no equal on an index: it is built, or goes with a framework."""
        wheel = next(each for each in self.environment.wheels if each.name == name)
        return name in self.matrix.extensions or wheel.layer == "sources" or not wheel.is_published


def _in_order(surveys: Mapping[str, Survey], frameworks: Collection[str]) -> Collection[str]:
    """Return the sources with each after those that its build uses."""
    uses = {name: sorted(found.tools & surveys.keys() - {name}) for name, found in sorted(surveys.items())}
    # A framework may not import without a plain source that it depends on.
    plain = [name for name, found in surveys.items() if not found.needs_surroundings(frameworks) and not uses[name]]
    try:
        return list(dict.fromkeys([*sorted(plain), *TopologicalSorter(uses).static_order()]))
    except CycleError:
        return sorted(surveys)
