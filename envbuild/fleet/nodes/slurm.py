"""Nodes from `scontrol show nodes` and from Slurm's JSON. Neither tells the driver."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from envbuild.fleet.nodes.types import Card, Node, Offer

_GPU = re.compile(r"(?:^|,)gpu(?::(?!no_consume)([^:,()]+?))??(?::no_consume)?(?::(\d+))?(?=$|,)")
# A node that is only powered down is started for a job.
_CLOSED = {"DOWN", "DRAIN", "FAIL", "FUTURE", "INVALID_REG", "NOT_RESPONDING"}


def in_text(text: str) -> list[Node]:
    """Return the nodes that scontrol has printed, with or without --oneliner."""
    nodes = []
    for record in re.split(r"(?m)^(?=[ \t]*NodeName=\S)", text)[1:]:
        # The first of two is the field, since a reason or a comment can hold anything.
        fields = dict(re.findall(r"(?<!\S)(\w+)=(\S*)", record)[::-1])
        if fields["NodeName"] == "DEFAULT" or "[" in fields["NodeName"]:
            # That is slurm.conf, whose nodes have defaults and ranges.
            return []
        features = fields.get("AvailableFeatures") or fields.get("Features", "")
        node = _node(fields["NodeName"], fields.get("Gres", ""), features, fields.get("Arch"))
        nodes.append(_with_its_state(node, fields))
    return nodes


def _with_its_state(node: Node, fields: Mapping[str, str]) -> Node:
    partitions = tuple(filter(None, fields.get("Partitions", "").split(",")))
    state, memory = fields.get("State", ""), fields.get("RealMemory", "")
    closed = None if partitions else "it is in no partition"
    if _CLOSED & set(re.findall(r"\w+", state)):
        closed = f"its state is {state}"
    return replace(node, partitions=partitions, memory_mib=int(memory) if memory.isdigit() else None, closed=closed)


def in_json(top: Mapping[str, Any]) -> list[Node]:
    """Return the nodes of `sinfo --json`, which groups them, or of `scontrol --json show nodes` and older sinfos."""
    if "sinfo" not in top:
        return [_node(each["name"], each["gres"], each["features"], each.get("architecture")) for each in top["nodes"]]
    groups = ((each["nodes"]["nodes"], each["gres"]["total"], each["features"]["total"]) for each in top["sinfo"])
    return [_node(name, gres, features, None) for names, gres, features in groups for name in names]


def _node(name: str, gres: str, features: str | list[str], arch: str | None) -> Node:
    hints = tuple(features.split(",") if isinstance(features, str) else features)
    # The sockets, as in gpu:a100:4(S:0,1), have commas of their own.
    found = _GPU.findall(re.sub(r"\([^)]*\)", "", gres))
    kinds = Counter[str]()
    for kind, count in (each for each in found if each[1] != "0"):
        kinds[kind] += int(count or 1)
    offers = tuple(Offer(f"gpu:{kind}" if kind else "gpu", count) for kind, count in kinds.items())
    # A node that has not been up yet has no architecture, and its features may tell.
    arch = arch if arch and arch != "(null)" else next((each for each in hints if each in ("aarch64", "arm64")), None)
    return Node(name, tuple(Card(kind, hints) for kind in kinds), arch=arch, offers=offers)
