"""Turns kinds of node into the targets of envbuild.yaml, and keeps those that are there."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from itertools import count
from typing import Any, Literal

from envbuild import document
from envbuild.fleet.kinds import Kind
from envbuild.host.describe import Description
from envbuild.project.yaml_members import with_member
from envbuild.project.yaml_text import inline, scalar
from envbuild.versions import Driver

_ASSUMED = "  # No source tells its driver, so the newest is assumed."

# Where a target's driver is from: its nodes, --driver, like nodes in another source, envbuild.yaml, or nowhere.
DriverSource = Literal["nodes", "flag", "like-nodes", "file", "assumed"]


@dataclass(frozen=True)
class Target:
    """A kind of node under its name in envbuild.yaml."""

    name: str
    kind: Kind
    # None for one with no GPU.
    driver_from: DriverSource | None
    action: Literal["added", "updated", "kept"]

    @property
    def description(self) -> Description:
        """What envbuild.yaml is to say of it."""
        kind = self.kind
        return Description(kind.gpus, kind.driver, os=kind.os, arch=kind.arch, cpu=not kind.gpus)

    def to_json(self) -> dict[str, Any]:
        """Return the target as `ci targets --json` has it."""
        kind = self.kind
        return {
            "name": self.name,
            "gpus": [{"name": gpu.name, "compute_capability": str(gpu.capability)} for gpu in kind.gpus],
            "driver": kind.driver and str(kind.driver),
            "driver_from": self.driver_from,
            "os": kind.os,
            "arch": kind.arch,
            "nodes": list(kind.nodes),
            "action": self.action,
        }


def targets_for(kinds: Sequence[Kind], saved: Mapping[str, Description], drivers: Mapping[str, Driver]) -> list[Target]:
    """Name each kind. One that is like a saved target takes that name, so that a second run changes nothing.

    `drivers` has the user's word for the kinds whose sources tell none, by a shell pattern for the target's name.
    """
    sourced = list(_with_drivers(kinds, guesses=not drivers))
    names = _saved_names([kind for kind, _ in sourced], saved)
    alike, taken, targets = Counter(kind.hardware for kind, _ in sourced), set(saved), []
    for kind, source in sourced:
        name = names.get(kind) or _new_name(kind, alike[kind.hardware] > 1, taken)
        taken.add(name)
        old = saved.get(name)
        if source == "assumed":
            given = next((driver for pattern, driver in drivers.items() if fnmatch(name, pattern)), None)
            kind = replace(kind, driver=given or (old.driver if old else None))
            source = "flag" if given else "file" if kind.driver else source
        action: Literal["added", "updated", "kept"] = (
            "added" if not old else "kept" if old.driver == kind.driver else "updated"
        )
        targets.append(Target(name, kind, source, action))
    return targets


def _with_drivers(kinds: Sequence[Kind], guesses: bool) -> Iterator[tuple[Kind, DriverSource | None]]:
    """With `guesses`, nodes whose driver is not told join the like ones that have the oldest."""
    for kind in kinds:
        alike = [each for each in kinds if each.hardware == kind.hardware]
        told = [each for each in alike if each.driver]
        untold = tuple(name for each in alike if not each.driver for name in each.nodes)
        if not told or not (guesses or kind.driver):
            yield kind, "assumed" if kind.gpus else None
        elif kind is told[0] and untold and guesses:
            yield replace(kind, nodes=(*kind.nodes, *untold)), "like-nodes"
        elif kind.driver:
            yield kind, "nodes"


def _saved_names(kinds: Sequence[Kind], saved: Mapping[str, Description]) -> dict[Kind, str]:
    """Pair the kinds with the saved targets of the same hardware: first those on the same branch of the driver."""
    free = {name: each for name, each in saved.items() if not (each.file or each.driver_cuda)}
    names: dict[Kind, str] = {}
    for needs_the_branch in (True, False):
        for kind in (each for each in kinds if each not in names):
            for name, each in sorted(free.items(), key=lambda pair: _distance(pair[1].driver, kind.driver)):
                is_same_branch = (each.driver and each.driver.major) == (kind.driver and kind.driver.major)
                if (frozenset(each.gpus), each.os, each.arch) == kind.hardware and (
                    is_same_branch or not needs_the_branch
                ):
                    names[kind] = name
                    del free[name]
                    break
    return names


def _distance(saved: Driver | None, found: Driver | None) -> int:
    return abs(saved.major - found.major) if saved and found else 0


def _new_name(kind: Kind, names_the_driver: bool, taken: set[str]) -> str:
    cards = [re.sub(r"\W", "", f"sm{gpu.name}" if gpu.name[0].isdigit() else gpu.name.lower()) for gpu in kind.gpus]
    words = [*(cards or ["cpu"]), *(each for each in (kind.os, kind.arch) if each not in ("linux", "x86_64"))]
    name = "-".join([*words, *([f"r{kind.driver.major}"] if names_the_driver and kind.driver else [])])[:58]
    return next(each for each in (name if n == 1 else f"{name}-{n}" for n in count(1)) if each not in taken)


def written(text: str, targets: Sequence[Target]) -> str:
    """Return the text of envbuild.yaml with these targets added or updated, and with all else as it was."""
    for target in targets:
        if target.action == "added":
            comment = _ASSUMED if target.driver_from == "assumed" else ""
            text = with_member(text, ("targets", target.name), _as_yaml(target.kind), comment)
        elif target.action == "updated":
            text = _with_driver(text, target)
    return text


def _with_driver(text: str, target: Target) -> str:
    path = "targets", target.name
    try:
        text = with_member(text, (*path, "driver"), scalar(target.kind.driver))
    except TypeError:
        # It is written as a lone card or instance type, or as a list of cards.
        saved = document.parse(text, "").fields()["targets"].fields()[target.name]
        names = tuple(each.text() for each in saved.items())
        text = with_member(
            text, path, f"{{gpu: {inline(names if names[1:] else names[0])}, driver: {scalar(target.kind.driver)}}}"
        )
    return re.sub(rf"""(?m)^(\s*"?{re.escape(target.name)}"?:.*){re.escape(_ASSUMED)}""", r"\1", text)


def _as_yaml(kind: Kind) -> str:
    names = tuple(gpu.name for gpu in kind.gpus)
    pairs = {"gpu": inline(names if names[1:] else names[0])} if names else {"cpu": "true"}
    pairs |= {"driver": scalar(kind.driver)} if kind.driver else {}
    pairs |= {key: value for key, value in (("os", kind.os), ("arch", kind.arch)) if value not in ("linux", "x86_64")}
    return "{" + ", ".join(f"{key}: {value}" for key, value in pairs.items()) + "}"
