"""Changes one top-level key in the text of a YAML file, and leaves the layout, the comments and the line ends."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from envbuild import document
from envbuild.project.spec import mend_ranges

if TYPE_CHECKING:
    import yaml

# To other readers of YAML.
_NOT_TEXT = ("true", "false", "yes", "no", "on", "off", "null")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def scalar(value: object) -> str:
    """Return a single value as YAML that every reader takes for text."""
    text = str(value)
    plain = re.fullmatch(r"[A-Za-z][\w.=<>!~*+-]*", text) and text.lower() not in _NOT_TEXT
    return text if plain else json.dumps(text, ensure_ascii=False)


def inline(value: object) -> str:
    """Return a single value, or a tuple of them, as YAML on one line."""
    return f"[{', '.join(map(scalar, value))}]" if isinstance(value, tuple) else scalar(value)


@dataclass(frozen=True)
class Entry:
    """A top-level key in a text. Each change returns the whole new text."""

    text: str
    key: str
    root: yaml.Node | None
    # The key's node and its value's, if the key is there.
    pair: tuple[yaml.Node, yaml.Node] | None

    @classmethod
    def find(cls, text: str, key: str) -> Entry:
        """Look a key up in a text that is valid YAML."""
        import yaml

        # The pure-Python loader counts positions in characters.
        root = yaml.compose(text, Loader=yaml.SafeLoader)
        pairs = root.value if isinstance(root, yaml.MappingNode) else []
        return cls(text, key, root, next((pair for pair in pairs if pair[0].value == key), None))

    @property
    def items(self) -> list[yaml.Node]:
        """The items of its list. There are none if it is a lone value."""
        node = self.pair and document.Node(self.pair[1], "")
        return [item.raw for item in mend_ranges(node).items()] if node and node.is_list else []

    def set(self, value: object) -> str:
        """Give the key this value, written on one line."""
        if self.pair:
            start, end = _span(self.pair[1])
            return self._splice(start, end, (" " if start == end else "") + inline(value))
        if self.root and _is_flow(self.root):
            start = self.root.start_mark.index + 1
            return self._splice(start, start, f"{json.dumps(self.key)}: {inline(value)}, ")
        has_keys = self.root and isinstance(self.root.value, list)
        indent = " " * self.root.value[0][0].start_mark.column if self.root and has_keys else ""
        ending = "" if self.text.endswith(("\n", "\r")) or not self.text else self._newline
        return f"{self.text}{ending}{indent}{self.key}: {inline(value)}{self._newline}"

    def clear(self) -> str:
        """Take the key out, if it has no list items. One with a comment stays, with no value."""
        if not self.pair or not self.root:
            return self.text
        name, value = self.pair
        start, end = name.start_mark.index, value.end_mark.index
        if _is_flow(self.root):
            spans = [(key.start_mark.index, each.end_mark.index) for key, each in self.root.value]
            return self._without_flow_item(spans, spans.index((start, end)))
        first, last = self._line_start(start), self._next_line(end)
        above = _LINE.findall(self.text[:first])[-1:]
        if "#" in self.text[first:last] or any(map(_is_comment, above)):
            colon = self.text.index(":", name.end_mark.index) + 1
            return self.text if isinstance(value.value, list) else self._splice(colon, max(colon, end), "")
        return self._without_lines(first, last)

    def replace_item(self, index: int, value: object) -> str:
        """Put a value in the place of an item, whose comments stay."""
        return self._splice(*_span(self.items[index]), scalar(value))

    def insert_item(self, index: int, value: object) -> str:
        """Add an item before the one at `index`, or at the end, to a list that has some."""
        items, text = self.items, self.text
        start, end = _span(items[max(index - 1, 0)])
        lead = text[self._line_start(start) : start]
        if not self._is_flow_list:
            line = re.sub(r"-.*", lambda dash: dash[0] if dash[0].strip() == "-" else "- ", lead) + scalar(value)
            return self._with_line(self._block(index - 1)[1] if index else self._block(0)[0], line)
        if not index:
            return self._splice(start, start, f"{scalar(value)}, ")
        rest = text[end : self._next_line(end)].strip()
        if (lead.strip() and not rest.lstrip(", ").startswith("#")) or not re.fullmatch(r",?\s*(#.*)?", rest):
            return self._splice(end, end, f", {scalar(value)}")
        # The item before it ends its line, so this one gets a line too.
        line = " " * len(lead) + scalar(value) + "," * rest.startswith(",")
        longer = self._with_line(self._next_line(end), line)
        return longer if rest.startswith(",") else f"{longer[:end]},{longer[end:]}"

    def remove_item(self, index: int) -> str:
        """Take an item out, with the comments that are about it."""
        spans = [_span(item) for item in self.items]
        if self._is_flow_list and not self._has_own_line(*spans[index]):
            return self._without_flow_item(spans, index)
        return self._without_item_lines(index)

    @property
    def _is_flow_list(self) -> bool:
        return bool(self.pair and _is_flow(self.pair[1]))

    @property
    def _newline(self) -> str:
        return found[0] if (found := re.search(r"\r\n|\r|\n", self.text)) else "\n"

    def _splice(self, start: int, end: int, new: str) -> str:
        return self.text[:start] + new + self.text[end:]

    def _line_start(self, index: int) -> int:
        return max(self.text.rfind("\n", 0, index), self.text.rfind("\r", 0, index)) + 1

    def _next_line(self, index: int) -> int:
        return found.end() if (found := _LINE.match(self.text, index)) else index

    def _with_line(self, at: int, line: str) -> str:
        is_ended = self.text[:at].endswith(("\n", "\r"))
        return self._splice(at, at, line + self._newline if is_ended else self._newline + line)

    def _without_lines(self, start: int, end: int) -> str:
        shorter = self._splice(start, end, "")
        return shorter if self.text[:end].endswith(("\n", "\r")) else re.sub(r"(\r\n|\r|\n)\Z", "", shorter)

    def _block(self, index: int) -> tuple[int, int]:
        """Return the span of an item's lines, with those on which the comment beside it goes on."""
        start, end = _span(self.items[index])
        first, last = self._line_start(start), self._next_line(end)
        column = start - first
        if "#" in self.text[end:last]:
            while _is_comment(line := self.text[last : self._next_line(last)]) and line.index("#") > column:
                last += len(line)
        return first, last

    def _lines_above(self, index: int) -> list[str]:
        """Return the blank lines and comments between an item and the one before it, or the key."""
        key_end = self.pair[0].end_mark.index if self.pair else 0
        after = self._block(index - 1)[1] if index else self._next_line(key_end)
        return _LINE.findall(self.text[after : self._block(index)[0]])

    def _without_item_lines(self, index: int) -> str:
        """Remove an item that has lines of its own, and the comment right above it unless that heads a group."""
        start, end = self._block(index)
        gaps = [self._lines_above(each) for each in range(len(self.items))]
        in_groups = any(not line.strip() for gap in gaps[1:] for line in gap)
        opens_group = in_groups and (not index or any(not line.strip() for line in gaps[index]))
        is_followed = index + 1 < len(gaps) and not gaps[index + 1]
        if opens_group and is_followed:
            return self._without_lines(start, end)
        above = list(gaps[index])
        # An item that is commented out is not about this one.
        while above and _is_comment(above[-1]) and not re.match(r"\s*#\s*- ", above[-1]):
            start -= len(above.pop())
        if index and above and not above[-1].strip() and not is_followed:
            start -= len(above.pop())
        return self._without_lines(start, end)

    def _without_flow_item(self, spans: Sequence[tuple[int, int]], index: int) -> str:
        """Remove one of several things in brackets, with one comma."""
        start, end = spans[index]
        if index and re.fullmatch(r"[ \t]*,[ \t]*", self.text[spans[index - 1][1] : start]):
            return self._splice(spans[index - 1][1], end, "")
        comma = re.match(r"[ \t]*,(?:[ \t]*(?=[^\s#]))?", self.text[end:])
        return self._splice(start, end + (comma.end() if comma else 0), "")

    def _has_own_line(self, start: int, end: int) -> bool:
        before, after = self.text[self._line_start(start) : start], self.text[end : self._next_line(end)]
        return not before.strip() and bool(re.fullmatch(r",?\s*(#.*)?", after.strip()))


def _span(node: yaml.Node) -> tuple[int, int]:
    return node.start_mark.index, node.end_mark.index


def _is_flow(node: yaml.Node) -> bool:
    return bool(getattr(node, "flow_style", False))


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")
