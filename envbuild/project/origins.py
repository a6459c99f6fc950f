"""Packages that come from git or from the project's own disk, not from an index."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from packaging.markers import InvalidMarker, Marker

from envbuild.redaction import holds_credentials
from envbuild.versions import normal_name

ARCHIVES = (".whl", ".tar.gz", ".zip")

_NAMED = re.compile(r"([A-Za-z0-9][\w.-]*)\s*(\[[\w, .-]*\])?\s*@\s*(\S.*)")
_EDITABLE = re.compile(r"(?:-e\s*|--editable[\s=]+)(\S.*)")
_MARKED = re.compile(r"([^;]*?)\s*;\s*([^;]*[\"'][^;]*)")
_ABSOLUTE = re.compile(r"[/\\~]|[A-Za-z]:[/\\]")


@dataclass(frozen=True)
class Origin:
    """Where a git or local package comes from."""

    # A path from the project's folder that starts with a dot, or a repository's address that starts with git+.
    place: str
    ref: str | None = None
    subdirectory: str | None = None
    name: str | None = None
    # With the brackets.
    extras: str = ""
    # A folder that is installed as a link, so that a change to its files needs no new build.
    editable: bool = False
    # A PEP 508 marker, which limits it to some systems or Pythons.
    marker: str = ""

    def holds_in(self, markers: Mapping[str, str]) -> bool:
        """Tell whether it is wanted where the environment markers have these values."""
        return not self.marker or Marker(self.marker).evaluate(dict(markers))

    @property
    def is_git(self) -> bool:
        """Tell whether it is a git repository rather than a path."""
        return self.place.startswith("git+")

    @property
    def is_absolute(self) -> bool:
        """Tell whether its path starts from a root, a drive or a home folder."""
        return bool(_ABSOLUTE.match(self.place))

    @property
    def address(self) -> str:
        """Return its place with the ref and the subdirectory, as the lock names it."""
        inside = f"#subdirectory={self.subdirectory}" if self.subdirectory else ""
        return f"{self.place}{f'@{self.ref}' if self.ref else ''}{inside}"

    def __str__(self) -> str:
        text = f"{self.name}{self.extras} @ {self.address}" if self.name else self.address + self.extras
        return "-e " * self.editable + text + f" ; {self.marker}" * bool(self.marker)

    def seen_from(self, root: Path, written_in: Path) -> Origin:
        """Return a path that was written in another folder as the project in `root` names it."""
        if self.is_git:
            return self
        try:
            return replace(self, place=_dotted(os.path.relpath(written_in / Path(self.place).expanduser(), root)))
        except ValueError:
            raise ValueError(f"{self.place} is on another drive than the project; copy it there") from None


def _dotted(path: str) -> str:
    path = path.replace("\\", "/").rstrip("/") or "/"
    return path if re.match(r"\.\.?(/|$)", path) or _ABSOLUTE.match(path) else f"./{path}"


def parse_origin(text: str) -> Origin | None:
    """Parse a git address or a path; return None for what an index or an http(s) address serves."""
    if marked := _MARKED.fullmatch(text.strip()):
        origin = parse_origin(marked[1])
        try:
            return origin and replace(origin, marker=str(Marker(marked[2])))
        except InvalidMarker:
            raise ValueError(f"{marked[2]!r} is not a marker such as sys_platform == 'linux'") from None
    if editable := _EDITABLE.fullmatch(text.strip()):
        return _editable(editable[1])
    named = _NAMED.fullmatch(text.strip())
    name, extras, address = (named[1], named[2] or "", named[3]) if named else (None, "", text.strip())
    if not named and (suffix := re.search(r"\[[\w, .-]*\]$", address)):
        extras, address = suffix[0], address[: suffix.start()]
    common = Origin("", name=name and normal_name(name), extras=extras.replace(" ", ""))
    if address.startswith("git+"):
        return _git(address, common)
    if address.startswith("file:"):
        return replace(common, place=_dotted(re.sub(r"^/(?=[A-Za-z]:)", "", unquote(urlsplit(address).path))))
    is_path = address.startswith(".") or _ABSOLUTE.match(address) or address.endswith(ARCHIVES)
    if "://" not in address and (is_path or re.fullmatch(r"[\w.-]+[/\\][\w./\\ -]*", address)):
        return replace(common, place=_dotted(address))
    return None


def _editable(text: str) -> Origin:
    # After -e, a bare word is a folder too.
    origin = parse_origin(text) or (None if "://" in text else parse_origin(f"./{text}"))
    if origin is None or origin.is_git or origin.place.endswith(ARCHIVES):
        raise ValueError("-e takes a folder. Leave it out, or clone or unpack the package and name its folder")
    return replace(origin, editable=True)


def _git(address: str, common: Origin) -> Origin:
    if holds_credentials(address):
        raise ValueError("a git address cannot hold credentials, which would be in the lock; let git keep them")
    parts = urlsplit(address.removeprefix("git+"))
    if parts.scheme not in ("https", "http", "ssh", "git", "file") or re.search(r"\s|;", address):
        raise ValueError(f"{address!r} is not a git address such as git+https://example.org/team/tool@v1.0")
    path, _, ref = parts.path.partition("@")
    options = {key: found[0] for key, found in parse_qs(parts.fragment).items()}
    inside = options.get("subdirectory", "").strip("/")
    if not re.fullmatch(r"(\w[\w./+-]*)?", ref) or not re.fullmatch(r"[\w./-]*", inside) or ".." in inside:
        raise ValueError(f"{address!r} has no plain branch, tag, commit or subdirectory")
    egg = re.match(r"[A-Za-z0-9][\w.-]*", options.get("egg", ""))
    name = common.name or (normal_name(egg[0]) if egg else None)
    return Origin(f"git+{parts.scheme}://{parts.netloc}{path}", ref or None, inside or None, name, common.extras)
