"""Nodes from nvidia-smi's CSV, with or without its header, alone or gathered by pdsh, clush or `srun --label`."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence

from envbuild.fleet.nodes.types import Card, Node

# A node's name, a task's rank, or both.
_LABELS = re.compile(r"(?:\s*[\w.-]+: )*")
# What the gathering tools say themselves.
_REMARK = re.compile(r"(?:\s*\d+: )?(?:srun|salloc|slurmstepd\S*|clush|pdsh@\S+): ")
_DRIVER = re.compile(r"[3-9]\d\d\.\d+(?:\.\d+)?")
_CAPABILITY = re.compile(r"\d\d?\.\d")
_CARD = re.compile(r"(?:NVIDIA|GeForce|Tesla|Quadro|GRID|TITAN|RTX)\b.*|[AHLBTV]\d+\w*(?:-.*)?|Graphics Device")
_FAILED = re.compile(r"(?i)fail|error|not a valid|not found|no such file|no devices|unable")
_COLUMNS = {"name": _CARD, "driver_version": _DRIVER, "compute_cap": _CAPABILITY}


def in_csv(text: str, file: str) -> list[Node]:
    """Return a node for each label, and where there is none, for each header and driver."""
    header: list[str] = []
    tables, failed = 0, list[Node]()
    cards: dict[tuple[str, str | None], dict[Card, None]] = {}
    for line in (each for each in text.splitlines() if not _REMARK.match(each)):
        rest = _LABELS.sub("", line, count=1)
        labelled = _node_named(line.removesuffix(rest).replace(":", " ").split(), file)
        cells = [cell.strip() for cell in next(csv.reader([rest]), [])]
        if {"name", "gpu_name"} & set(cells):
            header, tables = [cell.removeprefix("gpu_") for cell in cells], tables + 1
            continue
        row = _row(cells, header)
        known = {key: row[key] for key in _COLUMNS if row.get(key) and not row[key].startswith("[")}
        if "name" in known and not _FAILED.search(known["name"]):
            name = labelled or (f"{file} ({tables})" if tables > 1 else file)
            card = Card(known["name"], capability=known.get("compute_cap"))
            cards.setdefault((name, known.get("driver_version")), {})[card] = None
        elif _FAILED.search(line) or row.get("name"):
            failed.append(Node(labelled or file, left_out="nvidia-smi has not told of a card there"))
    return [Node(name, tuple(found), driver) for (name, driver), found in cards.items()] + failed


def _node_named(labels: Sequence[str], file: str) -> str | None:
    """A rank tells the nodes of one file apart, but the same rank in another file is another node."""
    name = next((each for each in labels if not each.isdigit()), None)
    return name or (f"{file} (task {labels[0]})" if labels else None)


def _row(cells: Sequence[str], header: Sequence[str]) -> dict[str, str]:
    """Return a line's cells by their columns, which without a header are told by their shapes."""
    if len(cells) == len(header):
        return dict(zip(header, cells, strict=True))
    # The first wins, since an architecture's or a brand's column may follow the name's.
    return {key: cell for key, shape in _COLUMNS.items() for cell in reversed(cells) if shape.fullmatch(cell)}
