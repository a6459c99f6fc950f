"""How old a source is, and what follows from that: its commit, its requirements and its build tools."""

import io
import tarfile
import zipfile
from datetime import date, datetime

import pytest

from envbuild.locking.declared import declared_in
from envbuild.locking.old_tools import age_of, packed_on
from envbuild.locking.snapshots import take
from envbuild.plan.survey import survey
from envbuild.project.origins import parse_origin
from envbuild.shipped.building.requirements import mend_metadata
from tests.support.index import source_package
from tests.support.tools import commit, program, sh
from tests.unit.test_lock_policy import TORCH, bench  # noqa: F401

INFO = "Metadata-Version: 2.2\nName: old\nVersion: 1.0\n"
SETUP = {"PKG-INFO": INFO, "setup.py": "from setuptools import setup\nsetup(name='old', version='1.0')\n"}
PROJECT_TABLE = {"pyproject.toml": "[project]\nname = 'old'\nversion = '1.0'\n"}


def packed(folder, day, files):
    path = folder / "old-1.0.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"old-1.0/{name}")
            member.size, member.mtime = len(text), datetime.fromisoformat(f"{day}T12:00+00:00").timestamp()
            archive.addfile(member, io.BytesIO(text.encode()))
    return path


@pytest.mark.parametrize(
    ("day", "files", "expected"),
    [
        ("2019-05-06", SETUP, date(2019, 5, 6)),
        ("2024-05-06", SETUP | PROJECT_TABLE | {"old.egg-info/PKG-INFO": INFO}, date(2024, 5, 6)),
        # A fixed time says nothing, and neither does an archive that no packaging tool made.
        ("1980-01-02", SETUP, date(2021, 1, 1)),
        ("2019-05-06", {"setup.py": SETUP["setup.py"]}, date(2021, 1, 1)),
        ("2020-02-02", {"PKG-INFO": INFO} | PROJECT_TABLE, None),
    ],
)
def test_a_source_is_as_old_as_its_archive_shows_or_else_as_the_project(tmp_path, day, files, expected):
    archive = packed(tmp_path, day, files)
    assert age_of(archive, survey(archive), date(2021, 1, 1)).day == expected


def test_a_zip_archive_shows_its_month(tmp_path):
    with zipfile.ZipFile(tmp_path / "old-1.0.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo("old-1.0/PKG-INFO", (2016, 7, 8, 0, 0, 0)), INFO)
    assert packed_on(tmp_path / "old-1.0.zip") == date(2016, 7, 1)


@pytest.mark.parametrize(
    ("listing", "requires", "is_lax"),
    [
        ("six==1.*\nnumpy>=1.18.0\n", ("six==1.*", "numpy>=1.18.0"), False),
        ("torch>=1.8.*\n", ("torch>=1.8",), True),
        ("[other]\nopencv-python>=3.\nnot a requirement\n", ('opencv-python>=3 ; extra == "other"',), True),
    ],
)
def test_requirements_that_only_old_tools_took_are_mended(tmp_path, listing, requires, is_lax):
    declared = declared_in(packed(tmp_path, "2020-01-01", SETUP | {"old.egg-info/requires.txt": listing}))
    assert (declared.requires, declared.is_lax) == (requires, is_lax)


def test_a_built_wheel_has_its_requirements_mended_and_nothing_else(tmp_path):
    text = "Author: Müller\r\nRequires-Dist: opencv-python (>=3{}) ; extra == 'all'\r\n\r\nNeeds Python >=3.\r\n"
    (tmp_path / "METADATA").write_bytes(text.format(".").encode())
    mend_metadata(tmp_path / "METADATA")
    assert (tmp_path / "METADATA").read_bytes() == text.format("").encode()


def test_a_requirement_that_cannot_be_mended_is_not_dropped(tmp_path):
    assert declared_in(packed(tmp_path, "2020-01-01", SETUP | {"old.egg-info/requires.txt": "not a name"})) is None


@pytest.mark.parametrize(
    ("packed_day", "more", "setuptools"),
    [
        ("2020-06-01", "", "57.0"),
        pytest.param("2022-06-01", "", "66.0", marks=pytest.mark.long),
        pytest.param("2026-06-01", "", "81.0", marks=pytest.mark.long),
        pytest.param("2020-06-01", "constraints: [setuptools>=60]", "66.0", marks=pytest.mark.long),
        ("2024-06-01", "exclude_newer: 2024-07-01", "70.0"),
    ],
)
def test_a_source_gets_build_tools_that_its_age_allows(bench, packed_day, more, setuptools):  # noqa: F811
    days = {
        "57.0": "2021-05-01",
        "66.0": "2023-01-15",
        "70.0": "2024-05-01",
        "81.0": "2026-02-01",
        "82.0": "2026-03-01",
    }
    for release, day in days.items():
        bench.publish("setuptools", release, day)
    for name in ("wheel", "pip", "numpy"):
        bench.publish(name, "0.30", "2018-01-01")
    archive = packed(bench.root, packed_day, SETUP)
    bench.index.add("/simple/old", (archive.name, archive.read_bytes()), packed_day)
    (compiled,) = bench.lock(TORCH + f"python: 3.10\npackages: [old]\n{more}").environments[0].compiled
    assert {each.name: each.version for each in compiled.requires}["setuptools"] == setuptools


def test_a_branch_is_taken_as_of_the_day_and_a_tag_as_it_is(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILD_HOME", str(tmp_path / "home"))
    folder, commits = source_package(tmp_path / "tool", "tool"), []
    for year in (2020, 2022, 2024):
        (folder / "tool.py").write_text(f"YEAR = {year}\n")
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{year}-06-01T12:00:00Z")
        commits.append(commit(folder))
    sh(program("git"), "-C", folder, "tag", "v3")

    def taken(ref, day):
        return take(parse_origin(f"git+{folder.as_uri()}{ref}"), tmp_path, until=day)

    assert taken("", date(2022, 6, 1)).commit == commits[1]
    assert taken("@main", date(2022, 5, 31)).commit == commits[0]
    tagged = taken("@v3", date(2022, 6, 1))
    assert (tagged.commit, tagged.day) == (commits[2], date(2024, 6, 1))
    # Where the repository is younger than the day, its tip is taken.
    assert taken("", date(2019, 1, 1)).commit == commits[2]
