"""A prefix that is filled on this machine for an image, and what each stage has added to it."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import re
import stat
from collections.abc import Collection
from pathlib import Path

from envbuild.backends.docker import layers
from envbuild.files import walk, write_atomically
from envbuild.installers.activation import python_of
from envbuild.installers.failures import tool_failure
from envbuild.plan.scripts import installer_source
from envbuild.render.image import PREFIX, USER
from envbuild.shipped import process
from envbuild.shipped.install.package_layers import BYTECODE_VARIABLES, DATE, folders_above, modules_among

# How uv starts a script whose Python has a long path, or a space in it.
_THROUGH_SH = re.compile(rb"\A#!/bin/sh\n'''exec' .*\n' '''\n")


def _record_line(content: bytes) -> str:
    return f"sha256={base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip('=')},{len(content)}"


class Staging:
    """Tracks what each layer adds to a prefix, and readies those files for the image."""

    def __init__(self, prefix: Path) -> None:
        self.prefix = prefix
        self._seen: dict[str, os.stat_result] = {}

    def added(self) -> list[str]:
        """Return the paths of what is new or has been replaced since the last call."""
        before, self._seen = self._seen, dict(walk(self.prefix))
        return [
            name
            for name, now in self._seen.items()
            if (old := before.get(name)) is None
            or (not stat.S_ISDIR(now.st_mode) and (now.st_ino, now.st_mtime_ns) != (old.st_ino, old.st_mtime_ns))
        ]

    def members(self, names: Collection[str]) -> list[layers.Member]:
        """Return the tar entries for these paths and the folders above them."""
        paths = {name: f"{self.prefix}/{name}" for name in sorted(folders_above(names).union(names))}
        inside = [layers.from_disk(f"{PREFIX}/{name}", path, os.lstat(path), USER) for name, path in paths.items()]
        return [layers.folder("/opt"), layers.folder(PREFIX, USER), *inside]

    def relocate(self, names: Collection[str]) -> None:
        """Replace this prefix's path with the image's, in what uv, link scripts and post_install.py have written."""
        linked = {
            file for path in self.prefix.glob("conda-meta/*.json") for file in json.loads(path.read_bytes())["files"]
        }
        staged = str(self.prefix)
        changed = {}
        for name in names:
            path, seen = self.prefix / name, self._seen[name]
            if stat.S_ISLNK(seen.st_mode) and path.readlink().is_relative_to(staged):
                target = PREFIX + str(path.readlink()).removeprefix(staged)
                path.unlink()
                path.symlink_to(target)
            from_wheel = "/site-packages/" in name and not name.endswith("/_envbuild_start.py")
            if name in linked or from_wheel or not stat.S_ISREG(seen.st_mode) or seen.st_size > 1 << 20:
                continue
            old = new = path.read_bytes()
            if name.startswith("bin/") and b"/bin/python" in old:
                new = _THROUGH_SH.sub(f"#!{PREFIX}/bin/python\n".encode(), new)
            for spelling in (os.fsencode(staged), ascii(staged)[1:-1].encode()):
                new = new.replace(spelling, PREFIX.encode())
            if new != old and b"\0" not in old:
                write_atomically(path, new)
                changed[_record_line(old)] = _record_line(new)
        for name in (name for name in names if changed and name.endswith(".dist-info/RECORD")):
            text = (self.prefix / name).read_bytes().decode()
            write_atomically(self.prefix / name, re.sub(r"sha256=[\w-]+,\d+", lambda m: changed.get(m[0], m[0]), text))

    def compile(self, names: Collection[str]) -> None:
        """Compile these paths' bytecode. Imports would else take three times as long, in every new container."""
        folder = self.prefix.parent
        (folder / "bytecode.py").write_text(installer_source("bytecode"), "utf-8")
        (folder / "files.json").write_text(json.dumps(modules_among(names)), "utf-8")
        command = [str(python_of(self.prefix)), "-B", "-S", "bytecode.py", PREFIX, str(DATE), "files.json"]
        outcome = process.run(command, BYTECODE_VARIABLES, folder)
        if outcome.code:
            raise tool_failure("Compiling bytecode", outcome.output)
