"""A node, in the words of the tool that has listed it."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Card:
    """One kind of GPU in a node."""

    # What the tool calls it. Empty where it says only that there is a GPU.
    name: str
    # Other texts that may name it, such as a node's features or its instance type, best first.
    hints: tuple[str, ...] = ()
    capability: str | None = None


@dataclass(frozen=True)
class Offer:
    """GPUs of a node that a job can ask for."""

    # As the scheduler is asked for them, such as nvidia.com/mig-1g.5gb or gpu:a100.
    resource: str
    count: int


@dataclass(frozen=True)
class Node:
    """A machine of a cluster. What is None was not told."""

    name: str
    cards: tuple[Card, ...] = ()
    driver: str | None = None
    os: str | None = None
    arch: str | None = None
    # Its type at a cloud, which tells whether it has a card where nothing else does.
    instance: str | None = None
    # Why no job of the user's runs on it, as the end of a sentence.
    left_out: str | None = None
    # The rest is for sending it a job.
    offers: tuple[Offer, ...] = ()
    partitions: tuple[str, ...] = ()
    memory_mib: int | None = None
    # Why it takes no job at present, as the end of a sentence.
    closed: str | None = None
