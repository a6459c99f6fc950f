"""Merges a cluster's nodes into kinds, each of which one target describes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatch

from envbuild.errors import InputError
from envbuild.fleet.nodes.types import Card, Node
from envbuild.host.cards import find_gpu, find_instance, is_arm_only
from envbuild.host.describe import parse_arch, parse_os
from envbuild.host.types import ARCHITECTURES, Gpu
from envbuild.matrix.types import Matrix
from envbuild.versions import Driver

# What --card takes for a device that is no NVIDIA GPU.
NO_CARD = "none"
_MODEL = re.compile(r"(?i)^[tl]4$|[a-z][-_ ]?\d\d|[a-z]\d\w*[.-]\w|[-_][tl]4\b")


@dataclass(frozen=True)
class Kind:
    """Nodes with the same cards, system, processor and branch of the driver."""

    # Empty for nodes with no GPU.
    gpus: tuple[Gpu, ...]
    os: str
    arch: str
    # The oldest among them. None where no source tells it.
    driver: Driver | None
    nodes: tuple[str, ...]

    @property
    def hardware(self) -> tuple[frozenset[Gpu], str, str]:
        """What it has in common with the kinds that differ from it only in the driver."""
        return frozenset(self.gpus), self.os, self.arch


def kinds_of(nodes: Iterable[Node], matrix: Matrix, cards: Mapping[str, str]) -> list[Kind]:
    """Return the kinds among these nodes, in the order of their cards' age.

    `cards` has the user's word on a card, by a shell pattern for what the tool calls it or for its node's name.
    """
    merged: dict[object, Kind] = {}
    unknown: dict[str, list[str]] = {}
    nodes = _joined(nodes)
    for node in nodes:
        # A node that is down, or that only nvidia-smi tells of, most likely has the processor of the like ones.
        known = {each.arch for each in nodes if each.arch and each.cards == node.cards} if not node.arch else set()
        node = replace(node, arch=known.pop()) if len(known) == 1 else node
        found = [_gpus(card, node, matrix, cards) for card in node.cards]
        for card in (card for card, gpus in zip(node.cards, found, strict=True) if gpus is None):
            unknown.setdefault(card.name, []).append(node.name)
        kind = _kind(node, sorted({gpu for each in found for gpu in each or ()}, key=str), matrix)
        key = kind.hardware, kind.driver and kind.driver.major
        if other := merged.get(key):
            driver = min(filter(None, (kind.driver, other.driver)), key=lambda each: each.parts, default=None)
            kind = replace(kind, driver=driver, nodes=(*other.nodes, node.name))
        merged[key] = kind
    if unknown:
        raise _unknown_cards(unknown)
    return sorted(merged.values(), key=_age)


def _age(kind: Kind) -> tuple[object, ...]:
    return (
        sorted(gpu.capability for gpu in kind.gpus),
        str(kind.gpus),
        kind.arch,
        kind.driver.parts if kind.driver else (),
    )


def is_same_node(one: str, other: str) -> bool:
    """Tell whether two names are of one node. Either may lack its domain, but gpu.east is not gpu.west."""
    short, long = sorted((one, other), key=len)
    return short == long or (long.startswith(f"{short}.") and not short[0].isdigit())


def _joined(nodes: Iterable[Node]) -> list[Node]:
    """Return each node once. A scheduler and nvidia-smi may both list it, and the driver's own word is the better."""
    by_name: dict[str, list[Node]] = {}
    for node in nodes:
        known = by_name.setdefault(node.name if node.name[0].isdigit() else node.name.partition(".")[0], [])
        named = (each for each in known if is_same_node(each.name, node.name))
        same = next((each for each in named if not (each.driver and node.driver) or each.driver == node.driver), None)
        if same:
            known.remove(same)
            best, rest = (node, same) if node.driver else (same, node)
            node = replace(best, os=best.os or rest.os, arch=best.arch or rest.arch)
        known.append(node)
    return [node for known in by_name.values() for node in known]


def _gpus(card: Card, node: Node, matrix: Matrix, cards: Mapping[str, str]) -> list[Gpu] | None:
    """Return the card as a list of one, or none if the user says that it is no GPU, or None if it is not known."""
    if gpu := _first_known((card.name, card.capability), card, matrix):
        return [gpu]
    for pattern, name in cards.items():
        if fnmatch(card.name.lower(), pattern.lower()) or fnmatch(node.name, pattern):
            return [] if name == NO_CARD else [find_gpu(name, matrix)]
    # A feature such as 8.0 is no compute capability, and one such as p4 may be a partition.
    hints = (each.rpartition(":")[2] for each in card.hints)
    gpu = _first_known((each for each in hints if _MODEL.search(each)), card, matrix)
    return [gpu] if gpu else None


def _first_known(names: Iterable[str | None], card: Card, matrix: Matrix) -> Gpu | None:
    for text in filter(None, names):
        with suppress(ValueError):
            gpu = find_gpu(text, matrix)
            if card.capability in (None, str(gpu.capability)):
                return gpu
    return None


def usable(node: Node, matrix: Matrix) -> Node:
    """Return a node with the card that only its instance type shows, or left out if no build is for its processor."""
    if node.arch and node.arch not in ARCHITECTURES:
        return replace(node, left_out=f"its processor is {node.arch}")
    has_card = not node.cards and node.instance and find_instance(node.instance, matrix)
    return replace(node, cards=(Card(node.instance or ""),)) if has_card else node


def _kind(node: Node, gpus: Sequence[Gpu], matrix: Matrix) -> Kind:
    implied = "aarch64" if any(is_arm_only(gpu, matrix) for gpu in gpus) else "x86_64"
    try:
        if implied == "aarch64" and parse_arch(node.arch or implied) != implied:
            raise ValueError(f"its processor is said to be {node.arch}, and its card comes only with an Arm one.")
        driver = Driver.parse(node.driver) if node.driver and gpus else None
        return Kind(tuple(gpus), parse_os(node.os or "linux"), parse_arch(node.arch or implied), driver, (node.name,))
    except ValueError as error:
        raise InputError("bad-file", f"Node {node.name}: {error}") from error


def _unknown_cards(unknown: Mapping[str, Sequence[str]]) -> InputError:
    causes = [
        f"{f'The GPU {name!r}' if name else 'A GPU with no name'} is not known, on {some_of(nodes)}."
        for name, nodes in unknown.items()
    ]
    example = next(iter(unknown)) or next(iter(unknown.values()))[0]
    fix = (
        f'Say which card it is, by that name or by a pattern for its nodes, as in --card "{example}=CARD". '
        f"For a device that is not NVIDIA's, the card is `{NO_CARD}`."
    )
    return InputError("unknown-gpu", "\n".join(causes), fix)


def some_of(names: Sequence[str]) -> str:
    """Join the first few of many nodes' names, and count the rest."""
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
