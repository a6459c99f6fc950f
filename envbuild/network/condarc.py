"""What conda's and mamba's settings say about reaching conda-forge."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from envbuild import document
from envbuild.document import Fields

CHANNEL = "conda-forge"


@dataclass
class CondaSettings:
    """The mirror of conda-forge, the CA bundle and the proxies that conda is set up with."""

    channel: str | None = None
    ca_bundle: str | None = None
    proxies: dict[str, str] = field(default_factory=dict)


def _files(environ: Mapping[str, str]) -> list[Path]:
    """Return the files that conda may read, lowest priority first."""
    home = Path.home()
    folders = [
        Path("/etc/conda"),
        Path(environ.get("PROGRAMDATA", "/var/lib"), "conda"),
        *([Path(environ["CONDA_EXE"]).parent.parent] if environ.get("CONDA_EXE") else []),
        Path(environ.get("XDG_CONFIG_HOME", home / ".config"), "conda"),
        home / ".conda",
        home,
        *([Path(environ["CONDA_PREFIX"])] if environ.get("CONDA_PREFIX") else []),
    ]
    named = [Path(environ[name]) for name in ("CONDARC", "MAMBARC") if environ.get(name)]
    return [folder / name for folder in folders for name in ("condarc", ".condarc", ".mambarc")] + named


def _lenient(node: document.Node) -> Fields:
    """conda lets a key stand twice, and guides to mirrors lead people to do that."""
    pairs = node.raw.value if node.is_mapping else []
    return Fields(node, {str(k.value): document.Node(v, node.file, f"'{k.value}'") for k, v in pairs})


def conda_settings(environ: Mapping[str, str]) -> CondaSettings:
    """Read conda's and mamba's settings from the files and variables that they read themselves."""
    settings = CondaSettings()
    # By how specific each is; a later file replaces an earlier one's value.
    found = dict.fromkeys(("listed", "mirrored", "custom", "alias"), "")
    for path in filter(Path.is_file, _files(environ)):
        row = _lenient(document.load(path))
        channels = row.each("channels", lambda url: url.rstrip("/"))
        listed = [url for url in channels if "://" in url and url.endswith(f"/{CHANNEL}")]
        if listed:
            found["listed"] = listed[0]
        for key, value in row.pairs("mirrored_channels"):
            if key.text() == CHANNEL and value.items():
                found["mirrored"] = value.items()[0].text()
        for key, value in row.pairs("custom_channels"):
            if key.text() == CHANNEL:
                found["custom"] = f"{value.text().rstrip('/')}/{CHANNEL}"
        if alias := row.optional("channel_alias", str):
            found["alias"] = f"{alias.rstrip('/')}/{CHANNEL}"
        verify = os.path.expandvars(row.optional("ssl_verify", str) or "")
        if verify and Path(verify).expanduser().is_file():
            settings.ca_bundle = verify
        settings.proxies |= {key.text(): value.text() for key, value in row.pairs("proxy_servers")}
    if alias := environ.get("CONDA_CHANNEL_ALIAS"):
        found["alias"] = f"{alias.rstrip('/')}/{CHANNEL}"
    settings.channel = next((os.path.expandvars(url) for url in found.values() if url), None)
    return settings
