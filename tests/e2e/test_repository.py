"""A bare `up` in somebody's repository, with the real solvers and a toy torch."""

import sys

import pytest

from tests.support.cli import details
from tests.support.index import source_package, toy_torch, wheel
from tests.support.sources import write_tree

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="the stand-in index has Linux builds"),
    pytest.mark.usefixtures("no_real_gpu"),
]

UP = "up --cpu --backend conda --source vendor"


def test_a_repository_is_read_and_is_not_ok_until_its_program_could_start(project, vendor, public):
    for name in ("listed", "tqdm"):
        public.add(f"/simple/{name}", wheel(name, "1.0"))
        public.moved.pop(f"/simple/{name}/", None)
    files = {
        "requirements.txt": "torch==2.9.1+cu118\nlisted\n",
        "predict.py": "import torch, listed\nimport data\nopen('ran', 'w')\n",
        "data.py": "import tqdm\n",
    }
    write_tree(project.root, files)
    failed = project.run(UP, code=1)
    assert "requirements.txt:2  packages: listed" in failed.stderr
    assert "data.py:1: tqdm is not installed" in failed.stdout

    result = project.json(failed.stdout.partition("Add what is missing: envbuild ")[2].splitlines()[0])
    assert (result["status"], result["backend"]) == ("passed", "conda")
    assert details(result)["programs.predict.py"] == "the imports that it starts with all work"
    assert not (project.root / "ran").exists()
    assert "envbuild run -- python predict.py" in project.run(UP).stdout

    project.write("from listed import gone\n", "data.py")
    assert "cannot import name 'gone'" in details(project.json("smoke", code=1))["programs.predict.py"]


@pytest.mark.long
@pytest.mark.parametrize("backend", ["conda", "docker"])
def test_a_packages_modules_are_imported_and_a_script_is_not(project, vendor, backend, request):
    flags = f" --base-image {request.getfixturevalue('base_image')}" if backend == "docker" else ""
    files = {
        "setup.py": "from setuptools import setup\nsetup(name='seg', version='1', packages=['seg'])\n",
        "requirements.txt": "torch==2.9.1\n",
        "seg/__init__.py": "",
        "seg/layers.py": "import torch\nBase = torch.gone\n",
        "script.py": "raise RuntimeError('it was run')\n",
        "train.py": "import script\nimport seg.layers\n",
    }
    write_tree(project.root, files)
    up = UP.replace("conda", backend) + flags
    detail = details(project.json(up, code=1))["programs.train.py"]
    assert "seg/layers.py: seg.layers: AttributeError" in detail
    project.write("import torch\n", "seg/layers.py")
    assert project.json(up)["status"] == "passed"


@pytest.mark.long
def test_a_local_package_for_another_system_is_not_locked(project, vendor):
    source_package(project.root / "here", "here")
    source_package(project.root / "there", "there")
    lines = ["torch==2.9.1", "./here ; sys_platform == 'linux'", "./there ; sys_platform == 'win32'"]
    project.write("\n".join(lines), "requirements.txt")
    project.run("lock --cpu --source vendor")
    assert project.locked("wheels").keys() & {"here", "there"} == {"here"}


@pytest.mark.long
def test_an_old_pythons_headers_compile_with_an_old_gcc(project, vendor):
    project.write("frameworks: [torch==2.4.1]\npython: '3.8'\ntoolchain: true\nconda: [gcc=11, gxx=11]\n")
    vendor.add("/whl/cpu/torch", toy_torch("2.4.1+cpu"))
    project.run(f"{UP} --no-smoke")
    project.write("#include <Python.h>\nint main(void) { return 0; }\n", "empty.c")
    project.run("run -- sh -c", 'gcc -c -I"$CONDA_PREFIX/include/python3.8" empty.c')
    assert (project.root / "empty.o").exists()
