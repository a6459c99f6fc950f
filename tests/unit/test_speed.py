import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envbuild.speed.search import first_bad
from envbuild.speed.statistics import Ratio


def test_the_interval_is_students():
    ratio = Ratio.of([1, 1, 1], [2, 4, 8])
    # The logarithms to base 2 have a mean of 2 and a deviation of 1.
    assert (ratio.ratio, ratio.high) == pytest.approx((4, 2 ** (2 + 4.303 / 3**0.5)))


@pytest.mark.parametrize("true", [1, 4])
def test_the_interval_holds_the_true_ratio_19_times_in_20(true):
    generator = random.Random(0)

    def ratio():
        loads = [generator.uniform(1, 3) for _ in range(5)]
        return Ratio.of(*([load * factor * generator.lognormvariate(0, 0.1) for load in loads] for factor in (1, true)))

    ratios = [ratio() for _ in range(1000)]
    assert 930 < sum(each.low < true < each.high for each in ratios) < 970
    assert sum(each.verdict == ("slower" if true > 1 else "same") for each in ratios) > 980
    assert sum(each.exceeds(1.2) == (true > 1) for each in ratios) > 990


@given(st.lists(st.booleans(), max_size=20), st.integers(0, 20))
def test_halving_finds_the_boundary_or_the_gap_that_hides_it(buildable, boundary):
    asked = []

    def is_bad(index):
        asked.append(index)
        return index >= boundary if buildable[index] else None

    good, bad = first_bad(range(len(buildable)), is_bad)
    assert good < min(boundary, len(buildable)) <= bad
    assert not any(buildable[good + 1 : bad])
    assert len(asked) == len(set(asked))
    assert not all(buildable) or len(asked) <= len(buildable).bit_length()
