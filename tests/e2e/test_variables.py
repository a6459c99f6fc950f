"""One rule for `env:`, however the environment is started: it beats what is inherited, and loses to what is chosen."""

import sys
from pathlib import Path

import pytest

from tests.support.index import wheel
from tests.support.tools import sh

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a POSIX shell and a Linux engine")

UP = "up torch==2.9.1 --cpu --source vendor --no-smoke --with rival"
INHERITED = {"OMP_NUM_THREADS": "64"}
SHOW = "import os; print(os.environ['OMP_NUM_THREADS'])"
# As torchrun does for its workers; then with none of its own variables; then with no choice made.
LAUNCH = f"""
import os, subprocess, sys
for env in (dict(os.environ, OMP_NUM_THREADS="1"), dict(OMP_NUM_THREADS="2"), dict(), None):
    subprocess.run([sys.executable, "-c", {SHOW!r}], env=env)
"""


@pytest.fixture
def threads(project, vendor):
    """A project that asks for 4 threads, with a package whose activation script asks for 9."""
    script = {"rival-1.0.data/data/etc/conda/activate.d/rival.sh": "export OMP_NUM_THREADS=9\n", "rival.py": ""}
    vendor.add("/simple/rival", wheel("rival", "1.0", script))
    project.env["PIP_EXTRA_INDEX_URL"] = f"{vendor.url}/simple"
    project.write("frameworks: [torch==2.9.1]\nenv: {OMP_NUM_THREADS: 4}\n")
    return project


def test_in_a_conda_environment(threads):
    python = threads.json(f"{UP} --backend conda")["interpreter"]
    outside = threads.env | INHERITED
    assert threads.python(SHOW, env=INHERITED) == "4"
    assert threads.python(SHOW, "-e", "OMP_NUM_THREADS=3", env=INHERITED) == "3"
    typed = f'printenv OMP_NUM_THREADS\nOMP_NUM_THREADS=5 python -c "{SHOW}"\n'
    assert threads.run("shell", stdin=typed, env=INHERITED | {"SHELL": "/bin/bash"}).stdout.split() == ["4", "5"]
    assert threads.python(LAUNCH, env=INHERITED).split() == ["1", "2", "4", "4"]

    assert sh(python, "-c", SHOW, env=outside) == "4\n"
    assert sh(python, "-c", LAUNCH, env=outside).split() == ["1", "2", "4", "4"]
    # From a shell in which another project is active.
    assert sh(python, "-c", SHOW, env=outside | {"_ENVBUILD_ACTIVE": "0123456789ab"}) == "4\n"


@pytest.mark.long
def test_under_conda_activate(threads, conda_tool):
    prefix = Path(threads.json(f"{UP} --backend conda")["interpreter"]).parents[1]
    script = """. "$1/etc/profile.d/conda.sh" && conda activate "$2" && printenv OMP_NUM_THREADS
    OMP_NUM_THREADS=5 python -c "$3"
    conda deactivate && OMP_NUM_THREADS=64 "$2/bin/python" -c "$3"
    """
    shown = sh("bash", "-c", script, "-", conda_tool("conda"), prefix, SHOW, env=threads.env | INHERITED)
    assert shown.split() == ["4", "5", "4"]


@pytest.mark.long
def test_in_an_image(threads, base_image):
    threads.write("frameworks: [torch==2.9.1]\nenv: {OMP_NUM_THREADS: 4, no_proxy: mine.test}\n")
    image = threads.json(f"{UP} --base-image {base_image}")["image"]
    # The few variables that a container takes from the shell follow the same rule.
    shell = {"no_proxy": "shell.test", "http_proxy": "http://proxy.test:3128"}
    shown = threads.python("import os; print(os.environ['no_proxy'], os.environ['http_proxy'])", env=shell)
    assert shown == "mine.test http://proxy.test:3128"
    assert threads.python(SHOW, env=INHERITED) == "4"
    assert threads.python(SHOW, "-e", "OMP_NUM_THREADS=3", env=INHERITED) == "3"
    assert sh("docker", "run", "--rm", "-e", "OMP_NUM_THREADS=5", image, "python", "-c", SHOW) == "5\n"
