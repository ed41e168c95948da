"""Before and since a day that the person names: did a change help?"""

from dataclasses import dataclass
from datetime import date
from typing import Any

from rework.review import wording
from rework.review.review import Review
from rework.statistics.comparisons import Comparison, Side
from rework.statistics.samples import Estimated
from rework.text import plural


@dataclass(frozen=True)
class Span:
    name: str
    side: Side | None
    active_minutes: float
    minutes: Estimated | None  # Of redoing work.


def context(review: Review) -> dict[str, Any]:
    if not (comparison := review.comparison):
        return {"comparison": None}
    spans = _spans(review, comparison)
    highest = max((span.side.share.high for span in spans if span.side), default=1)
    return {
        "comparison": comparison,
        "spans": spans,
        "scale": min(1, highest * 1.1),
        "finding": _finding(comparison),
    }


def lines(review: Review) -> list[str]:
    if not (comparison := review.comparison):
        return []
    spans = _spans(review, comparison) if comparison.can_tell else []
    return [*filter(None, map(_line, spans)), _finding(comparison)]


def as_json(review: Review, comparison: Comparison) -> dict[str, Any]:
    def side(span: Span) -> dict[str, Any] | None:
        if not span.side or not (minutes := span.minutes):
            return None
        return span.side.share.as_share() | {
            "deliveries": span.side.share.deliveries,
            "minutes": {"value": minutes.value, "low": minutes.low, "high": minutes.high},
            "active_minutes": span.active_minutes,
        }

    before, after = map(side, _spans(review, comparison))
    return {
        "date": str(review.focus.compare_at),
        "before": before,
        "after": after,
        "difference": comparison.difference and comparison.difference.as_share(),
        "is_different": comparison.is_different,
        "can_tell": comparison.can_tell,
        "detectable": comparison.detectable,
    }


def _spans(review: Review, comparison: Comparison) -> list[Span]:
    day = review.focus.compare_at or date.min
    before = [turn for turn in review.counted_turns if turn.day and turn.day < day]
    since = [turn for turn in review.counted_turns if turn.day and turn.day >= day]
    return [
        Span(
            f"{word} {wording.day(day)}",
            side,
            sum(turn.minutes for turn in turns),
            review.total("minutes", turns),
        )
        for word, side, turns in (
            ("Before", comparison.before, before),
            ("Since", comparison.after, since),
        )
    ]


def _line(span: Span) -> str | None:
    if not span.side or not (minutes := span.minutes):
        return None
    share = span.side.share
    deliveries = plural(share.deliveries, "delivery", "deliveries")
    return (
        f"{span.name}: {share.value:.0%} ({share.low:.0%} to {share.high:.0%}) of {deliveries} "
        f"redone, which took {wording.duration(minutes.value)} of "
        f"{wording.duration(span.active_minutes)} active."
    )


def _finding(comparison: Comparison) -> str:
    if not (difference := comparison.difference):
        return (
            "There are too few answers to tell: each side of that day needs answers from two "
            "sessions or more."
        )
    value, low, high = (100 * end for end in (difference.value, difference.low, difference.high))
    if not comparison.can_tell:
        return (
            "There are too few answers to tell: these could have shown only a change of about "
            f"{(high - low) / 2:.0f} points or more."
        )
    if comparison.is_different:
        least, most = sorted((abs(low), abs(high)))
        return (
            f"The share redone is {abs(value):.0f} points {'higher' if value > 0 else 'lower'} "
            f"since then ({least:.0f} to {most:.0f}). That is more than chance, but it does not "
            "show why: your tasks may have changed too."
        )
    return (
        f"The difference, {value:+.0f} points ({low:+.0f} to {high:+.0f}), is within chance. These "
        f"answers could have shown one of about {(high - low) / 2:.0f} points or more, so a "
        "smaller change may well be there."
    )
