"""An inventory as text, for an image's label and for the project's own folder."""

from __future__ import annotations

import base64
import json
import zlib
from dataclasses import fields, is_dataclass, replace
from typing import Any

from packaging.version import Version

from envbuild.binaries.types import Coverage, Group, Library
from envbuild.inventory.types import Component, Inventory, WindowsSearch
from envbuild.versions import CodeTarget

FORMAT = 1
# An earlier envbuild refuses these keys, so they are left out where they are empty, as they are in an image.
_LATER_KEYS = ("delayed", "windows", "is_self_built", "expects_gpu_code", "left_out")


def dump_inventory(inventory: Inventory) -> str:
    """Return one line of text: its JSON, compressed. Of a library's groups, only the one that decides is kept."""
    text = json.dumps({"format": FORMAT, **_plain(inventory)}, separators=(",", ":"), default=_plain)
    return base64.b64encode(zlib.compress(text.encode())).decode()


def _plain(value: Any) -> Any:
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, Library):
        value = replace(value, groups=value.groups[:1])
    if is_dataclass(value) and not isinstance(value, CodeTarget):
        data = {each.name: getattr(value, each.name) for each in fields(value)}
        return {key: held for key, held in data.items() if held or key not in _LATER_KEYS}
    return str(value)


def load_inventory(text: str) -> Inventory | None:
    """Read what `dump_inventory` wrote. Return None if it is damaged, or of a format that this envbuild lacks."""
    try:
        data = json.loads(zlib.decompress(base64.b64decode(text)))
        if data.pop("format") != FORMAT:
            return None
        return Inventory(**_revived(data))
    except (ValueError, TypeError, KeyError, AttributeError, zlib.error):
        return None


def _revived(data: dict[str, Any]) -> dict[str, Any]:
    return {key: value if value is None else _READERS.get(key, _as_is)(value) for key, value in data.items()}


def _as_is(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def _each(kind: Any) -> Any:
    return lambda items: tuple(kind(**_revived(item)) for item in items)


_READERS: dict[str, Any] = {
    "components": _each(Component),
    **dict.fromkeys(("libraries", "machine_cudnn"), _each(Library)),
    "groups": _each(Group),
    "coverage": lambda data: Coverage(**_revived(data)),
    "windows": lambda data: WindowsSearch(**_revived(data)),
    **dict.fromkeys(("undefined", "requires"), lambda data: {key: tuple(names) for key, names in data.items()}),
    **dict.fromkeys(("machine", "ptx"), lambda texts: tuple(map(CodeTarget.parse, texts))),
    **dict.fromkeys(("cuda", "cudnn", "loaded_cudnn", "glibc", "ptx_isa"), Version),
    **dict.fromkeys(("library_names", "system_libraries", "beside_python", "system"), frozenset),
}
