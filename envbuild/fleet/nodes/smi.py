"""Nodes from nvidia-smi's CSV, with or without its header, alone or gathered by pdsh, clush or `srun --label`."""

from __future__ import annotations

import csv
import re

from envbuild.fleet.nodes.types import Card, Node

_LABEL = re.compile(r"^\s*([\w.-]+): ")
_DRIVER = re.compile(r"[3-9]\d\d\.\d+(?:\.\d+)?")
_CAPABILITY = re.compile(r"\d\d?\.\d")
_CARD = re.compile(r"(?:NVIDIA|GeForce|Tesla|Quadro|GRID|TITAN|RTX)\b.*|[AHLBTV]\d+\w*-.*")
_FAILED = re.compile(r"(?i)fail|error|not a valid|not found|no devices|unable")
_COLUMNS = {"name": _CARD, "driver_version": _DRIVER, "compute_cap": _CAPABILITY}


def in_csv(text: str, file: str) -> list[Node]:
    """Return a node for each label, and where there is none, for each header and driver."""
    header: list[str] = []
    tables, failed = 0, list[Node]()
    cards: dict[tuple[str, str | None], dict[Card, None]] = {}
    for line in text.splitlines():
        label = _LABEL.match(line)
        cells = [cell.strip() for cell in next(csv.reader([line[label.end() if label else 0 :]]), [])]
        if {"name", "gpu_name"} & set(cells):
            header, tables = [cell.removeprefix("gpu_") for cell in cells], tables + 1
            continue
        if len(cells) == len(header):
            row = dict(zip(header, cells, strict=True))
        else:
            row = {
                key: cell for key, shape in _COLUMNS.items() for cell in cells if shape.fullmatch(cell) and cells[1:]
            }
        known = {key: row[key] for key in _COLUMNS if row.get(key) and not row[key].startswith("[")}
        if "name" not in known and (_FAILED.search(line) or row.get("name")):
            failed.append(Node(label[1] if label else file, left_out="nvidia-smi has not told of a card there"))
        elif "name" in known:
            name = label[1] if label else f"{file} ({tables})" if tables > 1 else file
            card = Card(known["name"], capability=known.get("compute_cap"))
            cards.setdefault((name, known.get("driver_version")), {})[card] = None
    return [Node(name, tuple(found), driver) for (name, driver), found in cards.items()] + failed
