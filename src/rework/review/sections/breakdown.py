"""The share of deliveries redone, beside the public corpora's, and the time by week."""

from collections import defaultdict
from datetime import date, timedelta
from typing import Any

from rework.review import wording
from rework.review.history import Turn
from rework.review.review import Review, Spending
from rework.text import plural

# By the corpus's folder: its name, and its share. A test holds these to the published data.
PUBLIC = {
    "01-exploration": ("First public corpus", 0.23),
    "02-confirmation": ("Second public corpus", 0.19),
    "03-advice": ("Third public corpus", 0.23),
}
_SHARES = sorted(share for _, share in PUBLIC.values())
_COLUMNS = 12  # Weeks in the chart. A list has all those with work.


def context(review: Review) -> dict[str, Any]:
    if not review.share:
        return {}
    weeks = _weeks(review)
    mondays = sorted(filter(None, weeks), reverse=True)
    # Every week up to the last has its column, so that a week without work shows as a gap.
    span = (mondays[0] - timedelta(weeks=n) for n in range(_COLUMNS if mondays else 0))
    return {
        "public": PUBLIC.values(),
        "scale": min(1, max(review.share.high, *_SHARES) * 1.1),
        "weeks": [(_week_name(review, monday), weeks[monday]) for monday in mondays]
        + ([("undated", weeks[None])] if None in weeks else []),
        "columns": [(day, weeks.get(day)) for day in sorted(span) if day >= mondays[-1]],
    }


def lines(review: Review) -> list[str]:
    if not (share := review.share):
        return []
    interval = f" ({share.low:.0%} to {share.high:.0%})" if share.low < share.high else ""
    deliveries = plural(share.deliveries, "delivery", "deliveries")
    public = f"in public logs, {_SHARES[0]:.0%} to {_SHARES[-1]:.0%}"
    return [f"{share.value:.0%}{interval} of {deliveries} were redone; {public}."]


def _weeks(review: Review) -> dict[date | None, Spending]:
    """By their Monday."""
    weeks: dict[date | None, list[Turn]] = defaultdict(list)
    for turn in review.turns:
        weeks[turn.day and turn.day - timedelta(days=turn.day.weekday())].append(turn)
    return {monday: review.spending(turns) for monday, turns in weeks.items()}


def _week_name(review: Review, monday: date) -> str:
    year = "" if monday.year == review.days[-1].year else f" {monday.year}"
    return wording.day(monday) + year
