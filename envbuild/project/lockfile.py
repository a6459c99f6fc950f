"""envbuild.lock as text: sorted, and the same bytes for the same lock."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import lru_cache, partial
from typing import Any, Final

import yaml
from packaging.version import Version

from envbuild import document
from envbuild.document import Fields, Node, boolean
from envbuild.errors import InputError, MergeConflictError, one_of
from envbuild.host.describe import read_host
from envbuild.host.types import text_or_none
from envbuild.matrix import cells
from envbuild.project import values
from envbuild.project.lock import LAYERS, Compiled, CondaPackage, Environment, Lock, LockedBuild, Toolchain, Wheel
from envbuild.project.origins import parse_origin

# The format of a new lock.
FORMAT: Final = 2

_HEADER = "# Written by envbuild from envbuild.yaml. Commit it; change it with `envbuild lock`.\n"

# A lock comes from other people, and its values end up in file names and rendered files.
_word = partial(values.matching, r"\w[\w.+!-]*", "a plain name or version")
_pattern = partial(values.matching, r"\w[\w.+*-]*", "a file name pattern")
_sha256 = partial(values.matching, r"[0-9a-f]{64}", "a sha256")
_commit = partial(values.matching, r"[0-9a-f]{40,64}", "a commit")
_image = partial(values.matching, r"\w[\w./:-]*@sha256:[0-9a-f]{64}", "an image with its digest")
_REQUEST_CHECKS = {"accept": values.bare_name, "apt": values.apt_package, "indexes": values.web_address}


_ENVIRONMENT_KEYS = (
    *("name", "platform", "python", "glibc", "hosts", "builds", "libraries", "requested", "stands_in_for"),
    *("variables", "conda", "wheels"),
)
_WHEEL_KEYS = ("name", "version", "file", "sha256", "layer", "page", "url", "origin", "commit")
# Some of these are for keys that envbuild.yaml is yet to get.
_REQUEST_KEYS = (
    *("accept", "allow", "apt", "build", "conda", "constraints", "cuda", "exclude_newer", "frameworks", "image"),
    *("indexes", "overrides", "packages", "python", "sources", "toolchain"),
)


def dump_lock(lock: Lock) -> str:
    """Return the text of a lock's file, in the lock's own format unless that cannot hold it."""
    version = 1 if lock == lock.in_format_1() else FORMAT
    data = {
        "version": version,
        "request": dict(lock.request),
        "base_images": lock.base_images,
        "environments": [
            _environment_data(each) | (_format_2_data(each) if version == 2 else {}) for each in lock.environments
        ],
    }
    return _HEADER + _as_yaml(json.dumps(_plain(data)))


def _environment_data(environment: Environment) -> dict[str, Any]:
    return {
        "name": environment.name,
        "platform": environment.platform,
        "python": str(environment.python),
        "glibc": text_or_none(environment.glibc),
        "hosts": {name: host.to_json() | {"notes": None} for name, host in sorted(environment.hosts.items())},
        "builds": [build.to_json() for build in environment.builds],
        "libraries": environment.libraries,
        "requested": environment.requested,
        "stands_in_for": dict(environment.stands_in_for) or None,
        "variables": dict(environment.variables) or None,
        "conda": [asdict(package) for package in environment.conda],
        "wheels": list(map(_wheel_data, environment.wheels)),
    }


def _format_2_data(environment: Environment) -> dict[str, Any]:
    tools = environment.toolchain
    return {
        "compiled": [
            {
                "name": each.name,
                "key": each.key,
                "requires": tuple(map(_wheel_data, each.requires)),
                "variables": dict(each.variables) or None,
            }
            for each in environment.compiled
        ],
        "toolchain": tools and asdict(tools) | {"wheels": tuple(map(_wheel_data, tools.wheels))},
    }


def _wheel_data(wheel: Wheel) -> dict[str, Any]:
    return asdict(wheel) | {"editable": wheel.editable or None}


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
        error.fix = merging if isinstance(error, MergeConflictError) else error.fix or other
        raise


def read_lock(node: Node) -> Lock:
    """Read a lock of any format from its parsed file."""
    with _with_remedy():
        return _lock(node)


@lru_cache(maxsize=4)
def parse_lock(text: str, file: str) -> Lock:
    """Read a lock of any format from its text. `file` names it in errors."""
    with _with_remedy():
        return _lock(document.parse(text, file))


def lock_digest(lock: Lock) -> str:
    """Return the sha256 of a lock's file, as envbuild writes that."""
    return hashlib.sha256(dump_lock(lock).encode()).hexdigest()


def _lock(node: Node) -> Lock:
    version = node.fields()["version"]
    reader = {1: _format_1, 2: _format_2}.get(version.parse(int))
    if reader is None:
        cause = f"this lock has format {version.text()}, and this envbuild reads formats 1 to {FORMAT}"
        raise version.error(cause, "Upgrade envbuild.")
    return reader(node)


def _format_1(node: Node) -> Lock:
    def environment(node: Node) -> Environment:
        return _environment(node.fields(_ENVIRONMENT_KEYS), lambda item: _wheel(item.fields(_WHEEL_KEYS)))

    return _common(node.fields(), environment)


def _format_2(node: Node) -> Lock:
    def wheel(node: Node) -> Wheel:
        row = node.fields((*_WHEEL_KEYS, "index", "editable"))
        return replace(
            _wheel(row), index=row.optional("index", values.one_line), editable=bool(row.optional("editable", boolean))
        )

    def compiled(node: Node) -> Compiled:
        row = node.fields(("name", "key", "requires", "variables"))
        return Compiled(
            name=row["name"].parse(_word),
            key=row.optional("key", _sha256),
            requires=tuple(map(wheel, row.items("requires"))),
            variables={k.parse(values.variable_name): v.parse(values.one_line) for k, v in row.pairs("variables")},
        )

    def toolchain(node: Node) -> Toolchain:
        row = node.fields(("conda", "wheels", "kept"))
        conda, wheels = tuple(map(_conda, row.items("conda"))), tuple(map(wheel, row.items("wheels")))
        return Toolchain(conda, wheels, row.each("kept", _word))

    def environment(node: Node) -> Environment:
        row = node.fields((*_ENVIRONMENT_KEYS, "compiled", "toolchain"))
        # A format 1 lock whose number was changed would claim that every wheel is from the default index.
        if "compiled" not in row:
            raise node.error("'compiled' is missing, which every environment has in format 2")
        return replace(
            _environment(row, wheel),
            compiled=tuple(map(compiled, row.items("compiled"))),
            toolchain=toolchain(row["toolchain"]) if "toolchain" in row else None,
        )

    top = node.fields(("version", "request", "base_images", "environments"))
    top["request"].fields(_REQUEST_KEYS)
    return replace(_common(top, environment), format=2)


def _common(top: Fields, environment: Callable[[Node], Environment]) -> Lock:
    if not top.items("environments"):
        raise top.node.error("the lock holds no environment")
    return Lock(
        request={
            key.text(): tuple(item.parse(_REQUEST_CHECKS.get(key.text(), str)) for item in value.items())
            for key, value in top["request"].pairs()
        },
        environments=tuple(map(environment, top.items("environments"))),
        base_images=top.each("base_images", _image),
    )


def _environment(row: Fields, wheel: Callable[[Node], Wheel]) -> Environment:
    if not row.pairs("hosts"):
        raise row.node.error("'hosts' is missing")
    return Environment(
        name=row["name"].parse(values.target_name),
        platform=row["platform"].parse(cells.platform),
        python=row["python"].parse(Version),
        glibc=row.optional("glibc", Version),
        hosts={name.parse(values.target_name): read_host(host) for name, host in row.pairs("hosts")},
        builds=tuple(map(read_build, row["builds"].items())),
        conda=tuple(map(_conda, row["conda"].items())),
        wheels=tuple(map(wheel, row.items("wheels"))),
        libraries=row.each("libraries", _pattern),
        requested=row.each("requested", _word),
        variables={name.parse(values.variable_name): value.parse(_word) for name, value in row.pairs("variables")},
        stands_in_for={name.parse(_word): version.parse(_word) for name, version in row.pairs("stands_in_for")},
    )


def read_build(node: Node) -> LockedBuild:
    """Read one framework build, as a lock and an image's labels hold it."""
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


def _wheel(row: Fields) -> Wheel:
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
