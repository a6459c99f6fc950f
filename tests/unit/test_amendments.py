"""What `add` and `remove` make of envbuild.yaml, and how two locks are compared. Nothing here solves."""

from dataclasses import replace

import pytest

from envbuild import api
from envbuild.cli.changes import print_changes
from envbuild.progress import Progress
from envbuild.project import folder
from envbuild.project.amendments import is_framework, with_conda, with_packages
from envbuild.project.changes import changes_between
from envbuild.project.lock import Wheel
from envbuild.project.lockfile import dump_lock
from envbuild.project.spec import Spec
from tests.support.locks import ENVIRONMENT, LOCK

GIT = "git+https://example.org/team/tool"
OLD, NEW = 'a<2; python_version < "3.9"', 'a; python_version >= "3.9"'


@pytest.mark.parametrize(
    ("listed", "added", "result"),
    [
        (["A_b==1", "c"], "a.B>=2", ["a.B>=2", "c"]),
        (["a==1"], "A", ["a==1"]),
        (["a[x] ==1"], "a[y]", ["a[x,y] ==1"]),
        (["a[x]==1"], "a==2", ["a[x]==2"]),
        ([OLD, NEW], "a==3", ["a==3"]),
        ([OLD, NEW], "a==3;python_version>='3.9'", [OLD, "a==3;python_version>='3.9'"]),
        ([OLD], NEW, [OLD, NEW]),
        ([f"{GIT}.git@v1"], f"{GIT}@v2", [f"{GIT}@v2"]),
        ([f"{GIT}#subdirectory=a"], f"{GIT}#subdirectory=b", [f"{GIT}#subdirectory=a", f"{GIT}#subdirectory=b"]),
        (["./src[dev]"], "-e ./src", ["-e ./src[dev]"]),
        (["./src"], "known==2", ["known==2"]),
        (["a==1"], "./a-2-py3-none-any.whl", ["./a-2-py3-none-any.whl"]),
    ],
)
def test_a_package_takes_the_place_of_its_earlier_entries(listed, added, result):
    assert with_packages(Spec(packages=tuple(listed)), [added], {"./src": "known"}).packages == tuple(result)


def test_conda_entries_and_frameworks_are_told_by_name(matrix):
    assert with_conda(Spec(conda=("a=1", "b=1")), ["A", "b >=2", "c"]).conda == ("a=1", "b >=2", "c")
    named = [
        "PyTorch",
        "paddlepaddle_gpu==2.6",
        "torchvision",
        "torch/",
        "./torch",
        "torch @ https://example.org/t.whl",
    ]
    assert [is_framework(text, matrix) for text in named] == [True, True, False, False, False, False]


@pytest.mark.parametrize(
    ("call", "code", "cause"),
    [
        (lambda project: project.add(), "bad-usage", "Name a package"),
        (lambda project: project.add("a b"), "bad-usage", "not a requirement"),
        (lambda project: project.add("python=3.9"), "bad-usage", "Python is not a package"),
        (lambda project: project.add("nvidia::cuda", conda=True), "bad-usage", "conda-forge only"),
        (lambda project: project.add(editable=GIT), "bad-usage", "-e takes a folder"),
        (lambda project: project.remove("tqmd"), "not-listed", "Did you mean 'tqdm'"),
        (lambda project: project.remove(["tqdm", "./gone"]), "not-listed", "./gone is not in envbuild.yaml"),
        (lambda project: project.remove("tqdm", conda=True), "not-listed", "not under `conda`"),
        (lambda project: project.remove("PyTorch"), "no-framework", "Without torch"),
        (lambda project: project.lock(check=True, upgrade_package="a"), "bad-usage", "--check leaves the lock"),
        (lambda project: project.up(locked=True, upgrade_package="a"), "bad-usage", "--locked leaves the lock"),
    ],
)
def test_a_bad_request_changes_nothing(tmp_path, call, code, cause):
    (tmp_path / "envbuild.yaml").write_text(text := "frameworks: [torch]\npackages: [tqdm]\n")
    with pytest.raises(api.InputError, match=cause) as caught:
        call(api.Project(tmp_path))
    assert caught.value.code == code
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"envbuild.yaml": text}


def test_add_needs_a_project(tmp_path):
    with pytest.raises(api.InputError, match=r"no envbuild\.yaml"):
        api.Project(tmp_path).add("torch")


def test_the_spec_is_put_back_if_the_lock_cannot_be_written(tmp_path, matrix, monkeypatch):
    (tmp_path / "envbuild.yaml").write_text("frameworks: [torch]\n")
    write = folder.write_atomically

    def full_disk(path, *content):
        if path.name == "envbuild.lock":
            raise OSError("full")
        write(path, *content)

    monkeypatch.setattr(folder, "write_atomically", full_disk)
    with pytest.raises(OSError, match="full"):
        folder.Project.open(tmp_path, Spec(packages=("six",)), matrix).save(LOCK, Progress())
    assert (tmp_path / "envbuild.yaml").read_text() == "frameworks: [torch]\n"


def test_every_kind_of_change_is_shown(capsys):
    (pip, python), (six, torch) = ENVIRONMENT.conda, ENVIRONMENT.wheels
    tool = Wheel("tool", "1", "tool-1.tar.gz", "e" * 64, "sources", origin=GIT, commit="1" * 40)
    old = replace(ENVIRONMENT, wheels=(replace(six, name="gone"), six, tool, torch))
    wheels = (
        replace(six, name="new"),
        replace(six, version="1.9"),
        replace(tool, commit="2" * 40),
        replace(torch, version="2.9.1+cpu"),
    )
    conda = (replace(pip, build="pyh_1", sha256="0" * 64), replace(python, version="3.10.12"))
    print_changes(changes_between([old], [replace(old, wheels=wheels, conda=conda)]))
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()] == [
        "Packages: 1 removed, 1 added, 1 downgraded, 3 changed, 1 upgraded",
        "- gone 1.10",
        "+ new 1.10",
        "~ six 1.10 -> 1.9 downgraded",
        "~ tool 1 (1111111111) -> 1 (2222222222)",
        "~ torch 2.9.1+cu126 -> 2.9.1+cpu",
        "~ pip 25.0 (pyh_0) -> 25.0 (pyh_1) conda",
        "~ python 3.10.4 -> 3.10.12 conda",
    ]


def test_environments_are_paired_by_their_hosts_and_a_whole_one_gets_one_line(capsys):
    def named(*names):
        return replace(ENVIRONMENT, name=names[0], hosts=dict.fromkeys(names, ENVIRONMENT.hosts["default"]))

    changes = changes_between([named("a", "b"), named("c")], [named("b"), named("d")])
    print_changes(changes)
    assert capsys.readouterr().out == "Packages in d: 4 added\nPackages in c: 4 removed\n"
    assert replace(LOCK, changes=changes) == LOCK
    assert dump_lock(replace(LOCK, changes=changes)) == dump_lock(LOCK)
