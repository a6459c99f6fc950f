"""The install commands in a README: in Markdown's or reStructuredText's code blocks, and between backticks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from envbuild.importing.commands import Script, installs
from envbuild.importing.requirements import Place
from envbuild.importing.types import Found, Line


@dataclass(frozen=True)
class Block:
    """What one block of commands installs."""

    found: Found
    # The number of headings above it.
    section: int
    installs_repository: bool


def read_blocks(lines: list[Line], place: Place) -> Iterator[Block]:
    """Yield each block that has an install command. `lines` must still have their fences and prompts."""
    for section, block in _blocks(lines):
        if any(installs(line.text) for line in block):
            # A list that another block has named is read again, since that block may be left out.
            script = Script(replace(place, seen=set(place.seen)), Found("README"))
            for line in _continued(block):
                script.read(line)
            yield Block(script.found, section, script.installs_repository)


def read_readme(lines: list[Line], place: Place, found: Found) -> None:
    """Add the commands in a README's first section on installing to `found`, and those of the others as spare."""
    found.format = "README"
    blocks = list(read_blocks(lines, place))
    for block in blocks:
        with found.marking(spare=LATER * (block.section != main_block(blocks).section)):
            found.absorb(block.found)


LATER = "it is not among the main instructions for installing; if you need it, add it under packages"


def main_block(blocks: list[Block]) -> Block:
    """Return the first block that installs the repository, or else the first that names a package."""
    named = (each for each in blocks if any(entry.kind in ("wheel", "conda") for entry in each.found.entries))
    return next((each for each in blocks if each.installs_repository), None) or next(named, blocks[0])


def _blocks(lines: list[Line]) -> Iterator[tuple[int, list[Line]]]:
    section, is_fenced, block = 0, False, list[Line]()
    for line in lines:
        is_fence = bool(re.fullmatch(r"[\s>]*(```+|~~~+)[^`]*|\s*</?pre>\s*", line.text))
        is_indented = line.text.startswith(("  ", "\t")) and "`" not in line.text
        if not is_fence and (is_fenced or is_indented or line.text.startswith("$ ") or (block and not line.text)):
            block.append(replace(line, text=line.text.strip()))
            continue
        if block:
            yield section, block
        block, is_fenced = [], is_fenced != is_fence
        section += bool(re.match(r"#+ |={3,}$|-{3,}$|<h\d|<summary", line.text))
        for span in re.findall(r"`+([^`]+)`+", line.text) or [line.text] * bool(re.match(r"pip3? |conda ", line.text)):
            yield section, [replace(line, text=span.strip())]
    if block:
        yield section, block


def _continued(block: list[Line]) -> Iterator[Line]:
    held = None
    for line in block:
        held = replace(held, text=f"{held.text[:-1]} {line.text}") if held else line
        if not held.text.endswith("\\"):
            yield held
            held = None
    if held:
        yield held
