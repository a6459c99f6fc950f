"""What a git or local package requires, by its own metadata."""

from __future__ import annotations

import re
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email import message_from_bytes, message_from_string
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from envbuild.installers.uv import run_uv
from envbuild.locking.declared import declared_in
from envbuild.locking.listed import metadata_in
from envbuild.locking.snapshots import Snapshot
from envbuild.network.settings import Network
from envbuild.plan.survey import members
from envbuild.toml import tomllib
from envbuild.versions import normal_name


@dataclass(frozen=True)
class Metadata:
    """A package's name and requirements, with the extras of it that are asked for."""

    name: str
    requires: tuple[str, ...]
    extras: tuple[str, ...] = ()

    def required_in(self, markers: Mapping[str, str]) -> Iterator[str]:
        """Yield the requirements on an index's packages that hold where markers have these values, less the markers."""
        extras, parsed = {"", *self.extras}, []
        for text in self.requires:
            with suppress(InvalidRequirement):
                parsed.append(Requirement(text))

        def holding() -> list[Requirement]:
            return [
                r for r in parsed if not r.marker or any(r.marker.evaluate({**markers, "extra": e}) for e in extras)
            ]

        # An extra may name others of the same package.
        while more := {e for each in holding() if normal_name(each.name) == self.name for e in each.extras} - extras:
            extras |= more
        for each in holding():
            each.marker = None
            if not each.url and normal_name(each.name) != self.name:
                yield str(each)


def metadata_of(snapshot: Snapshot, network: Network) -> Metadata | None:
    """Return a package's metadata, or None if its setup.py does not run by itself."""
    extras = tuple(re.findall(r"[\w.-]+", snapshot.origin.extras))
    if snapshot.archive.suffix == ".whl":
        with zipfile.ZipFile(snapshot.archive) as archive:
            fields = message_from_string(metadata_in(archive))
        found = fields["Name"], fields.get_all("Requires-Dist", [])
    elif not (found := _stated(snapshot.archive) or _built(snapshot.archive, network)):  # type: ignore[assignment]
        return None
    return Metadata(normal_name(found[0]), tuple(found[1]), extras)


def _file(archive: Path, name: str) -> bytes:
    return next((content for path, content in members(archive, re.compile(re.escape(name) + "$")) if path == name), b"")


def _stated(archive: Path) -> tuple[str, list[str]] | None:
    """Return the name and the requirements in a pyproject.toml that leaves none of them to the build."""
    with suppress(tomllib.TOMLDecodeError, UnicodeDecodeError):
        project = tomllib.loads(_file(archive, "pyproject.toml").decode("utf-8-sig")).get("project", {})
        if "name" in project and not {"dependencies", "optional-dependencies"} & set(project.get("dynamic", ())):
            optional = (
                _only_with(extra, text)
                for extra, texts in project.get("optional-dependencies", {}).items()
                for text in texts
            )
            return project["name"], [*project.get("dependencies", ()), *optional]
    return None


def _only_with(extra: str, text: str) -> str:
    requirement, _, marker = text.partition(";")
    return f'{requirement} ; {f"({marker}) and " * bool(marker)}extra == "{extra}"'


def _built(archive: Path, network: Network) -> tuple[str, list[str]] | None:
    """Have the package's own build make a source archive, which compiles nothing and lists its requirements."""
    with tempfile.TemporaryDirectory(prefix="envbuild-") as name:
        tree, made = Path(name, "tree"), Path(name, "made")
        for path, content in members(archive, re.compile("")):
            if content is not None and (file := tree / path).resolve().is_relative_to(tree.resolve()):
                _write(file, content)
        arguments = ["build", "--sdist", "--quiet", "--python", sys.executable, "--out-dir", str(made), str(tree)]
        if run_uv(arguments, network, Path(name)).code or not (sdist := next(made.glob("*.tar.gz"), None)):
            return None
        declared = declared_in(sdist)
        return (message_from_bytes(_file(sdist, "PKG-INFO"))["Name"], list(declared.requires)) if declared else None


def _write(file: Path, content: bytes) -> None:
    """`members` gives a folder as an empty file, which then makes way for what is in it."""
    for parent in file.parents:
        if parent.is_file():
            parent.unlink()
    if not file.is_dir():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
