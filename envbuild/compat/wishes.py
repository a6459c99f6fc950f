"""What the packages would rather have of a build. A wish rules a build out only where another grants it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from envbuild.compat.extensions import predicted
from envbuild.compat.findings import Finding, error
from envbuild.compat.request import Request
from envbuild.compat.tie_rules import describe_age, for_other_cuda, outdated_by
from envbuild.compat.unbuilt import has_source
from envbuild.host.types import Host
from envbuild.matrix.types import Build, Matrix


@dataclass(frozen=True)
class Unmet:
    """The wishes that a build does not grant, each as the finding that would rule it out. Weightier kinds are first."""

    kinds: tuple[list[Finding], ...]

    @property
    def cost(self) -> tuple[int, ...]:
        """The key that sorts builds by it, best first."""
        return tuple(map(len, self.kinds))

    def beyond(self, least: Unmet) -> list[Finding]:
        """Return the findings that make it worse than the best build's, which are none if it is not."""
        pairs = zip(self.kinds, least.kinds, strict=True)
        return next((own for own, best in pairs if len(own) > len(best)), []) if self.cost > least.cost else []


def unmet_wishes(matrix: Matrix, request: Request, build: Build, host: Host) -> Unmet:
    """Return what the request's packages would rather have than this build."""
    majors, minors = (
        [_wish(tie.name, f"{tie.who} is built for CUDA {tie.cuda}, so a build for that is preferred.") for tie in ties]
        for ties in for_other_cuda(request.ties, build)
    )
    outdated = [_wish(tie.name, describe_age(tie)) for tie in outdated_by(request.ties, build)]
    return Unmet((outdated, majors, _prebuilt_wheels(matrix, request, build, host), minors))


def _prebuilt_wheels(matrix: Matrix, request: Request, build: Build, host: Host) -> list[Finding]:
    """Compiling can take an hour, so an older build for which a package's maker has a wheel is preferred."""
    asked = {
        name: limits
        for name, limits in request.published.items()
        if name in matrix.extensions and name not in request.compilable
        if matrix.extensions[name].makers or matrix.extensions[name].conda_builds
    }
    # conda-forge's build of a package is no reason to take the framework from there too, if its source will do.
    may_switch = set(request.sources) != {"conda-forge"}
    advice = f"To have it compiled from source, pin the release of {build.framework}."
    return [
        _wish(offer.name, f"{offer.name} has no prebuilt wheel that is known to fit. {advice}")
        for offer in predicted(matrix, asked, build, [host], request.python)
        if offer.route == "source"
        or (
            offer.route == "conda-forge" and may_switch and has_source(matrix.extensions[offer.name], asked[offer.name])
        )
    ]


def _wish(package: str, message: str) -> Finding:
    return replace(error("package-conflict", message), subject=package)
