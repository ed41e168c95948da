"""A sample's share on one side of a line against the other: is the difference more than chance?

Unlike a sample's own interval, these do not close when every unit is answered, since one span of
the same habits differs from the next by luck. Yeses come in runs, so the frame's `session_id` is
the unit whose luck is counted.
"""

import math
from dataclasses import dataclass

import polars as pl
import scipy

from rework.statistics.samples import TAIL, Estimated, Flags, Sample

MIN_SESSIONS = 2  # With answers, on each side: one session cannot show how sessions differ.
_MOST_DETECTABLE = 0.2  # The usual share itself: were all rework to end, that would not show.


@dataclass(frozen=True)
class Side:
    share: Estimated
    sessions: int  # With answers.


@dataclass(frozen=True)
class Comparison:
    before: Side | None
    after: Side | None
    difference: Estimated | None  # The share after, less the share before.

    @property
    def detectable(self) -> float | None:
        """About the smallest difference that would have been claimed."""
        return (self.difference.high - self.difference.low) / 2 if self.difference else None

    @property
    def is_different(self) -> bool:
        return self.difference is not None and (self.difference.low > 0 or self.difference.high < 0)

    @property
    def can_tell(self) -> bool:
        return self.is_different or (self.detectable or 1) <= _MOST_DETECTABLE


def compare(sample: Sample, is_before: Flags, is_after: Flags) -> Comparison:
    before, after = _side(sample, is_before), _side(sample, is_after)
    if not before or not after or min(before.sessions, after.sessions) < MIN_SESSIONS:
        return Comparison(before, after, None)
    return Comparison(before, after, _difference(before.share, after.share))


def _side(sample: Sample, is_in: Flags) -> Side | None:
    share, rows = sample.share(is_in), sample.is_sampled & sample.is_counted & is_in
    if not share or not rows.any():
        return None
    answers = sample.units.filter(rows).with_columns(worth=1 / sample.chance[rows])
    table = answers.group_by("session_id").agg(
        redone=(pl.col("worth") * pl.col("answer")).sum(), of=pl.col("worth").sum()
    )
    effective = _effective_size(table, len(answers), share.value)
    low, high = _wilson(share.value, effective, len(table))
    widened = Estimated(share.value, min(low, share.low), max(high, share.high), share.deliveries)
    return Side(widened, len(table))


def _effective_size(table: pl.DataFrame, answers: int, share: float) -> float:
    """How many independent answers would say as much, by the jackknife over sessions."""
    if len(table) < MIN_SESSIONS:
        return 1
    redone, of = table["redone"].to_numpy(), table["of"].to_numpy()
    without_each = (redone.sum() - redone) / (of.sum() - of)
    variance = without_each.var() * (len(table) - 1)
    if not variance or not 0 < share < 1:
        return len(table)  # The answers are all alike, which shows nothing of their runs.
    return float(min(answers, max(1, share * (1 - share) / variance)))


def _wilson(share: float, size: float, sessions: int) -> tuple[float, float]:
    spread = _critical(sessions) ** 2 / size
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4)
    low, high = ((share + spread / 2 + sign * half) / (1 + spread) for sign in (-1, 1))
    return max(0, low), min(1, high)


def _critical(sessions: int) -> float:
    return float(scipy.special.stdtrit(max(1, sessions - 1), 1 - TAIL))


def _difference(before: Estimated, after: Estimated) -> Estimated:
    """Newcombe's interval, which is built from the two shares' own."""
    value = after.value - before.value
    down = math.hypot(after.value - after.low, before.high - before.value)
    up = math.hypot(after.high - after.value, before.value - before.low)
    return Estimated(value, value - down, value + up, before.deliveries + after.deliveries)
