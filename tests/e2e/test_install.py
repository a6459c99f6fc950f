"""envbuild as users install it, run away from the checkout."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.tools import program, sh

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.parametrize("form", ["wheel", pytest.param("git", marks=pytest.mark.long)])
def test_an_installed_copy_runs(project, vendor, tmp_path, form):
    source = tmp_path / "source"
    shutil.copytree(CHECKOUT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist", "tests"))
    if form == "wheel":
        sh(find_uv_bin(), "build", "--system-certs", "--python", sys.executable, "-o", tmp_path / "dist", source)
        package = next((tmp_path / "dist").glob("*.whl"))
    else:
        git = [program("git"), "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for arguments in (["init"], ["add", "."], ["commit", "-m", "test"]):
            sh(*git, *arguments)
        package = f"git+{source.as_uri()}"
    sh(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    sh(find_uv_bin(), "pip", "install", "--system-certs", "--python", tmp_path / "venv", package)
    shutil.rmtree(source, ignore_errors=True)

    project.program = [str(tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin") / "envbuild")]
    assert project.json("up torch==2.9.1 --cpu --source vendor --backend conda")["status"] == "passed"
    assert "Dockerfile" in project.json("render docker")["files"]
