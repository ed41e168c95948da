"""The days on which something changed, each offered for a comparison."""

from datetime import date
from itertools import groupby
from typing import Any

from rework.review import wording
from rework.review.review import Review

_OPEN = 6  # Days; the earlier ones are folded.
_FOLDED = 60


def context(review: Review) -> dict[str, Any]:
    by_day = groupby(reversed(review.advice.timeline), lambda milestone: milestone.at.date())
    days = [(day, list({(e.title, *e.lines): e for e in group}.values())) for day, group in by_day]
    return {
        "latest": days[:_OPEN],
        "earlier": days[_OPEN : _OPEN + _FOLDED],
        "can_compare": can_compare,
    }


def lines(review: Review) -> list[str]:
    days = [each for each in review.advice.timeline if can_compare(review, each.at.date())]
    if not days or not review.share or review.comparison:
        return []
    last = days[-1]
    return [f"{last.title} on {wording.day(last.at)}; the page can compare before and since."]


def as_json(review: Review) -> list[dict[str, Any]]:
    return [
        {
            "at": each.at.astimezone().isoformat(timespec="seconds"),
            "kind": each.kind,
            "title": each.title,
            "session_id": each.session and each.session.session_id,
            "line": each.line,
            "lines": list(each.lines),
        }
        for each in review.advice.timeline
    ]


def can_compare(review: Review, day: date) -> bool:
    """Whether there is work on both sides of it."""
    return bool(review.days) and review.days[0] < day <= review.days[-1]
