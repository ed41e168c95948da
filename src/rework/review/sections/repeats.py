"""The points that the person keeps making, in their own words."""

from typing import Any

from rework.review import wording
from rework.review.lessons import telling
from rework.review.review import Review
from rework.review.suggestions.stored import MOST_GROUPS

_SHOWN = 3  # Besides the marked ones and a model's. Further down, most are wrong.
_IN_TERMINAL = 2


def context(review: Review) -> dict[str, Any]:
    suggested = min(MOST_GROUPS, sum(point.draft is not None for point in review.repeats))
    shown = _SHOWN + suggested + sum(point.is_marked for point in review.repeats)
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
            "draft": point.draft,
            "prompts": [prompt.as_json() for prompt in point.prompts],
        }
        for point in review.repeats
    ]
