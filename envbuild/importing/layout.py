"""Which files of a repository say what it needs, in their order of precedence."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

_YAML = r"\.ya?ml"
_METADATA = (r"pyproject\.toml", r"setup\.cfg", r"setup\.py")
_LOCKS = (r"uv\.lock", r"poetry\.lock", r"pdm\.lock", r"pylock\.toml", r"pipfile\.lock", r"pixi\.lock")
_ENVIRONMENTS = (f"environment{_YAML}", f"(env|conda|conda[_-]env|environment[_-](gpu|cuda)){_YAML}")
# Of each tuple, only the first file that is there counts. The others are alternatives to it.
_LISTS = (
    (r"pixi\.toml",),
    _ENVIRONMENTS,
    (r"pipfile",),
    (
        r"requirements\.txt",
        r"requirements[/_.-](gpu|cuda)\.txt",
        r"requirements[/_.-](requirements|base|common|core|main|runtime|prod)\.txt",
        r"(requirements\.in|requirement\.txt|reqs\.txt)",
    ),
)
_DOCKERFILES = (r"dockerfile", r"(docker/)?dockerfile[._-](gpu|cuda)", r"docker/dockerfile")
_READMES = (r"install\.(md|rst)", r"readme(\.md|\.rst|\.txt)?", r"docs?/install(ation)?\.md", r"readme[._-]en\.md")
_OTHERS = rf"(requirements/.*|[^/]*requirements?[^/]*)\.txt|(env|conda)[^/]*{_YAML}|(docker/)?dockerfile.*|cog{_YAML}"


@dataclass(frozen=True)
class Layout:
    """A repository's files, by what they are."""

    # The package's own description, then a lock, then the lists of packages.
    metadata: list[Path]
    lock: list[Path]
    lists: list[Path]
    dockerfile: list[Path]
    cog: list[Path]
    readmes: list[Path]
    # Further lists, as for development or other hardware.
    others: list[Path]


def layout_of(folder: Path) -> Layout:
    """Find the files in a folder, whatever their letter case."""
    inner = [each for each in folder.iterdir() if re.fullmatch(r"requirements|docker|docs?", each.name, re.IGNORECASE)]
    files = sorted(path for each in (folder, *inner) if each.is_dir() for path in each.iterdir() if path.is_file())

    def named(*patterns: str) -> list[Path]:
        pairs = ((pattern, path) for pattern in patterns for path in files)
        return [path for pattern, path in pairs if re.fullmatch(pattern, path.relative_to(folder).as_posix().lower())]

    lock, dockerfile, cog = named(*_LOCKS)[:1], named(*_DOCKERFILES)[:1], named(f"cog{_YAML}")[:1]
    lists = [path for patterns in _LISTS for path in named(*patterns)[:1]]
    others = [path for path in named(*_LOCKS, _OTHERS) if path not in (*lock, *lists, *dockerfile, *cog)]
    return Layout(named(*_METADATA), lock, lists, dockerfile, cog, named(*_READMES), others)
