"""Merges a cluster's nodes into kinds, each of which one target describes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatch

from envbuild.errors import InputError
from envbuild.fleet.nodes.types import Card, Node
from envbuild.host.cards import find_gpu, is_arm_only
from envbuild.host.describe import parse_arch, parse_os
from envbuild.host.types import Gpu
from envbuild.matrix.types import Matrix
from envbuild.versions import Driver

# What --card takes for a device that is no NVIDIA GPU.
NO_CARD = "none"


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
    for node in _joined(nodes):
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


def _joined(nodes: Iterable[Node]) -> list[Node]:
    """Return each node once. A scheduler and nvidia-smi may both list it, and the driver's own word is the better."""
    by_name: dict[str, list[Node]] = {}
    for node in nodes:
        known = by_name.setdefault(node.name, [])
        same = next((each for each in known if not (each.driver and node.driver) or each.driver == node.driver), None)
        if same:
            known.remove(same)
            best, rest = (node, same) if node.driver else (same, node)
            node = replace(best, os=best.os or rest.os, arch=best.arch or rest.arch)
        known.append(node)
    return [node for known in by_name.values() for node in known]


def _gpus(card: Card, node: Node, matrix: Matrix, cards: Mapping[str, str]) -> list[Gpu] | None:
    """Return the card as a list of one, or none if the user says that it is no GPU, or None if it is not known."""
    for pattern, name in cards.items():
        if fnmatch(card.name.lower(), pattern.lower()) or fnmatch(node.name, pattern):
            return [] if name == NO_CARD else [find_gpu(name, matrix)]
    # A feature such as 8.0 or 16 is no compute capability, and one such as `skylake` no card.
    hints = (each for each in card.hints if any(map(str.isalpha, each)) and any(map(str.isdigit, each)))
    for text in filter(None, (card.name, card.capability, *hints)):
        with suppress(ValueError):
            gpu = find_gpu(text, matrix)
            if card.capability in (None, str(gpu.capability)):
                return [gpu]
    return None


def _kind(node: Node, gpus: Sequence[Gpu], matrix: Matrix) -> Kind:
    implied = "aarch64" if any(is_arm_only(gpu, matrix) for gpu in gpus) else "x86_64"
    try:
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
        f'Say which card it is, by that name or by a pattern for its nodes, as in --card "{example}=A100". '
        f"For a device that is not NVIDIA's, the card is `{NO_CARD}`."
    )
    return InputError("unknown-gpu", "\n".join(causes), fix)


def some_of(names: Sequence[str]) -> str:
    """Join the first few of many nodes' names, and count the rest."""
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
