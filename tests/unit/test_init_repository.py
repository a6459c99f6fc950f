"""Reading a whole folder: what ranks above what, the packages inside it, its date, and its programs."""

import os
import subprocess
from datetime import date

import pytest
from packaging.version import Version

from envbuild.errors import InputError
from envbuild.shipped.smoke.types import Limits, Report
from envbuild.smoke.programs import with_programs
from envbuild.steps.programs import needs_of
from tests.support.repositories import DESCRIPTIONS, read, reasons, said
from tests.support.sources import write_tree

PACKAGE = """[build-system]
requires = ["setuptools"]
[project]
name = "seg"
dependencies = ["torch>=2.0", "torchvision", "six"]
optional-dependencies = {train = ["wandb"], ops = ["mmengine<1"]}
[dependency-groups]
dev = ["pytest"]
"""
CUDA_SETUP = "from setuptools import setup\nsetup(name='{}')\n"


def test_a_package_is_installed_editable_and_brings_its_own_requirements(tmp_path):
    started = read(tmp_path, {"pyproject.toml": PACKAGE})
    assert said(started) == {"frameworks": ["torch>=2.0"], "packages": ["torchvision", "-e ."]}
    assert reasons(started, "taken")["six"] == "with the project"
    assert "`--extra train` takes it" in reasons(started)["wandb"]


def test_extras_and_groups_come_on_request(tmp_path):
    started = read(tmp_path, {"pyproject.toml": PACKAGE}, extras=["Train"], groups=["dev"])
    assert said(started)["packages"] == ["torchvision", "pytest", "-e .[train]"]
    with pytest.raises(InputError, match="--extra gpu is not in what was read"):
        read(tmp_path / "other", {"pyproject.toml": PACKAGE}, extras=["gpu"])


def test_none_of_its_code_runs(tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    read(tmp_path, {"setup.py": trap + DESCRIPTIONS["setup.py"], "train.py": trap, "seg/__init__.py": trap})
    assert not (tmp_path / "ran").exists()


def test_a_list_ranks_above_a_lock_and_both_above_the_recipes(tmp_path):
    files = {
        "requirements.txt": "torch\nsix\n",
        "uv.lock": DESCRIPTIONS["uv.lock"],
        "Dockerfile": "FROM pytorch/pytorch:1.9.0-cuda11.1-cudnn8-devel\nRUN apt-get install -y ffmpeg git hmmer\n"
        "RUN pip install -r requirements.txt six==1.0 lmdb\n",
        "README.md": "# Install\n    pip install einops\n# Extras\n`pip install gradio`\n",
        "requirements-dev.txt": "pytest\n",
    }
    started = read(tmp_path, files)
    assert said(started) == {
        "frameworks": ["torch==2.1.2"],
        "python": "3.10",
        "packages": ["six", "lmdb"],
        "conda": ["ffmpeg"],
        "apt": ["hmmer"],
        "constraints": ["tqdm==4.66.1"],
    }
    assert reasons(started).keys() >= {"six==1.0", "einops", "gradio", "pytest", "git"}
    assert "Other lists, which a further --from would take: requirements-dev.txt" in "\n".join(started.report())


def test_of_several_sources_the_first_ranks_highest(tmp_path):
    files = {"a.txt": "torch==2.1.2\nsix==1.15.0\n", "more/requirements.txt": "torch>=2\nsix==1.16.0\nlmdb\n"}
    started = read(tmp_path, files, "a.txt", "more")
    assert said(started) == {"frameworks": ["torch==2.1.2"], "packages": ["six==1.15.0", "lmdb"]}
    assert reasons(started) == {"six==1.16.0": "six==1.15.0 was named before"}


def test_a_readme_that_installs_the_repository_from_elsewhere_is_not_followed(tmp_path):
    readme = "```\npip install torch\npip install git+https://example.org/team/seg.git\n```\n"
    started = read(tmp_path / "seg", {"README.md": readme})
    assert said(started) == {"frameworks": ["torch"]}
    assert list(reasons(started).values()) == ["it is the repository itself"]


def test_with_no_list_the_imports_give_the_framework_and_only_well_known_packages(tmp_path):
    files = {
        "tools/train.py": "import os, cv2, obscure\nfrom net import model\ntry:\n    import wandb\nexcept: pass\n",
        "net/model.py": "import paddle.nn\nfrom . import layers\n",
        "net/layers.py": "import yaml\n",
        "tests/test_parity.py": "import torch\n",
    }
    assert said(read(tmp_path, files)) == {
        "frameworks": ["paddle"],
        "packages": ["opencv-python", "pyyaml"],
        "programs": ["tools/train.py"],
    }


def test_what_the_code_cannot_start_without_is_taken_from_an_extra(tmp_path):
    readme = "# Install\n`pip install -e .`\n# Download\n`pip install 'hub<1'`\n"
    files = {"pyproject.toml": PACKAGE, "seg/__init__.py": "import mmengine, hub\n", "README.md": readme}
    started = read(tmp_path, files)
    assert said(started)["packages"] == ["torchvision", "mmengine<1", "hub", "-e ."]
    assert reasons(started, "changed")["mmengine<1"] == "taken because __init__.py:1 imports it"


def test_submodules_and_folders_with_cuda_sources(tmp_path):
    files = {
        "requirements.txt": "torch\n",
        ".gitmodules": "".join(f'[submodule "{n}"]\n\tpath = third/{n}\n' for n in ("knn", "viewer")),
        "third/knn/setup.py": CUDA_SETUP.format("simple_knn"),
        "models/ops/setup.py": CUDA_SETUP.format("Deformable"),
        "models/ops/src/attention.cu": "",
        "models/net.py": "from .ops.modules import Attention\n",
        "projects/Mask/setup.py": CUDA_SETUP.format("mask"),
        "projects/Mask/swap.cu": "",
        "projects/Mask/mask/__init__.py": "",
        "projects/Mask/train_net.py": "",
        "projects/Other/apply.py": "import train_net\n",
        "main.py": "import simple_knn._C\n",
    }
    started = read(tmp_path, files)
    assert said(started)["packages"] == ["./third/knn", "./models/ops"]
    assert "git submodule update" in reasons(started)["third/viewer"]
    assert "`envbuild add ./projects/Mask`" in reasons(started)["Mask has CUDA sources"]
    assert started.spec.toolchain is None


def test_code_that_compiles_as_it_runs_gets_the_toolchain(tmp_path):
    files = {"op/fused.py": "from torch.utils.cpp_extension import load\n", "op/fused.cu": ""}
    assert read(tmp_path, files).spec.toolchain is True


@pytest.mark.parametrize(
    ("heads", "toolchain"), [("if True:\n    import op.fused\n", True), ("def rare():\n    import op.fused\n", None)]
)
def test_an_operator_that_only_some_function_imports_does_not(tmp_path, heads, toolchain):
    line = "from torch.utils.cpp_extension import load"
    files = {"op/fused.py": line, "op/fused.cu": "", "heads.py": heads, "train.py": "def main():\n    import heads\n"}
    started = read(tmp_path, files)
    assert started.spec.toolchain is toolchain
    assert ("`toolchain: true`" in reasons(started).get(line, "")) is not bool(toolchain)


def test_a_folder_that_says_nothing_is_an_error(tmp_path):
    with pytest.raises(InputError, match="names no package"):
        read(tmp_path, {"notes.txt": "torch\n", "tool.py": "import os\n"})


def commit(folder, day, files):
    write_tree(folder, files)
    env = os.environ | {"GIT_COMMITTER_DATE": f"{day}T12:00:00Z"}
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "change"]):
        subprocess.run(["git", *words], cwd=folder, env=env, check=True)


def test_the_date_is_that_of_the_last_commit_to_a_dependency_file(tmp_path):
    commit(tmp_path, "2021-03-04", {"requirements.txt": "torch\n"})
    commit(tmp_path, "2022-05-06", {"requirements.txt": "torch\nsix\n"})
    commit(tmp_path, "2025-01-01", {"README.md": "pip install -r requirements.txt lmdb", "train.py": "import torch"})
    started = read(tmp_path, {})
    assert started.spec.exclude_newer == date(2022, 5, 6)
    assert "the last to change requirements.txt. Remove this for the newest.\nexclude_newer" in started.path.read_text()

    started.path.unlink()
    assert read(tmp_path, {"requirements.txt": "torch\nsix\nlmdb\nedited\n"}).spec.exclude_newer is None


def test_a_programs_needs_are_followed_through_the_projects_files(tmp_path):
    files = {
        "train.py": "from __future__ import annotations\nimport imp\nfrom data import sets\nimport helper\n",
        "data/__init__.py": "",
        "data/sets.py": "from torchvision.transforms import Resize\ndef plot():\n    import matplotlib\n",
        "lib/helper.py": "",
        "wandb/run-1/log.txt": "",
        "infer.py": "import wandb\n",
    }
    write_tree(tmp_path, files)
    needs = needs_of(tmp_path, ["train.py", "infer.py", "gone.py"])
    assert {
        name: found and [(s.module, s.names, s.place) for s in found if not s.is_own] for name, found in needs.items()
    } == {
        "train.py": [("imp", (), "train.py:2"), ("torchvision.transforms", ("Resize",), "data/sets.py:1")],
        "infer.py": [("wandb", (), "infer.py:1")],
        "gone.py": None,
    }


def test_a_limit_that_two_files_set_is_written_once(tmp_path):
    files = {"a.txt": "torch>=1.8\nsix>=1\n", "b.txt": "torch>=1.8\nsix>=1\n"}
    assert said(read(tmp_path, files, "a.txt", "b.txt")) == {"frameworks": ["torch>=1.8"], "packages": ["six>=1"]}


@pytest.mark.parametrize(
    ("names", "programs"),
    [
        (["seg/train/train.py", "predict.py", "tests/train.py", "run_all.py"], ["seg/train/train.py", "predict.py"]),
        (["run_fold.py", "run_fold_test.py", "setup_data.py"], ["run_fold.py"]),
        (["pytorch/libs/training/trainer.py", "pytorch/libs/net.py"], ["pytorch/libs/training/trainer.py"]),
    ],
)
def test_programs_are_known_by_their_names(tmp_path, names, programs):
    assert said(read(tmp_path, dict.fromkeys(names, "import torch\n")))["programs"] == programs


@pytest.mark.parametrize(
    ("program", "is_needed"),
    [
        ("if __name__ == '__main__':\n    import yaml\n", True),
        ("def main():\n    import yaml\n    main()\nif __name__ == '__main__':\n    exit(main())\n", True),
        ("try:\n    import yaml\nexcept ImportError:\n    raise SystemExit('install it')\n", True),
        ("import sys\nsys.path.insert(0, 'lib')\nimport helper\n", True),
        ("def main():\n    if quick:\n        return\n    import yaml\nmain()\n", False),
        ("def plot():\n    import yaml\n", False),
        ("try:\n    import yaml\nexcept ImportError:\n    yaml = None\n", False),
        ("import tool\n", False),
    ],
)
def test_which_imports_a_program_cannot_start_without(tmp_path, matrix, program, is_needed):
    files = {"lib/helper.py": "import yaml\n", "tool.py": "if __name__ == '__main__':\n    import yaml\n"}
    write_tree(tmp_path, files | {"train.py": program, "utils/__init__.py": "", "utils/yaml.py": ""})
    assert ("yaml" in {each.module for each in needs_of(tmp_path, ["train.py"], matrix)["train.py"]}) is is_needed


def test_a_program_that_cannot_be_read_is_not_called_ok(tmp_path):
    write_tree(tmp_path, {"train.py": "print 'hello'\n"})
    report = with_programs(Report("passed", "cpu", ()), None, needs_of(tmp_path, ["train.py"]), Limits())
    ((name, detail),) = ((check.name, check.detail) for check in report.checks)
    assert (name, "its imports were not tried" in detail) == ("programs.train.py-warning", True)


def test_a_recipes_installer_is_left_and_its_programs_and_python_are_taken(tmp_path):
    files = {
        "requirements.txt": "torch\n",
        "README.md": "# Start\n`conda install -c conda-forge ffmpeg`\n# Develop\n```\npython3.11 -m venv v\n"
        "pip install poetry\npip install -r requirements.txt\n```\n",
    }
    assert said(read(tmp_path, files)) == {"frameworks": ["torch"], "python": "3.11", "conda": ["ffmpeg"]}


def test_a_wheel_for_one_python_sets_the_python(tmp_path):
    files = {"requirements.txt": "torch\nhttps://example.org/sim-1.0-cp311-cp311-linux_x86_64.whl\n"}
    assert said(read(tmp_path, files))["python"] == "3.11"


@pytest.mark.parametrize(("python", "status"), [("3.9.20", "failed"), ("3.10.1", "passed")])
def test_syntax_that_the_environments_python_lacks_fails(tmp_path, python, status):
    write_tree(tmp_path, {"train.py": "import net\n", "net.py": "match 1:\n    case 1:\n        pass\n"})
    needs = needs_of(tmp_path, ["train.py"], python=Version(python))
    report = with_programs(Report("passed", "cpu", ()), None, needs, Limits())
    assert report.status == status
    assert ("net.py: it is not valid Python 3.9" in report.checks[0].detail) is (status == "failed")


@pytest.mark.parametrize(
    ("code", "python"),
    [
        ("class Net:\n    def init(self, std: float | None = None): ...\n", "3.10"),
        ("def sizes() -> list[int]: ...\n", "3.9"),
        ("from __future__ import annotations\ndef init(std: float | None): ...\n", "3.8"),
        ("def init():\n    std: float | None = None\n", "3.8"),
    ],
)
def test_a_pin_on_python_that_the_code_has_outgrown_is_raised(tmp_path, code, python):
    files = {"environment.yml": "dependencies:\n- python=3.8\n- pytorch\n", "train.py": "import net\n", "net.py": code}
    assert said(read(tmp_path, files))["python"] == python


def test_a_package_that_would_overwrite_its_successor_is_left(tmp_path):
    started = read(tmp_path, {"requirements.txt": "torch\nprogressbar\nprogressbar2\n"})
    assert said(started)["packages"] == ["progressbar2"]
    assert reasons(started) == {"progressbar": "progressbar2 installs the same files"}


@pytest.mark.parametrize(("order", "status"), [(["old.py", "new.py"], "failed"), (["new.py", "old.py"], "passed")])
def test_the_first_program_decides_and_the_others_warn(tmp_path, order, status):
    write_tree(tmp_path, {"old.py": "print 'hello'\n", "new.py": ""})
    needs = needs_of(tmp_path, order, python=Version("3.9"))
    assert with_programs(Report("passed", "cpu", ()), None, needs, Limits()).status == status
