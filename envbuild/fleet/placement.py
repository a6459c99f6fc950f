"""Decides which of a cluster's nodes prove which target."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from envbuild.fleet.kinds import Kind
from envbuild.fleet.nodes.types import Node, Offer
from envbuild.host.cards import find_gpu, spelling_of
from envbuild.host.types import Gpu, Host
from envbuild.matrix.types import Matrix


@dataclass(frozen=True)
class Place:
    """Nodes of which any one will do for a job, and the GPUs to ask for there."""

    nodes: tuple[Node, ...]
    gpus: Offer | None

    @property
    def is_closed(self) -> bool:
        """Whether none of its nodes takes a job at present."""
        return all(node.closed for node in self.nodes)


def kinds_by_target(kinds: Sequence[Kind], targets: Mapping[str, Host], matrix: Matrix) -> dict[str, list[Kind]]:
    """Return the kinds of node that stand for each target.

    A kind has the target's processor and compute capabilities. Where the very card is on both sides, other cards of
    its capability are passed over. Of targets that differ in the driver, a kind stands for the nearest.
    """

    def cards(gpus: Iterable[Gpu]) -> set[str]:
        return {find_gpu(spelling_of(gpu, matrix), matrix).name for gpu in gpus}

    pairs = [(name, kind) for name, host in targets.items() for kind in kinds if _is_like(kind, host)]
    exact = [(name, kind) for name, kind in pairs if cards(kind.gpus) == cards(targets[name].gpus)]
    pairs = exact + [(name, kind) for name, kind in pairs if not any(name == n or kind == k for n, k in exact)]
    found: dict[str, list[Kind]] = {name: [] for name in targets}
    for kind in kinds:
        distances = {name: _distance(kind, targets[name]) for name, each in pairs if each == kind}
        for name in (name for name in distances if distances[name] == min(distances.values())):
            found[name].append(kind)
    for name, host in targets.items():
        if not (host.gpus or found[name]):
            # Where every node has a GPU, one of them runs the jobs that need none.
            found[name] = [kind for kind in kinds if _is_like(replace(kind, gpus=()), host)]
    return found


def _is_like(kind: Kind, host: Host) -> bool:
    capabilities = frozenset(gpu.capability for gpu in kind.gpus)
    return (capabilities, kind.arch, kind.os == "windows") == (host.capabilities, host.arch, host.os == "windows")


def _distance(kind: Kind, host: Host) -> tuple[bool, int]:
    """A target whose driver is newer than the nodes' comes last, since its image may need more than they have."""
    ahead = kind.driver.major - host.driver.major if kind.driver and host.driver else 0
    return ahead < 0, abs(ahead)


def places_for(kinds: Iterable[Sequence[Node]], gpus: int, on_every_node: bool) -> Iterator[Place]:
    """Yield a place for each kind's nodes, or for each node, where a job asks for up to `gpus` GPUs.

    Nodes are split by what is asked of them, so that MIG instances and each card of a mixed node get a job of their
    own. A place has nodes that take no jobs only if it has no others.
    """
    for nodes in kinds:
        groups: dict[tuple[Offer | None, str | None], list[Node]] = {}
        for node in nodes:
            asked: list[Offer | None] = [replace(each, count=min(each.count, gpus)) for each in node.offers]
            for offer in asked if gpus else [None]:
                groups.setdefault((offer, node.name if on_every_node else None), []).append(node)
        for (offer, _), group in groups.items():
            yield Place(tuple(node for node in group if not node.closed) or tuple(group), offer)
