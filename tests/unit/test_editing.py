"""Changing envbuild.yaml in place: each comment stays with its item, and nothing else moves."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envbuild import document
from envbuild.errors import InputError
from envbuild.matrix.load import load_matrix
from envbuild.project.edit import edited
from envbuild.project.spec import read_spec


def spec(text):
    return read_spec(document.parse(text, "envbuild.yaml"), load_matrix())


def change(text, **keys):
    return edited(text, spec(text), replace(spec(text), **keys), load_matrix(), "envbuild.yaml")


GROUPS = "packages:\n  # plots\n  - a\n  - b\n\n  # export\n  - c\ncuda: 12\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "packages", "after"),
    [
        ("packages:\n- a # 1\n- b # 2\n- c # 3\n", "a c", "packages:\n- a # 1\n- c # 3\n"),
        ("packages:\n- a # 1\n- b # 2", "a", "packages:\n- a # 1"),
        ("packages:\n  # why a\n  - a\n  - b\n", "b", "packages:\n  - b\n"),
        ("packages:\n  - a\n  # - off\n  # why b\n  - b\n# next\n", "a", "packages:\n  - a\n  # - off\n# next\n"),
        ("packages:\n  - a  # one\n       # more\n  - b\n", "b", "packages:\n  - b\n"),
        ("packages:\n  - a  # one\n       # more\n", "a b", "packages:\n  - a  # one\n       # more\n  - b\n"),
        (GROUPS, "b c", GROUPS.replace("  - a\n", "")),
        (GROUPS, "a b", "packages:\n  # plots\n  - a\n  - b\ncuda: 12\n"),
        ("packages:\n- a # 1\n- B_c==1 # 2\n", "b-c==2 d", "packages:\n- b-c==2 # 2\n- d\n"),
        ("packages:\n- a # 1\n", "b", "packages:\n- b\n"),
        ("cuda: 12\npackages:\n- a # 1\npython: 3.9\n", "", "cuda: 12\npython: 3.9\n"),
        ("packages: # mine\n- a\n", "", "packages: # mine\n"),
        ("cuda: 12\n# mine\npackages: [a]\n", "", "cuda: 12\n# mine\npackages: []\n"),
        ("cuda: 12\npackages: a\n", "", "cuda: 12\n"),
        ("packages: [a, b>=1,<2, c] # all\n", "a c", "packages: [a, c] # all\n"),
        ("packages: [a, b]\n", "b", "packages: [b]\n"),
        ("packages: [\n  a,  # 1\n  b,  # 2\n]\n", "b c", "packages: [\n  b,  # 2\n  c,\n]\n"),
        ("packages: [\n  a # 1\n]\n", "a b", "packages: [\n  a, # 1\n  b\n]\n"),
        ('{"packages": ["a"], "cuda": "12"}', "", '{"cuda": "12"}'),
    ],
)  # fmt: skip
def test_comments_stay_with_their_items(before, packages, after, newline):
    assert change(before.replace("\n", newline), packages=tuple(packages.split())) == after.replace("\n", newline)


def test_a_single_value_is_taken_out_and_mixed_line_ends_stay():
    assert (
        change("cuda: 12\r\npython: 3.9\nconda: [a=1]\n", python=None, conda=("a=2",)) == "cuda: 12\r\nconda: [a=2]\n"
    )
    assert change("python: 3.9 # old\n", python=None) == "python: # old\n"


def test_a_list_that_two_keys_share_is_refused():
    with pytest.raises(InputError, match="cannot change safely"):
        change("packages: &both [a, b]\nconstraints: *both\n", packages=("a",))


NAMES = st.lists(st.sampled_from("abcdef"), unique=True)
LAYOUTS = [
    lambda names: "packages:\n" + "".join(f"  # above {n}\n  - {n}==1  # beside {n}\n" for n in names),
    lambda names: "packages: [\n" + "".join(f"  # above {n}\n  {n}==1,  # beside {n}\n" for n in names) + "]\n",
]


@given(NAMES, NAMES, NAMES, st.sampled_from(LAYOUTS))
def test_any_change_keeps_the_comments_of_what_stays_and_no_others(old, wanted, moved, layout):
    new = [name for name in old if name in wanted] + [name for name in wanted if name not in old]
    packages = tuple(f"{name}=={1 + (name in moved)}" for name in new)
    text = change(f"cuda: 12\n{layout(old)}python: 3.9\n", packages=packages)
    assert spec(text).packages == packages
    lines = text.splitlines()
    for name in old:
        beside = [index for index, line in enumerate(lines) if line.endswith(f"beside {name}")]
        assert len(beside) == (name in new) == (f"above {name}" in text)
        assert all(f"{name}==" in lines[index] and lines[index - 1].endswith(f"above {name}") for index in beside)
