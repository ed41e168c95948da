"""The days on which something changed, each offered for a comparison."""

from itertools import groupby
from typing import Any

from rework.review.review import Review

_OPEN = 6  # Days; the earlier ones are folded.
_FOLDED = 60


def context(review: Review) -> dict[str, Any]:
    by_day = groupby(reversed(review.timeline), lambda milestone: milestone.at.date())
    days = [(day, list({each.title: each for each in group}.values())) for day, group in by_day]
    return {"latest": days[:_OPEN], "earlier": days[_OPEN : _OPEN + _FOLDED]}


def lines(review: Review) -> list[str]:
    return []
