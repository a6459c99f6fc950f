"""Sets a member of a nested mapping in the text of a YAML file, and leaves the layout, comments and line ends."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import cast

import yaml

from envbuild.project.yaml_text import scalar


def with_member(text: str, path: Sequence[str], value: str, comment: str = "") -> str:
    """Return the text with the key at `path` set to `value`, which is YAML on one line.

    A new key goes last, with the `comment` where it gets a line of its own. Raise TypeError where the path leads
    through something that is no mapping.
    """
    # The pure-Python loader counts positions in characters.
    node = cast(yaml.Node, yaml.compose(text, Loader=yaml.SafeLoader))
    parent_key: yaml.Node | None = None
    for depth, name in enumerate(path):
        if not isinstance(node, yaml.MappingNode):
            if not (parent_key and node.tag.endswith(":null")):
                raise TypeError(f"{'.'.join(path[:depth])} is no mapping")
            text = text[: node.start_mark.index] + text[node.end_mark.index :]
            return _with_lines(
                text, parent_key.end_mark.index, parent_key.start_mark.column + 2, path[depth:], value + comment
            )
        pair = next((pair for pair in node.value if pair[0].value == name), None)
        if pair is None:
            return _with_new_key(text, node, path[depth:], value, comment)
        parent_key, node = pair
    start, end = node.start_mark.index, _end(node)
    is_below = parent_key and node.start_mark.line > parent_key.start_mark.line
    # A list in dashes may stand no deeper than its key, which a value in brackets must.
    return text[:start] + ("  " if is_below else " " if start == end else "") + value + text[end:]


def _end(node: yaml.Node) -> int:
    """A block's own end lies after the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        return _end(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
    return int(node.end_mark.index)


def _with_new_key(text: str, mapping: yaml.MappingNode, path: Sequence[str], value: str, comment: str) -> str:
    if not mapping.flow_style:
        return _with_lines(text, _end(mapping), mapping.value[0][0].start_mark.column, path, value + comment)
    for name in path[:0:-1]:
        value = f"{{{scalar(name)}: {value}}}"
    at = _end(mapping.value[-1][1]) if mapping.value else mapping.start_mark.index + 1
    return f"{text[:at]}{', ' * bool(mapping.value)}{scalar(path[0])}: {value}{text[at:]}"


def _with_lines(text: str, after: int, indent: int, path: Sequence[str], value: str) -> str:
    """Add a line for each key of the path, below the line that the position `after` is in."""
    newline = found[0] if (found := re.search(r"\r\n|\r|\n", text)) else "\n"
    lines = "".join(f"{newline}{' ' * (indent + 2 * depth)}{scalar(name)}:" for depth, name in enumerate(path))
    # A text in a block ends with its line end.
    after = len(text[:after].rstrip("\r\n"))
    end = after + len(re.split(r"[\r\n]", text[after:], maxsplit=1)[0])
    return f"{text[:end]}{lines} {value}{text[end:]}"
