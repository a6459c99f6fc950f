"""Nodes from `kubectl get nodes -o json`. The labels are those of NVIDIA/k8s-device-plugin@1b826acc6, in docs/."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from envbuild.fleet.nodes.types import Card, Node, Offer

_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")
_PRESENT = ("nvidia.com/gpu.present", "feature.node.kubernetes.io/pci-10de.present")
# NVIDIA's resources, and those of the plugins that share its cards.
_OFFERED = re.compile(r"^nvidia\.com/|^(?!.*(?:amd|intel)).*(?:gpu|vcuda)")
# Those of NVIDIA's own plugin: a whole card, a MIG instance, or a share of either.
_RESOURCE = re.compile(r"nvidia\.com/(gpu|mig-.+?)(\.shared)?")
# Without NVIDIA's feature discovery, a cloud's own label or the instance type may name the card.
_CLOUDS = ("/gke-accelerator", "/accelerator", "/instance-gpu-name", "/instance-type")


def in_json(top: Mapping[str, Any]) -> list[Node]:
    """Return the nodes of a list, or the one node."""
    return [_node(each) for each in top.get("items", [top]) if each.get("kind", "Node") == "Node"]


def _node(item: Mapping[str, Any]) -> Node:
    labels, status = item["metadata"].get("labels") or {}, item.get("status") or {}
    system = status.get("nodeInfo") or {}
    cards = _cards(labels, status.get("capacity") or {})
    taints = (each["key"] for each in (item.get("spec") or {}).get("taints") or ())
    is_control_plane = not cards and any(key in _CONTROL_PLANE for key in taints)
    return Node(
        item["metadata"]["name"],
        cards,
        _driver(labels) if cards else None,
        labels.get("kubernetes.io/os") or system.get("operatingSystem"),
        labels.get("kubernetes.io/arch") or system.get("architecture"),
        labels.get("node.kubernetes.io/instance-type"),
        "it is kept for the control plane" if is_control_plane else None,
        offers=_offers(status.get("allocatable") or {}),
        closed=_why_closed(item.get("spec") or {}, status),
    )


def _offers(allocatable: Mapping[str, str]) -> tuple[Offer, ...]:
    # A quantity from 1000 on may be written as 1k.
    counts = {key: str(count).replace("k", "000") for key, count in allocatable.items() if _RESOURCE.fullmatch(key)}
    found = tuple(Offer(key, int(count)) for key, count in sorted(counts.items()) if count.isdigit() and int(count))
    # Where a node with a card offers none, its device plugin is down, and the scheduler is left to say so.
    return found or (Offer("nvidia.com/gpu", 1),)


def _why_closed(spec: Mapping[str, Any], status: Mapping[str, Any]) -> str | None:
    if spec.get("unschedulable"):
        return "it is cordoned"
    is_down = any(each["type"] == "Ready" and each["status"] != "True" for each in status.get("conditions") or ())
    return "it is not ready" if is_down else None


def _cards(labels: Mapping[str, str], capacity: Mapping[str, str]) -> tuple[Card, ...]:
    product = labels.get("nvidia.com/gpu.product", "")
    # A node whose device plugin is down offers no GPU, and still has one.
    offers = any(_OFFERED.search(key) and str(count) != "0" for key, count in capacity.items())
    named = any(key.endswith(_CLOUDS[:3]) and "nvidia" in value for key, value in labels.items())
    if not (product or offers or named or any(labels.get(key) == "true" for key in _PRESENT)):
        return ()
    numbers = [labels.get(f"nvidia.com/gpu.compute.{part}") for part in ("major", "minor")]
    hints = tuple(value for ending in _CLOUDS for key, value in labels.items() if key.endswith(ending))
    return (Card(product, hints, ".".join(map(str, numbers)) if all(numbers) else None),)


def _driver(labels: Mapping[str, str]) -> str | None:
    older = (labels.get(f"nvidia.com/cuda.driver.{part}") for part in ("major", "minor", "rev"))
    return labels.get("nvidia.com/cuda.driver-version.full") or ".".join(filter(None, older)) or None
