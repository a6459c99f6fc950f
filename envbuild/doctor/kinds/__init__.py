"""Kinds of error whose cause takes more than a pattern to tell. A signature names one with `explain`."""

from collections.abc import Callable, Mapping

from envbuild.compat.findings import Finding
from envbuild.doctor.kinds import cards, compilers, dlls, installs, libraries, names, symbols
from envbuild.doctor.paste import Paste
from envbuild.doctor.scan import Hit

# Each returns the cause of a hit, or None if it cannot tell.
EXPLAINERS: Mapping[str, Callable[[Hit, Paste], Finding | None]] = {
    "architecture": compilers.architecture,
    "attribute": names.attribute,
    "built-for": symbols.built_for,
    "capability-range": cards.capability_range,
    "conflict": installs.conflict,
    "cudnn": libraries.cudnn,
    "distribution": installs.distribution,
    "dll": dlls.dll,
    "drift": names.drift,
    "header": compilers.header,
    "image-requirement": cards.image_requirement,
    "in-extension": cards.in_extension,
    "kernel-image": cards.kernel_image,
    "keyword": names.keyword,
    "known-module": names.known_module,
    "library": libraries.library,
    "module": names.module,
    "name": names.name,
    "no-cuda": cards.no_cuda,
    "on-cpu": cards.on_cpu,
    "provider": libraries.provider,
    "removal": names.removal,
    "symbol": symbols.symbol,
    "system-version": symbols.system_version,
    "targets": cards.targets,
    "unbuilt": names.unbuilt,
    "wheel": installs.wheel,
}
