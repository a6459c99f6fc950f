import shutil

import pytest

from envbuild import resources
from envbuild.errors import InputError
from envbuild.matrix.load import load_matrix


def test_rows_are_consistent(matrix):
    assert {card.capability for card in matrix.cards} <= set(matrix.architectures)
    for framework in matrix.frameworks.values():
        assert (resources.PACKAGE / f"smoke/probes/{framework.name}_probe.py").exists()
        for build in framework.builds:
            assert build.pythons, build
            assert (build.page is not None) == (build.source == "vendor"), build
            for target in build.code.machine:
                assert matrix.architectures[target.capability].first_cuda <= build.cuda, build


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("{evidence: vendor}", "'cite' is missing"),
        ("{evidence: measured, cite: x}", "needs the sha256"),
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
        load_matrix(folder)
