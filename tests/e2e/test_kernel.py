"""`kernel`, with the real ipykernel and a real Jupyter client."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from jupyter_client.kernelspec import KernelSpecManager

from envbuild import api
from tests.support.index import wheel
from tests.support.kernels import notebook
from tests.support.tools import wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in index has Linux builds")

NAME = "envbuild-my-project"
VERSION = "import my_tool, torch; print(my_tool.__version__)"
# ipykernel and what it requires.
JUPYTER = """ipykernel comm debugpy ipython jupyter-client jupyter-core matplotlib-inline nest-asyncio nest-asyncio2
psutil pyzmq tornado traitlets decorator ipython-pygments-lexers jedi parso pexpect ptyprocess prompt-toolkit wcwidth
pygments stack-data asttokens executing pure-eval platformdirs python-dateutil typing-extensions"""


@pytest.fixture
def up(project, vendor, public, tmp_path, monkeypatch, request):
    """Builds the project on a back end. Jupyter's own process has none of envbuild's variables."""
    real = public.moved["/simple/six/"].removesuffix("/six/")
    public.moved |= {f"/simple/{name}/": f"{real}/{name}/" for name in JUPYTER.split()}
    for version in ("1.0", "2.0"):
        public.add("/simple/my-tool", wheel("my-tool", version))
    project.env["JUPYTER_DATA_DIR"] = str(tmp_path / "jupyter")
    monkeypatch.setenv("JUPYTER_DATA_DIR", project.env["JUPYTER_DATA_DIR"])
    project.write("frameworks: [torch==2.9.1]\nsources: [vendor]\npackages: [my-tool==1.0]\n")

    def up(backend, *more):
        image = ["--base-image", request.getfixturevalue("base_image")] if backend == "docker" else []
        return project.run("up --cpu --no-smoke --backend", backend, *image, *more)

    return up


def kernel_containers(engine, project, **options):
    found = engine.containers.list(filters={"label": "envbuild.kernel"}, ignore_removed=True, **options)
    return [each for each in found if each.labels["envbuild.owner"].startswith(str(project.home))]


@pytest.mark.parametrize("backend", ["conda", pytest.param("docker", marks=pytest.mark.long)])
def test_a_cell_runs_before_and_after_a_rebuild(project, up, backend):
    up(backend, "--with", "ipykernel")
    assert project.json("kernel -e GIVEN=$HOME -e PASSED -e ABSENT")["name"] == NAME
    folder = project.root / "notes"
    folder.mkdir()
    (folder / "yaml.py").write_text("raise RuntimeError('the user has a module of this name')\n")
    with notebook(NAME, folder, {"PASSED": "on"}) as opened:
        assert opened.run(VERSION) == "1.0"
        opened.run("import os; open('made.txt', 'w').write(os.environ['GIVEN'] + os.environ['PASSED'])")
        assert (folder / "made.txt").read_text() == "$HOMEon"
        assert opened.interrupted("import time; print(1, flush=True); time.sleep(600)") == "KeyboardInterrupt"
        # Python ignores an interrupt during os.system, so this ends only if the child gets it too.
        assert opened.interrupted("os.system('echo started; exec sleep 600')") == "started"
        assert "in use" in project.run("add my-tool==2.0 --no-smoke").stderr
        assert opened.run(f"import decimal; {VERSION}") == "1.0"
        opened.restart()
        assert opened.run(VERSION) == "2.0"
    assert project.json("kernel --remove") == {"removed": [NAME]}
    assert NAME not in KernelSpecManager().find_kernel_specs()


@pytest.mark.long
def test_a_container_serves_any_folder_and_ends_with_its_kernel(project, up, engine, tmp_path):
    up("docker", "--with", "ipykernel")
    elsewhere = tmp_path / "elsewhere"
    for folder in (elsewhere, project.root / "data"):
        folder.mkdir()
        (folder / "name.txt").write_text(folder.name)
    assert "does not exist" in project.error("kernel -v absent:/data", code=2)["message"]
    project.run("kernel -v data:/data:ro")
    assert "inside the container" in project.run("run -- python -m ipykernel install --user").stderr
    with notebook(NAME, elsewhere, arguments=["--InteractiveShell.cache_size=7"]) as opened:
        assert opened.run("print(open('name.txt').read(), open('/data/name.txt').read())") == "elsewhere data"
        assert opened.run("print(get_ipython().cache_size)") == "7"
        (container,) = kernel_containers(engine, project)
        assert {each["HostIp"] for bound in container.ports.values() for each in bound} == {"127.0.0.1"}
        opened.restart(now=True)
        assert opened.run(VERSION) == "1.0"
        assert len(kernel_containers(engine, project, all=True)) == 1
        opened.manager.shutdown_kernel(now=True)
        wait_for(lambda: not kernel_containers(engine, project))
    with notebook(NAME, project.root, transport="ipc", ip=str(tmp_path / "ipc")) as opened:
        assert opened.run("import os; print(os.getcwd())") == "/workspace"
    assert not kernel_containers(engine, project, all=True)

    dies = f"import jupyter_client.manager as m, os; m.start_new_kernel(kernel_name={NAME!r}); os._exit(0)"
    subprocess.run([sys.executable, "-c", dies], cwd=project.root, check=True)
    wait_for(lambda: not kernel_containers(engine, project, all=True))

    for change in (("docker", "--network", "host"), ("conda",)):
        up(*change)
        with notebook(NAME, project.root) as opened:
            assert opened.run(VERSION) == "1.0"


@pytest.mark.long
def test_what_stops_a_kernel_is_said_and_no_other_is_replaced(project, up, tmp_path, monkeypatch):
    assert project.error("kernel", code=2)["code"] == "no-environment"
    up("conda")
    project.run(project.error("kernel", code=2)["fix"].partition(": envbuild ")[2])
    monkeypatch.setenv("ENVBUILD_HOME", str(project.home))
    kernel = api.Project(project.root).kernel(display_name="Mine")
    assert KernelSpecManager().get_kernel_spec(NAME).display_name == "Mine"

    assert "`envbuild kernel`" in project.run("run -- python -m ipykernel install --user --name by-hand").stderr
    assert project.error("kernel --name by-hand", code=2)["code"] == "would-overwrite"
    assert project.error("kernel --remove --name by-hand", code=2)["code"] == "no-kernel"
    assert project.error("kernel --name ../up", code=2)["code"] == "bad-usage"
    assert "The Jupyter kernel by-hand named an earlier" in project.run("add my-tool==2.0 --no-smoke").stderr
    with notebook("by-hand", project.root) as opened:
        assert opened.run(VERSION) == "2.0"

    twin = project.beside("my-project")
    for name in ("envbuild.yaml", "envbuild.lock"):
        twin.write(project.read(name), name)
    twin.run("up --cpu --no-smoke --backend conda")
    other = twin.json("kernel")
    assert other["name"].startswith(f"{NAME}-")
    assert twin.json("kernel") == other

    def complaint(folder):
        argv = json.loads(Path(folder, "kernel.json").read_text())["argv"]
        return subprocess.run(argv, capture_output=True, encoding="utf-8").stderr

    assert "cannot start without ipykernel" in project.run("remove ipykernel --no-smoke").stderr
    assert "envbuild add ipykernel" in complaint(kernel.folder)
    shutil.rmtree(twin.root)
    project.run(complaint(other["folder"]).partition("Otherwise: envbuild ")[2])
    assert api.Project(project.root).remove_kernel().to_json() == {"removed": [NAME]}
    assert [path.name for path in (tmp_path / "jupyter/kernels").iterdir()] == ["by-hand"]
