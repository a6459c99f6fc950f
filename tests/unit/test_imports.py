"""What a command loads before it can answer."""

import json
import subprocess
import sys

import pytest

HEAVY = {"docker", "rattler", "jinja2", "requests", "pypi_simple", "rich", "pynvml", "charset_normalizer", "yaml"}
SCRIPT = """
import atexit, json, sys
atexit.register(lambda: print(json.dumps(list(sys.modules))))
from envbuild.cli.main import main
main()
"""


def test_resolve_loads_no_heavy_library_no_installer_and_no_back_end(project):
    # The first command compiles the matrices, and reading a text file takes charset_normalizer.
    project.json("resolve torch --cpu")
    command = [sys.executable, "-c", SCRIPT, "resolve", "torch", "--gpu", "RTX 3090", "--driver", "550.90"]
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Chosen" in done.stdout
    loaded = json.loads(done.stdout.splitlines()[-1])
    assert HEAVY & {name.partition(".")[0] for name in loaded} == set()
    unused = ("envbuild.installers", "envbuild.backends.", "envbuild.binaries", "envbuild.shipped.smoke.checks")
    assert [name for name in loaded if name.startswith(unused)] == []


@pytest.mark.parametrize("name", ["detect", "check", "inspect", "smoke", "doctor"])
def test_commands_that_only_examine_load_nothing_that_solves_or_builds(project, name):
    """They run on a GPU machine that has only the packages of tests/gpu/requirements.txt."""
    command = [sys.executable, "-c", SCRIPT, name, "--no-such-option", "--json"]
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True)
    loaded = {module.partition(".")[0] for module in json.loads(done.stdout.splitlines()[-1])}
    assert "envbuild" in loaded
    assert loaded & {"docker", "rattler", "jinja2", "requests", "pypi_simple", "uv", "filelock"} == set()
