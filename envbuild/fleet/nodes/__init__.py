"""Reads a cluster's nodes from what its tools print."""

from __future__ import annotations

import json
import re

from envbuild.errors import InputError
from envbuild.fleet.nodes import kubernetes, slurm, smi
from envbuild.fleet.nodes.types import Node

_FORMS = (
    "Give the output of `kubectl get nodes -o json`, `scontrol show nodes`, `sinfo --json` or "
    "`nvidia-smi --query-gpu=name,driver_version --format=csv`."
)


def read_nodes(text: str, file: str) -> list[Node]:
    """Return the nodes in a text of any of the known forms. It is an error if there is none."""
    text = re.sub(r"\r\n?", "\n", text)
    nodes = _in_json(text, file) if text.lstrip().startswith("{") else slurm.in_text(text) or smi.in_csv(text, file)
    if not nodes:
        raise InputError("bad-file", f"{file} names no node.", _FORMS)
    return nodes


def _in_json(text: str, file: str) -> list[Node]:
    try:
        top = json.loads(text)
        return kubernetes.in_json(top) if "kind" in top else slurm.in_json(top)
    except json.JSONDecodeError as error:
        raise InputError("bad-file", f"{file}:{error.lineno}: this is not whole JSON: {error.msg}.", _FORMS) from error
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError("bad-file", f"{file} is JSON, but not a list of nodes in a known form.", _FORMS) from error
