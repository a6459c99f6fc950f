"""Applies command-line choices to envbuild.yaml, leaving every other character as it is."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from envbuild import document
from envbuild.errors import InputError
from envbuild.matrix.types import Matrix
from envbuild.project.spec import Spec, mend_ranges, read_spec
from envbuild.project.values import package_key

if TYPE_CHECKING:
    import yaml

T = TypeVar("T")

# To other readers of YAML.
_NOT_TEXT = ("true", "false", "yes", "no", "on", "off", "null")
_LISTS = ("packages", "conda", "apt", "indexes", "constraints", "overrides")
_EDITABLE = ("frameworks", "python", "cuda", "sources", "allow", "exclude_newer", *_LISTS)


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
    newline = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n")
    for key in changed:
        text = _set(text, key, getattr(old, key), getattr(new, key))
    try:
        faithful = read_spec(document.parse(text, file), matrix) == new
    except InputError:
        faithful = False
    if not faithful:
        raise InputError(
            "cannot-edit",
            f"{file} is laid out in a way that envbuild cannot change safely.",
            "Make the change in the file, and run the command without these arguments.",
        )
    return text.replace("\n", newline)


def new_text(spec: Spec) -> str:
    """Return the text of a new envbuild.yaml."""
    lines = ["# What this project needs. After a change, run `envbuild up`."]
    for key, value in vars(spec).items():
        if key in _LISTS and value:
            lines += [f"{key}:", *(f"  - {_scalar(item)}" for item in value)]
        elif key == "env" and value:
            lines += ["env:", *(f"  {_scalar(name)}: {_scalar(text)}" for name, text in value.items())]
        elif key in (*_EDITABLE, "accept") and value:
            lines.append(f"{key}: {_value(value)}")
    return "\n".join(lines) + "\n"


def _scalar(value: object) -> str:
    text = str(value)
    plain = re.fullmatch(r"[A-Za-z][\w.=<>!~*+-]*", text) and text.lower() not in _NOT_TEXT
    return text if plain else json.dumps(text, ensure_ascii=False)


def _value(value: object) -> str:
    return f"[{', '.join(map(_scalar, value))}]" if isinstance(value, tuple) else _scalar(value)


def _splice(text: str, start: int, end: int, new: str) -> str:
    return text[:start] + new + text[end:]


def _line_end(text: str, index: int) -> int:
    found = text.find("\n", index)
    return len(text) if found < 0 else found


def _set(text: str, key: str, old: object, new: object) -> str:
    import yaml

    # The pure-Python loader counts positions in characters.
    root = yaml.compose(text, Loader=yaml.SafeLoader)
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    node = next((value for name, value in pairs if name.value == key), None)
    if node is None:
        if isinstance(root, yaml.MappingNode) and root.flow_style:
            start = root.start_mark.index + 1
            return _splice(text, start, start, f"{json.dumps(key)}: {_value(new)}, ")
        indent = " " * pairs[0][0].start_mark.column if pairs else ""
        ended = text if text.endswith("\n") or not text else text + "\n"
        return f"{ended}{indent}{key}: {_value(new)}\n"
    start, end = node.start_mark.index, node.end_mark.index
    if isinstance(node, yaml.SequenceNode) and node.value and isinstance(old, tuple) and isinstance(new, tuple):
        items = [item.raw for item in mend_ranges(document.Node(node, "")).items()]
        return _set_items(text, items, bool(node.flow_style), old, new)
    return _splice(text, start, end, (" " if start == end else "") + _value(new))


def _set_items(text: str, items: list[yaml.Node], flow: bool, old: tuple[object, ...], new: tuple[object, ...]) -> str:
    """Works from the end of the list backwards, so that earlier positions stay right."""
    last = items[-1]
    if flow:
        at, lead = last.end_mark.index, ", "
    else:
        line_start = last.start_mark.index - last.start_mark.column
        at, lead = _line_end(text, last.end_mark.index), "\n" + text[line_start : last.start_mark.index]
    text = _splice(text, at, at, "".join(lead + _scalar(value) for value in new[len(items) :]))
    for index in reversed(range(len(items))):
        start, end = items[index].start_mark.index, items[index].end_mark.index
        if index >= len(new):
            start = items[index - 1].end_mark.index if flow else text.rfind("\n", 0, start)
            text = _splice(text, start, end, "")
        elif old[index] != new[index]:
            text = _splice(text, start, end, _scalar(new[index]))
    return text
