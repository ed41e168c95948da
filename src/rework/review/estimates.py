"""What a sample of answers says of all a person's deliveries, or of any part such as a week.

The frames come from `draws.draw`. The interval is for the deliveries at hand, so it closes once
all are answered. It rests on the random draw alone, and holds however wrong the likelihoods are.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
import scipy  # Its parts load when they are first used, and a first page uses none.
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

TAIL = 0.025


@dataclass(frozen=True)
class Estimated:
    value: float
    low: float
    high: float
    deliveries: int  # Those that it is about. A round with too few answers is left out.


def share(drawn: pl.DataFrame) -> Estimated | None:
    """The share of deliveries that were redone, or None before there are answers enough."""
    if (count := total(drawn.with_columns(one=1), "one")) is None:
        return None
    size = count.deliveries
    return Estimated(count.value / size, count.low / size, count.high / size, size)


def total(drawn: pl.DataFrame, cost: str) -> Estimated | None:
    """The sum of a column over the redone deliveries, or None before there are answers enough."""
    counted = drawn.filter(pl.col("chance").is_not_null())
    if counted.is_empty():
        return None
    costs = counted[cost].fill_null(0).cast(pl.Float64).to_numpy()
    chances = counted["chance"].to_numpy()
    is_known = counted["redone"].is_not_null().to_numpy()
    is_redone = counted["redone"].fill_null(False).to_numpy()
    is_found = is_redone & counted["is_sampled"].to_numpy()
    is_random = (chances > 0) & (chances < 1)

    certain = costs[is_found & ~is_random].sum()
    value, low, high = certain + _from_sample(
        costs[is_random], chances[is_random], is_found[is_random], is_known[is_random]
    )
    if unreachable := costs[chances == 0].sum():
        value += unreachable * (is_redone[is_known].mean() if is_known.any() else 0)
        high += unreachable

    # Every answer, sampled or not, bounds what the total can be.
    least = costs[is_redone].sum()
    value, low, high = np.clip([value, low, high], least, least + costs[~is_known].sum())
    return Estimated(float(value), float(min(low, value)), float(max(high, value)), len(counted))


def _from_sample(costs: Floats, chances: Floats, is_found: Flags, is_known: Flags) -> Floats:
    """The Horvitz-Thompson total, and the gamma interval for a weighted count of rare events.

    A sample may have found too few by luck, so the upper end allows for one more: a typical one
    of the deliveries that are still unanswered.
    """
    worth = costs / chances
    variances = worth**2 * (1 - chances)
    value, variance = worth[is_found].sum(), variances[is_found].sum()
    unanswered = costs * ~is_known
    typical = unanswered / unanswered.sum() if unanswered.any() else unanswered
    low = _gamma_quantile(value, variance, TAIL)
    high = _gamma_quantile(value + typical @ worth, variance + typical @ variances, 1 - TAIL)
    return np.array([value, low, high])


def _gamma_quantile(mean: float, variance: float, probability: float) -> float:
    if not variance:
        return mean
    return float(scipy.special.gammaincinv(mean**2 / variance, probability) * variance / mean)
