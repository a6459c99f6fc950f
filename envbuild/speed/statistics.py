"""The ratio of paired timings, with its confidence interval."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median, stdev
from typing import Literal

SpeedVerdict = Literal["slower", "faster", "same"]

# Student's t at 97.5%, from one degree of freedom on. The last stands for all later ones, which errs on the wide side.
_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160, 2.145, 2.131)
# A smaller difference is not called one, however certain: two builds of the same code differ by that much.
NOTABLE = 1.05


@dataclass(frozen=True)
class Ratio:
    """The second's time over the first's, with a 95% interval, and the median seconds of each."""

    ratio: float
    low: float
    high: float
    first: float
    second: float

    @classmethod
    def of(cls, first: Sequence[float], second: Sequence[float]) -> Ratio:
        """Compute the ratio from two series of timings.

        Each pair was taken together, so a load on the machine that comes and goes cancels out.
        """
        logs = [math.log(b / a) for a, b in zip(first, second, strict=True)]
        middle, half = fmean(logs), _T[min(len(logs) - 1, len(_T)) - 1] * stdev(logs) / math.sqrt(len(logs))
        return cls(math.exp(middle), math.exp(middle - half), math.exp(middle + half), median(first), median(second))

    @property
    def verdict(self) -> SpeedVerdict:
        """How the second compares: `same` unless the whole interval lies beyond a notable difference."""
        return "slower" if self.low > NOTABLE else "faster" if self.high < 1 / NOTABLE else "same"

    def exceeds(self, limit: float) -> bool:
        """Tell whether the ratio is beyond the limit, and the slowdown is not by chance."""
        return self.ratio > limit and self.low > 1
