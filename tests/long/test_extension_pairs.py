"""Real extensions beside real releases of torch: the judge's word, before and after installing, against what happens.

Run it with -s to see each pair.
"""

import sys
from functools import partial
from pathlib import Path

import pytest
from packaging.version import Version

from envbuild import api
from envbuild.compat.findings import Judgement
from envbuild.installers.activation import activated
from envbuild.shipped.smoke.runner import run_script, smoke_test
from envbuild.shipped.smoke.types import Trial
from tests.support.tools import sh

pytestmark = pytest.mark.usefixtures("no_real_gpu")

HOST = {"gpu": "3090", "driver": "595.45"}
# What the extensions import, as they are installed without their dependencies, and what envbuild adds for torchcodec.
BESIDE = "packages: [mslk, pillow, torchcodec]\nconda: ['ffmpeg >=5,<8']\ntoolchain: false\n"
# Each extension's release for that torch, and those before and after it.
PAIRS = {
    "2.4.1": {
        "torchvision": "0.18.1 0.19.1 0.20.1",
        "torchaudio": "2.3.1 2.4.1 2.5.1",
        "xformers": "0.0.27 0.0.28.post1 0.0.28.post3",
        "torchao": "0.3.1 0.5.0 0.6.1 0.18.0",
        "torchcodec": "0.0.3 0.1.1",
    },
    "2.6.0": {
        "torchvision": "0.20.1 0.21.0 0.22.0",
        "torchaudio": "2.5.1 2.6.0 2.7.0 2.11.0",
        "xformers": "0.0.29.post1 0.0.29.post3 0.0.30",
        "torchao": "0.8.0 0.9.0 0.10.0 0.13.0 0.18.0",
        "torchcodec": "0.1.1 0.2.1 0.3.0",
    },
    "2.9.1": {
        "torchvision": "0.23.0 0.24.1 0.25.0",
        "torchaudio": "2.8.0 2.9.1 2.10.0",
        "xformers": "0.0.32.post2 0.0.33.post2 0.0.34",
        "torchao": "0.12.0 0.13.0 0.14.1 0.15.0 0.16.0 0.18.0",
        "torchcodec": "0.7.0 0.8.1 0.9.1 0.10.0",
    },
    "2.10.0": {
        "torchvision": "0.24.1 0.25.0 0.26.0",
        "torchaudio": "2.9.1 2.10.0 2.11.0",
        "xformers": "0.0.33.post2 0.0.34 0.0.35",
        "torchao": "0.15.0 0.16.0 0.17.0",
        "torchcodec": "0.9.1 0.10.0 0.11.1 0.13.0",
    },
    "2.16.0": {
        "torchvision": "0.28.0 0.29.1 0.29.2",
        "torchaudio": "2.11.0 2.11.1",
        "xformers": "0.0.35 0.0.36",
        "torchao": "0.16.0 0.17.0 0.18.0",
        "torchcodec": "0.11.1 0.13.0 0.17.0 1.0.0",
    },
}


def outcomes(project, matrix, torch):
    """Yield for each pair its name, whether pip would install it, whether it works, and the two verdicts."""
    project.write(BESIDE)
    line = f"build torch=={torch} --python 3.11 --gpu 3090 --driver 595.45 --source pypi --backend conda"
    python = Path(project.json(line)["interpreter"])
    prefix = python.parents[1]
    run = partial(run_script, python, env=activated(prefix))
    pip = [sys.executable, "-m", "uv", "pip"]
    sh(*pip, "uninstall", "--python", python, "torchcodec")
    for name, versions in PAIRS[torch].items():
        for version in versions.split():
            pin = f"{name}=={version}"
            sh(*pip, "install", "--python", python, "--no-deps", "--no-cache", pin, env=project.env)
            check = next(each for each in smoke_test(run, [], Trial(), [name]).checks if each.name.endswith(name))
            before = api.check(f"torch=={torch}", packages=[pin], **HOST).verdict
            found = [each for each in api.inspect(prefix, **HOST).result.findings if each.subject == name]
            # That torchcodec is no longer the one that was locked is the test's doing.
            after = Judgement(tuple(each for each in found if each.code != "drift")).verdict
            sh(*pip, "uninstall", "--python", python, name)
            is_allowed = torch in matrix.extensions[name].requires.get(Version(version), [torch])
            print("PAIR", torch, pin, is_allowed, check.passed, before, after, repr(check.detail[-200:]), flush=True)
            yield pin, is_allowed, check.passed, before, after


@pytest.mark.parametrize("torch", PAIRS)
def test_no_broken_pair_is_ok_and_no_working_one_fails(project, matrix, torch):
    found = list(outcomes(project, matrix, torch))
    assert [pin for pin, _, works, *verdicts in found if not works and "ok" in verdicts] == []
    # A pair that the extension's own metadata forbids cannot be locked, whether or not one operator happens to run.
    assert [pin for pin, is_allowed, works, *verdicts in found if works and is_allowed and "fails" in verdicts] == []
