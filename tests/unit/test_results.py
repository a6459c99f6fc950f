"""The JSON of the results that take too long to come by through their commands."""

from packaging.version import Version

from envbuild.backends.base import Item
from envbuild.speed.statistics import Ratio
from envbuild.speed.trials import Comparison
from envbuild.steps.compare import Bisection, CompareResult
from envbuild.steps.prune import Pruned


def test_only_a_certain_slowdown_beyond_the_limit_is_too_slow():
    ratios = {"slow": Ratio(2, 1.8, 2.2, 1, 2), "noisy": Ratio(2, 0.9, 4, 1, 2), "mild": Ratio(1.2, 1.1, 1.3, 1, 1.2)}
    comparison = Comparison(ratios, [("numpy", "1.26", "2.0")], {"device": "CPU"})
    data = CompareResult(comparison, 1.5).to_json()
    assert data["too_slow"] == ["slow"]
    assert [each["verdict"] for each in data["workloads"]] == ["slower", "same", "slower"]
    assert data["differences"] == [{"what": "numpy", "first": "1.26", "second": "2.0"}]
    assert CompareResult(comparison, None).too_slow == []


def test_a_bisection_gives_its_releases_as_text():
    good, gap, bad = map(Version, ("2.5.2", "2.6.0", "2.6.1"))
    assert Bisection("paddle", "fails", good, bad, [gap], [(bad, "fails", "It crashes.")]).to_json() == {
        "framework": "paddle",
        "trouble": "fails",
        "last_good": "2.5.2",
        "first_bad": "2.6.1",
        "untried": ["2.6.0"],
        "steps": [{"version": "2.6.1", "outcome": "fails", "detail": "It crashes."}],
    }


def test_what_prune_frees_is_exact_only_without_images():
    cache, image = Item("cache", "/c", "spare", print, 3), Item("image", "i:1", "spare", print, 4)
    assert Pruned([cache], dry_run=True).to_json() == {
        "removed": [{"kind": "cache", "location": "/c", "reason": "spare", "bytes": 3}],
        "bytes": 3,
        "dry_run": True,
    }
    assert Pruned([cache], False).size_is_exact
    assert not Pruned([cache, image], False).size_is_exact
