"""`exclude_newer`, with the real uv on an index on loopback that dates its files."""

from dataclasses import replace

import pytest

from envbuild.errors import InputError, NoBuildError
from envbuild.locking.staleness import why_stale
from tests.support.index import Index, wheel
from tests.unit.test_lock_policy import CPU, bench, versions  # noqa: F401

# Between torch 2.8.0 and 2.9.0.
DAY = "2025-09-15"
BEFORE, NEXT_DAY, LATER, LATEST = "2025-01-01", "2025-09-16", "2025-11-01", "2025-12-01"
DATED = f"frameworks: [torch<=2.9.1]\nsources: [vendor]\nexclude_newer: {DAY}\n"


@pytest.fixture
def shelf(bench):  # noqa: F811
    bench.publish("numpy", "2.0", BEFORE)
    for release, day in (("1.0", BEFORE), ("2.0", DAY), ("3.0", NEXT_DAY), ("4.0", LATER), ("9.0", LATEST)):
        bench.publish("demo", release, day)
    return bench


def said(shelf, start):
    return [note for note in shelf.notes if note.startswith(start)]


def test_all_is_as_at_the_end_of_the_day_but_for_what_must_be_new(shelf):
    shelf.publish("trainer", "1.0", BEFORE, requires=["demo", "certifi", "nvidia-ml-py"])
    shelf.publish("trainer", "9.0", LATER)
    for name in ("certifi", "nvidia-ml-py"):
        shelf.publish(name, "1.0", BEFORE)
        shelf.publish(name, "9.0", LATEST)
    lock = shelf.lock(DATED + "packages: [trainer]")
    expected = {"torch": "2.8.0+cpu", "trainer": "1.0", "demo": "2.0", "certifi": "9.0", "nvidia-ml-py": "9.0"}
    assert versions(lock).items() >= expected.items()
    assert lock.request["exclude_newer"] == (DAY,)
    assert said(shelf, ("Warning", "Newer")) == []


def test_a_pin_from_after_the_day_moves_what_it_needs_and_no_further(shelf):
    shelf.publish("trainer", "9.0", LATER, requires=["demo>=3", "helper"])
    shelf.publish("helper", "1.0", BEFORE)
    shelf.publish("helper", "2.0", LATER)
    locked = versions(shelf.lock(DATED + "packages: [trainer==9.0]"))
    assert locked.items() >= {"trainer": "9.0", "demo": "3.0", "helper": "1.0"}.items()
    assert said(shelf, "Newer") == [f"Newer than {DAY}, since nothing older fits: demo 3.0, trainer 9.0."]


@pytest.mark.long
@pytest.mark.parametrize("key", ["constraints", "overrides"])
def test_a_limit_takes_one_package_past_the_day(shelf, key):
    shelf.publish("trainer", "1.0", BEFORE, requires=["demo"])
    assert versions(shelf.lock(DATED + f"packages: [trainer]\n{key}: [demo>=4]"))["demo"] == "4.0"


@pytest.mark.long
def test_a_conflict_that_no_day_mends_is_not_blamed_on_the_day(shelf):
    shelf.publish("trainer", "1.0", BEFORE, requires=["demo<2"])
    with pytest.raises(NoBuildError, match="demo") as raised:
        shelf.lock(DATED + "python: 3.11\npackages: [trainer, demo>=2]")
    assert "exclude-newer" not in str(raised.value)


def test_far_behind_is_measured_from_the_newest_release_of_the_day(shelf):
    shelf.publish("trainer", "1.0", BEFORE, requires=["demo<2"])
    shelf.lock(DATED + "packages: [trainer, demo]")
    (warning,) = said(shelf, "Warning")
    assert f"demo is locked at 1.0, far behind its newest release on {DAY}, 2.0." in warning


def test_an_index_without_dates_is_named_and_the_day_holds_for_the_rest(shelf):
    for release in ("1.0", "2.0"):
        shelf.publish("plain", release, requires=["demo"])
    assert versions(shelf.lock(DATED + "packages: [plain]")).items() >= {"plain": "2.0", "demo": "2.0"}.items()
    (warning,) = said(shelf, "Warning")
    assert "no upload dates for plain, so `exclude_newer` does not hold there" in warning


@pytest.mark.long
def test_a_mirror_without_any_dates_gives_the_newest_and_says_so(shelf):
    shelf.index.uploaded.clear()
    assert versions(shelf.lock(DATED + "packages: [demo]"))["demo"] == "9.0"
    assert any("no upload dates for demo" in note for note in said(shelf, "Warning"))


def test_a_release_that_alone_has_no_date_is_not_passed_over_in_silence(shelf):
    shelf.publish("demo", "2.5")
    assert versions(shelf.lock(DATED + "packages: [demo]"))["demo"] == "2.0"
    (warning,) = said(shelf, "Warning")
    assert "dates only some files of demo" in warning
    assert versions(shelf.lock(DATED + "packages: [demo==2.5]"))["demo"] == "2.5"


@pytest.mark.parametrize(("asked", "locked"), [("demo", "0.5"), ("demo>=1", "2.0")])
def test_a_private_index_without_dates_comes_first_and_the_day_holds_for_the_public_one(shelf, asked, locked):
    private = Index()
    private.publishes_hashes = True
    private.add("/simple/demo", wheel("demo", "0.5"))
    shelf.network = replace(shelf.network, extra_indexes=(f"{private.url}/simple",))
    try:
        assert versions(shelf.lock(DATED + f"packages: [{asked}]"))["demo"] == locked
    finally:
        private.close()
    assert any("no upload dates for demo" in note for note in said(shelf, "Warning")) == (locked == "0.5")


@pytest.mark.long
def test_the_login_of_the_default_index_is_used(shelf):
    shelf.index.login = "me:S3cret"
    mirrors = dict.fromkeys(shelf.network.vendor_mirrors, shelf.index.url)
    shelf.network = replace(shelf.network, index=f"{shelf.index.url}/simple", vendor_mirrors=mirrors)
    assert versions(shelf.lock(DATED + "packages: [demo]"))["demo"] == "2.0"


@pytest.mark.long
def test_another_day_chooses_afresh(shelf):
    first = shelf.lock(DATED + "packages: [demo]")
    text = DATED.replace(DAY, "2025-11-20") + "packages: [demo]"
    shelf.want(text)
    assert why_stale(shelf, first, CPU).endswith("(exclude_newer)")
    assert versions(shelf.lock(text, first)).items() >= {"torch": "2.9.1+cpu", "demo": "4.0"}.items()


@pytest.mark.long
def test_a_day_to_come_holds_nothing_back_and_that_is_said(shelf):
    assert versions(shelf.lock(DATED.replace(DAY, "2999-01-01") + "packages: [demo]"))["demo"] == "9.0"
    assert said(shelf, "2999-01-01 is yet to come")


@pytest.mark.parametrize("text", ["yesterday", "2023", "2023-02-30", "30.06.2023", "[2023-06-30]"])
def test_what_is_no_date_is_refused(shelf, text):
    with pytest.raises(InputError, match="exclude_newer"):
        shelf.want(DATED.replace(DAY, text))
