"""Intervals that resample whole clusters, since one cluster's units are not independent."""

import numpy as np

from rework.statistics.estimates import Draws, Floats, rounded
from rework.statistics.rows import Estimate, Share

_PICKS_AT_ONCE = 100_000


def resampled_sums(table: Floats, seed: int, resamples: int) -> Floats:
    """The column sums of each resample of a table that has one row per cluster."""
    draws, clusters = Draws(seed), len(table)
    batch = max(1, _PICKS_AT_ONCE // clusters)
    sums = []
    for done in range(0, resamples, batch):
        picks = draws.uniform(min(batch, resamples - done) * clusters) * clusters
        sums.append(table[picks.astype(int).reshape(-1, clusters)].sum(axis=1))
    return np.concatenate(sums)


def ratio_estimate(
    observed: Floats, resampled: Floats, confidence: float, exact: Share | None
) -> Estimate:
    """The percentile interval of a part over a whole: the two columns of both tables."""
    part, whole = observed.sum(axis=0)
    parts, wholes = resampled[resampled[:, 1] > 0].T
    if not len(wholes):
        return Estimate(value=None, low=None, high=None)
    tail = (1 - confidence) / 2
    bounds = [*np.quantile(parts / wholes, [tail, 1 - tail])]
    # Few clusters, or few alerts, make a resampled interval far too narrow.
    if exact:
        bounds += [exact["low"], exact["high"]]
    return Estimate(
        value=rounded(part / whole), low=rounded(min(bounds)), high=rounded(max(bounds))
    )
