"""envbuild.lock as text: sorted, and the same bytes for the same lock."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import lru_cache, partial
from typing import Any

import yaml
from packaging.version import Version

from envbuild import document
from envbuild.document import Node
from envbuild.errors import InputError, one_of
from envbuild.host.describe import read_host
from envbuild.host.types import text_or_none
from envbuild.matrix import cells
from envbuild.project import values
from envbuild.project.lock import LAYERS, CondaPackage, Environment, Lock, LockedBuild, Wheel
from envbuild.project.origins import parse_origin

FORMAT = 1

_HEADER = "# Written by envbuild from envbuild.yaml. Commit it; change it with `envbuild lock`.\n"

# A lock comes from other people, and its values end up in file names and rendered files.
_word = partial(values.matching, r"\w[\w.+!-]*", "a plain name or version")
_pattern = partial(values.matching, r"\w[\w.+*-]*", "a file name pattern")
_sha256 = partial(values.matching, r"[0-9a-f]{64}", "a sha256")
_commit = partial(values.matching, r"[0-9a-f]{40,64}", "a commit")
_image = partial(values.matching, r"\w[\w./:-]*@sha256:[0-9a-f]{64}", "an image with its digest")
_REQUEST_CHECKS = {"accept": values.bare_name, "apt": values.apt_package, "indexes": values.web_address}


def dump_lock(lock: Lock) -> str:
    data = {
        "version": FORMAT,
        "request": dict(lock.request),
        "base_images": lock.base_images,
        "environments": [
            {
                "name": env.name,
                "platform": env.platform,
                "python": str(env.python),
                "glibc": text_or_none(env.glibc),
                "hosts": {name: host.to_json() | {"notes": None} for name, host in sorted(env.hosts.items())},
                "builds": [build.to_json() for build in env.builds],
                "libraries": env.libraries,
                "requested": env.requested,
                "stands_in_for": dict(env.stands_in_for) or None,
                "variables": dict(env.variables) or None,
                "conda": [asdict(package) for package in env.conda],
                "wheels": [asdict(wheel) for wheel in env.wheels],
            }
            for env in lock.environments
        ],
    }
    return _HEADER + _as_yaml(json.dumps(_plain(data)))


@lru_cache(maxsize=4)
def _as_yaml(data: str) -> str:
    # Not libyaml, which not everybody has, and which breaks lines elsewhere.
    return yaml.safe_dump(json.loads(data), sort_keys=False, default_flow_style=None, width=110)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items() if item is not None and item != ()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


@contextmanager
def _with_remedy() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        merging = "Take either side's file (`git checkout --ours envbuild.lock`), then run `envbuild lock`."
        other = "Restore the file from version control, or delete it and run `envbuild lock`."
        error.fix = merging if "merge conflict" in error.message else error.fix or other
        raise


def read_lock(node: Node) -> Lock:
    with _with_remedy():
        return _lock(node)


@lru_cache(maxsize=4)
def parse_lock(text: str, file: str) -> Lock:
    with _with_remedy():
        return _lock(document.parse(text, file))


def lock_digest(lock: Lock) -> str:
    """The sha256 of its file, as envbuild writes that."""
    return hashlib.sha256(dump_lock(lock).encode()).hexdigest()


def _lock(node: Node) -> Lock:
    top = node.fields()
    version = top["version"].parse(int)
    if version != FORMAT:
        raise top["version"].error(
            f"this lock has format {version}, and this envbuild reads format {FORMAT}", "Upgrade envbuild."
        )
    if not top.items("environments"):
        raise node.error("the lock holds no environment")
    return Lock(
        request={
            key.text(): tuple(item.parse(_REQUEST_CHECKS.get(key.text(), str)) for item in value.items())
            for key, value in top["request"].pairs()
        },
        environments=tuple(map(_environment, top.items("environments"))),
        base_images=top.each("base_images", _image),
    )


def _environment(node: Node) -> Environment:
    row = node.fields(Environment.__dataclass_fields__)
    if not row.pairs("hosts"):
        raise node.error("'hosts' is missing")
    return Environment(
        name=row["name"].parse(values.target_name),
        platform=row["platform"].parse(cells.platform),
        python=row["python"].parse(Version),
        glibc=row.optional("glibc", Version),
        hosts={name.parse(values.target_name): read_host(host) for name, host in row.pairs("hosts")},
        builds=tuple(map(read_build, row["builds"].items())),
        conda=tuple(map(_conda, row["conda"].items())),
        wheels=tuple(map(_wheel, row.items("wheels"))),
        libraries=row.each("libraries", _pattern),
        requested=row.each("requested", _word),
        variables={name.parse(values.variable_name): value.parse(_word) for name, value in row.pairs("variables")},
        stands_in_for={name.parse(_word): version.parse(_word) for name, version in row.pairs("stands_in_for")},
    )


def read_build(node: Node) -> LockedBuild:
    row = node.fields(LockedBuild.__dataclass_fields__)
    return LockedBuild(
        framework=row["framework"].parse(_word),
        version=row["version"].parse(Version),
        cuda=row.optional("cuda", Version),
        cudnn=row.optional("cudnn", Version),
        source=row["source"].parse(cells.source),
    )


def _conda(node: Node) -> CondaPackage:
    row = node.fields(CondaPackage.__dataclass_fields__)
    return CondaPackage(
        name=row["name"].parse(_word),
        version=row["version"].parse(_word),
        build=row["build"].parse(_word),
        build_number=row["build_number"].parse(int),
        subdir=row["subdir"].parse(_word),
        file=row["file"].parse(_word),
        sha256=row["sha256"].parse(_sha256),
        size=row["size"].parse(int),
        noarch=row.optional("noarch", _word),
        depends=row.each("depends", str),
    )


def _wheel(node: Node) -> Wheel:
    row = node.fields(Wheel.__dataclass_fields__)
    return Wheel(
        name=row["name"].parse(_word),
        version=row["version"].parse(_word),
        file=row["file"].parse(_word),
        sha256=row["sha256"].parse(_sha256),
        layer=row["layer"].parse(lambda text: one_of(text, LAYERS, "layer")),
        page=row.optional("page", values.web_address),
        url=row.optional("url", values.web_address),
        origin=row.optional("origin", _origin),
        commit=row.optional("commit", _commit),
    )


def _origin(text: str) -> str:
    if parse_origin(values.one_line(text)) is None:
        raise ValueError(f"{text!r} is neither a git address nor a path")
    return text
