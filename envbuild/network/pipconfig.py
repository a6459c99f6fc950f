"""pip's settings, from the files and variables that pip itself reads."""

from __future__ import annotations

import configparser
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from envbuild.errors import InputError
from envbuild.files import read_text


def _files(environ: Mapping[str, str]) -> list[Path]:
    """Return the files that pip may read, lowest priority first."""
    named = environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    home = Path.home()
    if sys.platform == "win32":
        name = "pip.ini"
        shared = [Path(environ.get("PROGRAMDATA", r"C:\ProgramData"), "pip")]
        own = [home / "pip", Path(environ.get("APPDATA", home), "pip")]
    else:
        name = "pip.conf"
        shared = [Path(folder, "pip") for folder in environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":")]
        shared.append(Path("/etc"))
        own = [home / ".pip", Path(environ.get("XDG_CONFIG_HOME", home / ".config"), "pip")]
    if named and Path(named).exists():
        own = []
    return [folder / name for folder in (*shared, *own, Path(sys.prefix))] + ([Path(named)] if named else [])


def pip_settings(environ: Mapping[str, str]) -> dict[str, str]:
    """Return pip's settings by its own option names, such as index-url."""
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for path in filter(Path.is_file, _files(environ)):
        parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes="#")
        try:
            parser.read_string("\n".join(read_text(path).splitlines()))
        except configparser.Error as error:
            # The parser's own message quotes the line, which may hold a password.
            raise InputError(
                "bad-file",
                f"{path} is not a valid pip configuration ({type(error).__name__}).",
                "Correct it.",
            ) from error
        for section in filter(parser.has_section, sections):
            sections[section] |= {key.replace("_", "-"): value.strip("\"'") for key, value in parser.items(section)}
    variables = {key[4:].lower().replace("_", "-"): v for key, v in environ.items() if key.startswith("PIP_") and v}
    return sections["global"] | sections["install"] | variables
