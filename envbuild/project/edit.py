"""Applies command-line choices to envbuild.yaml, leaving every other character as it is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from envbuild import document
from envbuild.errors import InputError
from envbuild.matrix.types import Matrix
from envbuild.project.spec import Spec, read_spec
from envbuild.project.values import conda_name, package_key
from envbuild.project.yaml_text import Entry, inline, scalar

T = TypeVar("T")

_LISTS = ("packages", "conda", "apt", "indexes", "constraints", "overrides")
_EDITABLE = ("frameworks", "python", "cuda", "sources", "allow", "exclude_newer", *_LISTS)
# What an item is about, and so which item replaces which and inherits its comments.
_NAMES: dict[str, Callable[[Any], str]] = {
    "frameworks": lambda wanted: wanted.name,
    "conda": conda_name,
    **dict.fromkeys(("packages", "constraints", "overrides"), package_key),
}


def merged(spec: Spec, flags: Spec) -> Spec:
    """Return a spec with the flags applied: a framework or package is added or replaced; other choices replace."""

    def by_name(old: Sequence[T], new: Sequence[T], name: Callable[[T], str]) -> tuple[T, ...]:
        latest = {name(item): item for item in new}
        kept = [latest.get(name(item), item) for item in old]
        return (*kept, *(item for item in latest.values() if item not in kept))

    # Naming a framework with no range leaves a range in the file alone.
    listed = {wanted.name for wanted in spec.frameworks}
    frameworks = [wanted for wanted in flags.frameworks if wanted.releases or wanted.name not in listed]
    return replace(
        spec,
        frameworks=by_name(spec.frameworks, frameworks, lambda wanted: wanted.name),
        packages=by_name(spec.packages, flags.packages, package_key),
        python=flags.python or spec.python,
        cuda=flags.cuda or spec.cuda,
        sources=flags.sources or spec.sources,
        allow=flags.allow or spec.allow,
        exclude_newer=flags.exclude_newer or spec.exclude_newer,
    )


def edited(text: str, old: Spec, new: Spec, matrix: Matrix, file: str) -> str:
    """Return the text of a file that says `old`, changed to say `new`."""
    changed = [key for key in _EDITABLE if repr(getattr(old, key)) != repr(getattr(new, key))]
    if not changed:
        return text
    import yaml

    try:
        for key in changed:
            text = _set(text, key, getattr(old, key), getattr(new, key))
        faithful = read_spec(document.parse(text, file), matrix) == new
    except (InputError, yaml.YAMLError, IndexError):
        faithful = False
    if not faithful:
        raise InputError(
            "cannot-edit",
            f"{file} is laid out in a way that envbuild cannot change safely.",
            "Make the change in the file, and run the command without these arguments.",
        )
    return text


def new_text(spec: Spec) -> str:
    """Return the text of a new envbuild.yaml."""
    lines = ["# What this project needs. After a change, run `envbuild up`."]
    for key, value in vars(spec).items():
        if key in _LISTS and value:
            lines += [f"{key}:", *(f"  - {scalar(item)}" for item in value)]
        elif key == "env" and value:
            lines += ["env:", *(f"  {scalar(name)}: {scalar(text)}" for name, text in value.items())]
        elif key == "toolchain" and value is not None:
            lines.append(f"{key}: {str(value).lower()}")
        elif key in (*_EDITABLE, "accept", "programs") and value:
            lines.append(f"{key}: {inline(value)}")
    return "\n".join(lines) + "\n"


def _set(text: str, key: str, old: object, new: object) -> str:
    entry = Entry.find(text, key)
    if not (entry.items and isinstance(old, tuple) and isinstance(new, tuple)):
        return entry.set(new) if new else entry.clear()
    successors = _successors(old, new, _NAMES.get(key, str))
    for index, successor in successors.items():
        if old[index] != new[successor]:
            text = Entry.find(text, key).replace_item(index, new[successor])
    # New items go in first, so that the list is never empty and keeps its style.
    order: list[int | None] = [successors.get(index) for index in range(len(old))]
    for index, item in enumerate(new):
        if index not in order:
            at = next((at for at, each in enumerate(order) if each is not None and each > index), len(order))
            text = Entry.find(text, key).insert_item(at, item)
            order.insert(at, index)
    for index in reversed(range(len(order))):
        if order[index] is None:
            text = Entry.find(text, key).remove_item(index)
    return text if new else Entry.find(text, key).clear()


def _successors(old: Sequence[T], new: Sequence[T], name: Callable[[T], str]) -> dict[int, int]:
    """Return, by an old item's index, that of the new item which is the same or for the same package, in order."""
    from difflib import SequenceMatcher

    found: dict[int, int] = {}
    alike = SequenceMatcher(None, list(map(str, old)), list(map(str, new)), autojunk=False)
    for _, start, end, first, last in alike.get_opcodes():
        names = SequenceMatcher(None, list(map(name, old[start:end])), list(map(name, new[first:last])), autojunk=False)
        for a, b, size in names.get_matching_blocks():
            found |= {start + a + step: first + b + step for step in range(size)}
    return found
