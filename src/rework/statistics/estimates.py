"""Exact intervals and tests, rounded so that every machine prints the same figures.

A figure that the data cannot give is None, never NaN.
"""

from collections.abc import Iterable, Sequence
from typing import SupportsInt, TypedDict

import numpy as np
import scipy  # Its parts load when they are first used. scipy.stats takes too long to.
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_PICKS_AT_ONCE = 100_000


class Share(TypedDict):
    """`count` of `of` units, with the exact interval."""

    count: int
    of: int
    share: float | None
    low: float | None
    high: float | None


class Estimate(TypedDict):
    value: float | None
    low: float | None
    high: float | None


class Spread(TypedDict):
    """One quantity over sessions. The median has an interval if there are enough."""

    sessions: int
    total: float
    median: float | None
    low: float | None
    high: float | None
    minimum: float | None
    lower_quartile: float | None
    upper_quartile: float | None
    maximum: float | None


class Clock(TypedDict):
    """The rule "alert at step k"."""

    step: int
    caught: Share
    false_alerts: Share
    lead: Spread


class ClockComparison(TypedDict):
    """A rule against the earliest clock that has no more false alerts."""

    clock: Clock
    only_rule: int  # Rework sessions that the one caught and the other missed.
    only_clock: int
    p: float


class ControlTest(TypedDict):
    """Cases against controls of the same stratum, all cut at the same point."""

    cases: int
    left_out: int  # Cases with no edit yet, or no control.
    controls: int  # Places in the sets: a session may hold several.
    alerted: int
    expected: float
    case_share: float | None
    control_share: float | None  # The mean over the cases of the share of their controls alerted.
    p: float | None


def rounded(value: float) -> float:
    # The first rounding removes the noise that could tip a tie; adding zero removes a minus zero.
    return round(round(float(value), 11), 6) + 0.0


def rounded_p(value: float) -> float:
    return float(f"{float(f'{min(value, 1):.9g}'):.4g}")


def ratio(part: float, whole: float) -> float | None:
    return rounded(part / whole) if whole else None


def exact_bounds(count: ArrayLike, of: ArrayLike, confidence: float) -> tuple[Floats, Floats]:
    """The Clopper-Pearson interval of each count."""
    hits, misses, tail = np.asarray(count), np.subtract(of, count), (1 - confidence) / 2
    low = scipy.special.betaincinv(np.where(hits > 0, hits, 1), misses + 1, tail)
    high = scipy.special.betaincinv(hits + 1, np.where(misses > 0, misses, 1), 1 - tail)
    return np.where(hits > 0, low, 0.0), np.where(misses > 0, high, 1.0)


def share(count: SupportsInt, of: int, confidence: float = 0.95) -> Share:
    if not of:
        return Share(count=0, of=0, share=None, low=None, high=None)
    count = int(count)
    low, high = (rounded(float(bound)) for bound in exact_bounds(count, of, confidence))
    return Share(count=count, of=of, share=ratio(count, of), low=low, high=high)


def spread(values: Iterable[float], confidence: float = 0.95) -> Spread:
    """The median's interval is a pair of order statistics, so it assumes no distribution."""
    ordered = np.sort(np.fromiter(values, dtype=np.float64))
    size = len(ordered)
    rank = int(np.sum(scipy.special.bdtr(np.arange(size // 2), size, 0.5) <= (1 - confidence) / 2))
    quantiles: Sequence[float | None] = [None] * 5
    if size:
        quantiles = [rounded(value) for value in np.quantile(ordered, [0, 0.25, 0.5, 0.75, 1])]
    minimum, lower_quartile, median, upper_quartile, maximum = quantiles
    return Spread(
        sessions=size,
        total=rounded(ordered.sum()),
        median=median,
        low=rounded(ordered[rank - 1]) if rank else None,
        high=rounded(ordered[-rank]) if rank else None,
        minimum=minimum,
        lower_quartile=lower_quartile,
        upper_quartile=upper_quartile,
        maximum=maximum,
    )


def hypergeometric(members: int, marked: int, drawn: int) -> Floats:
    """The chances that 0, 1, 2… marked members are among those drawn at random."""
    if drawn == 1:
        return np.array([1 - marked / members, marked / members])
    unmarked = members - marked
    fewest = max(0, drawn - unmarked)
    counts = np.arange(fewest, min(marked, drawn) + 1)
    cells = np.array([counts, marked - counts, drawn - counts, unmarked - drawn + counts])
    log_ways = -scipy.special.gammaln(cells + 1).sum(axis=0)
    ways = np.exp(log_ways - log_ways.max())
    return np.concatenate([np.zeros(fewest), ways / ways.sum()])


def fisher_p(first: Share, second: Share) -> float | None:
    """Fisher's exact test that the first share is the greater."""
    if not (first["of"] and second["of"]):
        return None
    members, marked = first["of"] + second["of"], first["count"] + second["count"]
    return rounded_p(hypergeometric(members, marked, first["of"])[first["count"] :].sum())


def mcnemar_p(wins: int, losses: int) -> float:
    """The exact test that, where two rules differ on a session, the first is more often right."""
    if not wins:
        return 1.0
    return rounded_p(scipy.special.betainc(wins, losses + 1, 0.5))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's correction. A test that could not be run still counts in the family."""
    corrected: list[float | None] = [None] * len(p_values)
    highest = 0.0
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    for rank, (p, index) in enumerate(ranked):
        highest = max(highest, p * (len(p_values) - rank))
        corrected[index] = rounded_p(highest)
    return corrected


class Draws:
    """Seeded uniform numbers. NumPy keeps the raw stream stable, but not its distributions."""

    def __init__(self, seed: int) -> None:
        self._bits = np.random.PCG64(seed)

    def uniform(self, size: int) -> Floats:
        return (self._bits.random_raw(size) >> np.uint64(11)) * 2.0**-53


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
