"""`image:` in envbuild.yaml, and the licences of a bill of materials."""

import json
import os
from dataclasses import astuple

import pytest

from envbuild import document
from envbuild.errors import InputError
from envbuild.locking.copies import files_to_copy
from envbuild.plan.command import start_of
from envbuild.project.spec import read_spec
from envbuild.render.sbom import cyclonedx
from envbuild.shipped.install.licences import of_debian_package, of_wheel
from tests.support.locks import ENVIRONMENT
from tests.support.tools import commit


@pytest.fixture
def read(matrix, tmp_path):
    return lambda text: read_spec(document.parse(text, str(tmp_path / "envbuild.yaml")), matrix)


def test_a_command_is_a_list_of_arguments_or_a_line_for_bash(read):
    assert read("image: {cmd: [python, a.py, --lr, 0.10]}").image.cmd == ("python", "a.py", "--lr", "0.10")
    assert read("image: {cmd: python a.py $LR}").image.cmd == ("bash", "-c", "python a.py $LR")
    assert read("image:").image.cmd == read("image: {cmd: []}").image.cmd == ("bash",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("debian:12", "takes the keys base, cmd, copy and labels"),
        ("{command: a}", "unknown key 'command'"),
        ("{base: a b}", "is not an image name"),
        ("{copy: [../a]}", "not a path in this folder"),
        ("{copy: [/etc]}", "not a path in this folder"),
        ("{copy: ['src:/app']}", "keeps that path under /workspace"),
        ("{labels: {envbuild.gpus: all}}", "envbuild sets itself"),
        ("{labels: {a b: c}}", "not a label's name"),
        ('{labels: {a: "b\\nRUN c"}}', "line break"),
    ],
)
def test_a_bad_setting_is_refused_on_its_line(read, text, cause):
    with pytest.raises(InputError, match=f"envbuild.yaml:2: .*{cause}"):
        read(f"python: '3.12'\nimage: {text}")


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("python -u train.py --config a.py", ("/w", "python", "train.py", None)),
        ("cd src && A=1 exec python -m pkg.main b.py > log", ("/w/src", "python", None, "pkg.main")),
        ("torchrun --nproc-per-node $N \\\n 'my train.py'; other.py", ("/w", "torchrun", "my train.py", None)),
        ("python -m torch.distributed.run train.py", ("/w", "python", "train.py", None)),
        ("./train.py", ("/w", "./train.py", "./train.py", None)),
        ("wget example.org/a.py && python a.py", ("/w", "wget", None, None)),
        ("python $TASK.py", ("/w", "python", None, None)),
        ("python -c 'import a' b.py", ("/w", "python", None, None)),
        *(
            (line, None)
            for line in (
                "$RUN a.py",
                "PYTHONPATH=src python -m a",
                "cd $D && python a.py",
                "(python a.py)",
                "echo 'open",
                "",
            )
        ),
    ],
)
def test_what_a_command_starts(line, start):
    found = start_of(["bash", "-c", line], "/w")
    assert (found and astuple(found)) == start


def test_a_folder_gives_its_source_and_a_named_path_all_that_it_is(read, tmp_path):
    kept = [".gitignore", "src/build/a.py", "train.py"]
    left = [".env", "src/.env.local", "src/__pycache__/a.pyc", "v/pyvenv.cfg", "envbuild.lock", "lab.json", "data/w.pt"]
    for name in kept + left:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("data\n")
    commit(tmp_path)

    def copied(entries):
        return list(files_to_copy(tmp_path, read(f"targets: {{lab: lab.json}}\nimage: {{copy: {entries}}}")))

    if os.name != "nt":
        (tmp_path / "src/settings.yaml").symlink_to("../.env")
    assert copied(".") == copied("'*'") == kept
    with pytest.raises(InputError, match="has only what is left out"):
        copied("data/*.pt")
    assert copied("[./src/, data, .env, '*.py']") == [".env", "data/w.pt", *kept[1:]]
    with pytest.raises(InputError, match=r"scr, under image\.copy, does not exist"):
        copied("scr")
    with (tmp_path / "src/big").open("wb") as file:
        file.truncate((2 << 30) + 1)
    with pytest.raises(InputError, match="more than 2 GiB, most of it in src"):
        copied(".")
    (tmp_path / "src/big").unlink()


@pytest.mark.parametrize(
    ("metadata", "licences"),
    [
        ("License-Expression: MIT OR Apache-2.0\nLicense: see file", ["MIT OR Apache-2.0"]),
        ("License: BSD-3-Clause\nClassifier: License :: OSI Approved :: BSD License", ["BSD-3-Clause"]),
        ("License: Copyright\n  Permission is\nClassifier: License :: OSI Approved :: MIT License", ["MIT License"]),
        ("License: UNKNOWN\n\nLicense: in the description", []),
    ],
)
def test_a_wheels_licence(metadata, licences):
    assert of_wheel(metadata) == licences


def test_a_debian_packages_licences():
    assert of_debian_package("Files: *\nLicense: GPL-2+\n text\n\nLicense: GPL-2+\nLicense: MIT \n") == [
        "GPL-2+",
        "MIT",
    ]
    assert of_debian_package("It is in /usr/share/common-licenses/LGPL-2.1.\n") == ["LGPL-2.1"]


def test_only_a_valid_expression_is_given_as_one():
    declared = {"wheels": {"six": ["mit"], "torch": ["Some Terms"]}}
    components = json.loads(cyclonedx(ENVIRONMENT, "a", "b", [], declared))["components"]
    assert [each.get("licenses") for each in components] == [
        *(None, None),
        [{"expression": "MIT"}],
        [{"license": {"name": "Some Terms"}}],
    ]
