"""Limits on YAML, the compiled matrices, and text that must stay text in the files for other tools."""

import shutil
import sys

import pytest

from envbuild import document, resources
from envbuild.errors import InputError
from envbuild.matrix.load import compiled_matrix
from envbuild.matrix.read import read_matrix
from envbuild.network.settings import Network
from envbuild.plan.recipe import Recipe
from envbuild.render.containers import render_container
from envbuild.render.tags import content_digest
from tests.support.locks import ENVIRONMENT, LOCK
from tests.support.tools import sh


def aliases(levels, width):
    return "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * width)}]\n" for n in range(levels))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (aliases(9, 9), "more than 500,000 values"),
        (aliases(40, 1), "more than 32 levels"),
        ("[" * 100_000, "more than 32 levels|nesting depth"),
        ("a: &a [b, *a]", "stands inside what it names"),
        (f"a: &a {'x' * 1_000_000}\nb: [{'*a, ' * 100}]", "more than 500,000 values"),
    ],
    ids=["wide", "deep", "brackets", "circular", "long"],
)
def test_beyond_the_limits(text, cause):
    with pytest.raises(InputError, match=cause):
        document.parse(text, "envbuild.yaml")


def test_within_the_limits():
    assert len(document.parse(aliases(31, 1), "f").fields().found) == 32
    assert document.parse("a: &card {gpu: T4}\nb: *card", "f").fields()["b"].fields()["gpu"].text() == "T4"


def test_the_compiled_matrices_are_the_same_and_follow_their_files(tmp_path):
    folder = shutil.copytree(resources.MATRICES, tmp_path / "matrices")
    places = folder, tmp_path / "measured", tmp_path / "copies"
    compiled_matrix(*places)
    loaded, plain = compiled_matrix(*places), read_matrix(folder)
    assert vars(loaded) == vars(plain)
    (folder / "images.yaml").write_text("other: 2.40\n")
    assert compiled_matrix(*places).bases[0].image == "other"


@pytest.mark.skipif(sys.platform != "linux", reason="uses sh")
def test_a_variable_stays_text_for_apptainer():
    odd = """it's "$(touch x)" `id` \\ {{ BASE_IMAGE }} %post"""
    files = render_container("apptainer", Recipe(LOCK, ENVIRONMENT, {"ODD": odd}, Network()), "debian:12", "a", "..")
    assert "touch" not in files["envbuild.def"]
    assert sh("sh", "-c", files["envbuild/variables.sh"] + "printenv ODD") == f"{odd}\n"


def test_a_tag_follows_the_content_and_not_the_mirrors():
    def tag(variables=None, network=None, base="debian:12"):
        return content_digest(Recipe(LOCK, ENVIRONMENT, variables or {}, network or Network()), base)

    assert tag() == tag(network=Network(index="https://mirror.example.org", apt_mirror="http://apt.example.org"))
    assert len({tag(), tag({"A": "1"}), tag(base="debian:11")}) == 3
