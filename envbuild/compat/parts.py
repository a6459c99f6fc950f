"""The packages that a plan calls for, before any solver has seen them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from envbuild.compat.judge import applies
from envbuild.compat.resolve import Plan
from envbuild.compat.subjects import Subject
from envbuild.host.types import Host
from envbuild.matrix.types import PLATFORMS, Build, Matrix, PackageNeed


@dataclass
class Parts:
    """What the solvers are asked for, and the libraries that the finished environment must have."""

    conda: list[str] = field(default_factory=list)
    wheels: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    # Wheels that would overwrite or double a chosen build. It stands in for them, with its own version.
    rivals: dict[str, str] = field(default_factory=dict)
    # The vendor's page for each package that must come from it.
    pages: dict[str, str] = field(default_factory=dict)
    libraries: list[str] = field(default_factory=list)
    # The local versions, such as `cu111`, that each of its companions may have. One page can hold every variant.
    variants: dict[str, frozenset[str]] = field(default_factory=dict)


def parts_of(matrix: Matrix, plan: Plan, host: Host, packages: Collection[str] = ()) -> Parts:
    """List the conda packages, wheels and constraints that a plan's builds need on a host."""
    parts = Parts(conda=[f"python {plan.python}.*", "pip"], constraints=list(matrix.constraints))
    for choice in plan.choices:
        build, framework = choice.build, matrix.frameworks[choice.build.framework]
        if build.source == "conda-forge":
            parts.conda.append(f"{build.package} =={build.version} {build.variant}")
        else:
            # With ==, a '+cpu' build on one of the user's own indexes would match as well.
            parts.wheels.append(f"{build.package}==={build.version}{build.variant}")
            parts.wheels += [f"{name}=={build.version}" for name in build.install]
            own = [d for d in framework.distributions if d.name == build.package]
            chosen = {build.package, *(n.partition("[")[0] for n in build.install), *(n for d in own for n in d.parts)}
            parts.rivals |= dict.fromkeys(sorted(framework.wheels - chosen), str(build.version))
        if build.page:
            served = (build.package, *framework.companions)
            parts.pages |= {name: build.page.replace("{package}", name) for name in served}
            plain = f"cu{build.cuda.major}{build.cuda.minor}" if build.cuda else "cpu"
            parts.variants |= dict.fromkeys(framework.companions, frozenset({plain, build.variant.removeprefix("+")}))
        for supply in choice.supplies:
            parts.conda += [spec.replace("{cuda}", str(build.cuda)) for spec in supply.conda]
            parts.wheels += supply.wheels
        if choice.supplies and build.source != "conda-forge":
            parts.libraries += matrix.cuda_libraries
        if build.cuda and build.runtime == "open":
            parts.constraints += matrix.ceilings.get(build.cuda.major, ())
        for need in (*framework.needs, *(matrix.cudnn_needs if choice.supplies else ())):
            if applies(need.when, build, host, choice.cudnn, plan.python, packages):
                parts.conda += need.conda
                parts.wheels += need.wheels
                parts.constraints += need.constraints
                for pattern in need.libraries:
                    parts.libraries += matrix.cuda_libraries if pattern == "cuda" else [pattern]
    return parts


def labelled_pins(builds: Iterable[Build]) -> set[str]:
    """Return the pins by which PyPI's GPU builds are known elsewhere, such as `torch==2.0.0+cu117`."""
    on_pypi = (build for build in builds if build.source == "pypi")
    return {f"{b.package}=={b.version}+cu{b.cuda.major}{b.cuda.minor}" for b in on_pypi if b.cuda}


def needs_of(matrix: Matrix, builds: Sequence[Subject], versions: Mapping[str, str]) -> list[PackageNeed]:
    """Return the undeclared needs of the packages other than the frameworks, once their versions are known."""
    releases = {build.framework: build.version for build in builds}
    return [
        need
        for need in matrix.package_needs
        if builds[0].platform in (need.platforms or PLATFORMS)
        and all(name in releases and releases[name] in limits for name, limits in need.beside.items())
        and any(name in versions and need.versions.contains(versions[name], True) for name in need.packages)
    ]
