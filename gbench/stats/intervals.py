"""Intervals for one group of runs. They speak for the models and tasks in it, and no others."""

from functools import cache
from math import ceil, floor

import numpy as np
import scipy  # its `stats`, which is slow to import, comes on first use
from numpy.typing import NDArray

from gbench.stats.headline import LEVEL


@cache
def rate_interval(successes: int, runs: int) -> tuple[float, float]:
    """Wilson's interval with continuity correction: without, five runs cover as little as 83%."""
    if not runs:
        return np.nan, np.nan
    low, high = scipy.stats.binomtest(successes, runs).proportion_ci(LEVEL, method="wilsoncc")
    return float(low), float(high)


@cache
def upper_bound(events: int, runs: int) -> float:
    """The exact one-sided bound on a rate: about 3 / runs when nothing was seen."""
    return float(scipy.stats.binomtest(events, runs, alternative="less").proportion_ci(LEVEL).high)


def share_interval(shares: NDArray[np.float64]) -> tuple[float, float]:
    """For the mean of values from 0 to 1, which varies no more than a rate of the same size."""
    total, runs = round(float(np.nansum(shares)), 9), int(np.sum(~np.isnan(shares)))
    return rate_interval(floor(total), runs)[0], rate_interval(ceil(total), runs)[1]


def median_interval(values: NDArray[np.float64]) -> tuple[float, float]:
    """Two of the values that enclose their median, whatever its distribution. It takes six."""
    ordered = np.sort(values[~np.isnan(values)])
    low, high = _median_ranks(len(ordered))
    if np.isnan(low):
        return np.nan, np.nan
    return float(ordered[int(low)]), float(ordered[int(high)])


@cache
def _median_ranks(n: int) -> tuple[float, float]:
    if not n:
        return np.nan, np.nan
    low, high = scipy.stats.quantile_test(np.arange(float(n))).confidence_interval(LEVEL)
    return low, high
