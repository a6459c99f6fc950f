"""Packages that are imported from the user's own folders, and copies that have gone stale."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.cli import Workspace, details
from tests.support.editables import KIT, edit, files_in, pure
from tests.support.index import source_package, wheel
from tests.support.sources import cuda_package, write_tree
from tests.support.tools import program, sh

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="the stand-in index has Linux builds"),
    pytest.mark.usefixtures("no_real_gpu", "vendor"),
]

UP = "up --cpu --backend conda"
SHOW = """
import importlib.resources, kit, kit.by_path, kit.extra
zoo = importlib.resources.files("kit.zoo")
print(kit.VALUE, kit.extra.VALUE, kit._C.__doc__, kit.VERSION, kit.by_path.ANSWER, (zoo / "MODELS").read_text(),
      (zoo / "configs/base.yaml").read_text())
"""
FIRST, EDITED = "1 1 first 1.0 42 resnet depth: 50", "22 22 first 1.0 42 resnet depth: 101"


def ask_for(project, *packages, more=""):
    project.write(f"frameworks: [torch==2.9.1]\nsources: [vendor]\npackages: {json.dumps(packages)}\n{more}")


@pytest.fixture
def kit(project, tmp_path):
    # Its own text gives each test a build of its own in the shared cache.
    write_tree(project.root, KIT | {"setup.cfg": f"# {tmp_path}"})
    ask_for(project, "-e .")
    return project.root


def edit_kit(kit):
    edit(kit / "kit/__init__.py", "= 1", "= 22")
    edit(kit / "projects/Extra/extra/__init__.py", "= 1", "= 22")
    edit(kit / "configs/base.yaml", "50", "101")


def warnings(project):
    return project.run("run -- python -c pass").stderr


def test_edits_show_at_once_and_a_stale_copy_is_named(project, tmp_path):
    write_tree(project.root, pure("app", root="src/"))
    copied = source_package(tmp_path / "copied", "copied")
    ask_for(project, "-e .", "../copied")
    before, first = files_in(project.root), project.json(UP)
    assert (first["status"], files_in(project.root), warnings(project)) == ("passed", before, "")

    edit(project.root / "src/app/__init__.py", "= 1", "= 22")
    write_tree(project.root, {"src/app/new.py": "", "src/other.py": ""})
    done = project.run("run -- sh -c", "cd / && python -c 'import app.new, other' && app")
    assert (done.stdout, done.stderr) == ("22\n", "")
    again = project.json(f"{UP} --locked")
    assert (again["prefix"], again["status"], again["restored"]) == (first["prefix"], "passed", [])

    edit(copied / "copied.py", "= 1", "= 2")
    assert all(text in warnings(project) for text in ("copied.py", "`envbuild up`", "`-e ../copied`"))
    said = {(each["code"], each["subject"]) for each in project.json("check")["findings"]}
    assert said >= {("stale-package", "copied"), ("not-judged", "app")}
    edit(copied / "copied.py", "= 2", "= 1")

    edit(project.root / "src/app/__init__.py", "VALUE = 22", "import absent")
    broken = project.json(UP, code=1)
    assert "No module named 'absent'" in details(broken)["packages.app"]
    assert broken["fix"].startswith("Mend the code of -e .")
    assert json.loads(project.run("check --json", code=1).stdout)["verdict"] == "unknown"


@pytest.mark.long
def test_a_compiled_package_is_built_again_only_for_its_compiled_sources(project, kit, tmp_path):
    before, first = files_in(kit), project.json(UP)
    assert (first["status"], project.python(SHOW), files_in(kit)) == ("passed", FIRST, before)
    # As `pip install -e .` leaves them.
    (library,) = Path(first["prefix"]).glob("lib/python3.1?/site-packages/kit/_C*.so")
    write_tree(kit, {f"kit/{library.name}": "junk", "kit/version.py": "VERSION = 'old'"})
    edit_kit(kit)
    assert project.python(SHOW) == project.python(SHOW, cwd=kit / "configs") == EDITED
    assert (project.run("run -- kit").stdout, warnings(project)) == ("22\n", "")
    assert project.json(UP)["prefix"] == first["prefix"]
    (kit / "kit/version.py").unlink()
    for manifest in project.home.glob("projects/*/manifests/*"):
        manifest.unlink()
    assert [each for each in project.json("smoke")["findings"] if each["code"] == "drift"] == []

    # Another checkout, as a moved folder is, has its own Python and the same build.
    with project.beside("second") as second:
        shutil.copytree(kit, second.root, dirs_exist_ok=True)
        edit(second.root / "kit/__init__.py", "= 22", "= 333")
        assert "Building kit" not in second.run(f"{UP} --locked").stderr
        assert [each.run("run -- kit").stdout for each in (second, project)] == ["333\n", "22\n"]

        edit(kit / "kit/csrc/module.c", "first", "second")
        assert "the compiled part of kit is stale, since kit/csrc/module.c" in warnings(project)
        assert "Building kit" in project.run(f"{UP} --locked").stderr
        assert (project.python(SHOW), warnings(project)) == (EDITED.replace("first", "second"), "")
        edit(
            kit / "kit/csrc/module.c",
            "int answer",
            "int absent(void);\nint call(void) { return absent(); }\nint answer",
        )
        assert "undefined symbol: absent" in details(project.json(UP, code=1))["packages.kit"]


@pytest.mark.long
def test_a_cuda_extension_is_judged(project):
    cuda_package(project.root)
    ask_for(project, "-e .", more='cuda: "12.6"\n')
    line = "up --gpu 3090 --driver 560.35 --backend conda"
    result = project.json(line)
    assert (result["status"], details(result)["packages.binaries"]) == ("unproven", "judged from their files: twice")
    assert project.python("import twice; print(twice.__doc__)") == "2.9.1+cu126 (8, 6) cudaSuccess"
    edit(project.root / "twice.cu", "*= 2", "*= 3")
    assert "compiled part of twice is stale" in warnings(project)
    ask_for(project, "-e .", more='cuda: "12.6"\nbuild: {twice: {env: {WITH_KERNEL: 0}}}\n')
    assert "cpu-build" in [each["code"] for each in project.json(line, code=1)["findings"]]


@pytest.mark.long
def test_every_build_tool_and_layout(project, vendor, public, tmp_path):
    real = public.moved["/simple/setuptools/"].removesuffix("setuptools/")
    tools = ("hatchling", "pathspec", "pluggy", "trove-classifiers", "tomlkit", "flit-core", "poetry-core")
    public.moved |= {f"/simple/{name}/": f"{real}{name}/" for name in tools}
    vendor.add("/simple/demo", wheel("demo", "1.0"))
    project.env["PIP_EXTRA_INDEX_URL"] = f"{vendor.url}/simple"
    trees = {
        "flat": pure("flat", more="optional-dependencies.all = ['demo']\n"),
        "hatched": pure("hatched", "hatchling.build", "hatchling", "src/"),
        "flitted": pure("flitted", "flit_core.buildapi", "flit_core"),
        "poetic": pure("poetic", "poetry.core.masonry.api", "poetry-core", "src/"),
    }
    modules = [next(write_tree(tmp_path / name, files).rglob("__init__.py")) for name, files in trees.items()]
    ask_for(project, "-e ../flat[all]", *(f"-e ../{name}" for name in list(trees)[1:]))
    assert (project.json(UP)["status"], "demo" in project.locked("wheels")) == ("passed", True)
    for module in modules:
        edit(module, "= 1", "= 22")
    assert project.run("run -- sh -c", "; ".join(trees)).stdout.split() == ["22"] * 4
    assert project.python("import importlib.metadata as m; print(m.version('poetic'))") == "1.0"

    shutil.rmtree(tmp_path / "flat")
    said = project.run("run -- flat", code=1).stderr
    assert "../flat, the folder of flat, is gone" in said and "flat is installed editable, and its folder" in said
    assert "../flat does not exist" in project.error(UP, code=2)["message"]


@pytest.mark.long
def test_a_part_of_a_namespace_is_imported_itself(project):
    setup = "from setuptools import setup\nsetup(name='vision', version='1', packages=['lab.models'])\n"
    write_tree(project.root, {"setup.py": setup, "lab/models/__init__.py": "", "lab/models/net.py": "import os"})
    ask_for(project, "-e .")
    assert details(project.json(UP))["packages.vision"] == "lab.models imports"
    write_tree(project.root, {"lab/models/__init__.py": "raise OSError('no weights')"})
    assert "no weights" in details(project.json("smoke", code=1))["packages.vision"]


@pytest.mark.long
def test_an_old_setup_py_that_finds_no_packages(project, public):
    project.env["PIP_INDEX_URL"] = public.moved["/simple/setuptools/"].removesuffix("/setuptools/")
    setup = "from setuptools import *\nsetup(name='latent', version='0.1', packages=find_packages())\n"
    write_tree(project.root, {"setup.py": setup, "main.py": "raise SystemExit(1)", "ldm/model.py": "import absent\n"})
    line = "up paddle==2.6.2 --cpu --source pypi --python 3.8 --backend conda --with '-e .'"
    assert "absent (ldm/model.py)" in details(project.json(line, code=1))["packages.latent"]
    write_tree(project.root, {"ldm/util.py": "import os\nVALUE = 1\n"})
    assert "1 of its 2 modules lack" in details(project.json(line))["packages.latent-warning"]
    assert project.run("run -- sh -c", "cd / && python -c 'import ldm.util as u; print(u.VALUE)'").stdout == "1\n"


def in_image(image, *options, source=SHOW):
    return sh("docker", "run", "--rm", *options, image, "python", "-c", source).strip()


@pytest.mark.long
def test_a_container_gets_the_folder_and_an_image_has_a_copy(project, base_image, tmp_path):
    module = write_tree(tmp_path / "lib", pure("shared")) / "shared/__init__.py"
    ask_for(project, "-e ../lib")
    line = f"up --cpu --backend docker --base-image {base_image}"
    image, show = project.json(line)["image"], "import shared; shared.main()"
    edit(module, "= 1", "= 22")
    assert (project.python(show), in_image(image, source=show)) == ("22", "1")
    edit(module, "VALUE = 22", "import absent")
    done = project.run(line, code=1)
    assert "already built" in done.stderr and "No module named 'absent'" in done.stdout + done.stderr


@pytest.mark.long
@pytest.mark.parametrize("route", ["", "--builder default --network host"], ids=["assembled", "dockerfile"])
def test_a_compiled_package_in_an_image(project, kit, base_image, buildkit, route):
    project.env |= buildkit
    flags = f"--cpu --backend docker --base-image {base_image} {route}"
    image = project.json(f"up {flags}")["image"]
    edit_kit(kit)
    assert project.python(SHOW) == project.python(SHOW, cwd=kit / "configs") == EDITED
    assert project.python("import kit; print(kit.__file__)", cwd=kit / "configs") == "/workspace/kit/__init__.py"
    assert in_image(image) == FIRST
    assert "kit imports" in sh("docker", "run", "--rm", image, "envbuild-smoke")
    assert project.json(f"up {flags}")["image"] == image

    done = project.run(f"build {flags} --json")
    assert "Building kit" not in done.stderr
    assert in_image(json.loads(done.stdout)["image"]) == EDITED
    assert sh(program("hadolint"), project.json("render docker")["folder"] + "/Dockerfile") == ""


@pytest.mark.long
def test_an_archive_is_a_copy_until_the_folder_is_there(project, kit, tmp_path):
    project.run(UP)
    edit_kit(kit)
    archive = project.json("pack --backend conda")["file"]
    (tmp_path / "elsewhere").mkdir()
    with Workspace(tmp_path / "elsewhere") as other:
        said = other.run("up --cpu --from", archive).stderr
        assert "kit is the archive's copy" in said and "Building kit" not in said
        assert other.python(SHOW) == EDITED
        write_tree(other.root, KIT | {"setup.cfg": (kit / "setup.cfg").read_text()})
        other.run("up --cpu --from", archive)
        assert other.python(SHOW, cwd=other.root / "configs") == FIRST


@pytest.mark.long
def test_rendered_conda_files_link_the_folder(project, tmp_path):
    module = write_tree(project.root, pure("app")) / "app/__init__.py"
    ask_for(project, "-e .")
    python = project.json(UP)["interpreter"]
    folder = project.json("render conda")["folder"]
    assert "python -m envbuild_editable" in Path(folder, "environment.yml").read_text()
    moved = shutil.copytree(folder, tmp_path / "far/away")
    edit(module, "= 1", "= 22")
    for place, value in ((folder, "22"), (moved, "1")):
        sh(python, "-m", "pip", "install", "--force-reinstall", "--no-deps", "-r", "sources.txt", cwd=place)
        assert ("as a copy" in sh(python, "-m", "envbuild_editable", cwd=place)) == (place == moved)
        assert sh(python, "-c", "import app; app.main()", cwd="/").strip() == value
