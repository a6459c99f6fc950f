"""`add`, `remove` and `--upgrade-package`, with the real solvers and a toy torch."""

import sys

import pytest

from envbuild import api
from tests.support.channel import Channel
from tests.support.index import source_package, toy_torch, wheel
from tests.support.machines import RTX_3090
from tests.support.tools import commit

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in index has Linux builds")

SPEC = "# 模型\r\nframeworks: [torch==2.9.1]\r\nsources: [vendor]\r\npackages:\r\n  - first  # stays\r\n"


@pytest.fixture
def publish(project, vendor):
    """Adds a wheel to an index of the user's own."""
    project.env["PIP_EXTRA_INDEX_URL"] = f"{vendor.url}/simple"
    project.write(SPEC)

    def publish(name, *more, **options):
        vendor.add(f"/simple/{name}", wheel(name, *more, **options))

    publish("first", "1.0")
    return publish


def moves(result):
    return {each["name"]: (each["old"], each["new"]) for each in result["changes"]}


def test_a_lock_is_added_to_for_its_own_gpu_and_taken_from(project, publish, monkeypatch):
    publish("my-tool", "1.0", requires=["helper"])
    publish("helper", "1.0")
    assert "\nPackages: " in project.run("lock --gpu 3090 --driver 560.35").stdout
    before = project.files()
    assert moves(project.json("add My_Tool --lock-only")) == {"helper": (None, "1.0"), "my-tool": (None, "1.0")}
    assert (project.root / "envbuild.yaml").read_bytes() == f"{SPEC}  - My_Tool\r\n".encode()
    assert project.locked("wheels")["torch"]["version"] == "2.9.1+cu126"
    assert "It is needed by my-tool." in project.error("remove helper", code=2)["message"]
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    lock = api.Project(project.root).remove("my.tool", lock_only=True)
    assert moves(lock.to_json()) == {"helper": ("1.0", None), "my-tool": ("1.0", None)}
    assert project.files() == before
    assert not project.prefixes()


def test_one_package_moves_with_what_it_forces(project, publish):
    for name in ("a-base", "other"):
        publish(name, "1.0")
    publish("tool", "1.0", requires=["a-base<2"])
    project.run("lock --cpu --with a-base --with other --with tool<3")
    for name in ("a-base", "other"):
        publish(name, "2.0")
    publish("tool", "2.0", requires=["a-base>=2"])
    publish("tool", "3.0")
    done = project.run("lock --upgrade-package Tool")
    assert done.stdout.endswith("Packages: 2 upgraded\n  ~ a-base  1.0 -> 2.0\n  ~ tool    1.0 -> 2.0\n")
    assert "tool goes no further than 2.0. The newest is 3.0, but envbuild.yaml asks for tool<3." in done.stderr
    assert "far behind" not in done.stderr
    assert "Did you mean 'other'?" in project.error("lock --upgrade-package othre", code=2)["message"]


@pytest.mark.long
def test_what_holds_a_package_is_named(project, publish):
    for name in ("pinned", "limited", "capped"):
        publish(name, "1.0")
        publish(name, "2.0")
    publish("user", "1.0", requires=["capped<2", "limited"])
    project.write(f"{SPEC}  - pinned==1.0\r\n  - user\r\nconstraints: [limited<2]\r\n")
    project.run("lock --cpu")
    before = project.files()
    names = ("pinned", "limited", "capped", "user", "torch", "python")
    notes = project.run("lock", *(f"--upgrade-package={name}" for name in names)).stderr
    assert "pinned stays at 1.0. The newest is 2.0, but envbuild.yaml asks for pinned==1.0." in notes
    assert "envbuild.yaml has the constraint limited<2." in notes
    assert "but user requires capped<2." in notes
    assert "user stays at 1.0. Nothing newer fits." in notes
    assert "torch stays at 2.9.1. envbuild.yaml asks for torch==2.9.1." in notes
    assert "--python chooses another" in notes
    assert project.files() == before


@pytest.mark.long
def test_a_framework_moves_with_its_companions_and_a_git_package_to_its_new_commit(project, publish, vendor, tmp_path):
    vendor.add("/whl/cpu/torch", toy_torch("2.8.0+cpu"))
    for version, torch in (("0.23.0", "2.8.0"), ("0.24.1", "2.9.1")):
        vendor.add("/whl/cpu/torchvision", wheel("torchvision", f"{version}+cpu", requires=[f"torch=={torch}"]))
    repository = source_package(tmp_path / "tool", "tool")
    commit(repository)
    project.run("lock torch==2.8.0 --cpu --with torchvision --with", f"git+{repository.as_uri()}")
    assert project.json("add torch<=2.9.1 --lock-only")["changes"] == []
    publish("first", "2.0")
    (repository / "tool.py").write_text("VALUE = 2\n")
    commit(repository)
    assert "it goes with torch 2.8.0" in project.run("lock --upgrade-package torchvision").stderr
    assert moves(project.json("lock --upgrade-package pytorch")) == {
        "numpy": ("2.3.4", "2.4.2"),
        "torch": ("2.8.0+cpu", "2.9.1+cpu"),
        "torchvision": ("0.23.0+cpu", "0.24.1+cpu"),
    }
    (change,) = project.json("lock --upgrade-package tool")["changes"]
    assert (change["change"], change["new_build"]) == ("changed", project.locked("wheels")["tool"]["commit"])
    assert "is still at the commit" in project.run("lock --upgrade-package tool").stderr
    # The C++ runtime is locked for packages that are built from source, and goes with the last of them.
    removed = moves(project.json("remove Tool --lock-only"))
    assert removed == {"tool": ("1.0", None), "libstdcxx": (removed["libstdcxx"][0], None)}


@pytest.mark.long
def test_a_conda_package_is_added_moved_and_removed(project, publish, vendor):
    channel = Channel(vendor)
    for name, version in (("python", "3.12.1"), ("pip", "1"), ("libsound", "1"), ("libother", "1")):
        channel.add(name, version, "h0_0")
    channel.add("player", "1", "h0_0", ["libsound <2", "libother"])
    project.env["ENVBUILD_HOME"] = str(project.home / "own")
    (project.home / "own").mkdir()
    settings = (project.home / "config.yaml").read_text() + f"conda_channel: {channel.url}\n"
    (project.home / "own/config.yaml").write_text(settings)
    project.run("lock --cpu --python 3.12")
    assert set(moves(project.json("add --conda player --lock-only"))) == {"player", "libsound", "libother"}
    for name in ("libsound", "libother"):
        channel.add(name, "2", "h0_0")
    channel.add("player", "2", "h0_0", ["libsound >=2", "libother"])
    assert moves(project.json("lock --upgrade-package player")) == {"player": ("1", "2"), "libsound": ("1", "2")}
    assert "needed by player" in project.error("remove libsound", code=2)["message"]
    assert set(moves(project.json("remove player --lock-only"))) == {"player", "libsound", "libother"}
    assert "conda" not in project.read("envbuild.yaml")


@pytest.mark.long
def test_the_environment_follows_and_a_failure_changes_nothing(project, publish, nvml):
    publish("tool", "1.0", requires=["first"])
    publish("broken", "1.0", files={"broken.py": "raise RuntimeError('no')\n"})
    for command in ("add broken", "up --with broken"):
        done = project.run(command, "--cpu", "--backend", "conda", code=1)
        assert "Not saved in envbuild.yaml, because the command has failed:\n  +   - broken\n" in done.stderr
        assert "files are as they were" in done.stdout
        assert [path.name for path in project.root.iterdir()] == ["envbuild.yaml"]
        assert "broken" not in project.read("envbuild.yaml")
    new = project.beside("new")
    first = new.json("up torch==2.9.1 --source vendor --with broken --cpu --backend conda", code=1)
    assert (first["saved"], "broken" in new.locked("wheels")) == (True, True)

    project.run("up --backend conda --no-smoke", env=nvml(RTX_3090, driver="560.35", cuda=12060))
    # The same folder on a login node, from below the project's own.
    source_package(project.root / "libs/mine", "mine")
    result = project.json("add tool ./mine", cwd=project.root / "libs")
    assert (result["backend"], result["builds"][0]["cuda"], result["status"]) == ("conda", "12.6", "unproven")
    assert {"tool", "mine"} <= moves(result).keys()
    assert '"./libs/mine"' in project.read("envbuild.yaml")
    assert project.python("import mine, tool; print(tool.__version__)") == "1.0"

    before = project.files(), project.prefixes()
    assert "are as they were" in project.run("add broken", code=1).stdout
    assert project.json("up --with broken --gpu 3090 --driver 560.35", code=1)["saved"] is False
    for command in ("add tool==9", "add tool==9 --lock-only", "up --cpu --with tool==9", "lock --cpu --with tool==9"):
        assert "Not saved in envbuild.yaml" in project.run(command, code=1).stderr
    assert (project.files(), project.prefixes()) == before

    assert "first stays in the environment. It is needed by tool." in project.run("remove first libs/mine").stderr
    publish("tool", "2.0")
    result = project.json("up --upgrade-package tool")
    assert moves(result) == {"tool": ("1.0", "2.0"), "first": ("1.0", None)}
    assert result["builds"][0]["cuda"] == "12.6"
