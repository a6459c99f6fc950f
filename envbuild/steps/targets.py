"""`ci targets`: takes the fleet from what a cluster's tools print."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import yaml

from envbuild import document
from envbuild.errors import InputError
from envbuild.files import read_stdin, read_text, write_atomically
from envbuild.fleet.kinds import kinds_of, usable
from envbuild.fleet.nodes import read_nodes
from envbuild.fleet.nodes.types import Node
from envbuild.fleet.targets import Target, targets_for, written
from envbuild.host.describe import describe
from envbuild.matrix.types import Matrix
from envbuild.project.folder import SPEC_FILE, Project
from envbuild.project.spec import Spec, read_spec
from envbuild.versions import Driver


@dataclass(frozen=True)
class TargetOptions:
    """What the user adds to the cluster's own word."""

    # By a shell pattern for a target's name, and for a card's or a node's.
    drivers: Mapping[str, Driver]
    cards: Mapping[str, str]
    gpu_only: bool = False
    dry_run: bool = False


@dataclass(frozen=True)
class TakenTargets:
    """The targets that a cluster's nodes make."""

    file: Path
    targets: Sequence[Target]
    # The saved targets that no node is like. They stay.
    others: Sequence[str]
    # Why, by a node's name.
    left_out: Mapping[str, str]
    saved: bool

    def to_json(self) -> dict[str, Any]:
        """Return the object that `ci targets --json` prints."""
        return {
            "file": str(self.file),
            "targets": [each.to_json() for each in self.targets],
            "others": list(self.others),
            "left_out": [{"node": node, "reason": reason} for node, reason in self.left_out.items()],
            "saved": self.saved,
        }


def take_targets(cwd: Path, sources: Sequence[str], options: TargetOptions, matrix: Matrix) -> TakenTargets:
    """Read the nodes in these files, of which `-` is standard input, and write their kinds to envbuild.yaml."""
    project = Project.open(cwd, Spec(), matrix)
    nodes = [usable(node, matrix) for source in sources for node in _read(cwd, source)]
    left_out = {node.name: node.left_out for node in nodes if node.left_out}
    kinds = kinds_of((node for node in nodes if not node.left_out), matrix, options.cards)
    if options.gpu_only:
        left_out |= {name: "it has no GPU" for kind in kinds if not kind.gpus for name in kind.nodes}
        kinds = [kind for kind in kinds if kind.gpus]
    if not kinds:
        raise InputError(
            "bad-file", f"No node is left to make a target of: {', '.join(dict.fromkeys(left_out.values()))}."
        )
    targets = targets_for(kinds, project.spec.targets, options.drivers)
    for target in targets:
        # It refuses a driver that is too old to be known.
        describe(target.description, matrix)
    given = [each.name for each in targets if each.driver_from == "flag"]
    if unused := [key for key in options.drivers if key != "*" and not any(fnmatch(name, key) for name in given)]:
        cause = f"--driver {unused[0]}=...: no target of that name lacks a driver."
        raise InputError("bad-usage", cause, f"The targets are {', '.join(each.name for each in targets)}.")
    path = project.root / SPEC_FILE
    text = _checked_text(project, targets, matrix)
    is_saved = text != project.text and not options.dry_run
    if is_saved:
        write_atomically(path, text, project.encoding)
    others = [name for name in project.spec.targets if name not in {each.name for each in targets}]
    return TakenTargets(path, targets, others, left_out, is_saved)


def _read(cwd: Path, source: str) -> list[Node]:
    if source == "-":
        return read_nodes(read_stdin(), "stdin")
    return read_nodes(read_text(cwd / source), source)


def _checked_text(project: Project, targets: Sequence[Target], matrix: Matrix) -> str:
    """Return envbuild.yaml's new text, once it is seen to say what it did and the targets, and nothing else."""
    file, saved = str(project.root / SPEC_FILE), project.spec.targets
    wanted = {
        each.name: replace(saved[each.name], driver=each.kind.driver) if each.name in saved else each.description
        for each in targets
    }
    try:
        text = written(project.text, targets)
        if read_spec(document.parse(text, file), matrix) == replace(project.spec, targets={**saved, **wanted}):
            return text
    except (InputError, yaml.YAMLError, TypeError):
        pass
    cause = f"{file} is laid out in a way that envbuild cannot change safely."
    raise InputError("cannot-edit", cause, "Write `targets:` with a line for each, and without aliases.")
