"""Finds the first bad release by halving."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def first_bad(between: Sequence[T], is_bad: Callable[[T], bool | None]) -> tuple[int, int]:
    """Find by halving where a sequence turns from good to bad.

    `between` lies after a good one and before a bad one; `is_bad` gives None for one that cannot be tried.

    Returns the places of the last that is known good and the first that is known bad: -1 and len(between) for the ends.
    Any between those two could not be tried.
    """
    good, bad, skipped = -1, len(between), set[int]()
    while left := [index for index in range(good + 1, bad) if index not in skipped]:
        middle = left[len(left) // 2]
        answer = is_bad(between[middle])
        if answer is None:
            skipped.add(middle)
        elif answer:
            bad = middle
        else:
            good = middle
    return good, bad
