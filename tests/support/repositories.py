"""One small project as each tool would describe it, and a way to read a folder as `init` does."""

from envbuild import document
from envbuild.matrix.load import load_matrix
from envbuild.project.spec import Spec, read_spec
from envbuild.steps.init import init
from tests.support.sources import write_tree

# Each asks for torch 2.1.2, tqdm 4.66.1 and Python 3.10.
DESCRIPTIONS = {
    "setup.py": """from setuptools import setup
# 依赖
NEEDS = ["torch==2.1.2"]
setup(name="seg", python_requires="==3.10.*", install_requires=NEEDS + ["tqdm==4.66.1"])
""",
    "setup.cfg": """[options]
# 依赖
python_requires = ==3.10.*
install_requires =
    torch==2.1.2
    tqdm==4.66.1
""",
    "Pipfile": """[packages]
# 依赖
torch = "==2.1.2"
tqdm = {version = "==4.66.1"}
[requires]
python_version = "3.10"
""",
    "Pipfile.lock": """{
    "_meta": {"requires": {"python_version": "3.10"}},
    "default": {
        "torch": {"version": "==2.1.2"},
        "tqdm": {"version": "==4.66.1"}
    }
}
""",
    "pixi.toml": """[workspace]
channels = ["conda-forge"]
[dependencies]
# 依赖
python = "3.10.*"
pytorch = "==2.1.2"
[pypi-dependencies]
tqdm = "==4.66.1"
""",
    "pixi.lock": """version: 6
environments:
  default:
    packages:
      linux-64:
      - conda: https://channel.example.org/conda-forge/linux-64/python-3.10.14-h0_0_cpython.conda
      - pypi: https://files.example.org/torch-2.1.2-cp310-cp310-manylinux1_x86_64.whl
      - pypi: https://files.example.org/tqdm-4.66.1-py3-none-any.whl
""",
    "uv.lock": """version = 1
requires-python = "==3.10.*"
[[package]]
name = "torch"
version = "2.1.2"
[[package]]
name = "tqdm"
version = "4.66.1"
""",
    "poetry.lock": """[[package]]
name = "torch"
version = "2.1.2"
[[package]]
name = "tqdm"
version = "4.66.1"
[metadata]
python-versions = "~3.10"
""",
    "Dockerfile": """ARG PYTHON=3.10
FROM python:${PYTHON}-slim
# 依赖
RUN pip install --no-cache-dir torch==2.1.2+cu118 \\
    "tqdm==4.66.1" && rm -rf /root/.cache
""",
    "cog.yaml": """build:
  # 依赖
  python_version: "3.10"
  python_packages:
    - "torch==2.1.2"
    - tqdm==4.66.1
""",
    "README.md": """# 分割
## Install
```bash
conda create -n seg python=3.10 -y
pip install torch==2.1.2 tqdm==4.66.1
```
""",
}


def read(folder, files, *sources, **flags):
    """Write the files, run `init` on the folder, and return the project, whose envbuild.yaml must read back."""
    write_tree(folder, files)
    started = init(folder, [str(folder / each) for each in sources], Spec(), **flags)
    assert read_spec(document.load(started.path), load_matrix()) == started.spec
    return started


def said(started):
    """Return the keys of the new envbuild.yaml that are not empty, as `init --json` has them."""
    keys = ("frameworks", "python", "packages", "conda", "apt", "indexes", "constraints", "overrides", "programs")
    return {key: value for key, value in started.to_json().items() if key in keys and value}


def reasons(started, kind="dropped"):
    """Return the reason for each line that was dropped, changed or taken, by the line's text."""
    return {remark.line.text: remark.reason for remark in started.remarks[kind]}
