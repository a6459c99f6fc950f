"""YAML and JSON read with every scalar kept as text (3.10 stays 3.10) and every error placed on a line."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml

from envbuild.errors import InputError, MergeConflictError, did_you_mean
from envbuild.files import read_text

T = TypeVar("T")

MAX_DEPTH = 32
# Counting an alias as all that it stands for. A lock of thirty large environments has about 100,000.
MAX_VALUES = 500_000

_SURROGATES = re.compile(r"(?<!\\)(?:\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})+")

# YAML would take these for something else, and complain about another line or not at all.
_PASTING_MISTAKES = {
    "^```": "a Markdown code fence was pasted with the text",
    "^ *(?:- +)?[a-z_]+\uff1a": "a full-width colon follows the key; YAML needs ': '",
    "^ *(?:[\\w-]+:|-)?[\xa0\u3000]": "a no-break or full-width space stands where YAML needs a plain one",
}


@dataclass(frozen=True)
class Node:
    """One value in a file. `name` is the key that it stands under."""

    raw: yaml.Node
    file: str
    name: str = "the file"

    def error(self, cause: str, fix: str | None = None) -> InputError:
        """Return an error that names this value's file and line."""
        return InputError("bad-file", f"{self.file}:{self.raw.start_mark.line + 1}: {cause}", fix)

    @property
    def is_null(self) -> bool:
        """Tell whether the value is empty or `null`."""
        return self.raw.tag.endswith(":null")

    @property
    def is_mapping(self) -> bool:
        """Tell whether the value holds `key: value` entries."""
        return isinstance(self.raw, yaml.MappingNode)

    def text(self) -> str:
        """Return a single value as it is written; a list or a mapping is an error."""
        if not isinstance(self.raw, yaml.ScalarNode):
            kind = "a mapping" if self.is_mapping else "a list"
            raise self.error(f"expected a single value in {self.name}, found {kind}")
        return str(self.raw.value)

    def parse(self, parser: Callable[[str], T]) -> T:
        """Apply a parser to the text, and place its ValueError on this value's line."""
        try:
            return parser(self.text())
        except ValueError as error:
            raise self.error(f"{self.name}: {error}") from error

    def items(self) -> list[Node]:
        """Return a list's items. A lone value counts as a list of one."""
        if isinstance(self.raw, yaml.SequenceNode):
            return [Node(item, self.file, self.name) for item in self.raw.value]
        if self.is_mapping:
            raise self.error(f"expected a list in {self.name}, found a mapping")
        return [] if self.is_null else [self]

    def pairs(self) -> Iterator[tuple[Node, Node]]:
        """Yield a mapping's keys with their values; a key that stands twice is an error."""
        if self.is_null:
            return
        if not self.is_mapping:
            raise self.error(f"expected 'key: value' entries in {self.name}")
        seen = set()
        for raw_key, raw_value in self.raw.value:
            key = Node(raw_key, self.file, self.name)
            if key.text() in seen:
                raise key.error(f"'{key.text()}' appears twice")
            seen.add(key.text())
            yield key, Node(raw_value, self.file, f"'{key.text()}'")

    def fields(self, known: Collection[str] | None = None) -> Fields:
        """Return a mapping's entries, less the empty ones. Keys outside `known` are errors."""
        found = {}
        for key, value in self.pairs():
            if known is not None and key.text() not in known:
                raise key.error(f"unknown key '{key.text()}'. {did_you_mean(key.text(), known)}")
            if not value.is_null:
                found[key.text()] = value
        return Fields(self, found)


@dataclass(frozen=True)
class Fields:
    """The entries of one mapping, by key. Indexing with a key that is missing raises a placed error."""

    node: Node
    found: dict[str, Node]

    def __contains__(self, key: str) -> bool:
        return key in self.found

    def __getitem__(self, key: str) -> Node:
        if key not in self.found:
            raise self.node.error(f"'{key}' is missing")
        return self.found[key]

    def optional(self, key: str, parser: Callable[[str], T]) -> T | None:
        """Return a key's parsed value, or None if the key is absent."""
        return self.found[key].parse(parser) if key in self.found else None

    def items(self, key: str) -> list[Node]:
        """Return the items of the list under a key, or none if the key is absent."""
        return self.found[key].items() if key in self.found else []

    def each(self, key: str, parser: Callable[[str], T]) -> tuple[T, ...]:
        """Return the parsed items of the list under a key."""
        return tuple(item.parse(parser) for item in self.items(key))

    def pairs(self, key: str) -> list[tuple[Node, Node]]:
        """Return the entries of the mapping under a key, or none if the key is absent."""
        return list(self.found[key].pairs()) if key in self.found else []


def boolean(text: str) -> bool:
    """Parse `true` or `false`, in any letter case."""
    if text.lower() not in ("true", "false"):
        raise ValueError(f"'{text}' is neither true nor false")
    return text.lower() == "true"


def load(path: Path) -> Node:
    """Read and parse a YAML or JSON file."""
    return parse(read_text(path), str(path))


def _loader() -> Any:
    return getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def parse(text: str, file: str, trusted: bool = False) -> Node:
    """Parse YAML or JSON text. `file` names it in errors; `trusted` text is not checked for size or pasting."""
    if text.lstrip().startswith("{"):
        # JSON escapes a character past U+FFFF as two halves, which YAML refuses.
        text = _SURROGATES.sub(lambda match: json.loads(f'"{match[0]}"'), text)
    try:
        if not trusted:
            _check_pasting(text, file)
            _check_limits(text, file)
        raw = yaml.compose(text, Loader=_loader())
    except yaml.YAMLError as error:
        raise _syntax_error(error, text, file) from error
    if raw is None:
        start = yaml.Mark(file, 0, 0, 0, None, 0)
        raw = yaml.ScalarNode("tag:yaml.org,2002:null", "", start, start)
    return Node(raw, file)


def _check_pasting(text: str, file: str) -> None:
    def place(match: re.Match[str]) -> str:
        line = text.count("\n", 0, match.start()) + 1
        return f"{file}:{line}"

    if match := re.search("^(?:<{7}|>{7}) ", text, re.MULTILINE):
        raise MergeConflictError("bad-file", f"{place(match)}: unresolved merge conflict", "Finish the merge.")
    for pattern, cause in _PASTING_MISTAKES.items():
        if match := re.search(pattern, text, re.MULTILINE):
            raise InputError("bad-file", f"{place(match)}: {cause}")


def _check_limits(text: str, file: str) -> None:
    """Refuse too deep or too large a file before libyaml builds its tree, which could overflow the C stack."""
    # For each open collection: its anchor, the count of values before it, and the deepest level reached in it.
    opened: list[list[Any]] = [[None, 0, 0]]
    # For each anchor: the values and the levels that it stands for. None while it is still open.
    anchors: dict[str | None, tuple[int, int] | None] = {}
    count = 0
    for event in yaml.parse(text, Loader=_loader()):
        depth = 0
        if isinstance(event, yaml.ScalarEvent):
            # A long text that is repeated costs as much as many short ones.
            weight = 1 + len(event.value) // 100
            count += weight
            anchors[event.anchor] = weight, 0
        elif isinstance(event, yaml.AliasEvent):
            if (meant := anchors.get(event.anchor, (0, 0))) is None:
                raise _too_much(file, event, f"the alias *{event.anchor} stands inside what it names")
            count, depth = count + meant[0], len(opened) - 1 + meant[1]
        elif isinstance(event, yaml.CollectionStartEvent):
            anchors[event.anchor] = None
            opened.append([event.anchor, count, 0])
            count, depth = count + 1, len(opened) - 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, depth = opened.pop()
            anchors[anchor] = count - before, depth - len(opened) + 1
        opened[-1][2] = max(opened[-1][2], depth)
        if depth > MAX_DEPTH:
            raise _too_much(file, event, f"nested more than {MAX_DEPTH} levels deep")
        if count > MAX_VALUES:
            raise _too_much(file, event, f"more than {MAX_VALUES:,} values, counting what the aliases stand for")


def _too_much(file: str, event: Any, cause: str) -> InputError:
    return InputError("bad-file", f"{file}:{event.start_mark.line + 1}: {cause}")


def _syntax_error(error: yaml.YAMLError, text: str, file: str) -> InputError:
    lines = text.splitlines()
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return InputError("bad-file", f"{file}: not valid YAML: {str(error).splitlines()[0]}")
    index = error.problem_mark.line
    cause = f"not valid YAML: {error.problem}"
    if index < len(lines) and lines[index].lstrip(" ").startswith("\t"):
        cause = "a tab is used for indentation; YAML needs spaces"
    elif error.context and error.context_mark and error.context_mark.line != index:
        cause += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    return InputError("bad-file", f"{file}:{min(index + 1, len(lines))}: {cause}")
