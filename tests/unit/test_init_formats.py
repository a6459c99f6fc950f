"""Each kind of file that `init --from` reads beyond plain lists, and the lines that are easy to lose."""

import pytest

from envbuild.errors import InputError
from tests.support.repositories import DESCRIPTIONS, read, reasons, said

SAVED = {
    "clean": lambda text: text.encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "gbk": lambda text: text.encode("gbk"),
    "padded": lambda text: ("\n" + text.replace("\n", "  \n").replace("\\  ", "\\").rstrip()).encode(),
}
TORCH = {"frameworks": ["torch==2.1.2"]}
PRIVATE = "https://pkgs.example.org/simple"


@pytest.mark.parametrize("name", DESCRIPTIONS)
@pytest.mark.parametrize("saved", SAVED)
def test_each_kind_of_file_in_each_form(tmp_path, name, saved):
    (tmp_path / name).write_bytes(SAVED[saved](DESCRIPTIONS[name]))
    found = said(read(tmp_path, {}, name))
    assert found == TORCH | {"python": "3.10", "packages": ["tqdm==4.66.1", *["-e ."] * (name == "setup.py")]}


@pytest.mark.parametrize(
    ("text", "wanted", "dropped"),
    [
        ("torch==2.1.2\ntqdm==4.\\\n66.1\n", {"packages": ["tqdm==4.66.1"]}, []),
        (
            "Package Version Location\n------- ------- ---\ntorch 2.1.2\n"
            "mine 0.1 /home/me/seg\nment/mine\nsix 1.16.0\n",
            {"packages": ["six==1.16.0"]},
            ["mine 0.1 /home/me/segment/mine"],
        ),
        (
            "torch==2.1.2\nflash-attn==2.5.8+cu122torch2.1\nours==1.0+corp.3\nsetuptools<60\n",
            {"packages": ["flash-attn==2.5.8", "ours==1.0+corp.3", "setuptools<60"]},
            [],
        ),
        ("torch==2.1.2\ntensorflow-cpu==2.16.1\n", {"packages": ["tensorflow-cpu==2.16.1"]}, []),
        (
            '[tool.poetry.dependencies]\ntorch = "2.1.2"\nnumpy = "^1.24 || ~2.1"\n',
            {"packages": ["numpy<2.2,>=1.24"]},
            [],
        ),
        (
            "dependencies:\n- pytorch=2.1.2\n- pywin32  # [osx]\n"
            "- sel(osx): clang\n- bioconda::samtools\n- scipy 1.11\n",
            {"conda": ["scipy=1.11"]},
            ["pywin32", "clang", "bioconda::samtools"],
        ),
        (
            f'[project]\nname = "x"\ndependencies = ["torch==2.1.2", "ours"]\n[[tool.pdm.source]]\nurl = "{PRIVATE}"\n',
            {"packages": ["ours"], "indexes": [PRIVATE]},
            [],
        ),
        (
            '[project]\nname = "x"\ndependencies = ["torch==2.1.2"]\n[tool.pixi.dependencies]\nffmpeg = "6.*"\n',
            {"conda": ["ffmpeg=6.*"]},
            [],
        ),
    ],
)
def test_nothing_is_lost_in_silence(tmp_path, text, wanted, dropped):
    started = read(tmp_path, {"list": text}, "list")
    assert (said(started), list(reasons(started))) == (TORCH | wanted, dropped)


def test_uvs_settings_are_kept_and_a_private_name_is_never_asked_of_a_public_index(tmp_path):
    text = f"""[project]
name = "x"
dependencies = ["torch==2.1.2", "viewer; sys_platform == 'win32'", "ours", "sibling"]
[tool.uv]
override-dependencies = ["numpy==1.26.4"]
constraint-dependencies = ["pillow<10"]
index = [{{name = "corp", url = "{PRIVATE}", explicit = true}}]
[tool.uv.sources]
viewer = {{git = "https://git.example.org/viewer", tag = "v1"}}
ours = {{index = "corp"}}
sibling = {{workspace = true}}
"""
    started = read(tmp_path, {"pyproject.toml": text})
    assert said(started) == TORCH | {
        "packages": ['viewer @ git+https://git.example.org/viewer@v1 ; sys_platform == "win32"'],
        "constraints": ["pillow<10"],
        "overrides": ["numpy==1.26.4"],
    }
    warnings = "\n".join(started.warnings)
    assert all(each in warnings for each in ("ours is left out", "sibling is left out", "git.example.org/viewer"))


def test_no_secret_is_written_or_shown(tmp_path):
    lines = [f"--extra-index-url {PRIVATE}?token=S3cret", "-f https://me:S3cret@example.org/links", "torch==2.1.2"]
    lines += ["git+https://me:S3cret@example.org/x.git#egg=x", "y @ https://me:S3cret@example.org/y-1.0.tar.gz"]
    dockerfile = "FROM python:3.10\nENV TOKEN=S3cret\nRUN pip install -i https://me:S3cret@example.org/simple six\n"
    started = read(tmp_path, {"requirements.txt": "\n".join(lines), "Dockerfile": dockerfile})
    assert "S3cret" not in started.path.read_text() + "".join(started.report()) + str(started.to_json())


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("setup.py", "from setuptools import setup\nprint 'old'\n", "setup.py:2: not valid Python 3"),
        ("Pipfile", "[packages]\ntorch = \n", "not valid TOML"),
        ("uv.lock", "[[package]]\nversion = 1\n", "not laid out as they should be"),
        ("Dockerfile", "FROM ubuntu:22.04\nRUN make\n", "names no package"),
        ("setup.cfg", "[flake8]\n[options]\nzip_safe = no\n", "names no package"),
    ],
)
def test_a_file_that_yields_nothing_is_an_error(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, {name: text}, name)
    assert not (tmp_path / "envbuild.yaml").exists()
