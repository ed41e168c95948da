"""The points that the person keeps making, in their own words."""

from typing import Any

from rework.review import wording
from rework.review.lessons import telling
from rework.review.review import Review

_SHOWN = 3  # Besides the marked ones. Further down, most are wrong.
_IN_TERMINAL = 2


def context(review: Review) -> dict[str, Any]:
    shown = _SHOWN + sum(point.is_marked for point in review.repeats)
    return {"points": review.repeats[:shown], "telling": telling}


def lines(review: Review) -> list[str]:
    named = [
        f"“{wording.name(point.words)}” ({telling.times(len(point.prompts))})"
        for point in review.repeats[:_IN_TERMINAL]
        if point.words
    ]
    return [f"You may be repeating yourself: {', '.join(named)}."] if named else []


def as_json(review: Review) -> list[dict[str, Any]]:
    return [
        {
            "words": point.words,
            "is_marked": point.is_marked,
            "prompts": [prompt.as_json() for prompt in point.prompts],
        }
        for point in review.repeats
    ]
