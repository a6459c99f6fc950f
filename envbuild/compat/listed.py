"""The judge's rules for packages of which only the names and versions are known, as in a package list."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.compat.environment import two_builds, undeclared_bounds
from envbuild.compat.extensions import faults_of, for_another_release, other_cuda
from envbuild.compat.findings import Finding, Judgement, error, not_judged, unknown
from envbuild.compat.subjects import Subject
from envbuild.compat.ties import Tie, tie_of
from envbuild.compat.unbuilt import unserved_cards
from envbuild.host.types import Host
from envbuild.inventory.types import Component, Inventory
from envbuild.matrix.extensions import Extension
from envbuild.matrix.types import Framework, Matrix
from envbuild.versions import minor


def judge_listed(matrix: Matrix, inventory: Inventory, builds: Mapping[str, Subject], host: Host) -> Judgement:
    """Judge an inventory that has no files, beside its frameworks' builds. `judge` rules on those themselves."""
    findings: list[Finding] = []
    for framework in matrix.frameworks.values():
        rivals = [inventory.wheels[name] for name in framework.rivals if name in inventory.wheels]
        findings += [replace(each, subject=framework.name) for each in two_builds(framework, rivals, host.platform)]
        findings += _parts(framework, inventory)
    for name, component in inventory.wheels.items():
        own = list(undeclared_bounds(matrix, inventory, list(builds.values()), component))
        if extension := matrix.extensions.get(name):
            own += _extension(matrix, extension, component, builds.get(extension.framework or ""), host)
        findings += [replace(each, subject=name) for each in own]
    if compiled := sorted(inventory.wheels.keys() & matrix.extensions.keys()):
        findings.append(not_judged(f"Of {', '.join(compiled)}, only the version is judged, and not the files."))
    return Judgement(tuple(dict.fromkeys(findings)))


def _parts(framework: Framework, inventory: Inventory) -> Iterator[Finding]:
    """The wheels that one build is made of are all of one minor release. JAX has paired different patches."""
    own = next((inventory.wheels[name] for name in framework.rivals if name in inventory.wheels), None)
    names = {name for each in framework.distributions if each.source == "pypi" for name in (each.name, *each.parts)}
    for part in (inventory.wheels[name] for name in sorted(names - set(framework.rivals)) if name in inventory.wheels):
        if own and own.release and part.release and minor(part.release) != minor(own.release):
            message = f"{part.name} {part.version} is a part of another release than {own.name} {own.version}."
            yield Finding(
                "package-conflict", "error", message, subject=framework.name, wants=(f"{part.name}=={own.release}",)
            )


def _extension(
    matrix: Matrix, extension: Extension, component: Component, build: Subject | None, host: Host
) -> Iterator[Finding]:
    version, release = component.parsed_version, component.release
    if not (version and release):
        return
    # It may lie there unused.
    unserved = unserved_cards(extension, SpecifierSet(f"=={release}"), [host])
    yield from (unknown(each.message, each.source) for each in unserved if each.severity == "error")
    if not build or extension.is_standalone:
        return
    label = version.local or ""
    if tie := tie_of(extension.name, label, version=str(version)):
        yield from _labelled(extension, release, tie, build)
    elif label == "cpu" and build.cuda and matrix.library_rules_for(extension.name).gpu_code:
        yield error("cpu-build", f"{extension.name} {version} has no GPU code, so its operators fail on the GPU.")
    # Any other label is a commit's, so the package was compiled on someone's machine.
    if not version.is_prerelease and (tie or label in ("", "cpu")):
        yield from _published(matrix, extension, release, build)


def _labelled(extension: Extension, release: Version, tie: Tie, build: Subject) -> Iterator[Finding]:
    if tie.framework == build.framework and tie.releases and minor(build.version) not in tie.releases:
        meant = f"{build.framework} {tie.releases[0]}"
        yield unknown(f"{tie.who} is compiled for {meant}; beside {build.version} it may not load, or crash.")
    if cause := other_cuda(extension, release, tie.cuda, build.cuda):
        yield error("abi-mismatch", f"{cause}; this one is for CUDA {build.cuda}.")


def _published(matrix: Matrix, extension: Extension, release: Version, build: Subject) -> Iterator[Finding]:
    """A text often leaves out the last number of a version, so only another minor release counts."""
    series = SpecifierSet(f"=={minor(build.version)}.*")
    patches = {build.version, *(b.version for b in matrix.frameworks[build.framework].builds if b.version in series)}
    requires, fact = extension.requires.get(release), extension.built_for(release)
    is_optional = matrix.library_rules_for(extension.name).all_optional
    if requires and not any(each in requires for each in patches):
        message = f"{extension.name} {release} is compiled for {build.framework}{requires}, not {build.version}."
        yield Finding("abi-mismatch", "warning" if is_optional else "error", message, "its metadata")
    elif fact and fact.built_for and not any(each in fact.built_for for each in patches):
        yield for_another_release(extension, release, fact, is_optional)
    yield from faults_of(extension, release, build.version)
