"""Both formats of the lock, and the schemas of the lock and of envbuild.yaml."""

import hashlib
import json
import re
from copy import deepcopy
from dataclasses import fields, replace
from functools import partial
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from envbuild import document, resources
from envbuild.digests import digest
from envbuild.errors import InputError
from envbuild.progress import Progress
from envbuild.project.folder import Project
from envbuild.project.lock import Compiled, Toolchain
from envbuild.project.lockfile import dump_lock, parse_lock
from envbuild.project.spec import Spec, read_spec
from tests.support.locks import ENVIRONMENT, LOCK

# As the first release wrote it.
FORMAT_1 = (Path(__file__).parents[1] / "support/format1.lock").read_text("utf-8")

SIX, TORCH = ENVIRONMENT.wheels
TOOL = replace(SIX, name="tool", url="https://example.org/tool.zip", origin="./tool", commit="0" * 40, editable=True)
FULL = replace(
    LOCK,
    format=2,
    request={"frameworks": ("torch",), "exclude_newer": ("2025-01-01",), "toolchain": ("true",)},
    base_images=("debian:12-slim@sha256:" + "0" * 64,),
    environments=(
        replace(
            ENVIRONMENT,
            wheels=(replace(SIX, index="https://example.org/simple"), TOOL, TORCH),
            requested=("six",),
            stands_in_for={"torch-cpu": "2.9.1"},
            variables={"A": "b"},
            compiled=(Compiled("tool", "e" * 64, (SIX,), {"TORCH_CUDA_ARCH_LIST": "8.6;9.0+PTX"}),),
            toolchain=Toolchain(ENVIRONMENT.conda, (SIX,), ("pip",)),
        ),
    ),
)

SPEC = """image: {base: debian, cmd: [python, a.py], copy: [src], labels: {team: vision}}
\
frameworks: [paddle==2.6.2]
python: 3.10
cuda: 11.8
sources: pypi
allow: [jit]
accept: [flash-attn]
toolchain: false
build: {mmcv: {env: {MMCV_WITH_OPS: 1}}}
packages: [paddleseg==2.8.0, numpy>=1.24,<2]
exclude_newer: "2024-06-30"
constraints: [pillow<10]
overrides: [protobuf==3.20.3]
programs: [train.py]
conda:
apt: git
indexes: [https://example.org/simple]
env: {OMP_NUM_THREADS: 4, FLAG: no}
registry: example.org/team/train
targets:
  lab: {gpu: RTX 3090, driver: 535.100}
  cloud: [T4, A100]
  plain: {cpu: true}
"""


def schema(name):
    found = json.loads((resources.PACKAGE / "schemas" / f"{name}.schema.json").read_bytes())
    Draft202012Validator.check_schema(found)
    return found


def keys_known(read):
    """The keys that a reader lists when it meets one that is like none of them."""
    with pytest.raises(InputError, match="unknown key") as caught:
        read()
    return set(re.search(r"Expected one of: (.*)\.", caught.value.message)[1].split(", "))


def test_a_format_1_lock_keeps_its_bytes_and_the_names_of_its_environments(tmp_path, matrix):
    lock = parse_lock(FORMAT_1, "envbuild.lock")
    assert (lock, dump_lock(lock)) == (LOCK, FORMAT_1)
    assert digest(lock.environments) == digest(tuple(replace(e, compiled=(Compiled("x"),)) for e in lock.environments))
    assert hashlib.sha256(repr(lock.environments[0].wheels).encode()).hexdigest().startswith("c161a6d8148b")
    (tmp_path / "envbuild.yaml").write_text("frameworks: [torch]")
    (tmp_path / "envbuild.lock").write_text(FORMAT_1 + "# untouched\n")
    Project.open(tmp_path, Spec(), matrix).save(lock, Progress())
    assert (tmp_path / "envbuild.lock").read_text().endswith("# untouched\n")


@pytest.mark.parametrize("lock", [FULL, replace(LOCK, format=2)])
def test_format_2_survives_writing_and_reading(lock):
    assert parse_lock(dump_lock(lock), "envbuild.lock") == lock
    Draft202012Validator(schema("lock-2")).validate(yaml.safe_load(dump_lock(lock)))


def test_nothing_is_lost_to_format_1():
    assert dump_lock(replace(FULL, format=1)) == dump_lock(FULL)
    with pytest.raises(InputError, match="unknown key 'compiled'"):
        parse_lock(dump_lock(FULL).replace("version: 2\n", "version: 1\n"), "envbuild.lock")


@pytest.mark.parametrize("version", [1, 2])
def test_the_schema_and_the_reader_of_a_lock_agree(version):
    whole, data = schema(f"lock-{version}"), yaml.safe_load(FORMAT_1 if version == 1 else dump_lock(FULL))
    Draft202012Validator(whole).validate(data)
    parts, first = whole["$defs"], ("environments", 0)
    places = {first: parts["environment"]}
    places |= {(*first, key, 0): parts[key.removesuffix("s")] for key in ("builds", "conda", "wheels")}
    if version == 2:
        places |= {(): whole, ("request",): whole["properties"]["request"]}
        places |= {(*first, "compiled", 0): parts["compiled"], (*first, "toolchain"): parts["toolchain"]}
    for path, part in places.items():
        node = changed = deepcopy(data)
        for step in path:
            node = node[step]
        node["zzzz"] = 1
        assert keys_known(partial(parse_lock, json.dumps(changed), "f")) == set(part["properties"])
        del node["zzzz"]
        for key in part.get("required", ()):
            value = node.pop(key)
            with pytest.raises(InputError):
                parse_lock(json.dumps(changed), "f")
            node[key] = value


def test_the_schema_and_the_reader_of_envbuild_yaml_agree(matrix):
    def read(text):
        return read_spec(document.parse(text, "envbuild.yaml"), matrix)

    whole = schema("envbuild")
    assert read(SPEC).accept == ("flash-attn",)
    Draft202012Validator(whole).validate(yaml.safe_load(SPEC))
    assert set(yaml.safe_load(SPEC)) == set(whole["properties"]) == {each.name for each in fields(Spec)}
    assert keys_known(lambda: read("targets: {a: {zzzz: 1}}")) == set(whole["$defs"]["target"]["properties"])
    for text in ("no_such_key: 1", "packages: {a: b}"):
        assert not Draft202012Validator(whole).is_valid(yaml.safe_load(text))
        with pytest.raises(InputError):
            read(text)
    with pytest.raises(InputError, match="with no version"):
        read("accept: [six==1.0]")
