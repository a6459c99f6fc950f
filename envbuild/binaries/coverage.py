"""Decides which kernels are a package's own, and what they cover. docs/how-to/inspect-gpu-code.md has the rules."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from envbuild.binaries.nvidia import product_of
from envbuild.binaries.types import Coverage, Group, Library, Package
from envbuild.versions import Capability, CodeTarget

# PyTorch 1.8 to 1.13 moved its statically linked cuDNN and NCCL into a library of their own.
_CARRIER_FILE = re.compile(r"(lib)?torch_cuda_cpp\.(so|dll)", re.IGNORECASE)

_SUBSTANTIAL = 0.25
_PORTABLE_GENERATIONS = 3


def classify(name: str, groups: Iterable[Group]) -> tuple[tuple[Group, ...], Coverage]:
    """Decide which of a library's groups are its own.

    Return them all, the deciding one first, and what the own ones cover.
    """
    ordered = sorted(groups, key=lambda group: (-_weight(group), group.machine, group.ptx, group.relocatable))
    loadable = [group for group in ordered if not group.relocatable]
    if not loadable:
        return tuple(replace(group, own=False) for group in ordered), Coverage()
    if product_of(name):
        core, machine, ptx = _nvidia_targets(loadable)
        own = loadable
    else:
        core = _core(loadable)
        own = [group for group in loadable if _built_alike(group, core)]
        machine, ptx = _narrowed(core, own)
    isa = max((group.ptx_isa for group in own if group.ptx_isa and set(group.ptx) & set(ptx)), default=None)
    own_set = set(own)
    ordered.sort(key=lambda group: group is not core)
    return tuple(replace(group, own=group in own_set) for group in ordered), Coverage(machine, ptx, isa)


def package_of(libraries: Iterable[Library], name: str | None = None, version: str | None = None) -> Package:
    """Gather libraries into a package, and decide which of them speaks for the GPUs that it covers."""
    ordered = tuple(sorted(libraries, key=lambda library: library.path))
    with_code = [library for library in ordered if library.coverage]
    if not with_code:
        return Package(name, version, ordered, Coverage(), None)
    if own := [library for library in with_code if not product_of(library.soname or library.path)]:
        main = max(own, key=lambda library: (not _CARRIER_FILE.fullmatch(library.name), _weight(library.groups[0])))
        return Package(name, version, ordered, main.coverage, main)
    main = max(with_code, key=_size)
    parts = [library.coverage for library in with_code if _size(library) >= _SUBSTANTIAL * _size(main)]
    return Package(name, version, ordered, _common(parts) or main.coverage, main)


def _size(library: Library) -> int:
    return library.groups[0].size


def _weight(group: Group) -> int:
    """Return how much a group counts.

    Neither a crowd of near-empty modules nor one huge module, such as NCCL's, should outweigh the real kernels.
    """
    return group.modules * group.size


def _substantial(group: Group, core: Group) -> bool:
    return group.modules >= _SUBSTANTIAL * core.modules and group.size >= _SUBSTANTIAL * core.size


def _capabilities(group: Group) -> set[Capability]:
    return {target.capability for target in group.machine + group.ptx}


def is_specialised(code: Group | Coverage) -> bool:
    """Tell whether code has only `a` and `f` targets: a fast path, written with the instructions of particular GPUs."""
    return all(target.suffix for target in code.machine + code.ptx)


def _runs(targets: Iterable[CodeTarget], gpu: Capability) -> bool:
    """Tell whether some of this machine code serves the GPU. Only for comparing groups; verdicts are the judge's."""
    return any(
        target.capability == gpu
        or (target.suffix != "a" and target.capability.major == gpu.major and target.capability < gpu)
        for target in targets
    )


def _compiles(ptx: Iterable[CodeTarget], gpu: Capability) -> bool:
    return any(_runs([target], gpu) if target.suffix else target.capability <= gpu for target in ptx)


def _core(heaviest_first: Sequence[Group]) -> Group:
    """Return the group that was compiled with the build's own list of targets."""
    heaviest = heaviest_first[0]
    if not is_specialised(heaviest):
        return heaviest
    general = (group for group in heaviest_first if not is_specialised(group) and _substantial(group, heaviest))
    return next((group for group in general if _capabilities(group) >= _capabilities(heaviest)), heaviest)


def _built_alike(group: Group, core: Group) -> bool:
    """Tell whether a group comes from the same build as the core.

    A build narrows its list for some files, or adds newer targets to it. Any other list is someone else's.
    """
    mine, listed = _capabilities(group), _capabilities(core)
    return mine <= listed or (mine > listed and min(mine) == min(listed)) or is_specialised(group)


def _narrowed(core: Group, own: Iterable[Group]) -> tuple[tuple[CodeTarget, ...], tuple[CodeTarget, ...]]:
    """Return the core's targets, less those on which a substantial body of general kernels cannot run at all."""
    machine, ptx = core.machine, core.ptx
    for group in own:
        capabilities = _capabilities(group)
        # One that starts at a newer GPU, or serves a single one, is a fast path that is chosen at run time.
        if _substantial(group, core) and len(capabilities) > 1 and min(capabilities) == min(_capabilities(core)):
            machine = tuple(
                target
                for target in machine
                if _runs(group.machine, target.capability) or _compiles(group.ptx, target.capability)
            )
            ptx = ptx if group.ptx else ()
    return (machine, ptx) if machine or ptx else (core.machine, core.ptx)


def _nvidia_targets(groups: Sequence[Group]) -> tuple[Group, tuple[CodeTarget, ...], tuple[CodeTarget, ...]]:
    """Return the deciding group of an NVIDIA library, with its machine code and PTX targets.

    NVIDIA tunes most kernels for one or two generations. Those that every GPU needs say which GPUs are served.
    """
    portable = [group for group in groups if len({gpu.major for gpu in _capabilities(group)}) >= _PORTABLE_GENERATIONS]
    core = max(portable or groups, key=lambda group: group.size)
    if portable:
        return core, core.machine, core.ptx
    machine = {target for group in groups for target in group.machine}
    ptx = {target for group in groups for target in group.ptx}
    return core, tuple(sorted(machine)), tuple(sorted(ptx))


def _common(parts: Sequence[Coverage]) -> Coverage:
    """Return the targets that every part serves: cuDNN is several libraries, and a GPU needs them all."""
    listed = {target for part in parts for target in part.machine}
    machine = {
        target
        for target in listed
        if all(_runs(part.machine, target.capability) for part in parts)
        # Where one part has 9.0 and another only 9.0a, the narrower claim is the true one.
        and (
            target.suffix or CodeTarget(target.capability, "a") not in listed or all(target in p.machine for p in parts)
        )
    }
    with_ptx = [part for part in parts if part.ptx]
    ptx = {
        target
        for part in with_ptx
        for target in part.ptx
        if all(_compiles(other.ptx, target.capability) for other in parts)
    }
    isa = max((part.ptx_isa for part in with_ptx if part.ptx_isa), default=None) if ptx else None
    return Coverage(tuple(sorted(machine)), tuple(sorted(ptx)), isa)
