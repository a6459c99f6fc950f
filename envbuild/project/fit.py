"""Whether a locked environment serves a host. The answer is the judge's."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.compat.environment import Policy, judge_inventory
from envbuild.compat.extensions import Offer, Pairing, predicted
from envbuild.compat.findings import Finding, Judgement, docker_only, error, unknown
from envbuild.compat.judge import judge
from envbuild.compat.request import Asked
from envbuild.compat.resolve import Earlier
from envbuild.host.types import Host
from envbuild.inventory.types import Inventory
from envbuild.matrix.extensions import Extension
from envbuild.matrix.types import Base, Build, Matrix
from envbuild.project.lock import Environment, LockedBuild, Wheel, recorded


def earlier_choice(environment: Environment, *more: Environment) -> Earlier:
    """Return what these locked environments chose, for the resolver to keep where it can."""
    keys = tuple((b.framework, b.version, b.cuda, b.source, e.platform) for e in (environment, *more) for b in e.builds)
    return Earlier(environment.python, keys)


def row_of(matrix: Matrix, locked: LockedBuild, platform: str) -> Build | None:
    """Return the matrices' row for a locked build, or None if this envbuild does not know it."""
    framework = matrix.frameworks.get(locked.framework)
    key = (locked.framework, locked.version, locked.cuda, locked.source, platform)
    return next((build for build in framework.builds if build.key == key), None) if framework else None


def why_too_new(matrix: Matrix, environment: Environment, glibc: Version | None) -> Finding | None:
    """Return the finding that the environment does not start on so new a glibc, or None if it does."""
    host = replace(next(iter(environment.hosts.values())), glibc=glibc)
    return next((f for f in _judge(matrix, environment, host, None).findings if f.code == "glibc-too-new"), None)


def base_of(matrix: Matrix, environment: Environment) -> Base:
    """Return the newest base image on which the environment starts."""
    return next((base for base in matrix.bases if not why_too_new(matrix, environment, base.glibc)), matrix.bases[0])


def judge_locked(
    matrix: Matrix,
    environment: Environment,
    host: Host,
    packages: Asked | None = None,
    inventory: Inventory | None = None,
    accept: Collection[str] = (),
) -> Judgement:
    """Judge a locked environment for a host: by its inventory, or without one, by the matrices' rows.

    A system that is too new does not count against a machine, which can run it in a container.
    """
    host, notes = _where_it_starts(matrix, environment, host)
    if inventory is None:
        findings = _judge(matrix, environment, host, packages).findings
        offers = locked_offers(matrix, environment, host, accept)
        findings += tuple(finding for offer in offers for finding in offer.judgement.findings)
        findings += tuple(_built_for_other_cards(matrix, environment, host, accept))
    else:
        findings = judge_inventory(matrix, inventory, host, policy_for(environment, accept)).findings
    return Judgement((*_glibc_too_old(environment, host), *findings, *notes))


def judge_frameworks(matrix: Matrix, environment: Environment, host: Host) -> Judgement:
    """Judge a locked environment for a host by its frameworks' rows alone, as if it had no other packages."""
    host, notes = _where_it_starts(matrix, environment, host)
    return Judgement((*_glibc_too_old(environment, host), *_judge(matrix, environment, host, None).findings, *notes))


def _where_it_starts(matrix: Matrix, environment: Environment, host: Host) -> tuple[Host, list[Finding]]:
    """Return the host, or if its system is too new, a container on it and the note that says so."""
    if too_new := why_too_new(matrix, environment, host.glibc):
        base = base_of(matrix, environment)
        return replace(host, glibc=base.glibc), [docker_only(base, too_new)]
    return host, []


def _built_for_other_cards(
    matrix: Matrix, environment: Environment, host: Host, accept: Collection[str]
) -> Iterator[Finding]:
    for compiled in environment.compiled:
        targets = compiled.architectures
        for gpu in host.gpu_kinds if targets.machine and compiled.name not in accept else ():
            if not targets.run_on(gpu.capability, matrix):
                message = f"{compiled.name} is compiled for compute capability {targets}, and not for the {gpu}."
                yield replace(error("no-kernel-image", message), subject=compiled.name)


def locked_offers(matrix: Matrix, environment: Environment, host: Host, accept: Collection[str]) -> list[Offer]:
    """Return the judge's ruling on each locked wheel that the matrices know as an extension, but the accepted."""
    versions = {
        wheel.name: SpecifierSet(f"=={Version(wheel.version).public}")
        for wheel in environment.wheels
        if wheel.name in matrix.extensions and wheel.name not in accept
        if _rows_speak_for(wheel, matrix.extensions[wheel.name])
    }
    builds = list(filter(None, (row_of(matrix, locked, environment.platform) for locked in environment.builds)))
    judge_beside = partial(predicted, matrix, versions, hosts=[host], python=environment.python, is_locked=True)
    from_conda = [offer for build in builds for offer in _conda_offers(matrix, environment, build, host)]
    return [
        *(offer for build in builds for offer in judge_beside(build)),
        *(o for o in from_conda if o.name not in accept),
    ]


def _conda_offers(matrix: Matrix, environment: Environment, build: Build, host: Host) -> Iterator[Offer]:
    """The row of each locked conda package that has one. The solver has seen to its Python."""
    for package in environment.conda:
        extension = matrix.extensions.get(matrix.wheel_names.get(package.name, package.name))
        if extension and extension.framework == build.framework:
            offers = Pairing(matrix, extension, build, [host]).from_conda_forge(SpecifierSet())
            for offer in islice((each for each in offers if str(each.version) == package.version), 1):
                findings = (each for each in offer.judgement.findings if each.code != "python-mismatch")
                yield replace(offer, judgement=Judgement(tuple(findings)))


def _rows_speak_for(wheel: Wheel, extension: Extension) -> bool:
    """A card floor holds for the source and its maker's wheels alike. A measured row is of PyPI's wheel alone."""
    if extension.is_compiled_on_install:
        return wheel.is_published or extension.is_makers(wheel.url)
    return wheel.is_published and wheel.file.endswith(".whl") and not extension.is_makers(wheel.page)


def policy_for(environment: Environment, accept: Collection[str]) -> Policy:
    """Return the policy under which every command judges a project's environment."""
    return Policy(accept, [build.framework for build in environment.builds])


def _glibc_too_old(environment: Environment, host: Host) -> list[Finding]:
    if environment.glibc and host.glibc and host.glibc < environment.glibc:
        return [error("glibc-too-old", f"Its packages need glibc {environment.glibc}; the machine has {host.glibc}.")]
    return []


def _judge(matrix: Matrix, environment: Environment, host: Host, packages: Asked | None) -> Judgement:
    findings: list[Finding] = []
    for locked in environment.builds:
        if build := row_of(matrix, locked, environment.platform):
            findings += judge(matrix, build, host, locked.cudnn, environment.python, packages).findings
        elif recorded(host) not in environment.hosts.values():
            # Locked by an envbuild with other matrices, whose word holds only for the hosts that it judged.
            findings.append(unknown(f"{locked} is not in this envbuild's matrices."))
    return Judgement(tuple(dict.fromkeys(findings)))
