"""What can be said of an extension without a wheel of it: whether the cards will do, and where its source is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.compat.findings import Finding, error
from envbuild.host.types import Gpu, Host
from envbuild.matrix.extensions import Extension, Fact
from envbuild.matrix.types import Build
from envbuild.versions import satisfiable


def _facts(extension: Extension, asked: SpecifierSet) -> list[Fact]:
    return [fact for fact in extension.facts if satisfiable(fact.releases & asked)]


def unserved_cards(extension: Extension, asked: SpecifierSet, hosts: Sequence[Host]) -> Iterator[Finding]:
    """Yield a finding for each card that is too old or too new for the newest release that is asked for.

    Floors only rise. A much older release that would serve the card is named, and not taken unasked.
    """
    gpus = [gpu for host in hosts for gpu in host.gpu_kinds]
    for fact in _facts(extension, asked):
        for gpu in (gpu for gpu in gpus if fact.supported_from and gpu.capability < fact.supported_from):
            message = f"{extension.name}{fact.releases} is supported from compute capability {fact.supported_from}"
            yield Finding("known-issue", "warning", f"{message}. On the {gpu} some of it may not run.", fact.cite)
    yield from _too_new(extension, asked, gpus)
    floors = [(fact.floor, fact) for fact in _facts(extension, asked) if fact.floor]
    if not floors:
        return
    floor, fact = max(floors, key=lambda pair: pair[0])
    for gpu in (gpu for gpu in gpus if gpu.capability < floor):
        message = f"{extension.name}{fact.releases} needs compute capability {floor}, which the {gpu} lacks."
        older = (each for each in extension.facts if each.floor and each.floor <= gpu.capability)
        way_out = next((f" {extension.name}{each.releases} has code for it." for each in older), "")
        yield error("no-kernel-image", message + way_out, fact.cite)


def _too_new(extension: Extension, asked: SpecifierSet, gpus: Sequence[Gpu]) -> Iterator[Finding]:
    for gpu in gpus:
        lacking = [each for each in extension.facts if each.ceiling and each.ceiling.major < gpu.capability.major]
        ends = {Version(bound.version): each for each in lacking for bound in each.releases if bound.operator == "<"}
        if ends and not satisfiable(asked & f">={max(ends)}"):
            message = f"{extension.name} compiles no code for the {gpu} before its release {max(ends)}."
            yield error("no-kernel-image", message, ends[max(ends)].cite)


def in_git(extension: Extension, asked: SpecifierSet) -> Fact | None:
    """Return the fact that the newest release which is asked for is in git, and not on PyPI."""
    return next((fact for fact in _facts(extension, asked) if fact.git), None)


def has_source(extension: Extension, asked: SpecifierSet) -> bool:
    """Tell whether PyPI has the source of the newest release that is asked for, and no wheel."""
    return extension.is_compiled_on_install and not in_git(extension, asked)


def source_finding(extension: Extension, asked: SpecifierSet, build: Build) -> Finding:
    """Return the note that an extension is compiled for this build, or the error that it cannot be."""
    if extension.gpu_only and not build.cuda:
        return error("cpu-build", f"{extension.name} is CUDA code only, and needs a GPU build of {build.framework}.")
    who, what = f"{extension.name}{asked}", "no prebuilt wheel that is known to fit"
    if fact := in_git(extension, asked):
        on_pypi = f"PyPI's {extension.name} is an unrelated package" if fact.namesake else "PyPI lacks its source"
        message = f"{who} has {what if extension.makers else 'no wheel'}, and {on_pypi}. Ask for {fact.git} instead."
        return error("unobtainable", message, fact.cite)
    if not extension.makers:
        return Finding("source-build", "info", f"{who} has no wheel, so it is compiled from source.")
    message = f"{who} has {what} this {build.framework}, so it is compiled from source."
    return Finding("source-build", "warning", message)
