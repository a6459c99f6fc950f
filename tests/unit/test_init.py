import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envbuild import document
from envbuild.errors import InputError
from envbuild.files import decoded
from envbuild.importing.convert import convert
from envbuild.importing.read import read_packages
from envbuild.matrix.load import load_matrix
from envbuild.project.edit import new_text
from envbuild.project.spec import read_spec

MATRIX = load_matrix()

SAMPLES = {
    "requirements": """# 分割
--extra-index-url https://download.pytorch.org/whl/cu118
torch==2.1.2+cu118 \\
    --hash=sha256:00
torchvision==0.16.2+cu118
nvidia-cudnn-cu11==8.7.0.84
triton==2.1.0
opencv_python>=4.5, <5  # 图像
""",
    "pip list": """Package           Version
----------------- ------------
nvidia-cublas-cu11 11.11.3.6
opencv-python     4.8.1.78
pip               23.0
torch             2.1.2+cu118
torchvision       0.16.2+cu118
""",
    "conda list": """# packages in environment at /opt/conda/envs/seg:
#
# Name                    Version                   Build  Channel
_libgcc_mutex             0.1                        main
ffmpeg                    4.3                  hf484d3e_0    pytorch
jpeg                      9e                   h5eee18b_1
opencv-python             4.8.1.78                 pypi_0    pypi
python                    3.10.13              h955ad1f_0
pytorch                   2.1.2           py3.10_cuda11.8_cudnn8.7.0_0    pytorch
pytorch-cuda              11.8                 h7e8668a_5    pytorch
scipy                     1.11.4          py310h5f9d8c6_0
torchvision               0.16.2              py310_cu118    pytorch
""",
    "environment.yml": """name: seg
channels: [pytorch, conda-forge]
dependencies:
  - python=3.10.13=h955ad1f_0
  - pytorch::pytorch=2.1.2=py3.10_cuda11.8_cudnn8.7.0_0
  - torchvision=0.16
  - cudatoolkit=11.8
  - libgcc-ng=11.2.0
  - scipy >= 1.10
  - pip
  - pip:
      - opencv-python==4.8.1.78
""",
    "pyproject.toml": """[project]
name = "seg"
requires-python = ">=3.9,<3.11"
dependencies = ["torch==2.1.2+cu118", "torchvision==0.16.2", "opencv-python"]
[project.optional-dependencies]
dev = ["pytest"]
""",
}
WANTED = {
    "requirements": ({"packages": ["torchvision==0.16.2", "opencv-python<5,>=4.5"]}, [2, 6, 7]),
    "pip list": ({"packages": ["opencv-python==4.8.1.78", "torchvision==0.16.2"]}, [3, 5]),
    "conda list": (
        {
            "python": "3.10",
            "packages": ["opencv-python==4.8.1.78", "torchvision==0.16.2"],
            "conda": ["ffmpeg", "scipy==1.11.4"],
        },
        [4, 6, 10],
    ),
    "environment.yml": (
        {"python": "3.10", "packages": ["torchvision==0.16.*", "opencv-python==4.8.1.78"], "conda": ["scipy>=1.10"]},
        [2, 7, 8, 10],
    ),
    "pyproject.toml": ({"python": "3.10", "packages": ["torchvision==0.16.2", "opencv-python"]}, [6]),
}


def imported(text, root=Path("/nowhere")):
    """What envbuild.yaml would say, and the remarks."""
    found = read_packages(text, None, root)
    spec = convert(found, MATRIX)
    assert read_spec(document.parse(new_text(spec), "new"), MATRIX) == spec
    said = {key: [*map(str, value)] if isinstance(value, tuple) else value for key, value in vars(spec).items()}
    return {key: str(value) if key == "python" else value for key, value in said.items() if value}, found


@pytest.mark.parametrize("kind", SAMPLES)
def test_each_format(kind):
    said, found = imported(SAMPLES[kind])
    assert found.format == kind
    assert said == {"frameworks": ["torch==2.1.2"], **WANTED[kind][0]}
    assert sorted(remark.line.number for remark in found.dropped) == WANTED[kind][1]


def upper(text):
    return re.sub(r"--[\w-]+\S*|https\S+|(\w+)", lambda match: match[0].upper() if match[1] else match[0], text)


@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-16-le"),
        lambda text: text.encode("gbk"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: upper(text).encode(),
        lambda text: f"(base) PS C:\\项目> pip list\n{text}(base) PS C:\\项目> ".encode("gbk"),
        lambda text: f"(seg) me@gpu-1:~/seg$ cat file\n{text}[notice] A new release of pip is available\n".encode(),
        lambda text: f"```\n$ cat file\n{text}```\n".encode(),
    ],
)
def test_the_way_it_was_saved_makes_no_difference(kind, saved):
    said, found = imported(decoded(saved(SAMPLES[kind]), "file")[0])
    assert said == imported(SAMPLES[kind])[0]
    assert len(found.dropped) == len(WANTED[kind][1])


@pytest.mark.parametrize(
    ("text", "frameworks"),
    [
        ("paddlepaddle-gpu==2.5.1.post112", ["paddle==2.5.1"]),
        ("paddlepaddle_gpu==0.0.0.post118", ["paddle"]),
        ("paddleseg", ["paddle"]),
        ("dependencies: [pytorch=1.9]", ["torch==1.9.*"]),
        ("dependencies:\n- pytorch 1.9.1 cuda*", ["torch==1.9.1"]),
        ("tensorflow[and-cuda]==2.15", ["tensorflow==2.15.0"]),
        ("jax==0.4.30\njaxlib==0.4.30\njax-cuda12-plugin==0.4.30", ["jax==0.4.30"]),
        ("torch>=1.9,<2\nonnxruntime-gpu~=1.16.0", ["onnxruntime~=1.16.0", "torch>=1.9,<2"]),
        ("torch @ https://example.org/torch-1.13.1%2Bcu117-cp39-cp39-linux_x86_64.whl", ["torch==1.13.1"]),
        ("torch @ file:///tmp/gone/torch-1.13.1%2Bcu117-cp39-cp39-linux_x86_64.whl", ["torch==1.13.1"]),
        ('torch==2.0.1; sys_platform == "none"\ntorch==2.1.0; os_name != "none"', ["torch==2.1.0"]),
        ("# platform: linux-64\npytorch=1.9.0=py3.8_cuda10.2_0\ncudnn=7.6.5=cuda10.2_0", ["torch==1.9.0"]),
        ("@EXPLICIT\nhttps://example.org/linux-64/pytorch-1.9.0-py3.8_0.tar.bz2#00", ["torch==1.9.0"]),
        ('[{"name": "torch", "version": "2.6.0+cu124"}]', ["torch==2.6.0"]),
        ("it fails: Package Version ------- ------- paddlepaddle-gpu 2.1.1 six 1.0 why?", ["paddle==2.1.1"]),
        ("loss: 9.0\nSegmentation fault\n\nPackage Version\n--- ---\ntorch 1.9.0+cu102\n\nThanks", ["torch==1.9.0"]),
        ("paddlepaddle-gpu   2.4.2.post117\npaddleseg  2.7.0", ["paddle==2.4.2"]),
        ('[tool.poetry.dependencies]\ntorch = {version = "^2.1.0+cu118", source = "x"}', ["torch>=2.1.0,<3"]),
        ('[project.optional-dependencies]\ngpu = ["paddlepaddle-gpu==2.6.2"]', ["paddle==2.6.2"]),
    ],
)
def test_the_frameworks_release_is_kept_and_its_variant_dropped(text, frameworks):
    assert imported(text)[0]["frameworks"] == frameworks


def test_includes_constraints_markers_options_and_paths(tmp_path):
    (tmp_path / "more/tool").mkdir(parents=True)
    (tmp_path / "more/a.txt").write_text("-r a.txt\n-e ./tool\npaddlepaddle-gpu\nsix\n", "utf-16")
    (tmp_path / "pins.txt").write_text("paddlepaddle-gpu==2.6.2\nsix<2\nunused==1\n")
    text = """-r more/a.txt
-c pins.txt
-i https://me:s3cret@pkgs.example.org/simple --trusted-host pkgs.example.org
-f https://www.paddlepaddle.org.cn/whl/linux/mkl/avx/stable.html
-e git+https://example.org/Team/Seg.git@release/2.9#egg=PaddleSeg
pywin32==306
tomli; python_version < "3.11"
certifi @ file:///croot/certifi_1671487769961/work/certifi
-e /home/someone/else
what is this
"""
    said, found = imported(text, tmp_path)
    assert said == {
        "frameworks": ["paddle==2.6.2"],
        "indexes": ["https://pkgs.example.org/simple"],
        "packages": [
            "six<2",
            'pywin32==306; sys_platform == "win32"',
            'tomli; python_version < "3.11"',
            "certifi",
            "-e ./more/tool",
            "paddleseg @ git+https://example.org/Team/Seg.git@release/2.9",
        ],
        "constraints": ["unused==1"],
    }
    dropped = sorted((Path(each.line.file).name, each.line.number) for each in found.dropped)
    assert dropped == [("stdin", 3), ("stdin", 4), ("stdin", 9), ("stdin", 10)]


WORDS = ["torch", "==", "2.1", "+cu118", " ", "\n", "-e ", "-i ", "@ ", "git+https://", "[", "]", ";", "=", "- ", "./"]
WORDS += ["dependencies:", "[project]", "dependencies", "python", '"', "Package Version", "six", "pip:", "\0", "*"]


@given(st.lists(st.sampled_from(WORDS), max_size=12).map("".join), st.sampled_from(["", *SAMPLES.values()]))
def test_any_text_gives_a_valid_file_or_a_clear_error(tail, start):
    try:
        assert imported(start + tail)[1].format
    except InputError as error:
        assert error.message.startswith("stdin")


def test_the_command(project):
    project.write("-i https://me:s3cret@pkgs.example.org/simple\ntimm\nnvidia-nccl-cu12==2.1\n", "r.txt")
    assert "init paddle --from" in project.error("init --from r.txt", code=2)["fix"]
    assert "r.txt:1" in project.error("init --from -", stdin="-r r.txt/x\n", code=2)["message"].replace(
        "stdin", "r.txt"
    )
    done = project.run("init torch==2.6 --from r.txt --python 3.11 --json")
    assert "s3cret" not in done.stdout + project.read("envbuild.yaml")
    assert [(each["line"], each["text"]) for each in json.loads(done.stdout)["dropped"]] == [
        (3, "nvidia-nccl-cu12==2.1")
    ]
    assert project.json("resolve --cpu")["python"] == "3.11"
    written = project.read("envbuild.yaml")
    assert project.error("init paddle", code=2)["code"] == "would-overwrite"
    assert project.read("envbuild.yaml") == written
