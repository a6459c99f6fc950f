"""Every command that a refusal prints is typed as it stands, and must get as far as the solvers.

They run offline with an empty cache, where the solvers stop at once. tests/long/test_nearest.py lets them go on.
"""

import os

import pytest

from envbuild.cli.main import make_app
from envbuild.errors import EnvbuildError, OutsideError
from tests.support.fixes import Case, case_of, commands_in

ON_5090 = ("--gpu", "RTX 5090", "--driver", "580.65")
SEEDS = [*range(16), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(16, 300))]


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """Gives the error with which a command ends before it needs the network, or None."""
    monkeypatch.setenv("ENVBUILD_HOME", str(tmp_path / "home"))
    (tmp_path / "project" / "src").mkdir(parents=True)

    def run(case):
        (tmp_path / "project" / "envbuild.yaml").write_text(case.text)
        monkeypatch.chdir(tmp_path / "project" / case.folder)
        try:
            make_app(case.words[0])([*case.words, "--offline"], standalone_mode=False)
        except OutsideError as error:
            assert error.code == "offline"
        except EnvbuildError as error:
            return error
        return None

    return run


def followed(case, fix):
    return [Case(case.spec, tuple(words), os.path.normpath(f"{case.folder}/{to}")) for to, words in commands_in(fix)]


@pytest.mark.parametrize("seed", SEEDS)
def test_every_printed_command_finds_a_build(matrix, refusal, seed):
    # Most projects that are drawn have an answer, and print nothing.
    cases = (case_of(f"{seed}.{attempt}", matrix) for attempt in range(50))
    case, error = next((case, error) for case in cases if (error := refusal(case)))
    assert error.fix or "--nearest has found nothing" in error.message, f"{case}\n{error}"
    for again in followed(case, error.fix):
        second = refusal(again)
        assert second is None, f"{case}\n{error}\n{error.fix}\n\n{again}\n{second}"
        for flag in {"--backend", "--nearest", "--with"} & set(case.words):
            assert flag in again.words, f"{case}\n{error.fix}"
        assert "--gpu" not in case.words or {"--gpu", "--cpu"} & set(again.words)
