"""A stratified sample whose units are answered one by one, for as long as a person cares to.

Units are sorted into three strata by how likely a yes is, and each stratum is shuffled. The order
deals from all three, faster from the likelier. Wherever the answers stop, those of a stratum are
a random sample of it, and a beta-binomial says what its unanswered units may add. A wrong guess
of a unit's stratum only makes the interval wider.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import scipy  # Its parts load when they are first used, and a first page uses none.
from numpy.typing import NDArray

from rework.statistics.estimates import Floats

Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]

TAIL = 0.025
_TAIL_OF_COSTS = 0.01  # A few long turns make a total of minutes lumpier than a beta is.
MIN_ANSWERS = 10  # With fewer, a round's interval says next to nothing.

# For each stratum: the share of yeses that is expected of it, and how fast it is dealt from.
GUESSES = np.array([0.15, 0.3, 0.55])
WEIGHTS = np.array([1.0, 1.6, 1.8])
FIRST = 1e9  # The weight of a unit that is asked before all others, and stands only for itself.
PRIOR_ANSWERS = 2.0  # What a guess is worth.

# In judging how far down the order a person got. A yes, or any answer in the likeliest stratum,
# says little, since those are the units that a person also picks out of turn.
_IF_PLAIN_NO, _IF_OTHER_ANSWER, _IF_UNANSWERED = 1.0, 0.1, -0.15
_LOPSIDED = 12.0  # A G statistic, of answered against unanswered, that skipping seldom reaches.
_MIN_IN_PART = 3
_LEAST_KNOWN, _LEAST_IF_PICKED = 0.2, 0.5


@dataclass(frozen=True)
class Estimated:
    value: float
    low: float
    high: float
    deliveries: int  # Those that it is about. A round with too few answers is left out.

    def as_share(self) -> dict[str, float]:
        """As the review's JSON gives it."""
        return {"share": self.value, "low": self.low, "high": self.high}

    def plus(self, known: float) -> "Estimated":
        return Estimated(self.value + known, self.low + known, self.high + known, self.deliveries)


def priorities(weights: Floats, random: np.random.Generator) -> Floats:
    """The lowest is asked first. Units of one weight are shuffled, and evenly spaced."""
    found = np.empty(len(weights))
    for weight in np.unique(weights):
        size = int((weights == weight).sum())
        places = random.permutation(size) + 1 - random.random(size)
        found[weights == weight] = places / size / weight
    return found


class Sample:
    """What the answers so far say of all units. The frame has one row for each:

    answer       null while there is none
    is_labelled  it is known by other means, whatever its place in the order
    round        those that were dealt together; a higher `number` is a later round
    priority     0 if it was known when it was dealt
    weight       its chance of being asked by priority p is p times this, up to 1
    stratum      0, 1 or 2
    day, project, contributor    numbers for what a person may have narrowed the questions to
    """

    def __init__(self, units: pl.DataFrame) -> None:
        self.units = units
        self.is_known: Flags = units["answer"].is_not_null().to_numpy()
        self.is_yes: Flags = units["answer"].fill_null(False).to_numpy()
        self._priority: Floats = units["priority"].to_numpy()
        self._weight: Floats = units["weight"].to_numpy()
        self._stratum = units["stratum"].to_numpy()
        self._is_given: Flags = (self._priority == 0) | units["is_labelled"].to_numpy()
        self.chance = np.zeros(len(units))  # Of being sampled. 0 where nothing speaks for a unit.
        self.is_sampled = np.zeros(len(units), bool)
        self.is_counted = np.zeros(len(units), bool)
        self.is_needed = np.zeros(len(units), bool)  # The next answers that make all count.
        rounds = units["round"].rank("dense").to_numpy()
        for round in np.unique(rounds):
            rows = np.flatnonzero(rounds == round)
            self._take_round(rows[np.argsort(self._priority[rows], kind="stable")])

    @cached_property
    def order(self) -> Rows:
        """The unanswered rows in the order of asking: the needed, and then the latest round's."""
        keys = (self._priority, -self.units["number"].to_numpy(), ~self.is_needed)
        rows = np.lexsort(keys)
        return rows[~self.is_known[rows]]

    def share(self, is_in: Flags | None = None) -> Estimated | None:
        """Of yeses, in all or in a part. None before there are answers enough."""
        is_in = self.is_counted if is_in is None else self.is_counted & is_in
        if not (size := int(is_in.sum())):
            return None
        found = (self.is_yes & is_in).astype(float)
        count = self.rest(is_in.astype(float), found, TAIL).plus(found.sum())
        low, high = min(round(count.low), count.value), max(round(count.high), count.value)
        return Estimated(float(count.value / size), float(low / size), float(high / size), size)

    def rest(self, cost: Floats, found: Floats, tail: float = _TAIL_OF_COSTS) -> Estimated:
        """What the unanswered units add to a total.

        `cost` is what a unit adds if it is a yes, and `found` what an answered one did add.
        Give a cost of 0 to the units outside a part, such as a week, for that part's total.
        """
        is_open = self.is_counted & (cost > 0) & ~self.is_sampled & (self.chance > 0)
        mean = variance = 0.0
        for stratum, guess in enumerate(GUESSES):
            if (costs := cost[is_open & (self._stratum == stratum)]).size:
                rate, worth = self._rate(stratum, guess, cost, found)
                spread = rate * (1 - rate) / (worth + 1)
                mean += rate * costs.sum()
                variance += spread * (costs.sum() ** 2 + worth * (costs**2).sum())
        # An answer out of turn speaks for no other, but it bounds what the rest can be.
        picked, unknown = found[is_open & self.is_known].sum(), cost[is_open & ~self.is_known]
        value, low, high = _within(mean, variance, cost[is_open].sum(), picked, unknown, tail)
        if unreached := cost[self.is_counted & ~self.is_known & (self.chance == 0)].sum():
            value += unreached * self.is_yes[self.is_known].mean()
            high += unreached
        return Estimated(float(value), float(low), float(high), int(self.is_counted.sum()))

    def expected(self, cost: Floats, found: Floats) -> Floats:
        """The value of `rest`, shared out among the unanswered units, so that parts add up."""
        rates = np.array([self._rate(*each, cost, found)[0] for each in enumerate(GUESSES)])
        shares = cost * rates[self._stratum] * (self.is_counted & ~self.is_known)
        return np.asarray(shares * self.rest(cost, found).value / (shares.sum() or 1))

    def _rate(self, stratum: int, guess: float, cost: Floats, found: Floats) -> tuple[float, float]:
        """The share of a stratum's cost that is expected to be found, and its worth in answers."""
        rows = self.is_sampled & (self._stratum == stratum) & (cost > 0)
        stands_for = 1 / self.chance[rows] - 1
        if not (weights := stands_for * cost[rows]).any():
            return guess, PRIOR_ANSWERS
        answers = weights.sum() ** 2 / (weights**2).sum()  # Kish's effective size.
        rate = stands_for @ found[rows] / weights.sum()
        worth = answers + PRIOR_ANSWERS
        return (rate * answers + guess * PRIOR_ANSWERS) / worth, worth

    def _take_round(self, rows: Rows) -> None:
        """The rows are in order of priority."""
        given, dealt = rows[self._is_given[rows]], rows[~self._is_given[rows]]
        self.is_sampled[given], self.chance[given] = True, 1
        parts = [(part, self._reach(part)) for part in self._parts(dealt)]
        answers = [int(self.is_known[part[:reach]].sum()) for part, reach in parts]
        # After skips, the last few answers cannot be told from answers out of turn.
        missing = max(MIN_ANSWERS - self.is_known[dealt].sum(), MIN_ANSWERS // 2 - sum(answers))
        if self.is_known[rows].all():
            self.is_counted[rows], self.is_sampled[rows], self.chance[rows] = True, True, 1
        elif missing <= 0:
            self.is_counted[given] = True
            for (part, reach), count in zip(parts, answers, strict=True):
                self._take_part(part, reach, count)
        elif self._is_mostly_given(given, rows):
            self.is_counted[rows] = True
        else:
            self._need(dealt, missing)

    def _take_part(self, rows: Rows, reach: int, answers: int) -> None:
        if answers < min(_MIN_IN_PART, len(rows)) and not self.is_known[rows].all():
            self._need(rows, _MIN_IN_PART - answers)
            return
        reach = len(rows) if self.is_known[rows].all() else reach
        bar = self._priority[rows[reach]] if reach < len(rows) else np.inf
        answered = self.is_known[rows[:reach]]
        self.is_counted[rows], self.is_sampled[rows[:reach]] = True, answered
        self.chance[rows] = np.minimum(1, self._weight[rows] * bar) * answered.mean()
        self.chance[rows[self._weight[rows] == FIRST]] = 1

    def _need(self, rows: Rows, count: int) -> None:
        self.is_needed[rows[~self.is_known[rows]][:count]] = True

    def _is_mostly_given(self, given: Rows, rows: Rows) -> bool:
        """Then the round counts without a sample, and its rest could be anything."""
        is_picked = (~self.is_yes[given]).sum() < _LEAST_KNOWN * len(given)
        least = _LEAST_IF_PICKED if is_picked else _LEAST_KNOWN
        return len(given) >= max(MIN_ANSWERS, least * len(rows))

    def _reach(self, rows: Rows) -> int:
        """How far down the order a person got. What is unanswered before that, they skipped."""
        is_plain_no = ~self.is_yes[rows] & (self._stratum[rows] < len(GUESSES) - 1)
        if_known = np.where(is_plain_no, _IF_PLAIN_NO, _IF_OTHER_ANSWER)
        evidence = np.where(self.is_known[rows], if_known, _IF_UNANSWERED)
        return int(np.argmax(np.concatenate([[0], evidence.cumsum()])))

    def _parts(self, rows: Rows) -> Iterator[Rows]:
        """A person who chose a project or a period got further in that part of the order."""
        reach = self._reach(rows)
        answered = self.is_known[rows[:reach]]
        best, side = _LOPSIDED, None
        for name in ("contributor", "project", "day") if not answered.all() else ():
            values = self.units[name].to_numpy()[rows]
            same = np.less_equal if name == "day" else np.equal
            choices = np.unique(values[:reach])
            scores = _lopsidedness(same(values[None, :reach], choices[:, None]), answered)
            if scores.max() > best:
                best, side = scores.max(), same(values, choices[scores.argmax()])
        if side is None:
            yield rows
        else:
            yield from self._parts(rows[side])
            yield from self._parts(rows[~side])


def _lopsidedness(sides: Flags, answered: Flags) -> Floats:
    """For each row of `sides`, the G statistic of that split against being answered."""

    def fit(hits: Floats, size: Floats) -> Floats:
        shares = np.stack([hits, size - hits]) / np.maximum(size, 1)
        return np.asarray((size * shares * np.log(np.maximum(shares, 1e-12))).sum(axis=0))

    hits, size = (sides & answered).sum(axis=1), sides.sum(axis=1)
    other_hits, other_size = answered.sum() - hits, len(answered) - size
    apart = fit(hits, size) + fit(other_hits, other_size)
    return 2 * (apart - fit(hits + other_hits, size + other_size))


def _within(
    mean: float, variance: float, most: float, picked: float, unknown: Floats, tail: float
) -> tuple[float, float, float]:
    """A total's value and interval, less what was `picked`: a beta on 0 to `most`."""
    if not unknown.size:
        return 0, 0, 0
    share = mean / most
    size = max(mean * (most - mean) / variance - 1, 0.01)
    shape = share * size, (1 - share) * size
    ends = np.minimum(1, np.array([picked, picked + unknown.sum()]) / most)
    under, over = scipy.special.betainc(*shape, ends)
    tails = [tail * over, 1 - tail * (1 - under)]
    low, high = scipy.special.betaincinv(*shape, tails) * most - picked
    # A total is made of whole units, so a fraction of a typical one at either end is none.
    low = 0 if low < unknown.mean() / 2 else low
    high = unknown.sum() if unknown.sum() - high < unknown.mean() / 2 else high
    value, low, high = np.clip([mean - picked, low, high], 0, unknown.sum())
    return value, min(low, value), max(high, value)
