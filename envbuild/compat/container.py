"""The judge's rules for a container: whether NVIDIA's toolkit starts it on a host, and which driver it then has."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest

from packaging.version import Version

from envbuild.compat.findings import Finding, Judgement, unknown
from envbuild.host.cards import find_gpu
from envbuild.host.types import Gpu, Host
from envbuild.matrix.containers import CardKind
from envbuild.matrix.types import Matrix

_SOURCE = "NVIDIA/libnvidia-container src/cli/dsl.c"
_CONDITION = re.compile(r"(?i)(cuda|driver|arch)(!=|[<>]=?|=)(\d+(?:\.+\d+)*)\.*|(brand)(!?=)([^<>=!].*)")
_COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
# What Go, in which the toolkit is written, reads as true.
_TRUE = ("1", "t", "T", "true", "True", "TRUE")
_SKIP = "NVIDIA_DISABLE_REQUIRE=true skips the check, and leaves the risk with you."


def kind_of(gpu: Gpu, matrix: Matrix, kinds: Sequence[CardKind]) -> CardKind | None:
    """Return the kind of a card, or None if its name does not show it."""
    with suppress(ValueError):
        name = find_gpu(gpu.name, matrix).name
        return next((kind for kind in kinds if kind.pattern.match(name)), None)
    return None


def requirements_of(variables: Mapping[str, str]) -> dict[str, str]:
    """Return what NVIDIA's toolkit demands of a host, by the name of the variable that says so."""
    if variables.get("NVIDIA_DISABLE_REQUIRE") in _TRUE:
        return {}
    found = {name: text for name, text in variables.items() if re.match(r"NVIDIA_REQUIRE_(?!JETPACK)", name)}
    # It takes an image with only this variable for one of NVIDIA's early ones.
    if not found.get("NVIDIA_REQUIRE_CUDA") and (old := re.match(r"\d+(\.\d+)?", variables.get("CUDA_VERSION", ""))):
        found["CUDA_VERSION"] = f"cuda>={old[0]}"
    return found


def judge_variables(
    matrix: Matrix, kinds: Sequence[CardKind], variables: Mapping[str, str], host: Host
) -> Iterator[Finding]:
    """Judge whether a container with these variables starts on a host, and is given its GPUs."""
    for gpu in {gpu.name: gpu for gpu in host.gpus}.values():
        for name, text in requirements_of(variables).items():
            yield from _requirement(name, text, host, gpu, kind_of(gpu, matrix, kinds))
    if not host.gpus:
        return
    if (visible := variables.get("CUDA_VISIBLE_DEVICES")) in ("", "-1"):
        message = f"The image sets CUDA_VISIBLE_DEVICES={visible}, which hides every GPU unless the job sets it again."
        yield replace(unknown(message), remedy="Remove that ENV.")
    given = variables.get("NVIDIA_DRIVER_CAPABILITIES") or "compute"
    if not {"compute", "all"} & set(map(str.strip, given.split(","))):
        message = f"NVIDIA_DRIVER_CAPABILITIES={given} lacks `compute`, without which CUDA's driver may not be mounted."
        yield replace(unknown(message), remedy="Add `compute` to NVIDIA_DRIVER_CAPABILITIES.")


def _requirement(name: str, text: str, host: Host, gpu: Gpu, kind: CardKind | None) -> Iterator[Finding]:
    brands = kind.brands if kind else (*re.findall(r"(?i)brand!?=([^, ]+)", text), "")
    try:
        answers = {_holds(text, host, gpu, brand) for brand in brands}
    except ValueError as error:
        message = f"NVIDIA's toolkit does not start the container: it cannot read {error} in {name}."
        yield Finding("container", "error", message, _SOURCE, remedy=f"Correct {name}.")
        return
    first, *others = text.split() or [""]
    asks = f"{name} asks for {first}{', or for certain other drivers and cards' * bool(others)}"
    has = f"the {gpu} with {f'driver {host.driver}' if host.driver else 'a driver'} for CUDA {host.driver_cuda}"
    if answers == {False}:
        message = f"NVIDIA's toolkit does not start the container on {has}: {asks}."
        remedy = f"Update the driver, or start from an image for an older CUDA. {_SKIP}"
        is_of_driver = first.lower().startswith(("cuda>", "driver>"))
        remedy = remedy if is_of_driver else _SKIP
        yield Finding("driver-too-old" if is_of_driver else "container", "error", message, _SOURCE, remedy=remedy)
    elif answers != {True}:
        lacking = "the driver's version" if None in answers else "the brand that the driver reports for the card"
        yield unknown(f"Whether NVIDIA's toolkit starts the container on {has} depends on {lacking}: {asks}.", _SOURCE)


def _holds(text: str, host: Host, gpu: Gpu, brand: str) -> bool | None:
    """A space is `or`, and a comma is `and`. As in the toolkit, what follows the deciding condition is not read."""
    is_in_doubt = False
    for alternative in filter(None, text.split(" ")):
        answer: bool | None = True
        for condition in filter(None, alternative.split(",")):
            if (met := _is_met(condition, host, gpu, brand)) is False:
                break
            answer = answer and met
        else:
            if answer:
                return True
            is_in_doubt = True
    return None if is_in_doubt else not text.strip(" ")


def _is_met(condition: str, host: Host, gpu: Gpu, brand: str) -> bool | None:
    if not (match := _CONDITION.fullmatch(condition)):
        raise ValueError(ascii(condition[:60]))
    if match[4]:
        return bool(_COMPARISONS[match[5]](brand.lower(), match[6].lower()))
    # A driver that is given by its branch alone stands for a current one.
    driver = host.driver and (f"{host.driver}.999" if len(host.driver.parts) == 1 else host.driver)
    has = {"cuda": host.driver_cuda, "driver": driver, "arch": gpu.capability}[match[1].lower()]
    if has is None:
        return None
    pairs = list(zip_longest(*(map(int, re.findall(r"\d+", each)) for each in (str(has), match[3])), fillvalue=0))
    return bool(_COMPARISONS[match[2]]([own for own, _ in pairs], [asked for _, asked in pairs]))


def with_forward_compatibility(
    matrix: Matrix, kinds: Sequence[CardKind], host: Host, carried: Version | None, judge: Callable[[Host], Judgement]
) -> Judgement:
    """Judge an image that may carry a driver library for the CUDA `carried`, newer than the host's.

    On a data-centre card that library can make up for an old driver, but only on the branches that NVIDIA supports.
    """
    plain = judge(host)
    if not (carried and host.gpus and host.driver_cuda and host.driver_cuda < carried) or host.os != "linux":
        return plain
    if not any(each.code in ("driver-too-old", "ptx-too-new") and each.blocks for each in plain.findings):
        return plain
    if not all(kind.forward_compatible for gpu in host.gpus if (kind := kind_of(gpu, matrix, kinds))):
        return plain
    message = (
        f"The host's driver, for CUDA {host.driver_cuda}, is too old by itself. The image carries NVIDIA's cuda-compat "
        f"for CUDA {carried}, which makes up for that on data-centre cards with some driver branches. Try it there."
    )
    return Judgement((unknown(message), *judge(replace(host, driver=None, driver_cuda=carried)).findings))
