"""conda's packages as of a day, with the real solver on a channel on loopback."""

from datetime import date

import pytest
from packaging.version import Version

from envbuild.locking.conda import solve_conda
from envbuild.locking.dated_conda import solve_as_of
from envbuild.network.settings import Network
from tests.support.channel import Channel


@pytest.fixture
def as_of(matrix, index, tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILD_HOME", str(tmp_path))
    channel = Channel(index)
    for day, version in (("2021-01-01", "1"), ("2023-01-01", "2"), ("2025-01-01", "3")):
        channel.add("python", f"3.9.{version}", "0", ["openssl", "ca-certificates"], day=day)
        for name in ("openssl", "ca-certificates", "ffmpeg", "gcc"):
            channel.add(name, version, "0", day=day)
        if version != "1":
            channel.add("young", version, "0", day=day)

    def solve(specs, kept, day):
        return solve_conda(specs, "linux-64", Version("2.28"), None, Network(conda_channel=channel.url), kept, (), day)

    def solved(*specs, tools=(), before=()):
        exempt, earlier = ["python 3.9.*", *tools], solve(before, (), None) if before else ()
        layer = solve_as_of(matrix, date(2022, 1, 1), [*exempt, *specs], exempt, earlier, solve)
        return {each.name: each.version for each in layer.packages}, [each.name for each in layer.late]

    return solved


def test_what_is_asked_for_is_of_the_day_on_top_of_todays_python(as_of):
    assert as_of("ffmpeg") == ({"python": "3.9.3", "openssl": "3", "ca-certificates": "3", "ffmpeg": "1"}, [])


def test_a_package_that_came_later_is_taken_at_its_first_release_and_moves_no_other(as_of):
    found, late = as_of("ffmpeg", "young")
    assert (found["ffmpeg"], found["young"], late) == ("1", "2", ["young"])


def test_a_compiler_that_no_longer_fits_becomes_todays_and_the_rest_stays(as_of):
    found, late = as_of("ffmpeg", tools=["gcc >=2"], before=["python 3.9.2", "gcc 1", "ffmpeg 1"])
    assert (found["gcc"], found["python"], found["ffmpeg"], late) == ("3", "3.9.2", "1", [])
