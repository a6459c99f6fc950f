"""Every command that a refusal prints is typed as it stands, and must get as far as the solvers.

They run offline with an empty cache, where the solvers stop at once. tests/long/test_nearest.py lets them go on.
"""

import json
import os

import pytest

from envbuild.cli.main import make_app
from envbuild.errors import EnvbuildError, OutsideError
from tests.support.fixes import Case, case_of, commands_in


def seeds(quick, every):
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(quick, every))]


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


@pytest.mark.parametrize("seed", seeds(12, 300))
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


@pytest.mark.parametrize("seed", seeds(4, 100))
def test_the_fix_of_a_verdict_finds_a_build(matrix, refusal, capsys, seed):
    for attempt in range(50):
        case = case_of(f"check {seed}.{attempt}", matrix)
        (release,) = case.spec["frameworks"]
        flags = [word for word in case.words[1:] if word not in ("--backend", "conda", "--nearest")]
        if "targets" in case.spec or "==" not in release or {"--source", "--exclude-newer"} & set(flags):
            continue
        packages = [word for each in case.spec.get("packages", ()) for word in ("--with", each)]
        make_app("check")(["check", release, *packages, *flags, "--json"], standalone_mode=False)
        if fix := json.loads(capsys.readouterr().out)["fix"]:
            break
    ((_, words),) = commands_in(fix)
    # `lock` chooses as `up` does, and needs no engine.
    assert refusal(Case({}, ("lock", *words[1:]))) is None, f"{case}\n{fix}"
