"""The offer to have the person's own model read their logs, and the button that says yes."""

from pathlib import Path
from typing import Any

from rework.errors import ReworkError
from rework.review.operations import Done, Fields, Job, Report
from rework.review.review import Review
from rework.review.suggestions.consultation import Consultation
from rework.review.suggestions.stored import Suggestions, add_suggestions

_reading: set[Path] = set()  # The studies that a model is at work on, for this process's page.


def context(review: Review) -> dict[str, Any]:
    if review.study.root in _reading:
        return {}
    try:
        consultation = Consultation(review)
    except ReworkError as error:
        return {"trouble": str(error).replace("`", "")}
    plan, seen = consultation.plan, review.suggested
    newest = max((turn.order for turn in review.deliveries if turn.position in seen), default=None)
    is_news = plan.waiting and not (newest and newest > plan.waiting[0].order)
    is_first = not (seen or review.suggestions.grouped or review.suggestions.complaints)
    is_main = (is_first or is_news) and not review.suggestions.is_offer_folded
    return {"offer": consultation, "is_main": is_main} if plan.has_news else {}


def lines(review: Review) -> list[str]:
    return []


def suggestions_text(review: Review, fields: Fields) -> dict[str, Any]:
    return {"offer": Consultation(review)}


def suggest(review: Review, fields: Fields) -> Done:
    consultation, root = Consultation(review), review.study.root
    if fields.text("terms") != consultation.terms:
        raise ReworkError("The settings have changed, so nothing was sent; look at the new offer.")
    if root in _reading or not consultation.plan.has_news:
        return Done("There is nothing new to send.")

    def run(report: Report) -> str:
        try:
            return consultation.hold(report)
        finally:
            _reading.discard(root)

    _reading.add(root)
    return Done("Sending. Suggestions show up as they come.", job=Job("Your model is reading", run))


def fold_offer(review: Review, fields: Fields) -> Done:
    add_suggestions(review.study, Suggestions(is_offer_folded=True))
    return Done("Nothing was sent.", lambda: add_suggestions(review.study, Suggestions()))


OPERATIONS = {"suggest": suggest, "fold_offer": fold_offer}
VIEWS = {"suggestions_text": suggestions_text}
