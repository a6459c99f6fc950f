"""`--nearest` and the printed fixes, locked for real from PyPI and conda-forge. Nothing is installed."""

import os
import shlex

import pytest
import yaml

from tests.support.fixes import case_of, commands_in

ON_5090 = "--gpu 'RTX 5090' --driver 580.65 --source pypi"


@pytest.fixture
def project(module_project):
    """An empty project that shares its cache with the other tests."""
    for name in ("envbuild.yaml", "envbuild.lock"):
        (module_project.root / name).unlink(missing_ok=True)
    (module_project.root / "src").mkdir(exist_ok=True)
    return module_project


def test_an_old_project_moves_to_the_first_release_for_its_card(project):
    pins = "torchvision==0.14.1, torchaudio==0.13.1, scipy==1.5.2, einops==0.3.0"
    project.write(f'frameworks: [torch==1.13.1]\npython: "3.8"\npackages: [{pins}]\n')
    ((_, words),) = commands_in(project.error(f"lock {ON_5090}", code=1)["fix"])
    assert {move["name"]: move["after"] for move in project.json(shlex.join(words))["moved"]} == {
        "torch": "torch==2.8.0",
        "python": "3.9",
        "torchvision": "torchvision==0.23.0",
        "torchaudio": "torchaudio==2.8.0",
        "scipy": "scipy==1.5.4",
    }
    assert project.locked("wheels")["einops"]["version"] == "0.3.0"
    project.run(f"lock --check {ON_5090}")


def test_a_package_that_is_compiled_for_no_release_that_runs_goes_back_to_pure_python(project):
    project.write("frameworks: [torch==2.8.0]\npackages: [torchtext]\n")
    commands = commands_in(project.error(f"lock {ON_5090}", code=1)["fix"])
    assert any("--nearest" in words for _, words in commands)
    for _, words in commands:
        project.write("frameworks: [torch==2.8.0]\npackages: [torchtext]\n")
        (project.root / "envbuild.lock").unlink(missing_ok=True)
        project.run(shlex.join(words))


@pytest.mark.parametrize("seed", range(12))
def test_every_printed_command_locks(project, matrix, seed):
    cases = (case_of(f"real {seed}.{attempt}", matrix, ["pypi"]) for attempt in range(50))
    for case in cases:
        text = yaml.safe_dump({**case.spec, "sources": ["pypi"]})
        project.write(text)
        error = project.json(shlex.join(case.words), "--offline", code=None, cwd=project.root / case.folder).get(
            "error"
        )
        (project.root / "envbuild.lock").unlink(missing_ok=True)
        # Whether a vendor's site answers depends on the network that the test runs in.
        commands = [each for each in commands_in(error and error["fix"]) if "vendor" not in each[1]]
        if commands and error["code"] != "offline":
            break
    assert commands
    for folder, words in commands:
        project.write(text)
        (project.root / "envbuild.lock").unlink(missing_ok=True)
        done = project.run(shlex.join(words), code=None, cwd=os.path.normpath(project.root / case.folder / folder))
        assert done.returncode == 0, f"{case}\n{error['fix']}\n\n{shlex.join(words)}\n{done.stderr}"
