"""The conda back end with real PaddlePaddle. These tests also run on Windows."""

import os
import sys
from pathlib import Path

import pytest

from tests.support.cli import Workspace
from tests.support.tools import sh

AWKWARD = 'it\'s "$(touch x)" & 100% `id`'
posix = pytest.mark.skipif(os.name == "nt", reason="uses a POSIX shell")


@pytest.fixture(scope="module")
def built(module_project):
    module_project.write(f"frameworks: [paddle]  # mine\nenv:\n  ODD: >-\n    {AWKWARD}\n")
    module_project.result = module_project.json("up --cpu --backend conda")
    return module_project


def test_up_passes(built):
    result = built.result
    assert (result["status"], result["device"], result["backend"]) == ("passed", "cpu", "conda")
    assert {"paddle.conv2d-forward", "paddle.batch-norm", "paddle.train", "paddle.checkpoint"} <= {
        check["name"] for check in result["checks"]
    }
    assert built.json("smoke")["status"] == "passed"
    assert built.json("smoke --require-gpu", code=1)["status"] == "passed"


def test_exactly_the_locked_packages_are_installed(built):
    installed = built.packages()
    conda = [f"{p['name']}-{p['version']}-{p['build']}.json" for p in built.locked("conda").values()]
    assert installed["conda"] == sorted(conda)
    wheels = {f"{name}=={wheel['version']}" for name, wheel in built.locked("wheels").items()}
    assert wheels <= {each.lower().replace("_", "-") for each in installed["python"]}
    assert "No broken requirements" in built.run("run -- python -m pip check").stdout


def test_a_second_up_changes_nothing_and_needs_no_network(built):
    before = built.read("envbuild.lock")
    dead = {"PIP_INDEX_URL": "http://127.0.0.1:9/simple", "CONDA_CHANNEL_ALIAS": "http://127.0.0.1:9"}
    done = built.run("up --cpu", env=dead)
    assert "already built" in done.stderr
    assert built.result["interpreter"] in done.stdout
    assert "\x1b" not in done.stdout + done.stderr
    assert built.read("envbuild.lock") == before


def test_run(built):
    source = "import os, sys; print(os.environ['ODD'], os.environ['A'], sys.stdin.read(), sys.argv[1:]); sys.exit(7)"
    (built.root / "src").mkdir()
    done = built.run(
        "run -e A=b=c python -c", source, "--debug", "--", "--json", code=7, stdin="in", cwd=built.root / "src"
    )
    assert done.stdout.strip() == f"{AWKWARD} b=c in ['--debug', '--', '--json']"
    assert "no command 'nope'" in built.run("run -- nope", code=127).stderr
    assert "for Docker" in built.run("run -p 8888 -- python", code=2).stderr


def test_the_callers_python_path_stays_outside(built, tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit('foreign')")
    assert "site-packages" in built.python("import numpy; print(numpy.__file__)", env={"PYTHONPATH": str(tmp_path)})


@posix
def test_shell(built):
    shown = built.run("shell", stdin="command -v python\n", env={"SHELL": "/bin/bash"}).stdout
    assert shown.strip() == f"{built.result['prefix']}/bin/python"


def test_the_interpreter_works_without_activation(built):
    shown = sh(built.result["interpreter"], "-c", "import os, paddle; print(paddle.__version__, os.environ['ODD'])")
    assert shown.strip() == f"{built.result['builds'][0]['version']} {AWKWARD}"


@posix
@pytest.mark.long
def test_conda_activates_it_and_lists_it(built, conda_tool):
    conda = conda_tool("conda")
    script = '. "$1/etc/profile.d/conda.sh" && conda activate "$2" && python -c "$3" && conda list python'
    source = "import os, paddle; print(os.environ['ODD'])"
    shown = sh("bash", "-c", script, "-", conda, Path(built.result["interpreter"]).parents[1], source)
    assert AWKWARD in shown
    assert built.locked("conda")["python"]["build"] in shown


@pytest.mark.skipif(sys.platform != "linux", reason="pseudo-terminal")
def test_progress_on_a_terminal(built):
    script = "import pty, sys; pty.spawn(sys.argv[1:])"
    shown = sh(
        sys.executable,
        "-c",
        script,
        *built.command("smoke"),
        cwd=built.root,
        env=built.env | {"TERM": "xterm"},
        input="",
    )
    assert "\x1b[" in shown
    assert "Running the smoke test on the CPU: done" in shown


@posix
@pytest.mark.long
@pytest.mark.parametrize("form", ["environment.yml", "explicit.txt"])
def test_micromamba_makes_the_rendered_environment(built, conda_tool, shared_cache, tmp_path, form):
    built.run("render conda -o", tmp_path / "files")
    prefix = tmp_path / "env"
    env = os.environ | {"MAMBA_ROOT_PREFIX": str(shared_cache / "mamba"), "PIP_NO_COMPILE": "0"}
    sh(
        conda_tool("micromamba") / "bin/micromamba",
        "create",
        "-y",
        "-p",
        prefix,
        "-f",
        tmp_path / "files" / form,
        env=env,
    )
    python = prefix / "bin/python"
    if form == "explicit.txt":
        sh(python, "-m", "pip", "install", "--no-deps", "-r", tmp_path / "files/requirements.txt", env=env)
    sh(python, tmp_path / "files/post_install.py")
    assert built.json("smoke --cpu --env", python)["status"] == "passed"
    assert sorted(path.name for path in prefix.glob("conda-meta/*.json")) == built.packages()["conda"]
    Workspace.delete(prefix)


def test_adding_a_package_then_list_and_down(built):
    wheels = built.locked("wheels")
    done = built.run("up --cpu --with six")
    assert "+ packages: [six]" in done.stderr
    assert built.read("envbuild.yaml").startswith("frameworks: [paddle]  # mine\n")
    assert {name: wheel for name, wheel in built.locked("wheels").items() if name != "six"} == wheels
    assert sh(built.result["interpreter"], "-c", "import six; print('yes')").strip() == "yes"
    assert len(built.prefixes()) == 1

    (listed,) = built.json("list")["environments"]
    assert (listed["project"], listed["backend"], listed["status"]) == (str(built.root), "conda", "passed")
    assert built.json("down")["removed"] == [listed["location"]]
    assert not Path(listed["location"]).exists()
    assert built.json("list")["environments"] == []
    assert (built.root / "envbuild.lock").exists()
    assert "envbuild up" in built.run("run -- python", code=2).stderr
