"""The headline: the active time that went to redoing work, or why that is not known yet."""

from typing import Any

from rework.review import wording
from rework.review.review import Review
from rework.statistics.samples import MIN_ANSWERS
from rework.text import plural


def context(review: Review) -> dict[str, Any]:
    return {
        "total": review.total("minutes"),
        "tokens": review.total("tokens") if review.has_tokens else None,
        "active": _active(review),
        "confirmed": review.spending(review.turns).confirmed,
        "answers": review.answers_counted + len(review.answered_later),
        "found": _found(review),
        "waiting": _waiting(review),
    }


def lines(review: Review) -> list[str]:
    active, note = wording.duration(_active(review)), review.history.whose.note
    if total := review.total("minutes"):
        within = wording.span(total.low, total.high)
        interval = f" (95% interval {within})" if " to " in within else ""
        said = f"Redoing work took {wording.duration(total.value)}{interval} of {active} active."
    else:
        said = f"{_found(review)}."
    return list(filter(None, [note, said, _waiting(review)]))


def _active(review: Review) -> float:
    turns = review.counted_turns if review.has_figures else review.turns
    return sum(turn.minutes for turn in turns)


def _found(review: Review) -> str:
    if confirmed := sum(episode.is_confirmed for episode in review.episodes):
        return f"{plural(confirmed, 'story', 'stories')} of rework confirmed so far"
    return "Some work seems to have come back" if review.episodes else "No plain sign of rework"


def _waiting(review: Review) -> str:
    """What the figures leave out, and what would bring it in."""
    to_go = plural(review.answers_to_go, "more answer" if review.answered else "answer")
    if not review.has_figures:
        if not review.answers_to_go:
            return "No delivery has a reply yet, so there is nothing to ask and no rate."
        if review.answered < MIN_ANSWERS:
            return f"No rate yet: {to_go} will show how much work was redone, and what that cost."
        return (
            f"No rate yet: it takes {to_go} in the order of asking. Answers that were picked out "
            "of that order count for themselves, but say nothing of the other deliveries."
        )
    parts = []
    if review.uncounted:
        new = plural(review.uncounted, "new delivery", "new deliveries")
        parts.append(f"{new}, which {to_go} will bring in")
    if later := len(review.open_later):
        parts.append(
            f"{plural(later, 'possible complaint')} of earlier work, still to be asked about"
        )
    return f"Not in this figure yet: {'; and '.join(parts)}." if parts else ""
