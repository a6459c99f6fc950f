import shutil

import pytest

from envbuild import resources
from envbuild.errors import InputError
from envbuild.matrix.read import read_matrix


def test_the_shipped_matrices_are_valid(project):
    assert project.json("matrix validate")["rows"]["measured"] > 500


def test_every_paddle_2_release_on_pypi_is_measured_for_both_systems(matrix):
    rows = [b for b in matrix.frameworks["paddle"].builds if b.source == "pypi" and b.cuda and b.evidence == "measured"]
    series = {"2.0": 3, "2.1": 4, "2.2": 3, "2.3": 3, "2.4": 3, "2.5": 3, "2.6": 3}
    releases = {f"{name}.{patch}" for name, count in series.items() for patch in range(count)}
    assert {(str(b.version), b.platform) for b in rows} == {(r, p) for r in releases for p in ("linux-64", "win-64")}


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("torch.yaml", "[3.7, 5.0, 6.0, 7.0]", "[3.7, 5.0, 6.0, 8.6]", "which CUDA 10.2 cannot make"),
        ("measured/paddle.yaml", "ptx_isa: 6.5", "ptx_isa: 8.0", "ISA 8.0, which CUDA 10.2 cannot make"),
        ("paddle.yaml", "numpy<2", "numpy 2", "not a requirement"),
        ("tensorflow.yaml", "cudnn: 8.1, ", "", "add them under 'stated'"),
        ("gpus.yaml", "  3.7: [K80]", "  3.9: [K80]", "no architecture has"),
    ],
)
def test_validate_finds_rows_that_disagree(project, file, old, new, cause):
    folder = shutil.copytree(resources.MATRICES, project.root / "matrices")
    (folder / file).write_text((folder / file).read_text().replace(old, new))
    assert cause in project.error("matrix validate matrices", code=1)["message"]


def test_list_draws_generations_against_releases(project):
    table = project.json("matrix list paddle torch==2.8")["frameworks"]
    assert table["paddle"]["2.6.2"]["9.0"] == {"verdict": "ok", "cuda": ["12.0"]}
    assert table["paddle"]["2.6.2"]["12.0"]["verdict"] == "fails"
    assert table["torch"]["2.8.0"]["6.1"]["cuda"] == ["12.6"]
    lines = project.run("matrix list paddle==2.0 --os windows").stdout.splitlines()
    assert dict(zip(lines[1].split(), lines[2].split()[1:], strict=True))["9.0"] == "jit"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("{evidence: vendor}", "'cite' is missing"),
        ("{evidence: measured, cite: x}", "only `envbuild matrix refresh`"),
        ("{evidence: guessed, cite: x}", "unknown evidence level"),
        ("{evidence: vendor, cite: x, cuda: 11.9, cudnn: 8.6}", "not in cuda.yaml"),
        ("{evidence: vendor, cite: x, releases: [1.0, 1.0]}", "listed twice"),
        ("{evidence: vendor, cite: x, machinecode: [8.0]}", "Did you mean 'machine_code'"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(tmp_path, row, cause):
    folder = shutil.copytree(resources.MATRICES, tmp_path / "matrices")
    shared = "releases: [1.0]\n    platforms: [linux-64]\n    source: pypi\n    package: toy\n    python: 3.9"
    (folder / "toy.yaml").write_text(f"title: Toy\nbuilds:\n  - {shared}\n    variants: [{row}]\n")
    with pytest.raises(InputError, match=f"toy.yaml:8: .*{cause}"):
        read_matrix(folder)
